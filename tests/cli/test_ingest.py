import gzip
import os
import pty
import subprocess
import time
from pathlib import Path

import pytest
from support import (
    PROFCTL,
    ROOT,
    SAVED_AS,
    jsonl,
    profctl,
    profctl_json,
    read_jsonl,
    report_rows,
    write,
)

BENCH_END = '{"event":"bench_end","name":"a","median_ns":10}'
TRACE = jsonl(
    {"kind": "alloc", "len": 64},
    {"kind": "resize", "old_len": 64, "new_len": 96},
    {"kind": "free", "len": 96},
)


def metrics(directory="w"):
    rows = read_jsonl(f"{directory}/structured.jsonl")
    return [line["row"]["value"] for line in rows if line["kind"] == "allocations"]


def test_worked_case_1():
    write("w/stdout.txt", f"human\n{BENCH_END}\n")
    write("w/stderr.txt", '{"broken":}\n')
    write("w/tracy.summary.jsonl", '{"kind":"zone","name":"bench.sample","count":1,"mean_ns":10}\n')
    write("w/allocations.jsonl", TRACE)
    summary = profctl_json("ingest", "w")
    assert 0 < summary.pop("working_bytes") < 4096
    assert summary == {
        "rows": 7,
        "parse_errors": 1,
        "sources": 4,
        "max_benchmark_allocated_bytes": None,
    }
    lines = Path("w/structured.jsonl").read_text().splitlines()
    start = '{"schema":"tiny.profiling.structured/v1","workload":"w",'
    assert lines[0] == start + f'"kind":"stdout","source":"stdout.txt","line":2,"row":{BENCH_END}}}'
    assert lines[4] == start + (
        '"kind":"allocations","source":"allocations.jsonl",'
        '"row":{"metric":"allocated_bytes","value":96,"unit":"bytes"}}'
    )
    assert metrics() == [2, 1, 96, 96, 0]


def test_worked_case_2_the_witness():
    write(
        "w/bench.jsonl",
        jsonl(
            {"event": "bench_end", "sample_ns": [1], "alloc_bytes": 4096},
            {"allocated_bytes": 8192},
            {"nested": {"alloc_bytes": 99999}},
        ),
    )
    write("w/stdout.txt", '{"alloc_bytes":16384}\n')
    assert profctl_json("ingest", "w")["max_benchmark_allocated_bytes"] == 8192


def test_worked_case_3_nothing_and_next_to_nothing():
    os.mkdir("w")
    summary = profctl_json("ingest", "w")
    assert [summary[key] for key in ("rows", "parse_errors", "sources", "working_bytes")] == [0] * 4
    write("w/stdout.txt", "{}")
    assert profctl_json("ingest", "w")["rows"] == 1


def test_worked_case_4_a_change_is_exit_3():
    """The second operand is a pipe, so the first can be changed after it was measured."""
    write("bench.jsonl", "{}\n")
    write("structured.jsonl", "earlier")
    os.mkfifo("pipe")
    process = subprocess.Popen([PROFCTL, "ingest", "bench.jsonl", "pipe"], stderr=subprocess.PIPE)
    with open("pipe", "w") as pipe:
        write("bench.jsonl", "{}\r\n")
        pipe.write("{}\n")
    assert b"bench.jsonl: input changed" in process.communicate()[1]
    assert process.returncode == 3
    assert Path("structured.jsonl").read_text() == "earlier"


def test_artifacts_keep_their_order_kinds_and_bytes():
    row = '{ "n" : 9007199254740993, "x":1.50, "s":"\\u00e9" }'
    for name in ("stdout.txt", "stderr.txt", "bench.jsonl", "coz.jsonl", "tracy.summary.jsonl"):
        write(f"w/{name}", row + "\n")
    write("w/coz.analysis.json", '{\n  "a": [1,\n 2],\n  "b": "x  y"\n}\n')
    write("w/notes.md", "not an artifact\n")
    profctl("ingest", "w", "--workload", 'a"b', "--strict")
    lines = read_jsonl("w/structured.jsonl")
    kinds = ["stdout", "stderr", "bench", "coz", "tracy_summary", "coz_analysis"]
    assert [(line["kind"], line["workload"]) for line in lines] == [(k, 'a"b') for k in kinds]
    assert lines[5]["row"] == {"a": [1, 2], "b": "x  y"}
    assert Path("w/structured.jsonl").read_text().count(f'"row":{row}}}\n') == 5


