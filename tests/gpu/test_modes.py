"""Short windows of capture, and sampled graphs, on a real GPU. `make check-windows` is the longer
soak."""

import collections
import itertools
import subprocess

import programs
import pytest
from programs import recording_to, records_of, report_of
from windows import CYCLING, windows_in

TESTS = programs.BUILD / "tests"


def record(trace, *command, **settings):
    done = subprocess.run(
        [TESTS / command[0], *command[1:]],
        env=recording_to(trace, **settings),
        capture_output=True,
        text=True,
        timeout=30,
    )
    assert done.returncode == 0, done.stderr
    return done.stderr


def untimed_away_from_stops(trace):
    """A stop can cost the replay that it meets, as docs/capture.md says."""
    rows = records_of(trace, "call", "pause", "untimed")
    stops = [row["start"] for row in rows if row["kind"] == "pause"]
    launched = {row["correlation"]: row["start"] for row in rows if row["kind"] == "call"}
    untimed = [launched.get(row["correlation"], 0) for row in rows if row["kind"] == "untimed"]
    return [time for time in untimed if all(abs(time - stop) > 10e6 for stop in stops)]


@pytest.mark.shares_gpu
@pytest.mark.parametrize("threads", ["c", "G", "lLL", "gLqM", "gcL", "ltH", "gGGGGGGG", "ldd"])
def test_cupti_is_attached_to_busy_threads_and_windows_come_and_go(tmp_path, threads):
    trace = tmp_path / "trace.zst"
    settings = CYCLING | {"period": "50ms", "delay": "2s", "detach": "on"}
    said = record(trace, "busy_threads", threads, "6", **settings)
    rows = records_of(trace, "call", "kernel", "untimed", "loss")
    calls = {row["correlation"] for row in rows if row["kind"] == "call"}
    kernels = [row for row in rows if row["kind"] == "kernel"]
    tied = sum(row["correlation"] in calls for row in kernels)
    print(windows_in(trace), "windows;", tied, "of", len(kernels), "kernels have their call")
    assert windows_in(trace) > 10 and "gpuprobe:" not in said
    assert tied > 0.8 * len(kernels) > 0
    assert not any(row["kind"] == "loss" for row in rows)
    if set(threads.lower()) & set("gc"):
        assert not untimed_away_from_stops(trace)
    else:
        assert not any(row["kind"] == "untimed" for row in rows)


def most_untimed(trace):
    """On a GPU that others use too, CUPTI 12.8 gives the odd record of a sampled graph no times."""
    return 2 * (int(report_of(trace)["processes"][0]["meta"]["cupti"]) < 130000)


def test_sampled_graphs_account_for_every_replay(tmp_path):
    """It needs the GPU to itself: another process's time slice can fall inside a kernel."""
    trace = tmp_path / "trace.zst"
    said = record(trace, "features", "graph", graphs="sampled", counters="off")
    whole, untimed = records_of(trace, "whole_replay"), records_of(trace, "untimed")
    by_nodes = collections.Counter(row["correlation"] for row in records_of(trace, "kernel"))
    # The nodes run one after another. An end that a later replay wrote lies past the next start.
    spans = sorted((row["start"], row["end"]) for row in records_of(trace, "kernel"))
    assert max(end - start for (_, end), (start, _) in itertools.pairwise(spans)) < 10_000
    assert max(end - start for start, end in spans) < 5e6
    assert set(by_nodes.values()) == {100} and len(by_nodes) + len(whole) + len(untimed) == 100
    assert len(untimed) <= most_untimed(trace)
    assert len(whole) > 90 or "traced node by node" in said


@pytest.mark.shares_gpu
@pytest.mark.parametrize("capture", ["all", "always-on"])
def test_graphs_are_sampled_while_other_threads_replay_and_capture(tmp_path, capture):
    trace = tmp_path / "trace.zst"
    settings = {"capture": capture, "window": "50ms", "period": "200ms", "counters": "off"}
    record(trace, "busy_threads", "ggcl", "3", graphs="sampled", **settings)
    trust = report_of(trace)["trust"]
    assert trust["clean_end"] and trust["dropped"] == 0
    assert len(untimed_away_from_stops(trace)) <= most_untimed(trace)


@pytest.mark.shares_gpu
def test_a_kernel_older_than_the_window_holds_nobody_up_if_cupti_stays_attached(tmp_path):
    settings = {"capture": "always-on", "window": "50ms", "period": "300ms", "detach": "off"}
    command = [TESTS / "mishaps", "resident"]
    environment = recording_to(tmp_path / "trace.zst", **settings)
    longest_step = subprocess.check_output(command, env=environment, timeout=30)
    assert float(longest_step) < 1
