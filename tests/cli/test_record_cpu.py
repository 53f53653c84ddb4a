"""`record --cpu`, `--events` and `--syscalls`, on programs with known answers."""

import gzip
import json
import os
from pathlib import Path

import pytest
from recording import each_user, home, stage  # noqa: F401
from support import profctl, profctl_json, report_rows, run, tool, write

# ruff: noqa: F811

STEPS = "25000000"
DENIALS = pytest.mark.parametrize("denied", [None, "perf_event_open"])


def samples(path="run", column="cum"):
    return report_rows(path, "--sample-type", "samples", column=column)


def total(path):
    return profctl_json("report", path, "--sample-type", "samples")["total"]


def trace():
    """{event type: rows}, as DuckDB reads them."""
    query = "COPY (FROM 'run/events.parquet' ORDER BY ts_ns) TO 'events.json'"
    run(tool("duckdb"), "-c", query)
    events = {}
    for line in Path("events.json").read_text().splitlines():
        row = json.loads(line)
        events.setdefault(row["event_type"], []).append(row)
    return events


def having(rows, **fields):
    return [row for row in rows if fields.items() <= row.items()]


def call(events, name, **fields):
    """The one entry with these fields, and what it returned."""
    [enter] = having(events[f"syscall_{name}_enter"], **fields)
    exits = having(events[f"syscall_{name}_exit"], pid=enter["pid"])
    return enter, next(row["ret"] for row in exits if row["ts_ns"] >= enter["ts_ns"])


@DENIALS
def test_a_split_of_three_to_one_without_frame_pointers(each_user, denied):
    program = each_user.build("split.c")
    result = each_user.record("--cpu", "--", program, "100000000", denied=denied)
    assert not denied or "sampled with a timer" in result.stderr
    assert "warning" not in result.stderr
    found = samples()
    assert 2.2 < found["heavy"] / found["light"] < 4
    assert found["main"] >= 0.99 * total("run") - 1


@DENIALS
@pytest.mark.parametrize("mode", ["threads", "fork"])
def test_threads_and_children_are_sampled(stage, denied, mode):
    stage.record("--cpu", "--", "env", stage.build("split.c"), STEPS, mode, denied=denied)
    found = samples()
    assert found["heavy"] > found["light"] > 0


@DENIALS
def test_jit_code_is_named_for_good(stage, denied):
    stage.record("--cpu", "--", stage.build("jit.c"), denied=denied)
    os.remove(Path("run/stdout.txt").read_text().strip())
    found = samples("run/cpu.pb.gz", "flat")
    assert max(found, key=found.get).endswith("count down")


def test_the_kernel_and_the_vdso_are_named(stage):
    symbols = [line.split() for line in Path("/proc/kallsyms").read_text().splitlines()]
    names = {words[2] for words in symbols if int(words[0], 16)}
    command = ["dd", "if=/dev/zero", "of=/dev/null", "bs=1M", "count=3000"]
    result = stage.record("--cpu", "--", *command)
    if "timer" in result.stderr or os.getuid() != 0 or not names:
        pytest.skip("the kernel is hidden here")
    found = samples("run/cpu.pb.gz", "flat")
    assert max(found, key=found.get) in names
    source = write(
        Path("clock.c").absolute(),
        "int main() { long t[2]; for (int i = 0; i < 2000000; i++) clock_gettime(1, t); }",
    )
    assert "vdso" not in stage.record("--force", "--cpu", "--", stage.build(source)).stderr
    assert "[vdso]" in report_rows("run", "--by", "object", column="cum")


def test_each_sample_counts_once(each_user):
    program = each_user.build("split.c")
    summary = each_user.summary("--cpu", "--events", "--alloc", "--runs", "2", "--", program, STEPS)
    count = summary["samples"]
    assert count == len(trace()["cpu_sample"]) > 0
    for path in "run", "run/cpu.pb.gz", "run/events.parquet", "run/structured.jsonl":
        assert total(path) == count
    assert "warning" not in profctl("report", "run").stderr


@DENIALS
def test_a_crash_keeps_the_samples_and_the_exit(stage, denied):
    script = f"ulimit -c 0; {stage.build('split.c')} 10000000; kill -SEGV $$"
    stage.record("--cpu", "--events", "--", "sh", "-c", script, denied=denied, status=139)
    assert samples("run/cpu.pb.gz")["heavy"] > 0
    assert [row["exit_code"] for row in trace()["process_exit"]] == [0, 139]


def test_stacks_that_are_cut_get_a_warning(stage):
    result = stage.record("--cpu", "--stack-bytes", "8", "--", stage.build("split.c"), "10000000")
    if "timer" in result.stderr:
        pytest.skip("perf_event_open is denied here")
    assert "raise --stack-bytes" in result.stderr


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
    result = stage.record("--force", "--syscalls", "--", program, denied="ptrace", status=None)
    assert "--syscalls needs ptrace" in result.stderr
    static = stage.build("split.c", "-static")
    result = stage.record("--force", "--cpu", "--", static, "1", denied="perf_event_open", status=3)
    assert "statically linked" in result.stderr


def test_lost_samples_are_reported(stage):
    script = f"kill -STOP $PPID; {stage.build('split.c')} {STEPS}; kill -CONT $PPID"
    result = stage.record("--json", "--cpu", "-F", "10000", "--", "sh", "-c", script)
    [summary] = json.loads(result.stdout)["workloads"]
    if summary["sampler"] == "timer":
        pytest.skip("perf_event_open is denied here")
    assert summary["lost"] > 0 and f"{summary['lost']} samples or events were lost" in result.stderr
    assert b"%d samples were lost" % summary["lost"] in gzip.decompress(
        Path("run/cpu.pb.gz").read_bytes()
    )


@pytest.mark.parametrize("flag", ["--events", "--syscalls"])
def test_a_process_that_outlives_the_program_keeps_working(stage, flag):
    os.mkfifo("done")
    pipe = os.open("done", os.O_RDWR)
    stage.record(flag, "--", "sh", "-c", "(sleep 0.3; echo alive >done) &", timeout=60)
    assert run("head", "-n1", "done", timeout=60).stdout == "alive\n"
    os.close(pipe)
