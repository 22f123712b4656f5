"""The ways in, and what happens when CUPTI or its counters cannot be had."""

import shutil
import signal
import sys

import pytest
from programs import GPUPROBE, LIBRARY
from shell import FIXTURES, by_name, caveats

JOB = """
    gpu = Gpu()
    with span("range"):
        gpu.call("cudaGetDevice", 1, 2)
        gpu.kernel(gpu.now() + 10, gpu.now() + 20)
    time.sleep(0.2)
    print("done")
"""


@pytest.mark.parametrize("way", ["path", "bare name", "preload", "run"])
def test_each_way_in_records_the_same(shell, way):
    command = [sys.executable, shell.script(JOB)]
    if way == "run":
        done = shell.run(GPUPROBE, "run", "--", *command)
        assert "Verdict:" in done.err
    else:
        done = shell.run(
            *command,
            **{
                "path": {"CUDA_INJECTION64_PATH": LIBRARY},
                "bare name": {
                    "CUDA_INJECTION64_PATH": LIBRARY.name,
                    "LD_LIBRARY_PATH": f"{FIXTURES}:{LIBRARY.parent}",
                },
                "preload": {"LD_PRELOAD": LIBRARY},
            }[way],
        )
        assert done.err == ""
    assert done.out == "done\n"
    report = shell.report()
    assert [row["name"] for row in report["kernels"] + report["calls"] + report["regions"]] == [
        "kernel",
        "cudaLaunchKernel",
        "range",
    ]
    assert report["devices"][0]["uuid"] == "GPU-01010101-0101-0101-0101-010101010101"
    assert report["trust"]["clean_end"]


def test_a_process_without_cuda_or_nvtx_gets_no_thread_and_no_file(shell):
    assert shell.run("ls", "/proc/self/task", LD_PRELOAD=LIBRARY).out.count("\n") == 1
    assert list(shell.folder.iterdir()) == []


def test_another_profilers_variable_is_left_alone(shell):
    assert (
        shell.run(
            "printenv",
            "CUDA_INJECTION64_PATH",
            LD_PRELOAD=LIBRARY,
            CUDA_INJECTION64_PATH="/theirs.so",
        ).out
        == "/theirs.so\n"
    )
    assert (
        "another profiler"
        in shell.run(GPUPROBE, "run", "true", CUDA_INJECTION64_PATH="/theirs.so", status=2).err
    )


def test_the_library_exports_and_needs_next_to_nothing(shell):
    assert shell.run(
        "nm", "-D", "--defined-only", "--format=just-symbols", LIBRARY
    ).out.split() == [
        "InitializeInjection",
        "InitializeInjectionNvtx2",
        "InitializeInjectionNvtxExtension",
        "gpuprobe_flush",
        "gpuprobe_start",
        "gpuprobe_stop",
    ]
    needed = [
        line.split()[1]
        for line in shell.run("objdump", "-p", LIBRARY).out.splitlines()
        if "NEEDED" in line
    ]
    assert all(name.startswith(("libc.", "ld-linux", "libdl.", "libpthread.")) for name in needed)


def test_the_trace_holds_the_runs_metadata_and_no_other_variable(shell):
    shell.host("forms", GPUPROBE_LABELS="lr=0.1,try=2", OMP_NUM_THREADS=4, API_TOKEN="hush-hush")
    meta = shell.report()["processes"][0]["meta"]
    assert (meta["labels"], meta["OMP_NUM_THREADS"], meta["command"]) == (
        "lr=0.1,try=2",
        "4",
        f"{FIXTURES}/host forms",
    )
    assert "hush-hush" not in shell.run("zstd", "-dc", shell.trace).out


