"""The simulator's predictions, against made-up programs that are then really changed."""

import json

import pytest
from foreign import PID, real
from made_up_machine import Machine
from made_up_models import CALL_MODULE, Model
from programs import GPUPROBE
from pytest import approx
from shell import RECORDINGS, finding_ids

ALL_REDUCE = "ncclDevKernel_AllReduce_Sum_f32_RING_LL"


def predict(shell, *arguments):
    return json.loads(shell.run(GPUPROBE, "predict", "--format", "json", *arguments).out)


def refusal(shell, *arguments):
    done = shell.run(GPUPROBE, "predict", *arguments, status=2)
    assert done.out == "" and done.err.count("\n") == 1
    return done.err


def path_by(prediction, by):
    return {row["name"]: row for row in prediction["critical_path"] if row["by"] == by}


def near(machine):
    return approx(machine.step_ns, rel=0.02)


def overlapped(machine, gemm=4000, host=1500, syncs=False):
    machine.work(host)
    with (
        machine.inside("python_function", "nn.Module: Linear_0"),
        machine.inside("cpu_op", "aten::mm"),
    ):
        machine.launch("sm90_xmma_gemm", gemm)
    with machine.inside("cpu_op", "aten::relu"):
        machine.launch("relu", 500)
    if syncs:
        with machine.inside("python_function", "train.py(9): main"):
            machine.sync(7)


def forked(machine, main=3000, side=2000):
    machine.launch("first", 500)
    machine.wait(9, machine.record(7))
    machine.launch("side", side, 9)
    machine.launch("main", main)
    machine.wait(7, machine.record(9))
    machine.launch("last", 500)
    machine.sync()


@pytest.mark.parametrize(
    ("flags", "before", "after"),
    [
        ("--kernel gemm=2x", {}, {"gemm": 2000}),
        ("--kernel gemm=10x", {}, {"gemm": 400}),
        ("--operator mm=2x", {}, {"gemm": 2000}),
        ("--operator mm=2x --operator aten::mm=2x", {}, {"gemm": 1000}),
        ("--module Linear=4x", {"syncs": True}, {"gemm": 1000}),
        ("--family matrix-product=0.5x", {}, {"gemm": 8000}),
        ("--host 3x", {}, {"host": 500}),
        ("--host 3x", {"syncs": True}, {"host": 500}),
        ("--no-sync", {"syncs": True}, {"syncs": False}),
        ("--no-sync train.py:9", {"syncs": True}, {"syncs": False}),
        ("--no-sync=train.py:9 --kernel gemm=8", {"syncs": True}, {"syncs": False, "gemm": 500}),
    ],
)
def test_a_change_gives_the_step_that_the_changed_program_has(shell, flags, before, after):
    traced = Machine().run(overlapped, **before)
    prediction = predict(shell, traced.write(shell), *flags.split())
    assert prediction["traced_step_ns"] == near(traced) == prediction["replayed_step_ns"]
    assert prediction["predicted_step_ns"] == near(Machine().run(overlapped, **before | after))


@pytest.mark.parametrize("source", ["torch", "nsys"])
def test_a_wait_that_had_slack_holds_once_the_rest_is_faster(shell, source):
    traced = Machine().run(forked)
    trace = traced.write(shell) if source == "torch" else traced.export(shell)
    prediction = predict(shell, trace, "--kernel", "main=10x")
    assert prediction["predicted_step_ns"] == near(Machine().run(forked, main=300))
    assert prediction["inferred_edges"] == 0 and prediction["bound"] == "kernels"
    assert path_by(prediction, "kernel")["side"]["critical_ns"] == approx(2e6, rel=0.01)


def test_a_wait_that_the_trace_lacks_is_inferred_and_labelled(shell):
    trace = Machine(edges=False).run(forked, side=5000).write(shell)
    prediction = predict(shell, trace, "--kernel", "side=1.25x")
    assert prediction["predicted_step_ns"] == near(Machine().run(forked, side=4000))
    assert prediction["inferred_edges"] and prediction["inferred_path_share"] > 0
    assert "are inferred" in shell.run(GPUPROBE, "predict", trace).out


def test_work_off_the_critical_path_has_slack_and_gains_nothing(shell):
    trace = Machine().run(forked).write(shell)
    report = shell.report(trace)
    kernels = path_by(report, "kernel")
    assert (kernels["side"]["critical_ns"], kernels["side"]["slack_ns"]) == (0, 2e6)
    assert kernels["main"]["share"] == approx(0.75, abs=0.01) and not kernels["main"]["slack_ns"]
    assert sum(row["share"] for row in path_by(report, "cause").values()) == approx(1, abs=0.001)
    assert "(no change)" in shell.run(GPUPROBE, "predict", trace, "--kernel", "side=9x").out
    assert "Off the path" in shell.dump(trace, "--view", "critical-path").out


