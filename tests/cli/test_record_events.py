"""`record --events` and `--syscalls`, on programs with known answers."""

import errno
import json
import os
from pathlib import Path

import pytest
from recording import each_user, home, stage, trace  # noqa: F401
from support import run

# ruff: noqa: F811


def having(rows, **fields):
    return [row for row in rows if fields.items() <= row.items()]


def call(events, name, **fields):
    """The one entry with these fields, and what it returned."""
    [enter] = having(events[f"syscall_{name}_enter"], **fields)
    exits = having(events[f"syscall_{name}_exit"], pid=enter["pid"])
    return enter, next(row["ret"] for row in exits if row["ts_ns"] >= enter["ts_ns"])


def test_each_event_has_its_fields(each_user):
    summary = each_user.summary("--syscalls", "--", each_user.build("events.c"))
    known, events = json.loads(Path("run/stdout.txt").read_text()), trace()
    pid, child, memory = known["pid"], known["child"], known["memory"]
    assert summary["events"] == sum(map(len, events.values()))
    [fork] = events["process_fork"]
    assert (fork["parent_pid"], fork["child_pid"], fork["process_name"]) == (pid, child, "events")
    exits = [(row["pid"], row["tgid"], row["exit_code"]) for row in events["process_exit"]]
    assert exits == [(child, child, 7), (pid, pid, 0)]
    writing, written = call(events, "write", fd=40, count=1234)
    assert written == 1234
    assert call(events, "read", fd=40, count=2000)[1] == 1234
    assert call(events, "read", fd=99)[1] == -9
    assert call(events, "fsync", fd=40)[1] == call(events, "fdatasync", fd=40)[1] == 0
    assert call(events, "mmap", address=0, count=77 * 4096)[1] == memory
    assert call(events, "munmap", address=memory, count=77 * 4096)[1] == 0
    assert call(events, "brk", address=known["top"])[1] == known["top"]
    assert max(call(events, "io_uring_setup", count=4)[1], -1) == known["ring"]
    assert call(events, "io_uring_enter", fd=98, count=3)[1] < 0
    assert call(events, "io_uring_register", fd=97)[1] < 0
    assert any("main" in row["stack_trace"] for row in having(events["cpu_sample"], pid=pid))
    if summary["sampler"] == "timer":
        pytest.skip("perf_event_open is denied here")
    assert writing["stack_trace"][0] == "[user]"
    assert {"main", "transfer"} <= {*writing["stack_trace"]}
    [fault] = having(events["page_fault"], address=memory + 5)
    assert fault["stack_trace"][-2:] == ["main", "touch"]
    assert having(events["sched_switch"], prev_pid=pid)
    assert having(events["sched_switch"], next_pid=pid)
    if os.getuid() == 0 and not each_user.options:
        assert any("nap" in (row["stack_trace"] or []) for row in events["sched_switch"])


def test_a_trace_says_what_a_container_denies(stage):
    program = stage.build("events.c")
    result = stage.record("--syscalls", "--", program, denied="perf_event_open")
    assert "no context switches" in result.stderr
    assert {"cpu_sample", "process_fork", "process_exit", "syscall_read_exit"} <= set(trace())
    result = stage.record(
        "--force", "--syscalls", "--ptrace", "--", program, denied="ptrace", status=None
    )
    assert "--syscalls needs ptrace" in result.stderr
    static = stage.build("split.c", "-static")
    result = stage.record("--force", "--cpu", "--", static, "1", denied="perf_event_open", status=3)
    assert "statically linked" in result.stderr


@pytest.mark.parametrize("flag", ["--events", "--syscalls"])
def test_a_process_that_outlives_the_program_keeps_working(stage, flag):
    os.mkfifo("done")
    pipe = os.open("done", os.O_RDWR)
    stage.record(flag, "--", "sh", "-c", "(sleep 0.3; echo alive >done) &", timeout=60)
    assert run("head", "-n1", "done", timeout=60).stdout == "alive\n"
    os.close(pipe)


def test_events_alone_have_their_fields_and_no_calls(each_user):
    if each_user.summary("--events", "--", each_user.build("events.c"))["sampler"] == "timer":
        pytest.skip("perf_event_open is denied here")
    known, events = json.loads(Path("run/stdout.txt").read_text()), trace()
    assert set(events) == {
        "cpu_sample",
        "sched_switch",
        "process_fork",
        "process_exit",
        "page_fault",
    }
    assert having(events["process_fork"], parent_pid=known["pid"], child_pid=known["child"])
    assert having(events["process_exit"], pid=known["child"], exit_code=7)
    [fault] = having(events["page_fault"], address=known["memory"] + 5, pid=known["pid"])
    assert fault["stack_trace"][-1] == "touch" and fault["stack_kind"] == "user"
    assert {row["tgid"] for rows in events.values() for row in rows} == {
        known["pid"],
        known["child"],
    }


def test_the_calls_of_the_preloaded_library_are_not_the_programs(stage):
    stage.record("--syscalls", "--alloc", "--", stage.build("allocate.c"), "exit")
    events = trace()
    # The loader maps the C library, of 2 MiB, and reads headers of under a page.
    assert max(row["count"] for row in events["syscall_mmap_enter"]) < 4 << 20
    assert max(row["count"] for row in events["syscall_read_enter"]) < 4096
    for name in "mmap", "munmap", "read":
        assert len(events[f"syscall_{name}_enter"]) == len(events[f"syscall_{name}_exit"])


@pytest.mark.parametrize("route", [[], ["--ptrace"]])
def test_positioned_vector_and_socket_calls_by_either_route(stage, route):
    stage.record("--syscalls", *route, "--", stage.build("transfers.c"))
    events = trace()
    assert call(events, "pwrite64", fd=40, count=7000)[1] == 7000
    assert call(events, "writev", fd=40)[1] == 3000
    assert call(events, "pread64", fd=40, count=4000)[1] == 4000
    assert call(events, "readv", fd=40)[1] == 500
    assert call(events, "sendto", fd=41, count=600)[1] == 600
    assert call(events, "recvfrom", fd=42, count=800)[1] == 600


def test_tracepoints_need_no_ptrace_and_tell_more(stage):
    program = stage.build("events.c")
    # LeakSanitizer needs ptrace too, so the exit status says nothing.
    result = stage.record("--syscalls", "--", program, denied="ptrace", status=None)
    if "--syscalls needs ptrace" in result.stderr:
        pytest.skip("tracepoints are denied here")
    known = json.loads(Path("run/stdout.txt").read_text())
    [fault] = having(trace()["page_fault"], address=known["memory"] + 5)
    assert os.uname().machine != "x86_64" or fault["error_code"] == 0b110  # a write, by the user
    stage.record("--force", "--events", "--", stage.build("transfers.c"))
    if Path("run/stdout.txt").read_text() != "1\n":
        pytest.skip("io_uring is denied here")
    [done] = trace()["io_uring_complete"]
    assert (done["io_uring_opcode"], done["io_uring_res"]) == (11, -errno.ETIME)
    assert 30e6 <= done["ts_ns"] - done["submit_ts_ns"] < 60e9
