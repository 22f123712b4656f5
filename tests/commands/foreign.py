"""Writes small traces as torch.profiler and Nsight Systems do, and finds the real ones."""

import json
import os
import sqlite3
from pathlib import Path

import pytest

EPOCH = 1_751_410_836_000_000_000
PID = 4242
H100 = {
    "id": 0,
    "name": "NVIDIA H100 80GB HBM3",
    "totalGlobalMem": 85_018_279_936,
    "computeMajor": 9,
    "computeMinor": 0,
    "warpSize": 32,
    "numSms": 132,
}


def real(name):
    folder = os.environ.get("GPUPROBE_TRACES")
    if not folder:
        pytest.skip("GPUPROBE_TRACES does not name the folder of real traces")
    return Path(folder) / name


def host(category, name, ts, dur, tid=PID, pid=PID, **args):
    """Times are microseconds."""
    return {
        "ph": "X",
        "cat": category,
        "name": name,
        "pid": pid,
        "tid": tid,
        "ts": ts,
        "dur": dur,
        "args": args,
    }


def gpu(category, name, ts, dur, correlation, stream=7, **args):
    where = {"device": 0, "context": 1, "stream": stream, "correlation": correlation}
    return host(category, name, ts, dur, stream, 0, **where, **args)


def kernel(name, ts, dur, correlation=0, shared=0):
    shape = {
        "grid": [264, 2, 1],
        "block": [128, 1, 1],
        "registers per thread": 32,
        "shared memory": shared,
        "est. achieved occupancy %": 0,
    }
    return gpu("kernel", name, ts, dur, correlation, **shape)


def call(name, ts, dur, correlation, **where):
    return host("cuda_runtime", name, ts, dur, correlation=correlation, **where)


def training(steps=4, at=1000, pid=PID):
    """Steps of 1 ms, each with 100 µs of gemm, 30 of relu, an upload and a fill, out of order."""
    operators, rest = [], []
    for step in range(steps):
        t, c = at + 1000 * step, 10 * step + 1
        where = {"pid": pid, "tid": pid}
        operators += [
            host("user_annotation", f"ProfilerStep#{step}", t, 1000, **where),
            host("cpu_op", "aten::linear", t + 10, 50, **where),
            host("cpu_op", "aten::addmm", t + 10, 40, **where),
            host("cpu_op", "aten::relu", t + 60, 20, **where),
        ]
        rest += [
            kernel("gemm", t + 30, 100, c, shared=200 << 10),
            call("cudaLaunchKernel", t + 20, 5, c, **where),
            kernel("relu", t + 130, 30, c + 1),
            call("cudaLaunchKernel", t + 60, 5, c + 1, **where),
            gpu("gpu_memcpy", "Memcpy HtoD (Pageable -> Device)", t + 210, 20, c + 2, bytes=4096),
            call("cudaMemcpyAsync", t + 200, 5, c + 2, **where),
            gpu("gpu_memset", "Memset (Device)", t + 310, 2, c + 3, bytes=64),
            call("cudaMemsetAsync", t + 300, 5, c + 3, **where),
            gpu("gpu_user_annotation", f"ProfilerStep#{step}", t + 30, 282, 0),
            {"ph": "s", "id": c, "pid": pid, "tid": pid, "ts": t + 20, "cat": "ac2g"},
        ]
    return operators + rest[::-1]


def document(events, rank=None, world=2, **more):
    ranks = {} if rank is None else {"distributedInfo": {"rank": rank, "world_size": world}}
    top = {"schemaVersion": 1, "deviceProperties": [H100], **ranks, "traceEvents": events}
    return top | {"baseTimeNanoseconds": EPOCH} | more


def write_torch(path, events, **more):
    path.write_text(json.dumps(document(events, **more)))
    return path


def process(pid):
    return 1 << 48 | pid << 24


class Export:
    """Tables have only the columns that their rows were given, as older exports have fewer."""

    def __init__(self):
        self.tables = {"TARGET_INFO_SESSION_START_TIME": [{"utcEpochNs": EPOCH}]}
        self.strings = {}

    def string(self, text):
        return self.strings.setdefault(text, len(self.strings))

    def add(self, table, **row):
        self.tables.setdefault(table, []).append(row)

    def on_gpu(self, kind, start, end, correlation=None, pid=PID, **more):
        where = {"globalPid": process(pid), "deviceId": 0, "contextId": 1, "streamId": 7}
        row = {"start": start, "end": end, "correlationId": correlation} | where | more
        self.add(f"CUPTI_ACTIVITY_KIND_{kind}", **row)

    def kernel(self, name, start, end, correlation=None, **more):
        shape = {"gridX": 264, "gridY": 1, "gridZ": 1, "blockX": 128, "blockY": 1, "blockZ": 1}
        shape |= {"demangledName": self.string(name), "registersPerThread": 32}
        self.on_gpu("KERNEL", start, end, correlation, **shape, **more)

    def on_host(self, table, start, end, pid=PID, tid=None, **more):
        self.add(table, start=start, end=end, globalTid=process(pid) | (tid or pid), **more)

    def call(self, name, start, end, correlation, **more):
        more |= {"nameId": self.string(name), "correlationId": correlation}
        self.on_host("CUPTI_ACTIVITY_KIND_RUNTIME", start, end, **more)

    def nvtx(self, text, start, end, kind=59, **more):
        self.on_host("NVTX_EVENTS", start, end, text=text, eventType=kind, **more)

    def write(self, path, script=""):
        database = sqlite3.connect(path)
        database.executescript("PRAGMA synchronous = OFF; BEGIN")
        database.execute("CREATE TABLE StringIds (id INTEGER PRIMARY KEY, value TEXT)")
        database.executemany(
            "INSERT INTO StringIds VALUES (?, ?)", [(n, text) for text, n in self.strings.items()]
        )
        for table, rows in self.tables.items():
            columns = sorted({column for row in rows for column in row})
            database.execute(f"CREATE TABLE {table} ({', '.join(columns)})")
            database.executemany(
                f"INSERT INTO {table} VALUES ({', '.join('?' * len(columns))})",
                [[row.get(column) for column in columns] for row in rows],
            )
        database.executescript(script)
        database.close()
        return path


def refusal(shell, *arguments, **variables):
    done = shell.dump(*arguments, status=2, **variables)
    assert done.out == "" and done.err.count("\n") == 1
    return done.err


def totals(report):
    return {row["name"]: (row["count"], row["total_ns"]) for row in report["kernels"]}


def by_path(report):
    return {row["path"]: row for row in report["regions"]}
