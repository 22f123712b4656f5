"""Measures a program traced, untraced and with its fix, in turns, so that drift falls on all alike.

Each untraced run is a process of its own. One of each side warms up, for all the cases of a group
side by side, and then waits for its turn (`--turns`). The traced run comes after the first of those.
It has the GPU to itself: other processes' kernels spoil its counters, and their memory its advice.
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
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import ahead
import programs
from ahead import Waiting

WARM_UP_LAPS = 2


@dataclass(frozen=True)
class Case:
    name: str
    command: list[str]
    fix: str | None = None  # the flag that applies it
    finding: str | None = None  # whose advice that fix is
    smaller_fix: bool = False  # it is the lesser change that the advice ends with
    batches_vary: bool = False  # so every run must have the same steps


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
        self.cancel()
        if self.process and self.process.stdout:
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


class Runs:
    """Of one case."""

    def __init__(self, case: Case, folder: Path, count: int) -> None:
        self.stem, self.batches_vary = folder / case.name, case.batches_vary
        command = [*case.command, "--turns"]
        sides = {"untraced_ms": command} | ({"fixed_ms": [*command, case.fix]} if case.fix else {})
        self.untraced = [
            {side: Player(words, None, folder) for side, words in sides.items()}
            for _ in range(count)
        ]
        self.traced = Player(command, programs.recording_to(Path(f"{self.stem}.zst")), folder)
        self.lap_seconds: dict[str, float] = {}
        self.steps: dict[str, list[float]] = {side: [] for side in sides}
        self.traced_figures: dict[str, object] = {}
        self.failed = False

    def players(self) -> list[Player]:
        return [self.traced, *(player for run in self.untraced for player in run.values())]

    def attempt(self, action: Callable[..., None], *arguments: object) -> None:
        """One failure ends this case, and no other."""
        try:
            if not self.failed:
                action(self, *arguments)
        except ChildProcessError as failure:
            self.failed = True
            print(f"{self.stem.name} FAILED: {failure}", file=sys.stderr, flush=True)

    def begin_warm_up(self, run: int) -> None:
        for player in self.untraced[run].values():
            player.begin(WARM_UP_LAPS)

    def await_warm_up(self, run: int) -> None:
        for player in self.untraced[run].values():
            player.step_ms()

    def traced_laps(self, lengths: Lengths) -> int:
        return math.ceil(lengths.traced_seconds / self.lap_seconds["untraced_ms"])

    def take_turns(self, run: int, lengths: Lengths) -> None:
        for side, player in self.untraced[run].items():
            seconds = player.lap_seconds()  # in every run, so that all reach the same batches
            first_seconds = self.lap_seconds.setdefault(side, seconds)
            laps = max(1, round(lengths.turn_seconds / first_seconds))
            self.steps[side].append(
                player.turn(self.traced_laps(lengths) if self.batches_vary else laps)
            )

    def run_traced(self, lengths: Lengths) -> None:
        self.traced.begin(WARM_UP_LAPS + 1)  # the others have timed one more
        self.traced.step_ms()
        start = time.time_ns()
        step_ms = self.traced.turn(self.traced_laps(lengths))
        self.traced_figures = {"traced_ms": step_ms, "window": [start, time.time_ns()]}
        self.traced.end()

    def save(self) -> None:
        Path(f"{self.stem}.json").write_text(json.dumps(self.traced_figures | self.steps) + "\n")


def record_group(group: list[Runs], lengths: Lengths) -> bool:
    start = time.monotonic()

    def each(action: Callable[..., None], *arguments: object) -> None:
        for runs in group:
            runs.attempt(action, *arguments)

    each(Runs.begin_warm_up, 0)
    with ahead.imported(player for runs in group for player in runs.players()):
        for run in range(len(group[0].untraced)):
            if run:
                each(Runs.begin_warm_up, run)
            each(Runs.await_warm_up, run)
            print(f"Run {run + 1} is warm after {time.monotonic() - start:.0f} s.", flush=True)
            each(Runs.take_turns, run, lengths)
            finished = [player for runs in group for player in runs.untraced[run].values()]
            for player in finished:
                player.cancel()
            for player in finished:
                player.end()
            if not run:
                each(Runs.run_traced, lengths)
            each(Runs.save)
    return not any(runs.failed for runs in group)


def record(
    cases: list[Case], folder: Path, lengths: Lengths, processes: int, together: int
) -> bool:
    """Keeps CASE.zst, and CASE.json with the step of each run and the time of the traced turn."""
    folder.mkdir(parents=True, exist_ok=True)
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    recorded = [
        record_group([Runs(case, folder, processes) for case in cases[at : at + together]], lengths)
        for at in range(0, len(cases), together)
    ]
    return all(recorded)
