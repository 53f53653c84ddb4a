"""perf.data as an event trace."""

import collections
import struct

import pytest
from perf_support import RAW, USER, Recording, perf_record, perf_script, rows_of
from support import ROOT, profctl, run, tool

CALLS = ("read", "write", "mmap", "munmap", "io_uring_setup", "io_uring_enter")
NAMED_CALLS = ",".join(f"syscalls:sys_{side}_{c}" for c in CALLS for side in ("enter", "exit"))


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    path = tmp_path_factory.mktemp("program") / "happenings"
    run(tool("gcc"), "-O1", "-w", ROOT / "testdata/programs/happenings.c", "-o", path)
    return path


def events_of(path):
    trace = path.with_suffix(".parquet")
    profctl("convert", path, "-o", trace)
    events = collections.defaultdict(list)
    for row in rows_of("event", trace):
        events[row["event_type"]].append(row)
    return events


def having(events, **fields):
    return [event for event in events if fields.items() <= event.items()]


def test_what_needs_no_privilege(tmp_path, program):
    path = tmp_path / "perf.data"
    perf_record(path, "-e cpu-clock:u -e page-faults/period=1/u -d -g --switch-events", program)
    events = events_of(path)
    text = perf_script(path, "-G", "--show-switch-events")
    assert len(events["cpu_sample"]) == text.count("cpu-clock")
    assert len(events["page_fault"]) == text.count("page-faults")
    assert len(events["sched_switch"]) == text.count("PERF_RECORD_SWITCH")
    (fault,) = having(events["page_fault"], address=0x12340010, process_name="happenings")
    assert (fault["stack_trace"][0], fault["stack_trace"][-1]) == ("[user]", "main")
    (fork,) = events["process_fork"]
    assert fork["parent_pid"] == fault["pid"]
    assert [event["pid"] for event in events["process_exit"]] == [fork["child_pid"], fault["pid"]]
    assert "page_fault" in profctl("report", path, "--events").stdout


@pytest.mark.parametrize(
    "tracepoints", [NAMED_CALLS, "raw_syscalls:*", NAMED_CALLS + ",raw_syscalls:*"], ids=len
)
def test_system_calls(tmp_path, program, tracepoints):
    perf_record(tmp_path / "perf.data", f"-e {tracepoints}", program)
    events = events_of(tmp_path / "perf.data")
    assert len(having(events["syscall_read_enter"], fd=42, count=77)) == 1
    assert len(having(events["syscall_write_enter"], fd=42, count=55)) == 1
    assert [event["ret"] for event in events["syscall_read_exit"][-2:]] == [77, -9]
    for name in ("syscall_mmap_enter", "syscall_munmap_enter"):
        assert len(having(events[name], address=0x12340000, count=8192)) == 1
    assert len(having(events["syscall_mmap_exit"], ret=0x12340000)) == 1


def test_scheduler_tracepoints_in_a_pipe(tmp_path, program):
    path = tmp_path / "perf.data"
    names = "sched:sched_switch,sched:sched_process_fork,sched:sched_process_exit"
    with path.open("wb") as pipe:
        perf_record("-", f"-g -e {names},exceptions:page_fault_user", program, stdout=pipe)
    events = events_of(path)
    (fork,) = events["process_fork"]
    assert len(events["process_exit"]) == 2
    assert len(events["sched_switch"]) == perf_script(path, "-G").count("sched_switch:")
    sleep = having(events["sched_switch"], prev_pid=fork["parent_pid"], prev_state=1)[-1]
    assert "next_pid" in sleep
    assert sleep["stack_kind"] == "both"
    write_from_user = 6
    assert having(events["page_fault"], address=0x12340010, error_code=write_from_user)


def test_io_uring_completions_are_paired_with_their_submissions(tmp_path, program):
    result = perf_record(tmp_path / "perf.data", "-e io_uring:*", program)
    if "no io_uring" in result.stdout:
        pytest.skip("io_uring is not allowed here")
    (completion,) = events_of(tmp_path / "perf.data")["io_uring_complete"]
    assert (completion["io_uring_opcode"], completion["io_uring_res"]) == (22, 33)
    assert 0 < completion["submit_ts_ns"] <= completion["ts_ns"]


@pytest.mark.parametrize(("submit", "key"), [("submit_req", "req"), ("submit_sqe", "user_data")])
def test_io_uring_formats_of_new_and_old_kernels(tmp_path, submit, key):
    """Requests end out of order, one reuses a key, and one began before the recording."""
    recording = Recording(events=(100, 101), fields=RAW)
    common = {"ctx": 8, key: 8}
    recording.tracepoints(
        "io_uring",
        {f"io_uring_{submit}": common | {"opcode": 1}, "io_uring_complete": common | {"res": 4}},
    )
    steps = [(0, 1, 22), (0, 2, 23), (1, 2, -11), (1, 1, 33), (0, 1, 3), (1, 1, 0), (1, 2, 5)]
    for time, (event, request, value) in enumerate(steps, 10):
        raw = struct.pack("<I4xQQi4x", 28, 0xA0, request, value)
        recording.sample(time, 7, USER, event=event, tail=raw)
    events = events_of(recording.save(tmp_path / "perf.data"))
    fields = ("submit_ts_ns", "ts_ns", "io_uring_opcode", "io_uring_res")
    assert [tuple(map(event.get, fields)) for event in events["io_uring_complete"]] == [
        (11, 12, 23, -11),
        (10, 13, 22, 33),
        (14, 15, 3, 0),
        (None, 16, None, 5),
    ]


def test_an_offset_says_that_events_start_before_the_samples(tmp_path):
    recording = Recording()
    recording.aside(14, 70_000_000, 7, b"", misc=1 << 13)
    recording.sample(100_000_000, 7, USER, 0x1000)
    path = recording.save(tmp_path / "perf.data")
    gap = "30.00ms before the first sample"
    assert gap in profctl("report", path, "--events", "--since=+1ms").stderr
    assert gap not in profctl("report", path, "--events").stderr
