"""The checks of `make check-predictions`, on its recordings from an H100."""

import predictions
import pytest
from pairs import PAIRS, is_at_the_fault
from shell import RECORDINGS

FOLDER = RECORDINGS / "predictions"
CASES = [case for case in predictions.all_cases() if (FOLDER / f"{case.name}.zst").exists()]

# docs/benchmarks.md gives the reason for each.
FURTHER_OFF = {"recompiles.py", "slow_precision.py", "speech"}
NOT_FIRST = {"timm_classifier"}


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_the_fix_comes_first_and_its_step_is_predicted(case):
    compared, place = predictions.compare(case, FOLDER)
    assert compared["simulated"].is_within(0.02)
    if case.fix:
        assert place == "1" or case.name in NOT_FIRST
        assert compared["fixed"].is_within(0.5 if case.name in FURTHER_OFF else 0.15)
    if case.name.startswith("launch_bound.py"):
        assert compared["untraced"].is_within(0.05)


def test_the_fit_also_holds_on_a_second_host():
    folder = RECORDINGS / "predictions_second_host"
    cases = [case for case in CASES if (folder / f"{case.name}.zst").exists()]
    results = [predictions.compare(case, folder)[0] for case in cases]
    assert len(results) == 31 and all(each["simulated"].is_within(0.02) for each in results)
    assert sum(each["fixed"].is_within(0.15) for each in results if "fixed" in each) >= 26


@pytest.mark.parametrize("sample", [pair.sample for pair in PAIRS if not pair.recorded])
def test_a_finding_for_a_busy_gpu_is_at_the_marked_line(shell, sample):
    assert is_at_the_fault(sample, shell.report(FOLDER / f"{sample}.zst")["findings"][0])


def test_nodes_that_overlap_by_nanoseconds_still_follow_each_other(shell):
    prediction = shell.report(FOLDER / "diffusion_sampler.zst")["prediction"]
    assert prediction["plan"][0]["step_ns"] < prediction["untraced_step_ns"] / 3


@pytest.mark.parametrize(
    "trace", [FOLDER / "diffusion_sampler.zst", RECORDINGS / "jobs" / "trainer_reviews.first.zst"]
)
def test_tf32_has_a_predicted_step_of_its_own(shell, trace):
    """With the products' shapes, and without."""
    report = shell.report(trace)
    found, untraced_ns = report["findings"][0], report["prediction"]["untraced_step_ns"]
    assert found["predicted_step_ns"] < found["smaller_fix_step_ns"] < 0.7 * untraced_ns
    assert f"a step of about {found['smaller_fix_step_ns'] / 1e6:.3g}" in found["advice"]


def test_a_loader_that_works_after_the_upload_has_its_gain(shell):
    findings = shell.report(FOLDER / "trainer_reviews.zst")["findings"]
    (finding,) = (row for row in findings if row["id"] == "input-bound")
    assert finding["predicted_gain_ns"] > 0.8 * finding["gain_ns"]


def test_an_environment_named_torch_is_not_taken_for_pytorch(shell):
    """These jobs' packages lie under a folder of that name."""
    findings = shell.report(FOLDER / "lora_finetune.zst")["findings"]
    assert findings[0]["id"] == "needless-recomputation" and findings[0]["site"] is None
    operators = shell.report(FOLDER / "lightning_keywords.zst")["operators"]
    assert {row["pass"] for row in operators if row["name"] == "aten::div"} == {
        "forward",
        "backward",
    }
