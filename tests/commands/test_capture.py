"""Capturing only what is wanted, and controlling that from outside."""

import os
import subprocess
import sys

import pytest
from programs import GPUPROBE, LIBRARY, ROOT
from shell import FIXTURES, QUIET, by_name, caveats, counts, eventually, tell

# With CUPTI attached from the start; test_late_attachment.py has the other way.
PAUSED = {"GPUPROBE_CAPTURE": "paused", "GPUPROBE_DETACH": "off"}

OBEDIENT = """
gpu = Gpu()
def work(name, count=10):
    with span(name):
        for _ in range(int(count)):
            gpu.run(name.encode())
converse(work=work, tracing=gpu.cupti.standin_tracing)
"""


def test_a_delay_and_a_duration(shell):
    shell.python(
        """
        gpu = Gpu()
        for name, until in [(b"early", True), (b"wanted", False)]:
            gpu.run(name)
            while bool(gpu.cupti.standin_tracing()) != until:
                time.sleep(0.005)
            time.sleep(0.05)
        gpu.run(b"late")
        """,
        GPUPROBE_DELAY="2s",
        GPUPROBE_DURATION="1s",
    )
    assert counts(shell.report()) == {"wanted": 1}
    first, second = (pause for pause in joined(shell.records("pause")))
    assert first[1] - first[0] >= 2e9 and second[0] - first[1] >= 1e9


def test_a_stop_waits_for_a_context_that_is_being_made(shell):
    shell.python(
        """
        gpu = Gpu()
        gpu.wait(lambda: time.sleep(1), b"cuDevicePrimaryCtxRetain")
        gpu.run(b"late")
        while gpu.cupti.standin_tracing():
            time.sleep(0.005)
        """,
        GPUPROBE_DURATION="500ms",
    )
    assert shell.records("pause") and not shell.records("kernel")


def test_cupti_12_gives_up_a_busy_gpus_first_kernels_soon(shell):
    script = """
        gpu = Gpu()
        gpu.cupti.cuptiActivityFlushAll(1)  # so the next buffer is asked for soon after the last
        gpu.run()
        gpu.cupti.cuptiActivityFlushAll(1)
        gpu.cupti.standin_hold(0)
        for _ in range(200):
            gpu.run()
        gpu.cupti.standin_hold(0)
        converse()
        """
    with shell.job(script, STANDIN_VERSION=26, GPUPROBE_STALL="0"):
        eventually(lambda: shell.traces() and len(shell.records("kernel")) > 100)


def joined(pauses):
    whole = []
    for pause in pauses:
        if whole and whole[-1][1] == pause["start"]:
            whole[-1][1] = pause["end"]
        else:
            whole.append([pause["start"], pause["end"]])
    return whole


@pytest.mark.parametrize(
    ("capture", "expected"),
    [("profiler", {"in": 2}), ("all", {"out": 3, "in": 2})],
)
def test_cuda_profiler_start_and_stop(shell, capture, expected):
    shell.python(
        """
        gpu = Gpu()
        for _ in range(2):
            gpu.run(b"out")
            gpu.call("cudaProfilerStart", gpu.now(), gpu.now())
            gpu.run(b"in")
            gpu.call("cudaProfilerStop", gpu.now(), gpu.now())
        gpu.run(b"out")
        """,
        GPUPROBE_CAPTURE=capture,
    )
    report = shell.report()
    assert (counts(report), report["trust"]["without_launch"]) == (expected, 0)


STEPS = """
gpu = Gpu()
with span("train"):
    for step in range(10):
        if os.environ.get("STARTED"):
            started = nvtx.nvtxRangeStartA(b"step")
            gpu.run(b"k%d" % step)
            nvtx.nvtxRangeEnd(started)
            continue
        with span("step"), span("inner"):
            gpu.run(b"k%d" % step)
"""


@pytest.mark.parametrize("started", ["", "1"])
def test_a_named_range_with_a_skip_and_a_count_keeps_the_ranges_round_it(shell, started):
    shell.python(
        STEPS, GPUPROBE_RANGE="step", GPUPROBE_RANGE_SKIP=3, GPUPROBE_RANGE_COUNT=4, STARTED=started
    )
    report = shell.report()
    assert sorted(counts(report)) == ["k3", "k4", "k5", "k6"]
    step = by_name(report["regions"])["step"]
    assert (step["path"], step["count"], step["operations"]) == ("train/step", 4, 4)
    assert report["trust"]["unmatched_pops"] == report["trust"]["unended_ranges"] == 0


def test_a_range_that_never_comes_is_said(shell):
    assert "GPUPROBE_RANGE=stpe captured nothing" in shell.python(STEPS, GPUPROBE_RANGE="stpe").err
    report = shell.report()
    assert report["verdict"]["class"] == "unknown" and not report["regions"]


