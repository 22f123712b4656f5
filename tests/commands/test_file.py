"""The trace file: where it goes, how it wraps, and what survives."""

import sys
import time

import pytest
import spec_reader
from programs import LIBRARY
from shell import FIXTURES, by_name, caveats

HOLD = "nvtx.nvtxMarkA(b'held'); print(flush=True); input()"


def numbers_in(shell):
    return [
        int(row["name"].split()[0]) for row in shell.records("nvtx") if row["name"][:1].isdigit()
    ]


def test_a_ring_that_wraps_many_times_keeps_the_newest_and_all_of_it_resolves(shell):
    shell.host("flood", 400_000, GPUPROBE_RING_SIZE="1M")
    assert shell.trace.stat().st_size <= 1 << 20
    shell.run("zstd", "-t", shell.trace)
    numbers = numbers_in(shell)
    assert len(numbers) > 30_000 and numbers == list(range(numbers[0], 400_000))
    report = shell.report()
    assert report["trust"]["overwritten_ns"] > 0 and report["trust"]["clean_end"]
    assert report["trust"]["dropped"] == report["trust"]["unended_ranges"] == 0
    assert report["regions"][1]["path"].startswith("outer/")
    assert report["processes"][0]["meta"]["command"].endswith("flood 400000")
    assert len(spec_reader.read(shell.trace)["nvtx"]) >= 2 * len(numbers)


def test_a_trace_is_flushed_and_can_be_read_while_it_is_written(shell):
    script = shell.script(
        "gpu = Gpu(); time.sleep(0.1); gpu.kernel(10, 20); print(flush=True); input()"
    )
    with shell.start(sys.executable, script, LD_PRELOAD=LIBRARY) as host:
        host.stdout.readline()
        deadline = time.monotonic() + 20
        while not (report := shell.report())["kernels"] and time.monotonic() < deadline:
            time.sleep(0.1)
        host.communicate("\n")
    assert report["kernels"] and "still running" in caveats(report)


def test_a_wrapping_trace_can_be_read_while_it_is_written(shell):
    with shell.start(
        FIXTURES / "host", "flood", -1, LD_PRELOAD=LIBRARY, GPUPROBE_RING_SIZE="1M"
    ) as host:
        try:
            while not shell.trace.exists() or shell.trace.stat().st_size < 900_000:
                time.sleep(0.01)
            # On a busy machine the writer may lap the reader, which must then say so.
            whole = 0
            while whole < 1:
                report = shell.report()
                whole += "outer" in by_name(report["ranges"])
                assert "outer" in by_name(report["ranges"]) or report["trust"]["damaged_frames"]
        finally:
            host.kill()


def test_an_earlier_trace_is_moved_aside_and_deleted_only_on_request(shell):
    shell.trace.write_text("someone's notes")
    for label in "abc":
        shell.host("forms", GPUPROBE_LABELS=label)
    assert len(shell.traces()) == 4
    shell.host("forms", GPUPROBE_LABELS="d", GPUPROBE_KEEP=1)
    notes, kept, newest = shell.traces()
    assert (shell.folder / notes).read_text() == "someone's notes"
    assert [
        shell.report(name)["processes"][0]["meta"]["labels"] for name in (kept, newest, ".")
    ] == ["c", "d", "d"]
    assert newest == "trace.zst"


@pytest.mark.parametrize(
    ("variables", "name"),
    [
        (
            {"RANK": 3, "WORLD_SIZE": 8, "OMPI_COMM_WORLD_RANK": 1, "SLURM_PROCID": 2},
            "trace.rank3.zst",
        ),
        (
            {"OMPI_COMM_WORLD_RANK": 1, "OMPI_COMM_WORLD_SIZE": 2, "SLURM_PROCID": 2},
            "trace.rank1.zst",
        ),
        ({"PMI_RANK": 0, "PMI_SIZE": 2}, "trace.rank0.zst"),
        ({"SLURM_PROCID": 2, "SLURM_NTASKS": 4}, "trace.rank2.zst"),
        ({"RANK": 0, "WORLD_SIZE": 1}, "trace.zst"),
        ({"RANK": "captain"}, "trace.zst"),
        ({"RANK": 5, "WORLD_SIZE": 8, "GPUPROBE_OUTPUT": "r%r-100%%.zst"}, "r5-100%.zst"),
        ({"GPUPROBE_OUTPUT": ' "my run.zst"\r'}, "my run.zst"),
        ({"GPUPROBE_OUTPUT": "."}, "trace.zst"),
    ],
)
def test_the_files_name(shell, variables, name):
    shell.host("forms", **variables)
    assert shell.traces() == [name]


