"""The inputs that each fuzzer starts from."""

import contextlib
import json
import re
import sqlite3
import struct
import subprocess

import spec_reader
import spec_writer
from foreign import Export, document, host, training
from made_up_kernels import H100, uncoalesced
from made_up_machine import Machine
from made_up_models import MAIN, Model, site_of
from made_up_ranks import Job
from made_up_tensors import GIB, MS, PYTHON, failing, kernels, level, live, trace_of
from programs import ROOT
from shell import RECORDINGS

NEXT_RANK = b"NEXT RANK"
SIDE_STREAM = (("id", 9), ("context", 1))
EAGER = "at::native::vectorized_elementwise_kernel"
OPERATORS = [
    ("aten::addmm", [[64], [8, 32], [32, 64], [], []], "float,float,float,Scalar,Scalar"),
    (
        "aten::cudnn_convolution",
        [[2, 3, 8, 8], [4, 3, 3, 3], [], [], [], []],
        "float,float,=1 1,=2 2,=1 1,=1",
    ),
    ("aten::cudnn_convolution_transpose", [[2, 4, 8, 8], [4, 3, 3, 3]], "float,float"),
    (
        "aten::convolution_backward",
        [[2, 4, 4, 4], [2, 3, 8, 8], [4, 3, 3, 3]] + [[]] * 8,
        "float,float,float,,=2 2,=1 1,=1 1,=0,=0 0,=1,=1 1 0",
    ),
    (
        "aten::_flash_attention_forward",
        [[32, 4, 64]] * 3 + [[3], [3]],
        "c10::Half,c10::Half,c10::Half,int,int",
    ),
    ("aten::native_layer_norm", [[8, 64], [], [64], [64]], "float,,float,float"),
    ("aten::native_dropout", [[8, 64]], "float"),
    ("aten::avg_pool2d", [[2, 4, 8, 8], [], [], []], "float,=2 2,=2 2,=0 0"),
    ("aten::_fused_adam_", [[[8], [64]]] * 4, "TensorList,TensorList,TensorList,TensorList"),
    ("aten::eq", [[8, 64], [8, 1]], "long int,long int"),
    ("aten::bmm", [[4, 8, 33], [4, 33, 8]], "c10::Half,c10::Half"),
    (
        "aten::_scaled_dot_product_flash_attention",
        [[2, 4, 16, 64]] * 3 + [[], []],
        "c10::BFloat16,c10::BFloat16,c10::BFloat16,Scalar,=1",
    ),
    ("aten::add", [[8, 64], [64], []], "float,float,Scalar"),
    ("aten::sum", [[8, 64], [], []], "float,=1,=0"),
    ("aten::max_pool2d_with_indices", [[2, 4, 8, 8], [], [], []], "float,=2 2,=2 2,=0 0"),
    ("aten::_foreach_add_", [[[8], [64]], [[8], [64]]], "TensorList,TensorList"),
]
COLLECTIVE = {"Collective name": "allgather", "dtype": "Half", "Group size": 2}
COLLECTIVE |= {"In msg nelems": 8, "Out msg nelems": 16, "Process Group Ranks": "[0, 1]"}
COLLECTIVE |= {"Process Group Name": "0", "Process Group Description": "default_pg"}
SMALL = [
    "predictions/awkward_shapes.py.zst",
    "ranks/all_to_all/trace.rank1.zst",
    "out_of_memory.py.zst",
    "allocate_in_loop.cu.zst",
    "slow_loader.py.zst",
    "graph.zst",
    "graph_stop.zst",
]
EVENTFUL = """
gpu = Gpu()
gpu.memory(gpu.now(), 4096, 1 << 20)
for step in range(8):
    with span("step"):
        gpu.run(b"_Z4axpyIfEvPT_")
        gpu.run(b"ncclDevKernel_AllReduce")
        gpu.copy(gpu.now(), gpu.now() + 5, UPLOAD, PAGEABLE, 1 << 20)
recorder().gpuprobe_stop()
recorder().gpuprobe_start()
gpu.unfinished(b"stuck")
gpu.wait(lambda: None, result=700)
"""


