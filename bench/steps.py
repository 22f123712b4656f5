"""A worker for overhead.py. For each sample named on standard input it prints the median seconds
of a step. With --torch-profiler, the steps run under torch.profiler."""

import contextlib
import importlib
import os
import statistics
import sys
from pathlib import Path

import torch

sys.path.insert(0, str(Path(__file__).parent.parent / "samples" / "torch"))
harness = importlib.import_module("harness")

STEPS = 11


def main() -> None:
    steps = {
        name: importlib.import_module(name).build()
        for name in ("launch_bound", "resnet", "transformer")
    }
    for step in steps.values():
        for _ in range(harness.WARM_UP_STEPS):
            harness.time_step(step)
    print("ready", os.getpid(), flush=True)

    for line in sys.stdin:
        with contextlib.ExitStack() as stack:
            if "--torch-profiler" in sys.argv:
                stack.enter_context(
                    torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA])
                )
            times = [harness.time_step(steps[line.strip()]) for _ in range(STEPS)]
        print(statistics.median(times), flush=True)


if __name__ == "__main__":
    main()
