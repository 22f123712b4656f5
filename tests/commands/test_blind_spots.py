"""What a report says of work that the trace lacks, and of what tracing itself cost."""

import time

import pytest
from shell import RECORDINGS, caveats, counts, eventually, finding_ids

# Each kernel is over at once, and the host then waits for 4 ms.
PARENTS = """
gpu = Gpu()
start = round(gpu.now())
for at in range(start, start + 1_500_000, 4000):
    time.sleep(max(0, at + 4000 - gpu.now()) / 1e6)
    gpu.kernel(at, at + 40, b"parent")
    gpu.call("cudaDeviceSynchronize", at + 1, at + 3990)
"""


def words(shell, *arguments):
    return " ".join(shell.dump(*arguments).out.split())


@pytest.mark.parametrize(
    "signs",
    [
        {"GPUPROBE_COUNTERS": "on", "STANDIN_METRICS": "sm__cycles_active=97"},
        {"GPUPROBE_TELEMETRY": "on"},  # the stand-in's NVML always says that the GPU is busy
    ],
    ids=["counters", "nvml"],
)
def test_a_busy_gpu_with_nothing_on_record_is_not_idle(shell, signs):
    shell.python(PARENTS, **signs)
    report, text = shell.report(), words(shell)
    assert report["verdict"]["class"] == "unknown" and not report["findings"]
    assert "missing from the trace" in report["verdict"]["summary"]
    assert "launched from the device" in report["verdict"]["summary"]
    assert report["trust"]["unseen_ns"] > 0.3e9 and "none lost" not in text
    assert "GPU work that is missing" in text and "idle: host in a sync" not in text


def test_the_same_trace_with_idle_counters_is_idle(shell):
    shell.python(PARENTS, GPUPROBE_COUNTERS="on", STANDIN_METRICS="else=0")
    report = shell.report()
    assert report["verdict"]["class"] == "overhead" and report["trust"]["unseen_ns"] == 0
    assert report["findings"][0]["id"] == "needless-sync"


def test_a_job_killed_in_a_stuck_kernel_is_not_judged_by_the_little_that_came(shell):
    script = """
        gpu = Gpu()
        for _ in range(300):
            gpu.run(b"brief")
        recorder().gpuprobe_flush()
        gpu.unfinished(b"stuck")
        gpu.wait(converse)
    """
    with shell.job(script, GPUPROBE_THREADS="on"):
        eventually(lambda: counts(shell.report()))
        time.sleep(1)
        eventually(lambda: "stuck" in caveats(shell.report()))
    report = shell.report()
    assert counts(report) == {"brief": 300} and not report["findings"]
    assert report["verdict"]["class"] == "unknown"
    assert "ends while GPU work is still running" in report["verdict"]["summary"]


def test_a_job_killed_at_rest_is_judged(shell):
    script = """
        gpu = Gpu()
        for at in range(0, 30_000, 50):
            gpu.kernel(at - 30_000, at - 29_995, b"brief")
        recorder().gpuprobe_flush()
        converse()
    """
    with shell.job(script, GPUPROBE_THREADS="on"):
        time.sleep(1.2)
    assert [finding["id"] for finding in shell.report()["findings"]] == ["launch-bound"]


@pytest.mark.parametrize(
    ("sample", "untraced_ms"),
    [
        ("launch_bound.cu", 4.04),
        ("launch_bound.cu.fixed", 1.09),
        ("launch_bound.py.fixed", 1.54),
        ("item_in_loop.py", 11.49),
        ("tiny_copies.cu", 4.01),
        ("host_bound.cu", 12.43),
        ("slow_kernel.cu", 4.22),
    ],
)
def test_the_overhead_of_a_trace_that_does_not_give_its_cost(shell, sample, untraced_ms):
    """The untraced steps are those of docs/benchmarks.md."""
    report = shell.report(RECORDINGS / f"{sample}.zst")
    measured = 1 - untraced_ms * 1e6 / report["steps"]["median_ns"]
    assert measured / 2 - 0.02 <= report["trust"]["overhead_share"] <= 2 * max(measured, 0.02)
    assert report["trust"]["overhead_note"] in words(shell, RECORDINGS / f"{sample}.zst")


def test_idle_time_that_tracing_made_gets_no_advice(shell):
    report = shell.report(RECORDINGS / "launch_bound.py.fixed.zst")
    assert "Tracing itself probably adds nearly all" in report["verdict"]["summary"]
    assert finding_ids(report) == ["unfused-kernels"]  # of its 1,500 kernels, and not of its gaps
    assert "fusing" not in report["verdict"]["summary"]


def test_a_trace_of_ranges_alone_has_an_overhead_too(shell):
    shell.python("""
        for _ in range(100):
            with span("step"):
                time.sleep(0.001)
    """)
    assert 0 < shell.report()["trust"]["overhead_share"] < 0.001
    assert "Tracing probably slowed the job by under 1%" in words(shell)
