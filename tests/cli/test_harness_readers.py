"""Each harness's reader, on samples of our own. Python's parsers supply the expected values."""

import csv
import json
import shutil
import sys
from pathlib import Path

import pytest
from benchmarks import Ingested, compared, gbench_file, ingest_text, sample
from pytest import approx
from support import SAVED_AS, jsonl, module, profctl, profctl_json, run, tool, write

TEXT_FORMATS = [
    "gbench-json", "gbench-csv", "gbench-console", "go-test", "go-test-json", "libtest", "libtest-json",
    "hyperfine-json", "hyperfine-csv", "hyperfine-console", "jmh", "pytest-benchmark", "perf-stat",
    "perf-stat-json", "tracy-csv", "coz", "criterion-console", "catch2-console", "catch2-xml",
    "benchmarkdotnet", "vitest", "benchmark-js", "bencher", "custom-json",
]  # fmt: skip
INSERT = "BM_Insert<int, long>"


def text_of(format_name):
    return sample(format_name).read_text()


def made_rows(run):
    """The rows that profctl made, as opposed to copied."""
    return [line["row"] for line in run.lines if "line" not in line]


@pytest.mark.parametrize("format_name", TEXT_FORMATS)
def test_a_sample_is_found_by_content_however_it_arrives(format_name):
    text = text_of(format_name)
    assert format_name in profctl("formats", write("input.txt", text)).stdout.split()
    expected = made_rows(ingest_text(text, "--strict"))
    assert expected
    log = "+ make bench\n[100%] Built target bench, 0 errors\n" + text + "Done in 3 s.\n"
    for form in (log, SAVED_AS["utf16le"](text), SAVED_AS["timestamps"](log)):
        assert made_rows(ingest_text(form, "--strict")) == expected


def test_one_log_holds_several_harnesses():
    names = [
        "gbench-json",
        "hyperfine-csv",
        "go-test",
        "tracy-csv",
        "libtest",
        "jmh",
        "perf-stat",
        "pytest-benchmark",
        "coz",
    ]
    apart = [row for name in names for row in made_rows(Ingested(sample(name)))]
    write("run/stdout.txt", "".join(f"== {name} ==\n{text_of(name)}\n" for name in names))
    together = made_rows(Ingested("run", "--strict"))
    assert sorted(together, key=json.dumps) == sorted(apart, key=json.dumps)


@pytest.mark.parametrize(
    "format_name, last",
    [
        ("gbench-json", '"cpu_time"'), ("gbench-csv", ",us,"), ("gbench-console", " us  "),
        ("go-test", " ns/op"), ("go-test-json", " ns/op"), ("libtest", " ns/iter"),
        ("libtest-json", '"deviation"'), ("hyperfine-json", '"times"'), ("hyperfine-csv", ","),
        ("hyperfine-console", "System"), ("jmh", '"rawDataHistogram"'), ("pytest-benchmark", '"data"'),
        ("perf-stat", ",100.00"), ("perf-stat-json", '"event"'), ("tracy-csv", ",500"),
        ("coz", "\tdelta"), ("catch2-xml", "<mean"), ("benchmarkdotnet", '"Median"'),
        ("benchmark-js", " ops/sec"), ("bencher", '"value"'), ("custom-json", '"value"'),
    ],
)  # fmt: skip
def test_a_cut_in_the_last_result_is_named_and_the_rest_is_kept(format_name, last):
    text = text_of(format_name)
    cut = ingest_text(text[: text.rindex(last)])
    assert "cut short" in cut.stderr and cut.rows("damage")
    assert len(made_rows(cut)) > 1


@pytest.mark.parametrize("format_name", ["gbench-console", "go-test", "libtest", "tracy-csv"])
def test_a_missing_last_line_end_is_only_a_note(format_name):
    run = ingest_text(text_of(format_name).rstrip(), "--strict")
    assert "may be cut" in run.stderr and made_rows(run) == made_rows(Ingested(sample(format_name)))


