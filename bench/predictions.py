"""Sets the simulator's steps beside measured ones: traced, untraced, and untraced after a fix.

`record` needs a GPU. `judge` needs only the folder that it filled.
"""

import argparse
import json
import statistics
import sys
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import jobs
import programs
import turns
from pairs import PAIRS
from turns import Case

# How near each step must be, and in what share of the cases.
TARGETS = {"simulated": (0.02, 1), "untraced": (0.05, 10 / 12), "fixed": (0.15, 0.8)}
WITHOUT_GAIN = {"memory-near-limit", "out-of-memory"}

# Of advised_models.py, with the first finding of the first report on each.
ADVISED = dict.fromkeys(["speech", "graph", "experts", "attention_graph"], "unfused-kernels")
ADVISED |= {
    "video": "awkward-shapes",
    "detection": "slow-precision",
    "conformer": "compile-in-loop",
}

# Of held_out_models.py, likewise. Nothing was fitted to the gains of their fixes.
HELD_OUT = dict.fromkeys(
    ["translation", "waveform", "optical_flow", "mobilenet"], "unfused-kernels"
)

BATCHES_VARY = {"lora_finetune", "trainer_reviews", "conformer"}


def all_cases() -> list[Case]:
    """A name that ends in `.fixed` is a twin by itself, for the cost of tracing it."""
    cases = [
        Case(pair.sample, programs.command_of(pair.sample), "--fixed", pair.finding)
        for pair in PAIRS
        if pair.finding not in WITHOUT_GAIN
    ]
    cases += [
        Case(job.name, jobs.command_of(job, []), "--fix", job.finding, job.smaller_fix)
        for job in jobs.JOBS
    ]
    for file, models in (("advised_models.py", ADVISED), ("held_out_models.py", HELD_OUT)):
        script = [sys.executable, str(programs.ROOT / "bench" / file)]
        cases += [Case(name, [*script, name], "--fix", finding) for name, finding in models.items()]
    cases = [replace(case, batches_vary=case.name in BATCHES_VARY) for case in cases]
    twins = [Case(f"{case.name}.fixed", [*case.command, str(case.fix)]) for case in cases]
    plain = [Case(sample, programs.command_of(sample)) for sample in ("decode.py", "resnet.py")]
    return cases + twins + plain


def is_known(case: Case) -> bool:
    """Whether the simulator and the rules' expectations were fitted to its recordings."""
    return case.name.split(".")[0] not in HELD_OUT


def window_of(trace: Path, figures: Any) -> list[str]:
    begin = programs.first_record_of(trace, "status")["opened"]
    start, end = (time - begin for time in figures["window"])
    return ["--from", f"{start}ns", "--to", f"{end}ns"]


@dataclass(frozen=True)
class Comparison:
    ours_ns: float | None
    real_ms: float

    def is_within(self, tolerance: float) -> bool:
        return bool(self.ours_ns and abs(self.ours_ns / 1e6 / self.real_ms - 1) <= tolerance)

    def __str__(self) -> str:
        if not self.ours_ns:
            return f"none; {self.real_ms:.4g}"
        ours = self.ours_ns / 1e6
        return f"{ours:.4g}; {self.real_ms:.4g} ({ours / self.real_ms - 1:+.1%})"


def compare(case: Case, folder: Path) -> tuple[dict[str, Comparison], str]:
    """The fix is that of the twin. The second result says where the report ranks it."""
    figures = json.loads((folder / f"{case.name}.json").read_text())
    trace = folder / f"{case.name}.zst"
    report = programs.report_of(trace, *window_of(trace, figures))
    steps = report["prediction"] or {}
    traced_ms = steps["traced_step_ns"] / 1e6 if steps else figures["traced_ms"]
    untraced_ms = statistics.median(figures["untraced_ms"])
    compared = {
        "simulated": Comparison(steps.get("replayed_step_ns"), traced_ms),
        "untraced": Comparison(steps.get("untraced_step_ns"), untraced_ms),
    }
    if not case.fix:
        return compared, ""
    ids = [finding["id"] for finding in report["findings"]]
    place = ids.index(case.finding) if case.finding in ids else None
    key = "smaller_fix_step_ns" if case.smaller_fix else "predicted_step_ns"
    predicted = None if place is None else report["findings"][place][key]
    compared["fixed"] = Comparison(predicted, statistics.median(figures["fixed_ms"]))
    return compared, "not found" if place is None else str(place + 1)


def judge_group(title: str, cases: list[Case], folder: Path) -> bool:
    results = [compare(case, folder) for case in cases]
    heading = ["Simulated; traced", "Untraced: estimate; real", "Fixed: predicted; real"]
    rows = [
        [case.name, *(str(compared.get(step, "")) for step in TARGETS), place]
        for case, (compared, place) in zip(cases, results, strict=True)
    ]
    programs.print_table([[f"{title}, ms", *heading, "The fix's rank"], *rows])
    passed = True
    for step, (tolerance, least) in TARGETS.items():
        close = [compared[step].is_within(tolerance) for compared, _ in results if step in compared]
        print(f"The {step} step is within {tolerance:.0%} in {sum(close)} of {len(close)}.")
        passed &= sum(close) >= least * len(close)
    print()
    return passed


def judge(cases: list[Case], folder: Path) -> bool:
    missing = [case for case in cases if not (folder / f"{case.name}.json").exists()]
    if missing:
        print(f"Not recorded: {', '.join(case.name for case in missing)}\n")
    recorded = [case for case in cases if case not in missing]
    groups = {
        "Known when the simulator was fitted": [c for c in recorded if is_known(c)],
        "Held out": [c for c in recorded if not is_known(c)],
    }
    judged = [judge_group(title, group, folder) for title, group in groups.items() if group]
    return all(judged) and not missing


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=["record", "judge", "check"], help="check does both")
    parser.add_argument("names", nargs="*", help="only these samples and jobs")
    parser.add_argument("--folder", type=Path, default=programs.BUILD / "predictions")
    parser.add_argument("--seconds", type=float, default=0.5, help="of each untraced turn")
    parser.add_argument("--traced-seconds", type=float, default=3)
    parser.add_argument("--processes", type=int, default=3, help="runs of each untraced side")
    parser.add_argument(
        "--together", type=int, default=1, help="cases that warm up at once, if they fit the GPU"
    )
    options = parser.parse_intermixed_args()
    known = {case.name: case for case in all_cases()}
    if unknown := set(options.names) - known.keys():
        parser.error(f"no such sample or job: {', '.join(sorted(unknown))}")
    usual = [name for name, case in known.items() if case.fix] + ["launch_bound.py.fixed"]
    cases = [known[name] for name in options.names or usual]
    folder = options.folder.resolve()
    lengths = turns.Lengths(options.seconds, options.traced_seconds)
    recorded = options.action == "judge" or turns.record(
        cases, folder, lengths, options.processes, options.together
    )
    right = options.action == "record" or judge(cases, folder)
    sys.exit(not (recorded and right))


if __name__ == "__main__":
    main()
