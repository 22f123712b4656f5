"""Checks the inside of kernels on a GPU: stall reasons and lines against Nsight Compute and planted
faults, the hand-over between the two samplers, and what PC sampling costs. What the folder already
holds is reused, so judging it again needs no GPU."""

import argparse
import re
import subprocess
import sys
from pathlib import Path
from typing import Any

import programs
import verdicts
from ahead import Waiting, imported

SOURCES = [programs.ROOT / "bench" / name for name in ("faults.cu", "faults.py")]
COMMANDS = {
    "faults.cu": [str(programs.BUILD / "bench" / "faults")],
    "faults.py": [sys.executable, str(SOURCES[1])],
}
NCU = (
    "ncu --clock-control none --cache-control none --section WarpStateStats "
    "--section SourceCounters --csv --page raw "
    "--print-kernel-base mangled --print-units base --kernel-name-base mangled"
)
STALLED = re.compile(r"smsp__average_warps_issue_stalled_(\w+)_per_issue_active\.ratio")
SAMPLED = re.compile(r"smsp__pcsamp_warps_issue_stalled_(\w+?)(?<!_not_issued)")
LONGEST_WAIT_MS = 10
COST_SAMPLES, COST_SECONDS = ["launch_bound.py", "resnet.py", "transformer.py"], 4


def planted_lines() -> dict[str, int]:
    return {
        found[1]: number
        for source in SOURCES
        for number, line in enumerate(source.read_text().splitlines(), 1)
        if (found := re.search(r"planted: (\w+)", line))
    }


def is_twin(name: str) -> bool:
    return "<true>" in name or name.endswith("_fixed")


def fault_of(name: str) -> str:
    return name.partition("<")[0].removesuffix("_fixed")


def collect(folder: Path) -> None:
    missing = {
        trace: Waiting(
            [*command, "--both", "--seconds", "4"], programs.recording_to(trace, stalls="on")
        )
        for name, command in COMMANDS.items()
        if not (trace := folder / f"{name}.zst").exists()
    }
    with imported(missing.values()):
        for program in missing.values():
            program.run(30).check_returncode()
    ours = "regex:Lb0E|^triton_"
    for name, command in COMMANDS.items():
        if not (log := folder / f"{name}.csv").exists():
            filters = ["--kernel-name", ours, "--log-file", str(log)]
            subprocess.run([*NCU.split(), *filters, *command, "--seconds", "0"], check=True)


def top_reasons(log: Path, metric: re.Pattern[str]) -> dict[str, str]:
    """Nsight Compute's, by mangled name. It has them from counters and from PC samples."""
    tops = {}
    for row in verdicts.rows_of(log):
        stalls = {m[1]: verdicts.number(row[m[0]]) for m in map(metric.fullmatch, row) if m}
        tops[row["Kernel Name"]] = max(stalls, key=stalls.__getitem__, default="none")
    return tops


def waste_of(kernel: Any) -> str:
    return str(kernel["traffic"]["waste"] or "") if kernel["traffic"] else "not measured"


def judge_faults(folder: Path) -> bool:
    rows = [["Fault", "Top stall", "Nsight Compute's: counted", "sampled"]]
    rows[0] += ["Planted line's rank", "Waste", "Its twin's"]
    planted, same, placed, clear = planted_lines(), 0, 0, 0
    for name in COMMANDS:
        theirs = [top_reasons(folder / f"{name}.csv", metric) for metric in (STALLED, SAMPLED)]
        kernels = programs.report_of(folder / f"{name}.zst")["kernels"]
        twins = {fault_of(k["short_name"]): k for k in kernels if is_twin(k["short_name"])}
        for kernel in kernels:
            fault = fault_of(kernel["short_name"])
            if fault not in planted or is_twin(kernel["short_name"]):
                continue
            ours = kernel["stalls"][0]["reason"] if kernel["stalls"] else "none"
            lines = [line["line"] for line in kernel["lines"]]
            rank = lines.index(planted[fault]) + 1 if planted[fault] in lines else 0
            counted, sampled = (tops[kernel["mangled_name"]] for tops in theirs)
            twin = waste_of(twins[fault])
            rows.append([fault, ours, counted, sampled, str(rank or "-"), waste_of(kernel), twin])
            same += ours == counted
            placed += rank in (1, 2)
            clear += not twin
    programs.print_table(rows)
    count = len(planted)
    print(
        f"Of {count}: {same} top stalls agree, {placed} lines are found, {clear} twins are clear."
    )
    return same >= 0.9 * count and placed == clear == count


