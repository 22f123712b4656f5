"""Whatever is lost is marked where it fell."""

import collections
import os

import pytest
import spec_reader
from programs import LIBRARY
from shell import FIXTURES, caveats, counts

TROUBLE = {"LD_PRELOAD": f"{FIXTURES}/libtrouble.so {LIBRARY}"}


@pytest.mark.parametrize(
    ("how", "cause", "version"),
    [
        ("shut_down(1)", "fatal error", 130001),
        ("shut_down(0)", "CUPTI has shut down", 130001),
        ("shut_down(0)", "CUPTI has shut down", 130501),
    ],
)
def test_a_cupti_that_stops_in_mid_run_is_told_and_marked_to_the_end(shell, how, cause, version):
    script = f"""
        gpu = Gpu()
        gpu.run(b"kept")
        recorder().gpuprobe_flush()
        gpu.cupti.standin_{how}
        recorder().gpuprobe_flush()
        time.sleep(0.1)
        gpu.run(b"lost")
        print(time.time_ns())
        """
    done = shell.python(script, STANDIN_VERSION=version)
    (warning,) = done.err.splitlines()
    assert cause in warning and cause in caveats(shell.report())
    assert max(row["end"] for row in shell.records("loss")) > int(done.out)
    assert counts(shell.report()) == {"kept": 1}
    assert [row["cause"] for row in shell.report()["trust"]["losses"]] == ["cupti_failed"]
    assert "none lost" not in shell.dump().out and "CUPTI stopped working" in shell.dump().out


def test_work_that_only_nvml_saw_is_a_loss(shell):
    """The stand-in's NVML always says that the GPU is busy."""
    shell.python(
        "gpu = Gpu(); gpu.kernel(-3e6, -3e6 + 10); time.sleep(0.7)", GPUPROBE_TELEMETRY="on"
    )
    report = shell.report()
    assert report["trust"]["unseen_ns"] > 0 and "NVML shows the GPU busy" in caveats(report)
    assert "none lost" not in shell.dump().out


STOPS = """
gpu = Gpu()
for step in range(30):
    at = step * 1000
    for launch in range(at + 10, at + 100, 10):
        if step in {silent}:
            gpu.call("cudaLaunchKernel", launch, launch + 4)
        else:
            gpu.kernel(launch + 5, launch + 9)
    if {captured}:
        gpu.call("cudaGraphInstantiate", at + 200, at + 201)
    gpu.call("cudaStreamSynchronize", at + 300, at + 310)
"""


@pytest.mark.parametrize(
    ("silent", "captured", "lost"),
    [(range(15, 30), False, 135), (range(10, 20), False, 90), (range(10, 20), True, 0)],
)
def test_launches_that_stop_getting_kernels_are_a_loss(shell, silent, captured, lost):
    shell.python(STOPS.format(silent=silent, captured=captured))
    report = shell.report()
    assert report["trust"]["without_kernel"] == lost
    assert ("none lost" in shell.dump().out) == (not lost)
    hole = report["devices"][0]["split_ns"]["unobserved"]
    assert (hole > 10e6) == (lost == 90)


def test_a_full_queue_drops_ranges_whole_and_marks_the_thread(shell):
    done = shell.python(
        """
        def nest():
            with span("a" * 2000), span("b" * 2000):
                pass
        with span("outer"):
            open("stall", "w").close()
            while not os.path.exists("stalled"):
                nest()
                time.sleep(0.01)
            for _ in range(9000):
                nest()
            with span("dropped"):
                pass
        os.remove("stall")
        print(os.getpid())
        """,
        **TROUBLE,
    )
    report, losses = shell.report(), shell.records("loss")
    assert {row["thread"] for row in losses} == {int(done.out)}
    assert {row["tid"] for row in report["trust"]["losses"]} == {int(done.out)}
    assert f"on thread {int(done.out)}" in caveats(report)
    assert sum(row["count"] for row in losses) == report["trust"]["dropped"] > 0
    assert report["trust"]["unended_ranges"] == report["trust"]["unmatched_pops"] == 0
    paths = {"/".join(part[0] for part in row["path"].split("/")) for row in report["regions"]}
    assert paths - {"o/d"} == {"o", "o/a", "o/a/b"}


def test_leaked_ranges_do_not_keep_the_others_from_later_frames(shell):
    shell.python("""
        for _ in range(5000):
            nvtx.nvtxRangeStartA(b"leaked")
        nvtx.nvtxRangeStartA(b"started")
        with span("pushed"):
            recorder().gpuprobe_flush()
        """)
    repeated = collections.Counter(
        row["name"] for row in spec_reader.read(shell.trace)["open_range"]
    )
    assert repeated[b"pushed"] and repeated[b"started"]


@pytest.mark.parametrize(
    "damage", ["os.remove(path)", "open(path, 'w').close()", "shutil.rmtree('out')"]
)
def test_a_trace_that_is_deleted_or_emptied_is_begun_again_with_one_warning(shell, damage):
    done = shell.python(
        f"""
        import shutil
        gpu, path = Gpu(), "out/trace.zst"
        for name in (b"first", b"second", b"last"):
            recorder().gpuprobe_flush()
            {damage}
            gpu.run(name)
        """,
        GPUPROBE_OUTPUT="out/",
    )
    (warning,) = done.err.splitlines()
    report = shell.report("out/trace.zst")
    assert "restarted" in warning and "restarted" in caveats(report)
    assert "RING_SIZE" not in caveats(report)
    assert counts(report) == {"last": 1} and report["devices"][0]["name"]
    assert os.listdir(shell.folder / "out") == ["trace.zst"]


def test_a_worker_that_ends_by_exit_has_written_its_work_unasked(shell):
    shell.python("""
        if not os.fork():
            gpu = Gpu()
            for _ in range(20):
                with span("item"):
                    gpu.run()
                time.sleep(0.005)
            time.sleep(0.15)
            os._exit(0)
        os.wait()
        """)
    report = shell.report()
    assert counts(report) == {"kernel": 20} and report["regions"][0]["count"] == 20
    assert "worker" in caveats(report) and "killed" not in caveats(report)
    assert all(row["prompt"] for row in shell.records("status"))
