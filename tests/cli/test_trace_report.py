"""What `report` says of a trace whose answers are known by arithmetic."""

import collections

import pytest
from support import profctl, profctl_json, report_rows
from traces import event, story, write_rows, write_trace


@pytest.fixture
def trace():
    return write_trace("t.parquet", story())


def pick(rows, *keys):
    return [tuple(row.get(key) for key in keys) for row in rows]


def test_each_event_type_is_a_sample_type(trace):
    counts = collections.Counter(row["event_type"] for row in story())
    assert len(counts) == 26
    assert profctl_json("report", trace, "--events")["counts"] == counts
    for kind in ["cpu_sample", "sched_switch", "syscall_read_exit"]:
        assert profctl_json("report", trace, "--sample-type", kind)["total"] == counts[kind]
    assert report_rows(trace) == report_rows(trace, "--sample-type", "samples")
    assert report_rows(trace) == {"parse": 30, "hash": 10}
    assert report_rows(trace, "--since", "+25ms", "--until", "+33ms") == {"parse": 5, "hash": 3}
    folded = profctl("report", trace, "--sample-type", "page_fault", "--to", "folded").stdout
    assert folded == "main;touch;fault 1\n"


def test_process_tree(trace):
    processes = profctl_json("report", trace, "--events")["processes"]
    assert pick(processes, "tgid", "name", "parent", "depth", "threads", "exit_code") == [
        (100, "server", None, 0, 2, None),
        (200, "worker", 100, 1, 1, 0),
        (300, "gzip", 200, 2, 1, 3),
    ]
    assert pick(processes, "start_ns", "end_ns")[2] == (50_000, 9_000_000)


def test_reused_ids_list_each_process_once():
    rows = [
        event("process_fork", 0, 100, parent_pid=100, child_pid=200),
        event("process_fork", 1, 200, parent_pid=200, child_pid=100),
    ]
    processes = profctl_json("report", write_rows("e.jsonl", rows), "--events")["processes"]
    assert pick(processes, "tgid", "depth") == [(100, 0), (200, 1)]


def test_latencies_bytes_and_memory(trace):
    report = profctl_json("report", trace, "--events")
    keys = "name", "count", "errors", "total_ns", "p50_ns", "p95_ns", "p99_ns", "max_ns"
    assert len(report["syscalls"]) == 10
    assert pick(report["syscalls"], *keys)[0] == (
        ("read", 100, 10, 5_050_000, 50_000, 95_000, 99_000, 100_000)
    )
    assert pick(report["io_uring"], *keys) == [
        ("READ", 4, 1, 100_000, 20_000, 40_000, 40_000, 40_000)
    ]
    assert report["unpaired_events"] == 1
    assert pick(report["descriptors"], "tgid", "fd", "reads", "read_bytes", "written_bytes") == [
        (100, 3, 90, 90 * 512, 0),
        (100, 1, 0, 0, 100),
    ]
    assert report["memory"] == {
        "mapped_bytes": 8192,
        "unmapped_bytes": 4096,
        "heap_growth_bytes": 4096,
        "peak_bytes": 12288,
        "page_faults": 1,
    }


def test_off_cpu_time(trace):
    off_cpu = profctl_json("report", trace, "--events")["off_cpu"]
    assert pick(off_cpu["threads"], "pid", "switches", "blocked_ns", "preempted_ns") == [
        (200, 2, 5_000_000, 250_000),
        (300, 1, 0, 2_750_000),
    ]
    assert off_cpu["total_ns"] == 8_000_000


def off_cpu_of(*switches):
    rows = [event("sched_switch", at_us, **fields) for at_us, fields in switches]
    off_cpu = profctl_json("report", write_rows("e.jsonl", rows), "--events")["off_cpu"]
    return pick([off_cpu], "blocked_ns", "preempted_ns", "unknown_state_ns", "unfinished_waits")[0]


def test_switches_without_a_state_or_an_end():
    leave, enter = {"prev_pid": 100}, {"next_pid": 100}
    wait = [(0, leave), (5, enter)]
    assert off_cpu_of(*wait, (9, leave)) == (0, 0, 5000, 1)
    assert off_cpu_of(*wait, (7, leave | {"prev_state": 0}), (9, enter)) == (5000, 2000, 0, 0)
    # A dead thread does not wait for the next owner of its id.
    assert off_cpu_of((0, leave | {"prev_state": 0x20}), (5, enter)) == (0, 0, 0, 0)


def test_text(trace):
    text = profctl("report", trace, "--events").stdout
    words = [" ".join(line.split()) for line in text.splitlines()]
    assert words[0] == f"{len(story())} events in 39.00ms"
    assert "100 10 5.05ms 50.00us 95.00us 99.00us 100.00us read" in words
    assert "45.00KiB 90 0 0 3 100 server" in words
    assert "    3      300 gzip\n" in text
    assert "ptrace" not in text
    assert "and 2 more" in profctl("report", trace, "--events", "--top", "1").stdout


def test_the_cost_of_ptrace_and_lost_events_are_said():
    write_trace("t.parquet", story(), syscall_tracer="ptrace", lost_events=5)
    result = profctl("report", "t.parquet", "--events")
    assert "include the cost of tracing with ptrace" in result.stdout
    assert "5 events were lost" in result.stderr


def test_selection(trace):
    report = profctl_json("report", trace, "--events", "--where", "tid=101", "--until", "+2.1ms")
    assert report["counts"] == {
        "syscall_read_enter": 10,
        "syscall_read_exit": 10,
        "process_fork": 1,
    }
    assert profctl_json("report", trace, "--events", "--since", "+1h")["total"] == 0
    assert "--where" in profctl("report", trace, "--events", "--focus", "x", status=2).stderr


def test_names_cannot_drive_the_terminal():
    rows = [event("\x1b[2J", 0, process_name="a\nb")]
    text = profctl("report", write_rows("e.jsonl", rows), "--events").stdout
    assert "\\x1b[2J" in text and "a\\x0ab" in text
