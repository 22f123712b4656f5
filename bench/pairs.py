"""The samples that have a fault and a mended twin, and the finding that each should get."""

from dataclasses import dataclass
from typing import Any

import programs


@dataclass(frozen=True)
class Pair:
    sample: str
    finding: str
    seconds: float = 0.3  # of recording, kept short so that the trace can be committed
    recorded: bool = True  # tests/recordings/ has both of its traces


PAIRS = [
    Pair("launch_bound.py", "launch-bound", 0.2),
    Pair("launch_bound.cu", "launch-bound", 0.1),
    Pair("item_in_loop.py", "needless-sync"),
    Pair("pageable_copy.cu", "pageable-copies"),
    Pair("serial_copy.cu", "serial-copies"),
    Pair("tiny_copies.cu", "tiny-copies", 0.1),
    Pair("small_kernels.cu", "small-kernels"),
    Pair("allocate_in_loop.cu", "allocation-in-loop"),
    Pair("recompiles.py", "compile-in-loop", 1),
    Pair("host_bound.cu", "host-bound"),
    Pair("slow_loader.py", "input-bound", 0.6),
    Pair("slow_kernel.cu", "dominant-kernel", 1.6),
    Pair("slow_precision.py", "slow-precision", recorded=False),
    Pair("unfused_kernels.py", "unfused-kernels", recorded=False),
    Pair("unfused_attention.py", "unfused-kernels", recorded=False),
    Pair("unfused_optimizer.py", "unfused-optimizer", recorded=False),
    Pair("awkward_shapes.py", "awkward-shapes", recorded=False),
    Pair("recomputation.py", "needless-recomputation", recorded=False),
    Pair("memory_full.cu", "memory-near-limit"),
    Pair("out_of_memory.py", "out-of-memory"),
]


def is_at_the_fault(sample: str, finding: Any) -> bool:
    """Whether the finding's call site is a line that the sample marks with FAULT."""
    site = finding["site"]
    if not site or not site["file"] or not site["file"].endswith(f"/{sample}"):
        return False
    return "FAULT" in programs.source_of(sample).read_text().splitlines()[site["line"] - 1]
