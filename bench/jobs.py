"""The suite of real jobs in samples/jobs/: records each, and sets the report beside the job's own figures.

`record` needs a GPU, and keeps JOB.RUN.zst, .json (the job's own figures) and .log in the folder.
`judge` needs only that folder.
"""

import argparse
import concurrent.futures
import json
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import ahead
import programs
from ahead import Waiting


@dataclass(frozen=True)
class Job:
    source: str
    finding: str  # whose advice is the job's fix
    long_run: bool = False  # one more, to check the counters' coverage of shapes that vary
    held_out: bool = False  # written after the method of finding steps was settled
    smaller_fix: bool = False  # its fix is the lesser change that the advice ends with

    @property
    def name(self) -> str:
        return Path(self.source).stem


JOBS = [
    Job("conjugate_gradient.cu", "dominant-kernel"),
    Job("cupy_reaction.py", "unfused-kernels"),
    Job("triton_sinkhorn.py", "wasted-memory-traffic"),
    Job("jax_language_model.py", "slow-precision"),
    Job("timm_classifier.py", "slow-precision"),
    Job("lightning_keywords.py", "input-bound"),
    Job("lora_finetune.py", "needless-recomputation", long_run=True),
    Job("chat_generate.py", "compile-in-loop"),
    Job("spectral_turbulence.py", "host-bound", held_out=True),
    Job("click_recommender.py", "wasted-memory-traffic", held_out=True),
    Job("diffusion_sampler.py", "slow-precision", held_out=True, smaller_fix=True),
    Job("trainer_reviews.py", "slow-precision", long_run=True, held_out=True),
]

STEP_TOLERANCE, GATE, REGRESSION, LEAST_COVERAGE, LONG_SECONDS = 0.1, "10%", 0.2, 0.9, 20
MOST_WITHOUT_STEP = 1  # jobs in the whole suite
MOST_WITHOUT_FIX = 2  # jobs whose first finding is another, or stays in the fixed run
UNCOMPARED_PHASES = {"startup", "warmup", "other"}
NO_STEP = "no step found"


def runs_of(job: Job, seconds: float = 0) -> dict[str, list[object]]:
    """Each run's name and flags."""
    short: list[object] = ["--seconds", seconds]
    runs = {"first": short, "again": short, "fixed": [*short, "--fix"]}
    return runs | ({"long": ["--seconds", LONG_SECONDS]} if job.long_run else {})


def command_of(job: Job, flags: list[object]) -> list[str]:
    if job.source.endswith(".py"):
        return [sys.executable, *map(str, [programs.ROOT / "samples/jobs" / job.source, *flags])]
    return [*map(str, [programs.BUILD / "samples/jobs" / job.name, *flags])]


def record_run(program: Waiting, stem: Path) -> bool:
    start = time.monotonic()
    done = program.run(LONG_SECONDS + 40)
    Path(f"{stem}.log").write_text(done.stdout + done.stderr)
    figures = [line for line in done.stdout.splitlines() if line.startswith('{"step_ms"')]
    if done.returncode or not figures:
        print(f"{stem.name} FAILED with status {done.returncode}: {done.stderr[-800:]}", flush=True)
        return False
    Path(f"{stem}.json").write_text(figures[-1] + "\n")
    print(f"{stem.name} took {time.monotonic() - start:.1f} s: {figures[-1]}", flush=True)
    return True


def record(jobs: list[Job], folder: Path, seconds: float, only: list[str] | None) -> bool:
    """One run at a time. A job's first failure ends its runs."""
    folder.mkdir(parents=True, exist_ok=True)
    waiting: dict[Job, dict[Path, Waiting]] = {job: {} for job in jobs}
    for job in jobs:
        for run, flags in runs_of(job, seconds).items():
            if not only or run in only:
                stem = folder / f"{job.name}.{run}"
                Path(f"{stem}.json").unlink(missing_ok=True)
                environment = programs.recording_to(Path(f"{stem}.zst"))
                waiting[job][stem] = Waiting(command_of(job, flags), environment, folder)
    with ahead.imported(program for runs in waiting.values() for program in runs.values()):
        recorded = [all(map(record_run, runs.values(), runs)) for runs in waiting.values()]
    return all(recorded)


@dataclass(frozen=True)
class Check:
    text: str
    passed: bool = True

    def __str__(self) -> str:
        return self.text if self.passed else f"**{self.text}: WRONG**"


def check_step(own: Any, report: Any) -> Check:
    if not report["steps"]:
        return Check(f"{own['step_ms']:.4g}; {NO_STEP}")
    found = report["steps"]["median_ns"] / 1e6
    close = abs(found / own["step_ms"] - 1) <= STEP_TOLERANCE
    return Check(f"{own['step_ms']:.4g}; {found:.4g}", close)


def check_phases(own: dict[str, Any], reports: dict[str, Any]) -> Check:
    for run, report in reports.items():
        found = {phase["kind"] for phase in report.get("phases") or []} - UNCOMPARED_PHASES
        if found != own[run]["phases"].keys():
            expected, said = ", ".join(own[run]["phases"]), ", ".join(sorted(found)) or "none"
            return Check(f"{said} for {expected} in `{run}`", False)
    return Check(", ".join(own["first"]["phases"]))


