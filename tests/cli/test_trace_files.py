"""Traces as files: Parquet against pyarrow and DuckDB, JSONL, and damage."""

import random
from pathlib import Path

import pytest
from support import ROOT, pprof, profctl, profctl_json, read_jsonl, report_rows, shared, write
from traces import (
    COLUMNS,
    duckdb,
    event,
    extremes,
    pyarrow,
    read_events,
    story,
    write_rows,
    write_trace,
)

PRINT_ROWS = """
rows = [{k: v for k, v in row.items() if v is not None} for row in table.to_pylist()]
"""


def test_pyarrow_reads_our_types_keys_and_values():
    rows = extremes(500)
    write_trace("t.parquet", rows, sample_freq_hz=499)
    seen = pyarrow(f"""
table = pq.read_table("t.parquet", page_checksum_verification=True)
table.validate(full=True)
{PRINT_ROWS}
file = pq.ParquetFile("t.parquet").metadata
print(json.dumps(dict(
    columns=[[f.name, str(f.type) + ("" if f.nullable else " not null")] for f in table.schema],
    keys={{k.decode(): v.decode() for k, v in file.metadata.items()}},
    chunks=[[c["path_in_schema"], c["compression"]] for c in file.row_group(0).to_dict()["columns"]],
    rows=rows)))""")
    assert seen["columns"] == [list(column) for column in COLUMNS.items()]
    assert seen["rows"] == rows
    assert seen["keys"]["probex.sample_freq_hz"] == "499"
    assert seen["keys"]["probex.stack_trace_format"] == "symbolized_v1"
    assert {codec for _, codec in seen["chunks"]} == {"SNAPPY"}
    assert seen["chunks"][8][0] == "stack_trace.list.item"


def test_what_pyarrow_rewrites_reads_back_equal():
    rows = extremes(1000)
    write_trace("t.parquet", rows, sample_freq_hz=499, syscall_tracer="ptrace")
    pyarrow("""
import itertools
table = pq.read_table("t.parquet")
pq.write_table(table, "re-default.parquet")
pq.write_table(table, "re-old.parquet", version="1.0", use_compliant_nested_type=False)
pq.write_table(table, "re-fallback.parquet", dictionary_pagesize_limit=200, write_batch_size=50)
for codec, pages, words in itertools.product(["none", "snappy", "zstd", "gzip"], "12", [0, 1]):
    pq.write_table(table, f"re-{codec}-{pages}-{words}.parquet", compression=codec,
                   data_page_version=pages + ".0", use_dictionary=bool(words), row_group_size=400,
                   data_page_size=300, write_batch_size=37, write_page_checksum=bool(words))
for integers, texts, pages in [("DELTA_BINARY_PACKED", "DELTA_BYTE_ARRAY", "1.0"),
                               ("BYTE_STREAM_SPLIT", "DELTA_LENGTH_BYTE_ARRAY", "2.0")]:
    encodings = {f.name: integers if pa.types.is_integer(f.type) else texts for f in table.schema}
    encodings["stack_trace.list.element"] = encodings.pop("stack_trace")
    for size in [300, 10**6]:
        pq.write_table(table, f"re-{integers}-{size}.parquet", use_dictionary=False, data_page_size=size,
                       column_encoding=encodings, data_page_version=pages, write_batch_size=37)""")
    files = sorted(Path().glob("re-*.parquet"))
    assert len(files) == 23
    for path in files:
        profctl("convert", path, "-o", "back.parquet")
        assert Path("back.parquet").read_bytes() == Path("t.parquet").read_bytes(), path


@pytest.mark.parametrize("codec", ["snappy", "zstd", "gzip", "uncompressed"])
def test_what_duckdb_rewrites_reads_back_equal(codec):
    rows = extremes(3000)
    write_trace("t.parquet", rows)
    duckdb(f"copy (from 't.parquet') to 'd.parquet' (compression {codec}, row_group_size 2048)")
    assert read_events("d.parquet") == rows


def test_duckdbs_second_version_reads_back_equal():
    rows = extremes(3000)
    write_trace("t.parquet", rows)
    duckdb("copy (from 't.parquet') to 'd.parquet' (parquet_version v2, dictionary_size_limit 1)")
    used = {
        row["encodings"] for row in duckdb("select encodings from parquet_metadata('d.parquet')")
    }
    assert {"DELTA_BINARY_PACKED", "DELTA_LENGTH_BYTE_ARRAY"} <= used
    assert read_events("d.parquet") == rows


