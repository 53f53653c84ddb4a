"""A directory never counts one thing twice."""

import json
import os
import shutil

import pytest
from landmarks import Landmarks
from profiles import make_pprof
from support import (
    PROFCTL,
    jsonl,
    profctl,
    profctl_json,
    read_jsonl,
    report_rows,
    run,
    shared,
    tool,
    write,
)


def directory_of(*names):
    write("run/stderr.txt", "")
    for name in names:
        shutil.copy(shared(f"corpus/{name}"), "run")
    return "run"


def total(*arguments):
    return profctl_json("report", *arguments)["total"]


def test_a_converted_file_counts_once():
    Landmarks().histogram(outer=3, neighbour=2)
    profctl("convert", "run/cpu.hist", "-o", "run/a.pb.gz")
    shutil.copy("run/cpu.hist", "run/cpu.copy")
    result = profctl("report", "run", "--strict")
    assert result.stdout.startswith("5 samples\n 60.00%        3 app:outer\n")
    assert "a.pb.gz: repeats" in result.stderr and "cpu.hist: repeats" in result.stderr


def test_what_ingest_wrote_for_an_earlier_run_is_not_counted():
    program = Landmarks()
    program.histogram(outer=3)
    profctl("ingest", "run", "-o", "run/all.pb.gz")
    program.histogram(neighbour=2)
    assert report_rows("run", "--strict") == {"neighbour": 2}


def test_separate_recordings_add_up_and_doubtful_ones_warn():
    write("run/a.folded", "main;f 3\n")
    write("run/b.folded", "main;g 3\n")
    assert total("run", "--strict") == 6
    Landmarks().histogram(outer=4)
    assert (
        "name the files to read as operands"
        in profctl("report", "run", "--strict", status=3).stderr
    )


def test_heaptrack_in_three_forms():
    run = directory_of(*(f"heaptrack/wordfreq.{form}" for form in ("zst", "txt", "folded")))
    assert total(run, "--strict") == 197760
    assert profctl_json("check", run, "--max", "allocations=4012")["checks"][0]["value"] == 4012


def test_only_the_last_of_cumulative_heap_dumps_counts():
    for number, count in ((1, 2), (2, 5)):
        counts = f"1: 8 [{count}: {8 * count}]"
        write(
            f"run/app.000{number}.heap",
            f"heap profile: {counts} @ heapprofile\n{counts} @ 0x1010\n\n"
            "MAPPED_LIBRARIES:\n1000-2000 rwxp 0 00:00 0\n",
        )
    assert total("run", "--sample-type", "alloc_objects") == 5
    assert profctl_json("check", "run", "--max", "allocations=9")["checks"][0]["value"] == 5


def test_a_copied_trace_and_an_echoed_row_count_once():
    row = jsonl({"event": "bench_end", "name": "a", "median_ns": 10})
    for name in ("stdout.txt", "bench.jsonl"):
        write(f"run/{name}", row)
    for name in ("allocations.jsonl", "backup.jsonl"):
        write(f"run/{name}", jsonl({"kind": "alloc", "len": 8}))
    checks = profctl_json("check", "run", "--max", "a:time=10", "--max", "allocations=1")["checks"]
    assert [check["value"] for check in checks] == [10, 1]
    # A median is the same however often its row counts; the number of samples is not.
    rows = profctl_json("diff", "run", "run")["benchmarks"]
    assert [row["new_samples"] for row in rows if row["name"] == "a"] == [1]
    profctl("ingest", "run")
    assert [line["kind"] for line in read_jsonl("run/structured.jsonl")] == ["stdout", "bench"] + [
        "allocations"
    ] * 5


def test_a_filtered_copy_never_stands_in_for_its_recording():
    Landmarks().histogram(outer=3, neighbour=2)
    for flag in ("--focus=outer", "--hide=outer", "--max-nodes=1"):
        profctl("convert", "run/cpu.hist", flag, "-o", "run/a.pb.gz")
        assert report_rows("run", "--no-symbolize") == {"?": 5}


def test_folded_stacks_do_not_win_by_their_words_for_no_name():
    write("run/cpu.hist", "pid 7\nsamples 10\n1010 9\n1020 1\n")
    write("run/cpu.maps", "1000-2000 rwxp 00000000 00:00 0\n")
    for word in ("app:?", "[unknown]", "other"):
        write("run/a.folded", f"{word} 10\n")
        assert "a.folded: repeats what cpu.hist" in profctl("report", "run").stderr


