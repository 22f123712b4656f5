"""Starts programs ahead of their turn on the GPU.

Importing PyTorch takes longer than a short run, and needs no GPU. So Python scripts do their imports
side by side and then wait. As a script, this file is what waits:
`ahead.py [--profile TRACE] FD SCRIPT [ARGUMENT...]`.
"""

import argparse
import ast
import atexit
import contextlib
import gc
import importlib
import os
import runpy
import select
import subprocess
import sys
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

IMPORT_SECONDS = 180


class Waiting:
    """A command that runs when `run` is called. If it is a Python script, it imports now.

    With `profile`, the script runs under torch.profiler, which writes its trace there.
    """

    errors = subprocess.PIPE

    def __init__(
        self,
        command: list[str],
        environment: Mapping[str, str] | None = None,
        folder: Path | None = None,
        profile: Path | None = None,
    ) -> None:
        self.command, self.folder = command, folder
        # Some libraries ask at import whether there is a GPU. By NVML, that does not start CUDA.
        self.environment = {**(environment or os.environ), "PYTORCH_NVML_BASED_CUDA_CHECK": "1"}
        self.process: subprocess.Popen[str] | None = None
        self.imported: int | None = None
        if sys.executable in command:
            self.imported, theirs = os.pipe()
            script = command.index(sys.executable) + 1
            flags = [f"--profile={profile}"] if profile else []
            waits = [*command[:script], __file__, *flags, str(theirs), *command[script:]]
            self.process = self._start(waits, theirs)
            os.close(theirs)

    def _start(self, command: list[str], *descriptors: int) -> subprocess.Popen[str]:
        return subprocess.Popen(
            command,
            env=self.environment,
            cwd=self.folder,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self.errors,
            pass_fds=descriptors,
            text=True,
        )

    def await_imports(self) -> None:
        if self.imported is not None:
            select.select([self.imported], [], [], IMPORT_SECONDS)
            os.close(self.imported)
            self.imported = None

    def run(self, timeout: float) -> subprocess.CompletedProcess[str]:
        """A command that takes too long is killed, and has the status of that."""
        self.await_imports()
        process = self.process = self.process or self._start(self.command)
        try:
            output, errors = process.communicate("\n", timeout)
        except subprocess.TimeoutExpired as late:
            process.kill()
            output = (late.stdout or b"").decode(errors="replace")
            errors = (late.stderr or b"").decode(errors="replace") + f"\nkilled after {timeout} s"
        return subprocess.CompletedProcess(self.command, process.wait(), output, errors)

    def cancel(self) -> None:
        """With no line to read, a script ends without running."""
        if self.process and self.process.stdin:
            self.process.stdin.close()


@contextlib.contextmanager
def imported(programs: Iterable[Waiting]) -> Iterator[None]:
    """Begins when all have done their imports, so that none disturbs a run. Ends those not run."""
    programs = list(programs)
    try:
        for program in programs:
            program.await_imports()
        yield
    finally:
        for program in programs:
            program.cancel()


def profiling(trace: str | None) -> Any:
    if not trace:
        return contextlib.nullcontext()
    profiler = importlib.import_module("torch.profiler")
    return profiler.profile(on_trace_ready=lambda done: done.export_chrome_trace(trace))


def import_then_run(descriptor: int, script: Path, trace: str | None) -> None:
    sys.path[0] = str(script.parent)
    statements = ast.parse(script.read_text()).body
    imports: list[ast.stmt] = [s for s in statements if isinstance(s, ast.Import | ast.ImportFrom)]
    exec(compile(ast.Module(imports, []), script, "exec"), {})
    if "torch" in sys.modules:
        importlib.import_module("torch._dynamo")  # as the first optimizer would
    atexit.register(gc.freeze)  # collecting PyTorch's modules at exit takes a second
    os.write(descriptor, b"\n")
    os.close(descriptor)
    if sys.stdin.readline():
        with profiling(trace):
            runpy.run_path(str(script), run_name="__main__")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--profile")
    parser.add_argument("descriptor", type=int)
    parser.add_argument("command", nargs=argparse.REMAINDER)
    options = parser.parse_args()
    sys.argv = options.command
    import_then_run(options.descriptor, Path(sys.argv[0]), options.profile)


if __name__ == "__main__":
    main()
