"""What the always-on mode costs, and what is left of the cost once capture has stopped.

Processes take turns, several in each mode since each has its own luck. A turn gives the mean step
and not the median, which would not see the windows. The period is shortened with the window, so that
a turn holds one; that keeps the default's duty cycle, and switches more often than it does.
"""

import argparse
import collections
import random
import statistics
import sys
import tempfile
from pathlib import Path

import programs
from overhead import Times, Worker

WORKLOADS = {"eager": "1,500 tiny eager ops", "graph": "the same as one CUDA graph"}
MODES: dict[str, dict[str, str] | None] = {
    "untraced": None,
    "untraced again": None,
    "never started": {"capture": "paused"},
    "stopped": {"range": "warm-up"},
    "always-on": {"capture": "always-on", "window": "25ms", "period": "1s"},
}


def take_turns(folder: Path, processes: int, rounds: int, times: Times) -> None:
    command = [sys.executable, str(programs.ROOT / "bench" / "duty_steps.py")]
    workers = [
        (
            mode,
            Worker(command, settings and programs.recording_to(folder / f"{mode}{n}", **settings)),
        )
        for mode, settings in MODES.items()
        for n in range(processes)
    ]
    try:
        for _, worker in workers:
            worker.wait_until_ready()
        for workload in [*WORKLOADS] * rounds:
            for mode, worker in random.sample(workers, len(workers)):
                seconds = 1 if mode == "always-on" else 0.2
                times[workload, mode].append(worker.ask(f"{workload} {seconds}"))
    finally:
        for _, worker in workers:
            worker.release()
        for _, worker in workers:
            worker.process.wait()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--processes", type=int, default=4)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    times: Times = collections.defaultdict(list)
    with tempfile.TemporaryDirectory() as folder:
        take_turns(Path(folder), options.processes, options.rounds, times)
        trace = Path(folder, "defaults.zst")
        programs.step_ms(
            programs.command_of("launch_bound.py", "--seconds", 20),
            programs.recording_to(trace, capture="always-on"),
        )
        print("In always-on mode with its defaults:", programs.report_of(trace)["verdict"])
        for path in [trace, *Path(folder).glob("always-on*")]:
            report = programs.report_of(path)
            kernels = sum(row["count"] for row in report["kernels"])
            missing, endless = (report["trust"][key] for key in ("without_kernel", "without_end"))
            longest = max(row["max_ns"] for row in report["kernels"]) / 1000
            print(
                f"{path.stem}: {kernels} kernels, the longest of {longest:.0f} us; "
                f"{missing} missing, {endless} with no sure end"
            )
    rows = [["Mean step, ms", *MODES]]
    for workload, title in WORKLOADS.items():
        means = [statistics.median(times[workload, mode]) * 1e3 for mode in MODES]
        rows.append([title, *(f"{mean:.3f} ({mean / means[0] - 1:+.1%})" for mean in means)])
    programs.print_table(rows)


if __name__ == "__main__":
    main()
