"""CUPTI attached at the first capture, and not as CUDA starts."""

import pytest
from shell import by_name, caveats, counts

HELPERS = """
gpu, api = Gpu(), recorder()
"""


def paused(shell, script, **variables):
    lines = [line.removeprefix(" " * 8) for line in script.splitlines()]
    settings = {"GPUPROBE_CAPTURE": "paused", "GPUPROBE_DETACH": "on"} | variables
    return shell.python(HELPERS + "\n".join(lines), **settings)


def test_cupti_is_attached_from_the_first_capture_and_each_kernel_keeps_its_call(shell):
    done = paused(
        shell,
        """
        gpu.run(b"out")
        assert not gpu.cupti.standin_attached()
        for name in "abc":
            api.gpuprobe_start()
            with span(name):
                gpu.run(b"in")
                gpu.replay()
            time.sleep(0.001)
            api.gpuprobe_stop()
            gpu.run(b"out")
            assert gpu.cupti.standin_attached() and not gpu.cupti.standin_tracing()
        """,
        GPUPROBE_COUNTERS="on",
    )
    report = shell.report()
    assert done.err == "" and counts(report) == {"in": 3, "node0": 3, "node1": 3, "node2": 3}
    assert [region["operations"] for region in report["regions"]] == [4, 4, 4]
    assert len({row["correlation"] for row in shell.records("call")}) == 6
    assert report["devices"][0]["name"] and "only part of the run" in caveats(report)


@pytest.mark.parametrize(("capture", "early"), [("paused", 0), ("always-on", 1)])
def test_only_paused_attaches_late_unless_asked(shell, capture, early):
    done = paused(
        shell,
        """
        print(gpu.cupti.standin_attached())
        for _ in range(2):
            api.gpuprobe_start()
            gpu.run(b"in")
            time.sleep(0.001)
            api.gpuprobe_stop()
        """,
        GPUPROBE_CAPTURE=capture,
        GPUPROBE_DETACH="auto",
    )
    assert int(done.out) == early and done.err == "" and counts(shell.report())["in"] == 2


def test_attaching_waits_for_a_context_that_is_being_made(shell):
    paused(
        shell,
        """
        import threading
        starter = threading.Thread(target=api.gpuprobe_start)
        gpu.wait(lambda: (starter.start(), time.sleep(0.2)), b"cuDevicePrimaryCtxRetain")
        starter.join()
        gpu.run(b"in")
        """,
    )
    assert counts(shell.report()) == {"in": 1}


def test_calls_between_captures_are_not_recorded(shell):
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


@pytest.mark.parametrize(("detach", "early"), [("auto", 1), (" ON", 0)])
def test_an_untested_cupti_is_attached_late_only_if_asked(shell, detach, early):
    done = paused(
        shell,
        """
        print(gpu.cupti.standin_attached())
        api.gpuprobe_start()
        gpu.run(b"in")
        api.gpuprobe_stop()
        assert not gpu.cupti.standin_tracing()
        """,
        GPUPROBE_DETACH=detach,
        STANDIN_VERSION=130900,
    )
    assert int(done.out) == early and done.err == ""
    assert counts(shell.report()) == {"in": 1}


def test_ranks_attach_cupti_at_the_start_unless_asked(shell):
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
def test_what_cannot_go_with_attaching_late_gets_one_message(shell, variables, word):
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
