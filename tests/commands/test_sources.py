"""GPU time by operator, module and line, in recordings whose right answers are known."""

import collections
import contextlib
import itertools
import json

import pytest
from made_up_models import AUTOGRAD, MAIN, STREAM, Model, site_of, training
from programs import GPUPROBE
from shell import caveats


def whole_run(shell, path, table):
    """The rows of all the phases."""
    phases = [phase["name"] for phase in shell.report(path)["phases"]]
    return [row for name in phases for row in shell.report(path, "--phase", name)[table]]


def totals(rows, key, value="gpu_ns"):
    found = collections.Counter()
    for row in rows:
        found[row[key]] += row[value]
    return found


@pytest.mark.parametrize("inspected", [1, 2])
def test_inspected_steps_label_those_before_and_after_them(shell, inspected):
    model = training(inspected=inspected)
    path = model.write(shell)
    operators = whole_run(shell, path, "operators")
    assert totals(operators, "name") == model.operator_ns
    assert totals(operators, "name", "count")["aten::mm"] == model.operator_calls["aten::mm"]
    assert totals(whole_run(shell, path, "modules"), "path") == model.module_ns
    trust = shell.report(path)["trust"]
    assert trust["attributed_share"] > 0.999
    assert trust["attribution"]["by_repetition"] > 0.999
    assert shell.report(path, "--phase", "warmup")["trust"]["attribution"]["by_own_launch"] > 0.3
    assert "carried over from inspected steps" in trust["attribution_note"]


def test_backward_work_goes_to_the_forward_module_and_line(shell):
    report = shell.report(training().write(shell))
    head = {row["pass"]: row for row in report["operators"] if row["module"] == "net.head"}
    assert head["backward"]["gpu_ns"] == 2 * head["forward"]["gpu_ns"]
    assert {row["site"]["text"] for row in head.values()} == {"model.py:30 (forward)"}
    assert head["forward"]["input_shapes"] == "[[64, 64], [64, 1000]]"
    assert head["forward"]["dtype"] == "float32"
    net = report["modules"][0]
    assert (net["path"], net["class"], net["own_ns"]) == ("net", "Net", 0)
    assert net["backward_ns"] == pytest.approx(2 * net["forward_ns"], rel=0.01)
    assert net["backward_ns"] + net["forward_ns"] == net["gpu_ns"]
    (adam,) = [row for row in report["operators"] if row["pass"] == "optimizer"]
    assert (adam["site"]["text"], adam["module"]) == ("train.py:13 (step)", None)


def lines_of_backward(shell, model):
    rows = whole_run(shell, model.write(shell), "operators")
    return {
        row["name"]: row["site"] and row["site"]["line"]
        for row in rows
        if row["pass"] == "backward"
    }


def run_backward(model, name, sequence, inside=lambda: None):
    """Only the function has the number, and the engine then adds up its gradients."""
    model.thread = AUTOGRAD
    with model.operator(f"autograd::engine::evaluate_function: {name}Backward0"):
        with model.operator(f"{name}Backward0", sequence=sequence):
            inside()
            with model.operator(f"aten::{name}_backward"):
                model.run(f"{name}_backward", 10)
        with model.operator(f"aten::add_for_{name}"):
            model.run("add", 10)
    model.thread = MAIN


def test_the_backward_work_of_a_view_has_the_line_that_made_it(shell):
    model = Model()
    with model.inspection():
        with model.frame("train.py", "step", 1):
            model.apply("aten::first", None, "first", 10)
        with model.frame("train.py", "step", 2), model.operator("aten::slice", None, 2, True):
            pass
        with model.frame("train.py", "step", 3), model.operator("aten::linear", None, 3):
            for name, sequence in (("aten::t", 3), ("aten::mm", 4), ("aten::view", 5)):
                with model.operator(name, None, sequence):
                    if name == "aten::mm":
                        model.run("mm", 10)
        for name, sequence in (("view", 5), ("t", 3), ("slice", 2)):
            run_backward(model, name, sequence)
    assert lines_of_backward(shell, model) == {
        operator: line
        for name, line in (("view", 3), ("t", 3), ("slice", 2))
        for operator in (f"aten::{name}_backward", f"aten::add_for_{name}")
    }


