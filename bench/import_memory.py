"""Writes a large trace as torch.profiler would, and measures the time, memory and scratch space
that gpuprobe-dump takes to report on it. Needs no GPU."""

import argparse
import contextlib
import json
import os
import subprocess
import tempfile
import time
from pathlib import Path

from programs import GPUPROBE

KERNELS_A_STEP = 1000
PERIOD_US = 20
START_US = 1_419_247_332_972

OPERATOR = """  {{
    "ph": "X", "cat": "cpu_op", "name": "aten::op{kind}", "pid": 4242, "tid": 4242,
    "ts": {ts}.125, "dur": 15.250,
    "args": {{"External id": {n}, "Record function id": 0, "Ev Idx": {n}}}
  }},
"""
STEP = """  {{
    "ph": "X", "cat": "user_annotation", "name": "ProfilerStep#{step}", "pid": 4242, "tid": 4242,
    "ts": {ts}.000, "dur": {dur}.000
  }},
"""
LAUNCH = """  {{
    "ph": "X", "cat": "kernel", "name": "kernel{kind}(float*)", "pid": 0, "tid": 7,
    "ts": {ts}.875, "dur": 10.001,
    "args": {{
      "External id": {n}, "device": 0, "context": 1, "stream": 7, "correlation": {n},
      "registers per thread": 32, "shared memory": 0, "grid": [564, 1, 1], "block": [128, 1, 1]
    }}
  }},
  {{
    "ph": "X", "cat": "cuda_runtime", "name": "cudaLaunchKernel", "pid": 4242, "tid": 4242,
    "ts": {ts}.500, "dur": 4.750,
    "args": {{"External id": {n}, "cbid": 211, "correlation": {n}}}
  }},
"""


def write(path: Path, size: int) -> int:
    """All the operators come before the first kernel, as in a real trace. Returns the kernels."""
    kernels = size // len((OPERATOR + LAUNCH).format(kind=10, ts=START_US, n=10**6))
    with path.open("w") as out:
        out.write('{"schemaVersion": 1, "traceEvents": [\n')
        for template in (OPERATOR, LAUNCH):
            for n in range(kernels):
                ts = START_US + n * PERIOD_US
                step, place = divmod(n, KERNELS_A_STEP)
                if template is OPERATOR and not place:
                    out.write(STEP.format(step=step, ts=ts, dur=KERNELS_A_STEP * PERIOD_US))
                out.write(template.format(kind=place % 100, ts=ts, n=n + 1))
        out.write("{}]}\n")
    return kernels


def scratch_bytes(pid: int) -> int:
    with contextlib.suppress(OSError):
        files = [each.stat() for each in Path(f"/proc/{pid}/fd").iterdir()]
        return sum(file.st_blocks * 512 for file in files if not file.st_nlink)
    return 0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gigabytes", type=float, default=2)
    with tempfile.TemporaryDirectory() as folder:
        trace, report = Path(folder, "trace.json"), Path(folder, "report.json")
        kernels = write(trace, int(parser.parse_args().gigabytes * 1e9))
        began, scratch = time.monotonic(), 0
        process = subprocess.Popen([GPUPROBE, "dump", trace, "-o", report])
        while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
            scratch = max(scratch, scratch_bytes(process.pid))
            time.sleep(0.05)
        seconds, usage = time.monotonic() - began, ended[2]
        assert sum(row["count"] for row in json.loads(report.read_text())["kernels"]) == kernels
        print(
            f"{trace.stat().st_size / 1e9:.2f} GB, {kernels:,} kernels: "
            f"{usage.ru_maxrss / 1024:.0f} MiB of memory, {scratch / 2**20:.0f} MiB of scratch, "
            f"{seconds:.1f} s ({usage.ru_utime + usage.ru_stime:.1f} s of CPU)"
        )


if __name__ == "__main__":
    main()