def test_time_that_was_not_observed_is_never_idle(shell):
    shell.python(
        """
        gpu = Gpu()
        with span("outer"):
            for window in range(3):
                recorder().gpuprobe_start()
                start = gpu.now()
                for at in range(10, 10_000, 100):
                    gpu.kernel(start + at, start + at + 99)
                time.sleep(0.011)
                recorder().gpuprobe_stop()
                with span("unseen"):
                    time.sleep(0.3)
        """,
        **PAUSED,
    )
    report = shell.report()
    (device,) = report["devices"]
    assert device["split_ns"]["unobserved"] > 0.59e9
    assert sum(device["split_ns"].values()) == device["span_ns"]
    assert report["steady"]["busy"] > 0.98 and report["findings"] == []
    assert "cover only that part" in caveats(report) and report["trust"]["captured_share"] < 0.5
    (outer,) = report["regions"]
    assert outer["own_ns"] <= outer["total_ns"] - 0.9e9
    assert "? not observed" in shell.dump("--view", "timeline").out


def test_switching_in_the_middle_of_a_call_costs_the_later_windows_nothing(shell):
    shell.python(
        """
        gpu = Gpu()
        assert gpu.cupti.standin_callbacks() == 1  # on the call that makes a context
        for _ in range(3):
            gpu.wait(recorder().gpuprobe_start, b"cudaMemsetAsync")
            gpu.copy(gpu.now() + 5, gpu.now() + 6, FILL, 0, 64)
            time.sleep(0.001)
            gpu.run(b"in")
            gpu.wait(recorder().gpuprobe_stop, b"cudaMemsetAsync")
            gpu.copy(gpu.now() + 5, gpu.now() + 6, FILL, 0, 64)
            gpu.run(b"out")
        """,
        **PAUSED,
    )
    report = shell.report()
    assert counts(report) == {"in": 3} and len(shell.records("fill")) == 3
    assert report["trust"]["without_launch"] == report["trust"]["untimed"] == 0


@pytest.mark.parametrize(
    "call",
    ["cudaMemcpyAsync", "cudaMemcpy", "cudaMemsetAsync", "cudaLaunchKernel", "cudaLibraryLoadData"],
)
def test_a_switch_waits_for_a_transfer_or_a_load_on_another_thread(shell, call):
    """It gives up after 20 ms, which a busy machine can take."""
    shell.python(
        f"""
        import threading
        gpu = Gpu()
        recorder().gpuprobe_start()
        gpu.run(b"in")
        stopper = threading.Thread(target=recorder().gpuprobe_stop)
        def stop_meanwhile():
            start, before = time.monotonic(), gpu.cupti.standin_tracing()
            stopper.start()
            time.sleep(0.008)
            assert gpu.cupti.standin_tracing() == before > 0 or time.monotonic() - start > 0.02
        gpu.wait(stop_meanwhile, b"{call}")
        stopper.join()
        assert not gpu.cupti.standin_tracing()
        """,
        **PAUSED,
    )


@pytest.mark.parametrize("graphs", ["nodes", "sampled"])
def test_nothing_is_switched_during_a_flush(shell, graphs):
    done = shell.python(
        """
        gpu, end, windows = Gpu(), time.time() + 0.8, 0
        while time.time() < end:
            recorder().gpuprobe_start()
            gpu.run(b"in")
            if os.environ["GPUPROBE_GRAPHS"] == "sampled":
                gpu.replay()
            else:
                recorder().gpuprobe_stop()
            gpu.wait(lambda: time.sleep(0.002), b"cudaGraphInstantiate")
            windows += 1
        print(windows)
        """,
        **PAUSED,
        GPUPROBE_GRAPHS=graphs,
        STANDIN_SLOW_FLUSH=1,
    )
    assert counts(shell.report())["in"] == int(done.out)


def test_a_kernel_launched_while_capture_is_being_started_does_not_make_the_pause_idle(shell):
    shell.python(
        """
        gpu = Gpu()
        gpu.run()
        recorder().gpuprobe_stop()
        early = gpu.now()
        time.sleep(0.02)
        late = gpu.now()
        recorder().gpuprobe_start()
        gpu.kernel(early + 10, early + 11)
        gpu.kernel(late - 10, late - 9)
        """
    )
    (device,) = shell.report()["devices"]
    assert device["split_ns"]["unobserved"] == device["span_ns"] - device["busy_ns"]


