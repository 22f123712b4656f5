"""GPUPROBE_OPERATORS in real PyTorch, with no GPU. TORCH_PYTHONS names the interpreters."""

import collections
import json
import os
import re
import subprocess
from pathlib import Path
from typing import Any

import pytest
from programs import LIBRARY, ROOT
from shell import FIXTURES, Shell

HERE = Path(__file__).parent
PYTHONS = os.environ["TORCH_PYTHONS"].split()
pytestmark = pytest.mark.parametrize(
    "python", PYTHONS, ids=[Path(python).parent.parent.name for python in PYTHONS]
)


def run(shell: Shell, python: str, scenario: str, **variables: object) -> Any:
    """With no variables, the job is not recorded."""
    done = subprocess.run(
        [python, "-W", "ignore", HERE / "job.py", scenario],
        env=os.environ
        | {"GPUPROBE_CUPTI": str(FIXTURES / "libcupti.so.13")}
        | {"TORCHINDUCTOR_CACHE_DIR": str(shell.folder / f"cache{len(variables)}")}
        | {name: str(value) for name, value in variables.items()},
        cwd=shell.folder,
        capture_output=True,
        text=True,
        timeout=400,
    )
    assert done.returncode == 0 and "gpuprobe" not in done.stderr, done.stderr
    assert "callback" not in done.stderr.lower()
    return json.loads(done.stdout)


def record(shell: Shell, python: str, scenario: str, **variables: object) -> Any:
    settings = {"GPUPROBE_COUNTERS": "off", "GPUPROBE_TELEMETRY": "off", "GPUPROBE_OPERATORS": "on"}
    return run(shell, python, scenario, CUDA_INJECTION64_PATH=LIBRARY, **settings | variables)


def begun(shell: Shell) -> list[Any]:
    """The operators' beginnings, once it is checked that each has its end."""
    rows = shell.records("operator")
    depths: dict[int, int] = collections.defaultdict(int)
    for row in rows:
        depths[row["thread"]] -= not row["name"]
        assert row["depth"] == depths[row["thread"]]
        depths[row["thread"]] += bool(row["name"])
    assert not any(depths.values())
    return [row for row in rows if row["name"]]


def folder_of_torch(python: str) -> Path:
    ask = "import importlib.util as u; print(u.find_spec('torch').submodule_search_locations[0])"
    return Path(subprocess.check_output([python, "-c", ask], text=True).strip())


def test_the_layout_is_the_one_in_the_headers(shell: Shell, python: str) -> None:
    torch = folder_of_torch(python)
    flags = ["-std=c++20", "-w", "-O1", "-DNDEBUG", "-fno-access-control", f"-I{torch}/include"]
    links = [f"-L{torch}/lib", f"-Wl,-rpath,{torch}/lib", "-lc10"]
    subprocess.run(["g++", *flags, HERE / "layout.cpp", *links], cwd=shell.folder, check=True)
    row = subprocess.check_output([shell.folder / "a.out"], text=True).strip()
    minor = re.findall(r"__version__ = .2\.(\d+)", (torch / "version.py").read_text())[0]
    table = (ROOT / "libgpuprobe/sources/attribution/pytorch.c").read_text()
    assert f"{{{minor:>2}, {row}}}," in table


def test_training_is_attributed_and_unchanged(shell: Shell, python: str) -> None:
    assert record(shell, python, "train") == run(shell, python, "train")
    operators = begun(shell)
    steps = sum(row["name"] == "Optimizer.step#AdamW.step" for row in operators)
    assert 2 <= steps <= 30
    products = {(row["shapes"], row["types"]) for row in operators if row["name"] == "aten::addmm"}
    assert products == {("[[64], [8, 64], [64, 64], [], []]", "float,float,float,,")}
    assert not shell.records("nvtx")

    report = shell.report()
    assert report["trust"]["attributed_share"] > 0.9
    modules = {row["path"]: row for row in report["modules"]}
    for block in range(3):
        scale = modules[f"blocks.{block}.scale"]
        assert scale["class"] == "Scale"
        assert scale["forward_ns"] == pytest.approx(200 * 5000, rel=0.1)
        assert scale["backward_ns"] == pytest.approx(200 * 5000, rel=0.1)


@pytest.mark.parametrize("reentrant", [False, True])
def test_recomputed_work_is_told_from_gradients(shell: Shell, python: str, reentrant: bool) -> None:
    record(shell, python, "checkpointed", REENTRANT=reentrant)
    ns: collections.Counter[tuple[str, bool]] = collections.Counter()
    for row in shell.report()["operators"]:
        ns[row["pass"], row["recomputed"]] += row["gpu_ns"]
    assert ns["backward", True] / ns["forward", False] == pytest.approx(1 / 3, rel=0.1)
    assert ns["backward", False] == pytest.approx(ns["forward", False], rel=0.1)


@pytest.mark.parametrize("backend", ["aot_eager", "inductor"])
def test_compiling_is_unchanged(shell: Shell, python: str, backend: str) -> None:
    recorded = record(shell, python, "compiled", BACKEND=backend)
    assert recorded == run(shell, python, "compiled", BACKEND=backend)
    assert recorded[-1]["unique_graphs"] == 1
    assert sum(row["name"] == "CompiledFunctionBackward" for row in begun(shell)) >= 2


