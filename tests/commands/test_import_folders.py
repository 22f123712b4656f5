"""Folders with other profilers' traces in them."""

import gzip
import json
import shutil

from foreign import Export, kernel, refusal, training, write_torch
from programs import GPUPROBE
from shell import RECORDINGS

MINUTE = 60_000_000


def write_rank(shell, name, rank, at=1000, **more):
    events = training(at=at, pid=100 + (rank or 0))
    return write_torch(shell.folder / name, events, rank=rank, **more)


def read(shell):
    done = shell.dump("--format", "json", ".")
    return json.loads(done.out)["processes"], done.err


def test_ranks_are_read_together_and_stray_files_are_not(shell):
    first = write_rank(shell, "a.json", 0)
    write_rank(shell, "b", 1, at=20_000)
    (shell.folder / "a.json.gz").write_bytes(gzip.compress(first.read_bytes()))
    (shell.folder / "config.json").write_text('{"rank": 5, "traceEvents": []}')
    (shell.folder / "broken.json").write_text('{"a": nan}')
    (shell.folder / "log.gz").write_bytes(gzip.compress(b"[rank 0] loss 0.3"))
    for _ in range(2):
        shell.dump(".", "-o", "report.json")
        shell.dump(".", "-o", "records.jsonl")
    processes, said = read(shell)
    assert [process["rank"] for process in processes] == [0, 1] and said == ""
    assert "it is JSON, but not" in refusal(shell, "report.json")
    assert "would replace it" in refusal(shell, ".", "-o", "a.json")


def test_only_the_last_window_of_each_rank_is_read(shell):
    # Rank 1's first window ends after rank 0's second begins.
    for rank, at in [(0, 1000), (0, 5000), (1, 2000), (1, 6000)]:
        write_rank(shell, f"{rank}.{at}.json", rank, at)
    processes, said = read(shell)
    assert [process["begin_ns"] for process in processes] == [0, 1_000_000]
    assert "left out 2 traces of earlier runs" in said


def test_an_earlier_job_lends_no_rank_to_a_later_one(shell):
    write_rank(shell, "new.json", 0, at=10 * MINUTE)
    write_rank(shell, "larger.json", 3, at=10 * MINUTE - 9000, world=4)
    write_rank(shell, "older.json", 1)
    write_rank(shell, "unranked.json", None)
    processes, said = read(shell)
    assert [process["rank"] for process in processes] == [0] and "left out 3 traces" in said


def test_formats_are_not_mixed(shell):
    export = Export()
    for pid in (1, 2):
        export.kernel("k", 1000 * pid, 1000 * pid + 5, pid=pid)
    export.write(shell.folder / "run.sqlite")
    (shell.folder / "run.nsys-rep").write_bytes(b"NVIDIA Tegra Profiler Report 2026@1")
    processes, said = read(shell)
    assert [process["pid"] for process in processes] == [1, 2] and said == ""

    write_rank(shell, "torch.json", 0)
    (process,), said = read(shell)
    assert process["meta"]["source"] == "torch.profiler" and "1 trace of other profilers" in said

    shutil.copy(RECORDINGS / "graph.zst", shell.folder)
    (process,), said = read(shell)
    assert "gpuprobe" in process["meta"] and "2 traces of other profilers" in said


def test_a_thousand_ranks_need_few_descriptors(shell):
    for rank in range(1024):
        write_torch(
            shell.folder / f"{rank}.json", [kernel("k", 10, 1 + rank)], rank=rank, world=1024
        )
    done = shell.run("sh", "-c", 'ulimit -n 256; exec "$0" dump --format json .', GPUPROBE)
    devices = json.loads(done.out)["devices"]
    assert [(d["rank"], d["busy_ns"]) for d in devices] == [
        (n, 1000 * (n + 1)) for n in range(1024)
    ]