@pytest.mark.parametrize("reentrant", [False, True])
def test_recomputing_may_use_the_numbers_of_the_forward_pass(shell, reentrant):
    model = Model()

    def recompute():
        with model.module("net", "Net", 9), model.operator("aten::again", None, 1):
            model.run("again", 10)
        if reentrant:
            run_backward(model, "again", 1)
            model.thread = AUTOGRAD

    with model.inspection():
        for line, name in enumerate(("first", "second"), 1):
            with model.frame("train.py", "step", line):
                model.apply(f"aten::{name}", None, name, 10)
        run_backward(model, "second", 2, recompute)
        run_backward(model, "first", 1)
    lines = lines_of_backward(shell, model)
    assert (lines["aten::first_backward"], lines["aten::second_backward"]) == (1, 2)
    assert lines.get("aten::again_backward") == (9 if reentrant else None)


def test_recomputed_modules_lie_in_those_that_first_called_them(shell):
    model = Model()

    def layers(sequence):
        for index in range(2):
            with (
                model.module(f"layers.{index}", "Block", 9),
                model.operator("aten::mm", None, sequence + index),
            ):
                model.run("mm", 10)

    with model.inspection():
        with model.module("", "Net", 70):
            layers(1)
        run_backward(model, "mm", 2, lambda: layers(50))
    modules = whole_run(shell, model.write(shell), "modules")
    assert totals(modules, "path") == {"Net": 60_000, "layers.0": 20_000, "layers.1": 40_000}
    assert {row["depth"] for row in modules if row["class"] == "Block"} == {1}


def test_the_gradient_of_a_gradient_has_the_line_of_the_first_forward_call(shell):
    model = Model()

    def differentiably():
        with model.operator("aten::mul", None, 7):
            model.run("mul", 10)

    with model.inspection():
        with model.frame("train.py", "step", 4):
            model.apply("aten::tanh", None, "tanh", 10)
        run_backward(model, "tanh", 1, differentiably)
        run_backward(model, "mul", 7)
    assert lines_of_backward(shell, model)["aten::mul_backward"] == 4


def test_shapes_that_were_not_seen_are_not_claimed(shell):
    sizes = itertools.chain(range(10, 20), [64, 65], range(70, 90), [64, 64])
    model = training(after=22, rows=lambda: next(sizes))
    path = model.write(shell)
    operators = whole_run(shell, path, "operators")
    assert totals(operators, "name") == model.operator_ns
    assert totals(whole_run(shell, path, "modules"), "path") == model.module_ns
    head = [row for row in operators if (row["module"], row["pass"]) == ("net.head", "forward")]
    assert totals(head, "input_shapes", "count") == {
        None: 30,
        "[[64, 64], [64, 1000]]": 3,
        "[[65, 64], [64, 1000]]": 1,
    }


def test_shapes_that_differ_under_the_same_launches_are_not_carried_over(shell):
    model = Model()

    def token(length):
        for name in ("a", "b", "c", "d"):
            with model.operator(f"aten::{name}", [[length if name == "d" else 1]]):
                model.run(f"{name}_kernel", 10)

    for length in range(1, 6):
        token(length)
    with model.inspection():
        for length in range(6, 9):
            token(length)
    for length in range(9, 30):
        token(length)
    rows = whole_run(shell, model.write(shell), "operators")
    shapes = totals([row for row in rows if row["name"] == "aten::d"], "input_shapes", "count")
    assert shapes == {None: 26, "[[6]]": 1, "[[7]]": 1, "[[8]]": 1}


