"""`record --wall`, on programs that time themselves."""

from pathlib import Path

import pytest
from recording import each_user, home, label_totals, need_perf_events, stage  # noqa: F401
from support import pprof, profctl_json, report_rows, write

# ruff: noqa: F811


@pytest.mark.parametrize("rounds, microseconds", [(10, 10000), (500, 200)])
def test_waiting_and_computing_have_the_shares_that_the_program_measured(
    each_user, rounds, microseconds
):
    need_perf_events(each_user)
    summary = each_user.summary("--wall", "--", each_user.build("waits.c"), rounds, microseconds)
    computed, rested = map(int, Path("run/stdout.txt").read_text().split())
    report = profctl_json("report", "run")
    assert (report["sample_type"], report["unit"]) == ("wall", "nanoseconds")
    assert computed + rested <= report["total"] * 1.001 <= summary["time_ns"] * 1.01
    assert label_totals("state") == {
        "running": summary["running_ns"],
        "waiting": summary["waiting_ns"],
    }
    waiting = report_rows("run", "--where", "state=waiting", column="cum")
    assert waiting["main"] >= waiting["rest"] > 0.9 * summary["waiting_ns"]
    assert 3000 * rounds * microseconds * 0.9 < waiting["rest"] < 1.05 * rested
    assert label_totals("syscall")["clock_nanosleep"] >= waiting["rest"]
    assert summary["running_ns"] > 0.95 * computed


@pytest.mark.parametrize("flag", ["-O0", "-fno-omit-frame-pointer", "-static"])
def test_a_wait_has_its_callers_however_their_frames_are_kept(stage, flag):
    need_perf_events(stage)
    stage.record("--wall", "--", stage.build("waits.c", flag), 1, 60000)
    waiting = report_rows("run", "--where", "syscall=clock_nanosleep", column="cum")
    assert waiting["_start"] == waiting["main"] == waiting["rest_in_grown_frame"] == waiting["rest"]
    assert "Type: wall" in pprof("-top", "run/wall.pb.gz")


def test_each_thread_has_its_call_and_none_is_interrupted(each_user):
    need_perf_events(each_user)
    each_user.record("--wall", "--cpu", "--", each_user.build("blocked.c"))
    for call, function in {
        "epoll_pwait": "in_epoll",
        "ppoll": "in_poll",
        "recvfrom": "in_receive",
        "rt_sigtimedwait": "in_signal_wait",
        "futex": "main",
    }.items():
        where = ["--sample-type", "wall", "--where", f"syscall={call}"]
        assert report_rows("run", *where, column="cum")[function] > 0.9 * 300e6
    assert profctl_json("report", "run")["sample_type"] != "wall"


def test_a_wait_is_seen_after_a_long_time_without_any(stage):
    need_perf_events(stage)
    source = "int main(void) { while (clock() < 150000) {} return usleep(200000); }"
    header = "#include <time.h>\n#include <unistd.h>\n"
    stage.record(
        "--wall", "-F", "2000", "--", stage.build(Path(write("late.c", header + source)).resolve())
    )
    assert label_totals("syscall")["clock_nanosleep"] > 0.19e9


def test_each_process_has_its_command_line(stage):
    need_perf_events(stage)
    stage.record("--wall", "--", "sh", "-c", "sleep 0.3; sleep 0.6; :")
    found = label_totals("command")
    assert found["sh -c sleep 0.3; sleep 0.6; :"] > found["sleep 0.6"] > 0.59e9
    assert found["sleep 0.3"] > 0.29e9


def test_a_parent_that_waits_in_vfork_has_its_callers(stage):
    need_perf_events(stage)
    source = "int main(void) { if (vfork() == 0) usleep(300000), _exit(0); return 0; }"
    stage.record(
        "--wall",
        "--",
        stage.build(write(Path("parent.c").absolute(), source), "-include", "unistd.h"),
    )
    assert report_rows("run", "--where", "syscall=vfork,clone", column="cum")["main"] > 0.29e9


def test_cpu_alone_names_wall_when_the_program_mostly_waits(stage):
    assert "--wall shows where" in stage.record("--cpu", "--", "sleep", "1").stderr
    busy = stage.record("--force", "--cpu", "--", stage.build("split.c"), "25000000")
    assert "--wall" not in busy.stderr


def test_a_refusal_names_what_is_denied(stage):
    result = stage.record("--wall", "--", "true", denied="perf_event_open", status=3)
    assert "--wall needs perf_event_open" in result.stderr and "seccomp" in result.stderr
    assert not Path("run").exists()
