"""The sources of work that does not simply repeat an inspected step, and numbered modules."""

import json

import pytest
from made_up_models import Model, training
from programs import GPUPROBE
from test_sources import totals, whole_run

FILL = "void at::native::distribution_elementwise_grid_stride_kernel<float, 4, cuda::{}_kernel<G> >"


def with_unknown_layers(model, count=20, down=30):
    """Two layers at a time, after a kernel that no inspected step had."""
    for _ in range(count):
        model.run("unrelated_kernel", 5)
        for _ in range(2):
            model.run("layer_norm_kernel", 10, 64)
            model.run("nvjet_tst_1x8", 40)
            model.run("gelu_kernel", 15, 256)
            model.run("nvjet_tst_1x8", down)
    return model


def test_layers_that_cannot_be_told_apart_keep_all_but_their_number(shell):
    model = training(before=0, after=0)
    inspected = dict(model.module_ns)
    path = with_unknown_layers(model).write(shell)
    modules = totals(whole_run(shell, path, "modules"), "path")
    assert modules.pop("net.layers.*.down") == 40 * 30_000
    assert modules.pop("net.layers.*.up") == 20 * 40_000  # the first has too few kernels before it
    assert modules.pop("net.layers.*.norm") == 40 * 10_000  # the first by its inspected launches
    # That first product's kernel also serves the head, so it counts for the model as a whole.
    assert modules.pop("net") - inspected.pop("net") == modules.pop("net.layers.*") + 20 * 40_000
    assert modules == inspected
    operators = totals(whole_run(shell, path, "operators"), "name")
    assert sum(operators.values()) == model.operator_ns.total() - 20 * 5000


def test_a_stack_of_another_launch_gives_no_layer(shell):
    model = training(after=0)
    for count in range(20):
        with model.module("net", "Net", 70), model.module(f"net.extra.{count % 2}", "Extra", 80):
            model.run("extra_kernel", 10, with_stack=count == 0)
    modules = totals(whole_run(shell, model.write(shell), "modules"), "path")
    assert (modules["net.extra.0"], modules["net.extra.*"]) == (10_000, 190_000)


def test_numbered_modules_are_added_up(shell):
    path = training().write(shell)
    report = shell.report(path)
    alone = {row["path"]: row for row in report["modules"]}
    groups = {row["path"]: row for row in report["module_groups"]}
    inner = [f"net.layers.*{part}" for part in ("", ".up", ".down", ".norm")]
    assert list(groups) == ["net", *inner, "net.head", "net.embed"]
    for key in ("gpu_ns", "forward_ns", "backward_ns", "own_ns"):
        assert groups["net.layers.*"][key] == sum(alone[f"net.layers.{n}"][key] for n in range(6))
    up = groups["net.layers.*.up"]
    assert (up["modules"], up["largest"]) == (6, "net.layers.5.up")
    assert up["largest_ns"] == alone["net.layers.5.up"]["gpu_ns"]
    on_path = [row["name"] for row in report["critical_path"] if row["by"] == "module"]
    assert on_path[0] == "net.layers.*.up" and set(on_path) <= set(groups)
    text = " ".join(shell.dump(path, "--view", "modules").out.split())
    assert "layers.* Block 6 (" in text and "layers.5" not in text


def test_the_largest_layer_is_not_named_if_much_time_has_no_layer(shell):
    path = with_unknown_layers(training(before=0, after=0), count=60).write(shell)
    groups = [row for row in whole_run(shell, path, "module_groups") if row["class"] == "Block"]
    assert max(groups, key=lambda row: row["gpu_ns"])["largest"] is None


def test_predict_takes_a_path_with_a_star(shell):
    path = training().write(shell)

    def gain(name):
        done = shell.run(GPUPROBE, "predict", path, "--format", "json", "--module", f"{name}=2x")
        steps = json.loads(done.out)
        return steps["untraced_step_ns"] - steps["predicted_step_ns"]

    assert gain("net.layers.*") == gain("Block")
    assert gain("net.layers.*.down") == pytest.approx(6 * gain("net.layers.2.down"), rel=0.1)
    assert gain("net.layers.*.down") > 0


