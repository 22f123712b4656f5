"""Measures the HTML report: its size, the time and memory to write it, the time until it shows in
Chromium, and the time of a frame while it pans. Needs no GPU. Exits with 1 if a target is missed."""

import argparse
import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from playwright.sync_api import Browser, sync_playwright
from programs import BUILD, GPUPROBE, LIBRARY, ROOT, print_table, report_of

SHOW_S, FRAME_MS = 2, 33

# Every time has nanosecond jitter, as real ones do, since that is what does not compress.
JOB = """
import random, sys, time
from gpu import Gpu, span
random.seed(1)
gpu, free = Gpu(), 0
names = [b"layer_%d_kernel" % i for i in range(200)]
lengths = [random.uniform(2, 14) for _ in names]
for _ in range(int(sys.argv[1]) // 1002 + 1):
    with span("step"):
        at = gpu.now()
        for i in range(500):
            at += random.uniform(2, 6)
            start, at = at, at + random.uniform(3, 7)
            launch = gpu.call("cudaLaunchKernel", start, at)
            begin = max(at + random.uniform(1, 4), free + random.uniform(0.5, 1.5))
            free = begin + lengths[i % 200] * random.uniform(0.9, 1.1)
            gpu.kernel(begin, free, names[i % 200], launch)
        time.sleep(max(0, free - gpu.now()) / 1e6)
"""

# Each frame is one key press, and lasts until the browser asks for the next.
PAN = """async (keys) => {
  const canvas = document.querySelector("canvas.lanes");
  const press = (key) => canvas.dispatchEvent(new KeyboardEvent("keydown", { key }));
  canvas.scrollIntoView();
  const times = [];
  [...keys].forEach(press);
  await new Promise(requestAnimationFrame);
  for (let i = 0, last = performance.now(); i < 40; i++) {
    press(i % 4 < 2 ? "d" : "a");
    await new Promise(requestAnimationFrame);
    times.push(-last + (last = performance.now()));
  }
  return times;
}"""
SHOWN = """async () => {
  const frame = () => new Promise(requestAnimationFrame);
  while (!document.querySelector("canvas.lanes[data-from]")) await frame();
  await frame();
  await frame();
  return performance.now();
}"""


def record(folder: Path, events: int) -> None:
    settings = {f"GPUPROBE_{name}": "off" for name in ("COUNTERS", "THREADS", "TELEMETRY")}
    paths = {
        "LD_PRELOAD": LIBRARY,
        "LD_LIBRARY_PATH": BUILD / "tests",
        "PYTHONPATH": ROOT / "tests" / "hosts",
    }
    environment = os.environ | settings | {name: str(path) for name, path in paths.items()}
    command = [sys.executable, "-B", "-c", JOB, str(events)]
    subprocess.run(command, cwd=folder, env=environment, check=True)


def write_rank(folder: Path, rank: int, world: int, names: list[str], steps: int) -> None:
    """As torch.profiler does: in each step, a range with one kernel for each name."""
    events, at = [], 1000.0
    for number, name in enumerate(names * steps, 1):
        length = round(random.uniform(20, 40), 3)
        host = {"ph": "X", "pid": 1000 + rank, "tid": 1000 + rank, "ts": round(at, 3)}
        link = {"correlation": number}
        shape = {"grid": [264, 1, 1], "block": [128, 1, 1], "registers per thread": 32}
        where = {"device": 0, "context": 1, "stream": 7}
        events += [
            host | {"cat": "user_annotation", "name": name, "dur": length + 9},
            host | {"cat": "cuda_runtime", "name": "cudaLaunchKernel", "dur": 5, "args": link},
            {"ph": "X", "cat": "kernel", "name": name, "pid": 0, "tid": 7, "dur": length}
            | {"ts": round(at + 8, 3), "args": link | shape | where},
        ]
        at += length + 10
    job = {"schemaVersion": 1, "distributedInfo": {"rank": rank, "world_size": world}}
    (folder / f"rank{rank}.json").write_text(json.dumps(job | {"traceEvents": events}))


def write_job(folder: Path, world: int, count: int, steps: int) -> None:
    names = [f"op_{random.randbytes(40).hex()}" for _ in range(count)]
    for rank in range(world):
        write_rank(folder, rank, world, names, steps)


