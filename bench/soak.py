"""Whether memory stays flat, nothing is lost and the exit stays quick over a very long trace."""

import argparse
import os
import subprocess
import tempfile
import time
from pathlib import Path

import programs

MIB = 1 << 20


def soak(name: str, kernels: int, environment: dict[str, str] | None) -> list[str]:
    output = subprocess.check_output(
        [programs.BUILD / "bench" / "soak", str(kernels)], env=environment, text=True
    )
    ended = time.time_ns()
    *readings, returned = output.splitlines()
    host, gpu = zip(*(map(int, line.split()) for line in readings), strict=True)
    return [
        name,
        f"{kernels:,}",
        *(
            f"{values[0] / MIB:.0f} → {values[-1] / MIB:.0f}, at most {max(values) / MIB:.0f}"
            for values in (host, gpu)
        ),
        f"{(ended - int(returned)) / 1e9:.2f}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kernels", type=int, default=100_000_000)
    parser.add_argument("--peers", type=int, default=5_000_000, help="kernels for the other runs")
    options = parser.parse_args()
    bare = os.environ | {
        "CUDA_INJECTION64_PATH": str(programs.BUILD / "bench" / "libbare_cupti.so")
    }
    with tempfile.TemporaryDirectory() as folder:
        trace = Path(folder, "trace.zst")
        programs.print_table(
            [
                ["", "Kernels", "Host memory, MiB", "GPU memory, MiB", "Exit, s"],
                soak("untraced", options.peers, None),
                soak("bare CUPTI", options.peers, bare),
                soak(
                    "gpuprobe",
                    options.kernels,
                    programs.recording_to(trace, counters="off", ring_size="2G"),
                ),
            ]
        )
        report = programs.report_of(trace)
    trust = report["trust"]
    print(
        f"{sum(row['count'] for row in report['kernels']):,} kernels are in the trace; {trust['dropped']} dropped, {trust['untimed']} untimed."
    )


if __name__ == "__main__":
    main()
