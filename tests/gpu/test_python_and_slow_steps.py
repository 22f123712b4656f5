"""GPUPROBE_KEEP_SLOW and gpuprobe.capture(), with PyTorch on a real GPU."""

import os
import subprocess
import sys
from pathlib import Path

import programs
import pytest
from programs import report_of


def run(folder, mode, *flags):
    job = [sys.executable, Path(__file__).with_name("slow_step_job.py"), mode]
    done = subprocess.run(
        [programs.GPUPROBE, "run", "--no-report", "-o", folder / "trace.zst", *flags, *job],
        env=os.environ | {"PYTHONPATH": str(programs.PREFIX / "share" / "gpuprobe" / "python")},
        capture_output=True,
        text=True,
        timeout=60,
    )
    print(done.stderr)
    assert done.returncode == 0
    return done.stdout.split()


def test_a_late_batch_is_kept_from_a_ring_that_wraps_ten_times(tmp_path):
    """It needs the GPU to itself: beside other processes, every step is slow."""
    (written,) = run(
        tmp_path, "stall", "--ring-size=1M", "--keep-slow=100x", "--keep-slow-count=all"
    )
    assert int(written) > 10 * (tmp_path / "trace.zst").stat().st_size
    steps = [report_of(folder)["slow_step"] for folder in tmp_path.glob("slow-step-*")]
    print(*(step["summary"] for step in steps), sep="\n")
    (step,) = (step for step in steps if "sleep" in step["summary"])
    assert step["cause"] == "blocked" and step["duration_ns"] > 2.9e9
    assert "slow_step_job.py" in step["summary"]


@pytest.mark.shares_gpu
def test_capture_has_its_three_steps_as_soon_as_it_ends(tmp_path):
    capturing, seen = run(tmp_path, "capture", "--capture=paused")
    kernels = report_of(tmp_path / "trace.zst")["kernels"]
    assert capturing == "True" and int(seen) == sum(kernel["count"] for kernel in kernels)
    assert sum(kernel["count"] for kernel in kernels if "GeluBackward" in kernel["name"]) == 3 * 8
