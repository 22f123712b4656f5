"""Timelines made up through the stand-in, whose right answers can be worked out by hand."""

import os
import sys

import pytest
from foreign import Export
from programs import GPUPROBE, LIBRARY, ROOT
from shell import FIXTURES, by_name, caveats, counts


def microseconds(split):
    return {part: ns / 1000 for part, ns in split.items() if ns}


def test_busy_time_is_a_union(shell):
    shell.python("""
        gpu = Gpu()
        gpu.kernel(100, 200), gpu.kernel(160, 250), gpu.kernel(100, 250, stream=8)
        gpu.kernel(240, 300, b"ncclDevKernel_AllReduce", stream=9), gpu.kernel(280, 320, b"_Z10ncclKernelv", stream=10)
        gpu.copy(310, 350, PEER, 3, 1 << 20), gpu.copy(350, 360, FILL, 0, 64)
    """)
    report = shell.report()
    (device,) = report["devices"]
    assert (device["span_ns"], device["busy_ns"], device["communication_ns"]) == (
        260_000,
        260_000,
        80_000,
    )
    assert microseconds(device["split_ns"]) == {"compute": 150, "communication": 70, "copies": 40}
    assert [
        (stream["id"], stream["operations"], stream["busy_ns"]) for stream in device["streams"]
    ][:2] == [(7, 4, 200_000), (8, 1, 150_000)]
    assert [row["bound"] for row in report["kernels"] if "nccl" in row["name"]] == [
        "communication"
    ] * 2
    assert [(row["kind"], row["bytes"]) for row in report["copies"]] == [
        ("peer to peer", 1 << 20),
        ("fill", 64),
    ]


def test_each_cause_of_idle_time(shell):
    shell.python("""
        gpu = Gpu()
        gpu.kernel(1000, 1100)
        gpu.call("cudaDeviceSynchronize", 1010, 1130)                       # 30 waking
        gpu.call("cudaMalloc", 1140, 1340)                                  # 10 dispatch, 200 allocating
        launch = gpu.call("cudaLaunchKernel", 2340, 2940)                   # 1000 computing, 50 launching
        gpu.overhead(LAZY_LOADING, 2350, 2850), gpu.overhead(PROFILER, 2860, 2910)
        queued = gpu.call("cudaLaunchKernel", 2941, 2945)
        gpu.kernel(2950, 3000, b"b", launch)                                # 10 on its way
        gpu.kernel(3125, 3200, b"c", queued)                                # 25 on its way, 100 not starting
        gpu.kernel(3270, 3300, launch=9999)                                 # 70 with no launch
    """)
    report = shell.report()
    assert microseconds(report["devices"][0]["split_ns"]) == {
        "compute": 255,
        "sync": 30,
        "allocation": 200,
        "host": 1000,
        "loading": 500,
        "profiler": 50,
        "launch": 95,
        "queued": 100,
        "unknown": 70,
    }
    longest = report["gaps"][0]
    assert (longest["duration_ns"], longest["cause"], longest["call"]) == (
        1_850_000,
        "host",
        "cudaLaunchKernel",
    )
    assert report["trust"]["without_launch"] == 1


def test_bad_times_are_counted_and_left_out(shell):
    shell.python("""
        gpu = Gpu()
        gpu.kernel(100, 200)
        for start, end in ((0, 0), (gpu.at(50), gpu.at(40)), (gpu.at(50), 2**63)):
            gpu.cupti.standin_kernel(0, b"kernel", start, end, 7, 0, 1, 0)
        gpu.cupti.standin_drop(5)
    """)
    report = shell.report()
    assert (
        report["trust"]["untimed"],
        report["trust"]["dropped"],
        report["devices"][0]["span_ns"],
    ) == (3, 5, 100_000)


def test_launches_without_kernels_are_not_an_idle_gpu(shell):
    shell.python("Gpu().call('cudaLaunchKernel', 1, 2)")
    verdict = shell.report()["verdict"]
    assert verdict["class"] == "unknown" and "no timed operation" in verdict["summary"]


def test_statistics_and_occupancy_above_48_kib(shell):
    shell.python("""
        gpu = Gpu()
        for n in range(1, 101):
            gpu.kernel(1000 * n, 1000 * n + n, b"_Z4gemmIfEvv", shared=200 << 10, blocks=200)
    """)
    (row,) = shell.report()["kernels"]
    assert (row["name"], row["short_name"]) == ("void gemm<float>()", "gemm<float>")
    assert [
        row[key] for key in ("count", "total_ns", "min_ns", "median_ns", "p99_ns", "max_ns")
    ] == [100, 5_050_000, 1000, 50_500, 99_010, 100_000]
    assert (row["occupancy"]["theoretical"], row["occupancy"]["limiter"]) == (
        0.125,
        "shared memory",
    )
    assert row["occupancy"]["waves"] == pytest.approx(200 / 132)