@pytest.mark.parametrize(
    "format_name, old, new",
    [
        ("gbench-json", '"aggregate"', '"summary"'),
        ("gbench-csv", ",us,", ",parsec,"),
        ("libtest-json", '"median"', '"mean"'),
        ("hyperfine-csv", "seq 1000", '"seq\n1000"'),
        ("hyperfine-csv", "seq 1000", ""),
        ("jmh", "ops/ms", "ops/week/core"),
        ("tracy-csv", "900000", "90 0000"),
    ],
)
def test_a_result_that_cannot_be_understood_is_damage(format_name, old, new):
    run = ingest_text(text_of(format_name).replace(old, new))
    assert "damaged" in run.stderr and run.rows("damage")


def test_half_a_rate_is_no_value():
    run = ingest_text("BM_A   5 ns   5 ns   100 items_per_second=13.8")
    assert "cut short" in run.stderr and run.metric("items_per_second") == {}


def test_gbench_json_and_csv():
    entries = [
        entry
        for entry in json.loads(text_of("gbench-json"))["benchmarks"]
        if entry["name"] == INSERT
    ]
    rows = [
        row for row in csv.DictReader(text_of("gbench-csv").splitlines()) if row["name"] == INSERT
    ]
    for format_name, expected in (("gbench-json", entries), ("gbench-csv", rows)):
        run = Ingested(sample(format_name))
        assert list(run.metric("time")) == ["BM_Fill/4096", INSERT]
        for metric, key, scale in (
            ("time", "real_time", 1000),
            ("cpu_time", "cpu_time", 1000),
            ("items_per_second", "items_per_second", 1),
        ):
            assert run.metric(metric)[INSERT] == approx(
                [float(row[key]) * scale for row in expected]
            )


def test_gbench_aggregates_are_told_from_benchmarks_with_such_names():
    rows = [("BM_Sum", 10, 500), ("BM_Sum", 12, 500), ("BM_Sum_mean", 11, 2), ("BM_Sum_median", 11, 2),
            ("BM_Sum_max", 12, 2), ("BM_Find_mean", 30, 900), ("BM_Find_median", 40, 700)]  # fmt: skip
    text = "".join(f"{name}   {ns} ns   {ns} ns   {count}\n" for name, ns, count in rows)
    assert ingest_text(text).metric("time") == {
        "BM_Sum": [10, 12],
        "BM_Find_mean": [30],
        "BM_Find_median": [40],
    }


def test_gbench_output_between_results_and_values_that_are_not_finite():
    entries = [
        {"name": name, "real_time": 5, "rate": value}
        for name, value in (("a", float("nan")), ("NaN", -float("inf")), ("c", 2))
    ]
    text = gbench_file("x", entries).read_text().replace("    },\n", "    }loading [1/2] {\n,\n")
    run = ingest_text(text, "--strict")
    assert (list(run.metric("time")), run.metric("rate")) == (["a", "NaN", "c"], {"c": [2]})
    assert "rate of a is not a finite number" in run.stderr


def go_events(*pieces):
    return jsonl(
        *(
            {"Time": "2026-01-05T10:00:00Z", "Action": "output", "Package": package, "Output": text}
            for package, text in pieces
        )
    )


def test_go_packages_stay_apart_and_results_survive_the_programs_output():
    plain = "pkg: a\nBenchmarkX-2 \tloading 3 files\nready  100\t 5 ns/op\nok \ta\t1s\npkg: b\nBenchmarkX-2 \t100\t 7 ns/op\n"
    events = go_events(
        ("a", "BenchmarkX-2 \t"),
        ("b", "BenchmarkX-2 \t"),
        ("a", "100\t 5 n"),
        ("a", "s/op\n"),
        ("b", "hello\n"),
        ("b", "100\t 7 ns/op\n"),
    )
    for text in (plain, events):
        rows = ingest_text(text, "--strict").results
        assert [(row["package"], row["name"], row["samples"]) for row in rows] == [
            ("a", "BenchmarkX-2", [5]),
            ("b", "BenchmarkX-2", [7]),
        ]


