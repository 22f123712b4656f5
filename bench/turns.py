"""Measures a program traced, untraced and with its fix, in turns, so that drift falls on all alike.

The processes warm up side by side and then wait. Each runs only in its own turns (`--turns`).
"""

import collections
import contextlib
import json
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

    def laps_in(self, seconds: float) -> int:
        start = time.monotonic()
        self.turn(1)
        return max(1, round(seconds / (time.monotonic() - start)))


class Players:
    """Of one case. Only one process on a GPU can have its counters."""

    def __init__(self, case: Case, folder: Path, processes: int, counters: bool) -> None:
        self.stem = folder / case.name
        command = [*case.command, "--turns"]
        settings = {} if counters else {"counters": "off", "stalls": "off"}
        recording = programs.recording_to(Path(f"{self.stem}.zst"), operators="on", **settings)
        self.traced = Player(command, recording, folder)
        self.untraced = [Player(command, None, folder) for _ in range(processes)]
        self.fixed = [
            Player([*command, case.fix], None, folder) for _ in range(processes) if case.fix
        ]
        self.all = [self.traced, *self.untraced, *self.fixed]

    def measure(self, seconds: float) -> None:
        """The traced turns are run as one, so that a window of the trace has no wait in it."""
        laps = [player.laps_in(seconds) for player in self.all]
        untraced, fixed = [], []
        for turn in range(TURNS):
            untraced.append(self.untraced[turn % len(self.untraced)].turn(laps[1]))
            if self.fixed:
                fixed.append(self.fixed[turn % len(self.fixed)].turn(laps[-1]))
            if turn == 0:
                start = time.time_ns()
                traced = self.traced.turn(TURNS * laps[1])
                window = [start, time.time_ns()]
        figures = {"traced_ms": traced, "untraced_ms": untraced, "fixed_ms": fixed}
        Path(f"{self.stem}.json").write_text(json.dumps(figures | {"window": window}) + "\n")
        print(self.stem.name, figures, flush=True)


def record_group(group: list[Players], seconds: float) -> bool:
    start = time.monotonic()
    for players in group:
        for player in players.all:
            player.begin(WARM_UP_LAPS)
    ready, measured = [], 0
    for players in group:
        try:
            for player in players.all:
                player.step_ms()
            ready.append(players)
        except ChildProcessError as failure:
            print(f"{players.stem.name} FAILED: {failure}", file=sys.stderr)
    print(f"Warming up took {time.monotonic() - start:.1f} s.", flush=True)
    for players in ready:
        try:
            players.measure(seconds)
            measured += 1
        except ChildProcessError as failure:
            print(f"{players.stem.name} FAILED: {failure}", file=sys.stderr)
    everyone = [player for players in group for player in players.all]
    for player in everyone:
        player.cancel()
    for player in everyone:
        player.end()
    return measured == len(group)


def record(cases: list[Case], folder: Path, seconds: float, processes: int, together: int) -> bool:
    """Keeps CASE.zst, and CASE.json with the step of each turn and the time of the traced ones."""
    folder.mkdir(parents=True, exist_ok=True)
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    every = [Players(case, folder, processes, at % together == 0) for at, case in enumerate(cases)]
    with ahead.imported(player for players in every for player in players.all):
        groups = [every[at : at + together] for at in range(0, len(every), together)]
        recorded = [record_group(group, seconds) for group in groups]
    return all(recorded)
