"""Matching collectives across ranks, their table, the straggler and its cause."""

import json

import pytest
from foreign import call, host, kernel, real
from made_up_ranks import Job, Rank
from shell import caveats, finding_ids

MIB = 1 << 20
STEPS = 12
TENSOR, DATA = [(0, 1, 2, 3), (4, 5, 6, 7)], [(0, 4), (1, 5), (2, 6), (3, 7)]


def data_parallel(size, work, job=None):
    job = job or Job(size)
    for _ in range(STEPS):
        for number, rank in enumerate(job.ranks):
            rank.compute(500, "embed")
            work(number, rank)
        job.collective("AllReduce", job.world, MIB)
    return job


def one_is_late(late, size=4, job=None):
    return data_parallel(size, lambda n, rank: rank.compute(4000 if n == late else 1000), job)


@pytest.mark.parametrize(
    ("name", "operation", "size", "factor"),
    [
        ("AllReduce", "all_reduce", MIB, 1.5),
        ("AllGather", "all_gather", 4 * MIB, 0.75),
        ("ReduceScatter", "reduce_scatter", 4 * MIB, 0.75),
        ("AlltoAll", "all_to_all", 4 * MIB, 0.75),
        ("exchange", "all_to_all", 4 * MIB, 0.75),
        ("Broadcast", "broadcast", MIB, 1),
    ],
)
def test_bytes_and_bandwidths_are_those_of_nccl_tests(shell, name, operation, size, factor):
    job = Job(4)
    for _ in range(STEPS):
        for number, rank in enumerate(job.ranks):
            rank.compute(500, "embed")
            rank.compute(3000 if number == 2 else 1000)
        if name == "exchange":
            job.exchange(job.world, MIB, 400)
        else:
            job.collective(name, job.world, MIB, 400)
    report = shell.report(job.write(shell.folder))
    (row,) = report["collectives"]
    assert (row["operation"], row["bytes"], row["ranks"]) == (operation, size, "0-3")
    assert row["total_bytes"] == 4 * size * row["count"] and row["count"] >= STEPS - 2
    assert row["moving_ns"] / row["count"] == pytest.approx(4 * 400e3, rel=0.01)
    assert row["waiting_ns"] / row["count"] == pytest.approx(3 * 2000e3, rel=0.01)
    assert row["algorithm_bandwidth"] == pytest.approx(size / 400e-6, rel=0.01)
    assert row["bus_bandwidth"] == pytest.approx(factor * size / 400e-6, rel=0.01)
    assert (row["straggler"], row["hidden"]) == (2, 0)
    assert report["communication"]["bubble_ns"] == 0
    assert operation in shell.dump("--view", "ranks", "job").out


def test_the_hidden_share_and_sizes_that_vary(shell):
    job = Job(2)
    for step in range(40):
        for rank in job.ranks:
            rank.compute(500, "embed")
        job.collective("AllReduce", job.world, MIB + step, 400)
        for rank in job.ranks:
            beside = rank.events[-1][1] | {"stream": (("context", 1), ("id", 9))}
            beside |= {"shape": (("name", "beside"),), "end": beside["start"] + 100_000}
            rank.events.append(("kernel", beside))
    (row,) = shell.report(job.write(shell.folder))["collectives"]
    assert row["sizes_vary"] and row["bytes"] == pytest.approx(MIB + 20, abs=2)
    assert row["hidden"] == pytest.approx(0.25, abs=0.01)


@pytest.mark.parametrize("offset_us", [0, 7_000_000])
def test_blame_passes_through_overlapping_groups_and_hosts(shell, offset_us):
    job = Job(8)
    for number in TENSOR[1]:
        job.ranks[number].meta["host"], job.ranks[number].offset = "other", offset_us
    for _ in range(STEPS):
        for _ in range(3):
            for number, rank in enumerate(job.ranks):
                rank.compute(2000 if number == 6 else 1000)
            for group in TENSOR:
                job.collective("AllReduce", group, MIB)
        for group in DATA:
            job.collective("ReduceScatter", group, MIB)
    report = shell.report(job.write(shell.folder))
    assert report["communication"]["straggler"]["rank"] == 6
    assert report["communication"]["straggler_share"] > 0.99
    assert report["processes"][7]["clock"]["offset_ns"] == 1000 * offset_us
    late = {row["ranks"]: row["straggler"] for row in report["collectives"]}
    assert late == {"0-3": None, "4-7": 6, "0, 4": 6, "1, 5": 6, "2, 6": 6, "3, 7": 6}