def test_start_up_does_not_decide_the_verdict_and_steps_are_found_without_ranges(shell):
    shell.python("""
        gpu = Gpu()
        for n in range(8):
            gpu.kernel(500_000 * n + 10, 500_000 * n + 20, b"tune%d" % n)
        at = 4_000_000
        for step in range(40):
            at += 3000 * (step == 25)
            for name in [b"ncclKernel"] * 30 + [b"head", b"update"] + [b"log"] * (step % 10 == 0):
                length = 100 if name in (b"head", b"update", b"ncclKernel") else 1
                gpu.kernel(at, at + length, name)
                at += length + 1
        gpu.kernel(at + 900_000, at + 900_001, b"checksum")
    """)
    report = shell.report()
    assert report["devices"][0]["busy_ns"] < 0.03 * report["devices"][0]["span_ns"]
    assert report["verdict"]["class"] == "communication"
    steps = report["steps"]
    assert (steps["source"], steps["median_ns"], steps["max_ns"]) == (
        "kernel",
        3_232_000,
        6_232_000,
    )
    assert max(steps["slowest"][0]["excess_ns"].items(), key=lambda part: part[1])[0] == "host"


@pytest.fixture
def two_phases(shell):
    shell.python("""
        import threading
        gpu = Gpu()
        nvtx.nvtxNameCuStreamA(ctypes.c_void_p(8), b"side")
        def launch(name, **where):
            start = gpu.now() + 50
            gpu.kernel(start, start + 100, name, gpu.call("cudaLaunchKernel", start - 50, start - 49), **where)
            time.sleep(0.002)
        for _ in range(5):
            with span("forward"):
                launch(b"f")
            with span("backward"):
                helper = threading.Thread(target=launch, args=[b"b"], kwargs={"stream": 8})
                helper.start(), helper.join()
        time.sleep(0.5)
        launch(b"late", device=1)
    """)
    return shell


def test_kernels_go_to_the_range_open_at_their_launch(two_phases):
    regions = by_name(two_phases.report()["regions"])
    assert [(regions[name]["gpu_ns"], regions[name]["borrowed_gpu_ns"]) for name in regions] in (
        [(500_000, 0), (500_000, 500_000)],
        [(500_000, 500_000), (500_000, 0)],
    )
    assert regions["forward"]["borrowed_gpu_ns"] == 0


def test_each_flag_narrows(two_phases):
    def kernels(*flags):
        return set(by_name(two_phases.report(*flags)["kernels"]))

    late = f"{two_phases.report()['processes'][0]['end_ns'] - 300_000_000}ns"
    assert kernels() == {"f", "b", "late"}
    assert kernels("--range", "backward") == kernels("--stream", 8) == {"b"}
    assert kernels("--device", 1) == kernels("--from", late) == {"late"}
    assert kernels("--to", late) == {"f", "b"}
    split = two_phases.report("--range", "forward")["devices"][0]["split_ns"]
    assert set(microseconds(split)) == {"compute", "unobserved"}
    assert "stream 8 side" in two_phases.dump("--view", "timeline", "--device", 0).out
    listing = two_phases.dump("--view", "operations", "--stream", 8).out.splitlines()
    assert "Gap before" in listing[0] and [line.split()[-1] for line in listing[1:6]] == ["b"] * 5
    assert "no range named" in two_phases.dump("--range", "sideways", status=2).err


def test_declared_work_gives_mfu_and_mbu(shell):
    shell.python("""
        gpu = Gpu()
        for n in range(10):
            with span("decode"):
                gpu.kernel(10**6 * (n + 1), 10**6 * (n + 2), launch=gpu.call("cudaLaunchKernel", gpu.now(), gpu.now()))
    """)
    flags = ["--flops", "decode=9.89T", "--bytes", "decode=2.4e12"]
    (row,) = shell.report(*flags)["ranges"]
    assert (row["mfu"], row["mbu"]) == (pytest.approx(0.01), pytest.approx(0.8))
    assert "Low MFU is expected" in shell.dump(*flags).out
    assert "no such range" in shell.dump("--flops", "prefill=1T", status=2).err


