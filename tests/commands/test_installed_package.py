"""The Python package as pip installs it, outside the checkout. INSTALL_FROM names another source
than the wheel, as `make test-git-install` does."""

import json
import os
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest
from programs import BUILD, ROOT
from shell import RECORDINGS

pytestmark = pytest.mark.xdist_group("installed")


@pytest.fixture(scope="module")
def bare(tmp_path_factory):
    """An environment with gpuprobe and no other package."""
    venv = tmp_path_factory.mktemp("installed") / "my venv"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    source = os.environ.get("INSTALL_FROM") or next((BUILD / "dist").glob("*.whl"))
    pip = [sys.executable, "-m", "pip", "--python", venv / "bin" / "python", "-q"]
    subprocess.run([*pip, "install", "--disable-pip-version-check", source], check=True)
    return venv / "bin"


@pytest.fixture
def installed(bare, shell):
    """The same, with the tests' packages lent to it."""
    shell.base["PYTHONPATH"] = sysconfig.get_path("purelib")
    return bare


def test_only_what_needs_pyarrow_asks_for_it(shell, bare):
    trace = RECORDINGS / "graph.zst"
    assert "Verdict" in shell.run(bare / "gpuprobe-dump", trace).out
    assert "--no-events" in shell.run(bare / "gpuprobe", "export", "--help").out
    advice = f"'{bare}/python' -m pip install pyarrow"
    assert advice in shell.run(bare / "gpuprobe", "export", trace, "-o", "out", status=2).err
    source = "import gpuprobe\nwith gpuprobe.capture(): print('ran')\ngpuprobe.read()"
    done = shell.run(bare / "python", "-c", source, status=1)
    assert done.out == "ran\n" and advice in done.err


def test_the_tables_equal_the_json_on_every_recording(shell, installed):
    traces = sorted(RECORDINGS.rglob("*.zst"))
    assert len(traces) > 50
    for at in range(0, len(traces), 20):  # together they take about as long as one command may
        batch = traces[at : at + 20]
        done = shell.run(installed / "python", Path(__file__).with_name("same_as_json.py"), *batch)
        assert done.out.startswith(f"{len(batch)} traces, with {installed.parent}/")
    assert next(installed.parent.glob("lib/*/site-packages/gpuprobe/py.typed"))


def test_the_notebook_runs(shell, installed):
    source = f"""if True:
        import nbclient, nbformat
        notebook = nbformat.read({str(ROOT / "samples/notebook.ipynb")!r}, 4)
        nbclient.execute(notebook, cwd={str(ROOT / "samples")!r})
        print(nbformat.writes(notebook))"""
    path = f"{installed}:{os.environ['PATH']}"
    cells = json.loads(
        shell.run(installed / "python", "-c", source, HOME=shell.folder, PATH=path).out
    )
    outputs = [
        cell["outputs"][-1]["data"] for cell in cells["cells"] if cell["cell_type"] == "code"
    ]
    texts = ["".join(output["text/plain"]) for output in outputs]
    assert "".join(outputs[0]["text/html"]).startswith("<iframe")
    assert "host" in texts[0] and "lightning_keywords.py" in texts[4] and "faster" in texts[5]
    assert "gpu_hours" in texts[-1]