def test_a_window_whose_kernels_are_missing_is_counted_and_is_not_idle(shell):
    shell.python(
        """
        gpu = Gpu()
        for lost in (False, True, False):
            recorder().gpuprobe_start()
            for _ in range(5):
                gpu.launch(b"kernel") if lost else gpu.run()
                if lost:
                    gpu.copy(gpu.now() + 5, gpu.now() + 6, FILL, 0, 64)
                    time.sleep(0.05)
            recorder().gpuprobe_stop()
        """,
        **PAUSED,
    )
    report = shell.report()
    assert report["trust"]["without_kernel"] == 5
    assert report["devices"][0]["split_ns"]["unobserved"] > 0.25e9


def test_a_replay_whose_ends_a_later_one_overwrote_is_left_out_and_is_not_idle(shell):
    shell.python(
        """
        gpu = Gpu()
        for _ in range(2):
            recorder().gpuprobe_start()
            gpu.replay(queued=150_000)
            gpu.replay(queued=151_000)
            gpu.cupti.standin_hold(0)
            recorder().gpuprobe_stop()
            gpu.replay(queued=152_000)
            gpu.copy(gpu.now() + 5, gpu.now() + 6, FILL, 0, 64)
            time.sleep(0.2)
        """,
        **PAUSED,
    )
    assert sum(row["end"] - row["start"] > 1e6 for row in shell.records("kernel")) == 6
    report = shell.report()
    assert counts(report) == {"node0": 2, "node1": 2, "node2": 2}
    assert {row["max_ns"] for row in report["kernels"]} == {10_000}
    assert report["trust"]["without_end"] == 6 and "is unreliable: 6;" in caveats(report)
    (device,) = report["devices"]
    assert device["span_ns"] - device["split_ns"]["unobserved"] == device["busy_ns"] == 60_000
    assert "none lost" not in " ".join(shell.dump().out.split())


@pytest.mark.parametrize("queued", [0, 150_000], ids=["finished", "queued"])
def test_a_last_replay_is_kept_if_its_ends_were_read_in_time(shell, queued):
    shell.python(
        f"""
        gpu = Gpu()
        for _ in range(2):
            recorder().gpuprobe_start()
            gpu.replay((10, 10, 1 if {queued} else 500), {queued})
            time.sleep(0.002)
            recorder().gpuprobe_stop()
            gpu.replay(queued={queued})
            time.sleep(0.2)
        """,
        **PAUSED,
    )
    report = shell.report()
    assert counts(report) == {"node0": 2, "node1": 2, "node2": 2}
    assert report["trust"]["without_end"] == 0


def test_a_capture_of_one_unfinished_replay_says_what_to_do(shell):
    shell.python(
        """
        gpu = Gpu()
        gpu.replay(queued=150_000)
        gpu.cupti.standin_hold(0)
        recorder().gpuprobe_stop()
        gpu.replay(queued=151_000)
        """
    )
    assert "Synchronise before stopping" in shell.report()["verdict"]["summary"]


def test_memory_allocated_before_the_capture_counts(shell):
    shell.python(
        """
        gpu = Gpu()
        gpu.memory(gpu.now(), 4096, 1 << 30)
        recorder().gpuprobe_start()
        gpu.run()
        """,
        **PAUSED,
    )
    assert shell.report()["devices"][0]["memory"]["peak_bytes"] == 1 << 30


def test_always_on_takes_windows_and_leaves_the_counters_alone(shell):
    script = """
        gpu = Gpu()
        changes, before = 0, True
        while changes < 8:
            gpu.run()
            time.sleep(0.001)
            now = bool(gpu.cupti.standin_tracing())
            changes, before = changes + (now != before), now
        """
    shell.python(
        script,
        GPUPROBE_CAPTURE="always-on",
        GPUPROBE_WINDOW="30ms",
        GPUPROBE_PERIOD="0.3s",
        GPUPROBE_COUNTERS="",
        STANDIN_LOG="counters.log",
    )
    report = shell.report()
    assert len(joined(shell.records("pause"))) >= 4 and report["kernels"]
    assert "always-on mode unless you set it" in caveats(report)
    assert not (shell.folder / "counters.log").exists()


@pytest.mark.parametrize(
    ("variables", "word"),
    [
        ({"GPUPROBE_CAPTURE": "on"}, "all|paused|profiler|always-on"),
        ({"GPUPROBE_DELAY": "soon"}, "GPUPROBE_DELAY=soon"),
        ({"GPUPROBE_CAPTURE": "always-on", "GPUPROBE_WINDOW": "1min"}, "shorter than"),
        ({"GPUPROBE_RANGE": "step", "GPUPROBE_DELAY": "1s"}, "ignored"),
    ],
)
def test_settings_that_make_no_sense_get_one_message(shell, variables, word):
    (line,) = shell.python(STEPS, **variables).err.splitlines()
    assert word in line and shell.report()["kernels"]


