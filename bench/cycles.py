"""Attaches and detaches CUPTI thousands of times, under jobs that check their own results.

It fails if a job faults, hangs, prints other results than it does untraced or keeps CUPTI attached,
or if there were too few cycles in all.
"""

import argparse
import concurrent.futures
import subprocess
import sys
import tempfile
from pathlib import Path

import programs

JOBS = ["training", "graphs", "second_thread", "data_loader", "compiling"]
PREEMPTED = ["one_thread", "new_threads"]
CYCLING = {"capture": "always-on", "window": "6ms", "period": "25ms"}
CYCLING |= {"detach": "on", "detach_limit": "4G"}


def cycles_in(trace: Path) -> int:
    rows = programs.records_of(trace, "meta")
    return max((int(row["value"]) for row in rows if row["key"] == "detachments"), default=0)


def command_of(job: str, seconds: float) -> list[str]:
    if job in PREEMPTED:
        return [str(programs.BUILD / "tests/preempted"), job, str(seconds)]
    return [sys.executable, str(programs.ROOT / "tests/gpu/repeated_jobs.py"), job, str(seconds)]


def run(job: str, seconds: float, trace: Path | None) -> str:
    """The job's results, or what went wrong."""
    command = command_of(job, seconds)
    environment = programs.recording_to(trace, **CYCLING) if trace else None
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
    parser.add_argument("--copies", type=int, default=2, help="of each job, side by side")
    parser.add_argument("--least", type=int, default=2000, help="cycles in all")
    parser.add_argument(
        "--preempted", action="store_true", help="run jobs whose calls are preempted on purpose"
    )
    options = parser.parse_args()
    jobs = PREEMPTED if options.preempted else JOBS
    rows, total, sound = [["Job", "Cycles", "Results"]], 0, True
    with tempfile.TemporaryDirectory() as folder, concurrent.futures.ThreadPoolExecutor(64) as pool:
        traces = {
            job: [Path(folder, f"{job}{n}.zst") for n in range(options.copies)] for job in jobs
        }
        untraced = {job: pool.submit(run, job, 0, None) for job in jobs}
        traced = {
            job: [pool.submit(run, job, options.seconds, t) for t in traces[job]] for job in jobs
        }
        for job in jobs:
            expected = untraced[job].result()
            wrong = {result.result() for result in traced[job]} - {expected}
            cycles = sum(pool.map(cycles_in, traces[job]))
            failed = wrong or expected.startswith(("hung", "status"))
            rows.append(
                [job, str(cycles), f"{expected!r} became {wrong}" if failed else "as untraced"]
            )
            total, sound = total + cycles, sound and not failed
    programs.print_table([*rows, ["all", str(total), ""]])
    sys.exit(not sound or total < options.least)


if __name__ == "__main__":
    main()
