"""Traces that the released recorders wrote. Each is named for its commit.

They were made with the stand-in CUPTI, since the real recordings of format version 1 are older than
the records of pauses, faults and held memory. Each has eight steps, a pause, and then a fault.
"""

import collections
import json

import pytest
import spec_reader
import spec_writer
from shell import RECORDINGS, by_name

RELEASED = [RECORDINGS / "released" / f"{commit}.zst" for commit in ("541f9dc", "7b8d3ed")]


def plain_values(kind, row):
    """Its numbers, without those that refer to something else in the frame."""
    fields = spec_writer.SCHEMAS[kind][1]
    names = [name for name, coding in fields if coding in ("PLAIN", "DELTA", "GAP", "END")]
    return tuple(row.get(name, 0) for name in names)


@pytest.mark.parametrize(
    "path", [*RELEASED, RECORDINGS / "graph_stop.zst"], ids=lambda path: path.name
)
def test_every_event_is_read_as_the_format_says(shell, path):
    rows = map(json.loads, shell.dump("--format", "records", path).out.splitlines())
    events = {kind for kind, (role, _) in spec_writer.SCHEMAS.items() if role == "EVENT"}
    read = [(row["kind"], plain_values(row["kind"], row)) for row in rows if row["kind"] in events]
    written = [
        (kind, plain_values(kind, row))
        for kind, table in spec_reader.read(path).items()
        for row in table
        if kind in events
    ]
    assert written and collections.Counter(read) == collections.Counter(written)


@pytest.mark.parametrize("path", RELEASED, ids=lambda path: path.name)
def test_the_report_has_the_work_the_pause_and_the_fault(shell, path):
    report = shell.report(path)
    assert sorted(row["count"] for row in report["kernels"]) == [1, 8]
    assert by_name(report["ranges"])["step"]["count"] == 8
    assert report["trust"]["paused_ns"] >= 10**8
    assert report["trust"]["damaged_frames"] == report["trust"]["dropped"] == 0
    assert report["verdict"]["failure"] == "fault"
