"""PC sampling and the later counter passes on a real GPU. `make check-stalls` is the longer check,
against Nsight Compute."""

import re
import subprocess

import pytest
from programs import recording_to, records_of, report_of
from stalls import COMMANDS, fault_of, is_twin, planted_lines

WASTES = {"uncoalesced": "uncoalesced", "strided": "strided", "conflicts": "bank-conflicts"}
WASTES |= {"spills": "spills", "divergence": "idle-threads"}
CUPTI_12_9 = 27  # earlier ones have no counters of bank conflicts or local memory


def record(trace, *flags, stalls):
    """Returns the kernels, having checked that none was lost."""
    command = [*COMMANDS["faults.cu"], *flags]
    said = subprocess.check_output(command, env=recording_to(trace, stalls=stalls), timeout=30)
    kernels = report_of(trace)["kernels"]
    assert sum(k["count"] for k in kernels) == int(re.search(rb"launches=(\d+)", said)[1])
    return kernels


@pytest.mark.parametrize(("stalls", "seconds"), [("waste", "2.5"), ("on", "3.5")])
def test_planted_faults_are_found_and_twins_are_clear(tmp_path, stalls, seconds):
    kernels = record(tmp_path / "trace.zst", "--both", "--seconds", seconds, stalls=stalls)
    assert len(kernels) == 16
    is_old = int(report_of(tmp_path / "trace.zst")["processes"][0]["meta"]["cupti"]) < CUPTI_12_9
    wastes = WASTES | ({"conflicts": None, "spills": None} if is_old else {})
    for kernel in kernels:
        name, waste = kernel["short_name"], (kernel["traffic"] or {}).get("waste")
        if is_twin(name):
            assert not waste, name
        else:
            assert waste == wastes.get(fault_of(name)), name
            lines = [row["line"] for row in kernel["lines"][:2]]
            assert (planted_lines()[fault_of(name)] in lines) == (stalls == "on"), name


def test_tracing_goes_on_through_changes_of_sampler(tmp_path):
    record(trace := tmp_path / "trace.zst", "--seconds", "3", stalls="stress")
    assert len({row["time"] for row in records_of(trace, "pc_sample")}) >= 3
