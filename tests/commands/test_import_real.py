"""Traces that other people recorded, against the answers that come with them."""

import pytest
from foreign import real
from shell import caveats

ANSWERS = {
    "bert.json.gz": (60, 307_197, 309_437, 3_907_825, 0),
    "qwen.json.gz": (1465, 45_432_698, 45_647_300, 49_652_832, 0),
    "allreduce.json.gz": (2700, 162_532_340, 157_500_014, 660_551_005, 46_876_493),
    "ddp/rank-0.json.gz": (1154, 606_519_000, 547_656_000, 1_222_847_000, 396_199_000),
    "ddp/rank-1.json.gz": (1104, 651_026_000, 580_050_000, 1_231_186_000, 379_053_000),
}


def kernel_sums(kernels):
    return sum(row["count"] for row in kernels), sum(row["total_ns"] for row in kernels)


def device_sums(device):
    return device["busy_ns"], device["span_ns"], device["communication_ns"]


@pytest.mark.parametrize("name", ANSWERS)
def test_counts_and_times(shell, name):
    report = shell.report(real(name))
    (device,) = report["devices"]
    assert kernel_sums(report["kernels"]) + device_sums(device) == ANSWERS[name]
    assert report["trust"]["unmatched_pops"] == report["trust"]["unended_ranges"] == 0
    assert ("removed from the file" in caveats(report)) == name.startswith("ddp")


def test_bert_is_idle_and_its_large_kernels_have_an_occupancy(shell):
    report = shell.report(real("bert.json.gz"))
    (device,) = report["devices"]
    assert "H100" in device["name"] and round(1 - device["busy_ns"] / device["span_ns"], 2) == 0.92
    large = [row for row in report["kernels"] if row["shared_bytes"] > 48 << 10]
    assert kernel_sums(large)[0] == 9 and all(row["occupancy"]["theoretical"] > 0 for row in large)


def test_qwen_keeps_the_kernels_that_have_no_launch(shell):
    path = real("qwen.json.gz")
    calls = {call["correlation"] for call in shell.records("call", path)}
    assert sum(k["correlation"] not in calls for k in shell.records("kernel", path)) == 436


def test_allreduce_has_its_nccl_kernels(shell):
    report = shell.report(real("allreduce.json.gz"))
    assert "A100" in report["devices"][0]["name"]
    assert (
        kernel_sums([row for row in report["kernels"] if row["bound"] == "communication"])[0] == 21
    )


def test_ddp_is_two_ranks_of_128_on_unknown_gpus(shell):
    report = shell.report(real("ddp"))
    assert [(d["rank"], d["name"], device_sums(d)) for d in report["devices"]] == [
        (rank, None, ANSWERS[f"ddp/rank-{rank}.json.gz"][2:]) for rank in (0, 1)
    ]
    assert [process["meta"]["world_size"] for process in report["processes"]] == ["128", "128"]
    assert all(row["occupancy"]["theoretical"] is None for row in report["kernels"])


def test_the_nsys_export_is_two_processes_with_a_gpu_each(shell):
    report = shell.report(real("two-gpus.sqlite"))
    assert kernel_sums(report["kernels"]) == (3442, 44_829_522)
    assert [(d["pid"], d["id"]) for d in report["devices"]] == [(111, 0), (112, 1)]
