"""The facts that ../shared/corpus/README.md states about the output of real harnesses."""

import shutil

import pytest
from benchmarks import Ingested, compared, failures, gate
from pytest import approx
from support import profctl, profctl_json, shared, write

MAP = "BM_Map<int, long>"
GBENCH = ["BM_Hash/1", "BM_Hash/16", "BM_Lcg/real_time", MAP]
GO = ["BenchmarkBuild-2", "BenchmarkConcat/n=10-2", "BenchmarkConcat/n=100-2", "BenchmarkHash-2"]


def corpus(name):
    return shared(f"corpus/{name}")


@pytest.mark.parametrize(
    "file, count, samples, name, median, failed",
    [
        ("gbench/aborted.csv", 2, 1, "BM_Hash/1", 7347.52, []),
        ("gbench/aggregates-only.json", 4, 1, "BM_Hash/1", 4086.652, []),
        ("gbench/base.json", 4, 10, "BM_Hash/1", 1315.935, []),
        ("gbench/chatty-stdout.txt", 2, 1, "BM_Hash/1", 7104.366, []),
        ("gbench/console-reps-color.txt", 4, 3, "BM_Hash/1", 4761, []),
        ("gbench/console.txt", 8, 1, "BM_Hash/1", 5546, ["Edge_Errored"]),
        ("gbench/counters.csv", 1, 3, MAP, 209262, []),
        ("gbench/edge.json", 4, 1, "Edge_Fill/4096", 454.91, ["Edge_Errored"]),
        ("gbench/noisy-base.json", 4, 10, "BM_Hash/1", 1681.406, []),
        ("gbench/results.csv", 6, 1, "BM_Hash/1", 4174.5, ["Edge_Errored"]),
        ("gbench/single.json", 4, 1, "BM_Hash/1", 7594.476, []),
        ("go/base.txt", 4, 10, GO[0], 710.3, []),
        ("go/events.jsonl", 5, 3, GO[0], 3586, ["BenchmarkFailing"]),
        ("go/mixed-verbose.txt", 5, 1, GO[0], 2166, ["BenchmarkFailing"]),
        ("go/mixed.txt", 5, 1, GO[0], 3480, ["BenchmarkFailing"]),
        ("go/mixed.txt", 5, 1, "BenchmarkChatty-2", 13.37, ["BenchmarkFailing"]),
        ("go/noisy-base.txt", 4, 10, GO[0], 1150.5, []),
        ("rust/bench.jsonl", 3, 1, "benches::add", 1.454, []),
        ("rust/bench.txt", 3, 1, "benches::add", 3.32, []),
        ("rust/bench.txt", 3, 1, "benches::sort_10k", 278236.6, []),
        ("hyperfine/failing.json", 2, 5, "fails", 6010126.74, ["fails"]),
        ("hyperfine/one-run.json", 1, 1, "./wordfreq 2", 12627366, []),
        ("hyperfine/scan.csv", 3, 1, "./wordfreq 2", 5984227, []),
        ("hyperfine/scan.json", 3, 10, "./wordfreq 2", 5984227, []),
        ("hyperfine/scan.txt", 3, 1, "./wordfreq 2", 6e6, []),
    ],
)
def test_times(file, count, samples, name, median, failed):
    """Alone, and in the middle of a log."""
    log = b"starting: 3 suites, {one} at a time\n" + corpus(file).read_bytes() + b"\nall done\n"
    for operand in (corpus(file), write("run/stdout.txt", log).parent):
        run = Ingested(operand, "--strict")
        assert [len(values) for values in run.metric("time").values()] == [samples] * count
        assert run.metric("time", "median")[name] == approx(median, abs=0.00051)
        assert list(run.failed) == failed


