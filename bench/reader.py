"""How fast the default report is and how much memory it takes, beside HolisticTraceAnalysis.

The traces come from generate.c. HTA gets the same events, exported in torch.profiler's dialect, and
is timed from loading them to its breakdowns of time, idle time and kernels, its import apart.
"""

import argparse
import resource
import sys
import tempfile
from pathlib import Path

import programs
from usage import Cost, cost_of, keep_to_two_cores

HTA = """
import sys, time
from hta.trace_analysis import TraceAnalysis
start = time.perf_counter()
analysis = TraceAnalysis(trace_dir=sys.argv[1])
analysis.get_temporal_breakdown(visualize=False)
analysis.get_idle_time_breakdown(visualize=False)
analysis.get_gpu_kernel_breakdown(visualize=False)
print(time.perf_counter() - start)
"""
DEFAULT_OPEN_FILES = 1024


def row(title: str, events: int, cost: Cost, peer_rate: float) -> list[str]:
    rate = events / cost.seconds
    return [
        title,
        f"{events:,}",
        f"{cost.seconds:.2f}",
        f"{rate / 1e6:.3g}",
        f"{rate / peer_rate:,.0f}",
        f"{cost.mib:.0f}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1, help="a share of the full sizes")
    parser.add_argument("--repeats", type=int, default=3, help="the fastest counts")
    options = parser.parse_args()
    keep_to_two_cores()
    resource.setrlimit(resource.RLIMIT_NOFILE, (DEFAULT_OPEN_FILES, DEFAULT_OPEN_FILES))
    rows = [
        ["On two cores", "Events", "Seconds", "Million a second", "Times HTA's rate", "Peak MiB"]
    ]
    peer_rate = 0.0
    for ranks, each in [(2, 500_000), (1, 10_000_000), (1, 100_000_000), (1024, 100_000)]:
        with tempfile.TemporaryDirectory() as folder:
            cost_of(programs.BUILD / "bench" / "generate", folder, ranks, int(each * options.scale))
            events = programs.report_of(Path(folder))["trust"]["events"]
            title = f"{ranks:,} rank{'s' * (ranks > 1)}"
            if not peer_rate:
                cost_of(programs.GPUPROBE, "dump", "-f", "chrome", "-o", f"{folder}/hta/", folder)
                peer = cost_of(sys.executable, "-c", HTA, f"{folder}/hta")
                peer = peer._replace(seconds=float(peer.output.split()[-1]))
                peer_rate = events / peer.seconds
                rows.append(row(f"HTA, {title}", events, peer, peer_rate))
            best = min(cost_of(programs.GPUPROBE, "dump", folder) for _ in range(options.repeats))
            rows.append(row(f"gpuprobe, {title}", events, best, peer_rate))
    programs.print_table(rows)


if __name__ == "__main__":
    main()
