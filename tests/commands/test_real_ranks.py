"""The checks of `make check-ranks`, on its recordings of real NCCL ranks from an H100."""

import pytest
import ranks
from shell import RECORDINGS, caveats

FOLDER = RECORDINGS / "ranks"


@pytest.mark.parametrize("job", ranks.JOBS, ids=lambda job: job.name)
def test_the_planted_rank_is_named_with_its_cause(job):
    judge = ranks.judge_failure if job.fails else ranks.judge_lateness
    cells, right = judge(job, FOLDER / job.name)
    assert right, cells


@pytest.mark.parametrize("job", [job.name for job in ranks.JOBS if not job.fails])
def test_the_ranks_are_simulated_together(shell, job):
    """In `fsdp`, each step begins while one rank waits in the last step's collective."""
    prediction = shell.report(FOLDER / job)["prediction"]
    assert prediction["replayed_step_ns"] == pytest.approx(prediction["traced_step_ns"], rel=0.02)


def test_a_collective_on_a_stream_of_its_own_has_its_operator(shell):
    report = shell.report(FOLDER / "ddp")
    assert report["operators"][0]["name"] == "c10d::allreduce_"
    assert report["trust"]["attributed_share"] > 0.99


def test_a_dataset_that_blocks_is_a_wait_for_input(shell):
    findings = shell.report(FOLDER / "ddp" / "trace.rank2.zst")["findings"]
    (finding,) = (row for row in findings if row["id"] == "input-bound")
    assert finding["site"]["function"] == "__iter__" and "stack samples" in finding["evidence"]
    assert "host-blocked" not in [row["id"] for row in findings]


def test_the_silence_of_several_ranks_is_not_added_up(shell):
    assert "none was recorded in the last 4." in caveats(shell.report(FOLDER / "skipped"))


def test_a_range_that_exit_cut_off_is_not_said_never_to_end(shell):
    said = caveats(shell.report(FOLDER / "graph"))
    assert "NVTX ranges with no recorded end: 2" in said and "never ended" not in said