@pytest.mark.parametrize(
    "ending, name, cause",
    [
        ("BenchmarkY-2 \tpanic: index out of range\nFAIL\ta\t1s\n", "BenchmarkY-2", "panic: index"),
        ("BenchmarkY-2 \tsignal: killed\nFAIL\ta\t1s\n", "BenchmarkY-2", "never finished"),
        ("BenchmarkY-2 \t--- FAIL: BenchmarkY-2\nFAIL\ta\t1s\n", "BenchmarkY-2", "failed"),
        ("BenchmarkY\n", "BenchmarkY", "ends before its result"),
        ("exit status 2\nFAIL\ta\t1s\n", "a", "outside a benchmark"),
    ],
)
def test_go_failures(ending, name, cause):
    failed = ingest_text("goos: linux\npkg: a\nBenchmarkX-2 \t100\t 5 ns/op\n" + ending).failed
    assert list(failed) == [name] and cause in failed[name]


@pytest.mark.parametrize("order", [1, -1])
def test_a_go_package_that_never_ran_its_benchmarks_is_a_failure(order):
    pieces = [
        ("a", "FAIL\ta [build failed]\n"),
        ("b", "pkg: b\nBenchmarkX-2 \t100\t 5 ns/op\nok  \tb\t1s\n"),
    ][::order]
    for text in ("".join(text for _, text in pieces), go_events(*pieces)):
        assert list(ingest_text(text).failed) == ["a"]
    write("run/stdout.txt", "--- FAIL: TestX (0.00s)\nFAIL\ta\t1s\n")
    assert Ingested("run").results == []


def test_libtest():
    run = Ingested(sample("libtest"))
    assert run.metric("time") == {"format": [78.06], "sum": [657591.56]}
    assert run.metric("bytes_per_second") == {"sum": [99e6]}
    events = [json.loads(line) for line in text_of("libtest-json").splitlines()]
    assert Ingested(sample("libtest-json")).metric("time") == {
        e["name"]: [e["median"]] for e in events if e["type"] == "bench"
    }
    run = ingest_text("test a ... FAILED\ntest b ... noise\nbench:  1,200 ns/iter (+/- 3)\n")
    assert (list(run.failed), run.metric("time")) == (["a"], {"b": [1200]})


def test_criterion():
    shutil.copytree(sample("criterion"), "target/criterion")
    shutil.copytree("target/criterion/count_words/new", "target/criterion/count_words/base")
    write("target/criterion/report/index.html", "<html>")
    write("target/CACHEDIR.TAG", "Signature: 0\n")
    for operand in ("target/criterion", "target"):
        run = Ingested(operand, "--strict")
        assert run.metric("time") == {"count words": [20, 22, 21], "hash/sum/64": [32, 40, 64]}
        assert run.metric("bytes_per_second") == {"hash/sum/64": [2e9, 1.6e9, 1e9]}
    write("target/criterion/count_words/new/sample.json", '{"iters":[1,2],"tim')
    text = profctl("check", "target/criterion", "--max", "*:time=1ms", status=1).stdout
    assert "count_words/new" in text and "count words time" not in text


def test_jmh():
    run = Ingested(sample("jmh"), "--strict")
    fill, parse = "words.Words.fill/size=10", "words.Words.parse"
    assert run.metric("time") == {
        fill: [1500, 1250, 1750, 2000],
        parse: [250, 200, 125, 100],
        f"{parse}/mode=sample": [125, 150],
    }
    assert run.metric("ops_per_second") == {parse: [4e6, 5e6, 8e6, 1e7]}
    assert run.metric("allocated_bytes") == {fill: [96] * 4}
    assert (run.metric("gc.time", "median"), run.metric("gc.time", "unit")) == (
        {fill: 2e6},
        {fill: "ns"},
    )


