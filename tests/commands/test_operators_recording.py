"""What GPUPROBE_OPERATORS records without PyTorch. tests/pytorch has the tests that need it."""

import collections
import os
import shutil
import subprocess
import sys
from typing import Any

import pytest
from programs import ROOT
from shell import FIXTURES, QUIET, Shell, caveats

PYTHONS = [sys.executable, *os.environ.get("TEST_PYTHONS", "").split()]
KINDS = ["operator", "inspection", "captured_node", "host_sample"]

# What the recorder relies on in torch.nn.Module.
MODULE = """
class Module:
    def __init__(self, **children):
        self._modules = children

    def _wrapped_call_impl(self, *arguments):
        return self.forward(*arguments)

    __call__ = _wrapped_call_impl

    def forward(self, work):
        for child in filter(None, self._modules.values()):
            child(work)
"""
MODELS = """
    from torch.nn.modules.module import Module
    class Net(Module): pass
    class Étage(Module):
        def forward(self, work):
            work()
    gpu = Gpu()
    time.sleep(0.1)
"""
LOOP = """
    gpu = Gpu()
    def loop(seconds, names):
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            for name in names:
                gpu.run(name)
            time.sleep(0.002)
    def capture(first_node, count):
        gpu.wait(lambda: None, b"cudaStreamBeginCapture")
        for node in range(first_node, first_node + count):
            gpu.wait(lambda: gpu.add_node(node), b"cudaLaunchKernel")
        gpu.wait(lambda: None, b"cudaStreamEndCapture")
"""


def record(shell: Shell, source: str, python: str = sys.executable, **variables: object) -> Any:
    module = shell.folder / "torch/nn/modules/module.py"
    module.parent.mkdir(parents=True, exist_ok=True)
    module.write_text(MODULE)
    (shell.folder / "torch/__init__.py").touch()  # or an installed PyTorch would come first
    settings = QUIET | variables
    done = shell.run(python, shell.script(source), **settings)
    assert done.err == ""
    return done


def modules_of(stack: Any) -> list[tuple[str, str]]:
    return [(frame["function"], frame["file"]) for frame in stack["modules"]]


def test_nothing_is_added_when_it_is_off(shell: Shell) -> None:
    record(shell, LOOP + "    loop(0.5, [b'a', b'b']); capture(1, 3)", GPUPROBE_OPERATORS="off")
    assert shell.records("kernel") and not any(shell.records(kind) for kind in KINDS)


@pytest.mark.parametrize("operators", ["on", "off"])
def test_operators_without_stacks_get_a_notice(shell: Shell, operators: str) -> None:
    record(shell, LOOP + "    gpu.run()", GPUPROBE_STACKS="none", GPUPROBE_OPERATORS=operators)
    assert ("GPUPROBE_STACKS is none" in caveats(shell.report())) == (operators == "on")


def test_each_phase_gets_a_stack_at_every_launch_of_a_few_steps(shell: Shell) -> None:
    record(shell, LOOP + "    loop(1, [b'a', b'b', b'b', b'c']); loop(1, [b'a', b'd'])")
    inspections = shell.records("inspection")
    with_stack = {row["correlation"] for row in shell.records("stack") if row["python"]}
    launches = shell.records("call")
    assert len(inspections) == 2
    for inspection, step in zip(inspections, (4, 2), strict=True):
        inside = [row for row in launches if inspection["start"] < row["end"] < inspection["end"]]
        assert 2 * step <= len(inside) <= 70
        assert all(row["correlation"] in with_stack for row in inside)


def test_an_inspection_ends_with_a_pause_or_with_its_budget(shell: Shell) -> None:
    source = """
    gpu.wait(lambda: None, b"cudaStreamBeginCapture")
    recorder().gpuprobe_stop()
    time.sleep(0.3)
    recorder().gpuprobe_start()
    gpu.wait(lambda: None, b"cudaStreamBeginCapture")
    # The line of an instruction takes long to find at the end of a long function.
    exec("def long(depth):\\n" + " x = 1\\n" * 400 + " long(depth - 1) if depth else loop(4, [b'a'] * 50)")
    long(40)
    """
    record(shell, LOOP + source)
    paused, spent = shell.records("inspection")
    assert paused["end"] - paused["start"] < 0.3e9
    assert 0.6e9 < spent["end"] - spent["start"] < 3.9e9


