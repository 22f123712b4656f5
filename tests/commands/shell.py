import contextlib
import json
import os
import subprocess
import sys
import textwrap
import time

import pytest
from programs import BUILD, GPUPROBE, LIBRARY, ROOT

FIXTURES = BUILD / "tests"
RECORDINGS = ROOT / "tests" / "recordings"
LAUNCHER_VARIABLES = (
    "GPUPROBE_",
    "RANK",
    "WORLD_SIZE",
    "OMPI_",
    "PMI",
    "SLURM_",
    "COLUMNS",
    "NO_COLOR",
    "GITHUB_SHA",
    "CI_COMMIT_SHA",
)
QUIET = {
    "LD_PRELOAD": LIBRARY,
    "GPUPROBE_COUNTERS": "off",
    "GPUPROBE_THREADS": "off",
    "GPUPROBE_TELEMETRY": "off",
}


class Shell:
    """Runs the product and its hosts in a folder of their own."""

    def __init__(self, folder):
        self.folder = folder
        self.trace = folder / "trace.zst"
        self.base = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith(LAUNCHER_VARIABLES)
        }
        self.base |= {
            "LD_LIBRARY_PATH": str(FIXTURES),
            "PYTHONPATH": str(ROOT / "tests" / "hosts"),
            "PYTHONDONTWRITEBYTECODE": "1",
        }

    def start(self, *command, **variables):
        environment = self.base | {name: str(value) for name, value in variables.items()}
        return subprocess.Popen(
            [str(word) for word in command],
            env=environment,
            cwd=self.folder,
            text=True,
            errors="replace",
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
        )

    def run(self, *command, status=0, timeout=60, **variables):
        with self.start(*command, **variables) as process:
            try:
                process.out, process.err = process.communicate(timeout=timeout)
            finally:
                process.kill()
        assert status is None or process.returncode == status, process.err
        return process

    def host(self, *arguments, **variables):
        return self.run(FIXTURES / "host", *arguments, LD_PRELOAD=LIBRARY, **variables)

    def script(self, source):
        path = self.folder / "script.py"
        path.write_text(
            "import os, sys, time; from gpu import *\n" + textwrap.dedent(source).lstrip("\n")
        )
        return path

    def line_of(self, ending):
        """The number of the first line of the last script that ends so."""
        lines = (self.folder / "script.py").read_text().splitlines()
        return next(number for number, line in enumerate(lines, 1) if line.endswith(ending))

    def python(self, source, **variables):
        """Records a script. The samplers are off unless asked for, since its times are made up."""
        return self.run(sys.executable, self.script(source), **(QUIET | variables))

    @contextlib.contextmanager
    def job(self, source, **variables):
        """A script that is recorded while the test goes on, and killed afterwards."""
        with self.start(sys.executable, self.script(source), **(QUIET | variables)) as process:
            try:
                assert process.stdout.readline() == "ready\n", process.stderr.read()
                yield process
            finally:
                process.kill()

    def ctl(self, *arguments, **variables):
        return self.run(GPUPROBE, "ctl", *arguments, **variables)

    def dump(self, *arguments, **variables):
        return self.run(GPUPROBE.with_name("gpuprobe-dump"), *arguments, **variables)

    def report(self, *arguments):
        return json.loads(self.dump("--format", "json", *arguments).out)

    def view(self, name):
        """As one line, so that no test depends on where the text wraps."""
        return " ".join(self.dump("--view", name).out.split())

    def records(self, kind, *arguments):
        lines = self.dump("--format", "records", *arguments).out.splitlines()
        return [json.loads(line) for line in lines if line.startswith(f'{{"kind":"{kind}"')]

    def traces(self):
        return sorted(path.name for path in self.folder.glob("*.zst"))


@pytest.fixture
def shell(tmp_path):
    return Shell(tmp_path)


def tell(job, line):
    """Has a job that is in `converse` do something, and returns its answer."""
    job.stdin.write(line + "\n")
    job.stdin.flush()
    return job.stdout.readline().strip()


def eventually(look):
    """The first true thing that `look` returns."""
    deadline = time.monotonic() + 50
    while not (found := look()):
        assert time.monotonic() < deadline
        time.sleep(0.1)
    return found


def counts(report):
    found = {}
    for kernel in report["kernels"]:
        found[kernel["name"]] = found.get(kernel["name"], 0) + kernel["count"]
    return found


def by_name(rows):
    return {row["name"]: row for row in rows}


def finding_ids(report):
    return [finding["id"] for finding in report["findings"]]


def caveats(report):
    return " ".join(report["trust"]["caveats"])
