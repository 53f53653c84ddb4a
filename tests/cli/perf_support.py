"""Recordings for the perf tests: real ones from perf, and made ones with known answers."""

import collections
import json
import struct

import pytest
from support import profctl, run, tool

IP, TID, TIME, READ, CALLCHAIN, PERIOD = 1, 2, 4, 16, 32, 256
RAW, BRANCH_STACK, REGS_USER, STACK_USER, IDENTIFIER = 1 << 10, 1 << 11, 1 << 12, 1 << 13, 1 << 16
KERNEL, USER, USER_DEFERRED = 2**64 - 128, 2**64 - 512, 2**64 - 640
CPU_CLOCK, PAGE_FAULTS = 0, 2


def perf_record(output, flags, *command, **options):
    """Skips the test where the kernel does not allow the recording."""
    result = run(
        tool("perf"), "record", "-N", "-o", output, *flags.split(), "--", *command,
        status=None, **options,
    )  # fmt: skip
    if result.returncode != 0:
        pytest.skip(f"perf cannot record here: {result.stderr[:200]}")
    return result


def perf_script(recording, *flags):
    return run(tool("perf"), "script", "-i", recording, *flags).stdout


def rows_of(kind, *arguments):
    text = profctl("convert", *arguments, "--to", "jsonl").stdout
    return [row["row"] for row in map(json.loads, text.splitlines()) if row["kind"] == kind]


def stack_counts(*arguments):
    """{(symbol, ...) from the leaf: samples}, without inlined frames."""
    counts = collections.Counter()
    for row in rows_of("sample", *arguments):
        frames = [frame for frame in row["stack"] if not frame.get("inlined")]
        names = (frame.get("symbol") or frame.get("function") or "?" for frame in frames)
        counts[tuple(names)] += row["values"].get("samples", 0)
    return counts


def padded(text):
    return text.encode() + bytes(8 - len(text.encode()) % 8)


class Recording:
    """Writes perf.data after linux/perf_event.h. Event N has the id N + 1."""

    def __init__(self, events=(CPU_CLOCK,), fields=0, read_format=0, branches=0, registers=0):
        """An event from 100 on is a tracepoint with that id."""
        fields |= IDENTIFIER | IP | TID | TIME | PERIOD | CALLCHAIN
        rest = struct.pack("<4Q24xQQ40x", 1, fields, read_format, 1 << 18, branches, registers)
        self.attrs = [
            struct.pack("<IIQ", 1 + (event >= 100), 128, event) + rest for event in events
        ]
        self.records = []
        self.features = {}

    def add(self, kind, body, misc=2):
        self.records.append(struct.pack("<IHH", kind, misc, 8 + len(body)) + body)

    def aside(self, kind, time, pid, body, misc=2):
        self.add(kind, body + struct.pack("<IIQQ", pid, pid, time, 1), misc)

    def mmap(self, time, pid, start, length, path, offset=0, protection=5, misc=2):
        body = struct.pack("<IIQQQ24xII", pid, pid, start, length, offset, protection, 2)
        self.aside(10, time, pid, body + padded(path), misc)

    def comm(self, time, pid, name, is_exec=False):
        self.aside(3, time, pid, struct.pack("<II", pid, pid) + padded(name), is_exec << 13)

    def fork(self, time, parent, pid, tid):
        self.aside(7, time, parent, struct.pack("<IIIIQ", pid, parent, tid, parent, time), 0)

    def sample(self, time, pid, *chain, period=1, event=0, tid=None, counters=b"", tail=b""):
        body = struct.pack("<QQIIQQ", event + 1, chain[0], pid, tid or pid, time, period)
        self.add(9, body + counters + struct.pack(f"<{len(chain) + 1}Q", len(chain), *chain) + tail)

    def end_round(self):
        self.add(68, b"")

    def build_id(self, path, digits):
        body = struct.pack("<i24s", -1, bytes.fromhex(digits)) + padded(path)
        self.features[2] = struct.pack("<IHH", 0, 2, 8 + len(body)) + body

    def text(self, feature, text):
        self.features[feature] = struct.pack("<I", len(padded(text))) + padded(text)

    def host(self, name, release):
        self.text(3, name)
        self.text(4, release)

    def machine(self, name):
        self.text(6, name)

    def tracepoints(self, system, formats):
        """`formats` is {name: {field: size}}; they get the ids from 100 on."""
        data = b"\x17\x08Dtracing0.6\0\0\x08" + struct.pack("<I", 4096)
        data += b"header_page\0" + bytes(8) + b"header_event\0" + bytes(8)
        data += struct.pack("<II", 0, 1) + system.encode() + struct.pack("<xI", len(formats))
        for number, (name, fields) in enumerate(formats.items(), 100):
            text, offset = f"name: {name}\nID: {number}\nformat:\n", 0
            for field, size in ({"common_type": 4} | fields).items():
                text += f"\tfield:int {field};\toffset:{offset};\tsize:{size};\tsigned:0;\n"
                offset += size
            data += struct.pack("<Q", len(text)) + text.encode()
        self.features[1] = data + bytes(16)

    def save(self, path):
        count, data = len(self.attrs), b"".join(self.records)
        ids = struct.pack(f"<{count}Q", *range(1, count + 1))
        attrs = b"".join(a + struct.pack("<QQ", 104 + 8 * i, 8) for i, a in enumerate(self.attrs))
        start = 104 + len(ids) + len(attrs)
        table, sections = b"", b""
        for _, section in sorted(self.features.items()):
            offset = start + len(data) + 16 * len(self.features) + len(sections)
            table += struct.pack("<QQ", offset, len(section))
            sections += section
        header = struct.pack(
            "<8s6Q16xQ24x", b"PERFILE2", 104, 144, 104 + len(ids), len(attrs), start, len(data),
            sum(1 << feature for feature in self.features),
        )  # fmt: skip
        path.write_bytes(header + ids + attrs + data + table + sections)
        return path
