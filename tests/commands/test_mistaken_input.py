"""Files and flags that are easy to get wrong: the answer is right, or the message has the cause."""

import gzip
import itertools
import json
import lzma
import os
import re
import shutil
import signal
import tarfile

import pytest
from foreign import H100, Export, refusal, training, write_torch
from programs import GPUPROBE, LIBRARY
from shell import FIXTURES, RECORDINGS, caveats, counts, tell
from spec_writer import write

GRAPH = RECORDINGS / "graph.zst"
WORKS_ON_REQUEST = """
gpu = Gpu()
converse(run=lambda: (gpu.run(), recorder().gpuprobe_flush()))
"""


def test_a_snapshot_or_a_copy_beside_its_trace_is_counted_once(shell):
    with shell.job(WORKS_ON_REQUEST) as job:
        tell(job, "run")
        shell.ctl(job.pid, "snapshot", "-o", "a.zst")
        tell(job, "run")
        shutil.copy(shell.trace, shell.folder / "z.zst")
        tell(job, "run")
    shutil.copy(shell.trace, shell.folder / "whole.zst")
    for named in (["."], ["a.zst", "trace.zst", "z.zst"]):
        done = shell.dump("--format", "json", *named)
        report = json.loads(done.out)
        assert counts(report) == {"kernel": 3} and len(report["processes"]) == 1
        assert "a.zst: left out" in done.err and "z.zst: left out" in done.err


@pytest.mark.parametrize("order", list(itertools.permutations(["early", "middle", "trace"])))
def test_a_trace_that_overlaps_two_snapshots_replaces_both(shell, order):
    """A ring that has wrapped between two snapshots leaves them with no time in common."""
    for name, seconds in (("early", (0, 10)), ("middle", (12, 20)), ("trace", (8, 30))):
        kernels = [
            ("kernel", {"start": at, "end": at + 1000, "shape": (("name", "kernel"),)})
            for at in range((1 + seconds[0]) * 10**9, (1 + seconds[1]) * 10**9, 10**9)
        ]
        write(shell.folder / "run.zst", kernels, started=1).rename(shell.folder / f"{name}.zst")
    done = shell.dump("--format", "json", *(f"{name}.zst" for name in order))
    assert counts(json.loads(done.out)) == {"kernel": 22}
    assert "early.zst: left out" in done.err and "middle.zst: left out" in done.err


def test_two_programs_with_one_pid_and_run_are_both_counted(shell):
    """As in two containers, where each is the first process."""
    with (
        shell.job(WORKS_ON_REQUEST, GPUPROBE_RUN_ID="job", GPUPROBE_OUTPUT="a.zst") as first,
        shell.job(WORKS_ON_REQUEST, GPUPROBE_RUN_ID="job", GPUPROBE_OUTPUT="b.zst") as second,
    ):
        for job in (first, second, first):
            tell(job, "run")
    with (shell.folder / "b.zst").open("r+b") as other:
        other.seek(20)
        other.write(first.pid.to_bytes(4, "little"))
    assert counts(shell.report(".")) == {"kernel": 3}


def test_a_ring_that_is_overwritten_between_passes_reads_the_same_in_each(shell):
    """The operations are listed in a last pass, which here waits until the ring has wrapped."""
    source = """
        gpu = Gpu()
        def fill(frames):
            for _ in range(int(frames)):
                for _ in range(300):
                    gpu.run()
                    nvtx.nvtxMarkA(os.urandom(160).hex().encode())
                recorder().gpuprobe_flush()
        converse(fill=fill)
        """
    with shell.job(source, GPUPROBE_RING_SIZE="1M") as job:
        tell(job, "fill 30")
        # An idle recorder still writes a frame now and then, which would move the ring's start.
        job.send_signal(signal.SIGSTOP)
        before = shell.report()
        with shell.start(GPUPROBE, "dump", "--view", "operations") as dump:
            dump.stdout.readline()
            job.send_signal(signal.SIGCONT)
            tell(job, "fill 30")
            lines = dump.stdout.read().splitlines()
    assert sum(line.endswith(" kernel") for line in lines) == counts(before)["kernel"] > 3000
    assert "The ring overwrote" in caveats(before) and "damaged" not in caveats(before)


