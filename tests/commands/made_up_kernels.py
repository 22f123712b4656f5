"""Traces of one kernel, with the counters and the PC samples that follow from what it does."""

from made_up_models import site_of
from spec_writer import SCHEMAS, STREAM, write

START, LAUNCH_NS, SAMPLE_NS = 1_750_000_000_000_000_000, 1_000_000, 50_000
H100 = {"name": "H100", "major": 9, "sms": 132, "threads_per_sm": 2048, "blocks_per_sm": 32}
H100 |= {"registers_per_sm": 65536, "memory_khz": 2_500_000, "bus_bits": 4800}  # 3,000 bytes a ns
NO_ACCESS, LOAD, STORE, ATOMIC, LOCAL, SHARED = 1, 2, 3, 5, 6, 7
CACHE_PASS = ("sectors", "l1_hits", "local_sectors")
PIPE_PASS = ("address", "instructions", "threads", "requests", "wavefronts", "conflicts")
DETAILS = [name for name, _ in SCHEMAS["detail_sample"][1][4:]]


def issued(access, width=4, line=5):
    """One instruction in ten is this access."""
    return [("selected", 100, access, width, line), ("selected", 900, NO_ACCESS, 0, 4)]


def make(
    shell, units, rates, pcs=(), name="solve", file="/tmp/gone/abc.cubin.cu", launches=60, widest=0
):
    """One kernel that runs all the time. `units` are percentages, and `rates` counts a nanosecond.
    `pcs` are a reason, a count, an access, its width and its line."""
    rates = {"instructions": 100, "threads": 3200, "requests": 10} | rates
    shape = (("name", name), ("grid_x", 9999), ("block_x", 256), ("registers", 32))
    shape += (("grid_y", 1), ("grid_z", 1), ("block_y", 1), ("block_z", 1))
    shape += (("widest_access", widest),)
    python = site_of([(str(shell.folder / "job.py"), "<module>", 8)])
    events = []
    for launch in range(launches):
        at, call = START + launch * LAUNCH_NS, {"thread": 1, "correlation": launch + 1}
        call["name"] = "cudaLaunchKernel"
        events += [
            ("stack", {"time": at - 9000, "python": python, **call}),
            ("call", {"start": at - 9000, "end": at - 5000, **call}),
            (
                "kernel",
                {"start": at, "end": at + LAUNCH_NS - 1, "stream": STREAM, "shape": shape, **call},
            ),
        ]
        sample = {"end": at + LAUNCH_NS // 2, "duration": SAMPLE_NS}
        if launch % 3 == 0:
            shares = {"active": 100, "warps": 80, "issue": 10} | units
            events.append(("sample", sample | {unit: 10 * share for unit, share in shares.items()}))
        else:
            names = CACHE_PASS if launch % 3 == 1 else PIPE_PASS
            sample |= {key: round(rates.get(key, 0) * SAMPLE_NS) for key in names}
            sample |= {"address": 10 * units.get("address", 0)}
            events.append(
                (
                    "detail_sample",
                    sample | {"measured": sum(1 << DETAILS.index(key) for key in names)},
                )
            )
    for pc in pcs:
        row = dict(zip(("reason", "count", "access", "width", "line"), pc, strict=True))
        events.append(
            ("pc_sample", row | {"time": at, "function": name, "file": file, "first_line": 3})
        )
    write(shell.trace, events, [("device", H100), ("sampler", {"set": "hopper", "metrics": 8191})])
    return shell.report()


def uncoalesced(shell, **more):
    waits = [("long_scoreboard", 9000, LOAD, 4, 5)]
    return make(
        shell, {"l1": 91, "l2": 50, "dram": 15}, {"sectors": 320}, issued(LOAD) + waits, **more
    )
