"""The runner of `make check-predictions`, on a program that needs no GPU."""

import json
import sys

import turns

PROGRAM = """
import os, sys, time

name, fixed = sys.argv[1], "--fix" in sys.argv
side = "fixed" if fixed else "traced" if "CUDA_INJECTION64_PATH" in os.environ else "untraced"
if (name, side) == ("broken", "fixed"):
    sys.exit("out of memory")
for line in sys.stdin:
    with open("turns.log", "a") as log:
        print(name, side, os.getpid(), int(line), file=log)
    time.sleep(0.002 * int(line))
    print("step_ms=" + {"fixed": "1.0", "untraced": "2.0", "traced": "3.0"}[side], flush=True)
"""


def test_each_run_is_a_process_and_a_failure_ends_only_its_own_case(shell, capsys, monkeypatch):
    monkeypatch.delenv("CUDA_INJECTION64_PATH", raising=False)
    monkeypatch.setenv("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    script = shell.folder / "program.py"
    script.write_text(PROGRAM)
    cases = [
        turns.Case(name, [sys.executable, str(script), name], "--fix")
        for name in ("broken", "sound")
    ]
    assert not turns.record(cases, shell.folder, turns.Lengths(0.01, 0.01), processes=3, together=2)

    assert "broken FAILED: out of memory" in capsys.readouterr().err
    assert not (shell.folder / "broken.json").exists()
    figures = json.loads((shell.folder / "sound.json").read_text())
    start, end = figures.pop("window")
    assert start < end
    assert figures == {"traced_ms": 3, "untraced_ms": [2] * 3, "fixed_ms": [1] * 3}
    processes = {
        tuple(line.split()[:3]) for line in (shell.folder / "turns.log").read_text().splitlines()
    }
    sides = sorted(side for name, side, _ in processes if name == "sound")
    assert sides == ["fixed"] * 3 + ["traced"] + ["untraced"] * 3


def test_where_batches_vary_every_run_times_the_same_steps(shell, monkeypatch):
    monkeypatch.delenv("CUDA_INJECTION64_PATH", raising=False)
    monkeypatch.setenv("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    script = shell.folder / "program.py"
    script.write_text(PROGRAM)
    case = turns.Case("job", [sys.executable, str(script), "job"], "--fix", batches_vary=True)
    assert turns.record([case], shell.folder, turns.Lengths(0.001, 0.1), processes=2, together=1)

    laps = {}
    for line in (shell.folder / "turns.log").read_text().splitlines():
        _, _, process, count = line.split()
        laps.setdefault(process, []).append(int(count))
    assert len(laps) == 5
    assert len({(sum(each[:-1]), each[-1]) for each in laps.values()}) == 1