def test_order_matches_a_rank_whose_beginning_is_lost(shell):
    job = Job(4)
    job.ranks[3].meta["host"], job.ranks[3].offset = "other", -4600  # as long as a step
    one_is_late(3, job=job)
    job.ranks[3].events = job.ranks[3].events[21:]
    report = shell.report(job.write(shell.folder))
    assert report["communication"]["straggler"]["rank"] == 3
    assert report["processes"][3]["clock"]["offset_ns"] == -4_600_000


def test_a_graphs_collectives_have_the_bytes_of_the_calls_that_were_captured(shell):
    job = Job(2)
    for rank in job.members(job.world):
        rank.ask("AllReduce", job.world, MIB)
        correlation = rank.launch()
        rank.add("captured_node", node=5, correlation=correlation)
        rank.now += 1
        rank.add("captured_node", node=9, original=5)
    for _ in range(STEPS):
        for number, rank in enumerate(job.ranks):
            rank.compute(500, "embed")
            rank.compute(1000 + 2000 * number)
        job.meet(job.ranks, "AllReduce", 100)
        for rank in job.ranks:
            rank.events[-1][1].update(graph=1, node=9)
    report = shell.report(job.write(shell.folder))
    (row,) = report["collectives"]
    assert (row["ranks"], row["bytes"], row["straggler"]) == ("0-1", MIB, 1)
    assert row["count"] >= STEPS - 2 and report["stuck_collectives"] == []


def test_one_thread_that_drives_two_gpus(shell):
    job = Job(1)
    (rank,) = job.ranks
    rank.meta = {"host": "node"}
    for _ in range(STEPS):
        for place in range(2):
            rank.ask("AllGather", (0, 1), MIB, place=place)
        launches = [rank.launch() for _ in range(4)]
        start = rank.now
        for device in range(2):
            rank.now = start
            rank.kernel("solve", start + 1000 + 2000 * device, launches[device])
            rank.kernel("ncclDevKernel_AllGather", start + 3100, launches[2 + device])
            for _, row in rank.events[-2:]:
                row["stream"] = (("device", device), ("context", 1 + device), ("id", 7))
    report = shell.report(job.write(shell.folder))
    (row,) = report["collectives"]
    assert (row["size"], row["bytes"]) == (2, 2 * MIB) and report["ranks"] == []
    assert report["communication"]["straggler"]["device"] == 1


def test_the_calls_of_one_group_are_one_collective_however_many_kernels_it_takes(shell):
    job = Job(2)
    for _ in range(STEPS):
        for number, rank in enumerate(job.members(job.world)):
            rank.compute(1000 + 2000 * number)
            for place in range(3):
                rank.ask("AllReduce", job.world, MIB, place=place)
        for _ in range(2):
            job.meet(job.ranks, "AllReduce", 100)
    (row,) = shell.report(job.write(shell.folder))["collectives"]
    assert (row["bytes"], row["straggler"], row["matched_ns"]) == (3 * MIB, 1, row["kernel_ns"])
    assert row["algorithm_bandwidth"] == pytest.approx(3 * MIB / 200e-6, rel=0.1)


def test_a_send_that_ends_before_its_receive_begins_waits_for_nobody(shell):
    job = Job(2)
    for _ in range(STEPS):
        for number, rank in enumerate(job.members(job.world)):
            rank.compute(1000 + 2000 * number)
            rank.ask("Recv" if number else "Send", job.world, 64, 1 - number)
            job.meet([rank], "SendRecv", 50 - 40 * number)
    communication = shell.report(job.write(shell.folder))["communication"]
    assert communication["matched_ns"] == communication["kernel_ns"]
    assert communication["waiting_ns"] == 0