def test_skipped_structured_rows_are_named():
    write("runs/b.folded", "main 2\n")
    profctl("convert", write("a.folded", "main 3\n"), "-o", "runs/monday.jsonl")
    result = profctl("report", "runs", "--strict")
    assert result.stdout.startswith("2 samples") and "monday.jsonl: profctl wrote" in result.stderr


def test_conversions_of_one_recording_count_once():
    source = write("run/a.folded", "main;f 3\n")
    profctl("convert", source, "-o", "run/b.pb.gz")
    profctl("convert", source, "-o", "run/c.pb.gz", "--sample-type=samples")
    profctl("convert", "run/c.pb.gz", "-o", "run/d.pb.gz", "--hide=f")
    assert report_rows("run", "--strict") == {"f": 3}
    source.unlink()
    assert report_rows("run", "--strict") == {"f": 3}


def test_a_merge_with_absent_files_is_not_left_out_in_silence():
    profctl(
        "convert", write("run/a.folded", "m;f 3\n"), write("b", "m;g 4\n"), "-o", "run/all.pb.gz"
    )
    assert "files that are not here" in profctl("report", "run", "--strict", status=3).stderr
    shutil.copy("b", "run/b.folded")
    assert report_rows("run", "--strict") == {"f": 3, "g": 4}


DOUBT = "may or may not be the same"


def go_result(allocations, extra=""):
    return f"BenchmarkParse-8\t1000\t12 ns/op\t{allocations} allocs/op{extra}\n"


def test_results_with_equal_times_and_other_allocations_both_count():
    write("run/a.txt", go_result(2))
    write("run/b.txt", go_result(50))
    result = profctl("check", "run", "--max", "*:allocations=2", "--json", status=1)
    assert json.loads(result.stdout)["checks"][0]["value"] == 26 and DOUBT in result.stderr


def test_a_result_file_does_not_hide_a_metric_of_its_echo():
    write("run/result.txt", go_result(2))
    write("run/stdout.txt", go_result(2, "\t7 retries/op"))
    checks = profctl_json("check", "run", "--max", "*:retries/op=9", "--strict")["checks"]
    assert [check["value"] for check in checks] == [7]


@pytest.mark.parametrize(
    ("folded", "expected"),
    [
        ("app;main;parse(int) 4\napp;main 2\n", {"parse": 4, "main": 2}),
        ("main;parse 2\nmain 4\n", {"parse": 6, "main": 6}),
        ("main;flush 6\n", {"parse": 4, "main": 2, "flush": 6}),
    ],
    ids=["equal functions", "equal names", "equal totals"],
)
def test_two_formats_are_one_recording_only_function_by_function(folded, expected):
    write("run/b.folded", folded)
    make_pprof("run/a.pb", [("main;parse", 4), ("main", 2)], ["samples/count"])
    assert report_rows("run") == expected
    assert (DOUBT in profctl("report", "run").stderr) == (sum(expected.values()) == 12)


def test_evidence_is_found_among_many_files_with_its_total():
    write("run/000.folded", "main;f 1\nmain;g 2\n")
    for number in range(1, 200):
        write(f"run/{number:03}.folded", f"main;h{number} 3\n")
    write("run/999.folded", "main;g 2\nmain;f 1\n")
    assert total("run", "--strict") == 200 * 3


def test_equal_bytes_are_the_evidence_for_a_copy():
    write("run/a.folded", "main;f 3\n")
    write("run/b.folded", "main;f 3\n")
    assert "(equal bytes)" in profctl("report", "run", "--strict").stderr and total("run") == 3


def test_profiles_of_one_second_with_equal_totals_and_other_functions_both_count():
    make_pprof("run/a.pb", [("main;parse", 4)], time_ns=10**18)
    make_pprof("run/b.pb", [("main;emit", 4)], time_ns=10**18 + 1000)
    assert report_rows("run") == {"parse": 4, "emit": 4}


def test_results_of_one_format_that_differ_in_the_last_digit_both_count():
    for name, ns in ("a", 1000), ("b", 1001):
        write(f"run/{name}.txt", f"BenchmarkParse-8\t1000\t{ns} ns/op\n")
    assert profctl_json("check", "run", "--max", "*:time=2us")["checks"][0]["value"] == 1000.5


def test_a_listing_that_fails_is_not_taken_for_the_whole():
    write("run/cpu.folded", "main 1\n")
    # The second call for each listing fails. The leak checker cannot work under a tracer.
    strace = [tool("strace"), "-o", "trace.txt", "--inject=getdents64:error=EIO:when=2+2"]
    environment = os.environ | {"ASAN_OPTIONS": "exitcode=99:detect_leaks=0"}
    result = run(*strace, PROFCTL, "report", "run", status=3, env=environment)
    assert "run: cannot list: Input/output error" in result.stderr