@pytest.mark.parametrize(("inspected", "carried"), [(1, False), (2, True)])
def test_each_module_keeps_its_shapes_where_their_launches_are_the_same(shell, inspected, carried):
    model = Model()

    def steps(count):
        for _, (path, line, weight) in itertools.product(range(count), layers):
            with model.module(path, "Conv2d", line):
                with model.operator(f"aten::{path}"):
                    model.run(f"{path}_kernel", 10)
                for name in "abcdefgh":
                    with model.operator(f"aten::{name}", [weight]):
                        model.run(f"{name}_kernel", 10)

    layers = [("across", 1, [1, 5]), ("down", 2, [5, 1])]
    with model.inspection():
        steps(inspected)
    steps(10)
    rows = whole_run(shell, model.write(shell), "operators")
    found = totals([row for row in rows if row["name"] == "aten::h"], "input_shapes", "count")
    each = inspected + 10 * carried
    assert +found == +collections.Counter(
        {"[[1, 5]]": each, "[[5, 1]]": each, None: 20 * (not carried)}
    )


def test_a_call_on_several_streams_counts_once_and_has_its_elapsed_time(shell):
    model = Model()

    def steps(count):
        for _ in range(count):
            for name in "abcd":
                with model.operator(f"aten::{name}", [[1]]):
                    model.run(f"{name}_kernel", 100)
            with model.operator("aten::mm", [[4096, 4096], [4096, 4096]]):
                for _ in range(2):
                    start = model.now
                    for stream in range(20, 24):
                        model.now, model.stream = start, (("id", stream), ("context", 1))
                        model.run("sgemm_group", 5000)
            model.stream = STREAM

    with model.inspection():
        steps(8)
    steps(20)
    path = model.write(shell)
    (product,) = (row for row in shell.report(path)["operators"] if row["name"] == "aten::mm")
    calls = product["gpu_ns"] / (8 * 5e6)
    assert product["count"] == calls >= 18
    assert product["elapsed_ns"] == calls * 2 * 5e6
    assert product["flops_per_second"] == pytest.approx(2 * 4096**3 / 10e-3)
    assert "The kernels of row 1 run side by side" in shell.dump(path).out


def test_an_inspection_that_begins_in_a_step_still_labels_the_others(shell):
    model = Model()
    model.steps(10)
    model.forward()
    with model.inspection():
        model.backward()
        model.steps(2)
        model.forward()
    model.backward()
    model.steps(20)
    modules = totals(whole_run(shell, model.write(shell), "modules"), "path")
    for path, ns in model.module_ns.items():
        assert 0.95 * ns <= modules[path] <= ns, path


def test_modules_that_had_no_path_yet_get_it_from_a_later_step(shell):
    class Unnamed(Model):
        def module(self, path, kind, line):
            return super().module(path if self.sequence > 5 else None, kind, line)

    model = Unnamed()
    with model.inspection():
        model.steps(2)
    model.steps(10)
    modules = totals(whole_run(shell, model.write(shell), "modules"), "path")
    assert modules["net.layers.0.up"] == 12 * 120_000
    assert modules["Net/Block"] <= 3 * 95_000


def test_an_operator_ends_with_its_inspection(shell):
    model = Model()
    with model.inspection():
        model.add("operator", time=model.at(), thread=MAIN, name="aten::unended")
        model.now += 1
        model.run("inside", 10)
    model.run("outside", 20)
    (row,) = shell.report(model.write(shell))["operators"]
    assert row["gpu_ns"] == 10_000


def test_a_selection_of_time_keeps_the_labels_of_an_inspection_outside_it(shell):
    model = training(before=20, after=20)
    model.now += 20e6
    model.steps(40)
    report = shell.report(model.write(shell), "--from", "15s")
    assert report["trust"]["attribution"]["by_repetition"] > 0.95


def test_inspected_steps_are_not_timed_and_their_idle_time_is_the_profilers(shell):
    plain = shell.report(training(inspected=0, after=22).write(shell))
    report = shell.report(training().write(shell))
    assert report["steps"]["max_ns"] == plain["steps"]["max_ns"]
    assert plain["steps"]["count"] - report["steps"]["count"] in (2, 3)
    split, plain_split = (each["devices"][0]["split_ns"] for each in (report, plain))
    assert plain_split["profiler"] == 0
    assert split["profiler"] >= sum(split.values()) - sum(plain_split.values()) > 0


