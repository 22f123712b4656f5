"""CUPTI attached only while capturing. The stand-in aborts if it is detached in an unsafe way."""

import pytest
from shell import by_name, caveats, counts

HELPERS = """
import threading
gpu, api = Gpu(), recorder()
def call(name):
    gpu.call(name, gpu.now(), gpu.now())
def until_detached(seconds=20):
    end = time.time() + seconds
    while gpu.cupti.standin_attached() and time.time() < end:
        gpu.run(b"out")
        call("cudaDeviceSynchronize")
        time.sleep(0.001)
    return not gpu.cupti.standin_attached()
"""


def paused(shell, script, **variables):
    lines = [line.removeprefix(" " * 8) for line in script.splitlines()]
    settings = {"GPUPROBE_CAPTURE": "paused", "GPUPROBE_DETACH": "on"} | variables
    return shell.python(HELPERS + "\n".join(lines), **settings)


def test_cupti_is_attached_only_while_capturing_and_each_kernel_keeps_its_call(shell):
    done = paused(
        shell,
        """
        for name in "abc":
            assert not gpu.cupti.standin_attached()
            api.gpuprobe_start()
            with span(name):
                gpu.run(b"in")
                gpu.replay()
            time.sleep(0.001)
            api.gpuprobe_stop()
            gpu.replay()
            assert until_detached()
        """,
        GPUPROBE_COUNTERS="on",
    )
    report = shell.report()
    assert done.err == "" and counts(report) == {"in": 3, "node0": 3, "node1": 3, "node2": 3}
    assert [region["operations"] for region in report["regions"]] == [4, 4, 4]
    assert len({row["correlation"] for row in shell.records("call")}) == 6
    assert report["devices"][0]["name"] and report["processes"][0]["meta"]["detachments"] == "3"


@pytest.mark.parametrize(("capture", "early"), [("paused", 0), ("always-on", 1)])
def test_cupti_is_not_detached_unless_asked(shell, capture, early):
    done = paused(
        shell,
        """
        print(gpu.cupti.standin_attached())
        for _ in range(2):
            api.gpuprobe_start()
            gpu.run(b"in")
            time.sleep(0.001)
            api.gpuprobe_stop()
            assert not until_detached(0.1)
        """,
        GPUPROBE_CAPTURE=capture,
        GPUPROBE_DETACH="auto",
    )
    assert int(done.out) == early and done.err == "" and counts(shell.report())["in"] == 2


IN_A_THREAD = """
        def in_a_thread(work):
            thread = threading.Thread(target=work)
            thread.start()
            thread.join()
"""


def test_a_thread_that_has_called_cuda_is_waited_out_and_time_detached_does_not_count(shell):
    script = """
        def launch_when_told():
            while told.acquire():
                gpu.run(b"in")
                done.release()
        told, done = threading.Semaphore(0), threading.Semaphore(0)
        threading.Thread(target=launch_when_told, daemon=True).start()
        api.gpuprobe_start()
        start = time.monotonic()
        told.release()
        done.acquire()
        api.gpuprobe_stop()
        assert until_detached() and time.monotonic() - start > 1

        api.gpuprobe_start()
        told.release(10**5)
        done.acquire()
        api.gpuprobe_stop()
        assert until_detached()
        while told.acquire(blocking=False):
            pass
        time.sleep(1.1)
        api.gpuprobe_start()
        api.gpuprobe_stop()
        assert not until_detached(0.1) and until_detached()
        """
    assert paused(shell, script).err == ""


@pytest.mark.parametrize("threads", [1, 300])
def test_cupti_stays_if_new_threads_keep_calling_cuda(shell, threads):
    script = f"""
        api.gpuprobe_start()
        api.gpuprobe_stop()
        while gpu.cupti.standin_tracing():
            for _ in range({threads}):
                in_a_thread(lambda: call("cudaEventRecord"))
            assert not until_detached(0.05)
        """
    (warning,) = paused(shell, IN_A_THREAD + script).err.splitlines()
    assert "stays attached" in warning and "several threads call CUDA" in warning


def test_a_thread_of_autograd_need_not_be_held(shell):
    script = """
        import ctypes
        def backward():
            ctypes.CDLL(None).prctl(15, b"pt_autograd_0")
            gpu.run(b"in")
        api.gpuprobe_start()
        api.gpuprobe_stop()
        while gpu.cupti.standin_tracing():
            in_a_thread(backward)
            until_detached(0.05)
        assert not gpu.cupti.standin_attached()
        """
    assert paused(shell, IN_A_THREAD + script).err == ""


def test_a_start_that_comes_before_the_detachment_calls_it_off(shell):
    paused(
        shell,
        """
        for _ in range(3):
            api.gpuprobe_start()
            gpu.run(b"in")
            api.gpuprobe_stop()
            gpu.run(b"out")
        """,
    )
    assert counts(shell.report()) == {"in": 3}
    assert by_name(shell.report()["calls"])["cudaLaunchKernel"]["count"] == 3


def test_a_stream_capture_is_waited_out(shell):
    paused(
        shell,
        """
        api.gpuprobe_start()
        call("cudaStreamBeginCapture")
        api.gpuprobe_stop()
        assert not until_detached(0.15)
        call("cudaStreamEndCapture")
        assert until_detached()
        """,
    )