def test_the_scripts_profiler_sees_what_it_would(shell: Shell, python: str) -> None:
    recorded = record(shell, python, "profiled")
    assert recorded == run(shell, python, "profiled")
    assert sum(name == "aten::addmm" for name, _, _ in recorded[1]) == 9
    ours = [row for row in begun(shell) if row["name"] == "aten::addmm"]
    theirs = [number + 1 for name, _, number in recorded[1] if name == "aten::addmm"]
    assert [row["sequence"] for row in ours[-9:-3]] == theirs[:3] + theirs[6:]


def test_the_script_may_emit_ranges(shell: Shell, python: str) -> None:
    assert record(shell, python, "emitting")[1] == "ActiveProfilerType.ITT"
    assert sum(row["name"] == "aten::addmm" for row in begun(shell)) == 9


def test_odd_inputs_are_described_or_left_out(shell: Shell, python: str) -> None:
    assert record(shell, python, "odd_inputs") == run(shell, python, "odd_inputs")
    found = {row["name"]: (row["shapes"], row["types"]) for row in begun(shell) if not row["depth"]}
    assert found["aten::neg"] == ("[[1, 2, 3, 4, 5, 6, 7]]", "c10::BFloat16")
    assert found["aten::cat"] == ("[[[2], [3]], []]", "c10::Half,")
    assert found["aten::stack"] == ("[[], []]", ",")
    assert found["aten::index"] == ("[[4, 4], [[], [1]]]", "float,long int")
    assert found["aten::linear"] == ("[[2, 3], [5, 3], []]", "float,float,")
    assert found["aten::conv2d"][1] == "float,float,,=2 3,=0 1,=1 1,=1"
    assert found["aten::scaled_dot_product_attention"][1] == "float,float,float,,,=1,,=0"
    assert found["aten::coalesce"] == ("[[3, 3]]", "float")
    assert found["aten::tanh"] == ("[[7]]", "float")
    assert found["aten::cos"] == ("[[9]]", "float")
    assert found["aten::relu"] == found["aten::sin"] == ("[[]]", "")


def test_backward_functions_on_another_thread_name_their_forward(shell: Shell, python: str) -> None:
    record(shell, python, "threads")
    operators = begun(shell)
    forward = [row for row in operators if row["name"] == "aten::addmm"]
    backward = [row for row in operators if row["name"] == "AddmmBackward0"]
    assert len(forward) == 3 and forward[0]["thread"] != backward[0]["thread"]
    assert [row["sequence"] for row in forward] == [row["sequence"] for row in backward[::-1]]


@pytest.mark.parametrize("reentrant", [False, True])
def test_all_backward_work_has_its_line_and_module(
    shell: Shell, python: str, reentrant: bool
) -> None:
    lines = record(shell, python, "like_a_gpu", REENTRANT=reentrant)
    report = shell.report()
    # On a busy machine, several of the twelve steps may be slow enough to count as warm-up.
    assert len(shell.records("inspection")) == 1 and report["steps"]["count"] >= 4
    assert report["trust"]["attribution"]["with_line"] > 0.99
    backward = {row["site"]["line"] for row in report["lines"] if row["backward_ns"]}
    assert backward >= set(sorted(set(lines))[-4:])
    root, *inner = report["modules"]
    assert root["class"] == "Transformer" and all(row["depth"] for row in inner)


def test_a_view_ends_with_its_stack(shell: Shell, python: str) -> None:
    line = record(shell, python, "views")
    frames = [row["python"][0] for row in shell.records("operator") if row["python"]]
    assert {"function": "sliced", "line": line}.items() <= frames[-1].items()


def test_workers_may_be_forked_in_an_inspection(shell: Shell, python: str) -> None:
    assert record(shell, python, "forks") == sum(range(64))
    assert sum(row["name"] == "standin::launch" for row in begun(shell)) == 16
    assert shell.traces() == ["trace.zst"]


def test_the_program_may_exit_in_an_inspection(shell: Shell, python: str) -> None:
    record(shell, python, "exits")
    (inspection,) = shell.records("inspection")
    assert all(inspection["start"] <= row["time"] <= inspection["end"] for row in begun(shell))
    assert begun(shell) and shell.report()["trust"]["clean_end"]


NCCL_CALLS = """
import ctypes, torch
nccl, count, floats = ctypes.CDLL("libnccl.so.2"), ctypes.c_size_t, 7
nccl.ncclAllReduce(None, None, count(100), floats, 0, None, None)
nccl.ncclGroupStart()
nccl.ncclSend(None, count(10), floats, 3, None, None)
nccl.ncclRecv(None, count(20), floats, 2, None, None)
nccl.ncclGroupEnd()
nccl.ncclBroadcast(None, None, count(5), floats, 1, None, None)
"""


def test_the_payloads_of_its_own_nccl_are_read(shell, python):
    """With no communicator each call fails, but only after NCCL has described it."""
    shell.run(python, "-c", NCCL_CALLS, NVTX_INJECTION64_PATH=LIBRARY)
    rows = [(r["name"], r["bytes"], r["peer"], r["place"]) for r in shell.records("collective")]
    assert rows == [
        ("ncclAllReduce", 400, 0, 0),
        ("ncclSend", 40, 4, 0),
        ("ncclRecv", 80, 3, 1),
        ("ncclBroadcast", 20, 2, 0),
    ]
