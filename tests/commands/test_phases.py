"""Steps and phases, on jobs whose structure is known."""

import pytest
from foreign import PID
from made_up_jobs import ADD, AUTOGRAD, SUM, Job


def phases_of(report):
    return {phase["name"]: phase for phase in report["phases"]}


def recurring(report):
    return [p["name"] for p in report["phases"] if p["kind"] not in ("startup", "warmup", "other")]


def step_of(report):
    return report["steps"] and report["steps"]["median_ns"]


def training(epochs=3, steps=10, evaluation=4, saving=0):
    job = Job()
    job.set_up()
    for _ in range(epochs):
        for _ in range(steps):
            step = job.timed(job.train_step)
        job.evaluate(evaluation)
        if saving:
            job.save(saving)
    return job, step


def test_an_optimizer_step_holds_its_batches_whatever_their_shapes(shell):
    job = Job()
    job.set_up()
    times = [job.timed(job.train_step, 4, lambda: job.dice.randint(40, 90)) for _ in range(15)]
    report = shell.report(job.write(shell))
    assert recurring(report) == ["train"] and report["steps"]["batches"] == 4
    assert report["steps"]["count"] == 14
    assert report["steps"]["total_ns"] == pytest.approx(sum(times[1:]))
    assert "4 backward passes per step" in shell.dump("job.json").out


def test_training_evaluation_and_checkpoints_are_phases_that_leave_no_time_unnamed(shell):
    job, step = training(saving=30_000)
    report = shell.report(job.write(shell))
    phases = phases_of(report)
    assert recurring(report) == ["train", "eval", "checkpoint"]
    assert step_of(report) == step and phases["train"]["main"]
    assert [phases[name]["stretches"] for name in recurring(report)] == [3, 3, 3]
    assert phases["eval"]["steps"]["count"] >= 11 and report["steps"]["max_ns"] < 1.05 * step
    assert phases["checkpoint"]["steps"]["median_ns"] == pytest.approx(30e6, rel=0.01)
    assert sum(p["span_ns"] for p in phases.values()) == pytest.approx(
        report["summary"]["wall_ns"], rel=0.001
    )


def test_a_job_that_mostly_saves_is_not_headed_by_its_kernels(shell):
    job, _ = training(saving=60_000)
    report = shell.report(job.write(shell))
    first = report["findings"][0]
    assert (first["id"], first["phase"]) == ("checkpoint-stall", "checkpoint")
    assert first["site"]["function"] == "save_checkpoint"
    assert report["verdict"]["class"] == "host" and "checkpoint" in report["verdict"]["summary"]
    assert phases_of(report)["train"]["verdict"]["class"] != "host"
    assert [f for f in report["findings"] if f["phase"] == "checkpoint"] == [first]


@pytest.mark.parametrize(("name", "size"), [("save_loss", 4), ("log_save_or_evaluate", 1 << 16)])
def test_logging_is_no_checkpoint(shell, name, size):
    job = Job()
    for number in range(30):
        job.train_step()
        if number % 10 == 9:
            with job.function(70, name):
                job.copy("down", size=size)
                job.wait(6000)
    assert recurring(shell.report(job.write(shell))) == ["train"]


def test_a_phase_can_be_selected(shell):
    job, step = training()
    trace = job.write(shell)
    report = shell.report(trace, "--phase", "Eval")
    assert step_of(report) == phases_of(report)["eval"]["steps"]["median_ns"] < step / 2
    assert report["steady"]["span_ns"] == phases_of(report)["eval"]["span_ns"]
    assert not [k for k in report["kernel_groups"] if "bwd" in k["name"] and k["steady_ns"]]
    said = shell.dump(trace, "--phase", "decode", status=2).err
    assert 'no phase named "decode"' in said and "train, eval" in said


def test_one_batch_of_evaluation_now_and_then_is_not_a_slow_step(shell):
    job, step = training(epochs=2, evaluation=1)
    report = shell.report(job.write(shell))
    assert recurring(report) == ["train", "eval"] and report["steps"]["max_ns"] < 1.05 * step


def test_slow_first_steps_are_warm_up_and_only_what_precedes_them_is_start_up(shell):
    job = Job()
    job.set_up()
    for number in range(20):
        job.forward()
        job.wait(100_000 if number < 2 else 0)
        job.backward()
        job.run("adam_kernel")
    phases = phases_of(shell.report(job.write(shell)))
    assert phases["startup"]["span_ns"] == pytest.approx(22e6, rel=0.05)
    assert phases["warmup"]["span_ns"] == pytest.approx(206e6, rel=0.05)
    assert phases["train"]["steps"]["count"] == 18


def test_an_update_written_by_hand_ends_a_step_too(shell):
    job = Job()

    def step():
        for _ in range(4):
            job.forward()
            job.backward()
        repeat(job, 18, "elementwise_kernel<mul>", "elementwise_kernel<sub>")

    times = [job.timed(step) for _ in range(8)]
    steps = shell.report(job.write(shell))["steps"]
    assert (steps["median_ns"], steps["batches"]) == (times[0], 4)


