"""What the first reports on other people's models got wrong, on their recordings from an H100."""

import attribution
import pytest
from shell import RECORDINGS

FOLDER = RECORDINGS / "models"


def finding_of(shell, model, id):
    return next(row for row in shell.report(FOLDER / f"{model}.zst")["findings"] if row["id"] == id)


def test_a_mixture_of_experts_is_not_taken_for_decoding_and_has_its_flops(shell):
    report = shell.report(FOLDER / "experts.zst")
    assert [phase["kind"] for phase in report["phases"] if phase["steps"]] == ["loop"]
    flops = {row["flops"] for row in report["operators"] if row["name"] == "aten::_grouped_mm"}
    assert flops == {2 * 16384 * 2048 * 8192, 2 * 16384 * 4096 * 2048}
    assert report["steady"]["mfu"] == pytest.approx(report["steady"]["tensor_use"], rel=0.2)


def test_3d_convolutions_get_the_layout_that_pytorch_accepts_for_them(shell):
    assert "torch.channels_last_3d)" in finding_of(shell, "video", "awkward-shapes")["advice"]


def test_channels_last_also_speeds_up_batch_norms_that_have_few_channels(shell):
    report = shell.report(FOLDER / "video.zst")
    finding = finding_of(shell, "video", "awkward-shapes")
    groups = report["kernel_groups"]
    conversions = sum(
        row["steady_ns"] for row in groups if "nhwc" in row["short_name"].lower()[:12]
    )
    assert "Batch norms with too few channels" in finding["evidence"]
    assert 0 < 1.5 * conversions < finding["gain_ns"]


def test_scatters_fuse_with_the_operators_before_them(shell):
    """Compiling this model gained 63% of its step."""
    assert finding_of(shell, "attention_graph", "unfused-kernels")["gain_share"] > 0.63


def test_compiling_may_gain_little_where_the_gpu_waits_for_launches(shell):
    waits, busy = (finding_of(shell, model, "unfused-kernels") for model in ("speech", "graph"))
    assert "may gain little" in waits["advice"] and "may gain little" not in busy["advice"]
    assert waits["predicted_gain_low_ns"] < 0.45 * waits["predicted_gain_ns"]


def test_a_models_own_loop_of_refinements_is_not_its_step(shell):
    report = shell.report(FOLDER / "optical_flow.zst")
    assert [phase["name"] for phase in report["phases"] if phase["steps"]] == ["loop"]
    assert report["steps"]["median_ns"] == pytest.approx(51.8e6, rel=0.02)


def test_a_16_bit_convolution_without_tensor_cores_is_not_told_to_use_16_bits(shell):
    finding = finding_of(shell, "waveform", "awkward-shapes")
    assert "pos_conv_embed" in finding["evidence"] and "cudnn.benchmark" in finding["advice"]
    text = shell.dump(FOLDER / "waveform.zst", "--view", "findings,bounds,operators").out
    assert "in FP32" not in text and "in 0 calls" not in text


def test_a_grouped_convolution_on_cudnns_streams_has_its_calls_and_flops(shell):
    report = shell.report(FOLDER / "waveform.zst")
    grouped = report["operator_groups"][0]
    assert grouped["count"] == report["steps"]["count"]
    assert grouped["elapsed_ns"] < grouped["gpu_ns"] / 2
    assert report["steady"]["mfu"] == pytest.approx(report["steady"]["tensor_use"], rel=0.2)


def test_a_model_that_only_infers_is_not_told_to_compile_a_loss(shell):
    assert "loss" not in finding_of(shell, "optical_flow", "unfused-kernels")["advice"]
    assert "its loss" in finding_of(shell, "speech", "unfused-kernels")["advice"]


def test_operators_outside_modules_are_not_left_to_compiling_the_model(shell):
    advice = finding_of(shell, "graph", "unfused-kernels")["advice"]
    assert "@torch.compile" in advice and "(loss)" in advice and "compile(model)" not in advice
    assert "compile(model)" in finding_of(shell, "attention_graph", "unfused-kernels")["advice"]


def test_1d_convolutions_get_a_layout_that_pytorch_accepts(shell):
    """The window is a step without its grouped convolution, which would be the finding."""
    findings = shell.report(FOLDER / "waveform.zst", "--from", "4.958s", "--to", "5.008s")[
        "findings"
    ]
    (advice,) = (row["advice"] for row in findings if row["id"] == "awkward-shapes")
    assert "no such layout for Conv1d" in advice


