"""Each parser under libFuzzer: briefly here, and for FUZZ_SECONDS each under `make fuzz`."""

import os
import re
import shutil
import subprocess

import fuzz_seeds
import pytest
from programs import BUILD, ROOT

SECONDS = os.environ.get("FUZZ_SECONDS")
FUZZERS = BUILD / ("fuzz" if SECONDS else "asan")
FOUND = ROOT / "tests" / "fuzz" / "found"
PARSERS = {
    "ring": ("file", fuzz_seeds.rings),
    "frame": ("frame", fuzz_seeds.frames),
    "torch": ("file", fuzz_seeds.torch_traces),
    "nsys": ("file", fuzz_seeds.nsys_exports),
    "settings": ("settings", fuzz_seeds.settings),
    "code": ("code", fuzz_seeds.cubins),
    "changes": ("changes", fuzz_seeds.changes),
}


@pytest.mark.parametrize("parser", PARSERS)
def test_fuzzing_finds_nothing(shell, parser):
    target, seeds = PARSERS[parser]
    corpus = FUZZERS / "corpus" / parser if SECONDS else shell.folder / "corpus"
    corpus.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(seeds(shell)):
        (corpus / f"seed{number}").write_bytes(seed)
    for found in FOUND.glob(f"{parser}-*"):
        shutil.copy(found, corpus)
    length = [f"-max_total_time={SECONDS}"] if SECONDS else ["-runs=400", "-seed=1"]
    limits = ["-timeout=30", "-rss_limit_mb=2000", "-malloc_limit_mb=512", "-close_fd_mask=3"]
    # With this much code to cover, the default schedule takes most of the time to keep its counts.
    schedule = "-entropic=0"
    done = subprocess.run(
        [
            "setarch",
            "-R",
            FUZZERS / "tests" / f"fuzz_{target}",
            corpus,
            *length,
            *limits,
            schedule,
            f"-artifact_prefix={FUZZERS}/{parser}-",
        ],
        cwd=shell.folder,
        capture_output=True,
        text=True,
        errors="replace",
    )
    ended = re.search(r"Done \d+ runs.*", done.stderr)
    assert done.returncode == 0 and ended, done.stderr[-4000:]
    print(parser, ended[0])