@pytest.mark.parametrize("name", ["fault.zst", "launch_bound.cu.zst"])
def test_the_causes_on_a_path_of_many_brief_tasks_add_up_to_the_step(shell, name):
    causes = path_by(shell.report(RECORDINGS / name), "cause").values()
    assert sum(row["share"] for row in causes) == approx(1, abs=1e-5)


def test_the_path_is_given_by_operator_and_module(shell):
    report = shell.report(Machine().run(overlapped, syncs=True).write(shell))
    assert path_by(report, "operator")["aten::mm"]["share"] == approx(4 / 6, abs=0.01)
    assert path_by(report, "cause")["host computation"]["share"] == approx(0.25, abs=0.01)
    assert [row["share"] for row in path_by(report, "module").values()] == [approx(4 / 6, abs=0.01)]


def test_the_host_cannot_run_further_ahead_than_the_queue_is_deep(shell):
    def program(machine, us=30):
        for _ in range(1500):
            machine.launch("small", us)
        machine.work(25_000)
        machine.launch("last", 100)
        machine.sync()

    trace = Machine().run(program, steps=4).write(shell)
    for factor in (1.5, 3):
        changed = Machine().run(program, steps=4, us=30 / factor)
        step_ns = predict(shell, trace, "--kernel", f"small={factor}")["predicted_step_ns"]
        assert step_ns == approx(changed.step_ns, rel=0.03 if factor < 2 else 0.1)


def test_a_backward_thread_follows_the_main_one(shell):
    def program(machine, us=2000):
        machine.work(us)
        machine.launch("forward", 100)
        machine.tid = PID + 1
        machine.work(us)
        machine.launch("backward", 100)
        machine.tid = PID
        machine.work(us)
        machine.launch("update", 100)

    prediction = predict(shell, Machine().run(program).write(shell), "--host", "2x")
    assert prediction["predicted_step_ns"] == near(Machine().run(program, us=1000))


def test_copies_are_pinned_and_then_overlapped(shell):
    def program(machine):
        machine.upload(10_000, 90_000_000, "Pageable")
        machine.launch("work", 3000)

    trace = Machine().run(program).write(shell)
    steps = [
        predict(shell, trace, *flags.split())["predicted_step_ns"]
        for flags in ("--pinned", "--overlap-copies", "--overlap-copies --pinned")
    ]
    assert steps == approx([5e6, 10e6, 3e6], rel=0.03)


def ranks(shell, compute=(2000, 5000), network=1000):
    machines = [Machine() for _ in compute]
    for _ in range(8):
        with machines[0].step(), machines[1].step():
            for machine, us in zip(machines, compute, strict=True):
                machine.launch("work", us)
            last = max(machine.free[7] for machine in machines) + 1
            for machine in machines:
                machine.launch(ALL_REDUCE, network, until=last)
                machine.sync()
    for rank, machine in enumerate(machines):
        machine.write(shell, f"rank{rank}.json", rank=rank)
    return machines[0]


@pytest.mark.parametrize(
    ("flags", "after"),
    [
        ("--no-straggler", {"compute": (2000, 2000)}),
        ("--network 4x", {"network": 250}),
        ("--kernel work=2x", {"compute": (1000, 2500)}),
    ],
)
def test_collectives_tie_the_ranks_together(shell, flags, after):
    ranks(shell)
    prediction = predict(shell, "rank0.json", "rank1.json", *flags.split())
    assert prediction["simulated_processes"] == 2
    assert prediction["predicted_step_ns"] == near(ranks(shell, **after))


def test_a_late_ranks_host_is_on_the_path_though_its_steps_begin_elsewhere(shell):
    machines = [Machine(), Machine()]
    for _ in range(12):
        for machine, us in zip(machines, (0, 30_000), strict=True):
            machine.work(us)
            machine.launch("work", 1000)
            machine.launch("more", 1000)
        last = max(machine.free[7] for machine in machines) + 1
        for machine in machines:
            machine.launch(ALL_REDUCE, 1000, until=last)
            machine.sync()
    traces = [each.write(shell, f"{rank}.json", rank=rank) for rank, each in enumerate(machines)]
    assert path_by(predict(shell, *traces), "cause")["host computation"]["share"] > 0.85
    assert predict(shell, *traces, "--host", 10)["predicted_step_ns"] == approx(6e6, rel=0.02)


