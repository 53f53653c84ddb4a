"""A recorded run keeps all that `report` needs, and says which files are its own."""

import gzip
import json
import shutil
from pathlib import Path

import pytest
from recording import home, stage  # noqa: F401
from support import ROOT, profctl, profctl_json, read_jsonl, report_rows, run, tool, write

# ruff: noqa: F811

PHASES = """
#include <stdlib.h>
#include <time.h>
#include <unistd.h>
static inline __attribute__((always_inline)) void spin(void) { for (volatile int i = 0; i < 1000000; i++); }
static __attribute__((noinline)) void early(void) { while (clock() < 100000) spin(); }
static __attribute__((noinline)) void late(void) { while (clock() < 200000) spin(); }
int main(void) { early(); usleep(500000); late(); return 0; }
"""
DEEP = """
#include <stdlib.h>
void *volatile kept;
volatile int sink;
__attribute__((noinline)) void down(int n) { if (n) down(n - 1); else kept = malloc(123456); sink++; }
int main(int count, char **words) { down(atoi(words[1])); return 0; }
"""


def build(source, *flags):
    run(tool("gcc"), "-O1", "-g", *flags, write("app.c", source), "-o", "app")
    return Path("app").absolute()


def stacks(*arguments):
    return [trace["stack"] for trace in profctl_json("report", *arguments, "--traces")["traces"]]


@pytest.mark.parametrize("flags", [[], ["--timer"], ["--events"]])
def test_times_symbols_and_addresses_survive_every_form(stage, flags):
    program = build(PHASES)
    stage.record("--cpu", *flags, "--", program)
    profctl("db", "add", "store", "run/cpu.pb.gz")
    shutil.move(program, "moved")
    for form in "run", "run/cpu.pb.gz", "run/structured.jsonl", "store":
        assert "spin" in report_rows(form)
        physical = report_rows(form, "--no-inline")
        assert {"early", "late"} <= set(physical) and "spin" not in physical
        # The first phase cannot end after the second has begun, however slow the machine is.
        assert "late" not in report_rows(form, "--no-inline", "--until", "+0.55s")
        assert report_rows(form, "--no-inline", "--since", "+0.55s")["late"] == physical["late"]
    rows = [name.split() for name in report_rows("run", "--no-inline", "--by", "address")]
    addresses = [row[0] for row in rows if row[1] == "late"]
    assert set(run(tool("addr2line"), "-fie", "moved", *addresses).stdout.split()) >= {"late"}


def test_a_debug_file_names_a_stripped_recording_later(stage):
    program = build(PHASES, "-Wl,--build-id=0xabcdef0123456789")
    Path("debug/.build-id/ab").mkdir(parents=True)
    run(tool("objcopy"), "--only-keep-debug", program, "debug/.build-id/ab/cdef0123456789.debug")
    run(tool("strip"), program)
    stage.record("--cpu", "--", program)
    assert "late" not in report_rows("run", "--no-inline")
    for form in "run", "run/structured.jsonl":
        assert "late" in report_rows(form, "--no-inline", "--debug-dir", "debug")


@pytest.mark.parametrize(
    "tables", ["-fasynchronous-unwind-tables", "-fno-asynchronous-unwind-tables"]
)
def test_a_heap_stack_is_whole_or_says_that_it_is_cut(stage, tables):
    program = build(DEEP, "-fomit-frame-pointer", tables)
    stage.record("--alloc", "--", program, "2")
    [stack] = stacks("run")
    assert stack[:4] == ["down"] * 3 + ["main"] and stack[-1] == "_start"
    stage.record("--force", "--alloc", "--", program, "1000")
    assert stacks("run") == [["down"] * 256 + ["[truncated]"]]


def test_a_copy_that_ends_early_has_a_truncated_root(stage):
    result = stage.record("--cpu", "--stack-bytes", "8", "--", build(PHASES))
    if "timer" in result.stderr:
        pytest.skip("perf_event_open is denied here")
    assert {stack[-1] for stack in stacks("run") if "spin" in stack} == {"[truncated]"}


def test_profiles_of_one_run_cover_one_stretch_of_time(stage):
    stage.record("--cpu", "--alloc", "--events", "--", "sh", "-c", str(build(PHASES)))
    [line] = read_jsonl("run/record.jsonl")
    assert {"name": "events.parquet", "role": "repeated", "of": "cpu.pb.gz"} in line["files"]
    profctl("convert", "run", "--strict", "-o", "all.pb.gz")
    header = json.loads(profctl("convert", "all.pb.gz", "--to", "jsonl").stdout.splitlines()[0])
    assert header["row"]["duration_ns"] == pytest.approx(line["time_ns"], rel=0.2)


