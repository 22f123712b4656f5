"""Checks each finding on its sample and on the mended twin, and sets the gain that it predicts
beside the gain that the mending gives with nothing traced."""

import argparse
import sys
from pathlib import Path

import ahead
import programs
from ahead import Waiting
from pairs import PAIRS, Pair, is_at_the_fault

UNTRACED_SECONDS = 0.6


class Runs:
    """Of a sample and of its twin, traced and untraced."""

    def __init__(self, pair: Pair, folder: Path) -> None:
        self.traces = [folder / f"{pair.sample}.zst", folder / f"{pair.sample}.fixed.zst"]
        self.traced: list[Waiting] = []
        self.untraced: list[Waiting] = []
        for trace, flags in zip(self.traces, ([], ["--fixed"]), strict=True):
            command = programs.command_of(pair.sample, *flags, "--seconds")
            environment = programs.recording_to(trace)
            self.traced.append(Waiting([*command, str(pair.seconds)], environment))
            self.untraced.append(Waiting([*command, str(UNTRACED_SECONDS)]))


def check(pair: Pair, runs: Runs) -> tuple[list[str], bool]:
    for program in runs.traced:
        programs.step_ms_of(program.run(timeout=60))
    faulty, fixed = map(programs.report_of, runs.traces)
    first = (
        faulty["findings"][0]
        if faulty["findings"]
        else {"id": "none", "site": None, "gain_ns": None}
    )
    results = (
        first["id"] == pair.finding,
        is_at_the_fault(pair.sample, first),
        all(finding["id"] != pair.finding for finding in fixed["findings"]),
    )
    row = [pair.sample, first["id"], *("yes" if result else "NO" for result in results[1:])]
    if first["gain_ns"] is None:
        return [*row, "", "", "", ""], all(results)

    bound = first["phase_gain_share"] * faulty["steps"]["mean_ns"] / 1e6
    before, after = (programs.step_ms_of(program.run(timeout=60)) for program in runs.untraced)
    assert before and after
    return [
        *row,
        f"{before:.2f} → {after:.2f}",
        f"{bound:.2f}",
        f"{before - after:.2f}",
        f"{(before - after) / bound:.2f}",
    ], all(results)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--folder", type=Path, default=programs.BUILD / "findings", help="where the recordings go"
    )
    parser.add_argument("samples", nargs="*", help="only these")
    options = parser.parse_args()
    pairs = [pair for pair in PAIRS if not options.samples or pair.sample in options.samples]
    runs = {pair: Runs(pair, options.folder) for pair in pairs}
    with ahead.imported(run for each in runs.values() for run in each.traced + each.untraced):
        checked = [check(pair, runs[pair]) for pair in pairs]
    heading = [
        "Sample",
        "First finding",
        "At the line",
        "Gone in the twin",
        "Step untraced, ms",
        "Bound, ms",
        "Gain, ms",
        "Gain / bound",
    ]
    programs.print_table([heading, *(row for row, _ in checked)])
    sys.exit(not all(passed for _, passed in checked))


if __name__ == "__main__":
    main()
