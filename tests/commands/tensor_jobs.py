"""A made-up training job whose tensors come from a library, and what its report must say. The
library is a stand-in for PyTorch's allocator, or drives the real one."""

from pathlib import Path
from typing import Any

from shell import QUIET, Shell

MIB = 1 << 20

FRAMEWORK = {
    "__init__.py": "",
    "nn/modules/module.py": """
class Module:
    def _wrapped_call_impl(self, *arguments):
        return self.forward(*arguments)

    __call__ = _wrapped_call_impl
""",
    "optim/adam.py": """
class Adam:
    state = None

    def step(self, tensor):
        self.state = self.state or tensor(48 << 20)
        tensor(12 << 20)
""",
    "tensor.py": """
import ctypes, sys
ctypes.CDLL("libcupti.so.13", ctypes.RTLD_GLOBAL)
library = ctypes.CDLL(sys.argv[1], ctypes.RTLD_GLOBAL)
library.tensor_new.restype = ctypes.c_void_p
library.tensor_free.argtypes = [ctypes.c_void_p]

class Tensor:
    def __init__(self, size):
        self.address = library.tensor_new(ctypes.c_size_t(size))
        if not self.address:
            raise MemoryError

    def __del__(self, free=library.tensor_free):
        if self.address:
            free(self.address)
""",
}

MODEL = """
    import threading
    from torch.nn.modules.module import Module
    from torch.optim.adam import Adam
    from torch.tensor import Tensor
    MIB, gpu = 1 << 20, Gpu()
    class Layer(Module):
        def __init__(self):
            self._modules, self.weight = {}, Tensor(12 * MIB)  # weights
        def forward(self, size):
            gpu.run(b"layer")
            return Tensor(size)  # activations
    class Net(Module):
        def __init__(self):
            self._modules = {"0": Layer(), "1": Layer()}
        def forward(self, size):
            return [layer(size) for layer in self._modules.values()]
    def in_backward(gradients):
        ctypes.CDLL(None).prctl(15, b"pt_autograd_0")
        gradients.append(Tensor(24 * MIB))
    model, optimizer, gradients = Net(), Adam(), []
    thread = threading.Thread(target=in_backward, args=[gradients])
    thread.start(); thread.join()
    def step(size):
        outputs = model(size)
        optimizer.step(Tensor)
        for name in (b"a", b"b", b"c"):
            gpu.run(name)
        time.sleep(0.01)
        return outputs
"""

OUTGROWS_THE_CARD = """
    for _ in range(30):
        step(20 * MIB)
    try:
        step(600 * MIB)
    except MemoryError:
        pass
"""


def record(shell: Shell, python: str, library: Path, loop: str, **variables: object) -> Any:
    packages = shell.folder / "site-packages"
    for name, source in FRAMEWORK.items():
        (packages / "torch" / name).parent.mkdir(parents=True, exist_ok=True)
        (packages / "torch" / name).write_text(source)
    settings = {"GPUPROBE_OPERATORS": "on", "PYTHONPATH": f"{packages}:{shell.base['PYTHONPATH']}"}
    done = shell.run(python, shell.script(MODEL + loop), library, **QUIET | settings | variables)
    assert "gpuprobe" not in done.err
    return shell.report()


def check_failure(shell: Shell, report: Any) -> None:
    """Of OUTGROWS_THE_CARD, whose second layer does not fit."""
    tensors = report["devices"][0]["memory"]["tensors"]
    failure, activations = tensors["at_failure"], shell.line_of("# activations")
    assert (tensors["failures"], tensors["peak_allocated_bytes"]) == (1, 696 * MIB)
    assert 696 * MIB <= failure["reserved_bytes"] == 1024 * MIB - failure["device_free_bytes"]
    assert (failure["requested_bytes"], failure["site"]["line"]) == (600 * MIB, activations)
    assert failure["kinds"] == {
        "weights": 24 * MIB,
        "gradients": 24 * MIB,
        "optimizer_state": 48 * MIB,
        "activations": 600 * MIB,
        "other": 0,
    }
    lines = {row["site"]["line"]: (row["bytes"], row["count"]) for row in failure["lines"]}
    assert lines[activations] == (600 * MIB, 1)
    assert lines[shell.line_of("# weights")] == (24 * MIB, 2)
    modules = [(row["path"], row["class"], row["bytes"]) for row in failure["modules"]]
    assert modules == [("0", "Layer", 612 * MIB), ("1", "Layer", 12 * MIB)]
    finding = report["findings"][0]
    assert (finding["id"], finding["site"]["line"]) == ("out-of-memory", activations)
    assert failure["shortage"] == "full" and "checkpointing" in finding["advice"]
