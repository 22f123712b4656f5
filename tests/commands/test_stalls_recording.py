"""PC sampling in turn with the counters, against the stand-in. Like the real CUPTI, that stops
tracing if the two samplers ever overlap."""

import re
import shlex
import sys

import pytest
from programs import ROOT
from shell import QUIET, caveats, counts

CUBINS = ROOT / "tests" / "cubins"
WAITS_FOR_LINE_6 = 0x110
JOB = """
    def is_done(bursts):
        return open("log").read().count("give-pcs") >= bursts

    gpu = Gpu()
    cubin = open({cubin!r}, "rb").read()
    for module in range({copies}):
        gpu.cupti.standin_load_module(module, cubin, c_uint64(len(cubin)))
    launches = 0
    while {condition}:
        gpu.busy(0.05, b"gather")
        launches += 50
    gpu.busy(0.05, b"gather")
    print(launches + 50)
"""


def record(shell, bursts=1, seconds=30, cubin=CUBINS / "gather.sm_90.cubin", copies=1, **variables):
    """Runs until there have been so many bursts of PC sampling, or for so long."""
    log = shell.folder / "log"
    log.touch()
    condition = f"not is_done({bursts}) and gpu.now() < {seconds}e6"
    settings = {"GPUPROBE_COUNTERS": "on", "GPUPROBE_STALLS": "on", "STANDIN_LOG": log}
    settings |= {"STANDIN_PC_KERNEL": "gather", "STANDIN_PC_OFFSET": WAITS_FOR_LINE_6}
    script = JOB.format(cubin=str(cubin), copies=copies, condition=condition)
    launches = int(shell.python(script, **settings | variables).out)
    report = shell.report()
    assert counts(report) == {"gather": launches}
    return report, [line.split()[0] for line in log.read_text().splitlines()]


def test_the_samplers_take_turns_and_stalls_reach_their_line(shell):
    report, log = record(shell)
    assert re.fullmatch(r"(take give ){3,}take-pcs give-pcs( take give)*", " ".join(log))
    passes = {row["measured"] for row in shell.records("detail_sample")}
    assert len(passes) == 2 and sum(passes) == 0xFFF  # each counter is in one of them
    (kernel,) = report["kernels"]
    stalls = [(stall["reason"], stall["share"]) for stall in kernel["stalls"]]
    assert stalls == [("long_scoreboard", 0.9), ("selected", 0.1)]
    assert [(line["line"], line["share"]) for line in kernel["lines"]] == [(6, 0.9), (7, 0.1)]
    assert "Put a copy of gather.cu in the current folder" in shell.view("stalls")

    source = (CUBINS / "gather.cu").read_text()
    (shell.folder / "gather.cu").write_text(source)
    assert "90% 6 float4 v = in[at * step];" in shell.view("stalls")
    assert "90% waiting for global memory" in shell.view("stalls")
    (shell.folder / "gather.cu").write_text("// edited since\n" + source)
    assert "float4" not in shell.view("stalls") and "has changed since" in shell.view("stalls")


def test_no_kernel_is_lost_in_many_changes_of_sampler(shell):
    report, log = record(shell, bursts=25, GPUPROBE_STALLS="stress")
    assert log.count("give-pcs") >= 25 and "tracing stopped" not in caveats(report)
    assert all(b == a.replace("take", "give") for a, b in zip(log[::2], log[1::2], strict=True))


def test_by_default_waste_is_measured_and_the_program_is_never_paused(shell):
    script = """
        gpu = Gpu()
        while open("log").read().count("give") < 4 and gpu.now() < 2.5e6:
            gpu.busy(0.05, b"gather")
    """
    (log := shell.folder / "log").touch()
    shell.python(script, GPUPROBE_COUNTERS="on", STANDIN_LOG=log)
    assert shell.records("detail_sample") and "pcs" not in log.read_text()
    assert "needs GPUPROBE_STALLS=on" in shell.view("stalls")


def test_by_default_each_kernel_has_the_width_of_its_accesses_if_its_code_tells(shell):
    widths = {"narrow": 4, "wide": 16, "atomic": 0, "calling": 0, "unloaded": 0}
    script = f"""
        gpu = Gpu()
        cubin = open({str(CUBINS / "widths.cubin")!r}, "rb").read()
        gpu.cupti.standin_load_module(1, cubin, c_uint64(len(cubin)))
        for name in {list(widths)}:
            gpu.busy(0.002, name.encode())
    """
    shell.python(script, GPUPROBE_COUNTERS="on")
    shapes = [row["shape"] for row in shell.records("kernel")]
    assert {shape["name"]: shape["widest_access"] for shape in shapes} == widths


def test_kernels_that_share_a_name_get_the_widest_of_their_accesses(shell):
    script = f"""
        gpu = Gpu()
        cubin = open({str(CUBINS / "widths.cubin")!r}, "rb").read()
        renamed = cubin.replace(b".text.narrow", b".text.wide\\0\\0").replace(b".text.atomic", b".text.narrow")
        for module, code in enumerate([cubin, renamed, cubin]):
            gpu.cupti.standin_load_module(module, code, c_uint64(len(code)))
        for name in (b"narrow", b"wide"):
            gpu.busy(0.002, name)
    """
    shell.python(script, GPUPROBE_COUNTERS="on")
    shapes = [row["shape"] for row in shell.records("kernel")]
    assert {shape["name"]: shape["widest_access"] for shape in shapes} == {"narrow": 0, "wide": 16}


