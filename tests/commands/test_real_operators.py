"""Operators, lines and shapes, on recordings from an H100."""

import json

import predictions
import pytest
from shell import GPUPROBE, RECORDINGS

FOLDER = RECORDINGS / "predictions"


@pytest.mark.parametrize(
    "job", ["recomputation.py", "chat_generate", "trainer_reviews", "diffusion_sampler"]
)
def test_nearly_all_gpu_time_has_an_operator_and_a_line(shell, job):
    operators = shell.report(FOLDER / f"{job}.zst")["operators"]
    assert sum(row["share"] for row in operators if row["site"]) > 0.999


def test_a_kernel_that_attention_adds_at_some_lengths_does_not_hide_the_layers(shell):
    report = shell.report(FOLDER / "chat_generate.zst")
    (layers,) = (row for row in report["module_groups"] if row["path"] == "model.layers.*")
    assert layers["modules"] == 8 and layers["share"] > 0.85
    assert layers["largest_ns"] == pytest.approx(layers["gpu_ns"] / 8, rel=0.03)


def test_a_bound_on_the_chip_is_not_shown_as_that_of_dram(shell):
    trace = FOLDER / "diffusion_sampler.zst"
    units = {row["name"]: row["memory_unit"] for row in shell.report(trace)["operators"][::-1]}
    assert units["aten::addmm"] == "shared memory" and units["aten::gelu"] == "DRAM"
    text = " ".join(shell.dump(trace).out.split())
    assert "aten::addmm forward shared memory" in text
    assert "aten::gelu forward memory-bandwidth" in text


def test_a_model_of_one_layer_keeps_its_shapes(shell):
    report = shell.report(FOLDER / "awkward_shapes.py.zst")
    assert report["operators"][0]["input_shapes"] == "[[8192, 1024], [1024, 50257]]"
    assert "50,257 to 50,304" in report["findings"][0]["advice"]
    assert report["steady"]["mfu"] and not report["steady"]["mfu_estimated"]


def test_shapes_that_vary_give_an_estimated_mfu_and_advice_that_allows_for_them(shell):
    trace = FOLDER / "lora_finetune.zst"
    steady = shell.report(trace)["steady"]
    assert steady["mfu_estimated"] and steady["mfu"] == pytest.approx(steady["tensor_use"], rel=0.1)
    assert "estimated MFU" in " ".join(shell.dump(trace).out.split())
    window = predictions.window_of(trace, json.loads(trace.with_suffix(".json").read_text()))
    (finding,) = (
        row for row in shell.report(trace, *window)["findings"] if row["id"] == "launch-bound"
    )
    assert "shapes seem to vary" in finding["advice"]
    by_graph = json.loads(
        shell.run(GPUPROBE, "predict", "-f", "json", "--graph", *window, trace).out
    )
    assert finding["predicted_step_ns"] > 1.05 * by_graph["predicted_step_ns"]


def test_fixed_shapes_are_not_said_to_vary(shell):
    assert "vary" not in shell.report(FOLDER / "launch_bound.py.zst")["findings"][0]["advice"]


def test_a_rate_over_the_peak_is_explained(shell):
    """The sample passes one tensor as both keys and values."""
    text = " ".join(shell.dump(FOLDER / "recompiles.py.zst", "--view", "operators").out.split())
    assert "(139% of peak, so some inputs are cached or shared)" in text
