"""Runs a few steps of two samples in a range; with an argument, under torch.profiler, whose counts
of kernels it then prints."""

import collections
import contextlib
import importlib
import json
import sys
from pathlib import Path

import torch

sys.path.insert(0, str(Path(__file__).parents[2] / "samples" / "torch"))
steps = [importlib.import_module(name).build() for name in ("resnet", "launch_bound")]
for step in steps * 2:
    step()
torch.cuda.synchronize()

profiler = torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA])
with profiler if sys.argv[1:] else contextlib.nullcontext(), torch.cuda.nvtx.range("counted"):
    for step in steps * 3:
        step()
    torch.cuda.synchronize()

if sys.argv[1:]:
    profiler.export_chrome_trace(sys.argv[1])
    events = json.loads(Path(sys.argv[1]).read_text())["traceEvents"]
    shapes = (
        str([e["args"]["grid"], e["args"]["block"], e["args"]["registers per thread"]])
        for e in events
        if e.get("cat") == "kernel"
    )
    print(json.dumps(collections.Counter(shapes)))
