"""Finds and runs the product and the samples, for the benchmarks and the hardware tests."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("GPUPROBE_BUILD", ROOT / "build"))
PREFIX = Path(os.environ.get("GPUPROBE_PREFIX", BUILD))
LIBRARY = PREFIX / "lib" / "libgpuprobe.so"
GPUPROBE = PREFIX / "bin" / "gpuprobe"


def source_of(sample: str) -> Path:
    """A sample is named by its file: `resnet.py`, `limits.cu`."""
    return ROOT / "samples" / ("torch" if sample.endswith(".py") else "cuda") / sample


def command_of(sample: str, *arguments: object) -> list[str]:
    program = (
        [sys.executable, source_of(sample)]
        if sample.endswith(".py")
        else [BUILD / "samples" / Path(sample).stem]
    )
    return [str(word) for word in (*program, *arguments)]


def recording_to(trace: Path, **settings: str) -> dict[str, str]:
    """The environment in which a program is recorded."""
    variables = {f"GPUPROBE_{name.upper()}": value for name, value in settings.items()}
    return {
        **os.environ,
        "CUDA_INJECTION64_PATH": str(LIBRARY),
        "GPUPROBE_OUTPUT": str(trace),
        "GPUPROBE_KEEP": "0",
        **variables,
    }


def under_bare_cupti() -> dict[str, str]:
    """The environment in which CUPTI makes the same records, and nothing reads them."""
    return {**os.environ, "CUDA_INJECTION64_PATH": str(BUILD / "bench" / "libbare_cupti.so")}


def step_ms(command: list[str], environment: dict[str, str] | None = None) -> float | None:
    """Runs a sample. None if it failed."""
    return step_ms_of(
        subprocess.run(
            command, env=environment, capture_output=True, text=True, timeout=300, check=False
        )
    )


def step_ms_of(done: subprocess.CompletedProcess[str]) -> float | None:
    found = re.search(r"step_ms=([\d.]+)", done.stdout)
    if done.returncode or not found:
        print(f"{' '.join(done.args)} failed: {done.stderr[-300:]}", file=sys.stderr)
        return None
    return float(found[1])


def report_of(trace: Path, *flags: str) -> Any:
    return json.loads(
        subprocess.check_output([GPUPROBE, "dump", "--format", "json", *flags, trace])
    )


def records_of(trace: Path, *kinds: str) -> list[Any]:
    """The trace's rows of these kinds, or of all."""
    starts = tuple(f'{{"kind":"{kind}"'.encode() for kind in kinds) or b""
    lines = subprocess.check_output([GPUPROBE, "dump", "-f", "records", trace]).splitlines()
    return [json.loads(line) for line in lines if line.startswith(starts)]


def first_record_of(trace: Path, kind: str) -> Any:
    """It reads no further than that row."""
    start = f'{{"kind":"{kind}"'.encode()
    command = [str(GPUPROBE), "dump", "-f", "records", str(trace)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as dump:
        return next(json.loads(line) for line in dump.stdout or () if line.startswith(start))


def print_table(rows: list[list[str]]) -> None:
    """As Markdown, with the first row as the heading."""
    for row in (rows[0], ["---"] * len(rows[0]), *rows[1:]):
        print("|", " | ".join(row), "|")
    print(flush=True)
