"""The time and memory that a command takes."""

import os
import subprocess
import sys
import threading
import time
from pathlib import Path
from typing import NamedTuple


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    mib: float  # the sum of the peaks of the process and its descendants
    output: bytes


def keep_to_two_cores() -> None:
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])


def note_peaks(pid: int, peaks: dict[int, int]) -> None:
    """In KiB, for the process and its descendants."""
    try:
        for line in Path(f"/proc/{pid}/status").read_text().splitlines():
            if line.startswith("VmHWM:"):
                peaks[pid] = int(line.split()[1])
        for children in Path(f"/proc/{pid}/task").glob("*/children"):
            for child in children.read_text().split():
                note_peaks(int(child), peaks)
    except OSError:  # it has ended
        pass


def cost_of(*command: object) -> Cost:
    start = time.perf_counter()
    process = subprocess.Popen(
        [str(word) for word in command], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    )
    peaks: dict[int, int] = {}
    ended = threading.Event()

    def watch() -> None:
        while not ended.wait(0.1):
            note_peaks(process.pid, peaks)

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    assert process.stdout
    output = process.stdout.read()
    _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - start
    ended.set()
    watcher.join()
    if status:
        sys.exit(f"{' '.join(map(str, command))} failed")
    kib = max(sum(peaks.values()), usage.ru_maxrss)
    return Cost(seconds, usage.ru_utime + usage.ru_stime, kib / 1024, output)