def check_gate(own: dict[str, Any], traces: dict[str, Path], before: str, after: str) -> Check:
    """The gate must pass identical runs and fail a real regression. It must always judge."""
    command = [programs.GPUPROBE, "diff", "--fail-above", GATE, traces[before], traces[after]]
    status = subprocess.run([*map(str, command)], capture_output=True, check=False).returncode
    change = own[after]["step_ms"] / own[before]["step_ms"] - 1
    allowed = {0} if before != "fixed" else {1} if change >= REGRESSION else {0, 1}
    return Check(f"{change:+.0%}; status {status}", status in allowed)


def check_coverage(report: Any) -> Check:
    if report is None:
        return Check("")
    share = report["trust"]["measured_share"] or 0
    return Check(f"{share:.1%}", share >= LEAST_COVERAGE)


HEADING = [
    "Job",
    "Step, ms: own; reported",
    "Again",
    "Fixed",
    "Phases",
    "Gate on identical runs",
    "Gate from fixed to unfixed",
    f"Counters' coverage in {LONG_SECONDS} s",
]


def judge_job(job: Job, folder: Path) -> list[Check]:
    traces = {run: folder / f"{job.name}.{run}.zst" for run in runs_of(job)}
    if missing := [run for run, trace in traces.items() if not trace.with_suffix(".json").exists()]:
        return [Check(f"not recorded ({', '.join(missing)})", False)] + [Check("")] * 6
    own = {run: json.loads(trace.with_suffix(".json").read_text()) for run, trace in traces.items()}
    reports = {run: programs.report_of(trace) for run, trace in traces.items()}
    return [
        *(check_step(own[run], reports[run]) for run in ("first", "again", "fixed")),
        check_phases(own, reports),
        check_gate(own, traces, "first", "again"),
        check_gate(own, traces, "fixed", "first"),
        check_coverage(reports.get("long")),
    ]


def judge(jobs: list[Job], folder: Path) -> bool:
    with concurrent.futures.ThreadPoolExecutor() as pool:
        checks = dict(zip(jobs, pool.map(lambda job: judge_job(job, folder), jobs), strict=True))
    for title, held_out in (("Jobs", False), ("Held-out jobs", True)):
        rows = [[job.name, *map(str, checks[job])] for job in jobs if job.held_out == held_out]
        if rows:
            print(f"{title}:\n")
            programs.print_table([HEADING, *rows])
    wrong = sum(not all(check.passed for check in row) for row in checks.values())
    without_step = sum(any(NO_STEP in check.text for check in row) for row in checks.values())
    print(f"Of {len(jobs)} jobs, {wrong} have a wrong answer and {without_step} have no step.")
    return not wrong and without_step <= MOST_WITHOUT_STEP


def judge_findings(jobs: list[Job], folder: Path) -> bool:
    """The finding for the job's fix must come first, and be gone once the fix is made."""
    rows, missed = [["Job", "First finding", "Bound", "Gain", "In the fixed run"]], 0
    for job in jobs:
        stems = [folder / f"{job.name}.{run}" for run in ("first", "fixed")]
        if not all(Path(f"{stem}.json").exists() for stem in stems):
            rows.append([job.name, str(Check("not recorded", False)), "", "", ""])
            missed += 1
            continue
        before, after = (json.loads(Path(f"{stem}.json").read_text())["step_ms"] for stem in stems)
        found, left = (programs.report_of(Path(f"{stem}.zst"))["findings"] for stem in stems)
        first = found[0] if found else {"id": "none", "phase_gain_share": 0}
        stays = job.finding in [finding["id"] for finding in left]
        missed += first["id"] != job.finding or stays
        rows.append(
            [
                job.name,
                str(Check(first["id"], first["id"] == job.finding)),
                f"{first['phase_gain_share'] or 0:.0%}",
                f"{1 - after / before:.0%}",
                str(Check("stays" if stays else "gone", not stays)),
            ]
        )
    programs.print_table(rows)
    print(f"In {len(jobs) - missed} of {len(jobs)} jobs the fix comes first, and is then gone.")
    return missed <= MOST_WITHOUT_FIX


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=["record", "judge", "check"], help="check does both")
    parser.add_argument("jobs", nargs="*", help="only these, by name")
    parser.add_argument("--held-out", action="store_true", help="only the held-out jobs")
    parser.add_argument("--folder", type=Path, default=programs.BUILD / "jobs")
    parser.add_argument("--seconds", type=float, default=3, help="of each short run")
    parser.add_argument(
        "--run",
        action="append",
        choices=["first", "again", "fixed", "long"],
        help="record only this run of each job",
    )
    options = parser.parse_intermixed_args()
    if unknown := set(options.jobs) - {job.name for job in JOBS}:
        parser.error(f"no such job: {', '.join(sorted(unknown))}")
    jobs = [job for job in JOBS if not options.jobs or job.name in options.jobs]
    if options.held_out:
        jobs = [job for job in jobs if job.held_out]
        if not jobs:
            parser.error("none of these jobs is held out")
    folder = options.folder.resolve()
    recorded = options.action == "judge" or record(jobs, folder, options.seconds, options.run)
    right = options.action == "record" or all([judge(jobs, folder), judge_findings(jobs, folder)])
    sys.exit(not (recorded and right))


if __name__ == "__main__":
    main()
