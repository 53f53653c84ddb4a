"""What is written for other programs: Callgrind's format, speedscope, Chrome traces, CSV and JSON."""

import collections
import csv
import io
import json
import re
from pathlib import Path

import pytest
from samples import copy_samples
from support import profctl, profctl_json, run, tool, write

STACKS = "main;parse;hash 30\nmain;parse 10\nmain;hash 5\nmain;walk;walk;hash 2\nmain 1\n"
FLAT = {"hash": 37, "parse": 10, "main": 1}
CUM = {"main": 48, "parse": 40, "hash": 37, "walk": 2}
SCRIPT = "".join(
    f"app {10}/{thread} {time:.6f}: 1000000 cpu-clock:\n"
    + "".join(f"\t{0x1000 + len(name):x} {name}+0x1 (/opt/app)\n" for name in stack.split())
    + "\n"
    for thread, time, stack in [
        (10, 1.000, "parse main"),
        (10, 1.001, "parse main"),
        (10, 1.002, "emit main"),
        (11, 1.002, "worker"),
        (10, 1.500, "emit main"),
    ]
)


@pytest.mark.parametrize(("inclusive", "expected"), [("no", FLAT), ("yes", CUM)])
def test_callgrind_annotate_reads_our_costs(inclusive, expected):
    profctl("convert", write("in.folded", STACKS), "-o", "out.callgrind")
    result = run(
        tool("callgrind_annotate"), f"--inclusive={inclusive}", "--threshold=100", "out.callgrind"
    )
    rows = re.findall(r"^ *(\d+) \(.*\?\?\?:(\w+)$", result.stdout, re.M)
    assert {name: int(value) for value, name in rows} == expected
    assert result.stderr == ""


def test_speedscope_has_each_threads_samples_in_order():
    profctl("convert", write("script.txt", SCRIPT), "-o", "out.speedscope.json")
    document = json.loads(Path("out.speedscope.json").read_text())
    names = [frame["name"] for frame in document["shared"]["frames"]]
    first, second = document["profiles"]
    assert [names[stack[-1]] for stack in first["samples"]] == ["parse", "parse", "emit", "emit"]
    assert (first["unit"], first["endValue"], sum(first["weights"])) == (
        "nanoseconds",
        4000000,
        4000000,
    )
    assert [[names[i] for i in stack] for stack in second["samples"]] == [["worker"]]


def slices(path):
    """{(track, name): microseconds}, once it is seen that each track's slices nest."""
    stacks, lengths = collections.defaultdict(list), collections.Counter()
    for event in json.loads(Path(path).read_text())["traceEvents"]:
        if event["ph"] == "B":
            stacks[event["tid"]].append(event)
        elif event["ph"] == "E":
            begin = stacks[event["tid"]].pop()
            assert begin["name"] == event["name"] and begin["ts"] <= event["ts"]
            lengths[event["tid"], event["name"]] += round(event["ts"] - begin["ts"])
    assert not any(stacks.values())
    return lengths


def test_timed_samples_become_a_flame_chart_with_its_gaps():
    profctl("report", write("script.txt", SCRIPT), "-o", "out.trace.json")
    assert slices("out.trace.json") == {
        (10, "main"): 4000,
        (10, "parse"): 2000,
        (10, "emit"): 2000,
        (11, "worker"): 1000,
    }


def test_samples_without_times_make_no_chrome_trace():
    result = profctl("convert", write("in.folded", STACKS), "-o", "out.trace.json", status=3)
    assert "time" in result.stderr and not Path("out.trace.json").exists()


def test_a_traces_events_become_slices_and_instants():
    (sample, *_) = copy_samples("trace")
    profctl("convert", sample, "--to", "chrome", "-o", "out")
    events = json.loads(Path("out").read_text())["traceEvents"]
    assert {"M", "X"} <= {event["ph"] for event in events}
    assert all(event["dur"] >= 0 for event in events if event["ph"] == "X")
    slices("out")


def csv_rows(*arguments):
    return list(csv.DictReader(io.StringIO(profctl(*arguments, "--to", "csv").stdout, newline="")))


def test_the_table_as_csv_and_json_has_every_row():
    many = write("in.folded", STACKS + "".join(f"f{i} 1\n" for i in range(60)))
    rows = csv_rows("report", many)
    assert len(rows) == 64
    assert {row["name"]: int(row["cum"]) for row in rows}.items() >= CUM.items()
    assert len(csv_rows("report", many, "--top", "3")) == 3
    profctl("report", many, "-o", "out.json")
    assert json.loads(Path("out.json").read_text()) == profctl_json("report", many, "--top", "0")
    assert "write .jsonl" in profctl("ingest", many, "-o", "rows.json", status=2).stderr


def test_a_name_is_never_a_formula():
    names = ["=cmd|calc", "+1", "-x", "@SUM(A1)", 'say "hi", twice']
    rows = csv_rows("report", write("in.folded", "".join(f"main;{name} 1\n" for name in names)))
    assert {row["name"] for row in rows} == {
        "main",
        names[-1],
        *("'" + name for name in names[:-1]),
    }


def test_a_diff_as_csv():
    old, new = write("old.folded", "main;a 10\n"), write("new.folded", "main;a 15\nmain;=b 2\n")
    rows = {
        row["name"]: (row["base"], row["new"], row["change_percent"])
        for row in csv_rows("diff", old, new)
    }
    assert rows["a"] == ("10", "15", "50") and rows["'=b"] == ("0", "2", "")
    for name, time in ("old.txt", 100), ("new.txt", 150):
        write(name, f"BenchmarkA-2 1000 {time} ns/op\n" * 6)
    (row,) = csv_rows("diff", "old.txt", "new.txt")
    assert (row["kind"], row["change_percent"], row["verdict"]) == ("benchmark", "50", "regressed")