def test_traces_joined_by_cat_are_refused(shell):
    shell.trace.write_bytes(GRAPH.read_bytes() + (RECORDINGS / "hang.zst").read_bytes())
    message = refusal(shell)
    assert "several traces joined" in message and f"byte {GRAPH.stat().st_size}" in message


def test_other_profilers_traces_joined_by_cat_are_refused(shell):
    export = Export()
    export.kernel("first", 1000, 2000)
    torch = write_torch(shell.folder / "t.json", training())
    for path in (torch, export.write(shell.folder / "t.sqlite")):
        path.write_bytes(2 * path.read_bytes())
        assert re.search("several traces (are )?joined", refusal(shell, path))


def tarred(shell, mode):
    with tarfile.open(shell.trace, mode) as archive:
        archive.add(GRAPH, "graph.zst")


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda shell: shell.trace.write_bytes(gzip.compress(GRAPH.read_bytes())), "`gunzip`"),
        (lambda shell: shell.run("zstd", "-q", GRAPH, "-o", shell.trace), "a second time"),
        (lambda shell: shell.run("zstd", "-qd", GRAPH, "-o", shell.trace), "was decompressed"),
        (lambda shell: shell.trace.write_bytes(lzma.compress(GRAPH.read_bytes())), "`unxz`"),
        (lambda shell: tarred(shell, "w"), "tar archive"),
        (lambda shell: tarred(shell, "w:gz"), "tar archive"),
    ],
    ids=["gzipped", "packed again", "unpacked", "xz", "tar", "tgz"],
)
def test_a_trace_in_another_wrapping_is_named_as_such(shell, make, cause):
    make(shell)
    assert cause in refusal(shell) and cause in refusal(shell, ".")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["-"], "standard input"),
        ([GRAPH, "--device", 7], "no such GPU, only GPU 0."),
        ([GRAPH, "-v", "idle", "-o", "k.csv"], "--view idle is for text"),
        ([GRAPH, "-v", "calls", "--report", "copies"], "--view calls is for text"),
    ],
)
def test_a_wrong_argument_is_named(shell, arguments, cause):
    assert cause in refusal(shell, *arguments) and not os.listdir(shell.folder)


def test_a_gpu_or_a_stream_that_did_no_work_is_said_to_be_so(shell):
    path = write_torch(
        shell.folder / "t.json", training(), deviceProperties=[H100, H100 | {"id": 1}]
    )
    assert "no work on this GPU" in shell.dump(path, "--device", 1).err
    assert "--stream 999: the trace has no work on it" in shell.dump(path, "--stream", 999).err


def test_a_view_in_csv_is_the_table_of_its_name(shell):
    as_view = shell.dump(GRAPH, "-v", "calls", "-f", "csv").out
    assert as_view == shell.dump(GRAPH, "--report", "calls").out and "cudaGraphLaunch" in as_view


def test_a_view_that_a_format_ignores_is_said_to_be_so(shell):
    assert "changes nothing" in shell.dump(GRAPH, "-v", "idle", "-o", "k.json").err
    assert not shell.dump(GRAPH, "-v", "idle", "-o", "k.txt").err


def test_a_name_that_only_looks_moved_aside_is_read_and_never_deleted(shell):
    shutil.copy(GRAPH, shell.folder / "run.old-model.zst")
    assert counts(shell.report(".")) == counts(shell.report(GRAPH))
    shutil.copy(GRAPH, shell.folder / "trace.old-2024.zst")
    for _ in range(2):
        shell.host("forms", GPUPROBE_KEEP=0)
    assert shell.traces() == ["run.old-model.zst", "trace.old-2024.zst", "trace.zst"]


def test_a_full_disk_is_not_taken_for_a_kill(shell):
    shell.python(
        """
        gpu = Gpu()
        gpu.run()
        recorder().gpuprobe_flush()
        open("full", "w").close()
        while gpu.cupti.standin_tracing():
            gpu.run()
            time.sleep(0.01)
        """,
        LD_PRELOAD=f"{FIXTURES}/libtrouble.so {LIBRARY}",
    )
    said = caveats(shell.report())
    assert "could not be written: No space left" in said and "killed" not in said