CASES: dict[str, tuple[Callable[[Path], None], int]] = {
    "million": (lambda folder: record(folder, 1_000_000), 10),
    "ten-million": (lambda folder: record(folder, 10_000_000), 25),
    "1024-ranks": (lambda folder: write_job(folder, 1024, 500, 2), 25),
    "40000-names": (lambda folder: write_job(folder, 1, 40_000, 3), 25),
}


def write_page(folder: Path, page: Path) -> tuple[float, float]:
    """Seconds, and the peak of memory in MB. GNU time is small, so the peak is the program's."""
    began = time.monotonic()
    command = ["time", "-f", "%M", str(GPUPROBE), "dump", "-o", str(page), str(folder)]
    done = subprocess.run(command, check=True, capture_output=True, text=True)
    return time.monotonic() - began, int(done.stderr.split()[-1]) / 1000


def cpu_seconds(browser: Browser) -> float:
    """Of all the browser's processes. Other work on the machine changes this far less than time."""
    processes = browser.new_browser_cdp_session().send("SystemInfo.getProcessInfo")["processInfo"]
    return float(sum(process["cpuTime"] for process in processes))


def browse(browser: Browser, page: Path) -> dict[str, float]:
    """Frames are those of the worst zoom: the 95th percentile of their times, and their mean CPU."""
    tab = browser.new_page(viewport={"width": 1366, "height": 800})
    tab.wait_for_timeout(500)
    before = cpu_seconds(browser)
    tab.goto(page.as_uri(), wait_until="commit")
    found = {"show": tab.evaluate(SHOWN) / 1000, "frame": 0, "frame CPU": 0}
    found["show CPU"] = cpu_seconds(browser) - before
    found["partial"] = tab.locator(".partial").count()
    for keys in ("", "0w", *["wwww"] * 5):
        before = cpu_seconds(browser)
        times = tab.evaluate(PAN, keys)
        cpu_ms = 1000 * (cpu_seconds(browser) - before) / len(times)
        found["frame"] = max(found["frame"], statistics.quantiles(times, n=20)[-1])
        found["frame CPU"] = max(found["frame CPU"], cpu_ms)
    tab.close()
    return found


def spread(values: list[float], digits: int) -> str:
    low, middle, high = min(values), statistics.median(values), max(values)
    return f"{middle:.{digits}f} ({low:.{digits}f} to {high:.{digits}f})"


def measure(browser: Browser, case: str, scratch: Path, repeats: int) -> list[str]:
    make, most_mb = CASES[case]
    folder, page = scratch / case, scratch / f"{case}.html"
    if not folder.exists():
        folder.mkdir(parents=True)
        make(folder)
    seconds, memory = write_page(folder, page)
    size = page.stat().st_size / 1e6
    visits = [browse(browser, page) for _ in range(repeats)]
    found = {name: [visit[name] for visit in visits] for name in visits[0]}
    median = {name: statistics.median(values) for name, values in found.items()}
    quick = median["show"] < SHOW_S and median["frame"] < FRAME_MS
    return [
        case,
        f"{report_of(folder)['trust']['events']:,}",
        "windows" if median["partial"] else "whole",
        f"{size:.1f}",
        f"{seconds:.1f}",
        f"{memory:.0f}",
        spread(found["show"], 2),
        f"{median['show CPU']:.2f}",
        spread(found["frame"], 0),
        f"{median['frame CPU']:.0f}",
        "met" if size < most_mb and quick else "missed",
    ]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--case", action="append", choices=CASES, help="default: all")
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--keep", type=Path, help="keep traces and pages here, and reuse them")
    options = parser.parse_args()
    random.seed(1)
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path="/usr/bin/chromium")
        folder = (options.keep or Path(scratch)).resolve()
        rows = [measure(browser, case, folder, options.repeats) for case in options.case or CASES]
    titles = "Case|Events|Detail|MB|Write, s|Write, MB|Show, s|CPU, s|Frame, ms|CPU, ms|Targets"
    print_table([titles.split("|"), *rows])
    print(f"{os.cpu_count()} cores, with a load of {os.getloadavg()[0]:.1f} in the last minute")
    return int(any(row[-1] != "met" for row in rows))


if __name__ == "__main__":
    sys.exit(main())
