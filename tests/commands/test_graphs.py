"""Sampled graphs: every replay is timed whole, and a few by their nodes."""

import collections

import pytest
from shell import RECORDINGS, by_name, caveats, counts

REPLAYS = """
gpu = Gpu()
for number in range(300):
    if number == 200:
        exec(os.environ.get("MIDWAY", ""))
    gpu.replay((10, 20, 30) if number < 200 else eval(os.environ.get("LATER", "(10, 20, 30)")))
    time.sleep(0.0001)
"""


def replays(shell):
    by_nodes = collections.Counter(row["correlation"] for row in shell.records("kernel"))
    return len(by_nodes), len(shell.records("whole_replay"))


def test_every_replay_is_on_record_and_no_node_has_a_later_replays_time(shell):
    assert shell.python(REPLAYS, GPUPROBE_GRAPHS=" Sampled").err == ""
    by_nodes, whole = replays(shell)
    assert by_nodes + whole == 300 and 3 <= by_nodes <= 6
    assert {row["end"] - row["start"] for row in shell.records("kernel")} == {
        10_000,
        20_000,
        30_000,
    }


def test_counts_are_exact_and_estimated_times_say_so(shell):
    shell.python(REPLAYS, GPUPROBE_GRAPHS="sampled")
    report, (_, whole) = shell.report(), replays(shell)
    assert counts(report) == {"node0": 300, "node1": 300, "node2": 300}
    assert by_name(report["kernels"])["node2"]["mean_ns"] == pytest.approx(30_000, rel=0.03)
    assert report["trust"]["estimated"] == 3 * whole and "estimated times" in caveats(report)


def decode(shell, mode, *options):
    """The decode step of bench/duty_steps.py, on an H100. Always-on's windows time every node."""
    return shell.report(RECORDINGS / "modes" / f"decode-{mode}.zst", "--top", "0", *options)


def test_real_sampled_graphs_give_the_kernel_table_of_timing_every_node(shell):
    full, sampled = decode(shell, "always-on"), decode(shell, "sampled")
    before, after = (by_name(report["kernels"]) for report in (full, sampled))
    means = [
        (row["mean_ns"], after[name]["mean_ns"])
        for name, row in before.items()
        if row["graph_launches"] and name in after
    ]
    assert len(means) > 10
    assert sum(abs(a - b) for a, b in means) < 0.04 * sum(a for a, _ in means)
    assert "GPUPROBE_GRAPHS=sampled" in caveats(full)
    assert "GPUPROBE_GRAPHS=sampled" not in caveats(sampled)
    # The benchmark measured a step of 1.205 ms untraced, and of 1.522 ms with every node timed.
    assert full["trust"]["overhead_share"] == pytest.approx(1 - 1.205 / 1.522, abs=0.03)


def test_real_always_on_gives_the_measured_verdict_and_memory_from_nvml(shell):
    full, windows = decode(shell, "sampled", "--from", "4.6s"), decode(shell, "always-on")
    assert windows["verdict"]["class"] == full["verdict"]["class"] == "latency"
    assert windows["verdict"]["basis"] == "inferred" and "were not seen" in caveats(windows)
    memory = windows["devices"][0]["memory"]
    assert memory["peak_bytes"] is None and memory["at_peak"] == []
    assert 2 << 30 < memory["process_peak_bytes"] < memory["device_peak_bytes"]


def test_a_graph_is_sampled_again_once_it_is_updated(shell):
    update = "gpu.call('cudaGraphExecUpdate', gpu.now(), gpu.now())"
    shell.python(REPLAYS, GPUPROBE_GRAPHS="sampled", MIDWAY=update, LATER="(10, 20, 30, 40)")
    (updated,) = (row for row in shell.records("call") if row["name"] == "cudaGraphExecUpdate")
    added = [row for row in shell.records("kernel") if row["shape"]["name"] == "node3"]
    assert added[0]["correlation"] == updated["correlation"] + 1


def test_a_conditional_node_ends_the_sampling(shell):
    shell.python(REPLAYS, GPUPROBE_GRAPHS="sampled", MIDWAY="gpu.cupti.standin_conditional_node()")
    by_nodes, whole = replays(shell)
    assert by_nodes + whole == 300 and by_nodes > 100


def test_a_cupti_that_cannot_sample_gets_nodes_and_a_message(shell):
    (line,) = shell.python(
        REPLAYS, GPUPROBE_GRAPHS="sampled", STANDIN_VERSION=130501
    ).err.splitlines()
    assert "traced node by node" in line and replays(shell) == (300, 0)


@pytest.mark.parametrize(
    ("capture", "detach", "sampled"),
    [
        ("all", "auto", False),
        ("always-on", "on", False),
        ("always-on", "auto", True),
        ("always-on", "off", True),
    ],
)
def test_sampling_is_the_default_only_for_always_on_with_cupti_attached(
    shell, capture, detach, sampled
):
    shell.python(REPLAYS, GPUPROBE_CAPTURE=capture, GPUPROBE_DETACH=detach, GPUPROBE_WINDOW="5s")
    assert bool(shell.records("whole_replay")) == sampled