@pytest.mark.parametrize("compiler", [["cc", "-std=c99", "-pedantic"], ["c++", "-xc++"]])
def test_the_c_api_needs_no_linking_and_does_nothing_unrecorded(shell, compiler):
    flags = ["-Wall", "-Werror", f"-I{ROOT}/include", f"-L{FIXTURES}"]
    shell.run(*compiler, ROOT / "tests/hosts/api.c", *flags, "-lnvtx", "-ldl", "-oapi")
    assert shell.run("./api").out.split() == ["-19"] * 3 and not shell.traces()
    done = shell.run(GPUPROBE, "run", "--capture", "paused", "--", "./api")
    assert done.out.split() == ["0"] * 3
    assert [region["name"] for region in shell.report()["regions"]] == ["wanted"]


def test_ctl_starts_and_stops_a_job_that_began_paused(shell):
    with shell.job(OBEDIENT, **PAUSED) as job:
        assert "paused" in shell.ctl(job.pid, "status").out
        tell(job, "work before")
        assert tell(job, "tracing") == "0"
        assert "capturing" in shell.ctl(job.pid, "start").out
        tell(job, "work during")
        shell.ctl(job.pid, "stop")
        assert tell(job, "tracing") == "0"
        tell(job, "work after")
        links = [os.readlink(entry) for entry in os.scandir(f"/proc/{job.pid}/fd")]
        assert not any(link.startswith("socket:") for link in links)
        job.communicate()
    report = shell.report()
    assert counts(report) == {"during": 10} and list(by_name(report["regions"])) == ["during"]


def test_a_snapshot_is_whole_and_stays_as_it_was(shell):
    with shell.job(OBEDIENT) as job:
        tell(job, "work first 25")
        path = shell.ctl(job.pid, "snapshot").out.split()[-1]
        tell(job, "work second")
        assert "exists" in shell.ctl(job.pid, "snapshot", "-o", path, status=2).err
        eventually(lambda: "second" in counts(shell.report()))
    report = shell.report(path)
    assert counts(report) == {"first": 25}
    assert report["trust"]["clean_end"] and report["trust"]["snapshot"]
    subprocess.run(["zstd", "-qt", path], check=True)
    assert not shell.report(".")["trust"]["clean_end"]


def test_ctl_reaches_the_ranks_under_a_launcher(shell):
    script = shell.script(OBEDIENT)
    launch = (
        f"for r in 0 1; do (sleep 60 | RANK=$r WORLD_SIZE=2 {sys.executable} {script}) & done; wait"
    )
    with shell.start("setsid", "sh", "-c", launch, **QUIET) as launcher:
        try:
            assert [launcher.stdout.read(6) for _ in range(2)]
            eventually(lambda: len(shell.ctl(launcher.pid, "status").out.splitlines()) == 2)
            shell.ctl(launcher.pid, "snapshot", "-o", "kept")
        finally:
            os.killpg(launcher.pid, 9)
    assert [rank["rank"] for rank in shell.report("kept")["ranks"]] == [0, 1]


def test_ctl_says_what_is_wrong(shell):
    assert (
        "is being recorded" in shell.run("sh", "-c", f"exec {GPUPROBE} ctl $$ start", status=2).err
    )
    assert "no process 2147483646" in shell.ctl(2**31 - 2, "start", status=2).err
    assert "start, stop, snapshot" in shell.ctl(os.getpid(), "go", status=2).err
    assert "not a process id" in shell.ctl("start", 12, status=2).err


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can become another user")
def test_only_the_owner_can_control_a_job(shell):
    with shell.job(OBEDIENT) as job, open(GPUPROBE, "rb") as tool:
        done = subprocess.run(
            [f"/proc/self/fd/{tool.fileno()}", "ctl", str(job.pid), "stop"],
            pass_fds=[tool.fileno()],
            user=65534,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 2 and "Only its owner" in done.stderr
        assert tell(job, "tracing") != "0"


def test_ctl_works_after_the_host_has_closed_every_descriptor(shell):
    script = "gpu = Gpu(); os.closerange(3, 4096); gpu.run(); converse()"
    with shell.job(script, LD_PRELOAD=LIBRARY) as job:
        eventually(lambda: "paused" in shell.ctl(job.pid, "stop", status=None).out)


def test_a_range_round_a_brief_capture_is_kept(shell):
    shell.python(
        """
        with span("round"):
            recorder().gpuprobe_start()
            recorder().gpuprobe_stop()
        with span("missed"):
            pass
        """,
        **PAUSED,
    )
    assert [region["name"] for region in shell.report()["regions"]] == ["round"]