def test_a_rank_that_alone_evaluates_is_late_by_that_phase(shell):
    job = Job(3)
    for step in range(60):
        for rank in job.ranks:
            for name in ("sgemm_kernel", "layer_norm_backward", "fused_adam_kernel"):
                rank.compute(1000, name)
        job.collective("AllReduce", job.world, MIB)
        for _ in range(20 * (step % 20 == 9)):
            for name in ("sgemm_kernel", "softmax_kernel", "argmax_kernel"):
                job.ranks[0].compute(500, name)
    report = shell.report(job.write(shell.folder))
    assert (report["communication"]["straggler"]["rank"], report["communication"]["cause"]) == (
        0,
        "phase",
    )
    assert "another phase, eval" in report["findings"][0]["evidence"]


def pipeline(slow, microbatches=4):
    job = Job(4)
    for _ in range(STEPS):
        for name, stages in (("forward", job.world), ("backward", job.world[::-1])):
            for tick in range(microbatches + 3):
                for place in reversed(range(4)):
                    if 0 <= tick - place < microbatches:
                        job.ranks[stages[place]].compute(
                            3000 if stages[place] == slow else 1000, name
                        )
                        if place < 3:
                            job.send(job.world, stages[place], stages[place + 1], MIB)
    return job


def test_an_even_pipeline_has_bubbles_and_no_straggler(shell):
    report = shell.report(pipeline(None).write(shell.folder))
    assert report["communication"]["straggler"] is None and "straggler" not in finding_ids(report)
    bubble = next(row for row in report["findings"] if row["id"] == "pipeline-bubble")
    assert bubble["gain_share"] == pytest.approx(3 / 7, abs=0.04)
    assert {row["operation"] for row in report["collectives"]} == {"send", "recv"}


@pytest.mark.parametrize("slow", range(4))
def test_the_slow_stage_of_a_pipeline_is_the_straggler(shell, slow):
    report = shell.report(pipeline(slow, 8).write(shell.folder))
    assert report["communication"]["straggler"]["rank"] == slow
    assert finding_ids(report)[0] == "straggler"


