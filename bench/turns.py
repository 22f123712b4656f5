"""Measures a program traced, untraced and with its fix, in turns, so that drift falls on all alike.

The untraced processes warm up side by side and then wait. Each runs only in its own turns
(`--turns`). The traced one has a single turn, from its start to its end: gpuprobe does not use the
counters of a run in which another process ran kernels.
"""

import collections
import contextlib
import json
import math
import os
import re
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import ahead
import programs
from ahead import Waiting

WARM_UP_LAPS = 2
TURNS = 3


@dataclass(frozen=True)
class Case:
    name: str
    command: list[str]
    fix: str | None = None  # the flag that applies it
    finding: str | None = None  # whose advice that fix is
    smaller_fix: bool = False  # it is the lesser change that the advice ends with


class Player(Waiting):
    """A program that was given `--turns`. It runs one lap by itself, and then only when asked."""

    errors = subprocess.STDOUT  # a pipe that nobody reads would fill, and stop the program

    def ask(self, line: object) -> None:
        """One that has died says why in place of its answer."""
        assert self.process and self.process.stdin
        with contextlib.suppress(BrokenPipeError):
            os.write(self.process.stdin.fileno(), f"{line}\n".encode())

    def begin(self, laps: int) -> None:
        """Starts it on a turn, whose answer `step_ms` waits for."""
        if self.process:
            self.ask("")
        self.process = self.process or self._start(self.command)
        self.ask(laps)

    def step_ms(self) -> float:
        assert self.process and self.process.stdout
        said: collections.deque[str] = collections.deque(maxlen=20)
        for line in self.process.stdout:
            if found := re.search(r"step_ms=([\d.]+)", line):
                return float(found[1])
            said.append(line)
        raise ChildProcessError("".join(said)[-800:])

    def turn(self, laps: int) -> float:
        self.ask(laps)
        return self.step_ms()

    def end(self) -> None:
        """Waits for it to exit, and so for its trace."""
        assert self.process and self.process.stdout
        self.cancel()
        self.process.stdout.read()
        self.process.wait()

    def lap_seconds(self) -> float:
        start = time.monotonic()
        self.turn(1)
        return time.monotonic() - start


@dataclass(frozen=True)
class Lengths:
    turn_seconds: float
    traced_seconds: float


class Players:
    """Of one case."""

    def __init__(self, case: Case, folder: Path, processes: int) -> None:
        self.stem = folder / case.name
        command = [*case.command, "--turns"]
        self.traced = Player(command, programs.recording_to(Path(f"{self.stem}.zst")), folder)
        self.untraced = [Player(command, None, folder) for _ in range(processes)]
        self.fixed = [
            Player([*command, case.fix], None, folder) for _ in range(processes) if case.fix
        ]
        self.waiting = [*self.untraced, *self.fixed]

    def run_traced(self, laps: int) -> dict[str, object]:
        self.traced.begin(WARM_UP_LAPS)
        self.traced.step_ms()
        start = time.time_ns()
        figures = {"traced_ms": self.traced.turn(laps), "window": [start, time.time_ns()]}
        self.traced.end()
        return figures

    def measure(self, lengths: Lengths) -> None:
        sides = {"untraced_ms": self.untraced, "fixed_ms": self.fixed}
        lap = {name: side[0].lap_seconds() for name, side in sides.items() if side}
        steps: dict[str, list[float]] = {name: [] for name in sides}
        for turn in range(TURNS):
            for name, seconds in lap.items():
                player = sides[name][turn % len(sides[name])]
                steps[name].append(player.turn(max(1, round(lengths.turn_seconds / seconds))))
            if turn == 0:
                traced = self.run_traced(math.ceil(lengths.traced_seconds / lap["untraced_ms"]))
        Path(f"{self.stem}.json").write_text(json.dumps(traced | steps) + "\n")
        print(self.stem.name, traced["traced_ms"], steps, flush=True)


def record_group(group: list[Players], lengths: Lengths) -> bool:
    start = time.monotonic()
    for players in group:
        for player in players.waiting:
            player.begin(WARM_UP_LAPS)
    ready, measured = [], 0
    for players in group:
        try:
            for player in players.waiting:
                player.step_ms()
            ready.append(players)
        except ChildProcessError as failure:
            print(f"{players.stem.name} FAILED: {failure}", file=sys.stderr)
    print(f"Warming up took {time.monotonic() - start:.1f} s.", flush=True)
    for players in ready:
        try:
            players.measure(lengths)
            measured += 1
        except ChildProcessError as failure:
            print(f"{players.stem.name} FAILED: {failure}", file=sys.stderr)
    everyone = [player for players in group for player in players.waiting]
    for player in everyone:
        player.cancel()
    for player in everyone:
        player.end()
    return measured == len(group)


def record(
    cases: list[Case], folder: Path, lengths: Lengths, processes: int, together: int
) -> bool:
    """Keeps CASE.zst, and CASE.json with the step of each turn and the time of the traced one."""
    folder.mkdir(parents=True, exist_ok=True)
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    every = [Players(case, folder, processes) for case in cases]
    with ahead.imported(player for each in every for player in (each.traced, *each.waiting)):
        groups = [every[at : at + together] for at in range(0, len(every), together)]
        recorded = [record_group(group, lengths) for group in groups]
    return all(recorded)
