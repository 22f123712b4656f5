"""The unit tests, the recorder and the reader, built plainly and with the sanitizers."""

import random
import struct
import subprocess

import pytest
import spec_reader
from programs import BUILD, ROOT
from shell import RECORDINGS, by_name

BUILDS = {"plain": BUILD, "asan": BUILD / "asan", "tsan": BUILD / "tsan"}
UNITS = sorted(path.stem for path in (ROOT / "tests" / "unit").glob("test_*.c"))
# The sanitizers' hook on __tls_get_addr misreads newer glibc, and crashes.
STRICT = {
    "UBSAN_OPTIONS": "halt_on_error=1",
    "ASAN_OPTIONS": "intercept_tls_get_addr=0",
    "TSAN_OPTIONS": "intercept_tls_get_addr=0",
}
# TSan cannot cope with the address randomisation of newer kernels.
FIXED_ADDRESSES = ["setarch", "-R"]


# The real CUPTI opens its helpers in a way that the sanitizers refuse.
@pytest.mark.parametrize(
    ("unit", "build"),
    [
        (unit, build)
        for unit in UNITS
        for build in BUILDS
        if build == "plain" or unit != "test_metric_sets"
    ],
)
def test_unit(shell, unit, build):
    # The real CUPTI, not the stand-in, which setup.sh puts here where there is no toolkit.
    done = shell.run(
        *FIXED_ADDRESSES,
        BUILDS[build] / "tests" / unit,
        LD_LIBRARY_PATH=ROOT / ".deps/cuda/nvidia/cu13/lib",
        **STRICT,
    )
    assert "PASSED" in done.err


@pytest.mark.parametrize("build", BUILDS)
@pytest.mark.parametrize(
    "scenario", ["threads 3000", "threads -1", "flood 100000", "forms", "site"]
)
def test_the_recorder_in_a_host(shell, scenario, build):
    library = BUILDS[build] / "lib" / "libgpuprobe.so"
    done = shell.run(
        *FIXED_ADDRESSES,
        BUILDS[build] / "tests" / "host",
        *scenario.split(),
        NVTX_INJECTION64_PATH=library,
        CUDA_INJECTION64_PATH=library,
        LD_LIBRARY_PATH=BUILDS[build] / "tests",
        # libunwind cleans up after an ending thread once TSan has, which crashes TSan.
        GPUPROBE_STACKS="none" if (build, scenario) == ("tsan", "threads 3000") else "sampled",
        GPUPROBE_RING_SIZE="1M" if "flood" in scenario else "64M",
        **STRICT,
    )
    assert done.err == ""
    report = shell.report()
    assert report["trust"]["clean_end"]
    if scenario == "threads 3000":
        assert (
            report["kernels"][0]["count"] == by_name(report["regions"])["work"]["count"] == 24_000
        )


@pytest.mark.parametrize(("build", "pattern"), [("asan", "*.zst"), ("tsan", "resnet*.zst")])
def test_the_reader_on_every_recording(shell, build, pattern):
    tool = BUILDS[build] / "bin" / "gpuprobe"
    traces = sorted(RECORDINGS.glob(pattern))
    for trace in traces:
        assert (
            "Verdict"
            in shell.run(*FIXED_ADDRESSES, tool, "dump", "--view", "all", trace, **STRICT).out
        )
    assert (
        shell.run(*FIXED_ADDRESSES, tool, "dump", "--format", "json", *traces, **STRICT).err == ""
    )


def relabelled(label, size):
    """The label of a frame that has been packed again to `size` bytes."""
    padding = -size % 8
    head = struct.pack("<II", spec_reader.LABEL, 32 + padding) + label + struct.pack("<I", size)
    check = 2166136261
    for byte in head:
        check = (check ^ byte) * 16777619 % 2**32
    return head + struct.pack("<I", check) + bytes(padding)


@pytest.mark.parametrize(
    "name", ["out_of_memory.py.zst", "allocate_in_loop.cu.zst", "slow_loader.py.zst"]
)
def test_the_reader_takes_frames_with_wrong_contents(shell, name):
    """Changes bytes under the checksums, so that they reach the decoder and the analysis."""
    data = (RECORDINGS / name).read_bytes()
    frames = []
    for _, offset, size in spec_reader.frames_of(data):
        label = offset - 40 - (-size % 8)
        frames.append(
            (
                data[label + 8 : label + 32],
                subprocess.check_output(["zstd", "-dc"], input=data[offset : offset + size]),
            )
        )
    dice = random.Random(name)
    for _ in range(40):
        mutant = data[:4096]
        for label, clean in frames:
            raw = bytearray(clean)
            for _ in range(dice.choice([0, 2, 30])):
                at = dice.randrange(len(raw))
                raw[at] = raw[at] & 0x80 | dice.choice([0, 1, 0x7F, dice.randrange(128)])
            packed = subprocess.check_output(["zstd", "-c", f"--stream-size={len(raw)}"], input=raw)
            mutant += relabelled(label, len(packed)) + packed
        shell.trace.write_bytes(mutant)
        assert (
            "Trust:"
            in shell.run(BUILDS["asan"] / "bin" / "gpuprobe", "dump", "--view", "all", **STRICT).out
        )
