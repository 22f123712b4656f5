"""GPUPROBE_KEEP_SLOW: which steps are kept, by whom, and what the report says of them."""

import shutil
import sys

import pytest
from browsing import reader  # noqa: F401
from made_up_fleet import ALL_REDUCE, EPOCH, MS, Rank
from programs import GPUPROBE
from shell import RECORDINGS, caveats
from spec_writer import write
from watched import jobs, until  # noqa: F401

# Steps of 10 ms whose times come from the clock, so they are exact however late the job is woken.
# Marks fill the ring. They stop half a ring after the slow step until that has been kept, so that
# a busy machine cannot fail the test.
WRAPPING = """
    gpu, step, slow, late = Gpu(), 0, None, 0
    def run_for(steps, marks):
        global step, late
        for step in range(step + 1, step + steps + 1):
            start, extra = step * 10_000 + late, 80_000 * (step == slow)
            late += extra
            time.sleep(max(0, start + extra + 10_000 - gpu.now()) / 1e6)
            gpu.kernel(start, start + 4000, b"forward")
            gpu.kernel(start + 4000, start + 6000 + extra, b"sort")
            for _ in range(marks):
                nvtx.nvtxMarkA(os.urandom(1000).hex().encode())
    run_for(50, 110)
    while time.time_ns() - gpu.at(step * 10_000) > 50e6:
        run_for(1, 0)
    slow = step + 130
    run_for(170, 3)
    while not os.path.exists("slow-step-1/trace.zst"):
        run_for(10, 0)
    run_for(220, 1)
    run_for(50, 110)
    print(gpu.at(slow * 10_000))
"""


def test_one_slow_step_is_kept_from_a_ring_that_wraps_ten_times(shell):
    quiet = ["--counters=off", "--threads=off", "--telemetry=off", "--no-report"]
    command = [GPUPROBE, "run", "--ring-size=1M", *quiet, sys.executable, shell.script(WRAPPING)]
    done = shell.run(*command, GPUPROBE_KEEP_SLOW=" 3X\r")
    assert "a step took 90.0 ms, 9.0 times the median" in done.err
    assert [path.name for path in shell.folder.glob("slow-step*")] == ["slow-step-1"]
    whole, kept = shell.report(), shell.report("slow-step-1")
    began = int(done.out)
    # Each mark has 1,000 random bytes, which cannot be packed.
    assert 10 * shell.trace.stat().st_size < 2 * 50 * 110 * 1000
    assert whole["run"]["began_ns"] > began + 90 * MS and whole["slow_step"] is None

    step, cause = kept["slow_step"], kept["slow_step_differences"][0]
    assert abs(kept["run"]["began_ns"] + step["start_ns"] - began) < 10 * MS
    assert (step["duration_ns"], step["median_ns"], step["cause"]) == (90 * MS, 10 * MS, "compute")
    assert (cause["name"], cause["normal_ns"], cause["excess_ns"]) == ("sort", 2 * MS, 80 * MS)
    assert kept["run"]["recorded_ns"] - step["start_ns"] > 2000 * MS
    assert kept["trust"]["snapshot"] and not kept["trust"]["damaged_frames"]
    assert "killed" not in caveats(kept) and "RING_SIZE" not in caveats(kept)
    text = " ".join(shell.dump("slow-step-1").out.split())
    assert (
        text.startswith("Slow step A step at")
        and "80.0 ms of the extra time is kernel sort" in text
    )
    shell.run("zstd", "-t", "slow-step-1/trace.zst")


# The ring holds under a second of these steps, and the job's stall writes nothing into it. Shorter
# pauses follow, so that a busy machine has time to keep it.
STALLING = """
    gpu, step, late = Gpu(), 0, 0
    def run_for(steps, marks):
        global step
        for step in range(step + 1, step + steps + 1):
            start = step * 10_000 + late
            time.sleep(max(0, start + 10_000 - gpu.now()) / 1e6)
            gpu.kernel(start, start + 4000, b"forward")
            gpu.kernel(start + 4000, start + 6000, b"sort")
            for _ in range(marks):
                nvtx.nvtxMarkA(os.urandom(1000).hex().encode())
    run_for(200, 12)
    late = 2_000_000
    while not os.path.exists("slow-step-1/trace.zst") and step < 400:
        run_for(10, 12)
        late += 200_000
"""


