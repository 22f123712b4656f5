"""The findings for a busy GPU, and the roofline, on made-up jobs and on recordings."""

import pytest
from foreign import H100, call, host, kernel, write_torch
from made_up_models import AUTOGRAD, MAIN, Model
from shell import RECORDINGS, finding_ids
from spec_writer import write

ATEN = "void at::native::"
BF16 = "c10::BFloat16"
GEMM = "sm90_xmma_gemm_bf16bf16_bf16f32_f32_tn_n_tilesize128x128x64"
ODD_GEMM = "void cutlass::Kernel2<cutlass_75_tensorop_bf16_s1688gemm_bf16_256x128_tn_align1>(P)"
SOFTMAX = "void (anonymous namespace)::softmax_warp_forward<float, float, 10, false, false>(int)"
LOG_SOFTMAX = SOFTMAX.replace("10, false", "10, true")
FUSED_ADAM = f"{ATEN}multi_tensor_apply_kernel<FusedAdamMathFunctor<float, 4> >(int)"


def eager(functor, kind=BF16):
    return f"{ATEN}vectorized_elementwise_kernel<4, {functor}<{kind}> >(int)"


def foreach(functor):
    return f"{ATEN}multi_tensor_apply_kernel<{functor} >(int)"


ADD, MUL = eager("CUDAFunctor_add"), eager("MulFunctor")
ADAM = [
    (foreach("TernaryOpScalarFunctor<float>, LerpFunctor<float>"), 100),
    (foreach("BinaryOpScalarFunctor<float>, std::multiplies<float>"), 100),
    (foreach("PointwiseOpScalarListFunctor<float>, std::divides<float>"), 100),
]


def operator(name, shapes, kind=BF16):
    return name, {"Input Dims": shapes, "Input type": [kind] * len(shapes)}


def run(shell, step, gap=0, gpu=H100):
    """Twenty steps of (kernel, microseconds, operator). The nth is launched by line n."""
    events, now, number = [], 1000.0, 0
    for index in range(20):
        start = now
        for line, (name, us, *operators) in enumerate(step, 1):
            number += 1
            events += [
                host("python_function", f"train.py({line}): step", now, 2),
                *(host("cpu_op", op, now + 0.2, 1.6, **args) for op, args in operators),
                call("cudaLaunchKernel", now + 0.5, 1, number),
                kernel(name, now + 3, us, number),
            ]
            now += us + gap
        events.append(host("user_annotation", f"ProfilerStep#{index}", start, now - start))
    return shell.report(write_torch(shell.folder / "t.json", events, deviceProperties=[gpu]))


def only(report, name):
    assert finding_ids(report) == [name]
    return report["findings"][0]


def test_a_chain_leaves_half_of_its_longest_kernel(shell):
    found = only(run(shell, [(GEMM, 600), (ADD, 100), (MUL, 200), (ADD, 100)]), "unfused-kernels")
    assert found["gain_share"] == pytest.approx(0.3, abs=0.01)
    assert "torch.compile(model)" in found["advice"] and "train.py:3" in found["evidence"]


@pytest.mark.parametrize(
    "step",
    [
        [(GEMM, 100), (ADD, 400), (GEMM, 100), (MUL, 400)],
        [(GEMM, 100), (ADD, 400), (MUL, 4)],
        [(GEMM, 100), ("triton_poi_fused_add_0", 400), ("triton_red_fused_sum_1", 400)],
        [(GEMM, 100), ("loop_add_fusion", 400), ("loop_multiply_fusion", 400)],
        [(GEMM, 700), ("triton_poi_fused_add_0", 100), (ADD, 100), (MUL, 100)],
        [(GEMM, 400), (SOFTMAX, 200), (GEMM, 400)],
    ],
    ids=["apart", "tiny neighbour", "compiled", "xla", "mostly compiled", "classifier"],
)
def test_what_fusion_would_not_help_has_no_finding(shell, step):
    assert not finding_ids(run(shell, step))


