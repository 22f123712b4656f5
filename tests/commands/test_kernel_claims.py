"""What a report may say of busy kernels, given their counters."""

import pytest
from foreign import Export
from shell import by_name, finding_ids

SGEMM = "sm80_xmma_gemm_f32f32_f32f32_f32_tn_n_tilesize128x128x8_execute_kernel"
TF32_GEMM = "sm90_xmma_gemm_f32f32_tf32f32_f32_tn_n_tilesize128x128x32_execute_kernel"
BF16_GEMM = "nvjet_sm90_tst_256x152_64x4_1x2_h_bz_coopA_TNT"


def measure(shell, metrics, name="solve", blocks=10560, **variables):
    """One kernel that runs all the time, with its units at these percentages of their peaks."""
    shell.python(
        f"Gpu().busy(0.7, b{name!r}, blocks={blocks})",
        GPUPROBE_COUNTERS="on",
        STANDIN_METRICS=f"{metrics} sm__cycles_active=100 else=5",
        **variables,
    )
    report = shell.report()
    assert report["kernels"][0]["basis"] == "measured"
    return report, " ".join(shell.dump("--view", "summary,bounds").out.split())


@pytest.mark.parametrize(("metrics", "name"), [("dram=90", "solve"), ("tensor=90", BF16_GEMM)])
def test_useful_work_near_a_peak_is_well_tuned(shell, metrics, name):
    report, text = measure(shell, metrics, name)
    assert not finding_ids(report) and "well tuned" in text and "Not checked" in text


@pytest.mark.parametrize(
    ("metrics", "name", "reason"),
    [
        ("inst_executed_realtime=92", "solve", "stays under 80%"),
        ("l1tex=90 inst_executed_realtime=60", "solve", "stays under 80%"),
        ("pipe_fma=90", "solve", "lower precision may be faster"),
        ("dram=90", "vectorized_elementwise_kernel", "fusion can remove"),
        ("dram=90", "softmax_warp_forward", "fusion can remove"),
    ],
)
def test_a_busy_unit_alone_is_not_well_tuned(shell, metrics, name, reason):
    report, text = measure(shell, metrics, name)
    assert not finding_ids(report) and reason in text and "Checked: idle time" in text
    assert "well tuned" not in text
    assert ("tuning it gains little" in text) == metrics.startswith("dram")  # of the one kernel


def test_without_counters_the_kernels_are_said_to_be_unchecked(shell):
    shell.python("Gpu().busy(0.1)")
    text = " ".join(shell.dump().out.split())
    assert "Not checked: the kernels themselves" in text and "well tuned" not in text


def test_a_busy_cache_beside_idle_dram_is_wasted_traffic(shell):
    report, text = measure(shell, "l1tex__throughput=91 dram=15")
    (finding,) = report["findings"]
    assert (finding["id"], finding["basis"]) == ("wasted-memory-traffic", "inferred")
    assert finding["gain_share"] == pytest.approx(0.85, abs=0.02)
    assert (
        "probably wasted" in report["verdict"]["summary"] and "tuning it gains little" not in text
    )


@pytest.mark.parametrize("name", [SGEMM, "naive_matmul"])
def test_products_in_fp32_leave_the_tensor_cores_idle(shell, name):
    report, text = measure(shell, "pipe_fma=85 tensor=0", name)
    assert finding_ids(report) == ["slow-precision"] and "tensor cores at 0%" in text
    assert report["verdict"]["class"] == "compute" and "tuning it gains little" not in text


def test_products_in_tf32_are_at_half_of_the_peak(shell):
    report, text = measure(shell, "tensor=90", TF32_GEMM)
    (finding,) = report["findings"]
    assert finding["id"] == "slow-precision" and "bfloat16" in finding["advice"]
    assert finding["gain_share"] == pytest.approx(1 - 0.9 / 2, abs=0.01)
    assert "well tuned" not in text and "tuning it gains little" not in text


def test_a_batch_norms_sum_is_no_product_in_tf32(shell):
    name = "at::native::batch_norm_collect_statistics_kernel<float>"
    report, text = measure(shell, "pipe_fma=90", name)
    assert "slow-precision" not in finding_ids(report) and "TF32" not in text


def test_a_kernel_at_the_fp64_peak_is_offered_fp32(shell):
    report, text = measure(shell, "fp64=90")
    assert finding_ids(report) == ["slow-precision"] and "FP64 unit at" in text
    assert "well tuned" not in text and "tuning it gains little" not in text


def test_a_busy_issue_unit_is_not_passed_off_as_arithmetic(shell):
    report, _ = measure(shell, "inst_executed_realtime=70 sm__throughput=70")
    assert report["verdict"]["class"] == "compute"
    assert "counts every instruction" in report["verdict"]["summary"]


def test_a_product_that_waits_for_dram_would_gain_nothing_from_tensor_cores(shell):
    report, _ = measure(shell, "dram=85 pipe_fma=30 tensor=0", SGEMM)
    assert not finding_ids(report)


def test_latency_is_not_stated_firmly_where_dram_is_not_counted(shell):
    report, text = measure(shell, "", STANDIN_CHIP="GB20B")
    assert (report["verdict"]["class"], report["verdict"]["basis"]) == ("latency", "inferred")
    assert "may be bound by memory bandwidth" in text and not finding_ids(report)
    report, _ = measure(shell, "")
    assert report["verdict"]["basis"] == "measured" and finding_ids(report) == ["dominant-kernel"]


def test_a_green_context_is_judged_against_its_own_sms(shell):
    metrics = "sm__cycles_active=12.1 pipe_fma=11.5 sm__throughput=11.5 else=0"
    report, text = measure(shell, metrics, blocks=64, STANDIN_GREEN_SMS=16)
    (row,) = report["kernels"]
    assert (row["bound"], row["sm_unit"]) == ("compute", "FP32")
    assert row["sm_throughput"] == pytest.approx(0.115 * 132 / 16, abs=0.02)
    assert not finding_ids(report) and "16 of the GPU's 132 SMs" in text
    report, _ = measure(shell, metrics, blocks=64)
    assert report["verdict"]["class"] == "latency"


@pytest.mark.parametrize(("sms", "found"), [(132, ["small-kernels"]), (16, [])])
def test_a_grid_that_fills_a_mig_slice_is_not_small(shell, sms, found):
    export = Export()
    export.add("TARGET_INFO_GPU", id=0, name="H100", computeMajor=9, computeMinor=0, smCount=sms)
    for i in range(50):
        export.call("cudaLaunchKernel", 1000 * i, 1000 * i + 500, i + 1)
        export.kernel("solve", 100_000 * (i + 1), 100_000 * (i + 2) - 1000, i + 1)
    for row in export.tables["CUPTI_ACTIVITY_KIND_KERNEL"]:
        row["gridX"] = 32
    report = shell.report(export.write(shell.folder / "t.sqlite"))
    assert by_name(report["kernels"])["solve"]["count"] == 50
    assert [each for each in finding_ids(report) if each == "small-kernels"] == found
