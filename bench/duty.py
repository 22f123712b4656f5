"""What the cheaper modes cost: paused, always-on and sampled graphs.

Processes take short turns, several in each mode since each has its own luck. Such turns are too
short to meet always-on's windows. So it also has a long run with the default windows, which
gives the time that a window adds.
"""

import argparse
import collections
import contextlib
import itertools
import json
import random
import statistics
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import programs
from overhead import Times, Worker

WORKLOADS = {"eager": "1,500 tiny eager ops", "decode": "a decode step as a graph"}
MODES: dict[str, dict[str, str] | None] = {
    "untraced": None,
    "untraced again": None,
    "paused": {"capture": "paused"},
    "between windows": {"capture": "always-on"},
}
ALONE = {"always-on": {"capture": "always-on"}, "full": {}, "sampled": {"graphs": "sampled"}}
PERIOD_NS, MARGIN_NS = 10e9, 0.15e9


def start(settings: dict[str, str] | None, trace: Path, *workloads: str) -> Worker:
    command = [sys.executable, str(programs.ROOT / "bench" / "duty_steps.py"), *workloads]
    return Worker(command, None if settings is None else programs.recording_to(trace, **settings))


@contextlib.contextmanager
def running(workers: list[Worker]) -> Iterator[None]:
    try:
        for worker in workers:
            worker.wait_until_ready()
        yield
    finally:
        for worker in workers:
            worker.release()
        for worker in workers:
            worker.process.wait()


def take_turns(folder: Path, processes: int, rounds: int, times: Times) -> None:
    workers = [
        (mode, start(settings, folder / f"turns{n}-{mode}.zst", *WORKLOADS))
        for mode, settings in MODES.items()
        for n in range(processes)
    ]
    with running([worker for _, worker in workers]):
        for workload in [*["eager"] * 3, "decode"] * rounds:
            for mode, worker in random.sample(workers, len(workers)):
                seconds = 0.06 if workload == "eager" else 0.03
                times[workload, mode].append(worker.ask(f"{workload} {seconds}"))


def compare_paused(folder: Path, processes: int, rounds: int) -> None:
    """The tiny ops differ by 1% from one process to the next, so this takes many, and gives the
    standard error."""
    sides = [
        [start(MODES[mode], folder / f"pair{n}.zst", "eager") for n in range(processes)]
        for mode in ("untraced", "paused")
    ]
    workers, turns = sides[0] + sides[1], collections.defaultdict(list)
    with running(workers):
        for _ in range(rounds):
            for worker in random.sample(workers, len(workers)):
                turns[worker].append(worker.ask("eager 0.05") * 1e3)
    steps = [[statistics.median(turns[worker]) for worker in side] for side in sides]
    untraced, paused = map(statistics.mean, steps)
    error = (sum(map(statistics.variance, steps)) / processes) ** 0.5 / untraced
    print(
        f"untraced {untraced:.3f} ms, paused {paused:.3f}: {paused / untraced - 1:+.2%} ± {error:.2%}"
    )


def run_alone(folder: Path, seconds: float, times: Times) -> None:
    """Each has the GPU to itself in its turn, and then ends."""
    runs = [run for run in itertools.product(WORKLOADS, ALONE) if run != ("eager", "sampled")]
    workers = [start(ALONE[mode], folder / f"{name}-{mode}.zst", name) for name, mode in runs]
    with running(workers):
        for (name, mode), worker in zip(runs, workers, strict=True):
            length = seconds if mode == "always-on" else 2
            times[name, mode].append(worker.ask(f"{name} {length} {folder}/{name}-{mode}.json"))
            worker.release()
            worker.process.wait()


def steps_of(folder: Path, run: str) -> list[tuple[int, int]]:
    return list(itertools.pairwise(json.loads((folder / f"{run}.json").read_text())))