@pytest.mark.parametrize(
    "base, new, names, ratios",
    [
        ("gbench/base.json", "gbench/same.json", GBENCH, [1.002, 1.006, 1.010, 1.009]),
        ("gbench/base.json", "gbench/slower.json", GBENCH, [1.194, 1.196, 1.008, 1.192]),
        ("gbench/noisy-base.json", "gbench/noisy-same.json", GBENCH, [0.801, 0.881, 0.892, 0.883]),
        ("go/base.txt", "go/same.txt", GO, [0.978, 0.964, 0.943, 1.004]),
        ("go/base.txt", "go/slower.txt", GO, [1.881, 1.007, 0.985, 1.223]),
        ("go/noisy-base.txt", "go/noisy-same.txt", GO, [0.848, 1.099, 1.360, 1.035]),
    ],
)
def test_ratios(base, new, names, ratios):
    rows = compared(corpus(base), corpus(new))
    assert [1 + rows[name, "time"]["change"] for name in names] == approx(ratios, abs=0.00051)
    if "same" in new:
        assert all(
            rows[name, "allocations"]["base"] == rows[name, "allocations"]["new"] for name in names
        )


@pytest.mark.parametrize(
    "files, changed",
    [
        (
            "gbench/{}.json",
            {("BM_Hash/1", "time"), ("BM_Hash/16", "time"), (MAP, "time"), (MAP, "allocations")},
        ),
        (
            "go/{}.txt",
            {(GO[3], "time"), (GO[0], "time"), (GO[0], "allocations"), (GO[0], "allocated_bytes")},
        ),
    ],
)
def test_same_passes_and_slower_fails_on_exactly_what_changed(files, changed):
    base, same, slower = (corpus(files.format(name)) for name in ("base", "same", "slower"))
    assert {check["verdict"] for check in gate(same, base).values()} == {"unchanged"}
    assert failures(gate(slower, base, status=1)) == dict.fromkeys(changed, "regressed")
    gate(base, slower)


@pytest.mark.parametrize(
    "metric, base, slower", [("allocations", 1, 7), ("allocated_bytes", 416, 1016)]
)
def test_go_allocations(metric, base, slower):
    row = compared(corpus("go/base.txt"), corpus("go/slower.txt"))[GO[0], metric]
    assert (row["base"], row["new"], row["package"]) == (base, slower, "example.com/textkit")


def test_cpu_time_clears_identical_code_on_a_busy_machine():
    pair = corpus("gbench/noisy-base.json"), corpus("gbench/noisy-same.json")
    for checks in (gate(*pair), gate(*reversed(pair))):
        assert [checks[name, "time"]["judged_by"] for name in GBENCH] == ["cpu_time"] * 4


def test_without_cpu_time_a_failure_points_at_the_scatter():
    checks = gate(corpus("go/noisy-same.txt"), corpus("go/noisy-base.txt"), status=1)
    assert list(failures(checks)) == [(GO[2], "time")]
    assert "may have been busy" in checks[GO[2], "time"]["message"]
    checks = gate(corpus("go/slower.txt"), corpus("go/base.txt"), status=1)
    assert "may have been busy" not in checks[GO[3], "time"]["message"]


def test_go_custom_metrics_and_rates():
    run = Ingested(corpus("go/mixed.txt"))
    assert run.metric("words/op") == {GO[0]: [100]}
    assert run.metric("allocated_bytes")[GO[0]] == [416]
    assert run.metric("bytes_per_second") == {GO[3]: approx([192.06e6])}
    assert run.metric("bytes_per_second", "better") == {GO[3]: "higher"}
    assert run.summary["max_benchmark_allocated_bytes"] == 21080


def test_gbench_allocations_are_rounded_down_and_its_bytes_are_no_witness():
    run = Ingested(corpus("gbench/base.json"))
    assert run.metric("allocations", "median") == dict.fromkeys(GBENCH, 0) | {MAP: 1000}
    assert len(run.metric("total_allocated_bytes")) == 4
    assert run.summary["max_benchmark_allocated_bytes"] is None
    assert Ingested(corpus("gbench/slower.json")).metric("allocations", "median")[MAP] == 1200
    assert Ingested(corpus("gbench/single.json")).metric("allocations") == {}
    checks = gate(corpus("gbench/same.json"), corpus("gbench/base.json"))
    assert {metric for _, metric in checks} == {"time", "allocations"}


@pytest.mark.parametrize("file", ["edge.json", "console.txt"])
def test_gbench_drops_what_is_not_finite_with_a_note(file):
    run = Ingested(corpus(f"gbench/{file}"), "--strict")
    assert run.stderr.count("of Edge_NonFinite is not a finite number") == 3
    assert run.failed == {"Edge_Errored": 'could not open "input.dat"'}
    assert not {"nan", "pinf", "ninf"} & {row.get("metric") for row in run.results}


