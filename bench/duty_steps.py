"""A worker for duty.py. For each line "eager SECONDS" or "graph SECONDS" it prints the mean seconds
of a step."""

import importlib
import os
import statistics
import sys
import time
from pathlib import Path

import torch

sys.path.insert(0, str(Path(__file__).parent.parent / "samples" / "torch"))
harness, sample = map(importlib.import_module, ("harness", "launch_bound"))


def main() -> None:
    steps = {"eager": sample.build(), "graph": sample.build_fixed()}
    with torch.cuda.nvtx.range("warm-up"):
        for step in [*steps.values()] * harness.WARM_UP_STEPS:
            harness.time_step(step)
    print("ready", os.getpid(), flush=True)
    for line in sys.stdin:
        name, seconds = line.split()
        times, end = [], time.perf_counter() + float(seconds)
        while time.perf_counter() < end:
            times.append(harness.time_step(steps[name]))
        print(statistics.mean(times), flush=True)


if __name__ == "__main__":
    main()
