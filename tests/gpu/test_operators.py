"""GPUPROBE_OPERATORS on a real GPU."""

import subprocess
import sys
from pathlib import Path

import pytest
from programs import recording_to, records_of, report_of

pytestmark = pytest.mark.shares_gpu


def record_beside_plain_run(trace: Path, mode: str) -> None:
    command = [sys.executable, str(Path(__file__).with_name("attributed_job.py")), mode, "400"]
    environments = [recording_to(trace, counters="off"), None]
    runs = [subprocess.Popen(command, env=each, stdout=subprocess.PIPE) for each in environments]
    try:
        recorded, plain = (run.communicate(timeout=120)[0] for run in runs)
    finally:
        for run in runs:
            run.kill()
    assert [run.returncode for run in runs] == [0, 0] and recorded == plain


@pytest.mark.parametrize("mode", ["eager", "graph"])
def test_kernels_get_their_operators_and_modules(tmp_path: Path, mode: str) -> None:
    trace = tmp_path / "trace.zst"
    record_beside_plain_run(trace, mode)
    report = report_of(trace)
    assert report["trust"]["attributed_share"] >= 0.95
    modules = {row["path"]: row for row in report["modules"]}
    assert modules["2.up"]["class"] == "Linear"
    assert modules["2.up"]["backward_ns"] > modules["2.up"]["forward_ns"] > 0
    operators = records_of(trace, "operator")
    forward = [row for row in operators if row["name"] == "aten::addmm"]
    backward = [row for row in operators if row["name"] == "AddmmBackward0"]
    assert (
        forward[0]["types"].startswith("c10::BFloat16,") and "[4096, 1024]" in forward[0]["shapes"]
    )
    assert forward[0]["thread"] != backward[0]["thread"]
    assert {row["sequence"] for row in forward} & {row["sequence"] for row in backward}
    assert len(forward) < 8 * 40 and records_of(trace, "host_sample")
    assert not records_of(trace, "nvtx", "loss")


def test_each_replayed_node_leads_to_a_captured_call_with_a_stack(tmp_path: Path) -> None:
    trace = tmp_path / "trace.zst"
    record_beside_plain_run(trace, "graph")
    calls: dict[int, int] = {}
    for row in records_of(trace, "captured_node"):
        calls[row["node"]] = calls.get(row["original"], row["correlation"])
    with_stack = {row["correlation"] for row in records_of(trace, "stack")}
    replayed = {row["node"] for row in records_of(trace, "kernel") if row["graph"]}
    assert replayed and all(calls.get(node) in with_stack for node in replayed)


def test_nothing_is_compiled_again(tmp_path: Path) -> None:
    trace = tmp_path / "trace.zst"
    record_beside_plain_run(trace, "compiled")
    assert any(row["name"] == "CompiledFunctionBackward" for row in records_of(trace, "operator"))


def test_the_scripts_own_ranges_go_on(tmp_path: Path) -> None:
    trace = tmp_path / "trace.zst"
    record_beside_plain_run(trace, "nvtx")
    ranges = [row for row in records_of(trace, "nvtx") if row["name"].startswith("aten::addmm")]
    assert len(ranges) == 8 * 400 and records_of(trace, "inspection")
