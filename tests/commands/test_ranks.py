"""Regions, and many ranks read as one job."""

import os
import statistics

import pytest
import spec_reader
from programs import BUILD, GPUPROBE, ROOT
from shell import FIXTURES, by_name, caveats

MPIRUN = ["mpirun", "--allow-run-as-root", "--oversubscribe", "-n", "4"]
LOCAL = {"OMPI_MCA_btl": "self,vader", "OMPI_MCA_pml": "ob1", "OMPI_MCA_mpi_yield_when_idle": 1}
RUN = [GPUPROBE, "run", "--"]


def generate(shell, ranks, events, *planted, folder="job"):
    (shell.folder / folder).mkdir()
    shell.run(BUILD / "bench" / "generate", folder, ranks, events, *planted)
    return folder


@pytest.mark.parametrize("command", [RUN + MPIRUN, MPIRUN + RUN], ids=["outside", "inside"])
def test_a_slow_rank_under_mpirun(shell, command):
    done = shell.run(*command, FIXTURES / "ranks", **LOCAL)
    assert done.err.count("Verdict") == 1 and "on 4 ranks" in done.err
    spent = dict(map(int, line.split()) for line in done.out.splitlines())
    report = shell.report(".")
    compute = by_name(report["regions"])["compute"]
    assert compute["balance"]["slowest_rank"] == 2
    excess = spent[2] - statistics.mean(spent.values())
    assert compute["balance"]["excess_ns"] == pytest.approx(excess, rel=0.2)
    assert compute["by_rank"]["count"] == [10] * 4
    source = (ROOT / "tests/hosts/ranks.c").read_text().splitlines()
    assert "the call site" in source[compute["site"]["line"] - 1]
    assert report["summary"]["worst_imbalance_region"] == "step/compute"
    (finding,) = report["findings"]
    assert finding["id"] == "load-imbalance" and "Rank 2" in finding["evidence"]
    assert max(report["ranks"], key=lambda rank: rank["against_mean"])["rank"] == 2
    assert report["steps"]["count"] == 36


@pytest.mark.parametrize(
    "variables",
    [
        {"OMPI_COMM_WORLD_RANK": 5, "OMPI_COMM_WORLD_SIZE": 8},
        {"PMI_RANK": 5, "PMI_SIZE": 8},
        {"SLURM_PROCID": 5, "SLURM_NTASKS": 8},
        {"RANK": 5, "WORLD_SIZE": 8, "SLURM_PROCID": 1, "SLURM_NTASKS": 2},
    ],
)
def test_each_launcher_gives_the_rank_and_the_world(shell, variables):
    shell.host("forms", **variables)
    report = shell.report("trace.rank5.zst")
    assert report["trust"]["missing_ranks"] == "0-4, 6-7" and "rank 5 alone" in caveats(report)


@pytest.mark.parametrize("offset_us", [0, 700, -45_000, 90_000_000])
def test_a_planted_straggler_clock_offset_and_wait_come_back(shell, offset_us):
    report = shell.report(generate(shell, 6, 50_000, 3, 11_520, offset_us))
    assert report["communication"]["straggler"]["rank"] == 3
    assert report["verdict"]["class"] == "communication"
    assert "only in bursts between collectives" in report["verdict"]["summary"]
    first = report["findings"][0]
    assert first["id"] == "straggler" and "rank 3" in first["evidence"]
    for process in report["processes"]:
        clock, planted = process["clock"], process["rank"] // 2 * offset_us * 1000
        assert abs(clock["offset_ns"] - planted) <= clock["uncertainty_ns"] < 5000
    assert report["summary"]["wall_ns"] < 2e9
    for rank in report["ranks"]:
        own = rank["communication"]
        steps = sum(rank["steady_split_ns"].values()) / rank["step_ns"]
        assert own["matched_ns"] == own["kernel_ns"]
        assert own["waiting_ns"] / steps == pytest.approx(
            0 if rank["rank"] == 3 else 11.52e6, rel=0.03
        )
        assert (own["kernel_ns"] - own["waiting_ns"]) / steps == pytest.approx(2e6, rel=0.03)


def test_a_planted_straggler_comes_back_through_overlapping_groups(shell):
    report = shell.report(generate(shell, 32, 8000, 21, 11_520, 700, 4))
    assert report["communication"]["straggler"]["rank"] == 21
    assert report["communication"]["straggler_share"] > 0.9
    assert sorted(row["size"] for row in report["collectives"]) == [4] * 8 + [8] * 4