def test_gbench_console_counters():
    assert Ingested(corpus("gbench/console.txt")).metric("bytes_per_second")[
        "Edge_Fill/64"
    ] == approx([3.98419 * 2**30])
    tabular = Ingested(corpus("gbench/console-reps-color.txt"))
    assert tabular.metric("items_per_second") == {MAP: approx([24.4533e6, 22.9833e6, 24.2218e6])}
    assert (
        tabular.metric("nodes")
        == Ingested(corpus("gbench/counters.csv")).metric("nodes")
        == {MAP: [1000] * 3}
    )


@pytest.mark.parametrize("file, cause", [("killed.json", "cut short"), ("no-match.json", "empty")])
def test_a_lost_result_fails_on_either_side(file, cause):
    lost, whole = corpus(f"gbench/{file}"), corpus("gbench/base.json")
    assert cause in profctl("ingest", lost, "--strict", status=3).stderr
    for pair in ((lost, whole), (whole, lost)):
        checks = gate(*pair, flags=["--allow-missing"], status=1)
        assert cause in checks[file, "parse_errors"]["message"]


def test_a_report_that_looks_complete_is_caught_by_what_vanished():
    checks = gate(
        corpus("gbench/aborted.csv"),
        corpus("gbench/single.json"),
        flags=["--allow-inconclusive"],
        status=1,
    )
    assert failures(checks) == {(MAP, "time"): "removed", ("BM_Lcg/real_time", "time"): "removed"}


@pytest.mark.parametrize(
    "file, cpu_ns, faults", [("stat.csv", 67.60e6, 89), ("stat.jsonl", 65898196, 90)]
)
def test_perf_stat(file, cpu_ns, faults):
    run = Ingested(corpus(f"perf/{file}"), "--strict")
    medians = {row["metric"]: row["median"] for row in run.results}
    assert medians == approx({"task-clock": cpu_ns, "cpu_time": cpu_ns, "page-faults": faults})
    assert "cycles is <not supported>" in run.stderr


def tracy_rows(file):
    return Ingested(corpus(f"tracy/{file}"), "--strict").rows("tracy_summary")


def test_tracy():
    zones, events, own = (
        {row["name"]: row for row in tracy_rows(f"{name}.csv")}
        for name in ("zones", "events", "zones-self")
    )
    assert len(zones) == len(own) == 5 and sum(row["count"] for row in events.values()) == 125
    assert (zones["draw, sorted"]["count"], zones["frame"]["total_ns"]) == (60, 16868060)
    assert all(events[name].items() <= zones[name].items() for name in zones)
    assert (own["render"]["total_ns"], int(own["frame"]["std_ns"])) == (8451343, 1806360)
    assert [row["text"] for row in tracy_rows("messages.csv")] == ["checkpoint, saved"] * 2
    profctl("check", corpus("tracy/zones.csv"), "--max", "draw, sorted:time=34440ns")
    profctl("check", corpus("tracy/zones.csv"), "--max", "draw, sorted:time=34439ns", status=1)


def test_coz():
    rows = Ingested(corpus("coz/pipeline.coz"), "--strict").rows("coz")
    assert {(row["type"], row["name"]) for row in rows if "name" in row} == {
        ("throughput-point", "pipeline.c:19"),
        ("latency-point", "request"),
    }
    for source in (corpus("coz/pipeline.coz"), "out.jsonl"):
        report = profctl_json("report", source)
        (line,) = report["rows"]
        assert report["experiments"] == line["experiments"] == 17
        assert line["name"].endswith("/pipeline.c:5")
    assert "no experiments" in profctl("report", corpus("coz/no-experiments.coz"), status=3).stderr


@pytest.mark.parametrize(
    "forms, count", [(("json", "csv", "txt"), 10), (("json", "txt"), 10), (("csv", "txt"), 1)]
)
def test_the_forms_of_one_hyperfine_run_count_once(forms, count):
    write("run/stderr.txt", "")
    for form in forms:
        shutil.copy(corpus(f"hyperfine/scan.{form}"), "run/stdout.txt" if form == "txt" else "run")
    row = compared("run", "run")["./wordfreq 4", "time"]
    assert (row["new_samples"], row["new"]) == (count, approx(11500338))