def window_cost_ns(folder: Path, run: str) -> float:
    """How much longer the steps in and next to a window take than as many of the others."""
    steps = steps_of(folder, run)
    pauses = sorted(
        (row["start"], row["end"]) for row in programs.records_of(folder / f"{run}.zst", "pause")
    )
    windows = [
        (before[1] - MARGIN_NS, after[0] + MARGIN_NS)
        for before, after in itertools.pairwise(pauses)
        if steps[0][0] < before[1] < after[0] < steps[-1][1]
    ]
    near = {step for step in steps if any(step[1] > a and step[0] < b for a, b in windows)}
    usual = statistics.mean(end - start for start, end in set(steps) - near)
    return sum(end - start - usual for start, end in near) / len(windows)


def column_of(folder: Path, name: str, times: Times) -> dict[str, str]:
    steps = {mode: statistics.median(times[name, mode]) * 1e3 for mode in MODES}
    window = window_cost_ns(folder, f"{name}-always-on")
    steps["always-on"] = steps["between windows"] * (1 + window / PERIOD_NS)
    for mode in ("full", "sampled"):
        if times[name, mode]:
            each = steps_of(folder, f"{name}-{mode}")
            steps[mode] = statistics.mean(end - start for start, end in each) / 1e6
    cells = {mode: f"{ms:.3f} ({ms / steps['untraced'] - 1:+.1%})" for mode, ms in steps.items()}
    return cells | {"a window adds": f"{window / 1e6:.0f}"}


def summarise(folder: Path, times: Times) -> None:
    columns = [column_of(folder, name, times) for name in WORKLOADS]
    rows = [[row, *(column.get(row, "") for column in columns)] for row in columns[-1]]
    programs.print_table([["Step, ms", *WORKLOADS.values()], *rows])
    print(f"With sampled graphs, the median step is {times['decode', 'sampled'][0] * 1e3:.3f} ms.")


def report_on_steps(trace: Path) -> Any:
    """Without the time in which the process waited for its turn."""
    began = programs.records_of(trace, "status")[0]["started"]
    return programs.report_of(
        trace, "--from", f"{steps_of(trace.parent, trace.stem)[0][0] - began}ns"
    )


def mean_kernels(trace: Path) -> dict[str, float]:
    """Each kernel's time in one replay."""
    rows = [row for row in report_on_steps(trace)["kernels"] if row["graph_launches"]]
    replays = min(row["graph_launches"] for row in rows)
    table: dict[str, float] = collections.defaultdict(float)
    for row in rows:
        table[row["name"]] += row["total_ns"] / row["count"] * row["graph_launches"] / replays
    return table


def compare_reports(folder: Path) -> None:
    for trace in sorted(trace for name in WORKLOADS for trace in folder.glob(f"{name}-*.zst")):
        report = report_on_steps(trace)
        share = report["trust"].get("overhead_share")
        print(
            f"{trace.stem}: {report['verdict']['class']}; its own estimate of overhead is {share}"
        )
    full, sampled = (mean_kernels(folder / f"decode-{mode}.zst") for mode in ("full", "sampled"))
    apart = sum(abs(full[name] - sampled[name]) for name in {*full, *sampled}) / sum(full.values())
    print(f"The kernel table of sampled graphs is {apart:.1%} from the full one.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--processes", type=int, default=5)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--seconds", type=float, default=20.5, help="of each always-on run")
    parser.add_argument("--only-paused", action="store_true", help="on the tiny ops, more exactly")
    parser.add_argument("--keep", type=Path, help="a folder to leave the traces in")
    options = parser.parse_args()
    times: Times = collections.defaultdict(list)
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.keep or Path(scratch)
        if options.only_paused:
            compare_paused(folder, options.processes, options.rounds)
            return
        take_turns(folder, options.processes, options.rounds, times)
        run_alone(folder, options.seconds, times)
        (folder / "turns.json").write_text(json.dumps(list(times.items())))
        summarise(folder, times)
        compare_reports(folder)


if __name__ == "__main__":
    main()
