"""A fleet of runs, as the recorder would write them, and the answers that were planted in it.

Three teams each have a job that loses time to one cause. One commit slows one job. A fourth job
runs on two hosts at a time, and one host is late in most of its runs.
"""

import collections
import random
import statistics
from dataclasses import dataclass

import pytest
from spec_writer import STREAM, write

MS, HOUR = 10**6, 3.6e12
EPOCH, THREAD, STEPS = 1_750_000_000 * 10**9, 4242, 6
COMMITS = ["f00d001", "0ddba11", "c0ffee3", "5eed004"]  # in the order of time, and of no name
SLOWER_FROM, SLOWER_BY = 2, 30 * MS
HOSTS, BAD_HOST, LATE_BY, MOVING = [f"node{n}" for n in range(10)], "node7", 40 * MS, 5 * MS
ALL_REDUCE = "ncclDevKernel_AllReduce_Sum_f32_RING_LL"


@dataclass(frozen=True)
class Job:
    team: str
    name: str
    cause: str
    idle_ns: int
    operators: tuple  # of a name, its kernel and that kernel's time
    ranks: int = 1


JOBS = [
    Job("vision", "resnet", "host", 50 * MS, (("aten::conv2d", "conv", 70 * MS), ("aten::relu", "relu", 9 * MS))),
    Job("speech", "asr", "allocation", 20 * MS, (("aten::mm", "gemm", 80 * MS), ("aten::relu", "relu", 6 * MS))),
    Job("=ads", "ranker", "sync", 10 * MS, (("aten::mm", "gemm", 40 * MS), ("aten::add", "add", 3 * MS))),
    Job("language", "llm", "communication", 0, (("aten::mm", "gemm", 90 * MS), ("aten::add", "add", 4 * MS)), 2),
]  # fmt: skip
CALLS = {"allocation": "cudaMalloc", "sync": "cudaStreamSynchronize"}


# Those that the queries read.
TABLES = ["devices", "operators", "kernel_groups", "steps", "steady", "ranks", "communication"]


class Rank:
    """The host and the GPU keep in step, and a launch takes a microsecond."""

    def __init__(self, now):
        self.events, self.now, self.calls = [], now, 0

    def call(self, name, ns):
        self.calls += 1
        row = {"thread": THREAD, "name": name, "correlation": self.calls}
        self.events.append(("call", {"start": self.now, "end": self.now + ns, **row}))
        self.now += ns

    def kernel(self, name, ns):
        self.call("cudaLaunchKernel", 1000)
        shape = (("name", name), ("grid_x", 999), ("grid_y", 1), ("grid_z", 1), ("block_x", 128))
        row = {"stream": STREAM, "correlation": self.calls, "shape": shape}
        self.events.append(("kernel", {"start": self.now, "end": self.now + ns, **row}))
        self.now += ns

    def operator(self, name, kernel, ns):
        """As torch.autograd.profiler.emit_nvtx marks it."""
        self.range(f"{name}, op_id = {self.calls}, sizes = [[64]]", 1)
        self.now += 100
        self.kernel(kernel, ns)
        self.range(None, 1, self.now - ns + 1)

    def range(self, name, depth, time=None):
        row = {"action": 0 if name else 1, "thread": THREAD, "id": depth, "name": name}
        self.events.append(("nvtx", {"time": time or self.now, **row}))

    def step(self, job, extra_ns, waiting_ns):
        self.range("step", 0)
        (name, kernel, ns), second = job.operators
        self.operator(name, kernel, ns + extra_ns)
        if job.cause in CALLS:
            self.call(CALLS[job.cause], job.idle_ns)
        else:
            self.now += job.idle_ns
        self.operator(*second)
        if job.ranks > 1:
            self.kernel(ALL_REDUCE, MOVING + waiting_ns)
        self.range(None, 0)


