"""Starts and stops capture thousands of times, under jobs that check their own results.

Each job runs with CUPTI attached at the start, and with it attached late. The check fails if a job
faults, hangs or prints other results than it does untraced, or if there were too few windows in all.
"""

import argparse
import concurrent.futures
import subprocess
import sys
import tempfile
from pathlib import Path

import programs

JOBS = ["training", "graphs", "brief_thread", "lasting_thread", "loading"]
JOBS += ["data_loader", "compiling"]
CYCLING = {"capture": "always-on", "window": "6ms", "period": "25ms"}
ATTACHMENTS = [{}, {"detach": "on", "delay": "3s"}]


def windows_in(trace: Path) -> int:
    """A long pause is recorded in pieces, each of which starts where the last one ended."""
    pauses = programs.records_of(trace, "pause")
    return len({row["start"] for row in pauses} - {row["end"] for row in pauses})


def run(job: str, seconds: float, environment: dict[str, str] | None) -> str:
    """The job's results, or what went wrong."""
    command = [sys.executable, str(programs.ROOT / "tests/gpu/repeated_jobs.py"), job, str(seconds)]
    try:
        done = subprocess.run(
            command, env=environment, capture_output=True, text=True, timeout=seconds + 60
        )
    except subprocess.TimeoutExpired:
        return "hung"
    if done.returncode or "gpuprobe:" in done.stderr:
        return f"status {done.returncode}: {done.stderr[-400:]}"
    return done.stdout


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=20)
    parser.add_argument("--least", type=int, default=2000, help="windows in all")
    options = parser.parse_args()
    rows, total, sound = [["Job", "Windows", "Results"]], 0, True
    with tempfile.TemporaryDirectory() as folder, concurrent.futures.ThreadPoolExecutor(64) as pool:
        traces = {
            job: {Path(folder, f"{job}{n}.zst"): settings for n, settings in enumerate(ATTACHMENTS)}
            for job in JOBS
        }
        untraced = {job: pool.submit(run, job, 0, None) for job in JOBS}
        traced = {
            job: [
                pool.submit(run, job, options.seconds, programs.recording_to(t, **CYCLING | more))
                for t, more in traces[job].items()
            ]
            for job in JOBS
        }
        for job in JOBS:
            expected, results = untraced[job].result(), [each.result() for each in traced[job]]
            windows = sum(pool.map(windows_in, traces[job]))
            failed = set(results) != {expected} or expected.startswith(("hung", "status"))
            rows.append(
                [job, str(windows), f"{expected!r} became {results}" if failed else "as untraced"]
            )
            total, sound = total + windows, sound and not failed
    programs.print_table([*rows, ["all", str(total), ""]])
    sys.exit(not sound or total < options.least)


if __name__ == "__main__":
    main()