def test_inspected_steps_decide_no_verdict(shell):
    def report_of(steps):
        model = Model()
        for step in range(steps):
            with model.inspection() if step in range(2, 8) else contextlib.nullcontext():
                model.step()
        return shell.report(model.write(shell))

    plain, report = shell.report(training(inspected=0).write(shell)), report_of(12)
    assert report["verdict"]["class"] == plain["verdict"]["class"]
    assert report["steady"]["busy"] == pytest.approx(plain["steady"]["busy"], abs=0.01)
    assert report["devices"][0]["steady_split_ns"]["profiler"] == 0
    assert "slows the host" not in caveats(report)


def test_a_run_that_is_all_inspected_keeps_its_steps_and_says_so(shell):
    model = Model()
    with model.inspection():
        model.steps(6)
    report = shell.report(model.write(shell))
    assert report["steps"]["count"] >= 4 and "which slows the host" in caveats(report)


def test_an_inspection_that_the_gpu_did_not_wait_for_needs_no_caveat(shell):
    model = Model()
    with model.inspection():
        for _ in range(6):
            model.run("long_kernel", 5000)
    assert "slows the host" not in caveats(shell.report(model.write(shell)))


def test_a_graphs_nodes_go_to_the_calls_that_captured_them(shell):
    model = Model()
    graph = model.capture(model.step)
    for _ in range(12):
        model.replay(graph)
    path = model.write(shell)
    operators = whole_run(shell, path, "operators")
    assert totals(operators, "name") == model.operator_ns
    assert totals(operators, "name", "count")["aten::gelu"] == 12 * 6
    assert totals(whole_run(shell, path, "modules"), "path") == model.module_ns
    assert shell.report(path)["trust"]["attribution"]["by_capture"] == 1


def test_compiled_kernels_are_named_for_their_operators(shell):
    model = Model()
    for _ in range(10):
        for name in ("poi_fused_add_gelu_3", "poi_fused_add_gelu_11", "red_fused__softmax_0"):
            model.run(f"triton_{name}", 10)
        model.run("triton_poi_fused_7", 10)
        model.run("triton_of_my_own", 10)
    path = model.write(shell)
    assert totals(whole_run(shell, path, "operators"), "name", "count") == {
        "torch.compile: add_gelu": 20,
        "torch.compile: _softmax": 10,
        "torch.compile": 10,
    }
    assert shell.report(path)["trust"]["attribution"]["by_kernel_name"] == pytest.approx(0.8, 0.05)


def solver(inspects):
    """One kernel has two lines."""
    model = Model()

    def iterate(with_stack=False):
        for line, name, us in ((5, "spmv", 60), (6, "axpy", 30), (7, "dot", 5), (8, "axpy", 5)):
            with model.frame("solve.py", "iterate", line):
                model.run(name, us, with_stack=with_stack and line != 8)

    iterate(with_stack=True)
    for count in range(40):
        if inspects and count == 20:
            with model.inspection():
                iterate()
                iterate()
        iterate()
    return model


@pytest.mark.parametrize(
    ("inspects", "shares", "how"),
    [
        (True, {5: 0.6, 6: 0.3, 7: 0.05, 8: 0.05}, "carried over"),
        (False, {5: 0.6, 6: 0.35, 7: 0.05}, "estimated from other launches"),
    ],
)
def test_a_program_with_no_operators_gets_lines_by_its_stacks(shell, inspects, shares, how):
    path = solver(inspects).write(shell)
    report = shell.report(path)
    found = {row["site"]["line"]: row["share"] for row in report["lines"]}
    assert found == pytest.approx(shares, abs=0.02)
    assert not report["operators"] and report["trust"]["attributed_share"] == 1
    assert "has a line" in report["trust"]["attribution_note"]
    assert how in report["trust"]["attribution_note"]
    assert "Top kernels" in shell.dump(path).out


