"""Large JSONL in any layout, on one thread and on two."""

import json
import random
from pathlib import Path

import pytest
from support import profctl, profctl_json, read_jsonl, report_rows, write

SEPARATORS = [(",", ":"), (", ", ": "), (" ,", "\t: ")]


@pytest.mark.parametrize("separators", SEPARATORS)
def test_a_trace_counts_the_same_in_any_layout(separators):
    generator, lines, allocated = random.Random(1), [], 0
    for number in range(2000):
        length = int(10 ** generator.uniform(0, 12))
        allocated += 2 * length
        for event in (
            {"kind": "alloc", "len": length, "stack": [0x1001 + number % 2]},
            {"kind": "resize", "old_len": length, "new_len": float(2 * length)},
            {"kind": "free", "len": 2 * length, "note": "x" * generator.randrange(40)},
        ):
            members = generator.sample(list(event.items()), len(event))
            lines.append(json.dumps(dict(members), separators=separators) + "\n")
    write("run/allocations.jsonl", "".join(lines))
    write("run/allocations.maps", "1000-2000 r-xp 00000000 00:00 0\n")
    profctl("ingest", "run", "--no-symbolize")
    rows = [
        row["row"] for row in read_jsonl("run/structured.jsonl") if row["kind"] == "allocations"
    ]
    expected = {"allocations": 4000, "frees": 2000, "allocated_bytes": allocated, "leaked_bytes": 0}
    assert {row["metric"]: row["value"] for row in rows}.items() >= expected.items()
    objects = report_rows(
        "run/allocations.jsonl", "--sample-type", "alloc_objects", "--by", "address"
    )
    assert sorted(objects.values()) == [1000, 1000, 2000]


def test_two_threads_write_the_same_bytes_as_one():
    """With lines longer than a block, and line ends and escapes that a block's end divides."""
    generator, rows = random.Random(2), []
    for number in range(3000):
        length = generator.choice([40_000, 300_000, 700_000]) if number % 200 == 7 else number % 900
        rows.append({"number": number, "text": "x" * length})
    forms = ["{}\n"] * 5 + ["{}\r\n", "\x1b[1m{}\x1b[0m\n"]
    write(
        "run/bench.jsonl", "".join(generator.choice(forms).format(json.dumps(row)) for row in rows)
    )
    assert Path("run/bench.jsonl").stat().st_size > 4 * 2**20
    for name in "1.jsonl", "2.jsonl", "2.jsonl.zst":
        summary = profctl_json("ingest", "run", "--threads", name[0], "-o", name, "--strict")
        assert summary["rows"] == len(rows)
    assert [line["row"] for line in read_jsonl("2.jsonl")] == rows
    assert Path("1.jsonl").read_bytes() == Path("2.jsonl").read_bytes()
    assert profctl("ingest", "2.jsonl.zst", "-o", "-").stdout == Path("1.jsonl").read_text()
    assert (
        "No space" in profctl("ingest", "run", "--threads", "2", "-o", "/dev/full", status=4).stderr
    )


@pytest.mark.parametrize("threads", ["1", "2"])
def test_a_trace_of_many_blocks_counts_as_if_read_line_by_line(threads):
    generator, lines = random.Random(3), []
    expected = dict.fromkeys(["allocations", "frees", "allocated_bytes", "peak_live_bytes"], 0)
    live = []
    live_bytes = 0
    strays = {
        70_000: '{"kind":"mark"}',
        90_000: '{"kind":"free","len":8000000000}',
        120_000: '{"kind":"alloc","len":',
        150_000: '{"kind":"mark"}',
    }
    for number in range(1, 200_001):
        if number in strays:
            lines.append(strays[number])
        elif not live or generator.random() < (0.6 if number % 50_000 < 20_000 else 0.45):
            live.append(2**40 if number == 180_001 else generator.randrange(5000))
            lines.append(f'{{"kind":"alloc","len":{live[-1]}}}')
            live_bytes += live[-1]
            expected["allocations"] += 1
            expected["allocated_bytes"] += live[-1]
            expected["peak_live_bytes"] = max(expected["peak_live_bytes"], live_bytes)
        else:
            live_bytes -= live[-1]
            lines.append(f'{{"kind":"free","len":{live.pop()}}}')
            expected["frees"] += 1
    write("run/allocations.jsonl", "\n".join(lines) + "\n")
    said = profctl("ingest", "run", "--threads", threads).stderr
    rows = [r["row"] for r in read_jsonl("run/structured.jsonl") if r["kind"] == "allocations"]
    assert {row["metric"]: row["value"] for row in rows} == expected | {"leaked_bytes": live_bytes}
    assert "allocations.jsonl:70000: skipped 2 events" in said
    assert "allocations.jsonl:90000: frees 8000000000 bytes" in said
    assert "allocations.jsonl:120000: not valid JSON" in said


@pytest.mark.parametrize("threads", ["1", "2"])
def test_no_row_of_many_blocks_is_overlooked(threads):
    lines = [
        json.dumps({"alloc_bytes": number % 5000, "text": "x" * 60}) for number in range(60_000)
    ]
    lines[20_000] = '{"alloc_bytes": 7000}'
    lines[30_000] = '{"alloc_bytes": 9000,}'
    lines[40_000] = '{"type": "bench", "name": "late", "median": 5, "deviation": 1}'
    lines[50_000] = '{"alloc_bytes": 7000}'
    write("run/bench.jsonl", "\n".join(lines) + "\n")
    result = profctl("ingest", "run", "--threads", threads, "--json")
    assert json.loads(result.stdout)["parse_errors"] == 1
    assert "bench.jsonl:30001: not valid JSON" in result.stderr
    rows = read_jsonl("run/structured.jsonl")
    assert [row["row"]["name"] for row in rows if row["kind"] == "benchmark"] == ["late"]
    assert sum(row["kind"] == "bench" for row in rows) == 59_999
    verdict = profctl("check", "run/bench.jsonl", "--max-allocated-bytes", "6000", status=1).stdout
    assert "7000 bytes in run/bench.jsonl:20001," in verdict