def test_a_stall_is_kept_though_it_is_longer_than_all_the_steps_in_the_ring(shell):
    quiet = ["--counters=off", "--threads=off", "--telemetry=off", "--no-report"]
    command = [GPUPROBE, "run", "--ring-size=1M", *quiet, sys.executable, shell.script(STALLING)]
    shell.run(*command, GPUPROBE_KEEP_SLOW="100x")
    assert shell.report("slow-step-1")["slow_step"]["duration_ns"] == 2010 * MS


def write_job(shell, trouble, slow=(60,), ranks=1, name="trace", meta=(), at=0):
    """Steps of 10 ms. In the slow ones, `trouble` takes 50 ms more of the last rank."""
    for index in range(ranks):
        rank = Rank(EPOCH + at)
        for step in range(100):
            rank.range("step", 0)
            rank.kernel("forward", 6 * MS)
            if step in slow and index == ranks - 1:
                trouble(rank)
            rank.kernel("update", 3 * MS)
            waits = step in slow and (index < ranks - 1 or trouble is network)
            rank.kernel(ALL_REDUCE if ranks > 1 else "clip", MS + 50 * MS * waits)
            rank.range(None, 0)
        values = {"rank": str(index), "world_size": str(ranks), "host": "node", **dict(meta)}
        state = [("meta", {"key": key, "value": value}) for key, value in values.items()]
        write(shell.folder / f"{name}{index}.zst", rank.events, state)


def loading(rank):
    rank.range("load", 1)
    rank.now += 50 * MS
    rank.range(None, 1)


def network(rank):
    pass


def follow(jobs, *arguments, **variables):  # noqa: F811
    """A follower has a last look when it is told to end. Returns the snapshots."""
    follower = jobs.start(GPUPROBE, "dump", "--follow", *arguments, **variables)
    if "-o" in arguments:
        until((jobs.shell.folder / "job.prom").exists)
    else:
        assert "watching" in follower.stderr.readline()
    follower.terminate()
    assert follower.wait() == 0
    return sorted(path.name for path in jobs.shell.folder.glob("*slow-step*"))


@pytest.mark.parametrize(
    ("trouble", "cause", "words"),
    [
        (loading, "host", "idle 50.0 ms longer than normal. The cause is host computation, in the range step/load."),
        (lambda rank: rank.call("cudaFree", 50 * MS), "allocation", "allocation and free (cudaFree)"),
        (lambda rank: rank.kernel("scan", 50 * MS), "compute", "kernel scan, in the range step. Normal steps do not run it."),
        (lambda rank: [rank.kernel("update", 5 * MS) for _ in range(10)], "compute", "It ran 11 times, against 1 in"),
        (lambda rank: [rank.kernel(f"k{n}", 5 * MS) for n in range(10)], "compute", "is kernels, in many places"),
    ],
)  # fmt: skip
def test_the_cause_is_named(shell, jobs, trouble, cause, words):  # noqa: F811
    write_job(shell, trouble)
    assert follow(jobs, "--keep-slow", "3", ".") == ["slow-step-1"]
    step = shell.report("slow-step-1")["slow_step"]
    assert step["cause"] == cause and words in step["summary"]
    assert shell.report("slow-step-1", "--to", "0.2s")["slow_step"] is None


@pytest.mark.parametrize(
    ("trouble", "cause", "words"),
    [
        (loading, "host", "That was in rank 2 on node. Ranks that waited in communication: 2."),
        (network, "communication", "No rank in this snapshot was late"),
    ],
)
def test_every_rank_is_kept_and_the_late_one_is_named(shell, jobs, trouble, cause, words):  # noqa: F811
    write_job(shell, trouble, ranks=3)
    assert follow(jobs, ".", GPUPROBE_KEEP_SLOW="3x") == ["slow-step-1"]
    report = shell.report("slow-step-1")
    assert len(report["ranks"]) == 3 and report["slow_step"]["cause"] == cause
    assert words in report["slow_step"]["summary"]