def test_pytest_benchmark_as_the_tool_writes_it():
    module("pytest_benchmark")
    for name in "ab":
        write(
            f"test_{name}.py",
            "def test_sum(benchmark):\n    benchmark.pedantic(sum, [[1]], rounds=3)\n",
        )
    run(sys.executable, "-m", "pytest", "-p", "no:xdist", "--benchmark-json=results.json")
    first, second = json.loads(Path("results.json").read_text())["benchmarks"]
    assert Ingested("results.json", "--strict").metric("time") == {
        "test_sum": approx([seconds * 1e9 for seconds in first["stats"]["data"]]),
        "test_b.py::test_sum": approx([seconds * 1e9 for seconds in second["stats"]["data"]]),
    }


def test_hyperfine_as_the_tool_writes_it():
    name = 'say "a, b"'
    write("run/stdout.txt", "")
    console = run(
        tool("hyperfine"),
        "-N",
        "-i",
        "--runs",
        "3",
        "-n",
        name,
        "true",
        "-n",
        "broken",
        "false",
        "--export-json",
        "run/a.json",
        "--export-csv",
        "run/a.csv",
    )
    write("run/stdout.txt", console.stdout)
    write("run/stderr.txt", console.stderr)
    times = json.loads(Path("run/a.json").read_text())["results"][0]["times"]
    ingested = Ingested("run", "--strict")
    assert [
        row["samples"]
        for row in ingested.results
        if (row["name"], row.get("metric")) == (name, "time")
    ] == [approx([seconds * 1e9 for seconds in times])]
    assert ingested.failed == {"broken": "it exited with status 1"}


def test_a_hyperfine_command_without_a_time_has_failed():
    assert list(ingest_text(text_of("hyperfine-console") + "Benchmark 3: crash\n").failed) == [
        "crash"
    ]


@pytest.mark.parametrize(
    "text, expected",
    [
        ("5,,cpu/event=0x3c,umask=0/,900,100.00,,\n", {"cpu/event=0x3c,umask=0/": [5]}),
        ("7;;faults;1.50%;900;100.00;1.2;K/sec\n", {"faults": [7]}),
        ("7\t\tfaults\t900\t100.00\t\t\n", {"faults": [7]}),
        ("     1.001,3,,faults,9,100.00,,\n     2.002,4,,faults,9,100.00,,\n", {"faults": [7]}),
        ("CPU0,3,,faults,9,100.00,,\nCPU1,4,,faults,9,100.00,,\n", {"faults": [7]}),
        ("# started on x\nCPU0,3,,faults,9,100.00,,\n" * 2, {"faults": [3, 3]}),
        ("2500,ns,duration_time,2500,100.00,,\n", {"time": [2500]}),
        ("1.50,Joules,power/energy-pkg/,900,100.00,,\n", {"power/energy-pkg/": [1.5]}),
    ],
)
def test_perf_stat(text, expected):
    assert {
        row["metric"]: row["samples"] for row in ingest_text(text, "--strict").results
    } == expected


@pytest.mark.parametrize("quote", ["", '"'])
def test_a_tracy_name_may_hold_the_separator(quote):
    name = "map<int, int>::find"
    zone = ingest_text(text_of("tracy-csv").replace(name, quote + name + quote)).rows(
        "tracy_summary"
    )[1]
    assert [zone[key] for key in ("name", "src_file", "src_line", "count", "mean_ns")] == [
        name,
        "index.cc",
        40,
        10,
        500,
    ]
    events = "name,src_file,src_line,ns_since_start,exec_time_ns,thread,value\n"
    events += (
        f"{quote}{name}{quote},a.cc,4,100,10,1,\n{quote}{name}{quote},a.cc,4,200,30,1,key 1, 2\n"
    )
    (zone,) = ingest_text(events, "--strict").rows("tracy_summary")
    assert [zone[key] for key in ("name", "count", "mean_ns", "max_ns")] == [name, 2, 20, 30]