@pytest.mark.parametrize(
    ("variables", "cause"),
    [
        ({"STANDIN_FAIL": "cuptiSubscribe:39"}, "another profiler"),
        (
            {"STANDIN_FAIL": "cuptiActivityRegisterCallbacks"},
            "cuptiActivityRegisterCallbacks failed",
        ),
        ({"STANDIN_FAIL": "cuptiSetThreadIdType"}, "cuptiSetThreadIdType failed"),
        ({"STANDIN_FAIL": "cuptiActivityEnable"}, "cuptiActivityEnable failed"),
        ({"STANDIN_FAIL": "cuptiGetVersion"}, "cuptiGetVersion failed"),
        ({"STANDIN_VERSION": 17}, "version 17"),
        ({"STANDIN_VERSION": 140000}, "version 140000"),
        ({"GPUPROBE_CUPTI": "/nowhere/libcupti.so"}, "GPUPROBE_CUPTI cannot be loaded"),
        ({"GPUPROBE_CUPTI": "libm.so.6"}, "has no cupti"),
    ],
)
def test_a_failure_to_attach_is_said_once_and_never_called_idle(shell, variables, cause):
    done = shell.python(JOB, **variables)
    assert done.out == "done\n"
    assert done.err.count("\n") == 1 and cause in done.err
    report = shell.report()
    assert report["verdict"]["class"] == "unknown" and cause in report["verdict"]["summary"]
    assert "range" in by_name(report["regions"])


@pytest.mark.parametrize(
    "function",
    [
        "cuptiActivityEnableRuntimeApi",
        "cuptiEnableCallback",
        "cuptiGetCallbackName",
        "cuptiGetDeviceId",
        "cuptiActivityGetNumDroppedRecords",
    ],
)
def test_kernels_are_traced_whatever_else_fails(shell, function):
    shell.python(JOB, STANDIN_FAIL=function)
    assert shell.report()["kernels"][0]["count"] == 1


def test_an_old_cupti_is_traced_with_the_whole_runtime_kind_and_no_counters(shell):
    shell.python(
        JOB,
        LD_LIBRARY_PATH=f"{FIXTURES}/old:{FIXTURES}",
        STANDIN_VERSION=18,
        GPUPROBE_COUNTERS="on",
    )
    report = shell.report()
    assert list(by_name(report["calls"])) == ["cudaLaunchKernel"]
    assert "12.6" in caveats(report)


@pytest.mark.parametrize(
    ("variable", "layout"), [("CUDA_HOME", "extras/CUPTI/lib64"), ("GPUPROBE_CUPTI", ".")]
)
def test_cupti_is_found_off_the_library_path(shell, variable, layout):
    root = shell.folder / "somewhere else"
    (root / layout).mkdir(parents=True)
    shutil.copy(FIXTURES / "libcupti.so.13", root / layout / "libcupti.so.13")
    (shell.folder / "driver").mkdir()
    shutil.copy(FIXTURES / "libcuda.so.1", shell.folder / "driver")
    source = "import ctypes; ctypes.CDLL('libcuda.so.1').standin_start(); print(open('/proc/self/maps').read())"
    maps = shell.run(
        sys.executable,
        "-c",
        source,
        CUDA_INJECTION64_PATH=LIBRARY,
        LD_LIBRARY_PATH=shell.folder / "driver",
        **{variable: root},
    ).out
    assert str(root) in maps or (
        variable == "CUDA_HOME" and "libcupti" in shell.run("/sbin/ldconfig", "-p").out
    )


@pytest.mark.parametrize(
    ("failure", "cause"),
    [
        ("cuptiProfilerInitialize:35", "lets only root read the counters"),
        ("cuptiPmSamplingSetConfig:26", "another process"),
        ("cuptiProfilerHostConfigAddMetrics", "cuptiProfilerHostConfigAddMetrics failed"),
        ("cuptiPmSamplingStart", "cuptiPmSamplingStart failed"),
    ],
)
def test_tracing_goes_on_without_counters_and_the_report_says_why(shell, failure, cause):
    assert shell.python("Gpu().busy(0.3)", GPUPROBE_COUNTERS="on", STANDIN_FAIL=failure).err == ""
    report = shell.report()
    assert report["kernels"][0]["count"] == 300
    assert report["kernels"][0]["basis"] != "measured"
    assert caveats(report).count(cause) == 1


