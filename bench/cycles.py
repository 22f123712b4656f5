"""Attaches and detaches CUPTI thousands of times, under jobs that check their own results.

It fails if a job faults, hangs, prints other results than it does untraced or keeps CUPTI attached
without need, or if there were too few cycles in all.
"""

import argparse
import concurrent.futures
import subprocess
import sys
import tempfile
from pathlib import Path

import programs

PYTORCH = ["training", "graphs", "lasting_thread", "data_loader", "compiling"]
PYTORCH += ["brief_thread", "pinning_loader"]
PREEMPTED = ["one_thread", "new_threads"]
GROUPS = {"pytorch": PYTORCH, "preempted": PREEMPTED}

# These keep starting threads that call CUDA, so CUPTI is to stay attached.
STARTING_THREADS = {"brief_thread", "pinning_loader", "new_threads"}
STAYS = "gpuprobe: CUPTI stays attached from now on: several threads call CUDA"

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
    said = done.stderr.replace(STAYS, "") if job in STARTING_THREADS else done.stderr
    if done.returncode or "gpuprobe:" in said:
        return f"status {done.returncode}: {done.stderr[-400:]}"
    return done.stdout


def soak(jobs: list[str], seconds: float, copies: int) -> list[tuple[str, int, str]]:
    """Each job, its cycles, and what went wrong. The jobs run side by side."""
    outcomes = []
    with tempfile.TemporaryDirectory() as folder, concurrent.futures.ThreadPoolExecutor(64) as pool:
        traces = {job: [Path(folder, f"{job}{n}.zst") for n in range(copies)] for job in jobs}
        untraced = {job: pool.submit(run, job, 0, None) for job in jobs}
        traced = {job: [pool.submit(run, job, seconds, t) for t in traces[job]] for job in jobs}
        for job in jobs:
            expected = untraced[job].result()
            wrong = [r.result() for r in traced[job] if r.result() != expected]
            failed = wrong or expected.startswith(("hung", "status"))
            cycles = sum(pool.map(cycles_in, traces[job]))
            outcomes.append((job, cycles, f"{expected!r} became {wrong}" if failed else ""))
    return outcomes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=20)
    parser.add_argument("--copies", type=int, default=2, help="of each job, side by side")
    parser.add_argument("--least", type=int, default=2000, help="cycles in all")
    parser.add_argument("--only", choices=GROUPS, help="one group of jobs")
    options = parser.parse_args()
    groups = [GROUPS[options.only]] if options.only else GROUPS.values()
    outcomes = [each for jobs in groups for each in soak(jobs, options.seconds, options.copies)]
    total = sum(cycles for _, cycles, _ in outcomes)
    rows = [[job, str(cycles), fault or "as untraced"] for job, cycles, fault in outcomes]
    programs.print_table([["Job", "Cycles", "Results"], *rows, ["all", str(total), ""]])
    sys.exit(any(fault for *_, fault in outcomes) or total < options.least)


if __name__ == "__main__":
    main()
