"""How fast `gpuprobe export` writes events as Parquet on two cores, and in how much memory.

Its peer is the text report on the same trace, which does the same analysis and writes no event.
Memory is the sum of the peaks of Python and the program.
"""

import argparse
import os
import sys
import tempfile
from pathlib import Path

import programs
from usage import cost_of, keep_to_two_cores

MOST_MIB, FEWEST_A_SECOND = 512, 3e6


def measure(ranks: int, wanted: int, repeats: int, rows: list[list[str]]) -> bool:
    with tempfile.TemporaryDirectory() as name:
        traces, dataset = Path(name, "traces"), Path(name, "dataset")
        traces.mkdir()
        cost_of(programs.BUILD / "bench" / "generate", traces, ranks, wanted // ranks)
        events = programs.report_of(traces)["trust"]["events"]
        text = min(cost_of(programs.GPUPROBE, "dump", traces) for _ in range(repeats))
        export = (programs.GPUPROBE, "export", "--again", traces, "-o", dataset)
        cost = min(cost_of(*export) for _ in range(repeats))
        size = sum(path.stat().st_size for path in dataset.rglob("*.parquet"))
    rows.append(
        [
            f"{ranks:,} rank{'s' * (ranks > 1)}",
            f"{events:,}",
            f"{cost.seconds:.1f}",
            f"{cost.cpu_seconds:.1f}",
            f"{events / cost.seconds / 1e6:.2f}",
            f"{cost.seconds / text.seconds:.2f}",
            f"{cost.mib:.0f}",
            f"{size / events:.1f}",
        ]
    )
    return cost.mib < MOST_MIB and events / cost.seconds >= FEWEST_A_SECOND


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=float, default=1e8)
    parser.add_argument("--ranks", type=int, nargs="+", default=[1, 8])
    parser.add_argument("--repeats", type=int, default=1, help="the fastest counts")
    options = parser.parse_args()
    keep_to_two_cores()
    os.environ["PATH"] = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    rows = [
        [
            *("To Parquet", "Events", "Seconds", "CPU seconds", "Million a second"),
            *("Times the text report's time", "Peak MiB", "Bytes an event"),
        ]
    ]
    met = [measure(ranks, int(options.events), options.repeats, rows) for ranks in options.ranks]
    programs.print_table(rows)
    if not all(met):
        sys.exit(f"The target is {FEWEST_A_SECOND:,.0f} events a second, in under {MOST_MIB} MiB.")


if __name__ == "__main__":
    main()
