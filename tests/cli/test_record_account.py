"""What `record` says of the time, the processes and the output that a run does not hold."""

import gzip
import os
import random
import re
import signal
import subprocess
from pathlib import Path

import pytest
from recording import each_user, home, need_perf_events, rows_of, stage  # noqa: F401
from support import PROFCTL, profctl, profctl_json, read_jsonl, report_rows, write

# ruff: noqa: F811

MISSING = re.compile(r"(\d+)% of the CPU time \(.*\) is not in the profile: (.*)")


def missing_percent():
    [run] = read_jsonl("run/record.jsonl")
    count = profctl_json("report", "run", "--sample-type", "samples")["total"]
    return 100 - 100 * count * 1e9 / 999 / run["cpu_time_ns"]


def test_threads_too_short_to_sample_are_accounted_for(stage):
    need_perf_events(stage)
    result = stage.record("--cpu", "--", stage.build("crowd.c"), 800, 200, "serial")
    if said := MISSING.search(result.stderr):
        assert int(said[1]) == pytest.approx(missing_percent(), abs=2)
        assert "raise --frequency" in said[2]
    else:
        assert missing_percent() < 15


def test_time_in_the_kernel_is_sampled_or_accounted_for(each_user):
    need_perf_events(each_user)
    result = each_user.record(
        "--cpu", "--", "dd", "if=/dev/zero", "of=/dev/null", "bs=1M", "count=5k"
    )
    if said := MISSING.search(result.stderr):
        assert int(said[1]) == pytest.approx(missing_percent(), abs=2)
        assert "kernel.perf_event_paranoid" in said[2]
    else:
        assert missing_percent() < 15


def test_the_cost_of_counting_allocations_is_one_row(stage):
    stage.record("--cpu", "--alloc", "--", stage.build("allocate.c"), "deep", 300000)
    rows = profctl_json("report", "run", "--top", "0")["rows"]
    [overhead] = [row["flat"] for row in rows if row["name"] == "[profctl overhead]"]
    assert overhead > 0
    assert not [row for row in rows if "profctl_preload" in row.get("object", "") and row["flat"]]


def test_a_process_that_outlives_the_command_is_named_and_fails_a_bound_on_allocations(each_user):
    os.mkfifo("end", 0o666)
    os.chmod("end", 0o666)
    with open("end", "r+b", buffering=0) as end:
        script = "head -n1 end & until grep -qx head /proc/$!/comm; do :; done; echo early"
        result = each_user.record("--alloc", "--", "sh", "-c", script)
        end.write(b"late\n")
    assert re.search(r"warning: .* still running .*: head \(\d+\).*--wait", result.stderr)
    assert Path("run/stdout.txt").read_text() == "early\n"
    for path in "run", "run/structured.jsonl":
        profctl("check", path, "--max", "leaked_bytes=1GiB", status=1)
        profctl("check", path, "--max", "process:time=1000s")
    assert "--wait" in profctl("check", "run", "--max", "allocations=1", status=1).stderr


def test_wait_counts_a_daemon(stage):
    script = f"(sleep 0.3; {stage.build('split.c')} 10000000) & :"
    summary = stage.summary("--wait", "--cpu", "--alloc", "--", "sh", "-c", script)
    assert summary["time_ns"] > 0.3e9 and "left_running" not in summary
    assert "heavy" in report_rows("run", column="cum")
    profctl("check", "run", "--max", "leaked_bytes=1GiB")


def test_duration_ends_the_program_with_sigterm_and_is_no_failure(stage):
    script = "trap 'echo asked; exit 9' TERM; sleep 200 & wait"
    summary = stage.summary("--duration", "1s", "--", "sh", "-c", script, timeout=100)
    assert summary["exit_code"] == 0 and summary["time_ns"] >= 1e9 and "left_running" not in summary
    assert Path("run/stdout.txt").read_text() == "asked\n"
    stage.record("--force", "--duration", "100s", "--", "sh", "-c", "exit 9", status=9)


def test_a_trace_that_cannot_be_written_loses_no_profile(stage):
    command = ["dd", "if=/dev/zero", "of=/dev/null", "bs=40M", "count=1"]
    os.makedirs("run")
    script = 'mkdir -p run/events.parquet/x; exec "$@"'
    result = stage.record(
        "--cpu", "--alloc", "--events", "--", "sh", "-c", script, "", *command, status=4
    )
    assert "events.parquet" in result.stderr
    assert profctl_json("report", "run/cpu.pb.gz")["total"] > 0
    assert profctl_json("report", "run/heap.pb.gz")["total"] >= 40 << 20


NOISE = random.Random(1).randbytes(1 << 18)
OUTPUTS = {
    "noise": NOISE,
    "gzip": gzip.compress(NOISE),
    "cut gzip": gzip.compress(b'{"a":1}\n' * 100000)[:-50],
    "no utf-16": b"\xff\xfe\x00\xdc" + NOISE,
    "indented json": b'{\n  "a": 1\n}\n',
}


@pytest.mark.parametrize("kind", OUTPUTS)
def test_what_the_program_prints_is_never_damage(kind):
    result = profctl("record", "-o", "run", "--strict", "--", "cat", write("data", OUTPUTS[kind]))
    assert result.stderr == "" or kind == "indented json"
    assert Path("run/stdout.txt").read_bytes() == OUTPUTS[kind]
    profctl("check", "run", "--strict", "--max", "process:time=1000s")


def test_compressed_output_is_searched_or_gets_a_note():
    profctl("record", "-o", "run", "--", "cat", write("small", gzip.compress(b'{"a":1}\n')))
    assert rows_of("run", "stdout") == [{"a": 1}]
    large = write("large", gzip.compress(NOISE * 5, compresslevel=0))
    assert "not searched" in profctl("record", "-o", "other", "--strict", "--", "cat", large).stderr


def test_endless_output_is_cut_and_keeps_the_rows_before():
    script = "echo '{\"a\":1}'; head -c 3000000 /dev/zero"
    result = profctl(
        "record", "-o", "run", "--strict", "--max-output", "1MiB", "--", "sh", "-c", script
    )
    assert "--max-output" in result.stderr and os.path.getsize("run/stdout.txt") == 1 << 20
    assert rows_of("run", "stdout") == [{"a": 1}]


def test_endless_lines_are_kept_and_not_searched():
    result = profctl("record", "-o", "run", "--strict", "--", "sh", "-c", "yes | head -n 20000001")
    assert "over 20 million lines" in result.stderr
    assert os.path.getsize("run/stdout.txt") == 40000002


def test_a_line_too_long_for_memory_loses_no_run():
    command = ["sh", "-c", "head -c 40000000 /dev/zero | tr '\\0' x"]
    result = profctl("record", "-o", "run", "--strict", "--max-memory", "32MiB", "--", *command)
    assert "not searched for results" in result.stderr
    assert [row["name"] for row in rows_of("run", "benchmark")] == ["process"] * 3


def test_tee_shows_the_output_while_the_program_runs():
    command = [PROFCTL, "record", "-o", "run", "--tee", "--", "sh", "-c"]
    with subprocess.Popen(
        [*command, "echo out; echo err >&2; exec sleep 200"],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
    ) as process:
        assert (process.stdout.readline(), process.stderr.readline()) == (b"out\n", b"err\n")
        process.send_signal(signal.SIGTERM)
        process.communicate()
    assert Path("run/stdout.txt").read_text() == "out\n"
