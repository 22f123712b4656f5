"""Tensor memory on a real GPU, against PyTorch's own account of the same run."""

import json
import subprocess
import sys
from pathlib import Path
from typing import Any

import pytest
from pairs import is_at_the_fault
from programs import command_of, recording_to, records_of, report_of

pytestmark = pytest.mark.shares_gpu

JOB = [sys.executable, str(Path(__file__).with_name("tensor_job.py"))]
LEAKING = command_of("keeps_outputs.py", "--seconds", 4)


def record(trace: Path, command: list[str], allocator: str = "", operators: str = "on") -> str:
    environment = recording_to(trace, operators=operators, counters="off", stalls="off")
    environment["PYTORCH_CUDA_ALLOC_CONF"] = allocator
    output = subprocess.check_output(command, env=environment, text=True, timeout=120)
    trace.with_suffix(".out").write_text(output)
    return output


def tensors_of(report: Any) -> Any:
    return report["devices"][0]["memory"]["tensors"]


@pytest.mark.parametrize("allocator", ["", "expandable_segments:True"], ids=["plain", "expandable"])
def test_a_failure_has_pytorchs_own_figures(tmp_path: Path, allocator: str) -> None:
    truth = json.loads(record(tmp_path / "trace.zst", [*JOB, "train"], allocator))
    report = report_of(tmp_path / "trace.zst")
    tensors = tensors_of(report)
    failure = tensors["at_failure"]
    assert tensors["peak_reserved_bytes"] == truth["peak_reserved"]
    assert tensors["peak_allocated_bytes"] == pytest.approx(truth["peak_allocated"], rel=0.02)
    assert (tensors["expandable_segments"], failure["shortage"]) == (bool(allocator), "limit")
    lines = {row["site"]["line"]: row["bytes"] for row in failure["lines"] if row["site"]}
    large = {int(line): size for line, size in truth["lines"].items() if size > 50 << 20}
    assert len(large) >= 4 and {line: lines[line] for line in large} == pytest.approx(large, 0.1)
    # cuBLAS takes a workspace in the first backward pass, and keeps it.
    assert 0 <= failure["kinds"]["gradients"] - 0.98 * truth["kinds"].pop("gradients") < 40 << 20
    for kind, size in truth["kinds"].items():
        assert failure["kinds"][kind] == pytest.approx(size, rel=0.02)
    assert (failure["modules"][0]["path"], failure["modules"][0]["class"]) == ("0", "Attention")
    assert {row["path"]: row["modules"] for row in failure["module_groups"]}["*.qkv"] == 24
    finding = report["findings"][0]
    assert finding["id"] == "out-of-memory" and "fused attention" in finding["advice"]
    assert "expandable" not in finding["advice"] and truth["profiled_bytes"] > 1 << 30


def test_fragmentation_is_named(tmp_path: Path) -> None:
    record(tmp_path / "trace.zst", [*JOB, "fragment"])
    report = report_of(tmp_path / "trace.zst")
    assert tensors_of(report)["at_failure"]["shortage"] == "fragmented"
    assert "expandable_segments:True" in report["findings"][0]["advice"]


def test_the_cure_for_fragmentation_works(tmp_path: Path) -> None:
    truth = json.loads(
        record(tmp_path / "trace.zst", [*JOB, "fragment"], "expandable_segments:True")
    )
    assert "lines" not in truth and tensors_of(report_of(tmp_path / "trace.zst"))["failures"] == 0


def test_a_leak_is_traced_to_its_line(tmp_path: Path) -> None:
    record(tmp_path / "trace.zst", LEAKING)
    finding = report_of(tmp_path / "trace.zst")["findings"][0]
    assert finding["id"] == "memory-leak" and is_at_the_fault("keeps_outputs.py", finding)
    assert "head (Linear)" in finding["evidence"]


def test_its_twin_has_no_leak(tmp_path: Path) -> None:
    record(tmp_path / "trace.zst", [*LEAKING, "--fixed"])
    report = report_of(tmp_path / "trace.zst")
    assert tensors_of(report) and "memory-leak" not in [row["id"] for row in report["findings"]]


@pytest.mark.parametrize(
    ("allocator", "operators"), [("backend:cudaMallocAsync", "on"), ("", "off")]
)
def test_without_tensors_the_allocations_remain(
    tmp_path: Path, allocator: str, operators: str
) -> None:
    record(tmp_path / "trace.zst", LEAKING, allocator, operators)
    memory = report_of(tmp_path / "trace.zst")["devices"][0]["memory"]
    assert memory["tensors"] is None and memory["peak_bytes"] > 1 << 30 and memory["at_peak"]
    assert not records_of(tmp_path / "trace.zst", "tensor_level", "tensor_snapshot")