def test_a_compiled_job_is_told_what_is_outside(shell):
    step = [(GEMM, 300), ("triton_poi_fused_add_0", 100), (ADD, 300), (MUL, 300)]
    assert "already uses torch.compile" in only(run(shell, step), "unfused-kernels")["advice"]


def test_tiny_kernels_that_wait_for_their_launch_have_one_finding(shell):
    """The gaps are too long for tracing to have made them."""
    assert finding_ids(run(shell, [(GEMM, 5), (ADD, 5), (MUL, 5)], gap=14)) == ["launch-bound"]


def test_attention_by_hand_is_placed_at_its_softmax(shell):
    layer = [(GEMM, 50), (MUL, 100), (SOFTMAX, 200), (GEMM, 50), ("mlp", 400)]
    found = only(run(shell, layer + layer + [("head", 1)]), "unfused-kernels")
    assert "scaled_dot_product_attention" in found["advice"] and "train.py:3" in found["evidence"]
    assert found["gain_share"] == pytest.approx(0.5, abs=0.01)


def test_a_loss_is_not_attention(shell):
    loss = [(GEMM, 50), (MUL, 100), (LOG_SOFTMAX, 200), (GEMM, 50)]
    advice = only(run(shell, loss + loss + [("head", 1)]), "unfused-kernels")["advice"]
    assert "log-softmax of the loss" in advice and "attention" not in advice


def test_a_foreach_optimizer_and_its_twin(shell):
    found = only(run(shell, [(GEMM, 700), *ADAM]), "unfused-optimizer")
    assert found["gain_share"] == pytest.approx(0.2, abs=0.01) and "fused=True" in found["advice"]
    clipping = (foreach("BinaryOpScalarTensorFunctor<float>, std::multiplies<float>"), 200)
    assert not finding_ids(run(shell, [(GEMM, 700), clipping, (FUSED_ADAM, 100)]))


def test_an_optimizer_by_tensor_is_not_also_a_chain_or_launch_bound(shell):
    tensor = [(MUL, 3), (ADD, 3), (eager("addcdiv_cuda_kernel", "float"), 3)]
    report = run(shell, [(GEMM, 300), *tensor * 10], gap=8)
    assert "each tensor" in only(report, "unfused-optimizer")["evidence"]


def test_dense_gradients_name_the_table_that_is_cleared(shell):
    model = Model()
    with model.inspection():
        for _ in range(20):
            with model.frame("train.py", "step", 11), model.module("tables.0", "Embedding", 10):
                model.apply("aten::embedding", [[64]], "gather", 10)
            with model.operator(
                "autograd::engine::evaluate_function: EmbeddingBackward0", None, model.sequence
            ):
                with model.operator("aten::fill_"):
                    model.run(eager("FillFunctor", "float"), 200)
                model.run(f"{ATEN}compute_grad_weight<float, long>(int)", 20)
            model.run(foreach("BinaryOpListAlphaFunctor<float>, std::plus<float>"), 600)
    found = shell.report(model.write(shell))["findings"][0]
    assert "cleared is of tables.0" in found["evidence"] and found["site"]


def test_dense_gradients_of_large_embeddings(shell):
    gradient = (f"{ATEN}(anonymous namespace)::compute_grad_weight<float, long>(int)", 20)
    update = (foreach("BinaryOpListAlphaFunctor<float>, std::plus<float>"), 600)
    clear = eager("FillFunctor", "float")
    found = only(run(shell, [(GEMM, 180), (clear, 200), gradient, update]), "wasted-memory-traffic")
    assert found["gain_share"] == pytest.approx(0.8, abs=0.01) and "sparse=True" in found["advice"]
    assert not finding_ids(run(shell, [(GEMM, 370), (clear, 10), gradient, update]))
    assert not finding_ids(run(shell, [(GEMM, 200), (clear, 200), update]))


