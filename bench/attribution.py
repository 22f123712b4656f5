"""Attribution on the PyTorch jobs of samples/jobs/: whether it is right, and what it costs.

`operators` sets each operator's GPU time beside torch.profiler's, from a separate run of the same
steps, and gives the share of it that has an operator and a line.
`cost` runs a job with GPUPROBE_OPERATORS off and on, in turns, for a minute.
"""

import argparse
import collections
import json
import statistics
import sys
import time
from pathlib import Path

import ahead
import programs
from turns import Player

# So many laps of each job's main loop. Triton's own launches have no operator, so that job is not here.
LAPS = {
    "lora_finetune": 8,
    "timm_classifier": 8,
    "trainer_reviews": 10,
    "chat_generate": 60,
    "click_recommender": 6,
    "lightning_keywords": 20,
    "diffusion_sampler": 3,
}
UNPROFILED = {"diffusion_sampler"}  # torch.profiler has no operators for a graph's nodes
FIXED = {"chat_generate"}  # or it would spend its time on building kernels
COST_JOBS = ["lora_finetune", "chat_generate"]

TOLERANCE, LEAST_SHARE, LEAST_ATTRIBUTED = 0.03, 0.02, 0.95
MOST_COST, TURN_SECONDS = 0.02, 0.2
GPU_WORK = {"kernel", "gpu_memcpy", "gpu_memset"}


def command_of(job: str) -> list[str]:
    script = str(programs.ROOT / "samples/jobs" / f"{job}.py")
    return [sys.executable, script, "--turns", *["--fix"] * (job in FIXED)]


def times_of_profiler(trace: Path) -> dict[str, float]:
    """In ns. Each kernel, copy and fill names the innermost operator at its launch. A kernel that
    starts early counts from the end of the one before it, as in gpuprobe's tables."""
    events = [each for each in json.loads(trace.read_text())["traceEvents"] if "args" in each]
    names = {e["args"].get("External id"): e["name"] for e in events if e.get("cat") == "cpu_op"}
    times: dict[str, float] = collections.defaultdict(float)
    ends: dict[int, float] = {}
    for event in sorted((e for e in events if e.get("cat") in GPU_WORK), key=lambda e: e["ts"]):
        stream, end = event["args"]["stream"], event["ts"] + event["dur"]
        own_us = min(event["dur"], max(0, end - ends.get(stream, 0)))
        times[names.get(event["args"].get("External id"), "")] += own_us * 1e3
        ends[stream] = max(end, ends.get(stream, 0))
    return times


def record_both(jobs: list[str], folder: Path) -> None:
    """One run at a time, and both runs of a job do exactly the same laps."""
    runs = {}
    for job in jobs:
        environment = programs.recording_to(folder / f"{job}.zst", counters="off")
        runs[job] = [Player(command_of(job), environment)]
        if job not in UNPROFILED:
            runs[job].append(Player(command_of(job), profile=folder / f"{job}.profiler.json"))
    with ahead.imported(run for pair in runs.values() for run in pair):
        for job, pair in runs.items():
            for run in pair:
                run.begin(LAPS[job])
                run.step_ms()
                run.end()
            if job in UNPROFILED:
                continue
            trace = folder / f"{job}.profiler.json"
            (folder / f"{job}.times.json").write_text(json.dumps(times_of_profiler(trace)))
            trace.unlink()