def test_duckdb_counts_as_report_does_over_several_row_groups():
    rows = [row | {"ts_ns": row["ts_ns"] + 10**8 * i} for i in range(130) for row in story()]
    write_trace("t.parquet", rows)
    assert duckdb("select num_row_groups n from parquet_file_metadata('t.parquet')")[0]["n"] > 1
    counts = duckdb("select event_type t, count(*) n from 't.parquet' group by all")
    assert profctl_json("report", "t.parquet", "--events")["counts"] == {
        row["t"]: row["n"] for row in counts
    }
    leaves = duckdb(
        "select stack_trace[-1] f, count(*) n from 't.parquet' "
        "where event_type = 'cpu_sample' group by all"
    )
    assert report_rows("t.parquet") == {row["f"]: row["n"] for row in leaves}


def test_other_features_are_refused_by_name():
    write_trace("t.parquet", story())
    pyarrow("""
table = pq.read_table("t.parquet")
for codec in ["brotli", "lz4"]:
    pq.write_table(table, codec, compression=codec)
def replace(path, name, values):
    pq.write_table(table.drop_columns(name).append_column(name, pa.array(values * len(table))), path)
replace("double", "fd", [1.5])
replace("struct", "fd", [{"a": 1, "b": 2}])
replace("text", "pid", ["1"])
replace("range", "cpu", [256])
replace("null", "ts_ns", [None])
replace("extra", "fd", [None])
pq.write_table(pq.read_table("extra").append_column("own", pa.array([[1.5]] * len(table))), "extra")
pq.write_table(table.drop_columns("tgid"), "missing")""")
    causes = {
        "brotli": "BROTLI",
        "lz4": "LZ4",
        "double": "column 'fd' uses the type DOUBLE",
        "struct": "a struct or map",
        "text": "column 'pid' holds text in row 1",
        "range": "column 'cpu' holds a number out of range",
        "null": "column 'ts_ns' holds a null",
        "missing": "no column 'tgid'",
    }
    for path, cause in causes.items():
        message = profctl("report", path, status=3).stderr
        assert message.startswith(f"profctl: {path}: byte ") and cause in message
    assert len(read_events("extra")) == len(story())


def write_unfinished(stacks):
    pyarrow(f"""
rows = [dict(event_type="cpu_sample", ts_ns=i, pid=1, tgid=1, stack_kind=kind, stack_frames=frames,
             stack_trace=trace, cpu=0) for i, (kind, frames, trace) in enumerate({stacks!r})]
pq.write_table(pa.Table.from_pylist(rows), "raw.parquet")""")


def test_unfinished_traces():
    write_unfinished([
        ("user", "0x1100;0x2000", "[user];0x1100;0x2000"),
        ("both", "0x1000", "[kernel];entry+0x10;read"),
        ("kernel", "0xffff1;0xffff2", "[kernel];entry;idle"),
        (None, None, None),
    ])  # fmt: skip
    assert [row.get("stack_trace") for row in read_events("raw.parquet")] == [
        ["[user]", "0x1100", "0x2000"],
        ["[user]", "0x1000", "[kernel]", "entry", "read"],
        ["[kernel]", "entry", "idle"],
        None,
    ]
    assert "--maps" in profctl("report", "raw.parquet").stderr
    write("m.maps", "1000-3000 r-xp 00004000 00:00 0 /absent/app\n")
    named = read_events("raw.parquet", "--maps", "m.maps")[0]["stack_trace"]
    assert named == ["[user]", "app+0x4100", "app+0x5000"]


def test_the_stored_trace_stays_readable():
    stored = ROOT / "testdata/formats/trace-v1.parquet"
    assert read_events(stored) == story()
    assert profctl_json("report", stored, "--events")["latencies_include_ptrace"]


def test_ingest_writes_one_row_for_each_event_and_loses_nothing():
    Path("run").mkdir()
    facts = {"sample_freq_hz": 99, "time_ns": 1767607200 * 10**9, "syscall_tracer": "ptrace"}
    original = Path(write_trace("t.parquet", story(), **facts)).read_bytes()
    write("run/events.parquet", original)
    assert profctl_json("ingest", "run")["rows"] == len(story())
    lines = read_jsonl("run/structured.jsonl")
    assert [(line["kind"], line["row"]) for line in lines] == [("event", row) for row in story()]
    Path("run/events.parquet").unlink()
    profctl("convert", "run", "-o", "back.parquet")
    assert Path("back.parquet").read_bytes() == original


