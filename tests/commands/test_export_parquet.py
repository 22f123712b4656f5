"""`gpuprobe export` and `gpuprobe query`."""

import csv
import json
import os
import shutil
import sys

import pyarrow.dataset
import pyarrow.parquet as pq
import pytest
from foreign import training, write_torch
from made_up_fleet import TABLES, Fleet
from package import gpuprobe
from programs import BUILD, GPUPROBE
from shell import RECORDINGS
from spec_reader import frames_of
from spec_writer import write

SMALL, OTHER = RECORDINGS / "pageable_copy.cu.zst", RECORDINGS / "host_bound.cu.zst"
WITH_PACKAGES = {"PATH": f"{os.path.dirname(sys.executable)}:{os.environ['PATH']}"}


def export(shell, *paths, **keywords):
    keywords = {"tables": ["steps"], "progress": False} | keywords
    return gpuprobe.export(paths or shell.folder, shell.folder / "out", **keywords)


def ask(shell, sql):
    return [tuple(row.values()) for row in gpuprobe.query(shell.folder / "out", sql).to_pylist()]


def command(shell, *arguments, **more):
    return shell.run(GPUPROBE, *arguments, **WITH_PACKAGES, **more)


def place(shell, trace, name):
    path = shell.folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    return shutil.copy(trace, path)


def cut(path, frames):
    """As the trace was when it had only so many frames."""
    data = path.read_bytes()
    _, offset, size = frames_of(data)[frames - 1]
    return data[: offset + size]


def test_parquet_has_the_tables_and_the_events(shell):
    (shell.folder / "job").mkdir()
    shell.run(BUILD / "bench" / "generate", "job", 3, 20_000)
    (run,) = export(shell, tables=None).written
    report = gpuprobe.read(shell.folder / "job")
    for name, table in report.tables.items():
        found = pq.read_table(shell.folder / "out" / ("runs" if name == "run" else name))
        assert found.select(table.column_names).to_pylist() == table.to_pylist(), name
        assert set(found["run"].to_pylist()) <= {run}
    for name in ("kernels", "calls", "ranges", "gaps", "steps", "copies"):
        found = pq.read_table(shell.folder / "out" / f"events_{name}").drop_columns("run")
        events = report.events(name).read_all().cast(found.schema)
        assert found.sort_by("rank") == events.sort_by("rank"), name
    assert ask(shell, "SELECT path, gpu, gpus, hosts, began FROM runs") == [
        (str(shell.folder / "job"), "Made-up GPU", 3, 2, "2023-11-14T22:13:20Z")
    ]


@pytest.mark.parametrize(
    ("text", "labels", "team"),
    [
        ("team=a,lr=0.1", {"team": "a", "lr": "0.1"}, "a"),
        (" Team = 'big data' , x=y=z,", {"Team": "big data", "x": "y=z"}, "big data"),
        ("nightly,gpus=0,1,team=a,team=b", {"nightly": "", "gpus": "0,1", "team": "b"}, "b"),
        ("=,,team=", {"team": ""}, None),
    ],
)
def test_labels_as_people_type_them(shell, text, labels, team):
    state = [
        ("meta", {"key": "labels", "value": text}),
        ("meta", {"key": "command", "value": "app"}),
    ]
    write(shell.trace, [("call", {"start": 5, "end": 9, "name": "cudaFree"})], state)
    run = shell.report()["run"]
    assert (run["labels"], run["team"], run["job"], run["began"]) == (labels, team, "app", None)


def test_it_names_a_bad_trace_goes_on_and_skips_what_it_has_written(shell):
    place(shell, SMALL, "runs/a [1]/trace.zst")
    place(shell, OTHER, os.fsdecode(b"runs/b/deep/\x1b\xff.zst"))
    write_torch(shell.folder / "runs/torch.json", training())
    (shell.folder / "runs/b/empty.zst").touch()
    (shell.folder / "runs/b/short.zst").write_bytes(SMALL.read_bytes()[:30])
    (shell.folder / "runs/b/notes.txt").write_text("no trace")
    (shell.folder / "runs/b/loop").symlink_to("..")
    arguments = ["export", "runs", "-o", "runs/my [data]", "--tables", "Steps, events_kernels"]
    done = command(shell, *arguments, status=1)
    assert done.out == "runs/my [data]: wrote 3 runs, could not read 2.\n"
    assert "b/empty.zst: " in done.err and "b/short.zst: the trace is cut short" in done.err
    dataset = shell.folder / "runs/my [data]"
    paths = gpuprobe.query(dataset, "SELECT path FROM runs")["path"].to_pylist()
    assert f"{shell.folder}/runs/b/deep/\\x1b\\xff.zst" in paths

    written = {path: path.stat().st_mtime_ns for path in dataset.glob("*/run=2*/*")}
    shutil.move(shell.folder / "runs/a [1]", shell.folder / "runs/moved")
    for name in ("empty", "short"):
        (shell.folder / f"runs/b/{name}.zst").unlink()
    place(shell, RECORDINGS / "graph.zst", "runs/new.zst")
    assert "wrote 1 run, skipped 3 that" in command(shell, *arguments).out
    assert len(written) == 9 and all(path.stat().st_mtime_ns == at for path, at in written.items())


def test_a_trace_that_is_damaged_in_part_or_in_all_is_named(shell):
    data = (RECORDINGS / "host_bound.cu.zst").read_bytes()
    (shell.folder / "cut.zst").write_bytes(data[:-100])
    (shell.folder / "ruined.zst").write_bytes(SMALL.read_bytes()[:4096] + b"x" * 999)
    with pytest.warns(gpuprobe.TraceWarning) as said:
        done = export(shell)
    assert len(done.written) == 1 and list(done.failed) == [str(shell.folder / "ruined.zst")]
    assert any("cut.zst: written without what is damaged" in str(each.message) for each in said)


