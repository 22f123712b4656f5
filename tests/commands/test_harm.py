"""What the recorder costs the program, and how it keeps that small."""

import pytest
from shell import by_name, caveats

ALLOCATING = """
gpu = Gpu()
end = time.time() + 1.5
while time.time() < end:
    start = time.time_ns()
    call = gpu.cupti.standin_enter(b"cudaMalloc", 8, None)
    gpu.cupti.standin_leave(b"cudaMalloc", call, start, time.time_ns(), 0)
    gpu.kernel(gpu.now(), gpu.now() + 900, b"k", blocks=int(time.time() * 1e3) % 100_000)
    time.sleep(0.001)
"""


def test_bursts_that_hold_up_calls_back_off_and_their_waits_are_recorded_as_ours(shell):
    shell.python(ALLOCATING, GPUPROBE_COUNTERS="on", STANDIN_STALL=60)
    calls = [row for row in shell.records("call") if row["name"] == "cudaMalloc"]
    stalled = [row for row in calls if row["end"] - row["start"] > 45e6]
    assert max(row["start"] for row in stalled) < calls[0]["start"] + 1.2e9
    marked = {row["start"] for row in shell.records("overhead")}
    assert len([row for row in stalled if row["start"] in marked]) >= len(stalled) / 2
    assert sum(row["wait_ns"] for row in shell.records("recorder_cost")) > 45e6


def test_bursts_that_give_no_samples_are_told_and_given_up(shell):
    shell.python("Gpu().busy(0.8)", GPUPROBE_COUNTERS="on", STANDIN_NO_SAMPLES=1)
    assert "gave no samples" in caveats(shell.report())
    assert max(row["bursts"] for row in shell.records("sampler")) <= 5


def test_the_samplers_start_inside_the_call_that_makes_the_context(shell):
    script = "Gpu(); print(open('log').read(), 'nvidia-ml' in open('/proc/self/maps').read())"
    on = {"GPUPROBE_COUNTERS": "on", "GPUPROBE_TELEMETRY": "on", "STANDIN_LOG": "log"}
    assert shell.python(script, STANDIN_STALL=50, **on).out.split() == ["take", "0", "True"]
    (held,) = shell.records("overhead")
    assert held["end"] - held["start"] > 50e6


@pytest.mark.parametrize("device", [0, 1])
def test_the_counters_are_given_back_before_their_context_is_destroyed(shell, device):
    """The first GPU is mostly idle and lacks samples, so a burst there waits for work."""
    script = f"""
        gpu = Gpu()
        gpu.cupti.standin_context_created(1)
        for number in range(60):
            start = gpu.now()
            gpu.kernel(start, start + 100, b"new %d" % number)
            time.sleep(0.01)
        time.sleep(0.1)
        gpu.cupti.standin_context_destroyed({device})
        time.sleep(0.1)
        """
    shell.python(script, GPUPROBE_COUNTERS="on", STANDIN_LOG="log")
    log = [line.split() for line in (shell.folder / "log").read_text().splitlines()]
    events = [what for what, which in log if which == str(device)]
    assert events[0] == "take" and events[-2:] == ["give", "destroyed"]


def test_a_wait_is_ours_even_if_it_ends_long_before_the_step_that_caused_it(shell):
    script = """
        gpu = Gpu()
        gpu.wait(lambda: time.sleep(0.03), b"cudaMalloc")
        time.sleep(0.7)
        """
    shell.python(script, GPUPROBE_COUNTERS="on", GPUPROBE_DETACH="on", STANDIN_SLOW=1)
    (call,) = [row for row in shell.records("call") if row["name"] == "cudaMalloc"]
    assert call["start"] in {row["start"] for row in shell.records("overhead")}


