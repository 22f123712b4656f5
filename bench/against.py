"""The reader's time and memory, as ratios to another build's in the same run.

The builds take turns, and the fastest run of each counts. The page is compared with this build's
own text report.
"""

import argparse
import json
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

import programs
from usage import Cost, cost_of, keep_to_two_cores

DISTINCT_KERNELS = 40_000


def write_distinct_kernels(path: Path) -> None:
    """One launch each of kernels that differ in their template arguments, as C++ libraries' do."""
    events = [
        {
            "ph": "X",
            "cat": "kernel",
            "name": f"void at::native::fused_{i // 4}<{i % 4}, at::native::Functor<float> >(int)",
            "pid": 0,
            "tid": 7,
            "ts": 10 * i,
            "dur": 8,
            "args": {"device": 0, "stream": 7, "grid": [132, 1, 1], "block": [128, 1, 1]},
        }
        for i in range(DISTINCT_KERNELS)
    ]
    path.write_text(json.dumps({"traceEvents": events}))


def traces(given: list[Path]) -> Iterator[tuple[str, Path]]:
    yield from ((path.name, path) for path in given)
    for ranks, each in [(1, 1_000_000), (1, 10_000_000), (4, 2_500_000), (1024, 10_000)]:
        with tempfile.TemporaryDirectory() as folder:
            cost_of(programs.BUILD / "bench" / "generate", folder, ranks, each)
            yield f"{ranks:,} rank{'s' * (ranks > 1)} of {each:,} events", Path(folder)
    with tempfile.TemporaryDirectory() as folder:
        write_distinct_kernels(Path(folder, "kernels.json"))
        yield f"{DISTINCT_KERNELS:,} distinct kernels", Path(folder, "kernels.json")


def fastest(commands: list[list[object]], repeats: int) -> list[Cost]:
    rounds = [[cost_of(*command) for command in commands] for _ in range(repeats)]
    return [min(costs) for costs in zip(*rounds, strict=True)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("other", type=Path, help="the other build's gpuprobe")
    parser.add_argument("traces", type=Path, nargs="*", help="to read besides the generated ones")
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()
    keep_to_two_cores()
    rows = [["Trace", "Seconds", "Time / other's", "Memory / other's", "Page's time / text's"]]
    for title, trace in traces(options.traces):
        other, text, page = fastest(
            [
                [options.other, "dump", trace],
                [programs.GPUPROBE, "dump", trace],
                [programs.GPUPROBE, "dump", "-f", "html", "-o", os.devnull, trace],
            ],
            options.repeats,
        )
        ratios = [text.seconds / other.seconds, text.mib / other.mib, page.seconds / text.seconds]
        rows.append([title, *(f"{figure:.2f}" for figure in [text.seconds, *ratios])])
    programs.print_table(rows)


if __name__ == "__main__":
    main()