def test_a_profile_beside_its_trace_counts_each_sample_once():
    Path("run").mkdir()
    profctl("convert", write_rows("e.jsonl", story(), time_ns=10**18), "-o", "run/events.parquet")
    profctl("convert", "e.jsonl", "--to", "folded", "-o", "run/cpu.folded")
    profctl("ingest", "run")
    profctl("convert", "run", "-o", "merged.jsonl")
    profctl("convert", "run", "--until", "+1s", "-q", "-o", "narrowed.parquet")
    for source in ["run", "run/structured.jsonl", "merged.jsonl", "narrowed.parquet"]:
        assert report_rows(source, "--sample-type", "samples") == {"parse": 30, "hash": 10}, source
        assert report_rows(source, "--sample-type", "page_fault") == {"fault": 1}
        assert profctl_json("report", source, "--events")["total"] == len(story())


def test_a_trace_outranks_the_profile_made_from_it():
    Path("run").mkdir()
    write_trace("t.parquet", story(), time_ns=10**18)
    profctl("convert", "t.parquet", "-o", "run/events.pb.gz")
    Path("t.parquet").rename("run/events.parquet")
    profctl("ingest", "run")
    window = "--since", "+25ms", "--until", "+33ms", "--strict"
    for source in ["run", "run/structured.jsonl"]:
        assert report_rows(source, "--sample-type", "samples") == {"parse": 30, "hash": 10}
        assert report_rows(source, *window) == {"parse": 5, "hash": 3}


def test_a_real_recording():
    loop = "i=0; while [ $i -lt 50000 ]; do i=$((i + 1)); done; echo done"
    profctl("record", "--cpu", "--events", "-o", "run", "--", "sh", "-c", loop)
    rows = duckdb("select event_type t, count(*) n from 'run/events.parquet' group by all")
    counts = {row["t"]: row["n"] for row in rows}
    assert profctl_json("report", "run", "--events")["counts"] == counts
    duckdb("copy (from 'run/events.parquet') to 'd.parquet'")
    pyarrow('pq.write_table(pq.read_table("run/events.parquet"), "a.parquet")')
    assert read_events("d.parquet") == read_events("a.parquet") == read_events("run")
    # cpu.pb.gz has no times, so a window must take the same samples from the trace.
    profctl("convert", "run", "--until", "+1h", "-o", "window.jsonl")
    for source in ["run", "run/structured.jsonl", "window.jsonl"]:
        for window in [], ["--until", "+1h"]:
            report = profctl_json("report", source, "--sample-type", "samples", *window)
            assert report["total"] == counts["cpu_sample"], (source, window)


def test_pprof_gets_each_event_type():
    profctl("convert", write_trace("t.parquet", story()), "-o", "t.pb.gz")
    assert "of 40 total" in pprof("-top", "t.pb.gz")
    top = pprof("-top", "-sample_index=syscall_read_enter", "t.pb.gz")
    assert "of 101 total" in top and "do_read" in top


@pytest.mark.parametrize("output", ["out.parquet", "out.jsonl"])
def test_convert_selects_and_filters_events(output):
    write_trace("t.parquet", story())
    profctl("convert", "t.parquet", "--where", "pid=200,300", "--until", "+6ms", "-o", output)
    expected = [row for row in story() if row["tgid"] > 100 and row["ts_ns"] < 7_006_000_000]
    assert read_events(output) == expected
    profctl("convert", "t.parquet", "--focus", "touch", "--hide", "main", "-o", output)
    assert [row["stack_trace"] for row in read_events(output)] == [
        ["[user]", "touch", "[kernel]", "fault"]
    ]


def test_several_traces_merge_in_time_order():
    rows = [row | {"ts_ns": row["ts_ns"] + i} for i, row in enumerate(story())]
    write_trace("a.parquet", rows[::2][::-1])
    write_trace("b.parquet", rows[1::2])
    assert read_events("a.parquet", "b.parquet") == rows


def test_a_deep_stack_keeps_its_order():
    rows = [event("cpu_sample", 0, stack=";".join(["[user]", *map(str, range(5001))]))]
    assert read_events(write_trace("t.parquet", rows)) == rows