@pytest.mark.parametrize("script", ["true", "kill -9 $$"])
def test_the_heap_lasts_as_long_as_its_program(stage, script):
    stage.record("--cpu", "--alloc", "--", "sh", "-c", script, status=None)
    [line] = read_jsonl("run/record.jsonl")
    header = profctl("convert", "run/heap.pb.gz", "--to", "jsonl").stdout.splitlines()[0]
    assert json.loads(header)["row"]["duration_ns"] == line["time_ns"]


def test_traces_of_unequal_numbers_of_runs_are_compared_for_one_run(stage):
    for runs in "2", "4":
        stage.record("--events", "--runs", runs, "--", "true")
        shutil.move("run", f"run{runs}")
    rows = profctl_json("diff", "run2", "run4", "--sample-type", "process_exit")["functions"]
    assert [sum(row[side] for row in rows) for side in ("base", "new")] == [1, 1]


def test_a_trace_beside_a_profile_is_no_second_run(stage):
    stage.record("--cpu", "--events", "--", "true")
    shutil.move("run", "base")
    stage.record("--cpu", "--events", "--", build(PHASES))
    for form in "", "/structured.jsonl":
        result = profctl_json("check", f"run{form}", "--baseline", f"base{form}", status=1)
        growth = result["growth"][0]
        alone = report_rows("run/cpu.pb.gz", "--sample-type", growth["sample_type"])
        assert growth["functions"][0]["new"] == max(alone.values())


def test_a_result_of_the_earlier_run_does_not_pass_for_the_new_one(stage):
    writes = ["sh", "-c", """echo '{"alloc_bytes":64}' >run/bench.jsonl"""]
    for _ in range(2):
        stage.record("--force", "--", *writes)
        profctl("check", "run", "--require-witness", "--strict")
    assert "bench.jsonl: is left over" in stage.record("--force", "--", "true").stderr
    profctl("check", "run", "--require-witness", status=1)
    write("run/bench.jsonl", '{"alloc_bytes":65}\n')
    profctl("check", "run", "--require-witness", "--strict")


def test_a_run_of_the_first_release_opens_the_same():
    """The expected totals are pprof's for cpu.pb.gz and DuckDB's for events.parquet."""
    old = ROOT / "testdata/formats/run-v1"
    known = json.loads((old.parent / "run-v1.json").read_text())
    samples = ("--sample-type", "samples", "--strict")
    assert profctl_json("report", old, *samples)["total"] == known["samples"]
    assert profctl_json("report", old, *samples, "--since", "+0s")["total"] == known["samples"]
    assert profctl_json("report", old, "--sample-type=page_fault")["total"] == known["faults"]


def test_no_samples_never_passes_for_an_empty_profile(stage):
    stage.record("--cpu", "--events", "--no-samples", "--", build(PHASES))
    kinds = {line["kind"] for line in read_jsonl("run/structured.jsonl")}
    assert kinds == {"benchmark", "profile"}
    assert "--no-samples" in profctl("report", "run/structured.jsonl", status=3).stderr
    assert "--no-samples" in profctl("diff", "run", "run/structured.jsonl").stderr
    profctl("check", "run/structured.jsonl", "--max", "process:time=1000s", "--strict")
    profctl("ingest", "run")
    profctl("ingest", "run/structured.jsonl", "--no-samples", "-o", "small.jsonl")
    assert {line["kind"] for line in read_jsonl("small.jsonl")} == kinds
    profctl(
        "ingest", "run/structured.jsonl", "--no-samples", "-o", "run/structured.jsonl", status=2
    )


@pytest.mark.parametrize("command", ["ingest", "convert"])
def test_jsonl_is_compressed_by_its_name(command):
    write("a.folded", "".join(f"main;f{number} 1\n" for number in range(5000)))
    for name in "out.jsonl", "out.jsonl.gz", "out.jsonl.zst":
        profctl(command, "a.folded", "-o", name)
    plain = Path("out.jsonl").read_text()
    assert gzip.decompress(Path("out.jsonl.gz").read_bytes()).decode() == plain
    assert run(tool("zstd"), "-dc", "out.jsonl.zst").stdout == plain
    write("kept/structured.jsonl.zst", Path("out.jsonl.zst").read_bytes())
    assert profctl_json("report", "kept")["total"] == 5000


def test_a_large_output_names_the_flag():
    write("a.folded", "".join(f"{'x' * 50000};f{number} 1\n" for number in range(1010)))
    assert "--no-samples" in profctl("ingest", "a.folded").stderr
    assert profctl("ingest", "a.folded", "--no-samples").stderr == ""