def test_keepers_of_single_ranks_fill_one_snapshot(shell, jobs):  # noqa: F811
    write_job(shell, loading, slow=(30, 60, 90), ranks=3)
    for rank in range(3):
        kept = follow(jobs, "--keep-slow=3x", "--keep-slow-count=2", f"trace{rank}.zst")
    assert kept == ["slow-step-1", "slow-step-2"]
    assert [len(shell.report(folder)["ranks"]) for folder in kept] == [3, 3]


def test_a_launcher_that_starts_a_run_for_each_rank_has_all_ranks_kept(shell, jobs):  # noqa: F811
    """Only rank 0 has the slow step."""
    script = shell.script("""
        gpu, late = Gpu(), 0
        print("ready", flush=True), input()
        for step in range(int(gpu.now() / 2000) + 1, int(gpu.now() / 2000) + 41):
            first = globals().setdefault("first", step)
            late += 9000 * (step == first + 30 and os.environ["RANK"] == "0")
            gpu.kernel(step * 2000 + late, step * 2000 + late + 1500)
        recorder = ctypes.CDLL(os.environ["CUDA_INJECTION64_PATH"]).gpuprobe_flush()
    """)
    command = [GPUPROBE, "run", "--keep-slow=3x", "--counters=off", "--no-report", sys.executable]
    ranks = [jobs.start(*command, script, RANK=rank, WORLD_SIZE=2) for rank in (1, 0)]
    assert [rank.stdout.readline() for rank in ranks] == ["ready\n"] * 2
    for rank in ranks:
        rank.communicate("\n")
    report = shell.report("slow-step-1")
    assert [rank["rank"] for rank in report["ranks"]] == [0, 1] and report["slow_step"]["rank"] == 0


@pytest.mark.parametrize(
    ("slow", "settings", "count"),
    [
        (range(20, 90, 10), {}, 5),
        (range(20, 90, 10), {"keep_slow_count": "all"}, 7),
        ((40, 41, 42, 44), {}, 1),
        ((3,), {}, 0),
        ((60,), {"keep_slow": "6.5x"}, 0),
        ((60,), {"keep_slow": "off"}, 0),
    ],
)
def test_a_follower_of_gauges_keeps_what_the_job_asked_for(shell, jobs, slow, settings, count):  # noqa: F811
    write_job(shell, loading, slow, meta={"keep_slow": "3x"} | settings)
    assert len(follow(jobs, "-o", "job.prom", ".")) == count


def test_the_next_run_has_a_count_of_its_own(shell, jobs):  # noqa: F811
    for run, name in enumerate(["first", "second"]):
        write_job(shell, loading, (30, 60), name=name, at=run * 10**11)
        for _ in range(2):
            assert len(follow(jobs, "--keep-slow=3x", "--keep-slow-count=1", ".")) == run + 1
    assert (shell.folder / "slow-step-2" / "second0.zst").exists()


def test_evaluation_and_checkpoints_are_no_slow_steps(shell, jobs):  # noqa: F811
    shutil.copy(RECORDINGS / "jobs" / "timm_classifier.first.zst", shell.folder)
    assert {"eval", "checkpoint"} <= {phase["kind"] for phase in shell.report(".")["phases"]}
    assert follow(jobs, "--keep-slow=3x", ".") == []


@pytest.mark.parametrize("value", ["1x", "0.5", "3ms", "x", "1,5x", "nanx"])
def test_a_bad_value_is_named_and_does_not_stop_the_job(shell, value):
    assert (
        f'is "{value}"; give a multiple'
        in shell.dump("--follow", "--keep-slow", value, status=2).err
    )
    done = shell.run(GPUPROBE, "run", "--no-report", "--keep-slow", value, "echo", "ran")
    assert done.out == "ran\n" and "no slow step will be kept" in done.err


def test_the_page_has_the_slow_step(shell, jobs, reader):  # noqa: F811
    write_job(shell, loading)
    panel = reader.report_on(*follow(jobs, "--keep-slow=3x", ".")).locator("#answer .slow-step")
    assert "in the range step/load" in panel.inner_text() and "50.0 ms" in panel.inner_text()
