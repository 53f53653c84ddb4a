"""Criterion's console, Catch2, .NET's and JavaScript's harnesses, the forms that any tool can write,
and the newer forms of hyperfine, Tracy and Coz."""

import json
import xml.etree.ElementTree as ET

import pytest
from benchmarks import Ingested, ingest_text, sample
from pytest import approx
from support import jsonl, profctl, profctl_json, write

CATCH2_NAMES = [
    "sum 10 20",
    "sum of every number that is below ten thousand",
    "a_name_without_any_blank_that_is_too_long_for_its_cell",
    "more sums/again/sum 10 20",
    "chatty",
]


def medians(ingested, metric="time"):
    return ingested.metric(metric, "median")


def test_criterion_console():
    read = Ingested(sample("criterion-console"), "--strict")
    long_name = "hash/a name that is long/64"
    assert medians(read) == approx({"count_words": 1002.5, long_name: 0.3125, "sort [1, 2]": 2.5e6})
    assert medians(read, "bytes_per_second") == {long_name: 190.75 * 2**30}
    assert medians(read, "items_per_second") == {"sort [1, 2]": 1e6}


@pytest.mark.parametrize("ending", ["thread 'main' panicked at b.rs:3:5:\n", ""])
def test_a_criterion_benchmark_that_never_ends_is_a_failure(ending):
    warm_up = "Benchmarking {}: Warming up for 3.0000 s\n".format
    read = ingest_text(warm_up("a") + "Benchmarking a: Analyzing\n" + warm_up("b") + ending)
    assert list(read.failed) == ["b"]


def test_a_custom_measurement_is_no_time():
    text = "a   time:   [9.0 cycles 10.0 cycles 11.0 cycles]\ntest b ... bench: 7 cycles/iter (+/- 1)\n"
    read = ingest_text(text, "--strict")
    assert (medians(read), medians(read, "cycles")) == ({}, {"a": 10})
    assert medians(read, "cycles/iter") == {"b": 7}


def means_in_xml(text):
    return [float(mean.get("value")) for mean in ET.fromstring(text).iter("mean")]


def means_on_console(text):
    """The mean opens the first of each two rows of three times."""
    scales = {"ns": 1, "us": 1e3, "ms": 1e6}
    rows = [line.split() for line in text.splitlines()]
    timed = [row for row in rows if len(row) == 6 and all(unit in scales for unit in row[1::2])]
    return [float(row[0]) * scales[row[1]] for row in timed[::2]]


@pytest.mark.parametrize(
    "name, means_of", [("catch2-console", means_on_console), ("catch2-xml", means_in_xml)]
)
def test_catch2(name, means_of):
    expected = dict(zip(CATCH2_NAMES, means_of(sample(name).read_text()), strict=True))
    assert medians(Ingested(sample(name), "--strict")) == approx(expected)


def test_catch2_without_analysis_and_with_failures():
    rows = [f"{'benchmark name':41} samples    iterations          mean", "-" * 79]
    rows += [f"{'slow':45}    5             1         1.5 m printed after it"]
    rows += [f"{'throws':37}Benchmark failed (no luck) ", f"{'crashes':45}    5             9 "]
    read = ingest_text("\n".join(rows) + "\n")
    assert (medians(read), list(read.failed)) == ({"slow": 90e9}, ["throws", "crashes"])
    read = ingest_text(
        '<Catch2TestRun><TestCase name="t"><BenchmarkResults name="a &lt; b">'
        '<failed message="no luck"/></BenchmarkResults><OverallResult success="false"/>'
        "</TestCase></Catch2TestRun>\n"
    )
    assert list(read.failed) == ["a < b", "t"] and read.failed["a < b"] == "no luck"


def test_catch2_after_an_editor_trimmed_its_lines():
    text = sample("catch2-console").read_text().replace("between two benchmarks\n", "")
    trimmed = "".join(line.rstrip() + "\n" for line in text.splitlines())
    expected = dict(zip(CATCH2_NAMES, means_on_console(text), strict=True))
    assert medians(ingest_text(trimmed, "--strict")) == approx(expected)


def test_a_catch2_report_of_tests_alone_is_no_result():
    write("run/tests.xml", '<Catch2TestRun name="t">\n<TestCase name="a"/>\n</Catch2TestRun>\n')
    assert Ingested("run", "--strict").lines == []


def test_benchmarkdotnet():
    name = "Books.Shelf.Find(Size: 64)"
    read = Ingested(sample("benchmarkdotnet"), "--strict")
    assert read.metric("time") == {
        name: [61.5, 60, 64.5],
        f"{name}/job=.NET 6.0 [Size=64]": [81, 80.5, 84.5],
    }
    assert medians(read, "allocated_bytes") == {name: 24}
    brief = {"Type": "T", "Method": "M", "Parameters": "n=1", "Statistics": {"Median": 5}}
    read = ingest_text(json.dumps({"Benchmarks": [brief, {"Method": "F", "Statistics": None}]}))
    assert (medians(read), list(read.failed)) == ({"T.M(n=1)": 5}, ["F"])