def test_coz_ranks_lines_by_what_their_speed_up_gains():
    rows = profctl_json("report", sample("coz"))["rows"]
    assert [(row["name"], row["slope"]) for row in rows] == [
        ("queue.c:10", approx(0.5)),
        ("log.c:7", approx(0)),
    ]
    assert rows[0]["speedups"][-1] == {"line": 1, "program": 0.5}
    assert profctl("report", sample("coz")).stdout.splitlines()[2].split()[:5] == [
        "+0.50",
        "+50.0%",
        "100%",
        "5",
        "queue.c:10",
    ]


def sample_counts(source):
    return {row["new_samples"] for row in compared(source, source).values()}


@pytest.mark.parametrize(
    "echo, result", [("gbench-console", "gbench-json"), ("go-test", "go-test")]
)
def test_a_result_and_its_echo_count_once(echo, result):
    write("run/stdout.txt", text_of(echo))
    write("run/result", text_of(result))
    assert "stdout.txt: repeats what result holds" in profctl("ingest", "run").stderr
    assert sample_counts("run") == sample_counts("run/structured.jsonl") == {3}
    assert compared("run", "run") == compared("run/result", "run/result")


def test_an_echo_in_one_log_and_a_coarsely_rounded_one_count_once():
    assert sample_counts(write("log", text_of("gbench-console") + text_of("gbench-json"))) == {3}
    gbench_file("run/result.json", [{"name": "BM_Tiny", "real_time": 0.0124, "time_unit": "ms"}])
    write("run/stdout.txt", "BM_Tiny      0.012 ms        0.012 ms      100\n")
    assert sample_counts("run") == {1}
    shutil.move("run/stdout.txt", "run/console.txt")
    assert Ingested("run").metric("time") == {"BM_Tiny": approx([12400])}


def test_an_echoed_row_counts_once_after_ingest():
    for name in ("stdout.txt", "bench.jsonl"):
        write(f"run/{name}", jsonl({"event": "bench_end", "name": "a", "sample_ns": [1, 2, 3]}))
    profctl("ingest", "run")
    assert sample_counts("run") == sample_counts("run/structured.jsonl") == {3}


def test_two_runs_in_one_directory_both_count():
    write("run/stdout.txt", text_of("gbench-console"))
    write("run/other.csv", text_of("gbench-csv"))
    assert sample_counts("run") == {6}


def test_a_go_result_needs_no_tab_and_no_time():
    text = "goos: linux\nBenchmarkSize 1 1234 text-bytes\n"
    assert ingest_text(text).metric("text-bytes") == {"BenchmarkSize": [1234]}


def test_a_go_failure_belongs_to_the_package_that_is_named_after_it():
    text = (
        "pkg: a\nBenchmarkX-2\t10\t5 ns/op\nPASS\nok  \ta\t0.1s\n"
        "--- FAIL: BenchmarkFirst\ngoos: linux\npkg: b\n"
        "BenchmarkPanics-2\t0\tNaN ns/op\npanic: oh\nFAIL\tb\t0.1s\n"
        "--- FAIL: BenchmarkOnly\nFAIL\nFAIL\tc\t0.1s\n"
    )
    failed = {row["name"]: row["package"] for row in ingest_text(text).results if "error" in row}
    assert failed == {"BenchmarkFirst": "b", "BenchmarkPanics-2": "b", "BenchmarkOnly": "c"}


def test_a_go_name_may_follow_an_unfinished_line():
    text = (
        "pkg: a\nstep 12BenchmarkLoud-2   \tstep 12      10\t      9655 ns/op\n"
        "--- BENCH: BenchmarkLoud-2\n    a_test.go:5: BenchmarkLogged\t10\t5 ns/op\n"
        "BenchmarkSkips-2\t       0\tNaN ns/op\n--- BENCH: BenchmarkSkips-2\n"
    )
    found = ingest_text(text, "--strict")
    assert (found.metric("time"), found.failed) == ({"BenchmarkLoud-2": [9655]}, {})


def test_a_libtest_result_may_follow_an_unfinished_line():
    text = "test loud ... step 12bench:       1,234.50 ns/iter (+/- 5.00)\n"
    assert ingest_text(text).metric("time") == {"loud": [1234.5]}