def bursts_in(trace: Path) -> int:
    return len({row["time"] for row in programs.records_of(trace, "pc_sample")})


def pauses_ms(trace: Path) -> list[float]:
    """Each time that the recorder held the program's main thread, after its first kernel."""
    rows = programs.records_of(trace, "kernel", "overhead")
    started = min(row["start"] for row in rows if row["kind"] == "kernel")
    holds = [row for row in rows if row["kind"] == "overhead" and row["thread"] == row["pid"]]
    return [(row["end"] - row["start"]) / 1e6 for row in holds if row["start"] > started]


def judge_hand_overs(folder: Path, seconds: float) -> bool:
    trace, log = folder / "stress.zst", folder / "stress.txt"
    if not log.exists():
        command = [*COMMANDS["faults.cu"], "--seconds", str(seconds)]
        environment = programs.recording_to(trace, stalls="stress")
        log.write_bytes(subprocess.check_output(command, env=environment, timeout=seconds + 30))
    own = dict(re.findall(r"(\w+)=([\d.]+)", log.read_text()))
    changes = 2 * bursts_in(trace)
    report = programs.report_of(trace)
    lost = int(own["launches"]) - sum(kernel["count"] for kernel in report["kernels"])
    wait_ms = max(float(own["longest_round_of_launches_ms"]), *pauses_ms(trace))
    programs.print_table(
        [
            ["Changes of sampler", "Launches", "Kernels lost", "Longest wait"],
            [str(changes), own["launches"], str(lost), f"{wait_ms:.1f} ms"],
        ]
    )
    return changes >= 200 and not lost and wait_ms <= LONGEST_WAIT_MS


def measure_cost(folder: Path) -> None:
    """One process at a time, unlike overhead.py: PC sampling is skipped on a GPU that others use."""
    traces = {
        (sample, stalls): folder / f"{sample}.{stalls}.zst"
        for sample in COST_SAMPLES
        for stalls in ("waste", "on")
    }
    missing = {
        trace.with_suffix(".txt"): Waiting(
            programs.command_of(sample, "--seconds", COST_SECONDS),
            programs.recording_to(trace, stalls=stalls),
        )
        for (sample, stalls), trace in traces.items()
        if not trace.exists()
    }
    with imported(missing.values()):
        for log, program in missing.items():
            log.write_text(program.run(30).stdout)
    rows = [["Sample", "Stalls", "Median step, ms", "Mean", "Bursts", "Pauses, ms", "The longest"]]
    for (sample, stalls), trace in traces.items():
        own = dict(re.findall(r"(\w+)=([\d.]+)", trace.with_suffix(".txt").read_text()))
        steps = [float(own["step_ms"]), COST_SECONDS * 1e3 / int(own["steps"])]
        pauses = pauses_ms(trace)
        figures = [*steps, bursts_in(trace), sum(pauses), max(pauses, default=0)]
        rows.append([sample, stalls, *(f"{figure:.4g}" for figure in figures)])
    programs.print_table(rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, default=programs.BUILD / "stalls")
    parser.add_argument("--only", choices=["faults", "hand-overs", "cost"])
    parser.add_argument("--seconds", type=float, default=60, help="of handing over")
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    sound = True
    if options.only in (None, "faults"):
        collect(options.folder)
        sound &= judge_faults(options.folder)
    if options.only in (None, "hand-overs"):
        sound &= judge_hand_overs(options.folder, options.seconds)
    if options.only in (None, "cost"):
        measure_cost(options.folder)
    sys.exit(not sound)


if __name__ == "__main__":
    main()
