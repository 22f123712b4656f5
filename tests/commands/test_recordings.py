"""The analysis, on traces from a real H100."""

import json

import pytest
import spec_reader
from pairs import PAIRS, is_at_the_fault
from shell import RECORDINGS, by_name, caveats

EXPECTED = json.loads((RECORDINGS / "expected.json").read_text())
NCU = json.loads((RECORDINGS / "limits.ncu.json").read_text())


def kernels_of(shell, name):
    return {row["short_name"]: row for row in shell.report(RECORDINGS / name)["kernels"]}


def test_every_recording_has_its_answers():
    assert sorted(EXPECTED) == sorted(path.name for path in RECORDINGS.glob("*.zst"))
    for name in ("limits.cu.on.zst", "recompiles.py.zst"):  # of each format version
        assert spec_reader.totals_of(RECORDINGS / name) == EXPECTED[name]


@pytest.mark.parametrize("name", sorted(EXPECTED.keys() - {"graph_stop.zst"}))
def test_a_recording_opens_whole_and_its_time_adds_up(shell, name):
    report = shell.report(RECORDINGS / name)
    (device,) = report["devices"]
    assert {
        "kernels": sum(row["count"] for row in report["kernels"]),
        "kernel_ns": sum(row["total_ns"] for row in report["kernels"]),
        "calls": sum(row["count"] for row in report["calls"]),
        "samples": device["counters"]["samples"],
        "busy_ns": device["busy_ns"],
        "span_ns": device["span_ns"],
    } == EXPECTED[name]
    assert sum(device["split_ns"].values()) == device["span_ns"]
    assert report["trust"]["damaged_frames"] == report["trust"]["dropped"] == 0


@pytest.mark.parametrize(
    "pair", [pair for pair in PAIRS if pair.recorded], ids=lambda pair: pair.sample
)
def test_the_fault_ranks_first_and_is_gone_from_the_twin(shell, pair):
    first = shell.report(RECORDINGS / f"{pair.sample}.zst")["findings"][0]
    assert first["id"] == pair.finding
    assert first["evidence"] and first["advice"]
    if pair.sample.endswith(".py"):
        assert is_at_the_fault(pair.sample, first)
    else:  # the program is not on this machine, so its place is a module and an offset
        assert first["site"]["text"].startswith(pair.sample.removesuffix(".cu") + "+0x")
    fixed = shell.report(RECORDINGS / f"{pair.sample}.fixed.zst")
    assert pair.finding not in [finding["id"] for finding in fixed["findings"]]


@pytest.mark.parametrize(
    ("name", "verdict"),
    [
        ("launch_bound.py", "overhead"),
        ("launch_bound.cu", "overhead"),
        ("slow_loader.py", "host"),
        ("host_bound.cu", "host"),
        ("pageable_copy.cu", "transfer"),
        ("slow_kernel.cu", "latency"),
        ("slow_kernel.cu.fixed", "memory-bandwidth"),
        ("out_of_memory.py", "memory-capacity"),
        ("out_of_memory.py.fixed", "compute"),
    ],
)
def test_the_verdict(shell, name, verdict):
    found = shell.report(RECORDINGS / f"{name}.zst")["verdict"]
    assert (found["class"], found["basis"]) == (verdict, "measured")


def test_a_well_tuned_job_is_told_so(shell):
    assert shell.report(RECORDINGS / "slow_kernel.cu.fixed.zst")["findings"] == []
    assert "well tuned" in shell.dump(RECORDINGS / "slow_kernel.cu.fixed.zst").out


def test_full_utilisation_by_a_poorly_parallel_kernel_is_called_out(shell):
    assert (
        "too little parallelism"
        in shell.report(RECORDINGS / "slow_kernel.cu.zst")["verdict"]["summary"]
    )


def test_bounds_and_occupancy_agree_with_nsight_compute(shell):
    for row in kernels_of(shell, "limits.cu.on.zst").values():
        reference = NCU[row["mangled_name"]]
        assert (row["bound"], row["basis"]) == (reference["bound"], "measured")
        assert 100 * row["occupancy"]["theoretical"] == pytest.approx(
            reference["theoretical"], abs=0.01
        )
        assert 100 * row["occupancy"]["achieved"] == pytest.approx(reference["achieved"], abs=3)
        assert 100 * row["memory_throughput"] == pytest.approx(reference["memory"], abs=4)


def test_the_unit_behind_each_bound_is_named(shell):
    kernels = kernels_of(shell, "limits.cu.on.zst")
    compute = {
        "multiply_add": "FP32",
        "fp64_pipe": "FP64",
        "tensor_pipe": "tensor",
        "integer_pipe": "integer",
    }
    memory = {
        "dram_copy": "DRAM",
        "reread<false>": "L2",
        "reread<true>": "L1",
        "bank_conflicts": "shared memory",
    }
    assert {name: kernels[name]["sm_unit"] for name in compute} == compute
    assert {name: kernels[name]["memory_unit"] for name in memory} == memory
    assert "tuning it gains little" in kernels["dram_copy"]["advice"]


def test_each_trouble_with_occupancy_is_told_apart(shell):
    kernels = kernels_of(shell, "limits.cu.on.zst")
    assert {
        name: row["occupancy"]["flags"]
        for name, row in kernels.items()
        if row["occupancy"]["flags"]
    } == {
        "few_blocks": ["few-blocks"],
        "small_blocks": ["small-blocks"],
        "many_registers": ["registers"],
        "much_shared_memory": ["shared-memory"],
        "clustered": ["shared-memory"],
        "tail_wave": ["tail-wave"],
        "uneven_warps": ["underachieved"],
        "spills": ["local-memory"],
    }
    assert "spill" in kernels["many_registers"]["advice"]
    assert kernels["clustered"]["occupancy"]["waves"] == pytest.approx(1584 / (92 * 4))