def compare(job: str, folder: Path) -> tuple[list[str], bool]:
    """Over the whole run, since torch.profiler knows no phases."""
    trace = folder / f"{job}.zst"
    whole = programs.report_of(trace)
    ours: dict[str, float] = collections.defaultdict(float)
    with_line = 0
    for phase in whole["phases"]:
        for each in programs.report_of(trace, "--phase", phase["name"])["operators"]:
            ours[each["name"]] += each["gpu_ns"]
            with_line += each["gpu_ns"] if each["site"] else 0
    gpu_ns = sum(each["total_ns"] for each in whole["kernel_groups"] + whole["copies"])
    row, attributed = [job, f"{with_line / gpu_ns:.1%}"], with_line >= LEAST_ATTRIBUTED * gpu_ns
    if job in UNPROFILED:
        return [*row, "", "", ""], attributed
    theirs = json.loads((folder / f"{job}.times.json").read_text())
    total = sum(theirs.values())
    large = {name: ours[name] / ns - 1 for name, ns in theirs.items() if ns >= LEAST_SHARE * total}
    worst = max(large, key=lambda name: abs(large[name]))
    apart = sum(abs(ours[name] - theirs.get(name, 0)) for name in {*ours, *theirs}) / total
    row += [f"{apart:.1%}", str(len(large)), f"`{worst}`, {large[worst]:+.1%}"]
    return row, attributed and max(apart, abs(large[worst])) <= TOLERANCE


def check_operators(jobs: list[str], folder: Path) -> bool:
    results = [compare(job, folder) for job in jobs]
    heading = [
        "Job",
        "With an operator and a line",
        "All differences, of GPU time",
        f"Operators over {LEAST_SHARE:.0%}",
        "The furthest",
    ]
    programs.print_table([heading, *(row for row, _ in results)])
    return all(close for _, close in results)


def start_up_seconds(player: Player) -> float:
    start = time.monotonic()
    player.begin(1)
    player.step_ms()
    return time.monotonic() - start


def measure_cost(job: str, folder: Path, seconds: float) -> tuple[list[str], bool]:
    """Turns give both runs the same machine. Inspections go by the clock, and each run gets half of
    the time, so their part of the cost comes out doubled."""
    traces = {state: folder / f"{job}.{state}.zst" for state in ("off", "on")}
    off, on = (
        Player(command_of(job), programs.recording_to(trace, counters="off", operators=state))
        for state, trace in traces.items()
    )
    without: list[float] = []
    attributed: list[float] = []
    with ahead.imported([off, on]):
        first_off, first_on = start_up_seconds(off), start_up_seconds(on)
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            turn_ends = time.monotonic() + TURN_SECONDS
            while time.monotonic() < turn_ends:
                without.append(off.turn(1))
            attributed += [on.turn(1) for _ in without[len(attributed) :]]
    off.end()
    on.end()
    mean = sum(attributed) / sum(without) - 1
    median = statistics.median(a / b for a, b in zip(attributed, without, strict=True)) - 1
    inspections = len(programs.records_of(traces["on"], "inspection"))
    row = [job, str(len(without)), f"{mean:+.2%}", f"{median:+.2%}", str(inspections)]
    return [*row, f"{first_off:.2f}; {first_on:.2f}"], mean <= MOST_COST


def check_cost(jobs: list[str], folder: Path, seconds: float) -> bool:
    results = [measure_cost(job, folder, seconds) for job in jobs]
    heading = ["Job", "Laps", "Mean step", "Median step", "Inspections", "Start-up, s: off; on"]
    programs.print_table([heading, *(row for row, _ in results)])
    return all(cheap for _, cheap in results)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "action",
        choices=["operators", "judge", "cost"],
        help="judge compares the last recordings again, with no GPU",
    )
    parser.add_argument("jobs", nargs="*", help="only these, by name")
    parser.add_argument("--folder", type=Path, default=programs.BUILD / "attribution")
    parser.add_argument("--seconds", type=float, default=60, help="of each job, for its cost")
    options = parser.parse_intermixed_args()
    if unknown := set(options.jobs) - set(LAPS):
        parser.error(f"no such job: {', '.join(sorted(unknown))}")
    folder = options.folder.resolve()
    folder.mkdir(parents=True, exist_ok=True)
    if options.action == "cost":
        sys.exit(not check_cost(options.jobs or COST_JOBS, folder, options.seconds))
    jobs = options.jobs or list(LAPS)
    if options.action == "operators":
        record_both(jobs, folder)
    sys.exit(not check_operators(jobs, folder))


if __name__ == "__main__":
    main()