def test_unfinished_work_is_waited_out_and_keeps_its_times(shell):
    paused(
        shell,
        """
        api.gpuprobe_start()
        gpu.run(b"in")
        gpu.cupti.standin_hold(0)
        api.gpuprobe_stop()
        assert not until_detached(0.1)
        gpu.cupti.cuptiActivityFlushAll(1)
        assert until_detached()
        """,
    )
    assert counts(shell.report()) == {"in": 1}


def test_busy_threads_are_held_while_cupti_is_detached(shell):
    done = paused(
        shell,
        """
        def replay():
            while busy:
                gpu.replay()
                time.sleep(0.0002)
        busy, thread = True, threading.Thread(target=replay)
        thread.start()
        for _ in range(5):
            api.gpuprobe_start()
            time.sleep(0.01)
            api.gpuprobe_stop()
            assert until_detached()
        busy = False
        thread.join()
        """,
    )
    assert done.err == "" and shell.report()["trust"]["untimed"] == 0


def test_cupti_stays_if_a_thread_that_replays_graphs_cannot_be_held(shell):
    done = paused(
        shell,
        """
        api.gpuprobe_start()
        thread = threading.Thread(target=gpu.replay)
        thread.start()
        thread.join()
        gpu.replay()
        api.gpuprobe_stop()
        while gpu.cupti.standin_tracing():
            assert not until_detached(0.05)
        api.gpuprobe_start()
        gpu.run(b"in")
        """,
    )
    (warning,) = done.err.splitlines()
    assert "stays attached" in warning and "several threads call CUDA" in warning
    assert counts(shell.report()) == {"in": 1, "node0": 2, "node1": 2, "node2": 2}


def test_cycling_stops_at_the_limit_on_leaked_memory(shell):
    done = paused(
        shell,
        """
        for _ in range(5):
            api.gpuprobe_start()
            gpu.run(b"in")
            api.gpuprobe_stop()
            print(until_detached(20 if gpu.cupti.standin_tracing() else 0))
        """,
        GPUPROBE_DETACH_LIMIT="2M",
    )
    assert done.out.split() == ["True"] * 3 + ["False"] * 2
    assert done.err.count("GPUPROBE_DETACH_LIMIT") == 1 and counts(shell.report()) == {"in": 5}


def test_always_on_thins_its_windows_and_then_ends_them_at_that_limit(shell):
    done = paused(
        shell,
        """
        while gpu.cupti.standin_detachments() < 3:
            until_detached()
            time.sleep(0.001)
        time.sleep(0.2)
        assert not gpu.cupti.standin_attached()
        """,
        GPUPROBE_CAPTURE="always-on",
        GPUPROBE_WINDOW="2ms",
        GPUPROBE_PERIOD="4ms",
        GPUPROBE_DETACH_LIMIT="2M",
    )
    assert "windows have ended" in done.err.splitlines()[-1]


@pytest.mark.parametrize(("detach", "early"), [("auto", 1), (" ON", 0)])
def test_an_untested_cupti_is_never_detached(shell, detach, early):
    done = paused(
        shell,
        """
        print(gpu.cupti.standin_attached())
        api.gpuprobe_start()
        gpu.run(b"in")
        api.gpuprobe_stop()
        assert not until_detached(0.1) and not gpu.cupti.standin_tracing()
        """,
        GPUPROBE_DETACH=detach,
        STANDIN_VERSION=130900,
    )
    assert int(done.out) == early and ("has not been tested" in done.err) != early
    assert counts(shell.report()) == {"in": 1}


def test_ranks_keep_cupti_attached_unless_asked(shell):
    script = "print(gpu.cupti.standin_attached())"
    assert paused(shell, script, RANK=1, WORLD_SIZE=2, GPUPROBE_DETACH="auto").out == "1\n"
    assert paused(shell, script, RANK=1, WORLD_SIZE=2, GPUPROBE_DETACH="on").out == "0\n"


def test_a_capture_that_finds_another_profiler_attached_is_marked_and_the_next_works(shell):
    done = paused(
        shell,
        """
        import ctypes
        theirs = ctypes.CFUNCTYPE(None)(lambda: None)
        gpu.cupti.cuptiSubscribe(ctypes.byref(ctypes.c_void_p()), theirs, None)
        for _ in range(2):
            api.gpuprobe_start()
            api.gpuprobe_stop()
        gpu.cupti.cuptiUnsubscribe(None)
        api.gpuprobe_start()
        gpu.run(b"in")
        """,
    )
    assert done.err.count("another profiler") == 1 and len(shell.records("loss")) >= 1
    report = shell.report()
    assert counts(report) == {"in": 1} and "the GPU is not traced" not in caveats(report)


@pytest.mark.parametrize(
    ("variables", "word"),
    [({"GPUPROBE_CAPTURE": "profiler"}, "DETACH"), ({"GPUPROBE_GRAPHS": "Sampled"}, "GRAPHS")],
)
def test_what_cannot_go_with_detaching_gets_one_message(shell, variables, word):
    (line,) = paused(shell, "", GPUPROBE_DETACH="on", **variables).err.splitlines()
    assert f"GPUPROBE_{word}=" in line and "is ignored" in line


def test_a_start_as_the_process_exits_is_no_loss(shell):
    shell.python(
        """
        Gpu()
        getattr(recorder(), "__cxa_atexit")(recorder().gpuprobe_start, None, None)
        """,
        GPUPROBE_CAPTURE="paused",
    )
    trust = shell.report()["trust"]
    assert trust["clean_end"] and trust["captured_share"] < 0.05 and not shell.records("loss")