class Fleet:
    """It keeps its own account of what it writes."""

    def __init__(self, folder, count):
        self.count, self.dice = count, random.Random(21)
        self.runs, self.lost, self.busy = (collections.Counter() for _ in range(3))
        self.operator_ns, self.kernel_ns = collections.Counter(), collections.Counter()
        self.visits, self.late = collections.Counter(), collections.Counter()
        self.commit_runs, self.step_ns = collections.Counter(), collections.defaultdict(list)
        for number in range(count):
            # One run in ten has two ranks.
            self.add_run(folder, number, JOBS[3 if number % 10 == 9 else number % 10 % 3])

    def choose_hosts(self, job):
        hosts = self.dice.sample(HOSTS, job.ranks)
        if job.ranks == 1:
            return hosts, None
        self.visits.update(hosts)
        bad_luck = self.dice.random() < (0.9 if BAD_HOST in hosts else 0.1)
        late = (BAD_HOST if BAD_HOST in hosts else hosts[0]) if bad_luck else None
        self.late.update([late] if late else [])
        return hosts, late

    def add_run(self, folder, number, job):
        place = number * len(COMMITS) // self.count
        slower = SLOWER_BY * (job.name == "asr" and place >= SLOWER_FROM)
        hosts, late = self.choose_hosts(job)
        self.runs[job.team] += 1
        self.commit_runs[job.name, COMMITS[place]] += 1
        work = sum(ns for _, _, ns in job.operators) + slower
        shared = (MOVING + LATE_BY * bool(late)) * (job.ranks > 1)
        self.step_ns[job.name, COMMITS[place]].append(work + job.idle_ns + shared)
        folder = folder / job.name / COMMITS[place]
        folder.mkdir(parents=True, exist_ok=True)
        for index, host in enumerate(hosts):
            extra = slower + LATE_BY * (host == late)
            waiting = LATE_BY * (late not in (None, host))
            rank = Rank(EPOCH + number * 600 * 10**9)
            for _ in range(STEPS):
                rank.step(job, extra, waiting)
            self.account(job, extra, waiting)
            meta = {"labels": f" Team={job.team}, job={job.name}", "commit": COMMITS[place]}
            meta |= {"host": host, "rank": str(index), "world_size": str(job.ranks)}
            state = [("meta", {"key": key, "value": value}) for key, value in meta.items()]
            state.append(("device", {"name": "Made-up GPU", "uuid": f"GPU-{host}"}))
            write(folder / f"{number}.rank{index}.zst", rank.events, state)

    def account(self, job, extra_ns, waiting_ns):
        for place, (name, kernel, ns) in enumerate(job.operators):
            total = STEPS * (ns + extra_ns * (place == 0))
            self.operator_ns[name] += total
            self.kernel_ns[kernel] += total
            self.busy[job.team] += total
        lost = STEPS * (job.idle_ns if job.ranks == 1 else MOVING + waiting_ns)
        self.lost[job] += lost
        self.kernel_ns[ALL_REDUCE] += lost * (job.ranks > 1)

    def check(self, answers):
        """The launches add a few microseconds to each step."""

        def hours(ns):
            return pytest.approx(ns / HOUR, rel=1e-3)

        def column(query, key, value):
            return [(row[key], row[value]) for row in answers[query]]

        by_cause = [(job.cause, hours(ns)) for job, ns in self.lost.most_common()]
        assert column("lost-hours-by-cause", "cause", "gpu_hours")[: len(JOBS)] == by_cause
        assert [
            (row["team"], row["runs"], row["top_cause"], row["lost_hours"], row["observed_hours"])
            for row in answers["lost-hours-by-team"]
        ] == [
            (job.team, self.runs[job.team], job.cause, hours(ns), hours(ns + self.busy[job.team]))
            for job, ns in self.lost.most_common()
        ]
        for query, planted in [("operators", self.operator_ns), ("kernels", self.kernel_ns)]:
            costs = [(name, hours(ns)) for name, ns in planted.most_common()]
            assert column(f"costly-{query}", "name", "gpu_hours") == costs
        self.check_commits(answers["step-by-commit"])
        hosts = answers["straggler-hosts"]
        assert hosts[0]["host"] == BAD_HOST
        assert hosts[0]["straggler_share"] > 1.5 * hosts[0]["chance_share"]
        assert {row["host"]: (row["runs"], row["straggler_runs"]) for row in hosts} == {
            host: (self.visits[host], times) for host, times in self.late.items()
        }

    def check_commits(self, rows):
        for job in JOBS:
            own = [row for row in rows if row["job"] == job.name]
            assert [(row["commit_id"], row["runs"], row["step_ms"]) for row in own] == [
                (
                    commit,
                    self.commit_runs[job.name, commit],
                    pytest.approx(statistics.median(self.step_ns[job.name, commit]) / MS, rel=1e-3),
                )
                for commit in COMMITS
            ]
        changed = [row for row in rows if abs(row["change"] or 0) > 0.01 and row["job"] != "llm"]
        assert [(row["job"], row["commit_id"]) for row in changed] == [
            ("asr", COMMITS[SLOWER_FROM])
        ]
        assert changed[0]["change"] == pytest.approx(30 / 106, rel=1e-3)
