"""Real NCCL ranks on one GPU, each job with a planted fault: records them, and judges the reports.

`check` needs a GPU, and keeps a folder of traces and logs for each job. `judge` needs only those.
`scale` needs neither: it plants a straggler among 1,024 generated ranks in overlapping groups.
"""

import argparse
import concurrent.futures
import contextlib
import json
import os
import re
import select
import shutil
import signal
import statistics
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import ahead
import programs
from ahead import Waiting
from usage import cost_of

SCRIPT = programs.ROOT / "tests/gpu/distributed_job.py"
LIMIT_SECONDS, HUNG_SECONDS = 25, 4.5
STEP_TOLERANCE = 0.05
SCALE_SECONDS, SCALE_MIB = 60, 1024


@dataclass(frozen=True)
class Job:
    name: str
    ranks: int
    culprit: int
    cause: str  # of its lateness, or what became of it
    spawns: bool = False  # starts its own workers, and tells them no rank

    @property
    def fails(self) -> bool:
        return self.cause in ("elsewhere", "skipped", "killed")


JOBS = [
    Job("ddp", 3, 2, "input"),
    Job("fsdp", 2, 0, "larger-batch"),
    Job("all_to_all", 4, 3, "host"),
    Job("pipeline", 2, 1, "blocked"),
    Job("groups", 4, 2, "blocked"),
    Job("graph", 2, 1, "blocked", spawns=True),
    Job("absent", 3, 1, "elsewhere"),
    Job("skipped", 3, 1, "skipped"),
    Job("killed", 3, 1, "killed"),
]


def prepare(job: Job, folder: Path) -> list[Waiting]:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    settings = {"keep": "all"} | ({"stall": "2s"} if job.name == "absent" else {})
    environment = programs.recording_to(folder / "trace.zst", **settings)
    environment |= {"GPUPROBE_RUN_ID": f"{time.time_ns():x}", "OMP_NUM_THREADS": "1"}
    # Each is the leader of a process group, so that its children can be ended with it.
    command = ["setsid", sys.executable, str(SCRIPT), job.name, str(job.ranks), f"{folder}/meeting"]
    if job.spawns:
        return [Waiting(command, environment, folder)]
    ranks = ({"RANK": str(rank), "WORLD_SIZE": str(job.ranks)} for rank in range(job.ranks))
    return [Waiting(command, environment | rank, folder) for rank in ranks]


def run_process(job: Job, waiting: Waiting, log: Path) -> None:
    process = waiting.process
    assert process and process.stdin and process.stdout
    limit: float = LIMIT_SECONDS
    if job.fails:
        print(file=process.stdin, flush=True)
        if select.select([process.stdout], [], [], LIMIT_SECONDS)[0]:
            limit = HUNG_SECONDS
    done = waiting.run(limit)
    with contextlib.suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    log.write_text(f"{done.stdout}{done.stderr}\nstatus {done.returncode}\n")


def record(jobs: list[Job], folder: Path) -> None:
    """Jobs whose steps are timed run in turn, and those that fail side by side."""
    waiting = {job: prepare(job, folder / job.name) for job in jobs}
    turns = [[job] for job in jobs if not job.fails] + [[job for job in jobs if job.fails]]
    with ahead.imported(process for processes in waiting.values() for process in processes):
        for turn in filter(None, turns):
            start = time.monotonic()
            with concurrent.futures.ThreadPoolExecutor(sum(job.ranks for job in turn)) as pool:
                runs = [
                    pool.submit(run_process, job, process, folder / job.name / f"{number}.log")
                    for job in turn
                    for number, process in enumerate(waiting[job])
                ]
            for run in runs:
                run.result()
            print(*(job.name for job in turn), f"took {time.monotonic() - start:.1f} s", flush=True)


def bytes_a_step(report: Any) -> dict[str, int]:
    """What the mean rank moves in a step. A row's calls in a step are a whole number."""
    ranks = len(report["ranks"])
    steps = report["steps"]["count"] / ranks
    moved: dict[str, float] = {}
    for row in report["collectives"]:
        members = row["total_bytes"] / row["bytes"] / row["count"] if row["bytes"] else 0
        amount = round(row["count"] / steps) * (row["bytes"] or 0) * round(members) / ranks
        moved[row["operation"]] = moved.get(row["operation"], 0) + amount
    return {operation: round(amount) for operation, amount in moved.items() if amount}


