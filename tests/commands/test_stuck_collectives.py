"""Jobs that hang in a collective, and jobs that only look as if they did."""

import pytest
from made_up_ranks import Job
from spec_writer import STREAM

MIB = 1 << 20


def running(size=3, steps=6):
    job = Job(size)
    for _ in range(steps):
        for rank in job.ranks:
            rank.compute(100_000)
        job.collective("AllReduce", job.world, MIB)
        job.collective("Broadcast", job.world, 64)
    return job


def stuck(shell, job):
    report = shell.report(job.write(shell.folder))
    assert report["verdict"]["failure"] == "hang"
    row = report["stuck_collectives"][0]
    return row, {absent["rank"]: absent for absent in row["absent"]}, report


def others_hang(job, name="AllReduce", size=MIB):
    for number, rank in enumerate(job.ranks):
        if number != 1:
            rank.hang(name, job.world, size)


def test_a_rank_that_is_elsewhere_is_named_with_its_place(shell):
    job = running()
    others_hang(job)
    late = job.ranks[1]
    late.add("nvtx", action=0, name="log")
    late.linger(5e6, "write")
    line = (("file", "/app/train.py"), ("function", "write_log"), ("line", 88))
    late.add("host_sample", python=line, ns=1000)
    row, absent, report = stuck(shell, job)
    assert (row["reason"], row["operation"], row["sequence"]) == ("absent", "all_reduce", 13)
    assert (row["ranks"], row["entered"], list(absent)) == ("0-2", [0, 2], [1])
    assert (absent[1]["state"], absent[1]["sequence"]) == ("elsewhere", 12)
    assert report["findings"][0]["id"] == "stuck-collective"
    place = "train.py:88 (write_log), in the range log, blocked in write."
    assert f"Rank 1 has not called it. It was last at {place}" in report["verdict"]["summary"]
    assert "Entered by     ranks 0, 2" in shell.dump("--view", "incidents", "job").out


@pytest.mark.parametrize(("clean", "state"), [(True, "exited"), (False, "killed")])
def test_a_rank_that_has_gone_is_named(shell, clean, state):
    job = running()
    others_hang(job)
    job.ranks[1].clean_end = clean
    if not clean:
        del job.ranks[1].events[-16:]  # its last frame
    row, absent, _ = stuck(shell, job)
    assert (row["sequence"], row["entered"], absent[1]["state"]) == (13, [0, 2], state)


def test_without_the_last_kernels_the_likeliest_call_is_named_with_a_range(shell):
    job = running()
    for number in (0, 2):
        rank = job.ranks[number]
        rank.events[-16:] = [row for row in rank.events[-16:] if row[0] == "collective"]
        rank.now += 100_000
        rank.ask("AllReduce", job.world, MIB)
        rank.hang("Broadcast", job.world, 64, 0)
    del job.ranks[1].events[-16:]
    job.ranks[1].clean_end = False
    row, absent, report = stuck(shell, job)
    assert (row["first_sequence"], row["sequence"], row["last_sequence"]) == (9, 13, 14)
    assert (row["operation"], absent[1]["state"]) == ("all_reduce", "killed")
    assert "Calls 9 to 14 have no recorded end" in report["verdict"]["summary"]


@pytest.mark.parametrize("size", [2, 3])
@pytest.mark.parametrize("skipper", [0, 1])
def test_a_rank_that_skips_a_collective_is_named_even_of_two(shell, size, skipper):
    job = running(size)
    for number, rank in enumerate(job.ranks):
        if number == skipper:
            rank.hang("Broadcast", job.world, 64, 0)
        else:
            rank.hang("AllReduce", job.world, MIB)
    row, absent, report = stuck(shell, job)
    assert (row["reason"], row["operation"], list(absent)) == ("mismatch", "all_reduce", [skipper])
    assert f"Rank {skipper} skipped it, and called broadcast" in report["verdict"]["summary"]
    assert report["findings"][0]["id"] == "collective-mismatch"


