"""Kills a recorded program at random moments, and checks each trace that it leaves.

The program opens numbered ranges as fast as a 1 MiB ring wraps several times a second. A trace
passes if zstd accepts it, its numbers have no hole, and it reaches to a second before the kill.
"""

import argparse
import concurrent.futures
import json
import os
import random
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import programs

NUMBERED = re.compile(rb'"name":"(\d+) ')


class Outcome(NamedTuple):
    fault: str
    wrapped: bool
    lost_seconds: float


def kill_one(seed: int) -> Outcome:
    with tempfile.TemporaryDirectory() as folder:
        trace = Path(folder, "trace.zst")
        environment = programs.recording_to(trace, ring_size="1M") | {
            "NVTX_INJECTION64_PATH": str(programs.LIBRARY),
            "LD_LIBRARY_PATH": str(programs.BUILD / "tests"),
        }
        with subprocess.Popen(
            [programs.BUILD / "tests" / "host", "flood", "-1"], env=environment
        ) as host:
            while not trace.exists() or trace.stat().st_size < 50_000:
                time.sleep(0.002)
            time.sleep(random.Random(seed).uniform(0, 1))
            killed = time.time_ns()
            host.kill()
        valid = subprocess.run(["zstd", "-qt", trace], check=False).returncode == 0
        records = subprocess.check_output([programs.GPUPROBE, "dump", "-f", "records", trace])
    numbers = list(map(int, NUMBERED.findall(records)))
    if not valid or not numbers:
        return Outcome("unreadable", False, 0)
    newest = records.rindex(b'{"kind":"nvtx"')
    lost = (killed - json.loads(records[newest : records.index(b"\n", newest)])["time"]) / 1e9
    whole = numbers == list(range(numbers[0], numbers[-1] + 1))
    return Outcome("" if whole else "has a hole", numbers[0] > 0, lost)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=1000)
    parser.add_argument("--allow", type=float, default=1, help="the seconds that a trace may lack")
    options = parser.parse_args()
    with concurrent.futures.ThreadPoolExecutor(os.cpu_count()) as pool:
        outcomes = list(pool.map(kill_one, range(options.kills)))
    failed = [
        (seed, outcome)
        for seed, outcome in enumerate(outcomes)
        if outcome.fault or outcome.lost_seconds > options.allow
    ]
    print(
        f"{len(outcomes) - len(failed)} of {len(outcomes)} traces are whole;",
        f"{sum(outcome.wrapped for outcome in outcomes)} had wrapped;",
        f"the most that one lacks is its last {max(o.lost_seconds for o in outcomes):.2f} s.",
        *failed,
    )
    sys.exit(bool(failed))


if __name__ == "__main__":
    main()