def test_captured_nodes_have_their_calls_and_copies_their_originals(shell: Shell) -> None:
    source = """
    capture(10, 200)
    gpu.wait(lambda: [gpu.add_node(node + 1000, node) for node in range(10, 210)], b"cudaGraphInstantiate")
    """
    record(shell, LOOP + source)
    rows = shell.records("captured_node")
    launches = [row for row in shell.records("stack") if row["name"] == "cudaLaunchKernel"]
    assert [(row["node"], row["correlation"]) for row in rows if not row["original"]] == [
        (10 + place, row["correlation"]) for place, row in enumerate(launches)
    ]
    assert len(launches) == 200 and all(
        row["python"][1]["function"] == "capture" for row in launches
    )
    copies = [(row["node"], row["original"]) for row in rows if row["original"]]
    assert copies == [(node + 1000, node) for node in range(10, 210)]
    assert len(shell.records("inspection")) == 1


def test_nodes_without_ids_are_left_out(shell: Shell) -> None:
    record(shell, LOOP + "    capture(1, 3)", STANDIN_FAIL="cuptiGetGraphNodeId")
    assert shell.records("inspection") and not shell.records("captured_node")


@pytest.mark.parametrize("python", PYTHONS)
def test_modules_have_their_class_and_path(shell: Shell, python: str) -> None:
    source = """
    import weakref
    def work():
        gpu.run()
        time.sleep(0.001)
    inner = Net(first=Étage(), absent=None, **{"deuxième": Étage()})
    inner(work), inner(work)
    outer = Net(body=inner)
    outer(work), outer(work)
    # Another model is likely to get the same addresses.
    gone = weakref.ref(inner)
    del inner, outer
    assert gone() is None
    other = Net(a=Étage(), b=Étage())
    other(work), other(work)
    """
    record(shell, MODELS + source, python, GPUPROBE_STACKS="all")
    stacks = [modules_of(row) for row in shell.records("stack")]
    assert len(stacks) == 12 and stacks[0] == stacks[8] == [("Étage", ""), ("Net", "")]
    assert stacks[2:4] == [[("Étage", path), ("Net", "")] for path in ("first", "deuxième")]
    assert stacks[6] == [("Étage", "body.first"), ("Net", "body"), ("Net", "")]
    assert [stack[0][1] for stack in stacks[10:]] == ["a", "b"]


def test_a_model_on_another_thread_has_classes_only(shell: Shell) -> None:
    source = """
    import threading
    net = Net(first=Étage())
    thread = threading.Thread(target=lambda: [net(gpu.run) for _ in range(3)])
    thread.start(), thread.join()
    """
    record(shell, MODELS + source, GPUPROBE_STACKS="all")
    assert [modules_of(row) for row in shell.records("stack")] == [[("Étage", ""), ("Net", "")]] * 3


@pytest.mark.parametrize("version", ["2.99.0+cu130", "2.11.0a0+git12ab", "2.11.0"])
def test_an_unknown_pytorch_gets_stacks_and_a_notice(shell: Shell, version: str) -> None:
    """The last is a known release, in a library that lacks its functions."""
    folder = shell.folder / "torch/lib"
    folder.mkdir(parents=True)
    (folder.parent / "version.py").write_text(
        f"__all__ = ['__version__']\n__version__ = '{version}'\n"
    )
    for name in ("libtorch_cpu.so", "libtorch_python.so"):
        shutil.copy(FIXTURES / "libnvtx.so", folder / name)
    loads = f"    import ctypes, glob; list(map(ctypes.CDLL, glob.glob('{folder}/*')))\n"
    record(shell, loads + LOOP + "    loop(0.6, [b'a', b'b'])")
    assert f"only stacks: this build of PyTorch ({version}) is not known" in caveats(shell.report())
    assert shell.records("inspection") and not shell.records("operator")