@pytest.mark.parametrize(
    ("name", "bound"),
    [
        ("nvjet_sm90_tst_64x8_64x16_2x1_v_bz_TNT", "memory-bandwidth"),
        ("nvjet_sm90_tst_96x64_64x8_2x4_h_bz_NTN", "unknown"),
        ("gemmSN_TN_kernel<float, cublasGemvTensorStridedBatched<float> >", "unknown"),
        (f"{ATEN}reduce_kernel<512, 1>(int)", "unknown"),
        (f"{ATEN}vectorized_layer_norm_kernel<float>(int)", "unknown"),
    ],
)
def test_a_name_gives_a_bound_only_where_it_tells(shell, name, bound):
    assert run(shell, [(name, 50)])["kernels"][0]["bound"] == bound


FFMA = "sm80_xmma_gemm_f32f32_f32f32_f32_tn_n_tilesize{}x8_stage3_ffma_aligna4"


@pytest.mark.parametrize(
    ("name", "us", "bound"),
    [
        (FFMA.format("128x128"), 200, "compute"),
        (FFMA.format("128x64"), 200, "balanced"),
        (FFMA.format("128x64"), 50, "unknown"),
        ("batchnorm_fwtr_nhwc_semiPersist<float>", 30, "latency"),
        ("batchnorm_fwtr_nhwc_semiPersist<float>", 50, "unknown"),
        ("batchnorm_fwtr_nhwc_semiPersist<float>", 100, "memory-bandwidth"),
    ],
)
def test_a_known_kernel_has_a_bound_only_at_the_sizes_that_were_seen(shell, name, us, bound):
    assert run(shell, [(name, us)])["kernels"][0]["bound"] == bound


@pytest.mark.parametrize(("us", "bound"), [(230, "compute"), (280, "unknown"), (400, "latency")])
def test_a_products_rate_comes_before_its_name(shell, us, bound):
    product = operator("aten::mm", [[4096, 4096]] * 2)
    report = run(shell, [("nvjet_sm90_tst_256x128_64x4_1x2_h_bz_coopA_NNT", us, product)])
    assert report["kernels"][0]["bound"] == bound and not finding_ids(report)


def test_an_odd_vocabulary_is_named(shell):
    head = (ODD_GEMM, 600, operator("aten::mm", [[4096, 768], [768, 50257]]))
    found = only(run(shell, [(GEMM, 400), head]), "awkward-shapes")
    assert "50,257 to 50,304" in found["advice"] and "768 to" not in found["advice"]
    assert found["site"]["line"] == 2 and "aten::mm on [[4096, 768]" in found["evidence"]
    assert not finding_ids(run(shell, [(GEMM, 400), (ODD_GEMM.replace("align1", "align8"), 600)]))


def test_layout_conversions_ask_for_channels_last(shell):
    step = [("void cudnn::nchwToNhwcKernel<__half>(P)", 200), ("xmma_fprop_f16f16", 800)]
    found = only(run(shell, step), "awkward-shapes")
    assert found["gain_share"] == pytest.approx(0.2, abs=0.01) and "NHWC" in found["advice"]


def with_custom_optimizer(shell, function, functors):
    class Custom(Model):
        def step(self, rows=64):
            self.forward(rows)
            self.backward()
            wrapper = self.frame("/env/torch/optim/optimizer.py", "wrapper", 400)
            with wrapper, self.frame("lion.py", "step", 50), self.frame("lion.py", function, 9):
                for functor in functors:
                    with self.operator(f"aten::{functor}", [[4096, 4096]]):
                        self.run(eager(functor), 200)

    model = Custom()
    with model.inspection():
        model.steps(2)
    model.steps(20)
    return shell.report(model.write(shell))


@pytest.mark.parametrize(
    ("function", "expected"), [("update", "unfused-optimizer"), ("closure", "unfused-kernels")]
)
def test_a_custom_optimizer_is_known_by_its_operators(shell, function, expected):
    functors = ("MulFunctor", "sign_kernel", "CUDAFunctor_add") * 6
    found = with_custom_optimizer(shell, function, functors)["findings"][0]
    assert found["id"] == expected
    assert found["advice"].startswith("Wrap the optimizer's step") == (function == "update")