def test_no_switch_meets_a_launch_or_a_stream_capture(shell):
    """The stand-in aborts if one does. A thread that waits for the GPU holds up nothing."""
    script = """
        import threading
        gpu = Gpu()

        def slow_call(name, seconds):
            start, call = time.time_ns(), gpu.cupti.standin_enter(name, 0, None)
            time.sleep(seconds)
            gpu.cupti.standin_leave(name, call, start, time.time_ns(), 0)

        def capture():
            slow_call(b"cudaStreamBeginCapture", 0)
            time.sleep(0.01)
            slow_call(b"cudaStreamEndCapture", 0)
            time.sleep(0.02)

        def repeat(work):
            while open("log").read().count("give-pcs") < 10 and gpu.now() < 30e6:
                work()

        works = [capture, lambda: slow_call(b"cudaLaunchKernel", 0.002)]
        works += [lambda: slow_call(b"cudaDeviceSynchronize", 0.5)]
        for work in works:
            threading.Thread(target=repeat, args=[work]).start()
        repeat(lambda: gpu.busy(0.02))
    """
    (log := shell.folder / "log").touch()
    shell.python(script, GPUPROBE_COUNTERS="on", GPUPROBE_STALLS="stress", STANDIN_LOG=log)
    assert log.read_text().count("give-pcs") >= 10
    assert any(row["cause"] == 0 for row in shell.records("overhead"))


def test_a_kernel_with_no_lines_is_told_how_to_get_them(shell):
    report, _ = record(shell, cubin=CUBINS / "gather.no_lines.cubin", GPUPROBE_STALLS="stress")
    assert report["kernels"][0]["stalls"] and not report["kernels"][0]["lines"]
    assert "-lineinfo" in shell.view("stalls")


def test_cubins_past_the_cap_are_not_kept_and_the_report_says_so(shell):
    cubin = shell.folder / "large.cubin"
    cubin.write_bytes((CUBINS / "gather.sm_90.cubin").read_bytes().ljust(17 << 20, b"\0"))
    report, _ = record(shell, cubin=cubin, GPUPROBE_STALLS="stress")
    assert report["kernels"][0]["stalls"] and not report["kernels"][0]["lines"]
    assert "at most 64 MiB of cubins" in caveats(report)


def test_a_refusal_is_named_and_the_counters_go_on(shell):
    report, log = record(
        shell, bursts=2, seconds=1, GPUPROBE_STALLS="stress", STANDIN_FAIL="cuptiPCSamplingStart:35"
    )
    assert log.count("take-pcs") == log.count("give-pcs") == 1 and log[-1] == "give"
    assert report["kernels"][0]["basis"] == "measured" and not report["kernels"][0]["stalls"]
    assert "stalls were not sampled: cuptiPCSamplingStart failed" in caveats(report)


@pytest.mark.parametrize(
    ("variables", "reason"),
    [
        ({"GPUPROBE_STALLS": "off"}, "needs GPUPROBE_STALLS=on"),
        ({"GPUPROBE_COUNTERS": "off"}, "GPUPROBE_COUNTERS is off"),
        ({"STANDIN_FAIL": "cuptiPmSamplingSetConfig:26"}, "another process"),
        ({"STANDIN_NEIGHBOUR": 1, "GPUPROBE_TELEMETRY": "on"}, "another process was using the GPU"),
    ],
)
def test_where_it_may_not_sample_it_does_not_try_and_says_why(shell, variables, reason):
    _, log = record(shell, seconds=0.8, **{"GPUPROBE_STALLS": "stress"} | variables)
    assert "take-pcs" not in log and reason in shell.view("stalls")


def test_the_ncu_command_keeps_the_programs_arguments(shell):
    arguments = ["", "-p", "two  words; $HOME " * 12, " ", "last"]
    shell.run(sys.executable, shell.script("Gpu().busy(0.02)"), *arguments, **QUIET)
    for columns in (80, 81, 82, 83):
        text = shell.dump("--view", "stalls", COLUMNS=columns).out
        command = re.search(r"^ +(ncu (.*\\\n)*.*)", text, re.MULTILINE)[1]
        words = shell.run("sh", "-c", f"printf '%s\\n' {command}").out.splitlines()
        assert words[-len(arguments) :] == arguments


def test_the_ncu_command_survives_wrapping_and_odd_names(shell):
    name = "odd;$`name`'é" + "x" * 150
    shell.python(f"Gpu().busy(0.02, {name.encode()!r})")
    text = shell.dump("--view", "stalls", COLUMNS=80).out
    command = re.search(r"^ +(ncu (.*\\\n)*.*)", text, re.MULTILINE)[1]
    words = shell.run("sh", "-c", f"printf '%s\\n' {command}").out.splitlines()
    assert words == shlex.split(shell.report()["kernel_groups"][0]["ncu_command"])
    assert words[words.index("--kernel-name") + 1] == name and words[-1].endswith("script.py")
