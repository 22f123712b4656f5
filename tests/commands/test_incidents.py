"""What is left after a hang, a long kernel, a fault and each way of dying."""

import signal

import pytest
from shell import counts, eventually, tell

HANGS = """
gpu = Gpu()
with span("step"):
    for _ in range(100):
        gpu.run(b"healthy")
    launch = gpu.cupti.standin_enter(b"cudaLaunchKernel", 0, b"stuck")  # the launch
    gpu.cupti.standin_leave(b"cudaLaunchKernel", launch, time.time_ns(), time.time_ns(), 0)
    gpu.unfinished(b"stuck", launch)
    gpu.unfinished(b"behind")
    gpu.cupti.standin_enter(b"cudaDeviceSynchronize", 0, None)  # the wait
    converse()
"""


def test_a_hung_kernel_is_forced_out_and_opens_the_report(shell):
    with shell.job(HANGS, GPUPROBE_STALL="0.5s", GPUPROBE_THREADS="on"):
        eventually(lambda: shell.report()["incidents"])
    report = shell.report()
    (incident,) = report["incidents"]
    assert incident["kind"] == "hang" and counts(report) == {"healthy": 100}
    assert incident["last_finished"]["name"] == "healthy"
    stuck, behind = incident["unfinished"]
    assert (stuck["name"], stuck["stream"], stuck["region"]) == ("stuck", 7, "step")
    assert stuck["leads"] and not behind["leads"] and stuck["finished_by_ns"] is None
    assert stuck["site"]["line"] == shell.line_of("the launch")
    (thread,) = incident["threads"]
    assert thread["call"] == "cudaDeviceSynchronize"
    assert thread["site"]["line"] == shell.line_of("the wait")
    assert report["findings"][0]["id"] == "hung-kernel"
    head = shell.dump().out.split("Where the time went")[0]
    assert all(word in head for word in ["Verdict: hang", "Last finished", "Never finished stuck"])


def test_nothing_is_forced_out_before_the_stall_unless_asked(shell):
    with shell.job(HANGS) as job:
        shell.ctl(job.pid, "snapshot", "-o", "plain.zst")
        shell.ctl(job.pid, "snapshot", "--force", "-o", "forced.zst")
    plain = shell.report("plain.zst")
    assert plain["trust"]["untimed"] == 0 and not plain["incidents"]
    assert shell.report("forced.zst")["incidents"][0]["unfinished"][0]["name"] == "stuck"


@pytest.mark.parametrize("wait", ["cudaDeviceSynchronize", "cudaStreamSynchronize", None])
def test_a_long_kernel_shows_with_its_bounds_and_is_no_idle_time(shell, wait):
    script = f"""
        gpu = Gpu()
        gpu.run(b"short")
        gpu.unfinished(b"long")
        rest = lambda: (print("ready", flush=True), input())
        gpu.wait(rest, {wait!r}.encode()) if {wait!r} else rest()
        gpu.run(b"short", stream=8 if {wait!r} else 7)
        converse()
        """
    with shell.job(script, GPUPROBE_STALL="0.4s") as job:
        eventually(lambda: shell.report()["incidents"])
        tell(job, "go on")
        eventually(lambda: counts(shell.report()) == {"short": 2})
    report = shell.report()
    (incident,) = report["incidents"]
    (kernel,) = incident["unfinished"]
    assert incident["kind"] == "long-kernel" and kernel["name"] == "long"
    assert kernel["earliest_start_ns"] < kernel["given_up_ns"] < kernel["finished_by_ns"]
    (device,) = report["devices"]
    assert device["split_ns"]["unobserved"] == device["span_ns"] - device["busy_ns"]
    assert "took at most" in shell.dump().out and not report["findings"]
    assert report["verdict"]["class"] == "unknown" and "no timing" in report["verdict"]["summary"]


def test_a_healthy_queue_that_is_forced_out_is_no_hang(shell):
    script = "gpu = Gpu(); gpu.kernel(-60e6, 0, b'slow'); gpu.unfinished(b'slow'); converse()"
    with shell.job(script) as job:
        shell.ctl(job.pid, "snapshot", "--force", "-o", "forced.zst")
    assert shell.report("forced.zst")["incidents"][0]["kind"] == "long-kernel"


def test_a_job_that_merely_rests_is_left_alone(shell):
    shell.python("gpu = Gpu(); gpu.run(); time.sleep(2); gpu.run()", GPUPROBE_STALL="1s")
    report = shell.report()
    assert not report["incidents"] and counts(report) == {"kernel": 2}


def test_a_fault_is_written_before_the_host_aborts(shell):
    shell.python(
        """
        gpu = Gpu()
        gpu.cupti.standin_hold(0)
        gpu.run(b"done_long_ago")
        gpu.call("cudaDeviceSynchronize", gpu.now(), gpu.now() + 1)
        gpu.run(b"innocent")
        gpu.run(b"guilty")
        gpu.wait(lambda: gpu.cupti.standin_hold(1), result=700)
        os.abort()
        """,
        GPUPROBE_STACKS="none",
        status=-signal.SIGABRT,
    )
    report = shell.report()
    (incident,) = report["incidents"]
    assert (incident["kind"], incident["error"]) == ("fault", 700)
    assert [kernel["name"] for kernel in incident["unfinished"]] == ["guilty", "innocent"]
    assert report["findings"][0]["id"] == "device-fault"
    assert "illegal memory access" in report["verdict"]["summary"]


def test_a_fault_while_capture_is_off_is_reported_and_blames_no_kernel(shell):
    shell.python(
        """
        gpu = Gpu()
        gpu.cupti.standin_hold(0)
        gpu.run(b"innocent")
        recorder().gpuprobe_stop()
        gpu.run(b"guilty")
        gpu.wait(lambda: gpu.cupti.standin_hold(1), result=700)
        os.abort()
        """,
        status=-signal.SIGABRT,
    )
    summary = shell.report()["verdict"]["summary"]
    assert "illegal memory access" in summary and "Capture was off" in summary
    assert "innocent" not in summary


def test_a_hang_in_a_collective_names_the_rank_that_never_joined(shell):
    for rank in range(3):
        kernel = "gpu.run()" if rank == 1 else "gpu.unfinished(b'ncclDevKernel_AllReduce')"
        script = f"gpu = Gpu(); {kernel}; time.sleep(0.15); converse()"
        with shell.job(script, RANK=rank, WORLD_SIZE=3, GPUPROBE_RUN_ID="job") as job:
            shell.ctl(job.pid, "snapshot", "--force", "-o", "scene/")
    assert "Not waiting in a collective: rank 1." in shell.report("scene")["findings"][0]["advice"]


@pytest.mark.parametrize(
    ("death", "status"),
    [
        ("os._exit(3)", 3),
        ("os.abort()", -signal.SIGABRT),
        ("os.kill(os.getpid(), 15)", -signal.SIGTERM),
        ("os.kill(os.getpid(), 9)", -signal.SIGKILL),
        ("os.execv('/bin/false', ['false'])", 1),
    ],
)
def test_each_way_of_dying_keeps_its_status_and_a_trace_marked_unclean(shell, death, status):
    with shell.job(f"gpu = Gpu(); gpu.run(); converse(die=lambda: {death})") as job:
        eventually(lambda: shell.report()["kernels"])
        tell(job, "die")
        assert job.wait() == status
    report = shell.report()
    assert counts(report) == {"kernel": 1} and not report["trust"]["clean_end"]