def test_a_kernel_stack_without_its_mark_is_not_the_users():
    write_rows("e.jsonl", [event("cpu_sample", 0, stack_kind="kernel", stack_trace=["idle"])])
    assert read_events("e.jsonl")[0]["stack_trace"] == ["[kernel]", "idle"]


def test_perf_data_becomes_a_trace():
    profctl("convert", shared("corpus/perf/wordfreq.perf.data"), "-o", "t.parquet")
    script = shared("corpus/perf/wordfreq.script.txt").read_text()
    samples = sum("cpu-clock" in line for line in script.splitlines())
    query = "select count(*) n from 't.parquet' where event_type = 'cpu_sample'"
    assert duckdb(query) == [{"n": samples}]


def test_a_profile_is_no_trace():
    write("p.folded", "main;f 1\n")
    assert "no events" in profctl("convert", "p.folded", "-o", "t.parquet", status=3).stderr
    assert "no events" in profctl("report", "p.folded", "--events", status=3).stderr
    assert not Path("t.parquet").exists()


def test_a_cut_trace_is_an_error():
    whole = Path(write_trace("t.parquet", story())).read_bytes()
    for length in [4, 100, len(whole) - 1]:
        assert "cut short" in profctl("report", "-", stdin=whole[:length], status=3).stderr


def test_a_damaged_row_group_costs_only_itself():
    write_trace("t.parquet", story())
    offset = pyarrow("""
pq.write_table(pq.read_table("t.parquet"), "g.parquet", row_group_size=100, write_page_checksum=True)
print(pq.ParquetFile("g.parquet").metadata.row_group(1).column(1).data_page_offset - 1)""")
    data = bytearray(Path("g.parquet").read_bytes())
    data[offset] ^= 1
    write("g.parquet", data)
    assert read_events("g.parquet") == story()[:100] + story()[200:]
    assert "checksum" in profctl("report", "g.parquet", "--strict", status=3).stderr


def test_a_column_is_never_lost_in_silence():
    whole = Path(write_trace("t.parquet", story())).read_bytes()
    damaged = whole.replace(b"exit_code", b"exit_cods", 1)
    assert "footer is damaged" in profctl("report", "-", stdin=damaged, status=3).stderr
    renamed = whole.replace(b"exit_code", b"exit_cods")
    assert "first 'exit_code'" in profctl("report", "-", stdin=renamed).stderr


def test_changed_bytes_never_crash():
    write_trace("t.parquet", story())
    pyarrow("""pq.write_table(pq.read_table("t.parquet"), "p.parquet", compression="none",
                              store_schema=False, write_statistics=False)""")
    whole, rng = Path("p.parquet").read_bytes(), random.Random(1)
    for _ in range(60):
        data = bytearray(whole)
        for _ in range(4):
            data[rng.randrange(4, len(data))] = rng.randrange(256)
        result = profctl("report", "-", "--events", stdin=bytes(data), status=None)
        assert result.returncode in (0, 3), result.stderr


def test_bad_event_rows_are_skipped_with_their_line():
    good = event("cpu_sample", 0)
    write_rows("e.jsonl", [good, good | {"pid": -1}, {"event_type": "x"}, good], event_count=9)
    result = profctl("report", "e.jsonl", "--events")
    assert result.stdout.startswith("2 events")
    assert 'e.jsonl:2: an event\'s "pid"' in result.stderr
    assert 'e.jsonl:3: an event needs "ts_ns"' in result.stderr
    assert "2 of the 9 event rows" in result.stderr


@pytest.mark.parametrize("facts", [{}, {"time_ns": 10**18}])
def test_copies_of_a_trace_beside_a_profile_count_each_event_once(facts):
    Path("run").mkdir()
    profctl("convert", write_rows("e.jsonl", story(), **facts), "-o", "run/events.parquet")
    profctl("convert", "e.jsonl", "-o", "run/a.folded")
    profctl("convert", "e.jsonl", "--focus=hash", "-o", "run/b.parquet")
    for _ in range(2):
        profctl("convert", "run", "-o", "run/c.parquet")
    assert profctl_json("report", "run", "--events", "--strict")["total"] == len(story())
    assert report_rows("run", "--sample-type=samples") == {"parse": 30, "hash": 10}
