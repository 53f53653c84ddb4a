"""`record --pid`, on processes that the tests start."""

import os
import shutil
import signal
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest
from recording import (  # noqa: F401
    NOBODY,
    each_user,
    home,
    label_totals,
    need_perf_events,
    stage,
    trace,
)
from support import profctl_json, read_jsonl, report_rows, run

# ruff: noqa: F811

PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
YAMA = Path("/proc/sys/kernel/yama/ptrace_scope")


def need_memory_of_others(stage):
    is_root = os.getuid() == 0 and not stage.options
    if not is_root and YAMA.exists() and int(YAMA.read_text()) > 0:
        pytest.skip("kernel.yama.ptrace_scope forbids reading a process that is no descendant")


@contextmanager
def running(stage, *command):
    need_perf_events(stage)
    with subprocess.Popen([str(word) for word in command], **PIPES, **stage.options) as process:
        try:
            assert process.stdout.readline() == "ready\n"
            yield process
        finally:
            process.kill()


def ask(service, *requests):
    for request in requests:
        service.stdin.write(request + "\n")
        assert service.stdout.readline() == "done\n"


@contextmanager
def attached(stage, ids, *flags, status=0):
    """Yields once sampling has begun, and then interrupts it."""
    with subprocess.Popen(
        [stage.home / "profctl", "record", "-o", "run", "--pid", str(ids), *flags],
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_IGN),  # as in a script's job
        **PIPES,
        **stage.options,
    ) as recorder:
        try:
            first = recorder.stderr.readline()
            assert "Ctrl-C ends the recording" in first, first
            yield recorder
        finally:
            recorder.send_signal(signal.SIGINT)
        recorder.said = recorder.stderr.read()
    assert recorder.returncode == status, recorder.said


def samples():
    return report_rows("run", "--sample-type", "samples", column="cum")


def test_old_and_new_threads_of_several_processes_are_sampled(each_user):
    program = each_user.build("service.c")
    with running(each_user, program) as first, running(each_user, program) as second:
        with attached(each_user, f"{first.pid},{second.pid}"):
            ask(first, "old", "new")
            ask(second, "new")
        ask(first, "old")
    # Each request is 100 ms, at 999 Hz.
    assert 70 < samples()["old_thread"] < 150 and 140 < samples()["new_thread"] < 300
    assert set(label_totals("pid")) == {str(first.pid), str(second.pid)}
    assert set(label_totals("command")) == {str(program)}
    assert read_jsonl("run/record.jsonl")[0]["attached"] == [first.pid, second.pid]


def test_wall_holds_all_of_the_time_with_its_stacks(each_user):
    need_memory_of_others(each_user)
    with running(each_user, each_user.build("waits.c"), 0, 10000) as process:
        summary = each_user.summary("--wall", "--pid", process.pid, "--duration", "600ms")
        assert process.poll() is None  # it would end if its sleep were interrupted
    total, found = profctl_json("report", "run")["total"], report_rows("run", column="cum")
    assert 0.6e9 <= total == pytest.approx(summary["time_ns"], rel=0.05)
    # A busy machine stretches both parts, so scripts/bench measures their shares.
    assert found["main"] > 0.9 * total
    assert found["rest"] > 0.9 * summary["waiting_ns"] > 0 and found["compute"] > 0


def test_a_thread_that_never_wakes_has_its_stack(each_user):
    need_memory_of_others(each_user)
    with running(each_user, each_user.build("service.c")) as service:
        each_user.record("--wall", "--pid", service.pid, "--duration", "300ms")
    assert report_rows("run", "--where", "syscall=read", column="cum")["main"] > 0.25e9
    assert report_rows("run", "--where", "syscall=futex", column="cum")["old_thread"] > 0.25e9


