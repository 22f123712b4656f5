"""Writes a trace of version 1 from rows, for records whose times and order a test must choose."""

import re
import struct

from programs import ROOT
from spec_reader import HEADER, label_for

ROWS_IN_A_FRAME = 1000

STREAM = (("id", 7), ("context", 1))  # for rows that need any one


def schemas():
    """Each kind's role, and its fields with their codings, in the order of the record table."""
    source = (ROOT / "include" / "gpuprobe" / "records.h").read_text().replace("\\\n", "")
    macros = dict(re.findall(r"#define (GP_\w+)\(F\)(.*)", source))

    def fields(macro):
        found = []
        for inner, name, coding in re.findall(r"(GP_\w+)\(F\)|F\((\w+), GP_(\w+)\)", macros[macro]):
            found += fields(inner) if inner else [(name, coding)]
        return found

    return {
        kind: (role, fields(f"GP_FIELDS_{kind}"))
        for kind, role in re.findall(r"K\((\w+), GP_(\w+), \d\)", source)
    }


SCHEMAS = schemas()


def varint(value):
    out = bytearray()
    while value >= 0x80:
        out.append(value & 0x7F | 0x80)
        value >>= 7
    return bytes([*out, value])


class Frame:
    """A text is a string. A shape, stream or site is a tuple of its fields' names and values."""

    def __init__(self):
        self.tables = {kind: [] for kind in SCHEMAS}
        self.texts, self.numbers = {}, {}

    def value(self, given, coding):
        if not given or coding not in ("TEXT", "SHAPE", "STREAM", "SITE"):
            return given or 0
        if coding == "TEXT":
            return self.texts.setdefault(given, len(self.texts) + 1)
        if (coding, given) not in self.numbers:
            self.add(coding.lower(), dict(given))
            self.numbers[coding, given] = len(self.tables[coding.lower()])
        return self.numbers[coding, given]

    def add(self, kind, row):
        values = [self.value(row.get(name), coding) for name, coding in SCHEMAS[kind][1]]
        self.tables[kind].append(values)

    def column(self, rows, place, coding):
        values = [row[place] - (row[0] if coding == "END" else 0) for row in rows]
        if coding in ("DELTA", "GAP"):
            steps = [b - a for a, b in zip([0, *values], values, strict=False)]
            values = [2 * step if step >= 0 else -2 * step - 1 for step in steps]
        data = b"".join(map(varint, values))
        return varint(len(data)) + data

    def packed(self):
        """A zstd frame of blocks that are stored as they are."""
        texts = [text.encode() for text in self.texts]
        parts = [varint(len(texts)), *(varint(len(text)) for text in texts), *texts]
        for number, (kind, rows) in enumerate(self.tables.items()):
            fields = SCHEMAS[kind][1]
            if rows:
                parts += [varint(number), varint(len(rows)), varint(len(fields))]
                parts += [self.column(rows, at, coding) for at, (_, coding) in enumerate(fields)]
        raw = b"".join(parts)
        out = struct.pack("<IBI", 0xFD2FB528, 0xA0, len(raw))
        for at in range(0, len(raw), 1 << 17):
            block = raw[at : at + (1 << 17)]
            out += (len(block) << 3 | (at + len(block) == len(raw))).to_bytes(3, "little") + block
        return out


def write(path, events, state=(), pid=4242, started=None, clean_end=True, run=None):
    """Both are lists of a kind and a row."""

    def start_of(event):
        return event[1][SCHEMAS[event[0]][1][0][0]]

    events = sorted(events, key=start_of)
    head = struct.pack("<II8sII32s", HEADER, 4088, b"gpuprobe", 1, pid, (run or path.stem).encode())
    # A reader skips frames only if the schema says that each restates the memory held.
    data = (head + b" held ").ljust(4096, b"\0")
    closed = 0
    for number, at in enumerate(range(0, len(events), ROWS_IN_A_FRAME)):
        frame, own = Frame(), events[at : at + ROWS_IN_A_FRAME]
        first = start_of(own[0])
        last = max(event[1].get("end") or start_of(event) for event in own)
        status = {
            "started": started or start_of(events[0]),
            "opened": closed or first,
            "closed": last,
        }
        closed = last
        status["clean_end"] = clean_end and at + len(own) == len(events)
        for kind, row in [*state, ("status", status), *own]:
            frame.add(kind, row)
        packed = frame.packed()
        data += label_for(struct.pack("<QQQ", number, first, last), len(packed)) + packed
    path.write_bytes(data)
    return path
