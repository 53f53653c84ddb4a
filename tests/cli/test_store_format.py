"""The versions of the store's format, which can never change, and the migration between them."""

import shutil
from pathlib import Path

import pytest
from profiles import make_pprof
from store_format import fuzz_input, read_results, read_store
from stores import add, add_time, blocks, files, listed_runs, make_run, times
from support import ROOT, jsonl, profctl, profctl_json, report_rows, write

SAMPLE = ROOT / "testdata/formats/store-v1"
SAMPLE_2 = ROOT / "testdata/formats/store-v2"
DAY_NS = 86400 * 10**9
START_NS = 1767225600 * 10**9


def make_sample(store):
    """What the sample was made from. It uses every kind of section."""
    types = ["samples/count", "cpu/nanoseconds"]
    samples = [
        ("main;run+parse:7", [3, 30], {"span_id": "a1"}),
        ("main;emit", [1, 10], {"size": 64}),
    ]
    make_pprof(f"{make_run('run', 100, 4096)}/cpu.pb", samples, types, period=10)
    write(
        "run/bench.jsonl",
        jsonl({"event": "bench_end", "name": "b", "median_ns": 5, "alloc_bytes": 96}),
    )
    add(store, "run", time="2025-12-01")
    add(store, "run", time="2026-01-01", branch="main", service="api")
    write("app.hist", "pid 1\nsamples 5\n2010 3\n1010 2\n")
    write("perf-1.map", "1000 100 first\n2000 100 second\n")
    write("app.maps", "1000-4000 rwxp 0 00:00 0\n")
    add(store, "app.hist", time="2026-01-02", service="jit")
    frames = [{"functionName": name, "url": "", "lineNumber": 0} for name in ("(root)", "tick")]
    nodes = [{"id": 1, "callFrame": frames[0], "children": [2]}, {"id": 2, "callFrame": frames[1]}]
    timed = {"nodes": nodes, "startTime": 0, "endTime": 3000}
    write("a.cpuprofile", jsonl(timed | {"samples": [2, 2, 2], "timeDeltas": [0, 1000, 1000]}))
    add(store, "a.cpuprofile", time="2026-01-03", service="node")
    profctl("db", "compact", store, "--keep=2026-01-01")
    add(store, "run/cpu.pb", time="2026-01-04", branch="topic", service="api")


def make_sample_2(store):
    """The same runs, with what version 2 adds: a key, an edited label and a removed run."""
    make_sample(store)
    add_time(store, 7.25, "--id=removed", "--time=2026-01-05")
    profctl("db", "remove", store, "--id=removed")
    keyed = write("keyed.txt", "BenchmarkKeyed 1 0.125 ns/op\nBenchmarkKeyed 1 1e-9 ns/op\n")
    profctl("db", "add", store, keyed, "--id=job-1", "--time=2026-01-06", "--label=host=a")
    profctl("db", "label", store, "--id=job-1", "--label=host=b")


def assert_is_the_sample(store):
    profctl("db", "verify", store)
    assert report_rows(store, "--where=service=api") == {"parse": 60, "emit": 20}
    assert report_rows(store, "--where=span_id=a1", "--where=branch=main", "--by=line") == {
        "parse parse.c:7": 30
    }
    assert report_rows(store, "--where=size=64", "--since=2026-01-04") == {"emit": 10}
    assert profctl("report", store, "--where=service=jit").stdout == (
        "5 samples\n 60.00%        3 jit:second\n 40.00%        2 jit:first\n"
    )
    ticks = ["--where=service=node", "--sample-type=samples"]
    assert report_rows(store, *ticks, "--since=2026-01-03T00:00:00.0005Z") == {"tick": 2}
    for name, value in {"BenchmarkParse": 100, "b": 5, "allocated_bytes": 4096}.items():
        (point,) = profctl_json("db", "history", store, name)["points"]
        assert (point["time_ns"], point["value"]) == (START_NS, value)
    profctl("check", store, "--max-allocated-bytes=96")
    profctl("check", store, "--max-allocated-bytes=95", status=1)


@pytest.mark.parametrize("sample", [SAMPLE, SAMPLE_2], ids=["1", "2"])
def test_the_sample_is_read_and_rewritten(sample):
    shutil.copytree(sample, "store")
    assert_is_the_sample("store")
    assert files("store") == files(sample)
    listed = profctl_json("db", "list", "store")
    result = profctl("db", "compact", "store")
    assert ("now has format version 2" in result.stderr) == (sample == SAMPLE)
    assert len(blocks("store")) == 1
    assert_is_the_sample("store")
    assert profctl_json("db", "list", "store") == listed


def test_the_sample_keeps_its_keys_edits_and_removals():
    shutil.copytree(SAMPLE_2, "store")
    assert list(listed_runs("store").values())[-1] == {"host": "b"}
    for key in ("removed", "job-1"):
        assert "added nothing" in add_time("store", 1, f"--id={key}").stdout


def test_copies_of_version_1_merge():
    """The release that wrote version 1 added two equal runs to the sample, and then two more to
    each of two copies, of which it compacted one."""
    copies = [f"{SAMPLE}-copies/{name}" for name in ("a", "b")]
    for name, (ours, theirs) in {"ab": copies, "ba": reversed(copies)}.items():
        shutil.copytree(ours, name)
        assert profctl_json("db", "merge", name, theirs)["added"] == 2
        assert times(name) == [100, 150, 150, 201, 301, 302, 202]
    assert list(listed_runs("ab")) == list(listed_runs("ba"))
    assert profctl_json("db", "merge", "ab", "ba", SAMPLE, *copies)["added"] == 0
    profctl("db", "remove", "ab", "--where=branch=main")
    profctl("db", "merge", "ab", SAMPLE)
    assert 100 not in times("ab")


def test_the_documented_format_is_what_is_written():
    make_sample_2("store")
    profiles, results = read_store("store"), read_results("store")
    assert profiles == read_store(SAMPLE) == read_store(SAMPLE_2)
    assert sorted(row[1:] for row in results) == sorted(row[1:] for row in read_results(SAMPLE_2))
    timed = {name: samples for _, name, metric, samples in results if metric == "time"}
    assert timed == {
        "BenchmarkParse-4": [*range(97, 104)],
        "BenchmarkKeyed": [0.125, 1e-9],
        "b": [5],
    }
    assert {run for run, *_ in results} < set(listed_runs("store"))
    assert [time_ns for time_ns, _, _ in profiles] == [START_NS + n * DAY_NS for n in range(4)]
    assert profiles[0][1:] == (
        {"branch": "main", "service": "api"},
        {
            "samples": {"main;run;parse": 3, "main;emit": 1},
            "cpu": {"main;run;parse": 30, "main;emit": 10},
        },
    )


def test_the_fuzzer_starts_from_the_sample():
    seeds = Path(ROOT / "tests/fuzz/inputs/store")
    assert (seeds / "columns").read_bytes() == fuzz_input(blocks(SAMPLE)[0])
    assert (seeds / "columns-2").read_bytes() == fuzz_input(blocks(SAMPLE_2)[0])
