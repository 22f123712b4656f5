"""Tensor memory from the recorder to the report, with a stand-in for PyTorch's allocator."""

import os
import sys
from pathlib import Path
from typing import Any

import pytest
from programs import LIBRARY, ROOT
from shell import FIXTURES, Shell, caveats
from tensor_jobs import MIB, OUTGROWS_THE_CARD, check_failure, record

PYTHONS = [sys.executable, *os.environ.get("TEST_PYTHONS", "").split()]


def allocator(shell: Shell, *flags: str, version: str = "2.11.0+cu130") -> Path:
    library = shell.folder / "installed/torch/lib/libc10_cuda.so"
    library.parent.mkdir(parents=True)
    (library.parent.parent / "version.py").write_text(f"__version__ = '{version}'\n")
    source = ROOT / "tests/standin/allocator.c"
    shell.run("cc", "-shared", "-fPIC", *flags, source, FIXTURES / "libcupti.so.13", "-o", library)
    return library


def tensors_of(report: Any) -> Any:
    return report["devices"][0]["memory"]["tensors"]


@pytest.mark.parametrize("python", PYTHONS)
def test_a_failure_lists_what_was_live(shell: Shell, python: str) -> None:
    check_failure(shell, record(shell, python, allocator(shell), OUTGROWS_THE_CARD))


def test_a_leak_is_traced_to_the_line_that_allocates(shell: Shell) -> None:
    loop = """
    kept = []
    for _ in range(130):
        kept.append(step(5 * MIB)[1])
    """
    finding = record(shell, sys.executable, allocator(shell), loop)["findings"][0]
    assert (finding["id"], finding["site"]["line"]) == (
        "memory-leak",
        shell.line_of("# activations"),
    )
    assert "the module 1 (Layer)" in finding["evidence"]


def test_the_peak_is_listed_as_it_was_and_small_tensors_get_a_line_once_they_add_up(
    shell: Shell,
) -> None:
    loop = """
    small = [Tensor(4000) for _ in range(5120)]  # small
    large = Tensor(300 * MIB)  # large
    del small[::2], large
    del small
    step(MIB)
    """
    peak = tensors_of(record(shell, sys.executable, allocator(shell), loop))["at_peak"]
    lines = {row["site"] and row["site"]["line"]: row["bytes"] for row in peak["lines"]}
    assert peak["allocated_bytes"] == sum(lines.values()) == 368 * MIB
    assert lines[shell.line_of("# large")] == 300 * MIB
    assert lines[None] == MIB and lines[shell.line_of("# small")] == 19 * MIB


def test_a_capture_that_starts_late_has_the_tensors_from_before_it(shell: Shell) -> None:
    loop = f"""
    step(MIB)
    ctypes.CDLL("{LIBRARY}").gpuprobe_start()
    kept = step(100 * MIB)
    """
    late = {"GPUPROBE_CAPTURE": "paused", "GPUPROBE_DETACH": "off"}
    tensors = tensors_of(record(shell, sys.executable, allocator(shell), loop, **late))
    assert tensors["at_peak"]["kinds"]["weights"] == 24 * MIB
    assert tensors["peak_allocated_bytes"] == 308 * MIB


def test_a_forked_child_leaves_the_parents_figures_alone(shell: Shell) -> None:
    loop = """
    step(MIB)
    if not os.fork():
        del model
        os._exit(0)
    assert os.wait()[1] == 0
    """
    report = record(shell, sys.executable, allocator(shell), loop, PYTHONWARNINGS="ignore")
    assert tensors_of(report)["at_peak"]["kinds"]["weights"] == 24 * MIB


@pytest.mark.parametrize(
    ("flags", "version", "reason"),
    [([], "2.9.0a0+git1234", "is not known"), (["-s"], "2.11.0", "stripped")],
)
def test_a_build_that_cannot_be_followed_is_named(
    shell: Shell, flags: list[str], version: str, reason: str
) -> None:
    report = record(shell, sys.executable, allocator(shell, *flags, version=version), "    step(1)")
    assert tensors_of(report) is None
    assert "ensors are not recorded" in caveats(report) and reason in caveats(report)


def test_the_setting_turns_it_off(shell: Shell) -> None:
    report = record(
        shell, sys.executable, allocator(shell), "    step(1)", GPUPROBE_OPERATORS="off"
    )
    assert tensors_of(report) is None and "ensors" not in caveats(report)
