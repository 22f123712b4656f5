"""The unit tests, the recorder and the reader, built plainly and with the sanitizers."""

import pytest
from programs import BUILD, ROOT
from shell import RECORDINGS, by_name

BUILDS = {"plain": BUILD, "asan": BUILD / "asan", "tsan": BUILD / "tsan"}
UNITS = sorted(path.stem for path in (ROOT / "tests" / "unit").glob("test_*.c"))
UNITS.append("test_analyzers")
# The sanitizers' hook on __tls_get_addr misreads newer glibc, and crashes. The round trip links
# both sides, and so two equal tables of schemas.
STRICT = {
    "UBSAN_OPTIONS": "halt_on_error=1",
    "ASAN_OPTIONS": "intercept_tls_get_addr=0:detect_odr_violation=0",
    "TSAN_OPTIONS": "intercept_tls_get_addr=0",
}
# TSan cannot cope with the address randomisation of newer kernels.
FIXED_ADDRESSES = ["setarch", "-R"]
ENDING_THREADS = ["threads 3000", "threads 2000"]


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


def test_the_metric_sets_fit_cupti_12_8(shell):
    cupti = ROOT / ".deps/cupti12/nvidia/cuda_cupti/lib/libcupti.so.12"
    assert "PASSED" in shell.run(BUILDS["plain"] / "tests/test_metric_sets", cupti).err


@pytest.mark.parametrize("build", BUILDS)
@pytest.mark.parametrize(
    "scenario",
    [
        "threads 3000",
        "threads -1",
        "flood 40000",
        "forms",
        "site",
        "switches 300",
        "cycles 20",
        "cycles 10",
        "threads 2000",
        "switches 200",
    ],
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
        GPUPROBE_STACKS="none" if build == "tsan" and scenario in ENDING_THREADS else "sampled",
        GPUPROBE_OPERATORS="on" if scenario in ("threads 2000", "switches 200") else "off",
        GPUPROBE_DETACH="on" if scenario == "cycles 20" else "off",
        GPUPROBE_GRAPHS="sampled" if scenario == "cycles 10" else "nodes",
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