def test_launches_give_way_only_while_the_recorder_is_held_up_in_cupti(shell):
    script = """
        import resource
        gpu = Gpu()
        for seconds in (1.2, 0.3):
            before, end = resource.getrusage(resource.RUSAGE_THREAD).ru_nvcsw, time.time() + seconds
            while time.time() < end:
                gpu.launch(b"kernel")
            print(resource.getrusage(resource.RUSAGE_THREAD).ru_nvcsw - before)
    """
    sleeps = shell.python(script, GPUPROBE_COUNTERS="on", STANDIN_SLOW=1).out.split()
    assert int(sleeps[0]) > 15 + 5 * int(sleeps[1])


def test_bursts_follow_the_need_and_the_hardware_is_given_back(shell):
    log = shell.folder / "log"
    shell.python(
        """
        gpu = Gpu()
        gpu.driver.cuDevicePrimaryCtxRetain(None, 1)
        gpu.busy(3.5, b"warm", devices=(0, 1))
        open("log", "a").write("phase\\n")
        gpu.busy(1.5, b"steady", devices=(0, 1))
    """,
        GPUPROBE_COUNTERS="on",
        GPUPROBE_STALLS="off",
        STANDIN_LOG=log,
        STANDIN_CHIP="AD102",
    )
    before, after = (sorted(part.split("\n")[:-1]) for part in log.read_text().split("phase\n"))
    assert before == after == ["give 0", "give 1", "take 0", "take 1"]
    report = shell.report()
    assert [(row["bound"], row["basis"]) for row in report["kernels"]] == [
        ("memory-bandwidth", "measured")
    ] * 2
    assert all(device["counters"]["samples"] for device in report["devices"])
    assert "has not been checked on a AD102" in caveats(report)


def test_run_passes_on_the_status_and_signals(shell):
    assert (
        "no trace was written"
        in shell.run(GPUPROBE, "run", "--", "sh", "-c", "exit 7", status=7).err
    )
    shell.run(GPUPROBE, "run", "sh", "-c", "kill -SEGV $$", status=-signal.SIGSEGV)
    assert "No such file" in shell.run(GPUPROBE, "run", "./missing", status=127).err
    script = "import signal, sys, time; signal.signal(15, lambda *_: sys.exit(9)); print(flush=True); time.sleep(30)"
    with shell.start(GPUPROBE, "run", sys.executable, "-c", script) as runner:
        runner.stdout.readline()
        runner.terminate()
        assert runner.wait(10) == 9


def test_run_has_a_flag_for_each_setting_and_finds_the_trace_after_a_chdir(shell):
    done = shell.run(
        GPUPROBE,
        "run",
        "-o",
        "out [1]/%h/t-%p.zst",
        "--labels",
        "a=b",
        "--",
        "sh",
        "-c",
        f"cd / && {FIXTURES}/host forms",
    )
    (trace,) = shell.folder.rglob("t-*.zst")
    assert str(trace) in done.err
    assert shell.report(trace)["processes"][0]["meta"]["labels"] == "a=b"


def test_run_takes_a_path_as_an_env_file_leaves_it(shell):
    done = shell.run(GPUPROBE, "run", FIXTURES / "host", "forms", GPUPROBE_OUTPUT='"my run.zst"\r')
    assert shell.traces() == ["my run.zst"] and "Verdict" in done.err


def test_the_doctor(shell):
    assert "ok    counters" in shell.run(GPUPROBE, "doctor").out
    assert (
        "CAP_SYS_ADMIN"
        in shell.run(GPUPROBE, "doctor", STANDIN_FAIL="cuptiProfilerInitialize:35").out
    )
    assert (
        "cannot be loaded"
        in shell.run(GPUPROBE, "doctor", CUDA_INJECTION64_PATH="libgpuprobe.s0", status=1).out
    )
    assert "FAIL  CUPTI" in shell.run(GPUPROBE, "doctor", STANDIN_VERSION=5, status=1).out
