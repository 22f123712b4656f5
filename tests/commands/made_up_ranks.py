"""Distributed jobs of known structure, written as the recorder would. Times are microseconds.

A test gives the calls in an order in which they can run. Each rank's host keeps in step with its GPU.
"""

import collections
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from spec_writer import STREAM, write

EPOCH = 1_700_000_000_000_000_000
Row = tuple[str, dict[str, Any]]
Group = tuple[int, ...]


class Rank:
    def __init__(self, number: int, world: int) -> None:
        self.pid, self.now, self.offset, self.correlation = 100 + number, 1000.0, 0, 0
        self.meta: dict[str, object] = {"rank": number, "world_size": world, "host": "node"}
        self.events: list[Row] = []
        self.state: list[Row] = []
        self.counts: collections.Counter[object] = collections.Counter()
        self.clean_end = True

    def time(self, us: float | None = None) -> int:
        return EPOCH + round(1000 * ((self.now if us is None else us) + self.offset))

    def add(self, kind: str, **row: object) -> None:
        self.events.append((kind, {"time": self.time(), "thread": self.pid, **row}))

    def launch(self) -> int:
        self.correlation += 1
        times = {"start": self.time(self.now + 1), "end": self.time(self.now + 2)}
        self.add("call", name="cudaLaunchKernel", correlation=self.correlation, **times)
        self.now += 3
        return self.correlation

    def kernel(self, name: str, until: float, correlation: int, blocks: int = 16) -> None:
        shape = {"name": name, "grid_x": blocks, "block_x": 256}
        shape |= dict.fromkeys(("grid_y", "grid_z", "block_y", "block_z"), 1)
        times = {"start": self.time(), "end": self.time(until)}
        self.add(
            "kernel", stream=STREAM, correlation=correlation, shape=tuple(shape.items()), **times
        )
        self.now = until

    def compute(self, us: float, name: str = "solve", blocks: int = 1056) -> None:
        correlation = self.launch()
        self.kernel(name, self.now + us, correlation, blocks)

    def idle(self, us: float, state: str = "sleep") -> None:
        """The recorder repeats a thread's state each second."""
        end = self.now + us
        while self.now < end:
            self.add("thread_state", state=state)
            self.now = min(self.now + 500_000, end)
        self.add("thread_state", state="running")

    def ask(self, name: str, group: Group, size: int, peer: int = -1, place: int = 0) -> None:
        channel = (group, name, peer) if name in ("Send", "Recv") else group
        self.counts[channel] += 1
        row = {"communicator": id_of(group), "sequence": self.counts[channel], "bytes": size}
        self.add("collective", name=f"nccl{name}", peer=peer + 1, place=place, **row)
        self.now += 0.1

    def hang(self, name: str, group: Group, size: int, peer: int = -1, us: float = 5e6) -> None:
        self.ask(name, group, size, peer)
        self.launch()
        self.linger(us, "running")

    def linger(self, us: float, state: str = "sleep") -> None:
        """It is killed in the end."""
        self.idle(us, state)
        self.events[-1][1]["state"] = state
        self.clean_end = False


def id_of(group: Group) -> int:
    return 1 + hash(group) % 2**63


class Job:
    def __init__(self, size: int) -> None:
        self.ranks = [Rank(number, size) for number in range(size)]
        self.world = tuple(range(size))
        self.groups: set[Group] = set()

    def members(self, group: Group) -> list[Rank]:
        if group not in self.groups:
            self.groups.add(group)
            for place, number in enumerate(group):
                row = {"id": id_of(group), "size": len(group), "rank": place}
                self.ranks[number].state.append(("communicator", row))
        return [self.ranks[number] for number in group]

    def meet(self, ranks: Iterable[Rank], kernel: str, us: float) -> None:
        launches = [(rank, rank.launch()) for rank in ranks]
        end = max(rank.now for rank, _ in launches) + us
        for rank, correlation in launches:
            rank.kernel(f"ncclDevKernel_{kernel}", end, correlation)

    def collective(self, name: str, group: Group, size: int, us: float = 100) -> None:
        for rank in self.members(group):
            rank.ask(name, group, size, 0 if name == "Broadcast" else -1)
        self.meet(self.members(group), "SendRecv" if name == "AlltoAll" else name, us)

    def exchange(self, group: Group, size: int, us: float = 100) -> None:
        """An all-to-all that is made of sends and receives."""
        for rank in self.members(group):
            for peer in range(len(group)):
                rank.ask("Send", group, size, peer, 2 * peer)
                rank.ask("Recv", group, size, peer, 2 * peer + 1)
        self.meet(self.members(group), "SendRecv", us)

    def send(self, group: Group, source: int, target: int, size: int, us: float = 10) -> None:
        sender, receiver = (self.members(group)[place] for place in (source, target))
        sender.ask("Send", group, size, target)
        receiver.ask("Recv", group, size, source)
        self.meet((sender, receiver), "SendRecv", us)

    def write(self, folder: Path) -> Path:
        folder = folder / "job"
        folder.mkdir(exist_ok=True)
        for rank in self.ranks:
            meta: list[Row] = [
                ("meta", {"key": key, "value": str(value)}) for key, value in rank.meta.items()
            ]
            path = folder / f"trace.{rank.pid}.zst"
            write(
                path, rank.events, meta + rank.state, rank.pid, clean_end=rank.clean_end, run="run"
            )
        return folder