def test_a_range_is_named_with_its_domain(shell):
    export = Export()
    for number, name in enumerate(["first", "second"], 1):
        at = 1000 * number
        export.nvtx(name, 0, None, kind=75, domainId=number)
        export.nvtx("step", at, at + 500, domainId=number)
        export.call("cudaLaunchKernel_v7000", at + 10, at + 20, number)
        export.kernel(name, at + 100, at + 200, number)
    trace = export.write(shell.folder / "t.sqlite")
    assert counts(shell.report("--range", "second:step", trace)) == {"second": 1}
    ranges = shell.report("--flops", "second:step=1M", "--peak-flops", "1T", trace)["ranges"]
    assert [row["domain"] for row in ranges if row["mfu"]] == ["second"]


def test_memory_peak_growth_and_a_failure_that_the_job_outlives(shell):
    shell.python("""
        gpu = Gpu()
        gpu.origin += 10**9  # so that each stack, which has a real time, comes before its call
        gpu.memory(100, 1 << 40, 60 << 30)
        gpu.call("cudaMalloc", 200, 210, result=2, size=30 << 30)
        gpu.memory(300, 1 << 40, 60 << 30, release=True)
        for n in range(1, 41):
            gpu.memory(1000 * n - 20, n << 30, 1 << 30)
            gpu.kernel(1000 * n, 1000 * n + 400, b"a"), gpu.kernel(1000 * n + 410, 1000 * n + 970, b"b")
    """)
    report = shell.report()
    memory = report["devices"][0]["memory"]
    assert (memory["peak_bytes"], memory["at_peak"][0]["count"]) == (60 << 30, 1)
    assert memory["growth_bytes_per_step"] == pytest.approx(1 << 30, rel=0.1)
    assert (memory["last_failure"]["bytes"], memory["last_failure"]["shortage"]) == (
        30 << 30,
        "full",
    )
    assert [(finding["id"], finding["gain_ns"]) for finding in report["findings"][:2]] == [
        ("memory-leak", None),
        ("memory-near-limit", None),
    ]
    assert report["verdict"]["class"] != "memory-capacity"


def test_a_failure_with_enough_free_is_not_called_full(shell):
    shell.python(
        "gpu = Gpu(); time.sleep(0.6); gpu.call('cudaMalloc', gpu.now() + 1e5, gpu.now() + 2e5, result=2, size=8 << 30)",
        GPUPROBE_TELEMETRY="on",
    )
    (finding,) = shell.report()["findings"]
    assert (
        finding["id"] == "out-of-memory"
        and "probably fragmented" in finding["evidence"]
        and "pool" in finding["advice"]
    )


def test_a_hot_gpu_is_throttled_and_a_small_grid_is_hollow_utilisation(shell):
    shell.python("Gpu().busy(1.8, blocks=4)", GPUPROBE_TELEMETRY="on", STANDIN_HOT=1)
    report = shell.report()
    throttled = {finding["id"]: finding for finding in report["findings"]}["throttled"]
    assert throttled["gain_share"] == pytest.approx(0.5, abs=0.01)
    assert (report["verdict"]["class"], report["verdict"]["basis"]) == ("latency", "inferred")
    assert "20% of its power limit" in report["verdict"]["summary"]


def test_kernels_that_always_overlap_are_not_measured(shell):
    shell.python(
        """
        gpu = Gpu()
        gpu.kernel(0, 600_000, b"beside", stream=8)
        gpu.busy(0.5)
    """,
        GPUPROBE_COUNTERS="on",
    )
    row = by_name(shell.report()["kernels"])["kernel"]
    assert (row["bound"], row["samples"]) == ("unknown", 0) and "overlapped" in row["note"]


@pytest.mark.parametrize(
    ("pause", "finding"),
    [("time.sleep(0.05)", "host-blocked"), ("sum(range(3_000_000))", "host-bound")],
)
def test_a_blocked_host_is_told_from_a_busy_one(shell, pause, finding):
    shell.python(
        f"""
        gpu = Gpu()
        for _ in range(12):
            {pause}
            gpu.kernel(gpu.now() + 10, gpu.now() + 100)
    """,
        GPUPROBE_THREADS="on",
    )
    report = shell.report()
    assert report["findings"][0]["id"] == finding
    states = report["processes"][0]["threads"][0]["states_ns"]
    assert max(states, key=states.get) == ("sleep" if finding == "host-blocked" else "running")