def test_two_like_halves_with_one_backward_pass_are_one_step(shell):
    """As in an encoder and a decoder, with an optimizer that no kernel's name gives away."""
    job = Job()

    def half(forward_layers):
        job.run("scale_kernel", tid=PID if forward_layers else AUTOGRAD)
        for layer in range(30):
            tid = PID if layer < forward_layers else AUTOGRAD
            job.product(64, 1, tid)
            job.run(ADD, tid=tid)
        job.run("softmax_backward_kernel", tid=AUTOGRAD)

    def step():
        half(20)
        half(0)
        job.run(ADD, blocks=7)

    times = [job.timed(step) for _ in range(20)]
    assert step_of(shell.report(job.write(shell))) == times[0]


def test_two_models_that_take_turns_make_one_step(shell):
    job = Job()

    def both():
        for layers, last in ((2, "tanh_kernel"), (3, "sigmoid_kernel")):
            job.forward(layers=layers)
            job.run(last)
            job.backward(layers=layers)
            job.run("adam_kernel")

    times = [job.timed(both) for _ in range(12)]
    assert step_of(shell.report(job.write(shell))) == times[0]


@pytest.mark.parametrize("lengths", [[16] * 5, [9, 30, 14, 22, 11]])
def test_a_request_is_a_prefill_and_then_tokens_and_the_first_is_warm_up(shell, lengths):
    job = Job()
    job.set_up()
    times = [job.timed(job.request, job.dice.randint(500, 900), tokens) for tokens in lengths]
    report = shell.report(job.write(shell))
    phases = phases_of(report)
    assert recurring(report) == ["prefill", "decode"]
    assert step_of(report) == job.timed(job.token, 1, 9)
    assert report["steps"]["count"] == sum(lengths[1:])
    assert phases["prefill"]["steps"]["count"] == phases["decode"]["requests"]["count"] == 4
    assert phases["decode"]["requests"]["total_ns"] == pytest.approx(sum(times[1:]), rel=0.001)
    assert phases["warmup"]["span_ns"] == pytest.approx(times[0], rel=0.01)


@pytest.mark.parametrize("marked", [False, True])
def test_a_single_pass_has_no_step_and_its_head_is_not_hidden(shell, marked):
    job = Job()
    with job.inside("step" if marked else "main"):
        job.forward(layers=24)
    report = shell.report(job.write(shell))
    assert report["steps"] is None and recurring(report) == []
    assert all(row["steady_ns"] == row["total_ns"] for row in report["kernel_groups"])
    assert "no step found" in shell.dump("job.json").out


def test_a_large_head_is_on_the_first_screen_behind_the_layers_kernels(shell):
    job = Job()
    job.run("embed", 1)
    repeat(job, 24, "norm", "qkv", "attention", "mlp")
    job.run("lm_head", 400)
    assert "17% lm_head" in shell.dump(job.write(shell)).out


@pytest.mark.parametrize("layers", [2, 3, 12, 48])
def test_a_layer_is_not_a_step(shell, layers):
    job = Job()
    times = [job.timed(job.forward, layers=layers) for _ in range(8)]
    assert step_of(shell.report(job.write(shell))) == times[0]


def test_a_denoising_step_lies_between_the_layer_and_the_image(shell):
    job = Job()

    def denoise():
        job.forward(layers=8)
        job.run("scheduler_kernel")

    for _ in range(4):
        job.copy("up")
        times = [job.timed(denoise) for _ in range(20)]
        for size in range(30):
            job.run("implicit_gemm_fprop", 400, 9000 + size)
        job.copy("down")
    assert step_of(shell.report(job.write(shell))) == times[0]


def repeat(job, count, *names):
    for _ in range(count):
        for name in names:
            job.run(name)


def checked_solver(job, number):
    repeat(job, 1, "stencil", "boundary")
    if number % 50 == 49:
        repeat(job, 1, "difference", SUM)
        job.copy("down")
        job.wait(300)


def one_kernel(job, number):
    job.run("jacobi")
    if number % 100 == 99:
        job.run(SUM)
        job.copy("down")


def runge_kutta(job, _):
    repeat(job, 4, "flux", "divergence", "stage")
    job.run("combine")


def runge_kutta_with_a_chosen_time_step(job, _):
    repeat(job, 4, "flux", "divergence", "stage")
    repeat(job, 1, "combine", "velocity", "absolute", ADD, SUM)
    job.copy("down")


def projection(job, _):
    repeat(job, 1, "advect", "diffuse", "divergence")
    repeat(job, 20, "pressure")
    job.run("project")


def projection_until_it_converges(job, _):
    for name in ("advect", "diffuse", "divergence"):
        job.run(name, 400)
    for _ in range(job.dice.randint(5, 12)):
        repeat(job, 1, "multiply", "dot_kernel", "advance")
        job.copy("down")