def test_an_optimizer_of_one_pass_has_nothing_to_fuse(shell):
    report = with_custom_optimizer(shell, "update", ["CUDAFunctor_add"] * 18)
    assert "unfused-optimizer" not in finding_ids(report)


def test_fp32_layers_in_a_16_bit_model_gain_only_their_own_time(shell):
    step = [(GEMM, 400), ("ampere_sgemm_128x64_nn", 320), (eager("Gelu", "float"), 280)]
    found = only(run(shell, step), "slow-precision")
    assert found["gain_share"] == pytest.approx(0.3, abs=0.01)
    assert "16 bits already" in found["advice"]


def test_a_job_in_fp32_gains_in_its_other_kernels_too(shell):
    step = [("xmma_fprop_tf32f32", 200), (eager("Gelu", "float"), 800)]
    found = only(run(shell, step), "slow-precision")
    assert found["gain_share"] == pytest.approx(0.5, abs=0.01) and "autocast" in found["advice"]


def test_a_gpu_before_ampere_is_told_only_of_float16(shell):
    v100 = H100 | {"name": "Tesla V100-SXM2-32GB", "computeMajor": 7}
    step = [("volta_sgemm_128x64_nn", 700), (eager("Gelu", "float"), 300)]
    found = only(run(shell, step, gpu=v100), "slow-precision")
    assert "torch.float16" in found["advice"] and "TF32" not in found["advice"]
    assert found["smaller_fix_step_ns"] is None


def test_a_job_that_chose_tf32_is_told_only_the_next_step(shell):
    def step(name):
        product = operator(name, [[64, 64]] * 2, "float")
        return [("xmma_gemm_f32f32_tf32f32", 600, product), (eager("Gelu", "float"), 400)]

    advice = only(run(shell, step("aten::mm")), "no-mixed-precision")["advice"]
    assert "autocast" in advice and "TF32" not in advice
    only(run(shell, step("aten::cudnn_convolution")), "slow-precision")


@pytest.mark.parametrize(
    ("job", "expected"),
    [
        ("cupy_reaction", ["unfused-kernels", "slow-precision"]),
        ("jax_language_model", ["slow-precision"]),
        ("timm_classifier", ["slow-precision"]),
        ("conjugate_gradient", ["dominant-kernel"]),
    ],
)
def test_real_jobs(shell, job, expected):
    found = finding_ids(shell.report(RECORDINGS / "jobs" / f"{job}.first.zst"))
    assert found[: len(expected)] == expected and "memory-leak" not in found


@pytest.mark.parametrize(("held", "found"), [(20, True), (70, False), (0, False)])
def test_recomputation_is_needless_only_with_memory_to_spare(shell, held, found):
    model = Model()
    if held:
        model.add("allocation", time=model.at(), address=1 << 40, bytes=held << 30, memory=3)
    with model.inspection():
        for _ in range(20):
            model.modules = [("layers.0", "Block", 0)]
            checkpoint = model.frame(
                "/env/site-packages/torch/utils/checkpoint.py", "checkpoint", 1
            )
            with model.frame("train.py", "step", 11), checkpoint:
                model.apply("aten::mm", None, "forward", 250)
            model.modules = []
            model.thread = AUTOGRAD
            with model.operator(
                "autograd::engine::evaluate_function: MmBackward0", None, model.sequence
            ):
                with model.module("layers.0", "Block", 10), model.operator("aten::mm"):
                    model.run("forward", 250)
                with model.operator("aten::mm"):
                    model.run("gradient", 500)
            model.thread = MAIN
    gpu = ("device", {"name": "NVIDIA H100 80GB HBM3", "major": 9, "sms": 132, "memory": 80 << 30})
    report = shell.report(write(shell.folder / "t.zst", model.events, [gpu]))
    assert sum(row["recomputed"] for row in report["operators"]) == 1
    assert finding_ids(report) == ["needless-recomputation"] * found
    if found:
        assert report["findings"][0]["gain_share"] == pytest.approx(0.25, abs=0.03)
        assert report["findings"][0]["site"]["line"] == 11
        assert "in a Block" in report["findings"][0]["evidence"]