def with_collectives(shell):
    """One process with two GPUs, so that one file has kernels to match."""
    job = Job(2)
    for _ in range(4):
        job.ranks[0].compute(500)
        job.collective("AllGather", job.world, 64)
        job.exchange(job.world, 8)
    first, second = job.ranks
    for kind, row in second.events + second.state:
        if kind == "kernel":
            row["stream"] = (("device", 1), ("context", 2), ("id", 7))
        row.update(device=1, correlation=row.get("correlation", 0) and row["correlation"] + 100)
    first.hang("AllReduce", job.world, 64, us=1000)
    events, state = first.events + second.events, first.state + second.state
    return spec_writer.write(shell.folder / "seed.bin", events, state).read_bytes()


def attributed(shell):
    """Operators, with a view's stack, in an inspection that only some of the steps have."""
    model = Model()
    for inspects in (False, True, False, False, False):
        with model.inspection() if inspects else contextlib.nullcontext():
            model.forward(layers=1)
            with model.module("net", "Net", 9), model.operator("aten::slice", None, 99, True):
                model.compute(1000)
            model.backward()
    return model.write(shell).read_bytes()


def with_slow_step(data):
    """Marks the middle of the latest frame that has events as a slow step."""
    labels = re.finditer(re.escape(struct.pack("<I", spec_reader.LABEL)), data)
    first, last = max(struct.unpack_from("<QQ", data, label.start() + 16) for label in labels)
    times = [first + (last - first) * tenths // 10 for tenths in (5, 7, 1, 4)]
    mark = struct.pack("<8s6QII32s", b"slowstep", *times[:2], 1000, *times[2:], 3, 1, 0, b"")
    return data[:4096] + struct.pack("<II", spec_reader.GAP, len(mark)) + mark + data[4096:]


def on_an_h100(shell, model):
    card = H100 | {"name": "NVIDIA H100 80GB HBM3", "clock_khz": 1_980_000}
    state = [("device", card), *PYTHON, ("meta", {"key": "operators", "value": "on"})]
    return spec_writer.write(shell.folder / "seed.bin", model.events, state).read_bytes()


def with_event_waits(shell):
    """Steps that can be simulated, with a product, a second stream, copies and each kind of wait."""
    model = Model()

    def wait(name, action, event, stream):
        model.call(name, with_stack=True)
        which = {"thread": MAIN, "correlation": model.calls, "action": action}
        model.add("dependency", time=model.at(2), event=event, stream=stream, **which)
        model.now += 5

    def step():
        model.add("nvtx", time=model.at(), thread=MAIN, action=0, name="step")
        model.call("cudaMemcpyAsync")
        upload = {"direction": 1, "from_memory": 1, "bytes": 1 << 20, "correlation": model.calls}
        model.add("copy", start=model.at(3), end=model.at(90), stream=SIDE_STREAM, **upload)
        model.now += 95
        wait("cudaEventRecord", 1, 4096, 9)
        wait("cudaStreamWaitEvent", 2, 4096, 7)
        with model.frame("train.py", "step", 11), model.module("net", "Net", 70):
            with model.module("net.head", "Linear", 30):
                model.apply("aten::mm", [[4096, 1001], [1001, 1024]], "sm80_xmma_gemm_f32f32", 400)
            for name in ("gelu", "add"):
                model.apply(f"aten::{name}", [[4096, 1024]], f"{EAGER}<{name}>", 50)
            model.run("at::native::multi_tensor_apply_kernel<PointwiseOp, divides>", 50)
            model.run("ncclDevKernel_AllReduce", 30)
            wait("cudaEventSynchronize", 3, 4096, 0)
            wait("cudaStreamSynchronize", 4, 0, 7)
            model.compute(1000)
        model.add("nvtx", time=model.at(), thread=MAIN, action=1)
        model.now += 1

    for inspects in (False, False, True, True, False, False, False, False, False):
        with model.inspection() if inspects else contextlib.nullcontext():
            step()
    return on_an_h100(shell, model)


def with_operators_inputs(shell):
    """An operator of each kind whose work follows from its inputs."""
    model = Model()
    with model.inspection():
        for name, shapes, types in OPERATORS:
            with model.operator(name):
                model.events[-1][1].update(shapes=str(shapes), types=types)
                model.run(f"{name[6:]}_kernel", 100)
    return on_an_h100(shell, model)


def with_operators_in_ranges(shell):
    """As torch.autograd.profiler.emit_nvtx() names them."""
    model = Model()
    name = "aten::mm, seq = 3, op_id = 4, sizes = [[8, 64], [64, 8]]"
    model.add("nvtx", time=model.at(), thread=MAIN, action=0, name=name)
    model.run("gemm", 100)
    model.add("nvtx", time=model.at(), thread=MAIN, action=1)
    return model.write(shell).read_bytes()


def with_captured_graph(shell):
    model = Model()
    graph = model.capture(lambda: model.forward(layers=1))
    for _ in range(5):
        model.replay(graph)
    return model.write(shell).read_bytes()


def with_leak(shell):
    rows = kernels(30)
    for tenth in range(1, 13):
        time, grown = tenth * 100 * MS, tenth * GIB
        rows += [
            level(time, GIB + grown, 2 * GIB + grown),
            ("allocation", {"time": time, "address": grown, "bytes": GIB, "memory": 3}),
            ("tensor_growth", live(time, GIB, ("train.py", "step", 55))[1]),
        ]
    rows += [("tensor_snapshot", {"time": time, "allocated": grown}), live(time, grown)]
    return trace_of(shell, rows).read_bytes()


def with_every_kind(shell):
    """A row of each kind, so that a new kind is fuzzed before anyone writes a seed for it."""
    model = Model()
    model.step()
    given = {"TEXT": "graphs", "SHAPE": (("name", "k"),), "STREAM": SIDE_STREAM}
    given |= {"SITE": site_of([("train.py", "step", 11)]), "END": model.at(10)}
    rows = {"DEFINITION": [], "STATE": [], "EVENT": model.events}
    for kind, (role, fields) in spec_writer.SCHEMAS.items():
        row = {name: given.get(coding, 1) for name, coding in fields}
        rows[role].append((kind, row | ({fields[0][0]: model.at()} if role == "EVENT" else {})))
    return spec_writer.write(shell.folder / "seed.bin", rows["EVENT"], rows["STATE"]).read_bytes()


def ranks(shell, hangs):
    """Three on two hosts. One is late in each step, and may never call the last collective."""
    job = Job(3)
    job.ranks[2].meta["host"], job.ranks[2].offset = "other", 300
    for _ in range(7):
        job.ranks[1].idle(2000)
        for rank in job.ranks:
            rank.compute(1000)
        job.collective("AllReduce", job.world, 1 << 20)
        job.send((0, 2), 0, 1, 4096)
    if hangs:
        job.ranks[0].hang("AllReduce", job.world, 64)
        job.ranks[1].linger(5e6)
        job.ranks[2].hang("Recv", (0, 2), 64, peer=0)
    return [path.read_bytes() for path in sorted(job.write(shell.folder).iterdir())]


def written_jobs(shell):
    """The files of each job. Each has one frame, which is not compressed and has no checksum."""
    uncoalesced(shell, launches=30)
    with_stalls = shell.trace.read_bytes()
    shell.trace.unlink()
    makers = (attributed, with_collectives, with_event_waits, with_captured_graph, with_leak)
    makers += (with_operators_inputs, with_operators_in_ranges, with_every_kind)
    singles = [with_stalls, failing(shell, 50, 78, 1).read_bytes()]
    singles += [make(shell) for make in makers]
    return [[data] for data in singles] + [ranks(shell, False), ranks(shell, True)]


def recorded(shell):
    shell.python(EVENTFUL, RANK=0, WORLD_SIZE=1)
    return shell.trace.read_bytes()


def rings(shell):
    written = [NEXT_RANK.join(files) for files in written_jobs(shell)]
    eventful = recorded(shell)
    real = [(RECORDINGS / name).read_bytes()[:30_000] for name in SMALL]
    return [*written, eventful, with_slow_step(eventful), *real]


def contents_of(data):
    return [
        subprocess.check_output(["zstd", "-dc"], input=data[offset : offset + size])
        for _, offset, size in spec_reader.frames_of(data)
    ]


def frames(shell):
    written = [
        NEXT_RANK.join(content for data in files for content in contents_of(data))
        for files in written_jobs(shell)
    ]
    whole = [recorded(shell), *((RECORDINGS / name).read_bytes() for name in SMALL)]
    return written + [each for data in whole for each in contents_of(data) if len(each) < 1 << 14]


def torch_step(machine):
    """It has every field that is read of an operator, a wait, a collective and an allocation."""
    with machine.inside("python_function", "nn.Module: Linear_0"):
        for name, shapes, types in OPERATORS[:2]:
            with machine.inside("cpu_op", name):
                machine.launch(f"{name[6:]}_kernel", 100)
            values = ["", "", "[1, 1]", "[2, 2]", "[1, 1]", "1", "False"]
            inputs = {"Input Dims": shapes, "Input type": types.split(",")}
            machine.events[-1]["args"] |= inputs | {"Concrete Inputs": values, "Sequence number": 1}
    machine.wait(9, machine.record(7))
    machine.launch("ncclDevKernel_AllGather", 50, 9)
    machine.events[-1]["args"] |= COLLECTIVE | {"Seq": len(machine.step_ends)}
    with machine.inside("python_function", "train.py(9): main"):
        machine.sync(9)
    memory = {"Device Type": 1, "Device Id": 0, "Bytes": 512, "Total Reserved": 1 << 21}
    machine.events.append(host("", "[memory]", machine.now, 0, **memory) | {"ph": "i"})


def torch_traces(shell):
    one, several = (Machine().run(torch_step, steps).events for steps in (1, 4))
    jobs = [[document(training(3), 1)], [one], [document(several)]]
    jobs += [[document(one, rank) for rank in range(2)]]
    return [NEXT_RANK.join(json.dumps(content).encode() for content in job) for job in jobs]


def shrunk(path):
    with sqlite3.connect(path, isolation_level=None) as database:
        database.executescript("PRAGMA page_size = 512; VACUUM")
    return path.read_bytes()


def nsys_exports(shell):
    export = Export()
    export.nvtx("step", 500, 5000)
    export.call("cudaLaunchKernel_v7000", 1000, 2000, 1)
    export.kernel("first", 3000, 4001, 1)
    with_waits = Machine().run(torch_step, 4).export(shell)
    return [shrunk(export.write(shell.folder / "seed.sqlite")), shrunk(with_waits)]


def settings(shell):
    """In the order of GP_SETTINGS."""
    return [
        b"~/%h/%r.%p.zst\n1.5 GiB\n'3'\n3x\nall\na=b\nabc\nalways-on\n5min\n30s\nstep\n2\nall\n1ms\n"
        b"10s\nauto\n64M\nsampled\n0\n/lib\ngeneric\n10\xc2\xb5s\r\nstress\nno\nall\nON"
    ]


def cubins(shell):
    return [path.read_bytes() for path in sorted((ROOT / "tests" / "cubins").glob("*.cubin"))]


def changes(shell):
    shell.trace.write_bytes(with_event_waits(shell))
    flags = [
        "--kernel=gelu=2x\n--operator=aten::mm = 1.5\n--module=Net=3X\n--format=json",
        "--family=matrix-product=0.5x\n--host=2x\n--network=1e2\n--no-sync=train.py:11",
        "--graph\n--pinned\n--overlap-copies\n--no-sync\n--gpu=A100 80GB",
        "--fix=host-bound\n--phase=steady\n--from=1us\n--to=1.5s\n--no-straggler",
    ]
    return [f"my_*_exchange, pus?_[0-9]\n2.5x\nall\n{each}".encode() for each in flags]