@pytest.mark.parametrize("python", PYTHONS)
def test_samples_give_each_function_its_time(shell: Shell, python: str) -> None:
    source = """
    import threading
    def décode():
        end = time.monotonic() + 0.3
        while time.monotonic() < end: pass
    def read():
        yield
        time.sleep(0.6)
    gpu = Gpu()
    threading.Thread(target=time.sleep, args=[0.5]).start()
    gpu.run()
    décode()
    list(read())
    """
    record(shell, source, python)
    seconds: dict[Any, float] = collections.defaultdict(float)
    for row in shell.records("host_sample"):
        assert row["thread"] == row["pid"]
        seconds[tuple((each["function"], each["line"]) for each in row["python"])] += (
            row["ns"] / 1e9
        )
    assert 0.15 < seconds[("décode", 5), ("<module>", 12)] < 0.4
    assert 0.3 < seconds[("read", 8), ("<module>", 13)] < 0.7


@pytest.mark.parametrize("python", PYTHONS)
def test_a_constructor_that_python_has_optimised_adds_no_frame(shell: Shell, python: str) -> None:
    source = """
    gpu = Gpu()
    class Batch:
        def __init__(self):
            gpu.run()
            time.sleep(0.002)
    def load():
        for _ in range(200): Batch()
    load()
    """
    record(shell, source, python)
    for kind in ("stack", "host_sample"):
        stacks = [[each["function"] for each in row["python"]] for row in shell.records(kind)]
        inside = {tuple(each[each.index("__init__") :]) for each in stacks if "__init__" in each}
        assert ("__init__", "load", "<module>") in inside
        assert inside <= {("__init__", "load", "<module>"), ("__init__", "<module>")}


@pytest.mark.parametrize("python", PYTHONS)
def test_samples_are_true_while_threads_and_code_come_and_go(shell: Shell, python: str) -> None:
    source = """
    import threading
    gpu = Gpu()
    def even(depth): return depth and odd(depth - 1)
    def odd(depth): return depth and even(depth - 1)
    def work():
        gpu.run()
        for depth in range(300):
            exec(compile("even(depth)", "made", "exec"), globals(), {"depth": depth})
    end = time.monotonic() + 1.5
    while time.monotonic() < end:
        threads = [threading.Thread(target=work) for _ in range(3)]
        [thread.start() for thread in threads], [thread.join() for thread in threads]
    """
    record(shell, source, python)
    callers = {"even": {"odd", "<module>"}, "odd": {"even"}, "<module>": {"work"}}
    samples = [[each["function"] for each in row["python"]] for row in shell.records("host_sample")]
    assert sum("odd" in sample for sample in samples) > 5
    for sample in samples:
        for function, caller in zip(sample, sample[1:], strict=False):
            assert caller in callers.get(function, {caller}), sample


@pytest.fixture(scope="module")
def line_tables(tmp_path_factory: pytest.TempPathFactory) -> str:
    library = tmp_path_factory.mktemp("lines") / "lines.so"
    source = ROOT / "libgpuprobe/sources/attribution/line_tables.c"
    subprocess.run(
        ["cc", "-shared", "-fPIC", f"-I{ROOT}/libgpuprobe", source, "-o", library], check=True
    )
    return str(library)


@pytest.mark.parametrize("python", PYTHONS)
def test_lines_are_the_ones_that_python_gives(shell: Shell, python: str, line_tables: str) -> None:
    source = f"""
    import argparse, asyncio.base_events
    from ctypes import *
    class Table(Structure):
        _fields_ = [("minor", c_int), ("first", c_int), ("bytes", c_char_p), ("size", c_size_t)]
    ours = CDLL("{line_tables}").gp_line_at
    ours.argtypes = [Table, c_int64]
    sources = [open(each.__file__).read() for each in (argparse, asyncio.base_events)]
    codes = [compile(each, "", "exec") for each in [*sources, "f(" + "\\n" * 5000 + "x)"]]
    for code in codes:
        codes += [each for each in code.co_consts if isinstance(each, type(code))]
        data = code.co_linetable if sys.version_info >= (3, 10) else code.co_lnotab
        table = Table(sys.version_info[1], code.co_firstlineno, data, len(data))
        for at in range(0, len(code.co_code), 2):
            assert ours(table, at) == max(0, pythonapi.PyCode_Addr2Line(py_object(code), at))
    print(len(codes))
    """
    assert int(shell.run(python, shell.script(source)).out) > 200