GROWTH = """
    gpu = Gpu()
    gpu.origin += 10**9
    for n in range(1, 61):
        if {grows}:
            gpu.memory(1000 * n - 20, n << 30, 64 << 20)
        if {frees}:
            gpu.memory(1000 * n - 10, n << 30, 64 << 20, release=True)
        gpu.kernel(1000 * n, 1000 * n + 400, b"a"), gpu.kernel(1000 * n + 410, 1000 * n + 970, b"b")
"""


def test_memory_that_grows_with_each_step_is_a_leak(shell):
    shell.python(GROWTH.format(grows=True, frees=False))
    found = shell.report()["findings"][0]
    assert found["id"] == "memory-leak" and found["gain_ns"] is None
    assert float(found["evidence"].split("about ")[1].split()[0]) == pytest.approx(64, rel=0.1)


@pytest.mark.parametrize(
    ("grows", "frees"),
    [("n < 30", False), ("n < 20 or n % 8 == 0", False), (True, True)],
    ids=["stops", "levels off", "is freed"],
)
def test_other_growth_is_no_leak(shell, grows, frees):
    shell.python(GROWTH.format(grows=grows, frees=frees))
    assert "memory-leak" not in finding_ids(shell.report())


@pytest.mark.parametrize(
    ("name", "functor", "bound"),
    [("aten::mean", "MeanOps", "latency"), ("aten::argmax", "ArgMaxOps", "unknown")],
)
def test_a_slow_reduction_waits_unless_it_also_finds_an_index(shell, name, functor, bound):
    kernel = f"{ATEN}reduce_kernel<512, 1, at::native::{functor}<float> >(int)"
    report = run(shell, [(kernel, 400, operator(name, [[4096, 50000]]))])
    assert report["kernels"][0]["bound"] == bound


def test_shapes_give_rates_bounds_and_mfu(shell):
    square, tensor = [4096, 4096], [1 << 26]
    report = run(
        shell,
        [
            (GEMM, 174, operator("aten::mm", [square, square])),
            (ADD, 134, operator("aten::add", [tensor, tensor])),
            ("mine", 192, operator("mine::op", [tensor])),
        ],
    )
    rows = {row["name"]: row for row in report["operators"]}
    product, add = rows["aten::mm"], rows["aten::add"]
    assert (product["flops"], product["bytes"]) == (2 * 4096**3, 6 * 4096**2)
    assert (product["compute_use"], add["bandwidth_use"]) == pytest.approx((0.8, 0.9), abs=0.01)
    assert rows["mine::op"]["flops"] is rows["mine::op"]["bound"] is None
    assert report["steady"]["mfu"] == pytest.approx(0.8 * 174 / 500, abs=0.01)
    assert {row["name"]: (row["bound"], row["basis"]) for row in report["kernels"]} == {
        GEMM: ("compute", "computed"),
        ADD: ("memory-bandwidth", "computed"),
        "mine": ("unknown", None),
    }


@pytest.mark.parametrize(("name", "peak"), [("sgemm_nn", 66.9e12), ("gemm_tf32f32", 494.5e12)])
def test_a_float32_product_has_the_peak_of_the_unit_that_ran_it(shell, name, peak):
    mm = operator("aten::mm", [[1024, 1024]] * 2, "float")
    (row,) = run(shell, [(name, 100, mm)])["operators"]
    assert row["compute_use"] == pytest.approx(2 * 1024**3 / 100e-6 / peak, rel=0.01)