def test_a_native_call_site_resolves_through_inlining_but_only_for_the_same_build(shell):
    source = (ROOT / "tests" / "hosts" / "host.c").read_text().splitlines()
    line = next(number for number, text in enumerate(source, 1) if "the call site" in text)
    copy = shell.folder / "app"
    copy.write_bytes((FIXTURES / "host").read_bytes())
    copy.chmod(0o755)
    shell.run(copy, "site", LD_PRELOAD=LIBRARY)
    site = shell.report()["findings"][0]["site"]
    assert site["function"] == "allocate" and line - 1 <= site["line"] <= line
    copy.write_bytes(LIBRARY.read_bytes())
    assert shell.report()["findings"][0]["site"]["text"].startswith("app+0x")


@pytest.mark.parametrize("python", [sys.executable, *os.environ.get("TEST_PYTHONS", "").split()])
def test_a_python_call_site_skips_libraries(shell, python):
    library = shell.folder / "site-packages"
    library.mkdir()
    (library / "framework.py").write_text(
        "import ctypes\ndef allocate(gpu):\n    return list(map(lambda _: gpu.cupti.standin_call(b'cudaMalloc', gpu.at(1e6), gpu.at(2e6), 2, 5), [0]))"
    )
    script = shell.folder / "trainé漢.py"
    script.write_text(
        "import framework, gpu\n\ndef étape():\n    yield\n    framework.allocate(gpu.Gpu())\n\nlist(étape())\n"
    )
    shell.run(
        python, script, LD_PRELOAD=LIBRARY, PYTHONPATH=f"{library}:{shell.base['PYTHONPATH']}"
    )
    report = shell.report()
    assert report["findings"][0]["site"]["text"] == "trainé漢.py:5 (étape)"
    assert "no Python lines" not in caveats(report)


COMPILING = """
    import framework
    gpu, at = Gpu(), 30e6  # after the stacks, which are taken in real time
    for step in range(40):
        gpu.kernel(at, at + 500, b"before")
        at += 500 + 2000 * (step in {loads})
        if step in {loads}:
            framework.model(gpu, at)
        gpu.kernel(at + 50, at + 550, b"after")
        at += 560
"""


@pytest.mark.parametrize(
    ("loads", "finding"), [(range(0, 40, 2), "compile-in-loop"), ([10, 20], "host-bound")]
)
def test_work_that_keeps_ending_in_a_load_is_compiling_and_the_library_line_is_named(
    shell, loads, finding
):
    library = shell.folder / "site-packages"
    library.mkdir()
    (library / "framework.py").write_text(
        "def model(gpu, at):\n    attend(gpu, at)\ndef attend(gpu, at):\n"
        "    gpu.cupti.standin_call(b'cudaLibraryLoadData', gpu.at(at), gpu.at(at + 20), 0, 0)"
    )
    script = COMPILING.format(loads=list(loads))
    shell.python(script, PYTHONPATH=f"{library}:{shell.base['PYTHONPATH']}")
    (first,) = shell.report()["findings"]
    assert (first["id"], first["site"]["text"]) == (finding, "script.py:8 (<module>)")
    assert "CUDA calls come from framework.py:4 (attend)" in first["evidence"]


def test_generated_code_is_no_call_site(shell):
    shell.python("""
        gpu = Gpu()
        exec("gpu.cupti.standin_call(b'cudaMalloc', gpu.at(1e6), gpu.at(2e6), 2, 5)")
    """)
    assert shell.report()["findings"][0]["site"]["text"] == "script.py:3 (<module>)"


def test_a_child_that_only_starts_cuda_stays_out_of_the_report(shell):
    script = shell.script("""
        import subprocess
        gpu = Gpu()
        with span("preamble"):
            subprocess.run([sys.executable, "-c", "import gpu; gpu.Gpu()"])
        start = gpu.now() + 10
        time.sleep(0.001)
        for step in range(20):
            at = start + 40 * step
            gpu.kernel(at, at + 10, b"forward"), gpu.kernel(at + 20, at + 30, b"backward")
    """)
    text = shell.run(GPUPROBE, "run", "--counters", "off", sys.executable, script).err
    assert len(shell.traces()) == 2 and "/trace.zst, and the other processes" in text
    assert "Timeline of two steps" in text and "pid " not in text and "preamble" not in text


@pytest.mark.parametrize(
    ("mode", "fewest", "most"), [("none", 0, 0), ("sampled", 11, 400), ("all", 2010, 2010)]
)
def test_how_many_calls_get_a_stack(shell, mode, fewest, most):
    shell.python(
        """
        gpu = Gpu()
        for n in range(2010):
            gpu.call("cudaDeviceSynchronize" if n < 10 else "cudaLaunchKernel", n, n + 1)
    """,
        GPUPROBE_STACKS=mode,
    )
    assert fewest <= len(shell.records("stack")) <= most