def neighbours_now_and_then(job, number):
    repeat(job, 1, "integrate", "forces", "thermostat")
    if number % 10 == 0:
        repeat(job, 2, "cells", "sort", "neighbours")


def multigrid(job, _):
    for name, levels in (("restrict", range(5)), ("prolong", range(4, -1, -1))):
        for level in levels:
            job.run("smooth", 80 >> level, 4096 >> level)
            job.run(name, 40 >> level, 4096 >> level)


def two_sizes(job, _):
    job.run("rescale", 30, 100)
    job.run("rescale", 10, 300)


def two_runs(job, _):
    repeat(job, 6, "red")
    repeat(job, 5, "black")


def extra_work_in_the_middle(job, number):
    repeat(job, 1, "forces", "walls")
    if number % 20 == 7:
        repeat(job, 2, "sort", "bins")
    repeat(job, 1, "move", "clock")


def extra_work_at_random(job, _):
    repeat(job, 1, "forces", "walls", "move")
    if job.dice.random() < 0.05:
        repeat(job, 1, "sort", "bins", ADD)


@pytest.mark.parametrize(
    "step",
    [
        checked_solver,
        one_kernel,
        runge_kutta,
        runge_kutta_with_a_chosen_time_step,
        projection,
        projection_until_it_converges,
        neighbours_now_and_then,
        multigrid,
        two_sizes,
        two_runs,
        extra_work_in_the_middle,
        extra_work_at_random,
    ],
)
def test_the_step_of_a_solver_is_its_authors(shell, step):
    job = Job()
    job.set_up()
    times = sorted(job.timed(step, job, number) for number in range(400))
    report = shell.report(job.write(shell))
    assert recurring(report) == ["loop"] and step_of(report) == pytest.approx(times[200])
    assert report["steps"]["count"] >= 397


def test_plain_loops_one_after_another_are_numbered_by_their_time(shell):
    job = Job()
    repeat(job, 150, "assemble", "scatter")
    repeat(job, 300, "multiply", "advance", "turn")
    report = shell.report(job.write(shell))
    assert [(p["name"], p["kind"]) for p in report["phases"] if p["steps"]] == [
        ("loop2", "loop"),
        ("loop", "loop"),
    ]
    assert step_of(report) == 69_000


def test_threads_that_work_side_by_side_each_take_a_whole_step(shell):
    job = Job()
    for thread in range(4):
        job.now = 1000 + 7 * thread
        for _ in range(100):
            for name in ("load", "filter", "store"):
                job.run(name, 20 + job.dice.random(), tid=PID + thread)
                job.events[-1]["args"]["stream"] = job.events[-1]["tid"] = 20 + thread
    assert step_of(shell.report(job.write(shell))) == pytest.approx(70_500, rel=0.02)


def test_kernels_in_no_order_have_no_step(shell):
    job = Job()
    for _ in range(3000):
        job.run(f"task_{job.dice.choice('abcdefghijkl')}")
    assert shell.report(job.write(shell))["steps"] is None


def test_a_name_matches_by_whole_words_and_the_users_range_names_the_step(shell):
    job = Job()
    for number in range(100):
        with job.inside("train"):
            repeat(job, 1, "ahead", "behind")
            if number % 10 == 0:
                with job.inside("summary_writer"):
                    job.run("histogram", 1)
    for _ in range(30):
        with job.inside("eval"):
            job.run("score", 5)
            job.wait(95)
    report = shell.report(job.write(shell))
    evaluation = phases_of(report)["eval"]
    assert (report["steps"]["name"], step_of(report)) == ("train", 46_000)
    assert evaluation["steps"]["median_ns"] == 103_000 and evaluation["busy"] < 0.06
    assert evaluation["verdict"]["class"] == "host"


def test_numbered_steps_are_one_range_which_may_leave_a_part_of_the_step_out(shell):
    job = Job()
    for number in range(12):
        with job.inside(f"step {number}"):
            repeat(job, 3, "ahead", "behind")
        job.run("tidy")
    steps = shell.report(job.write(shell))["steps"]
    assert (steps["source"], steps["count"], steps["median_ns"]) == ("range", 12, 7 * 23_000)
    assert steps["name"] == "step"


def test_a_librarys_range_is_no_step(shell):
    job = Job()
    for _ in range(20):
        job.forward()
        for _ in range(2):
            with job.inside("aten::batch_step", "cpu_op"):
                job.run("sort")
    steps = shell.report(job.write(shell))["steps"]
    assert (steps["source"], steps["count"]) == ("kernel", 19)


def test_the_step_is_named_by_the_line_in_the_loop(shell):
    job = Job()
    with job.function(99, "<module>"):
        for _ in range(10):
            with job.function(20, "main"):
                job.forward()
            with job.function(21, "main"):
                repeat(job, 9, "loss")
    assert shell.report(job.write(shell))["steps"]["site"]["text"] == "train.py:20 (main)"