def test_a_cost_in_rare_steps_counts_for_the_phase_and_not_for_the_median_step(shell):
    machine = Machine()
    for step in range(40):
        with machine.step():
            machine.work(30_000 * (step % 10 == 5))
            overlapped(machine, host=0, syncs=True)
    (finding,) = [f for f in shell.report(machine.write(shell))["findings"] if "host" in f["id"]]
    assert finding["predicted_gain_ns"] == approx(4 * 30e6, rel=0.1)
    assert finding["predicted_step_ns"] == approx(4.5e6, rel=0.02)


def test_another_gpu_changes_each_kernel_by_its_bound(shell):
    def ratio(name, gpu):
        prediction = predict(shell, RECORDINGS / name, "--gpu", gpu)
        return prediction["predicted_step_ns"] / prediction["untraced_step_ns"]

    by_dram, by_fp32 = "slow_kernel.cu.fixed.zst", "host_bound.cu.fixed.zst"
    assert ratio(by_dram, "h100") == approx(1, abs=0.01) == ratio(by_fp32, "H200")
    assert ratio(by_dram, "H200") == approx(3350 / 4800, abs=0.03)
    assert ratio(by_fp32, "A100") == approx(66.9 / 19.5, rel=0.03)


@pytest.mark.parametrize(
    "sample", ["launch_bound.py", "pageable_copy.cu", "serial_copy.cu", "allocate_in_loop.cu"]
)
def test_the_first_fix_gives_the_step_of_the_samples_twin(shell, sample):
    plan = predict(shell, RECORDINGS / f"{sample}.zst")["plan"]
    twin = predict(shell, RECORDINGS / f"{sample}.fixed.zst")
    assert plan[0]["step_ns"] == approx(twin["untraced_step_ns"], rel=0.15)


@pytest.mark.parametrize("trace", sorted((RECORDINGS / "jobs").glob("*.zst")), ids=lambda t: t.stem)
def test_real_jobs_are_simulated_and_their_findings_ranked(shell, trace):
    report = shell.report(trace)
    prediction, findings = report["prediction"], report["findings"]
    assert prediction["replayed_step_ns"] == approx(report["steps"]["median_ns"], rel=0.02)
    gains = [finding["predicted_gain_ns"] for finding in findings]
    assert gains == sorted(gains, reverse=True)
    for finding in findings:
        keys = ("predicted_gain_low_ns", "predicted_gain_ns", "predicted_gain_high_ns", "gain_ns")
        assert [finding[key] for key in keys] == sorted(finding[key] for key in keys)
    steps = [prediction["untraced_step_ns"], *(step["step_ns"] for step in prediction["plan"])]
    for step in prediction["plan"][:1]:
        first = next(f for f in findings if f["phase"] == prediction["phase"])
        assert step["id"] == first["id"] and first["next"] in (None, step["bound"])
    assert steps == sorted(steps, reverse=True) and len(steps) <= 4


@pytest.mark.parametrize("name", ["allreduce.json.gz", "ddp", "two-gpus.sqlite"])
def test_other_profilers_traces_are_simulated(shell, name):
    prediction = predict(shell, real(name))
    assert prediction["replayed_step_ns"] == approx(prediction["traced_step_ns"], rel=0.02)


def test_a_job_that_tracing_made_wait_is_judged_as_it_runs_untraced(shell):
    report = shell.report(RECORDINGS / "launch_bound.py.fixed.zst")
    assert report["steady"]["busy"] < 0.55 and report["steps"]["median_ns"] > 3e6
    assert report["verdict"]["class"] == "latency" and finding_ids(report) == ["unfused-kernels"]
    assert report["verdict"]["summary"].startswith("Without tracing")


def test_launches_that_only_tracing_makes_late_are_no_finding(shell):
    def program(machine):
        for index in range(200):
            machine.work(20)
            machine.launch(f"kernel{index % 7}", 22.5)

    report = shell.report(Machine().run(program).write(shell))
    assert report["steady"]["busy"] < 0.91
    assert "launch-bound" not in [finding["id"] for finding in report["findings"]]


def test_a_plans_fixes_can_be_asked_for_by_name(shell):
    trace = RECORDINGS / "jobs" / "chat_generate.first.zst"
    plan = predict(shell, trace)["plan"]
    flags = [f"--fix={step['id']}" for step in plan[:2]]
    assert predict(shell, trace, *flags)["predicted_step_ns"] == plan[1]["step_ns"]
    assert f"Plan: fix {plan[0]['id']}" in shell.dump(trace).out