def test_diff_adds_up_layers_if_one_run_cannot_tell_them_apart(shell):
    class Interrupted(Model):
        def linear(self, path, rows, columns, us):
            super().linear(path, rows, columns, us)
            if not self.inspected and path == "net.layers.1.down":
                self.run("unrelated_kernel", 1)

    model = Interrupted()
    with model.inspection():
        model.steps(2)
    model.steps(40)
    paths = training().write(shell), model.write(shell, "after.zst")
    rows = json.loads(shell.run(GPUPROBE, "diff", "--format", "json", *paths).out)["modules"]
    assert "net.layers.*.up" in {row["path"] for row in rows}
    assert not any(character.isdigit() for row in rows for character in row["path"])


@pytest.mark.parametrize(
    "completion", ["cudnn::fusion::lean_reduction_kernel", "flash_fwd_splitkv_combine_kernel"]
)
@pytest.mark.parametrize("was_inspected", [False, True])
def test_a_second_kernel_at_some_sizes_counts_for_the_first(shell, completion, was_inspected):
    class Split(Model):
        def apply(self, name, shapes, kernel, us, blocks=132, completed=False):
            with self.operator(name, shapes):
                self.run(kernel, us, blocks)
                if name == "aten::mm" and self.inspected == was_inspected:
                    self.run(completion, 2, blocks)

    model = Split()
    with model.inspection():
        model.steps(2)
    model.steps(20)
    path = model.write(shell)
    assert totals(whole_run(shell, path, "modules"), "path") == model.module_ns


def test_a_head_is_told_from_a_layer_by_its_size(shell):
    """Both follow the same kernels. The product after them has the layer's size and time."""
    model = Model()

    def layer(path, line, blocks):
        for name in "abcdefgh":
            model.apply(f"aten::{name}", [[1]], f"kernel_{name}", 5)
        with model.module(path, "Linear", line):
            model.apply("aten::mm", [[blocks]], "nvjet_tst", 40, blocks)
        with model.module("net.out", "Linear", 33):
            model.apply("aten::mm", [[64]], "nvjet_tst", 40, 64)

    with model.inspection():
        layer("net.query", 31, 64)
        layer("net.head", 32, 500)
    for _ in range(20):
        model.run("unrelated_kernel", 5)
        layer("net.query", 31, 64)
    modules = totals(whole_run(shell, model.write(shell), "modules"), "path")
    assert modules["net.query"] == 21 * 40_000


def test_rare_work_has_the_operator_that_its_kernels_always_had(shell):
    model = Model()
    with model.inspection():
        for _ in range(2):
            model.step()
            for name in ("aten::sum", "aten::mean"):
                model.apply(name, [[8]], "reduce_kernel", 5)
    for _ in range(10):
        model.run("unrelated_kernel", 5)
        model.run("gelu_kernel", 1000, 7)
        model.run("reduce_kernel", 1000, 7)
        model.run("gelu_kernel_backward", 1000, 7)  # on another thread than when it was inspected
    path = model.write(shell)
    rare = [row for row in whole_run(shell, path, "operators") if row["gpu_ns"] >= 1_000_000]
    assert totals(rare, "name") == {"aten::gelu": 10_000_000}
    assert {row["pass"] for row in rare} == {"forward"} and sum(row["count"] for row in rare) == 10
    assert "estimated from other launches" in shell.report(path)["trust"]["attribution_note"]


def test_a_checkpoints_copies_have_an_operator_and_a_fetched_value_has_none(shell):
    model = Model()
    with model.inspection():
        model.steps(2)
        with model.operator("aten::copy_"):
            model.download(4096, 5)
    for _ in range(10):
        model.run("unrelated_kernel", 5)
        model.download(1 << 20, 100)
        model.download(8, 3)
    operators = totals(whole_run(shell, model.write(shell), "operators"), "name")
    assert operators["aten::copy_"] == 5_000 + 10 * 100_000


def test_new_weights_have_the_operator_in_their_kernels_name(shell):
    model = Model()
    for name, us in (("normal", 300), ("uniform", 200), ("log_normal", 100), ("exponential", 50)):
        model.run(FILL.format(name), us)
    with model.inspection():
        model.steps(2)
    model.steps(10)
    operators = totals(whole_run(shell, model.write(shell), "operators"), "name")
    assert (operators["aten::normal_"], operators["aten::uniform_"]) == (300_000, 200_000)