def test_samples_name_the_function_that_ran_while_the_gpu_was_idle(shell):
    model = Model()
    for _ in range(20):
        with model.frame("train.py", "main", 9):
            model.compute(6000, ("/env/site-packages/PIL/Image.py", "resize", 80))
            model.compute(2000, ("train.py", "collate", 4))
        busy = site_of([("train.py", "log", 30)])
        model.add("host_sample", time=model.at(500), thread=MAIN, python=busy, ns=1_000_000)
        model.add("host_sample", time=model.at(-900), thread=9, python=busy, ns=1_000_000)
        model.run("long_kernel", 1000)
        model.step()
    path = model.write(shell)
    resize, collate = shell.report(path)["host_functions"]
    assert (resize["function"], resize["site"]["text"]) == ("resize", "train.py:9 (main)")
    assert (collate["function"], collate["idle_ns"]) == ("collate", resize["idle_ns"] // 3)
    assert resize["share"] == pytest.approx(0.73, abs=0.03)
    assert "resize (Image.py)" in shell.dump(path, "--view", "host").out
    assert "resize (Image.py)" in shell.report(path)["findings"][0]["evidence"]


def test_the_first_screen_and_the_views_speak_of_operators(shell):
    path = training().write(shell)
    first = shell.dump(path).out
    assert "Top operators" in first and "Top kernels" not in first
    assert "% of GPU time has an operator, carried over" in " ".join(first.split())
    text = " ".join(shell.dump(path, "--view", "operators,modules,lines", "--top", "0").out.split())
    assert "aten::mm, backward, for model.py:30 (forward)" in text
    assert "[[64, 64], [64, 256]] float32; in 6 modules" in text
    assert text.index("layers.5 Block") < text.index("layers.0 Block")
    assert "train.py:13 (step) aten::_fused_adam_" in text


def test_folded_stacks_add_up_to_the_gpu_time(shell):
    model = training()
    path, folded = model.write(shell), shell.folder / "flame.folded"
    shell.dump(path, "-o", folded)
    lines = [line.rpartition(" ") for line in folded.read_text().splitlines()]
    stacks = {stack: int(ns) for stack, _, ns in lines}
    assert len(stacks) == len(lines)
    report = shell.report(path)
    assert sum(stacks.values()) == sum(row["steady_ns"] for row in report["kernels"])
    head = "backward;net (Net);head (Linear);model.py:30 (forward);aten::mm;nvjet_tst_1x8"
    assert stacks[head] == (report["steps"]["count"] + 1) * 200_000


def test_a_name_adds_no_frame_and_no_line_to_folded_stacks(shell):
    model = Model()
    with model.inspection(), model.operator("odd;name 5\nnext"):
        model.run("last", 7)
    folded = shell.dump(model.write(shell), "--format", "folded").out
    assert folded == "odd\\x3bname 5\\x0anext;last 7000\n"


def test_folded_stacks_need_gpu_work(shell):
    model = Model()
    model.call("cudaFree")
    assert "has none" in shell.dump(model.write(shell), "--format", "folded", status=2).err


def slower_head(shell):
    class Slower(Model):
        def linear(self, path, rows, columns, us):
            super().linear(path, rows, columns, 2 * us if path == "net.head" else us)

    model = Slower()
    with model.inspection():
        model.steps(2)
    model.steps(40)
    return model.write(shell, "after.zst")


def test_diff_compares_operators_and_modules(shell):
    paths = training().write(shell), slower_head(shell)
    diff = json.loads(shell.run(GPUPROBE, "diff", "--format", "json", *paths).out)
    modules = {row["path"]: row for row in diff["modules"]}
    assert modules["net.head"]["change"] == pytest.approx(1, abs=0.03)
    assert modules["net.head"]["after_ns"] == pytest.approx(600_000, rel=0.02)
    assert {row["path"] for row in diff["modules"] if row["significant"]} == {"net", "net.head"}
    changed = [(row["name"], row["pass"]) for row in diff["operators"] if row["significant"]]
    assert changed == [("aten::mm", "backward"), ("aten::mm", "forward")]
    text = shell.run(GPUPROBE, "diff", *paths).out
    assert "Operators in a step" in text and "net.head" in text


def test_diff_does_not_take_missing_operators_for_a_change(shell):
    paths = training(inspected=0).write(shell), slower_head(shell)
    diff = json.loads(shell.run(GPUPROBE, "diff", "--format", "json", *paths).out)
    assert not diff["operators"] and not diff["modules"]
    assert "not compared by operator" in " ".join(diff["caveats"])