def test_no_time_counts_twice_and_a_trace_that_grew_is_written_again(shell):
    (shell.folder / "whole").mkdir()
    shell.run(BUILD / "bench" / "generate", "whole", 2, 110_000)
    first, second = sorted((shell.folder / "whole").iterdir())
    (job := shell.folder / "job").mkdir()
    count = "SELECT count(*), sum(gpus), (SELECT count(*) FROM events_steps) FROM runs"
    (job / second.name).write_bytes(cut(second, 1))
    export(shell, job, tables=["events_steps"])
    ((runs, gpus, steps),) = ask(shell, count)
    assert (runs, gpus) == (1, 1) and steps > 10

    for trace in (first, second):
        shutil.copy(trace, job)
    (job / "snapshot").mkdir()
    (job / "snapshot" / first.name).write_bytes(cut(first, 2))
    with pytest.warns(gpuprobe.TraceWarning, match="snapshot/trace.rank0.zst: left out, because"):
        assert len(export(shell, job).written) == 1
    all_steps = gpuprobe.read(job).events("steps").read_all().num_rows
    assert ask(shell, count) == [(1, 2, all_steps)] and all_steps > 4 * steps
    assert export(shell, shell.folder / "whole").written == []
    assert len(export(shell, shell.folder / "whole", again=True).written) == 1
    assert ask(shell, count) == [(1, 2, all_steps)]


def test_runs_of_an_earlier_release_lack_only_the_new_columns(shell):
    export(shell, SMALL)
    (older,) = (shell.folder / "out" / "steps").glob("run=2*/*")
    pq.write_table(pq.ParquetFile(older).read().drop_columns("p99_ns"), older)
    export(shell, OTHER)
    assert ask(shell, "SELECT count(*), count(p99_ns) FROM steps") == [(2, 1)]
    table = pyarrow.dataset.dataset(shell.folder / "out" / "steps", partitioning="hive").to_table()
    assert table["p99_ns"].null_count == 1


def test_a_full_disk_stops_it_and_leaves_no_part_of_the_run(shell):
    (shell.folder / "job").mkdir()
    shell.run(BUILD / "bench" / "generate", "job", 1, 100_000)
    limited = f'ulimit -f 64; exec "{GPUPROBE}" export job -o out --tables events_kernels'
    done = shell.run("bash", "-c", limited, status=2, **WITH_PACKAGES)
    assert done.err == f"gpuprobe: cannot write {shell.folder}/out: File too large.\n"
    assert ask(shell, "SELECT count(*) FROM runs") == [(0,)]
    assert not list((shell.folder / "out").glob("_gpuprobe/partial/*"))
    assert len(export(shell, shell.folder / "job").written) == 1


@pytest.mark.parametrize(
    ("traces", "output", "keywords", "words"),
    [
        ("nowhere", "out", {}, "nowhere: No such file"),
        ("empty", "out", {}, "there is no trace in"),
        ("a.zst", "a.zst", {}, "is a file, and a dataset is a folder"),
        ("a.zst", ".", {}, "has other files in it"),
        ("a.zst", "s3://bucket/runs", {}, "must be a folder of a file system"),
        ("a.zst", "out", {"tables": "kernel"}, 'no table "kernel"; there are'),
        ("a.zst", "out", {"jobs": 0}, "give 1 or more"),
    ],
)
def test_mistakes(shell, monkeypatch, traces, output, keywords, words):
    place(shell, SMALL, "a.zst")
    (shell.folder / "empty").mkdir()
    monkeypatch.chdir(shell.folder)
    with pytest.raises(gpuprobe.Error, match=words):
        gpuprobe.export(traces, output, **keywords)
    assert (shell.folder / "a.zst").read_bytes() == SMALL.read_bytes()


def test_a_query_of_ones_own_and_its_mistakes(shell):
    export(shell, SMALL)
    saved = shell.folder / "My query.SQL"
    saved.write_bytes("-- déjà\r\nSELECT gpus\r\nFROM Runs;\r\n\r\n".encode("utf-8-sig"))
    assert ask(shell, saved) == [(1,)]
    for sql, words in [
        ("lost-hours", "there are costly-kernels"),
        ("Lost_Hours_By_Cause", "no table `devices`. Export the runs again"),
        ("SELECT * FROM step", "The tables are runs, steps"),
        ("SELECT nothing FROM runs", "nothing"),
        ("gone.sql", "gone.sql: No such file"),
    ]:
        with pytest.raises(gpuprobe.Error, match=words):
            ask(shell, sql)
    with pytest.raises(gpuprobe.Error, match="is not a dataset"):
        gpuprobe.query(shell.folder, "costly-kernels")


def test_the_queries_find_what_was_planted_in_a_thousand_runs(shell):
    fleet = Fleet(shell.folder / "runs", 1000)
    assert len(export(shell, tables=TABLES).written) == 1000
    fleet.check(json.loads(command(shell, "query", "out", "--format", "json", timeout=240).out))
    sql = "SELECT team, 0.25 AS share FROM runs GROUP BY team ORDER BY team"
    lines = command(shell, "query", "out", sql, "--top", 1).out.splitlines()
    assert lines == ["  team  share", "  =ads  25.0%", "  and 3 more; --top 0 prints all"]
    rows = csv.reader(command(shell, "query", "out", sql, "-fcsv").out.splitlines())
    assert list(rows)[:2] == [["team", "share"], ["'=ads", "0.25"]]