def judge_lateness(job: Job, folder: Path) -> tuple[list[str], bool]:
    report = programs.report_of(folder)
    logs = "".join(log.read_text() for log in folder.glob("*.log"))
    own = [json.loads(text) for text in re.findall(r'\{"rank".*?\}\}', logs)]
    if len(own) != job.ranks or not report["steps"]:
        return ["did not run to its end", "", "", ""], False
    step_ms = statistics.median(figures["step_ms"] for figures in own)
    found_ms = report["steps"]["median_ns"] / 1e6
    rank = (report["communication"]["straggler"] or {}).get("rank")
    cause, moved = report["communication"]["cause"], bytes_a_step(report)
    right = (
        (rank, cause, moved) == (job.culprit, job.cause, own[0]["bytes"])
        and abs(found_ms / step_ms - 1) <= STEP_TOLERANCE
        and [finding["id"] for finding in report["findings"][:1]] == ["straggler"]
    )
    sent = f"{sum(moved.values()):,} / {sum(own[0]['bytes'].values()):,}"
    return [str(rank), str(cause), f"{found_ms:.1f} / {step_ms:.1f}", sent], right


def judge_failure(job: Job, folder: Path) -> tuple[list[str], bool]:
    report = programs.report_of(folder)
    absent = [rank for row in report["stuck_collectives"][:1] for rank in row["absent"]]
    found = [(rank["rank"], "skipped" if rank["skipped"] else rank["state"]) for rank in absent]
    cells = [", ".join(str(each[column]) for each in found) for column in (0, 1)]
    return [*cells, "", ""], found == [(job.culprit, job.cause)]


def judge(jobs: list[Job], folder: Path) -> bool:
    titles = ["Rank named", "Cause", "Step, ms: found / own", "Bytes a step: found / own"]
    rows, passed = [["Job", "Ranks", *titles, "Right"]], True
    for job in jobs:
        cells, right = (judge_failure if job.fails else judge_lateness)(job, folder / job.name)
        rows.append([job.name, str(job.ranks), *cells, "yes" if right else "no"])
        passed &= right
    programs.print_table(rows)
    return passed


def scale() -> bool:
    """128 tensor parallel groups of 8, across 8 data parallel groups of 128, on 512 hosts."""
    ranks, late = 1024, 613
    with tempfile.TemporaryDirectory() as folder:
        cost_of(programs.BUILD / "bench/generate", folder, ranks, 70_000, late, 11_520, 700, 8)
        cost = cost_of(programs.GPUPROBE, "dump", "--format", "json", folder)
    report = json.loads(cost.output)
    found = (report["communication"]["straggler"] or {}).get("rank")
    share = report["communication"]["straggler_share"] or 0
    calls = sum(row["count"] * row["size"] for row in report["collectives"])
    titles = ["Ranks", "Events", "Collective calls", "Planted", "Named", "Its share"]
    counts = [f"{count:,}" for count in (ranks, report["trust"]["events"], calls, late)]
    figures = [str(found), f"{share:.1%}", f"{cost.seconds:.1f}", f"{cost.mib:.0f}"]
    programs.print_table([[*titles, "Seconds", "Peak MiB"], counts + figures])
    return found == late and cost.seconds < SCALE_SECONDS and cost.mib < SCALE_MIB


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=["check", "judge", "scale"])
    parser.add_argument("jobs", nargs="*", help="by default, all")
    parser.add_argument("--folder", type=Path, default=programs.BUILD / "ranks")
    arguments = parser.parse_intermixed_args()
    jobs = [job for job in JOBS if job.name in arguments.jobs or not arguments.jobs]
    if unknown := set(arguments.jobs) - {job.name for job in JOBS}:
        parser.error(f"there is no job named {', '.join(sorted(unknown))}")
    if arguments.action == "scale":
        return not scale()
    if arguments.action == "check":
        record(jobs, arguments.folder.resolve())
    return not judge(jobs, arguments.folder)


if __name__ == "__main__":
    sys.exit(main())