@pytest.mark.parametrize("form", SAVED_AS)
def test_files_as_people_save_them(form):
    files = {
        "stdout.txt": f"prose \U0001f600\n{BENCH_END}\n",
        "bench.jsonl": '{"name":"caf\u00e9 \U0001f600","alloc_bytes":7}\n\n{}\n',
        "coz.analysis.json": '{\n "a": 1\n}\n',
        "allocations.jsonl": TRACE,
    }
    for name, text in files.items():
        write(f"clean/w/{name}", text)
        write(f"saved/w/{name}", SAVED_AS[form](text))
    for directory in ("clean/w", "saved/w"):
        profctl("ingest", directory, "--strict")
    assert read_jsonl("saved/w/structured.jsonl") == read_jsonl("clean/w/structured.jsonl")


def test_standard_input_beyond_the_memory_spool():
    assert profctl_json("ingest", "-", stdin=gzip.compress(TRACE.encode() * 100_000))["rows"] == 5
    assert metrics(".") == [200_000, 100_000, 9_600_000, 96, 0]


def test_a_line_longer_than_the_buffer():
    row = {"text": "x" * 1_000_000}
    write("w/bench.jsonl", jsonl({}, row, {}))
    profctl("ingest", "w")
    assert [line["row"] for line in read_jsonl("w/structured.jsonl")] == [{}, row, {}]
    assert "bench.jsonl:2" in profctl("ingest", "w", "--max-memory", "512KiB", status=4).stderr


@pytest.mark.parametrize(
    "line, cause",
    [
        ('{"kind":"alloc"}', '"len"'),
        ('{"kind":"alloc","len":-1}', '"len"'),
        ('{"kind":"alloc","len":01}', "leading zero"),
        ('{"kind":"alloc","len":1}x', "text after"),
        ('{"kind":"resize","new_len":1}', '"old_len"'),
        ('{"kind":"free","len":11}', "only 10 are live"),
        ('{"kind":"alloc","l\0\0\0\0:5}', "zero bytes"),
        ("prose", "not valid JSON"),
    ],
)
def test_a_bad_allocation_event_is_named_and_left_out(line, cause):
    write("w/allocations.jsonl", f'{{"len":10,"x":[],"kind":"alloc"}}\n{line}\n')
    result = profctl("ingest", "w")
    assert "w/allocations.jsonl:2: " in result.stderr and cause in result.stderr
    assert metrics() == [1, 0, 10, 10, 10]
    assert read_jsonl("w/structured.jsonl")[-1]["row"]["parse_errors"] == 1


def test_lengths_of_every_width_are_exact():
    lengths = [0, 9007199254740993] + [int("987654321987"[:width]) for width in range(1, 13)]
    write("w/allocations.jsonl", jsonl(*({"kind": "alloc", "len": n} for n in lengths)))
    profctl("ingest", "w", "--strict")
    assert metrics()[2] == sum(lengths)


def test_a_sum_that_overflows_is_an_error():
    write("w/allocations.jsonl", jsonl(*[{"kind": "alloc", "len": 2**63}] * 2))
    assert "allocations.jsonl:2: the sum" in profctl("ingest", "w", status=3).stderr


def test_another_kind_is_a_note():
    write("w/allocations.jsonl", '{"kind":"mark"}\n' + TRACE)
    assert "note" in profctl("ingest", "w", "--strict").stderr
    assert profctl("ingest", "w", "-q").stderr == ""


@pytest.mark.parametrize(
    "content, cause",
    [
        (b"", "empty"),
        (b'{}\n{"a":', "cut short"),
        (gzip.compress(b"{}\n" * 9, mtime=0)[:-5], "cut short"),
    ],
)
def test_strict_keeps_the_old_output(content, cause):
    write("w/bench.jsonl", content)
    write("w/stderr.txt", "")
    write("w/structured.jsonl", "earlier")
    result = profctl("ingest", "w", "--strict", status=3)
    assert cause in result.stderr and "stderr.txt" not in result.stderr
    assert Path("w/structured.jsonl").read_text() == "earlier"