def test_a_mismatch_of_size_is_a_finding_though_the_job_goes_on(shell):
    job = running()
    calls = [row for kind, row in job.ranks[2].events if kind == "collective"]
    calls[4]["bytes"] -= 4
    report = shell.report(job.write(shell.folder))
    assert report["verdict"]["failure"] is None
    evidence = report["findings"][0]["evidence"]
    assert "call 5 " in evidence and "Rank 2" in evidence
    assert "1,048,572 bytes against 1,048,576" in evidence


def test_the_cause_comes_before_the_collectives_that_it_holds_up(shell):
    job = running(4)
    for group in ((0, 1), (2, 3), (0, 2), (1, 3)):
        job.collective("AllReduce", group, MIB)
    job.collective("AllReduce", (0, 1), MIB)
    job.ranks[0].hang("AllReduce", (0, 2), MIB)
    job.ranks[1].hang("AllReduce", (1, 3), MIB)
    job.ranks[2].now += 1000
    job.ranks[2].hang("AllReduce", (2, 3), MIB)
    job.ranks[3].linger(5e6)
    _, absent, report = stuck(shell, job)
    assert list(absent) == [3]
    last = report["stuck_collectives"][-1]
    assert (last["ranks"], last["absent"][0]["state"]) == ("0, 2", "waiting")


def test_a_receive_whose_send_never_comes(shell):
    job = running(2)
    job.send(job.world, 0, 1, MIB)
    job.ranks[1].hang("Recv", job.world, MIB, 0)
    job.ranks[0].linger(5e6)
    row, absent, _ = stuck(shell, job)
    assert (row["operation"], row["sequence"], row["entered"], list(absent)) == (
        "recv",
        2,
        [1],
        [0],
    )


def test_two_ranks_that_both_receive_first(shell):
    job = running(2)
    for number, rank in enumerate(job.ranks):
        rank.hang("Recv", job.world, MIB, 1 - number)
    _, absent, report = stuck(shell, job)
    assert [row["state"] for row in absent.values()] == ["waiting"]
    assert "in one order" in report["findings"][0]["advice"]


@pytest.mark.parametrize("swapped", [False, True])
def test_every_host_has_called_it_and_the_gpus_still_wait(shell, swapped):
    job = running(2)
    groups = [job.world, (1, 0)]
    job.members(groups[1])
    for number, rank in enumerate(job.ranks):
        launches = []
        for group in groups[::-1] if swapped and number else groups:
            rank.ask("AllReduce", group, MIB)
            launches.append(rank.launch())
        since = rank.time()
        rank.linger(31e6, "running")
        rank.add("stall", since=since)
        rank.now += 10
        for correlation in launches:
            shape = (("name", "ncclDevKernel_AllReduce"),)
            rank.add("untimed", stream=STREAM, correlation=correlation, shape=shape)
    row, absent, _ = stuck(shell, job)
    assert (row["reason"], len(absent)) == (("order", 1) if swapped else ("unexplained", 0))


def killed_together(job):
    job.ranks[1].clean_end = False
    for number in (0, 2):
        job.ranks[number].hang("AllReduce", job.world, MIB, us=450_000)


def lost_its_last_frame(job):
    del job.ranks[1].events[-16:]
    job.ranks[1].clean_end = False
    job.ranks[0].idle(20e6)


def stopped_recording(job):
    for _ in range(30):
        job.collective("AllReduce", job.world, MIB, 200_000)
    others_hang(job)
    del job.ranks[1].events[20:]
    job.ranks[1].clean_end = False


@pytest.mark.parametrize("ending", [killed_together, lost_its_last_frame, stopped_recording])
def test_traces_that_end_unevenly_blame_nobody(shell, ending):
    job = running()
    ending(job)
    report = shell.report(job.write(shell.folder))
    assert report["stuck_collectives"] == [] and report["verdict"]["failure"] is None