@pytest.mark.parametrize(("version", "sampled"), [(26, False), (130001, True)])
def test_cupti_12_samples_no_counters_where_a_thread_launches_as_another_waits(
    shell, version, sampled
):
    script = """
        import threading
        gpu = Gpu()
        threading.Thread(target=gpu.wait, args=[lambda: time.sleep(0.4)]).start()
        time.sleep(0.02)
        for _ in range(300):
            gpu.run()
        time.sleep(0.4)
        """
    shell.python(script, GPUPROBE_COUNTERS="on", STANDIN_VERSION=version)
    assert bool(shell.records("sample")) == sampled
    assert ("would slow this program" in caveats(shell.report())) != sampled


def test_the_cost_of_launches_and_nodes_is_recorded(shell):
    shell.python("""
        gpu = Gpu()
        for at in range(10, 10_000, 10):
            gpu.kernel(at, at + 1)
        gpu.replay()
        """)
    rows = shell.records("recorder_cost")
    assert [sum(row[field] for row in rows) for field in ("launches", "nodes")] == [999, 3]
    assert 1000 < rows[-1]["launch_ns"] < 4000 and sum(row["callback_ns"] for row in rows) > 0


def test_the_recorders_hold_is_not_charged_to_the_allocation_that_it_falls_in(shell):
    shell.python(
        """
        gpu = Gpu()
        gpu.kernel(10, 20)
        gpu.call("cudaMalloc", 100, 200_100)
        gpu.overhead(3 << 16, 1100, 200_100)
        gpu.kernel(200_200, 200_210)
        """,
    )
    report = shell.report()
    assert "allocat" not in str([finding["id"] for finding in report["findings"]])
    assert report["devices"][0]["split_ns"]["profiler"] == 199e6


def test_the_end_of_a_stream_capture_is_recorded(shell):
    shell.python('Gpu().call("cudaStreamEndCapture", 1, 2)')
    assert [row["name"] for row in shell.records("call")] == ["cudaStreamEndCapture"]


def test_a_loop_of_queries_is_one_call_and_events_are_traced(shell):
    shell.python("""
        gpu = Gpu()
        for name in ("cudaEventRecord", "cudaStreamWaitEvent", "cudaFreeAsync", "cudaEventQuery"):
            gpu.call(name, 1, 2)
        for result in [600] * 5000 + [0]:
            gpu.call("cudaEventQuery", 0, 0, result)
        """)
    calls = by_name(shell.report()["calls"])
    assert len(calls) == 4 and 1 <= calls["cudaEventQuery"]["count"] < 100


def test_the_programs_own_profiler_can_subscribe_where_cupti_allows_it(shell):
    script = """
        gpu = Gpu()
        print(gpu.cupti.cuptiSubscribe_v2(None, None, None, None))
        gpu.run()
        """
    for version, result in [(130001, "39"), (130501, "0")]:
        assert shell.python(script, STANDIN_VERSION=version).out.strip() == result
        assert shell.report()["kernels"][0]["count"] == 1


@pytest.mark.parametrize(("version", "told"), [(130000, "can crash"), (130001, ""), (130501, None)])
def test_a_known_fault_of_cupti_is_said_where_it_lies_on_the_path(shell, version, told):
    done = shell.python(
        "g = Gpu(); g.run(); g.cupti.standin_reload_module()", STANDIN_VERSION=version
    )
    assert (told in done.err) if told else done.err == ""
    assert ("old name" in caveats(shell.report())) == (told is not None)


@pytest.mark.parametrize(
    ("variables", "sampled"),
    [({"STANDIN_VGPU": 1}, False), ({"STANDIN_CHIP": "GX999", "STANDIN_MIG": 1}, True)],
)
def test_a_virtual_gpu_a_new_chip_and_mig(shell, variables, sampled):
    shell.python("Gpu().busy(0.1)", GPUPROBE_COUNTERS="on", GPUPROBE_TELEMETRY="on", **variables)
    assert shell.records("telemetry") and bool(shell.records("sample")) == sampled
    assert ("this virtual GPU" in caveats(shell.report())) != sampled
