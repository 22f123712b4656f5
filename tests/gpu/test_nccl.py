"""The recorder under real NCCL. `make check-ranks` has the longer jobs, whose steps are timed."""

import pytest
import ranks
from programs import report_of


@pytest.mark.shares_gpu
def test_workers_without_a_launcher_and_a_collective_in_a_graph(tmp_path):
    ranks.record([job for job in ranks.JOBS if job.name == "graph"], tmp_path)
    report = report_of(tmp_path / "graph")
    assert [rank["rank"] for rank in report["ranks"]] == [0, 1]
    (row,) = report["collectives"]
    assert (row["operation"], row["ranks"], row["bytes"]) == ("all_reduce", "0-1", 128 * 1024 * 4)
    # A worker ends by _exit, which can lose the end of its ncclCommDestroy.
    assert report["trust"]["unended_ranges"] <= 2 and report["stuck_collectives"] == []