def test_attention_that_fell_back_is_not_told_to_call_what_it_calls(shell):
    assert "math backend" in finding_of(shell, "translation", "unfused-kernels")["advice"]
    assert "math backend" in finding_of(shell, "translation", "slow-precision")["advice"]
    assert "math backend" not in finding_of(shell, "speech", "unfused-kernels")["advice"]


def test_launches_that_tracing_slowed_do_not_hide_the_gain_of_fusing(shell):
    findings = shell.report(FOLDER / "mobilenet.zst")["findings"]
    assert [row["id"] for row in findings] == ["unfused-kernels", "launch-bound"]


def test_a_loader_with_enough_workers_is_not_told_to_get_some(shell):
    (finding,) = shell.report(FOLDER / "slow_loader.py.fixed.zst")["findings"]
    assert finding["id"] == "host-bound" and "pin_memory=True" in finding["advice"]


def test_a_small_loss_in_a_long_chain_is_not_given_the_chains_gain(shell):
    assert "log-softmax" not in finding_of(shell, "attention_graph", "unfused-kernels")["advice"]
    assert "log-softmax" in finding_of(shell, "experts", "unfused-kernels")["advice"]


def test_a_million_small_blocks_are_not_told_that_they_need_more_parallel_work(shell):
    advice = finding_of(shell, "graph", "dominant-kernel")["advice"]
    assert "1,000,000 blocks of 32 threads" in advice and "parallel work" not in advice


def test_a_librarys_kernel_of_one_block_is_found_with_advice_that_its_caller_can_follow(shell):
    finding = finding_of(shell, "detection", "dominant-kernel")
    assert "torchvision::nms" in finding["evidence"] and "smaller input" in finding["advice"]


def test_many_short_waits_in_a_model_are_not_hidden_by_the_long_one_after_the_step(shell):
    finding = finding_of(shell, "detection", "needless-sync")
    assert finding["site"]["text"] == "more.py:26 (<lambda>)"
    assert "longest waits are at models.py:119" in finding["evidence"]


def test_shapes_end_with_the_last_tensor(shell):
    evidence = finding_of(shell, "detection", "slow-precision")["evidence"]
    assert "on [[8, 256, 200, 272], [8, 256, 200, 272], [256, 256, 3, 3]], in" in evidence


def test_a_step_full_of_waits_is_not_told_to_become_one_graph(shell):
    advice = finding_of(shell, "gaussian_process", "launch-bound")["advice"]
    assert "cannot contain a wait" in advice and "torch.cuda.graph" not in advice


def test_an_evaluation_that_was_never_inspected_has_operators_and_lines(shell):
    report = shell.report(FOLDER / "timm_classifier.zst", "--phase", "eval")
    norms = [row for row in report["operators"] if row["name"] == "aten::cudnn_batch_norm"]
    kernels = [row for row in report["kernel_groups"] if row["short_name"].startswith("bn_fw_inf")]
    assert all(row["site"] for row in norms)
    assert sum(row["gpu_ns"] for row in norms) == pytest.approx(kernels[0]["steady_ns"], rel=0.1)
    _, with_line, apart, *_ = attribution.compare("timm_classifier", FOLDER)[0]
    assert float(with_line.rstrip("%")) >= 95 and float(apart.rstrip("%")) <= 3


def test_faults_planted_in_cupy_and_triton_are_found_and_their_twins_are_clear(shell):
    kernels = shell.report(FOLDER / "faults.py.zst")["kernels"]
    wastes = {row["short_name"]: row["traffic"]["waste"] for row in kernels if row["traffic"]}
    assert {name: waste for name, waste in wastes.items() if waste} == {
        "cupy_row_sums<false>": "uncoalesced",
        "cupy_transpose<false>": "bank-conflicts",
        "triton_strided": "strided",
    }
    assert len(wastes) == 8


def test_one_long_pause_is_not_taken_for_work_in_every_step(shell):
    finding = finding_of(shell, "speech", "host-bound")
    assert "one gap of 22" in finding["evidence"] and "gc.freeze()" in finding["advice"]


def test_a_model_that_compiles_for_long_has_operators_for_its_steps(shell):
    report = shell.report(FOLDER / "radiance.zst")
    named = sum(row["gpu_ns"] for row in report["operators"])
    assert named > 0.98 * sum(row["steady_ns"] for row in report["kernel_groups"])