def test_it_ends_with_the_process_and_its_trace_has_the_new_thread(each_user):
    with running(each_user, each_user.build("service.c")) as service:
        with attached(each_user, service.pid, "--events") as recorder:
            ask(service, "new")
            service.stdin.close()
            recorder.wait(timeout=60)
        assert service.wait() == 0
    events = trace()
    [birth] = events["process_fork"]
    assert birth["parent_pid"] == service.pid
    assert any(
        row["pid"] == birth["child_pid"] and "new_thread" in row["stack_trace"]
        for row in events["cpu_sample"]
    )


def test_the_process_goes_on_when_profctl_is_killed(each_user):
    need_memory_of_others(each_user)
    with running(each_user, each_user.build("service.c")) as service:
        flags = ["--cpu", "--wall", "--events"]
        with attached(each_user, service.pid, *flags, status=-signal.SIGKILL) as recorder:
            ask(service, "old")
            recorder.kill()
            recorder.wait()
        ask(service, "old", "new")
        assert "TracerPid:\t0\n" in Path(f"/proc/{service.pid}/status").read_text()


def test_binaries_that_were_deleted_or_replaced_are_named(each_user):
    need_memory_of_others(each_user)
    shutil.copy(each_user.build("service.c"), "service")
    shutil.copy(each_user.build("service.c", "-shared", "-fPIC"), "plugin.so")
    with running(each_user, "./service", "./plugin.so") as service:
        os.remove("plugin.so")
        os.remove("service")
        shutil.copy(each_user.build("split.c"), "service")
        with attached(each_user, service.pid) as recorder:
            ask(service, "old", "library")
    assert "service:" not in recorder.said and "plugin.so" not in recorder.said
    assert min(samples()[name] for name in ("old_thread", "plugin_work", "main")) > 70


def test_binaries_are_found_through_the_root_of_the_process(stage):
    os.mkdir("private")
    if run("unshare", "-m", "mount", "-t", "tmpfs", "none", "private", status=None).returncode:
        pytest.skip("mount namespaces are denied here")
    script = f"mount -t tmpfs none private; cp {stage.build('service.c')} private; exec private/*"
    with running(stage, "unshare", "-m", "sh", "-c", script) as service:
        assert os.listdir("private") == []
        with attached(stage, service.pid) as recorder:
            ask(service, "old")
            service.stdin.close()
            recorder.wait(timeout=60)
    assert samples()["old_thread"] > 70


def test_system_calls_need_tracepoints(each_user):
    with running(each_user, each_user.build("service.c")) as service:
        trial = each_user.record("--syscalls", "-p", service.pid, "--duration", "1ms", status=None)
        if trial.returncode != 0:
            assert trial.returncode == 3 and "kernel.perf_event_paranoid" in trial.stderr
            return
        with attached(each_user, service.pid, "--force", "--syscalls"):
            ask(service, "write")
    [call] = [row for row in trace()["syscall_write_enter"] if row["fd"] == 40]
    assert call["count"] == 1234 and "main" in call["stack_trace"]


def test_refusals_name_their_cause(stage):
    def refusal(*arguments, status=3):
        return stage.record(*arguments, status=status).stderr

    assert "no process id" in refusal("--pid", "12,x", status=2)
    assert "--alloc needs a command" in refusal("--pid", "1", "--alloc", status=2)
    assert "no length of time" in refusal("--duration", "soon", "--", "true", status=2)
    with running(stage, stage.build("service.c")) as service:
        assert "is not running" in refusal("--pid", 2**31 - 1)
        [thread] = {*os.listdir(f"/proc/{service.pid}/task")} - {str(service.pid)}
        assert f"thread of process {service.pid}" in refusal("--pid", thread, status=2)
        if os.getuid() == 0:
            stage.options = {"user": NOBODY, "group": NOBODY, "extra_groups": []}
            assert "belongs to another user" in refusal("--pid", service.pid)
    with running(stage, stage.build("service.c")) as service:
        ask(service, "private")
        assert "PR_SET_DUMPABLE" in refusal("--pid", service.pid)
    assert not Path("run").exists()