def test_a_convolutions_kernel_is_judged_without_the_conversions_round_it(shell):
    model = Model()
    inputs = {"shapes": "[[64, 256, 56, 56], [256, 256, 3, 3], [], [], []]"}
    inputs["types"] = f"{BF16},{BF16},=1 1,=1 1,=1 1"
    with model.inspection():
        for _ in range(20):
            model.add(
                "operator", time=model.at(), thread=MAIN, name="aten::cudnn_convolution", **inputs
            )
            model.now += 1
            model.run("cudnn::nchwToNhwcKernel<half>", 200)
            model.run("sm90_xmma_fprop_implicit_gemm_bf16", 300)
            model.add("operator", time=model.at(), thread=MAIN)
    gpu = ("device", {"name": "NVIDIA H100 80GB HBM3", "major": 9, "sms": 132})
    report = shell.report(write(shell.folder / "t.zst", model.events, [gpu]))
    assert report["operators"][0]["flops"] == 2 * 64 * 56 * 56 * 256 * 256 * 9
    assert (report["kernels"][0]["bound"], report["kernels"][0]["basis"]) == ("compute", "computed")


@pytest.mark.parametrize(
    ("stride", "side"), [("[2, 2]", 28), ("[1]", 56), ("[-1, 2]", None), ("[", None), ("", None)]
)
def test_torch_profilers_concrete_inputs_give_a_convolutions_flops(shell, stride, side):
    name, args = operator(
        "aten::cudnn_convolution", [[32, 64, 56, 56], [128, 64, 3, 3], [], [], []]
    )
    args["Input type"][2:] = ["ScalarList"] * 3
    args["Concrete Inputs"] = ["", "", "[1, 1]", stride, "[1, 1]"]
    (row,) = run(shell, [("xmma_fprop_f16", 100, (name, args))])["operators"]
    assert row["flops"] == (side and 2 * 32 * side**2 * 128 * 64 * 9)


def test_a_convolution_has_flops_only_beside_its_backward_pass(shell):
    image, weight, result = [32, 64, 56, 56], [128, 64, 3, 3], [32, 128, 28, 28]
    forward = ("xmma_fprop_f16", 100, operator("aten::cudnn_convolution", [image, weight]))
    backward = operator("aten::convolution_backward", [result, image, weight])
    report = run(shell, [forward])
    assert report["operators"][0]["flops"] is report["steady"]["mfu"] is None
    report = run(shell, [forward, ("xmma_dgrad_f16", 50, backward)])
    assert report["operators"][0]["flops"] == 2 * 32 * 28 * 28 * 128 * 64 * 9
    assert [row["flops_at_most"] for row in report["operators"]] == [False, True]


def test_calls_with_unseen_shapes_take_the_bound_of_the_same_call_in_inspected_steps(shell):
    """Two layers run one kernel, for as long. Only the first moves its bytes near the peak rate."""
    model, name = Model(), eager("CUDAFunctor_add").replace("vectorized", "my")

    def step(rows):
        with model.frame("train.py", "step", 11):
            for path, columns, blocks in (("fast", 1 << 17, rows), ("slow", 1 << 14, 5000 + rows)):
                with model.module(path, "Layer", 10):
                    for kernel_name in ("first", "second", "third"):
                        with model.operator("mine::op"):
                            model.run(f"{path}_{kernel_name}", 12, rows)
                    with model.operator("aten::add", [[rows, columns]] * 2):
                        model.run(name, rows / 2, blocks)

    with model.inspection():
        for rows in (400, 400, 440):
            step(rows)
    for rows in [*range(300, 390, 3), 2000]:
        step(rows)
    gpu = ("device", {"name": "NVIDIA H100 80GB HBM3", "major": 9, "sms": 132})
    report = shell.report(write(shell.folder / "t.zst", model.events, [gpu]))
    rows = {row["grid"][0]: row for row in report["kernels"] if row["name"] == name}
    assert (rows[351]["bound"], rows[351]["basis"]) == ("memory-bandwidth", "inferred")
    assert "same call" in rows[351]["clue"]
    assert rows[5351]["bound"] == rows[2000]["bound"] == "unknown"
