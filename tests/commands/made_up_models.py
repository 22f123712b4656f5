"""A PyTorch job of known structure, as the recorder would write it. It keeps its own account of the
GPU time of each operator and module."""

import collections
import contextlib

from spec_writer import STREAM, write

MAIN, AUTOGRAD = 4242, 4243
CALL_MODULE = ("/env/site-packages/torch/nn/modules/module.py", "_call_impl", 1700)
MODEL = "/env/site-packages/zoo/model.py"
TWO_FLOATS = "float,float"


def site_of(frames):
    site = None
    for file, function, line in frames:
        site = (("caller", site), ("file", file), ("function", function), ("line", line))
    return site


class Model:
    """The host and the GPU keep in step. Times are microseconds."""

    def __init__(self, unplaced=0):
        """So many of the first kernels are left out of the modules' account."""
        self.unplaced = unplaced
        self.events, self.now, self.calls, self.sequence = [], 1000.0, 0, 0
        self.thread, self.stream, self.inspected, self.capturing = MAIN, STREAM, False, None
        self.frames, self.modules, self.operators, self.tape = [], [], [], []
        self.operator_ns, self.module_ns = collections.Counter(), collections.Counter()
        self.operator_calls = collections.Counter()

    def at(self, after=0):
        return 1_750_000_000_000_000_000 + round((self.now + after) * 1000)

    def add(self, kind, **row):
        self.events.append((kind, row))

    @contextlib.contextmanager
    def inspection(self):
        start, self.inspected = self.at(), True
        yield
        self.inspected = False
        self.add("inspection", start=start, end=self.at())

    @contextlib.contextmanager
    def frame(self, file, function, line):
        self.frames.append((file, function, line))
        yield
        self.frames.pop()

    @contextlib.contextmanager
    def module(self, path, kind, line):
        self.modules.append((path, kind, 0))
        with self.frame(*CALL_MODULE), self.frame(MODEL, "forward", line):
            yield
        self.modules.pop()

    @contextlib.contextmanager
    def operator(self, name, shapes=None, sequence=0, with_stack=False):
        where = {"thread": self.thread, "depth": len(self.operators)}
        if self.inspected:
            inputs = {"shapes": str(shapes), "types": TWO_FLOATS} if shapes else {}
            self.add("operator", time=self.at(), name=name, sequence=sequence, **inputs, **where)
            self.now += 4
        self.operators.append(name)
        self.operator_calls[name] += 1
        self.now += 0.1
        yield
        self.operators.pop()
        if self.inspected:
            stacks = {"python": site_of(self.frames), "modules": site_of(self.modules)}
            self.add("operator", time=self.at(), **where, **stacks if with_stack else {})
        self.now += 0.1

    def call(self, name, with_stack=False):
        self.calls += 1
        which = {"thread": self.thread, "name": name, "correlation": self.calls}
        self.add("call", start=self.at(), end=self.at(2), **which)
        if self.inspected or with_stack:
            stacks = {"python": site_of(self.frames), "modules": site_of(self.modules)}
            self.add("stack", time=self.at(), **stacks, **which)

    def execute(self, name, us, blocks, operator, modules, **more):
        shape = (("name", name), ("grid_x", blocks), ("grid_y", 1), ("grid_z", 1), ("block_x", 128))
        times = {"start": self.at(3), "end": self.at(3 + us)}
        self.add("kernel", stream=self.stream, correlation=self.calls, shape=shape, **times, **more)
        self.now += us + 3
        self.operator_ns[operator] += us * 1000
        if self.unplaced and not self.inspected:
            self.unplaced -= 1
            return
        self.module_ns.update({path: us * 1000 for path, _, _ in modules})

    def run(self, name, us, blocks=132, modules=None, with_stack=False):
        self.call("cudaLaunchKernel", with_stack)
        operator = self.operators[-1] if self.operators else None
        work = (name, us, blocks, operator, list(modules or self.modules))
        if self.capturing is None:
            self.execute(*work)
            return
        self.capturing.append(work)
        self.add("captured_node", time=self.at(1), node=len(self.capturing), correlation=self.calls)
        self.now += 3

    def download(self, size, us):
        self.call("cudaMemcpyAsync")
        times = {"start": self.at(3), "end": self.at(3 + us)}
        self.add("copy", stream=STREAM, correlation=self.calls, bytes=size, direction=2, **times)
        self.now += us + 3

    def capture(self, work):
        self.capturing = []
        with self.inspection():
            work()
        graph, self.capturing = self.capturing, None
        for node in range(1, len(graph) + 1):
            self.add("captured_node", time=self.at(), node=1000 + node, original=node)
        self.now += 10
        return graph

    def replay(self, graph):
        self.call("cudaGraphLaunch")
        for node, work in enumerate(graph, 1001):
            self.execute(*work, graph=1, node=node)

    def apply(self, name, shapes, kernel, us, blocks=132, completed=False):
        """An operator whose backward function takes twice as long."""
        self.sequence += 1
        with self.operator(name, shapes, self.sequence):
            self.run(kernel, us, blocks)
            if completed:
                self.run("splitKreduce_kernel", 2, blocks)
        self.tape.append((name, shapes, kernel, us, blocks, self.sequence, list(self.modules)))

    def linear(self, path, rows, columns, us):
        """Its kernel depends on its size, as cuBLAS's does, but its grid does not."""
        with self.module(path, "Linear", 30), self.operator("aten::linear"):
            shapes = [[rows, 64], [64, columns]]
            self.apply("aten::mm", shapes, f"nvjet_tst_{rows % 3}x8", us, completed=rows % 7 == 0)

    def forward(self, rows=64, layers=6):
        with self.frame("train.py", "step", 11), self.module("net", "Net", 70):
            with self.module("net.embed", "Embedding", 10):
                self.apply("aten::embedding", [[rows]], "indexSelectLargeIndex", 10, rows)
            for layer in range(layers):
                path = f"net.layers.{layer}"
                with self.module(path, "Block", 50):
                    with self.module(f"{path}.norm", "LayerNorm", 20):
                        self.apply("aten::layer_norm", [[rows, 64]], "layer_norm_kernel", 10, rows)
                    self.linear(f"{path}.up", rows, 256, 40 + 10 * layer)
                    self.apply("aten::gelu", [[rows, 256]], "gelu_kernel", 15, 4 * rows)
                    self.linear(f"{path}.down", rows, 32, 30)
            self.linear("net.head", rows, 1000, 100)

    def backward(self):
        self.thread = AUTOGRAD
        for name, shapes, kernel, us, blocks, sequence, modules in reversed(self.tape):
            function = f"autograd::engine::evaluate_function: {name[6:].title()}Backward0"
            product = name == "aten::mm"
            inner = name if product else f"{name}_backward"
            with self.operator(function, sequence=sequence), self.operator(inner, shapes):
                self.run(kernel if product else f"{kernel}_backward", 2 * us, blocks, modules)
        self.thread, self.tape = MAIN, []

    def step(self, rows=64):
        self.forward(rows)
        self.backward()
        adam = self.frame("/env/site-packages/torch/optim/adam.py", "step", 200)
        with self.frame("train.py", "step", 13), adam, self.operator("aten::_fused_adam_"):
            self.run("multi_tensor_apply_kernel<FusedAdamMathFunctor>", 50)

    def steps(self, count, rows=lambda: 64):
        for _ in range(count):
            self.step(rows())

    def compute(self, us, *frames):
        """The host is in Python, and is sampled each millisecond."""
        for at in range(500, us, 1000):
            python = site_of([*self.frames, *frames])
            self.add("host_sample", time=self.at(at), thread=MAIN, python=python, ns=1_000_000)
        self.now += us

    def write(self, shell, name="model.zst"):
        state = [("meta", {"key": "python", "value": "3.12.0"})]
        state += [("meta", {"key": "operators", "value": "on"})]
        return write(shell.folder / name, self.events, state)


def training(before=10, inspected=2, after=20, rows=lambda: 64):
    """Its first three kernels have too few before them to be placed."""
    model = Model(unplaced=3 if before else 0)
    model.steps(before, rows)
    with model.inspection():
        model.steps(inspected, rows)
    model.steps(after, rows)
    return model
