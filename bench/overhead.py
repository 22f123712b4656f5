"""What tracing costs, beside the peers.

One process per tool stays alive, and they take turns at each workload, so that drift in the
machine falls on all alike. The processes are replaced a few times, since each has its own luck
in where it lands in memory.
"""

import argparse
import collections
import os
import random
import shutil
import signal
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import programs

WORKLOADS = {
    "launch_bound": ("1,500 tiny eager ops, ms a step", 1e3),
    "resnet": ("ResNet-50 training, ms a step", 1e3),
    "transformer": ("transformer training (GPU-bound), ms a step", 1e3),
    "launch": ("empty launch, µs", 1e6),
    "graph": ("graph node, µs", 1e6),
    "nvtx": ("NVTX push and pop, µs", 1e6),
}
TOOLS = ["untraced", "bare CUPTI", "gpuprobe", "no operators", "nsys", "torch.profiler"]
FOR_PYTORCH = {"no operators", "torch.profiler"}
Times = dict[tuple[str, str], list[float]]


class Worker:
    """Is stopped between its turns, so that its tool's background work falls on itself alone."""

    def __init__(self, command: list[str], environment: dict[str, str] | None) -> None:
        self.process = subprocess.Popen(
            command,
            env=environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            bufsize=1,
        )
        self.pid = 0

    def wait_until_ready(self) -> None:
        assert self.process.stdout
        self.pid = next(
            int(line.split()[1]) for line in self.process.stdout if line.startswith("ready ")
        )

    def ask(self, workload: str) -> float:
        assert self.process.stdin and self.process.stdout
        print(workload, file=self.process.stdin, flush=True)
        return float(self.process.stdout.readline())

    def measure(self, workload: str) -> float:
        os.kill(self.pid, signal.SIGCONT)
        seconds = self.ask(workload)
        os.kill(self.pid, signal.SIGSTOP)
        return seconds

    def release(self) -> None:
        assert self.process.stdin
        if self.pid and self.process.poll() is None:
            os.kill(self.pid, signal.SIGCONT)
        self.process.stdin.close()


def find_nsys() -> str:
    found = [shutil.which("nsys"), *Path("/opt/nvidia").glob("**/target-linux-*/nsys")]
    for path in filter(None, found):
        return str(path)
    sys.exit("nsys is neither on the path nor under /opt/nvidia")


def start(tool: str, command: list[str], trace: Path) -> Worker:
    if tool == "bare CUPTI":
        return Worker(command, programs.under_bare_cupti())
    if tool == "gpuprobe":
        return Worker(command, programs.recording_to(trace))
    if tool == "no operators":
        # The counters have one owner, which must be the process with the defaults.
        plain = programs.recording_to(trace.with_stem("plain"), operators="off", counters="off")
        return Worker(command, plain)
    if tool == "nsys":
        flags = "profile -t cuda,nvtx -s none --cpuctxsw=none --cuda-graph-trace=node -f true -o"
        return Worker([find_nsys(), *flags.split(), f"{trace}.nsys", *command], None)
    return Worker(command + ["--torch-profiler"] * (tool == "torch.profiler"), None)


def generation(
    command: list[str],
    tools: list[str],
    workloads: list[str],
    rounds: int,
    trace: Path,
    times: Times,
) -> None:
    workers = {tool: start(tool, command, trace) for tool in tools}
    try:
        for worker in workers.values():
            worker.wait_until_ready()
        for _ in range(rounds):
            for workload in workloads:
                for tool in random.sample(tools, len(tools)):
                    times[workload, tool].append(workers[tool].measure(workload))
    finally:
        for worker in workers.values():
            worker.release()
        for worker in workers.values():
            worker.process.wait()
    if programs.report_of(trace)["trust"]["dropped"]:
        sys.exit("gpuprobe dropped records, so its times do not count")


def summarise(times: Times) -> None:
    rows = [["Median", *TOOLS, "gpuprobe adds", "of what the better peer adds"]]
    for workload, (title, scale) in WORKLOADS.items():
        medians = {
            tool: statistics.median(times[workload, tool]) * scale
            for tool in TOOLS
            if times[workload, tool]
        }
        if workload == "nvtx":
            del medians["bare CUPTI"]  # it does not see NVTX
        base = medians["untraced"]
        added = medians["gpuprobe"] - base
        peer = min(medians[tool] for tool in ("nsys", "torch.profiler") if tool in medians) - base
        rows.append(
            [
                title,
                *(f"{medians[tool]:.4g}" if tool in medians else "" for tool in TOOLS),
                "" if workload == "nvtx" else f"{added / base:+.1%}",
                f"{added / peer:.2f}" if peer > 0.02 * base else "",
            ]
        )
    programs.print_table(rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--generations", type=int, default=3)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--each", action="store_true", help="print every measurement too")
    options = parser.parse_args()

    times: Times = collections.defaultdict(list)
    names = list(WORKLOADS)
    with tempfile.TemporaryDirectory() as folder:
        steps, launches = Path(folder, "steps.zst"), Path(folder, "launches.zst")
        for _ in range(options.generations):
            generation(
                [sys.executable, str(programs.ROOT / "bench" / "steps.py")],
                TOOLS,
                names[:3],
                options.rounds,
                steps,
                times,
            )
            generation(
                [str(programs.BUILD / "bench" / "launches")],
                [tool for tool in TOOLS if tool not in FOR_PYTORCH],
                names[3:],
                options.rounds,
                launches,
                times,
            )
        programs.step_ms(
            programs.command_of("resnet.py", "--seconds", 3),
            programs.recording_to(steps, counters="off"),
        )
        trust = programs.report_of(steps)["trust"]
    print(
        f"A ResNet-50 trace without counter samples: {trust['bytes'] / trust['events']:.2f} bytes an event.\n"
    )
    if options.each:
        for (workload, tool), values in times.items():
            print(workload, tool, *(f"{value * WORKLOADS[workload][1]:.3g}" for value in values))
    summarise(times)


if __name__ == "__main__":
    main()
