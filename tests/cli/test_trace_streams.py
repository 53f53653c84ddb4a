"""Traces that stay in their files: any order of rows, bounded memory, and damage found late."""

import resource
from pathlib import Path

import pytest
from support import profctl, profctl_json, report_rows, write
from traces import call, duckdb, event, pyarrow, story, write_rows, write_trace

# 300,000 reads by seven threads. One thread's return and its next entry share a nanosecond, so the
# pairs are right only if events of one time keep their order.
CALLS = """
create table calls as
    select i, (1 + i % 7)::uinteger as pid, (hash(i) % 1000 * (1 + i % 3) ** 9)::bigint as length
    from range(300000) calls(i);
create table events as
    select 2 * i + is_exit::int as position, pid, pid as tgid,
        if(is_exit, 'syscall_read_exit', 'syscall_read_enter') as event_type,
        (end_ns - if(is_exit, 0, length))::ubigint as ts_ns, [['a'], ['b']][1 + i % 2] as stack_trace
    from (select *, sum(length) over (partition by pid order by i) as end_ns from calls),
        (values (false), (true)) ends(is_exit);
"""
RANKS = {"min_ns": 0, "p50_ns": 50, "p90_ns": 90, "p95_ns": 95, "p99_ns": 99, "max_ns": 100}


def write_calls(**queries):
    """Writes a file for each query. Returns what the report must say of the reads."""
    copies = "".join(f"copy ({sql}) to '{name}.parquet';" for name, sql in queries.items())
    ranks = ",".join(f"quantile_disc(length, {p / 100}) as {key}" for key, p in RANKS.items())
    totals = "count(*) as count, sum(length)::bigint as total_ns"
    return duckdb(f"{CALLS} {copies} select {totals}, {ranks} from calls")[0]


def reads_of(*arguments):
    report = profctl_json("report", *arguments, "--events")
    assert report["unpaired_events"] == 0
    (reads,) = report["syscalls"]
    return {key: value for key, value in reads.items() if key not in ("name", "errors")}


# Holding the events would take 77 MB.
@pytest.mark.parametrize(
    ("order", "memory"),
    [
        ("ts_ns", "24M"),
        ("ts_ns // 1e9, pid", "24M"),
        ("ts_ns // 2e10, pid", "64M"),
        ("pid", "64M"),
        ("hash(ts_ns)", "64M"),
    ],
)
def test_rows_in_any_order_pair_up_in_bounded_memory(order, memory):
    expected = write_calls(t=f"from events order by {order}, position")
    assert reads_of("t.parquet", "--max-memory", memory) == expected


def test_large_traces_merge_and_make_a_table_in_bounded_memory(monkeypatch):
    halves = {"a": "pid < 4", "b": "pid >= 4"}
    expected = write_calls(
        **{
            name: f"from events where {pids} order by ts_ns, position"
            for name, pids in halves.items()
        }
    )
    assert reads_of("a.parquet", "b.parquet", "--max-memory=64M") == expected
    rows = report_rows("a.parquet", "b.parquet", "--max-memory=24M")
    assert rows == {"a": 150_000, "b": 150_000}
    monkeypatch.setenv("TMPDIR", "/nonexistent")
    assert not profctl("report", "a.parquet", "b.parquet", "--events", status=4).stdout


def test_more_traces_than_descriptors():
    whole = Path(write_trace("t.parquet", story())).read_bytes()
    paths = [write(f"{i}.parquet", whole) for i in range(40)]
    report = profctl_json(
        "report",
        *paths,
        "--events",
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (24, 24)),
    )
    assert report["total"] == 40 * len(story())


@pytest.mark.parametrize("selection", [[], ["--where=thread!=gzip", "--since=+1us"]])
@pytest.mark.parametrize("has_checksums", [False, True])
@pytest.mark.parametrize("column", ["ts_ns", "stack_trace.list.element"])
def test_damage_costs_its_group_even_in_a_column_that_is_not_shown(
    column, has_checksums, selection
):
    write_trace("t.parquet", story())
    end = pyarrow(f"""
pq.write_table(pq.read_table("t.parquet"), "g.parquet", row_group_size=100, compression="none",
               write_page_checksum={has_checksums})
group = pq.ParquetFile("g.parquet").metadata.row_group(1)
(chunk,) = (c for c in map(group.column, range(24)) if c.path_in_schema == "{column}")
print(chunk.dictionary_page_offset + chunk.total_compressed_size)""")
    data = bytearray(Path("g.parquet").read_bytes())
    data[end - 60 : end] = b"\xff" * 60
    result = profctl("report", "-", "--events", *selection, stdin=bytes(data))
    rest = write_rows("rest.jsonl", story()[:100] + story()[200:])
    assert result.stdout == profctl("report", rest, "--events", *selection).stdout
    assert result.stderr.count("its group of 100 events is skipped") == 1
    strict = profctl("report", write("g.parquet", data), "--events", "--strict", status=3)
    assert not strict.stdout


def test_a_switch_counts_for_a_thread_whose_first_event_comes_later():
    rows = [
        event("sched_switch", 0, prev_pid=200, next_pid=100),
        event("sched_switch", 1, prev_pid=77, next_pid=100, prev_state=0),
        event("sched_switch", 3, prev_pid=78, next_pid=77, prev_state=1),
        event("cpu_sample", 9, 200),
    ]
    off_cpu = profctl_json("report", write_trace("t.parquet", rows), "--events")["off_cpu"]
    assert [(row["pid"], row["blocked_ns"]) for row in off_cpu["threads"]] == [(200, 9000)]
    assert (off_cpu["total_ns"], off_cpu["unfinished_waits"]) == (9000, 0)


@pytest.mark.parametrize("other_us", [None, 0, 9])
def test_calls_and_faults_of_id_0_are_counted_but_belong_to_no_process(other_us):
    rows = [*call("read", 1, 2, 512, fd=3), event("page_fault", 5)]
    rows = [row | {"pid": 0, "tgid": 0} for row in rows]
    rows += [] if other_us is None else [event("cpu_sample", other_us) | {"pid": 0}]
    report = profctl_json("report", write_trace("t.parquet", rows), "--events")
    assert (report["unpaired_events"], report["syscalls"], report["descriptors"]) == (2, [], [])
    assert report["memory"]["page_faults"] == 1


def test_a_full_scratch_file_is_a_limit_and_leaves_nothing(monkeypatch):
    whole = write_trace("t.parquet", story())
    write_calls(large="from events order by pid, position")
    Path("scratch").mkdir()
    monkeypatch.setenv("TMPDIR", "scratch")
    result = profctl(
        "report",
        whole,
        "large.parquet",
        "--events",
        status=4,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2**20, 2**20)),
    )
    assert "$TMPDIR" in result.stderr
    assert not result.stdout
    assert not list(Path("scratch").iterdir())


def test_a_date_selects_nothing_of_a_trace_that_has_none():
    result = profctl("report", write_trace("t.parquet", story()), "--events", "--since=2020-01-01")
    assert result.stdout.startswith("0 events")
    assert f"{len(story())} samples have no date" in result.stderr