def test_vitest():
    (file,) = json.loads(sample("vitest").read_text())["files"]
    (group,) = file["groups"]
    expected = {
        f"{group['fullName']} > {b['name']}": b["median"] * 1e6 for b in group["benchmarks"]
    }
    assert medians(Ingested(sample("vitest"), "--strict")) == approx(expected)
    group["benchmarks"] = [{"name": "a", "samples": [1, 3]}, {"name": "b", "samples": []}]
    read = ingest_text(json.dumps({"files": [file]}))
    assert list(read.metric("time").values()) == [[1e6, 3e6]]
    assert list(read.failed) == [f"{group['fullName']} > b"]


def test_benchmark_js():
    read = Ingested(sample("benchmark-js"), "--strict")
    assert medians(read) == {"parse": 800, "grid 3 x 3": 16e6}
    assert medians(read, "ops_per_second") == {"parse": 1250000, "grid 3 x 3": 62.5}


def facts(read):
    return [(row["name"], row["metric"], row["median"], row["better"]) for row in read.results]


def test_the_forms_that_any_tool_can_write():
    assert facts(Ingested(sample("bencher"), "--strict")) == [
        ("parse", "time", 88.5, "lower"),
        ("parse", "ops_per_second", 2000, "higher"),
        ("binary", "file-size", 40960, "lower"),
    ]
    assert facts(Ingested(sample("custom-json"), "--strict")) == [
        ("start", "time", 12.5e6, "lower"),
        ("serve", "req/s", 900, "higher"),
        ("idle", "W", 3, "lower"),
    ]
    read = ingest_text('[{"name":"a","unit":"score","value":"7","biggerIsBetter":true},\n'
                       ' {"name":"b","unit":"ns","value":"fast"}]\n')  # fmt: skip
    assert facts(read) == [("a", "score", 7, "higher")] and "input.txt:2:" in read.stderr


def test_hyperfine_2():
    def measured(seconds, code=0):
        times = {"time_wall_clock": seconds, "time_cpu": seconds / 2}
        values = {key: {"value": value, "unit": "second"} for key, value in times.items()}
        return values | {"instructions": {"value": 900}, "exit_code": code}

    results = [{"command": "./a", "name": "a", "measurements": [measured(2), measured(4)]}]
    results += [{"command": "./b", "measurements": [measured(1, code=2)]}]
    read = ingest_text(json.dumps({"schema_version": 2, "results": results}, indent=2), "--strict")
    assert read.metric("time") == {"a": [2e9, 4e9], "./b": [1e9]}
    assert read.metric("cpu_time")["a"] == [1e9, 2e9]
    assert read.metric("instructions")["a"] == [900, 900]
    assert read.failed == {"./b": "it exited with status 2"}


def test_tracy_gpu_zones_and_plots():
    gpu = "name,src_file,Time from start of program,GPU execution time\n"
    gpu += "blur, wide,a.cc,10,200\nblur, wide,a.cc,900,400\n"
    (zone,) = ingest_text(gpu, "--strict").rows("tracy_summary")
    assert (zone["name"], zone["count"], zone["mean_ns"]) == ("blur, wide", 2, 300)
    events = "name,src_file,src_line,ns_since_start,exec_time_ns,thread,value\n"
    events += "step,a.cc,14,1000,4000,1,\nawake, now,,,5000,,,96.500000\n"
    plot, zone = ingest_text(events, "--strict").rows("tracy_summary")
    assert plot == {"kind": "plot", "name": "awake, now", "time_ns": 5000, "value": 96.5}
    assert (zone["name"], zone["mean_ns"]) == ("step", 4000)


def test_coz_json_lines_and_a_duration_that_wrapped():
    rows = [{"type": "startup", "time": 1}]
    for speedup, duration in ((0, 1000), (0.5, 800), (1, 600), (0.9, 2**64 - 5)):
        rows += [
            {"selected": "a.c:1", "speedup": speedup, "duration": duration, "type": "experiment"}
        ]
        rows += [{"type": "throughput-point", "name": "main.c:3", "delta": 10}]
    path = write("profile.coz", jsonl(*rows))
    assert Ingested(path, "--strict").rows("coz") == rows
    result = profctl("report", path, "--json")
    assert json.loads(result.stdout)["rows"][0]["slope"] == approx(0.4)
    assert "warning" in result.stderr and "wrapped" in result.stderr


def test_a_log_that_starts_like_coz_keeps_its_rows():
    path = write("log.jsonl", jsonl({"type": "startup", "time": 1}, {"type": "request"}))
    assert profctl_json("formats", path)["files"][0]["format"] == "jsonl"
