"""Checks each finding on its sample and on the mended twin, and sets the gain that it predicts
beside the gain that the mending gives with nothing traced."""

import argparse
import sys
from pathlib import Path

import programs
from pairs import PAIRS, Pair, is_at_the_fault


def check(pair: Pair, folder: Path) -> tuple[list[str], bool]:
    reports = []
    for flags, name in (([], pair.sample), (["--fixed"], f"{pair.sample}.fixed")):
        trace = folder / f"{name}.zst"
        programs.step_ms(
            programs.command_of(pair.sample, "--seconds", pair.seconds, *flags),
            programs.recording_to(trace),
        )
        reports.append(programs.report_of(trace))
    faulty, fixed = reports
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

    bound = first["gain_share"] * faulty["steps"]["mean_ns"] / 1e6
    before, after = (
        programs.step_ms(programs.command_of(pair.sample, "--seconds", 0.6, *flags))
        for flags in ([], ["--fixed"])
    )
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
    checked = [
        check(pair, options.folder)
        for pair in PAIRS
        if not options.samples or pair.sample in options.samples
    ]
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
