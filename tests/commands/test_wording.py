"""What the first screen says must agree with itself, and with the figures in the JSON."""

import re

import pytest
from programs import GPUPROBE
from pytest import approx
from shell import RECORDINGS
from test_ranks import generate

JOBS = RECORDINGS / "jobs"
NANOSECONDS = {"µs": 1e3, "ms": 1e6, "s": 1e9}


def words(shell, *arguments):
    return " ".join(shell.dump(*arguments).out.split())


def step_before_and_after(finding):
    found = re.search(r"step: (\S+) (\S+) → (\S+) (\S+)\.$", finding["gain_note"])
    return [float(found[at]) * NANOSECONDS[found[at + 1]] for at in (1, 3)]


@pytest.mark.parametrize(
    ("flags", "whole"), [([], "train, eval and checkpoint"), (["--phase", "train"], "train")]
)
def test_a_gain_says_what_it_is_a_share_of_and_gives_the_step_after(shell, flags, whole):
    trace = JOBS / "trainer_reviews.first.zst"
    report = shell.report(trace, *flags)
    first = report["findings"][0]
    assert first["gain_note"].startswith(f"{first['predicted_gain_share']:.0%} (")
    assert f"of the time in {whole}. " in first["gain_note"]
    expected = [report["prediction"]["untraced_step_ns"], first["predicted_step_ns"]]
    assert step_before_and_after(first) == approx(expected, rel=0.005)
    assert f"Predicted gain: {first['gain_note']}" in words(shell, trace, *flags)


def test_a_gain_that_was_not_simulated_says_so_and_a_failure_has_none(shell):
    findings = shell.report(JOBS / "trainer_reviews.first.zst")["findings"]
    [saving] = [each for each in findings if each["id"] == "checkpoint-stall"]
    assert "rough estimate" in saving["gain_note"] and "→" not in saving["gain_note"]
    assert shell.report(RECORDINGS / "hang.zst")["findings"][0]["gain_note"] is None


def test_a_fix_that_is_off_the_critical_path_is_not_given_as_a_gain_of_nothing(shell):
    findings = shell.report(JOBS / "click_recommender.fixed.zst")["findings"]
    [precision] = [each for each in findings if each["id"] == "slow-precision"]
    assert precision["gain_note"].startswith("almost none by itself")


def test_the_mean_step_is_shown_where_it_is_far_from_the_median(shell):
    uneven = words(shell, RECORDINGS / "allocate_in_loop.cu.zst", "--view", "summary,findings")
    assert "median step 5.12 ms, mean 11.1 ms" in uneven
    assert "8.88 ms of a mean traced step of 11.1 ms" in uneven
    assert ", mean " not in words(shell, RECORDINGS / "allocate_in_loop.cu.fixed.zst")


def test_a_library_kernel_gets_no_advice_on_its_registers(shell):
    [finding] = shell.report(RECORDINGS / "recompiles.py.fixed.zst")["findings"]
    assert finding["subject"].startswith("flash_fwd_kernel")
    assert "another backend" in finding["advice"] and "registers" not in finding["advice"]


def test_a_call_site_that_is_cut_keeps_its_line(shell):
    trace = JOBS / "timm_classifier.first.zst"
    [row] = re.findall(r"^  eval .*", shell.dump(trace, COLUMNS=100).out, re.MULTILINE)
    assert row.endswith(" timm_classifier.py:49")


def test_a_slowdown_is_not_explained_by_a_finding_of_the_faster_run(shell):
    runs = [RECORDINGS / "pageable_copy.cu.zst", RECORDINGS / "pageable_copy.cu.fixed.zst"]
    assert "Evidence" in shell.run(GPUPROBE, "diff", *runs).out
    assert "Evidence" not in shell.run(GPUPROBE, "diff", *reversed(runs)).out


def test_a_pytorch_job_without_operators_is_told_how_to_get_them(shell):
    assert "GPUPROBE_OPERATORS=on" in words(shell, RECORDINGS / "item_in_loop.py.zst")
    assert "GPUPROBE_OPERATORS=on" not in words(shell, JOBS / "cupy_reaction.first.zst")


def test_steps_of_several_ranks_are_counted_and_compared_within_a_rank(shell):
    job = generate(shell, 4, 20_000, 3, 11_520, 0)
    steps = shell.report(job)["steps"]
    assert f"in {round(steps['count'] / 4)} steps per rank" in words(shell, job)
    # The straggler and those that wait for it differ far more than this in every step.
    for step in steps["slowest"]:
        assert max(step["excess_ns"].values()) < 0.05 * steps["median_ns"]


@pytest.mark.parametrize("command", ["run", "dump", "diff", "predict", "ctl", "occupancy"])
def test_each_option_keeps_its_place_in_the_help(shell, command):
    """argp misplaces a long text that follows a long option."""
    lines = shell.run(GPUPROBE, command, "--help").out.splitlines()
    assert [line for line in lines if re.match(r" {30,}-", line)] == []