@pytest.mark.parametrize("change", [" GEMM = 2 X ", "gemm=2×", "sm90_xmma_gemm=2.0"])
def test_a_change_may_be_typed_loosely(shell, change):
    trace = Machine().run(overlapped).write(shell)
    expected = predict(shell, trace, "--kernel", "gemm=2x")["predicted_step_ns"]
    assert predict(shell, trace, "--kernel", change)["predicted_step_ns"] == expected


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--kernel softmax=2x", "no kernel with that name"),
        ("--kernel gemm", "NAME=2x"),
        ("--kernel gemm=50%", "NAME=2x"),
        ("--operator conv2d=2x", "no operator with that name"),
        ("--module Conv2d=2x", "no module"),
        ("--family attention=2x", "no kernel of that family"),
        ("--family gemm=2x", "choose from other, matrix product"),
        ("--host 0", "give a factor"),
        ("--host nan", "give a factor"),
        ("--no-sync=train.py:1", "they wait at train.py:9"),
        ("--pinned", "no copy"),
        ("--network 2x", "no collective"),
        ("--no-straggler", "no collective"),
        ("--gpu Z9000", "give one of"),
        ("--gpu T4 --gpu L4", "one GPU at a time"),
        ("--fix straggler", "no such finding"),
    ],
)
def test_a_change_that_matches_nothing_is_refused(shell, flags, words):
    trace = Machine().run(overlapped, syncs=True).write(shell)
    assert words in refusal(shell, trace, *flags.split())


def test_a_trace_that_is_narrowed_to_a_stream_is_not_simulated(shell):
    trace = Machine().run(forked).write(shell)
    assert "leave out --range" in shell.dump(trace, "--stream", 9, "--view", "critical-path").out
    assert shell.report(trace, "--stream", 9)["prediction"] is None


def test_a_graph_that_holds_several_steps_is_simulated_whole(shell):
    machine = Machine()
    for _ in range(6):
        machine.work(200)
        machine.replay([(name, 300) for name in "abc"] * 10)
        machine.sync()
    prediction = predict(shell, machine.write(shell), "--kernel", "a=3x")
    assert prediction["traced_step_ns"] == approx(903e3, rel=0.001)
    assert prediction["predicted_step_ns"] == approx(703e3, rel=0.02)


def test_a_trace_with_no_step_says_so(shell):
    machine = Machine()
    for name in "abc":
        machine.work(5000)
        machine.launch(name, 100)
    trace = machine.write(shell)
    assert "no step to simulate" in refusal(shell, trace, "--graph")
    assert "no step to simulate" in shell.dump(trace, "--view", "critical-path").out
    report = shell.report(trace)
    (finding,) = report["findings"]
    assert report["prediction"] is None and finding["predicted_step_ns"] is None
    assert finding["predicted_gain_ns"] == approx(0.75 * finding["gain_ns"], rel=0.01)


def test_compiling_a_model_is_not_predicted_to_speed_up_the_code_round_it(shell):
    """Only stacks say which launches are the model's."""

    def gain(caller):
        model = Model()
        for _ in range(40):
            for number in range(30):
                outer = caller if number < 15 else ("sampling.py", "sample", 5)
                with model.frame("chat.py", "main", 9), model.frame(*outer):
                    model.now += 20
                    model.run(f"kernel_{number}", 2, with_stack=True)
        (finding,) = shell.report(model.write(shell))["findings"]
        assert finding["id"] == "launch-bound"
        return finding["predicted_gain_ns"]

    assert gain(CALL_MODULE) == pytest.approx(gain(("solver.py", "solve", 5)) / 2, rel=0.1)


@pytest.mark.parametrize("lines", [[2], [2, 3, 4, 5]])
def test_the_waits_that_cost_time_are_found_beside_a_longer_one_that_does_not(shell, lines):
    def program(machine, waits=True):
        for line in lines * (40 // len(lines)):
            for _ in range(3):
                machine.work(20)
                machine.launch("small", 30)
            machine.launch("larger", 60)
            if waits:
                with machine.inside("python_function", f"train.py({line}): step"):
                    machine.sync()
                machine.work(30)
        machine.launch("large", 6000)
        with machine.inside("python_function", "train.py(9): step"):
            machine.sync()

    report = shell.report(Machine().run(program).write(shell))
    (found,) = (row for row in report["findings"] if row["id"] == "needless-sync")
    assert (found["site"] and found["site"]["line"]) == (2 if lines == [2] else None)
    assert "longest waits are at train.py:9" in found["evidence"]
    fixed = Machine().run(program, waits=False)
    assert found["predicted_step_ns"] == approx(fixed.step_ns, rel=0.05)