def test_a_matmul_at_low_occupancy_is_no_trouble(shell):
    matmul = shell.report(RECORDINGS / "out_of_memory.py.fixed.zst")["kernels"][0]
    assert matmul["occupancy"]["theoretical"] < 0.2
    assert (matmul["bound"], matmul["sm_unit"], matmul["occupancy"]["flags"]) == (
        "compute",
        "tensor",
        [],
    )


def test_what_the_generic_set_gets_wrong_is_flagged(shell):
    for row in kernels_of(shell, "limits.cu.generic.zst").values():
        assert row["bound"] == NCU[row["mangled_name"]]["bound"] or row["borderline"]


def test_without_counters_nothing_is_called_measured(shell):
    report = shell.report(RECORDINGS / "limits.cu.off.zst")
    assert report["verdict"]["class"] == "unknown"
    assert "GPUPROBE_COUNTERS is off" in caveats(report)
    for row in report["kernels"]:
        assert row["sm_throughput"] is row["occupancy"]["achieved"] is None
        assert (row["bound"], row["basis"]) in (
            ("unknown", None),
            (NCU[row["mangled_name"]]["bound"], "inferred"),
        )


def test_a_shared_gpu_is_noticed(shell):
    report = shell.report(RECORDINGS / "shared_gpu.zst")
    assert "Another process ran kernels" in caveats(report)
    assert all(row["basis"] != "measured" for row in report["kernels"])


def test_graph_nodes_belong_to_their_replay(shell):
    report = shell.report(RECORDINGS / "graph.zst")
    assert by_name(report["regions"])["replay"]["operations"] == 10_200
    assert by_name(report["calls"])["cudaGraphLaunch"]["count"] == 100


def test_a_training_job(shell):
    report = shell.report(RECORDINGS / "resnet.py.off.zst")
    ranges = by_name(report["ranges"])
    assert ranges["backward"]["borrowed_gpu_ns"] > 0.99 * ranges["backward"]["gpu_ns"]
    assert ranges["step"]["gpu_ns"] == sum(
        ranges[name]["gpu_ns"] for name in ("forward", "backward", "optimizer")
    )
    assert report["steps"]["max_ns"] < 45e6 < ranges["step"]["max_ns"]  # the first step is warm-up
    assert report["devices"][0]["memory"]["caching_allocator"]
    assert report["trust"]["bytes"] <= 5 * report["trust"]["events"]
    names = {row["name"]: row["short_name"] for row in report["kernels"]}
    assert len(set(names.values())) == len(names)
    assert "vectorized_elementwise_kernel<CUDAFunctor_add, BFloat16>" in names.values()


def test_a_hang_and_a_fault(shell):
    hang, fault = (shell.report(RECORDINGS / name) for name in ("hang.zst", "fault.zst"))
    assert [finding["id"] for finding in hang["findings"]] == ["hung-kernel"]
    assert hang["incidents"][0]["unfinished"][0]["name"] == "spin"
    assert hang["incidents"][0]["threads"][0]["call"] == "cudaDeviceSynchronize"
    (incident,) = fault["incidents"]
    assert (incident["error"], incident["unfinished"][0]["name"]) == (700, "stray")


def test_exactly_the_kernels_whose_ends_cupti_overwrote_are_left_out(shell):
    report, raw = shell.report(RECORDINGS / "graph_stop.zst"), EXPECTED["graph_stop.zst"]
    overwritten = [
        row["end"] - row["start"]
        for row in spec_reader.read(RECORDINGS / "graph_stop.zst")["kernel"]
        if row["graph"] and row["end"] - row["start"] > 20_000
    ]
    assert report["trust"]["without_end"] == len(overwritten) == 200
    assert sum(row["count"] for row in report["kernels"]) == raw["kernels"] - 200
    assert sum(row["total_ns"] for row in report["kernels"]) == raw["kernel_ns"] - sum(overwritten)
    assert sum(row["count"] for row in report["calls"]) == raw["calls"]
    (device,) = report["devices"]
    assert sum(device["split_ns"].values()) == device["span_ns"] == raw["span_ns"]


def test_every_window_of_always_on_has_its_kernels(shell):
    report = shell.report(RECORDINGS / "windows.zst")
    launches = by_name(report["calls"])["cudaLaunchKernel"]["count"]
    assert report["kernels"][0]["count"] == pytest.approx(launches, abs=10)
    assert report["trust"]["without_kernel"] == 0 and report["findings"][0]["id"] == "launch-bound"


def test_always_on_gives_the_verdict_and_shows_a_window_that_has_work(shell):
    assert shell.report(RECORDINGS / "always_on.zst")["verdict"]["class"] == "overhead"
    assert "stream 13" in shell.dump(RECORDINGS / "always_on.zst").out


def test_windows_that_cupti_left_without_kernels_are_not_called_whole(shell):
    text = " ".join(shell.dump(RECORDINGS / "always_on.zst").out.split())
    assert "none lost" not in text and "capture that have no kernel: 11," in text


def test_the_allocation_that_failed(shell):
    memory = shell.report(RECORDINGS / "out_of_memory.py.zst")["devices"][0]["memory"]
    assert memory["last_failure"]["bytes"] == pytest.approx(memory["capacity_bytes"] / 20, rel=0.02)
    assert memory["last_failure"]["shortage"] == "full"
    assert memory["at_peak"][0]["site"]["text"] == memory["last_failure"]["site"]["text"]
