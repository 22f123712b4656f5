"""What the always-on mode costs, and what is left of the cost once capture has stopped.

Processes take turns, as in overhead.py. A turn gives the mean step and not the median, which would
not see the windows. The period is shortened with the window, so that each turn holds several; that
keeps the default's duty cycle, and switches more often than it does.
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
    "always-on": {"capture": "always-on", "window": "50ms", "period": "2s"},
}


def generation(folder: Path, rounds: int, times: Times) -> None:
    command = [sys.executable, str(programs.ROOT / "bench" / "duty_steps.py")]
    workers = {
        mode: Worker(
            command, settings and programs.recording_to(folder / f"{mode}.zst", **settings)
        )
        for mode, settings in MODES.items()
    }
    try:
        for worker in workers.values():
            worker.wait_until_ready()
        for workload in [*WORKLOADS] * rounds:
            for mode in random.sample([*MODES], len(MODES)):
                seconds = 4 if mode == "always-on" else 1
                times[workload, mode].append(workers[mode].measure(f"{workload} {seconds}"))
    finally:
        for worker in workers.values():
            worker.release()
        for worker in workers.values():
            worker.process.wait()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--generations", type=int, default=3)
    parser.add_argument("--rounds", type=int, default=2)
    options = parser.parse_args()
    times: Times = collections.defaultdict(list)
    with tempfile.TemporaryDirectory() as folder:
        for _ in range(options.generations):
            generation(Path(folder), options.rounds, times)
        trace = Path(folder, "defaults.zst")
        programs.step_ms(
            programs.command_of("launch_bound.py", "--seconds", 20),
            programs.recording_to(trace, capture="always-on"),
        )
        print("In always-on mode with its defaults:", programs.report_of(trace)["verdict"], "\n")
    rows = [["Mean step, ms", *MODES]]
    for workload, title in WORKLOADS.items():
        means = [statistics.median(times[workload, mode]) * 1e3 for mode in MODES]
        rows.append([title, *(f"{mean:.3f} ({mean / means[0] - 1:+.1%})" for mean in means)])
    programs.print_table(rows)


if __name__ == "__main__":
    main()
