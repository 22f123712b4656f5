"""Checks that each sample gets its finding first, at the marked line, and that its twin does not."""

import argparse
import sys
from pathlib import Path

import ahead
import programs
from ahead import Waiting
from pairs import PAIRS, Pair, is_at_the_fault

Runs = dict[Path, Waiting]


def runs_of(pair: Pair, folder: Path) -> Runs:
    """Of the sample and then of its twin, by trace."""
    sides = {folder / f"{pair.sample}.zst": [], folder / f"{pair.sample}.fixed.zst": ["--fixed"]}
    return {
        trace: Waiting(
            programs.command_of(pair.sample, *flags, "--seconds", pair.seconds),
            programs.recording_to(trace),
        )
        for trace, flags in sides.items()
    }


def check(pair: Pair, runs: Runs) -> tuple[list[str], bool]:
    for program in runs.values():
        programs.step_ms_of(program.run(timeout=60))
    faulty, fixed = (programs.report_of(trace)["findings"] for trace in runs)
    first = faulty[0] if faulty else {"id": "none", "site": None}
    results = (
        is_at_the_fault(pair.sample, first),
        all(finding["id"] != pair.finding for finding in fixed),
    )
    row = [pair.sample, first["id"], *("yes" if result else "NO" for result in results)]
    return row, first["id"] == pair.finding and all(results)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--folder", type=Path, default=programs.BUILD / "findings", help="where the recordings go"
    )
    parser.add_argument("samples", nargs="*", help="only these")
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    pairs = [pair for pair in PAIRS if not options.samples or pair.sample in options.samples]
    runs = {pair: runs_of(pair, options.folder) for pair in pairs}
    with ahead.imported(run for each in runs.values() for run in each.values()):
        checked = [check(pair, runs[pair]) for pair in pairs]
    heading = ["Sample", "First finding", "At the line", "Gone in the twin"]
    programs.print_table([heading, *(row for row, _ in checked)])
    sys.exit(not all(passed for _, passed in checked))


if __name__ == "__main__":
    main()