def test_a_second_process_takes_its_pid(shell):
    with shell.start(sys.executable, shell.script(HOLD), LD_PRELOAD=LIBRARY) as first:
        first.stdout.readline()
        second = shell.host("forms")
        first.communicate("\n")
    assert shell.traces() == [f"trace.{second.pid}.zst", "trace.zst"]
    assert "held" in by_name(shell.report()["regions"])


def test_children_get_files_of_their_own(shell):
    shell.host("forks", 3)
    assert len(shell.traces()) == 4
    assert list(by_name(shell.report("trace.zst")["ranges"])) == ["parent"]
    assert by_name(shell.report(".")["ranges"])["child"]["count"] == 3


def test_a_folder_is_read_as_its_newest_run(shell):
    shell.host("forms", GPUPROBE_OUTPUT="earlier.zst")
    shell.host("forks", 1)
    assert "left out 1 trace" in shell.dump(".").err
    assert len(shell.report(".")["processes"]) == 2
    assert len(shell.report("earlier.zst", "trace.zst", "./trace.zst")["processes"]) == 2


@pytest.mark.parametrize("size", ["1M", "1m", "1MB", "1 MiB", "1048576", "1024k", " '1M'\r"])
def test_a_size_as_people_type_it(shell, size):
    assert shell.host("flood", 80_000, GPUPROBE_RING_SIZE=size).err == ""
    assert 900_000 < shell.trace.stat().st_size <= 1 << 20


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("RING_SIZE", "lots"),
        ("RING_SIZE", "64"),
        ("RING_SIZE", "1,5G"),
        ("KEEP", "-1"),
        ("COUNTERS", "maybe"),
        ("SAMPLE_INTERVAL", "5"),
        ("STACKS", "\x1b[2J"),
    ],
)
def test_a_bad_setting_gets_one_message_and_the_job_runs_on(shell, name, value):
    message = shell.host("forms", **{f"GPUPROBE_{name}": value}).err
    assert (
        message.count("\n") == 1
        and f"GPUPROBE_{name}=" in message
        and "give " in message
        and "\x1b" not in message
    )
    assert shell.report()["trust"]["clean_end"]


@pytest.mark.parametrize("path", ["/proc/nowhere/trace.zst", "/dev/null", "x" * 300])
def test_a_path_that_cannot_be_written_does_not_stop_the_job(shell, path):
    done = shell.host("forms", GPUPROBE_OUTPUT=path)
    assert done.err.count("\n") == 1 and "GPUPROBE_OUTPUT" in done.err


def test_a_limit_on_file_size_wraps_the_ring_and_kills_nobody(shell):
    shell.run(
        "bash", "-c", f"ulimit -f 600; LD_PRELOAD={LIBRARY} exec {FIXTURES}/host flood 100000"
    )
    assert shell.trace.stat().st_size <= 600 << 10
    assert numbers_in(shell)[-1] == 99_999


def test_a_write_error_ends_tracing_and_nothing_else(shell):
    done = shell.python("""
        import resource
        nvtx.nvtxMarkA(b"early")
        time.sleep(0.3)
        resource.setrlimit(resource.RLIMIT_FSIZE, (20000, 20000))
        for _ in range(5000):
            nvtx.nvtxMarkA(os.urandom(16).hex().encode())
        time.sleep(1)
        print("done")
    """)
    assert (
        done.out == "done\n" and done.err.count("\n") == 1 and "Recording has stopped" in done.err
    )
    shell.run("zstd", "-t", shell.trace)
    assert "early" in by_name(shell.report()["regions"])


def test_a_host_that_closes_every_descriptor_keeps_its_own_files(shell):
    shell.python("""
        nvtx.nvtxMarkA(b"before")
        time.sleep(0.3)
        os.closerange(3, 1024)
        mine = os.open("mine", os.O_RDWR | os.O_CREAT)
        for number in range(mine + 1, 800):
            os.dup2(mine, number)
        os.chdir("/")
        nvtx.nvtxMarkA(b"after")
    """)
    assert (shell.folder / "mine").read_bytes() == b""
    assert set(by_name(shell.report()["regions"])) == {"before", "after"}


def test_a_damaged_frame_costs_that_frame_and_is_reported(shell):
    shell.host("flood", 100_000, GPUPROBE_RING_SIZE="4M")
    clean = shell.trace.read_bytes()
    _, offset, size = spec_reader.frames_of(clean)[3]
    for at in (offset + size // 2, offset - 30):  # in the data; in the label
        shell.trace.write_bytes(clean[:at] + bytes([clean[at] ^ 0xFF]) + clean[at + 1 :])
        assert "Frames damaged or missing: 1." in shell.dump(COLUMNS=1000).out
        assert 80_000 < len(numbers_in(shell)) < 100_000
    shell.trace.write_bytes(clean[: offset + 10])
    assert "Frames damaged or missing: 1." in shell.dump(COLUMNS=1000).out
