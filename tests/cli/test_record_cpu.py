"""`record --cpu`, on programs with known answers."""

import gzip
import json
import os
from pathlib import Path

import pytest
from recording import each_user, home, stage, trace  # noqa: F401
from support import profctl, profctl_json, report_rows, write

# ruff: noqa: F811

STEPS = "25000000"
DENIALS = pytest.mark.parametrize("denied", [None, "perf_event_open"])


def samples(path="run", column="cum"):
    return report_rows(path, "--sample-type", "samples", column=column)


def total(path):
    return profctl_json("report", path, "--sample-type", "samples")["total"]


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
        "#include <time.h>\n"
        "int main() { struct timespec t; for (int i = 0; i < 2000000; i++) clock_gettime(1, &t); }",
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