def test_split_communicators_get_their_ranks_from_their_keys(shell):
    job = Job(4)
    job.members(job.world)
    for _ in range(STEPS):
        for pair in ((2, 0), (3, 1)):
            job.ranks[pair[0]].compute(3000 if pair[0] == 3 else 500)
            job.ranks[pair[1]].compute(500)
            job.send(pair, 0, 1, MIB)
    for number, rank in enumerate(job.ranks):
        rank.state[-1][1].update(size=4, rank=number, split_key=2 - number // 2)
    report = shell.report(job.write(shell.folder))
    assert {(row["ranks"], row["size"]) for row in report["collectives"]} == {
        ("0, 2", 2),
        ("1, 3", 2),
    }
    assert report["communication"]["straggler"]["rank"] == 3


def loads(rank, us):
    rank.add("nvtx", action=0, name="load batch")
    rank.idle(us, "read")
    rank.add("nvtx", action=1)


def throttled(rank, late):
    rank.add("telemetry", sm_mhz=1 + (990 if late else 1980), throttle=1 + 0x20 * late)
    rank.compute(80_000 if late else 40_000)


CAUSES = {
    "input": lambda rank, late: loads(rank, 3000 if late else 100),
    "blocked": lambda rank, late: rank.idle(3000 if late else 10),
    "host": lambda rank, late: rank.idle(3000 if late else 10, "running"),
    "larger-batch": lambda rank, late: rank.compute(
        3000 if late else 1000, blocks=999 + 2000 * late
    ),
    "more-kernels": lambda rank, late: [rank.compute(1000) for _ in range(1 + 2 * late)],
    "throttled": throttled,
    "slower-gpu": lambda rank, late: rank.compute(3000 if late else 1000),
}


@pytest.mark.parametrize("cause", CAUSES)
def test_the_straggler_and_its_cause_are_one_finding(shell, cause):
    job = data_parallel(3, lambda number, rank: CAUSES[cause](rank, number == 1))
    report = shell.report(job.write(shell.folder))
    assert report["communication"]["straggler"]["rank"] == 1
    assert report["communication"]["cause"] == cause
    assert finding_ids(report)[0] == "straggler" and report["findings"][0]["basis"] == "measured"
    assert not {"input-bound", "host-blocked", "host-bound", "throttled"} & set(finding_ids(report))


def test_a_wait_that_every_rank_has_is_not_the_stragglers_cause(shell):
    def work(number, rank):
        loads(rank, 5000)
        rank.compute(4000 if number == 1 else 1000, blocks=4000 if number == 1 else 1000)

    report = shell.report(data_parallel(3, work).write(shell.folder))
    assert report["communication"]["cause"] == "larger-batch"
    assert {"straggler", "input-bound"} <= set(finding_ids(report))


def test_a_straggler_from_a_small_part_of_the_waiting_says_so(shell):
    def work(number, rank):
        rank.compute(3000 if number == 1 else 1000)
        rank.compute(6000, f"nvshmem_kernel_of_rank_{'abc'[number]}")

    report = shell.report(data_parallel(3, work).write(shell.folder))
    finding = next(row for row in report["findings"] if row["id"] == "straggler")
    assert finding["basis"] == "inferred"
    for text in (finding["evidence"], report["verdict"]["summary"]):
        assert "rank 1" in text and "Only 19% of the time in collectives is matched" in text


def test_a_straggler_among_some_of_the_ranks_says_so(shell):
    job = one_is_late(1)
    del job.ranks[3]
    report = shell.report(job.write(shell.folder))
    assert "Only 3 of 4 ranks have a trace" in report["verdict"]["summary"]
    assert report["collectives"][0]["ranks"] == "0-2 and 1 not on record"


def write_ranks(shell, steps_of, size):
    """`steps_of` gives a rank's kernels in a step: each a name, a start, an end and arguments."""
    (shell.folder / "job").mkdir()
    for rank in range(size):
        events = []
        for step in range(20):
            at = 1000 + 9000 * step
            events.append(host("user_annotation", f"ProfilerStep#{step}", at, 8990))
            for name, start, end, arguments in steps_of(rank, step):
                events.append(call("cudaLaunchKernel", at + start, 2, len(events)))
                events.append(kernel(name, at + start + 5, end - start, len(events) - 1))
                events[-1]["args"] |= arguments
        trace = {"distributedInfo": {"rank": rank, "world_size": size}, "traceEvents": events}
        (shell.folder / f"job/rank{rank}.json").write_text(json.dumps(trace))
    return "job"


def test_timing_matches_an_all_to_all_that_has_no_fields(shell):
    def step(rank, _):
        first, second = 6000 if rank == 3 else 1000, 8600 if rank == 1 else 7600
        yield "embed", 0, first, {}
        yield "ncclDevKernel_SendRecv", first, 6100, {}
        yield "dense", 6100, second, {}
        yield "ncclDevKernel_AllReduce_Sum_f32_RING_LL", second, 8990, {}

    communication = shell.report(write_ranks(shell, step, 4))["communication"]
    assert communication["straggler"]["rank"] == 3 and communication["bubble_ns"] == 0
    assert communication["waiting_ns"] / communication["kernel_ns"] == pytest.approx(0.9, abs=0.01)


@pytest.mark.parametrize("numbered", [False, True])
def test_torch_profilers_fields_tell_groups_apart_that_run_at_once(shell, numbered):
    def step(rank, number):
        fields = {
            "Collective name": "_allgather_base",
            "In msg nelems": 1000,
            "Out msg nelems": 2000,
            "dtype": "BFloat16",
            "Group size": 2,
            "Process Group Name": str(1 + rank // 2),
            "Process Group Description": "mesh_tp",
            "Process Group Ranks": str([rank & 2, rank | 1]),
        } | ({"Seq": number} if numbered else {})
        start = 6000 if rank == 3 else 1000
        yield "dense", 0, start, {}
        yield "ncclDevKernel_AllGather_RING_LL", start, 8000, fields
        yield "ncclDevKernel_AllReduce", 8000, 8100, {}

    rows = shell.report(write_ranks(shell, step, 4))["collectives"]
    found = {
        row["communicator"]: (row["ranks"], row["bytes"], row["waiting_ns"], row["straggler"])
        for row in rows
        if row["operation"] == "all_gather"
    }
    assert found == {
        "1 (mesh_tp)": ("0-1", 4000, 0, None),
        "2 (mesh_tp)": ("2-3", 4000, 20 * 5_000_000, 3),
    }


def with_kernel(shell, name):
    return write_ranks(shell, lambda *_: [("sm90_gemm", 0, 3600, {}), (name, 3600, 8995, {})], 1)


@pytest.mark.parametrize(
    ("name", "operation", "advice"),
    [
        ("void deep_ep::internode::combine<false, 8>(int4*)", "all_to_all", "experts"),
        ("void one_shot_all_reduce_kernel<c10::Half>(c10::Half*)", "all_reduce", "tensor parallel"),
        ("_ZN4vllm26cross_device_reduce_2stageIfLi4EEEvPv", "all_reduce", "tensor parallel"),
        ("void multimem_all_gather_kernel<16>(char*)", "all_gather", "prefetch"),
        ("ncclDevKernel_Broadcast_RING_LL", "broadcast", "broadcast_buffers"),
    ],
)
def test_other_libraries_communicate_too_and_advice_fits(shell, name, operation, advice):
    report = shell.report(with_kernel(shell, name))
    assert report["verdict"]["class"] == "communication"
    (finding,) = (row for row in report["findings"] if row["id"] == "exposed-communication")
    assert finding["gain_share"] == pytest.approx(0.6, abs=0.01) and advice in finding["advice"]
    assert [row["operation"] for row in report["collectives"]] == [operation]


@pytest.mark.parametrize(
    "name",
    ["triton_poi_fused_all_reduce_3", "all_gather_gemm_kernel", "void scale<deep_ep::Config>(int)"],
)
def test_a_kernel_that_is_only_named_for_a_collective_computes(shell, name):
    assert shell.report(with_kernel(shell, name))["collectives"] == []


def test_the_user_adds_patterns(shell):
    folder = with_kernel(shell, "_Z13halo_exchangePf")
    assert shell.report(folder)["collectives"] == []
    done = shell.dump("-f", "json", folder, GPUPROBE_COMMUNICATION=" ring_* , HALO_ex*ge\r\n")
    assert json.loads(done.out)["verdict"]["class"] == "communication"


@pytest.mark.parametrize("told", [{}, {"rank": 0, "world_size": 1}, {"rank": 5, "world_size": 8}])
def test_workers_that_are_not_told_apart_take_nccls_ranks(shell, told):
    job = one_is_late(1, 3)
    launcher = Rank(-1, 1)
    launcher.idle(100)
    job.ranks.append(launcher)
    for number, rank in enumerate(job.ranks):
        rank.pid, rank.meta = 300 - number, {"host": "node", **told}
    report = shell.report(job.write(shell.folder))
    assert [(row["rank"], row["pid"]) for row in report["ranks"]] == [(0, 300), (1, 299), (2, 298)]
    assert report["processes"][3]["rank"] is None and report["trust"]["missing_ranks"] is None
    assert report["communication"]["straggler"]["rank"] == 1
    assert "taken from NCCL" in caveats(report)


def test_workers_without_nccl_are_numbered(shell):
    job = Job(3)
    for rank in job.ranks:
        rank.meta = {"host": "node", "parent": 99}
        rank.compute(1000)
    report = shell.report(job.write(shell.folder))
    assert [(row["rank"], row["pid"]) for row in report["ranks"]] == [(0, 100), (1, 101), (2, 102)]
    assert "numbered by host and pid" in caveats(report)


def test_a_launcher_that_has_a_rank_of_its_own_is_no_rank(shell):
    job = one_is_late(1, 2)
    launcher = Rank(0, 1)
    launcher.pid, launcher.now = 50, 0
    launcher.idle(100)
    job.ranks.append(launcher)
    report = shell.report(job.write(shell.folder))
    assert [row["pid"] for row in report["ranks"]] == [100, 101]
    assert "No launcher" not in caveats(report)


def test_a_real_import_has_its_bytes(shell):
    rows = shell.report(real("allreduce.json.gz"))["collectives"]
    assert sum(row["bytes"] for row in rows if row["operation"] == "all_reduce") == 102_228_128
    assert {(row["size"], row["count"]) for row in rows} == {(2, 3)}