def test_utf16_in_a_cut_stream_is_read_up_to_the_cut():
    write("cut.folded.gz", gzip.compress("main;parse 3\nmain;emit 4\n".encode("utf-16"))[:-8])
    assert "the gzip stream is cut short" in profctl("report", "cut.folded.gz").stderr
    assert report_rows("cut.folded.gz") == {"parse": 3, "emit": 4}


def test_failed_writes():
    write("w/bench.jsonl", "{}\n" * 10_000)
    write("w/structured.jsonl", "earlier")
    assert "No space" in profctl("ingest", "w", "-o", "/dev/full", status=4).stderr
    limited = subprocess.run(["sh", "-c", 'ulimit -f 8; exec "$0" ingest w', PROFCTL])
    assert limited.returncode == 4
    assert Path("w/structured.jsonl").read_text() == "earlier"
    assert sorted(os.listdir("w")) == ["bench.jsonl", "structured.jsonl"]
    reader, writer = os.pipe()
    os.close(reader)
    assert profctl("ingest", "w", "-o", "-", stdout=writer).stderr == ""
    profctl("ingest", "w/bench.jsonl", "-o", "w/bench.jsonl", status=2)


def test_a_lone_structured_file_survives_another_ingest():
    write("w/structured.jsonl", (ROOT / "testdata/formats/structured-v1.jsonl").read_bytes())
    before = read_jsonl("w/structured.jsonl")
    profctl("ingest", "w", "--workload", "new")
    assert read_jsonl("w/structured.jsonl") == [line | {"workload": "new"} for line in before]


def test_the_stored_version_1_opens():
    stored = ROOT / "testdata/formats/structured-v1.jsonl"
    assert report_rows(stored) == {"hash_block": 3, "wasm[0]::function[7]": 2, "?": 1}
    rules = ("--max", "allocated_bytes=96", "--max-allocated-bytes", "64", "--require-witness")
    assert profctl_json("check", stored, *rules, "--strict")["ok"]


def test_progress_shows_on_a_terminal():
    controller, terminal = pty.openpty()
    process = subprocess.Popen(
        [PROFCTL, "ingest", "-"],
        stdin=subprocess.PIPE,
        stderr=terminal,
        env=os.environ | {"TERM": "xterm"},
    )
    os.set_blocking(controller, False)
    shown = b""
    for _ in range(300):
        process.stdin.write(b"{}\n")
        process.stdin.flush()
        time.sleep(0.1)
        with open(controller, "rb", closefd=False) as screen:
            shown += screen.read() or b""
        if shown:
            break
    process.communicate()
    assert shown.startswith(b"<stdin>: ")


def test_what_a_directory_leaves_out_is_named():
    write("run/results.jsonl", '{"event":"bench_end","name":"a","median_ns":1}\n')
    write("run/bench.jsonl/inner", "")
    write("run/earlier/structured.jsonl", "")
    messages = profctl("ingest", "run").stderr.splitlines()
    assert [line.split(": ")[1:3] for line in messages] == [
        ["warning", "run/bench.jsonl"],
        ["note", "run/earlier"],
        ["note", "run/results.jsonl"],
    ]


def test_an_empty_workload_name_is_refused():
    profctl("ingest", write("run/stdout.txt", "{}\n"), "--workload", "", status=2)


@pytest.mark.parametrize("steps", [0, 3, 30000])
def test_a_progress_display_neither_hides_a_row_nor_moves_its_line(steps):
    write("run/stdout.txt", "step\r" * steps + '{"a":1}\rdone\nprose\r\n{"a":2}\n')
    profctl("ingest", "run", "--strict")
    rows = [(line["line"], line["row"]["a"]) for line in read_jsonl("run/structured.jsonl")]
    assert rows == [(1, 1), (3, 2)]


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_unmarked_utf16_is_refused_with_its_cause(encoding):
    for name in "run/a.folded", "log/stdout.txt":
        write(name, "main;f 3\n".encode(encoding))
    for operand in "run/a.folded", "run", "log":
        assert "UTF-16 without a byte order mark" in profctl("report", operand, status=3).stderr