def test_an_even_job_has_no_straggler(shell):
    report = shell.report(generate(shell, 4, 30_000))
    assert report["verdict"]["class"] != "communication"
    assert report["communication"]["waiting_ns"] < report["communication"]["kernel_ns"] / 50
    assert "straggler" not in [finding["id"] for finding in report["findings"]]


def test_a_rank_that_lost_its_beginning_is_still_aligned(shell):
    trace = shell.folder / generate(shell, 4, 200_000, 0, 5760, 3_000_000) / "trace.rank2.zst"
    data = trace.read_bytes()
    _, offset, size = spec_reader.frames_of(data)[0]
    trace.write_bytes(data[:4096] + data[offset + size :])
    clock = shell.report("job")["processes"][2]["clock"]
    assert clock["offset_ns"] == pytest.approx(3e9, abs=5000)


def test_missing_ranks_are_named(shell):
    generate(shell, 8, 2000)
    for rank in (2, 5, 6, 7):
        (shell.folder / f"job/trace.rank{rank}.zst").unlink()
    assert "Missing ranks: 2, 5-7." in caveats(shell.report("job"))


def test_the_report_is_the_same_on_one_core_and_with_few_descriptors(shell):
    generate(shell, 80, 3000, 7, 2000, 100)
    limited = (
        f"ulimit -n 24; exec taskset -c {min(os.sched_getaffinity(0))} {GPUPROBE} dump -f json job"
    )
    assert shell.run("sh", "-c", limited).out == shell.dump("-f", "json", "job").out
    assert "furthest from the mean first" in shell.dump("--view", "ranks", "job").out


def test_a_window_skips_the_frames_outside_it_and_gives_what_is_inside(shell):
    trace = shell.folder / generate(shell, 1, 1_000_000) / "trace.rank0.zst"
    window = ["--from", "6s", "--to", "6.5s", trace]
    before = shell.report(*window)
    data = bytearray(trace.read_bytes())
    frames = spec_reader.frames_of(bytes(data))
    for _, offset, _ in (frames[1], frames[-2]):
        data[offset + 100] ^= 1
    trace.write_bytes(data)
    assert shell.report(*window) == before and before["trust"]["damaged_frames"] == 0
    assert before["devices"][0]["span_ns"] == pytest.approx(0.5e9, rel=0.001)
    assert before["devices"][0]["split_ns"]["unobserved"] == before["trust"]["without_launch"] == 0
    assert shell.report(trace)["trust"]["damaged_frames"] == 2


def test_share_is_wall_clock_coverage_and_hotspots_are_own_times(shell):
    shell.python("""
        import threading
        def descend(depth):
            with span("solve"):
                time.sleep(0.05)
                if depth:
                    descend(depth - 1)
        threads = [threading.Thread(target=descend, args=[2]) for _ in range(3)]
        [thread.start() for thread in threads]
        [thread.join() for thread in threads]
        for step in range(40):
            with span("grows"):
                time.sleep(step / 2000)
        """)
    report = shell.report()
    solve = by_name(report["ranges"])["solve"]
    wall = report["summary"]["wall_ns"]
    assert solve["count"] == 9 and 0.15e9 <= solve["share"] * wall < solve["covered_ns"] * 0.8
    hotspots = report["hotspots"]
    assert sum(spot["share"] for spot in hotspots) == pytest.approx(1)
    assert {spot["path"] for spot in hotspots if spot["leaf"]} == {"grows", "solve/solve/solve"}
    assert report["summary"]["top_three_share"] == pytest.approx(
        sum(s["share"] for s in hotspots[:3])
    )
    assert by_name(report["regions"])["grows"]["drift"] > 0.2


def test_memory_held_from_before_a_wrap_still_counts(shell):
    shell.python(
        """
        gpu = Gpu()
        gpu.memory(gpu.now(), 4096, 3 << 30)
        recorder().gpuprobe_flush()
        for number in range(8000):
            nvtx.nvtxMarkA(os.urandom(200).hex().encode())
        recorder().gpuprobe_flush()
        gpu.memory(gpu.now(), 1 << 40, 1 << 30)
        gpu.memory(gpu.now() + 5, 4096, 3 << 30, release=True)
        gpu.memory(gpu.now() + 10, 1 << 41, 2 << 30)
        gpu.run()
        """,
        GPUPROBE_RING_SIZE="1M",
    )
    report = shell.report()
    assert report["trust"]["overwritten_ns"] > 0
    assert report["devices"][0]["memory"]["peak_bytes"] == 4 << 30
