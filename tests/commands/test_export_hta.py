"""chrome, as HolisticTraceAnalysis and our own importer read it."""

import json
import os
import subprocess
import sys

import pytest
from exports import TRAINING, kernel_sums, table, write_ranks
from foreign import real

ANALYSE = """
import json, sys
from hta.trace_analysis import TraceAnalysis

for line in sys.stdin:
    folder, question = json.loads(line)
    answer = getattr(TraceAnalysis(trace_dir=folder), question)(visualize=False)
    print(answer.sort_values("rank").to_json(orient="records"), flush=True)
"""


@pytest.fixture(scope="module")
def hta():
    """Asks a question of a folder. HTA takes seconds to load, so the tests share one."""
    with subprocess.Popen(
        [sys.executable, "-c", ANALYSE],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        env=os.environ | {"HTA_DISABLE_NS_ROUNDING": "1"},
    ) as process:

        def ask(folder, question):
            print(json.dumps([str(folder), question]), file=process.stdin, flush=True)
            return json.loads(process.stdout.readline())

        yield ask


def test_hta_agrees_on_busy_and_idle_time(shell, hta):
    for name, source in {"training": TRAINING, "two": write_ranks(shell)}.items():
        shell.dump(source, "--format", "chrome", "-o", f"{name}/")
        ranks = hta(shell.folder / name, "get_temporal_breakdown")
        for theirs, ours in zip(ranks, shell.report(source)["devices"], strict=True):
            assert theirs["rank"] == (ours["rank"] or 0)
            assert theirs["kernel_time(us)"] == pytest.approx(ours["span_ns"] / 1000, abs=1)
            idle = ours["span_ns"] - ours["busy_ns"]
            assert theirs["idle_time(us)"] == pytest.approx(idle / 1000, abs=1)


def test_hta_agrees_on_the_overlap_of_communication(shell, hta):
    shell.dump(real("ddp"), "--format", "chrome", "-o", "ddp/")
    ranks = hta(shell.folder / "ddp", "get_comm_comp_overlap")
    assert [rank["comp_comm_overlap_pctg"] for rank in ranks] == [11.81, 20.05]

    # HTA leaves out the last step, so we do too.
    for rank in ranks:
        name = f"rank-{rank['rank']}.json"
        events = json.loads((shell.folder / "ddp" / name).read_text())["traceEvents"]
        last = max(
            e["ts"]
            for e in events
            if e["name"].startswith("ProfilerStep#") and e["cat"] == "user_annotation"
        )
        (ours,) = table(shell, "devices", f"ddp/{name}", "--to", f"{last}us")
        assert (
            round(100 * float(ours["communication_overlap"]), 2) == rank["comp_comm_overlap_pctg"]
        )


def test_we_read_back_what_we_wrote(shell):
    shell.dump(TRAINING, "--format", "chrome", "-o", "out.json")
    before, after = shell.report(TRAINING), shell.report("out.json")
    assert kernel_sums(after) == kernel_sums(before)
    for key, columns in {
        "devices": ["name", "span_ns", "busy_ns"],
        "copies": ["kind", "pageable", "bytes", "total_ns"],
        "regions": ["path", "count", "total_ns", "gpu_ns"],
    }.items():
        assert [[row[c] for c in columns] for row in after[key]] == [
            [row[c] for c in columns] for row in before[key]
        ]


def test_a_folder_gets_a_file_a_rank_or_none(shell):
    ranks = write_ranks(shell)
    assert "-o FOLDER/" in shell.dump(ranks, "--format", "chrome", "-o", "one.json").err
    assert "only --format chrome" in shell.dump(ranks, "-f", "json", "-o", "out/", status=2).err
    shell.dump(ranks, "--format", "chrome", "-o", "out/", "--max-events", 1, status=2)
    assert not (shell.folder / "out").exists()

    shell.dump(ranks, "--format", "chrome", "-o", "out/")
    assert [device["rank"] for device in shell.report("out")["devices"]] == [0, 1]
    first, second = sorted((shell.folder / "out").iterdir())
    assert (first.name, second.name) == ("rank-0.json", "rank-1.json")
    first.write_text("earlier")
    second.write_text((ranks / "1.json").read_text())
    assert "is a trace" in shell.dump(ranks, "--format", "chrome", "-o", "out", status=2).err
    assert first.read_text() == "earlier" and len(list(first.parent.iterdir())) == 2
