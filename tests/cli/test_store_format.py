"""Version 1 of the store's format, which can never change."""

import shutil
from pathlib import Path

from profiles import make_pprof
from store_format import fuzz_input, read_store
from stores import add, blocks, make_run
from support import ROOT, jsonl, profctl, profctl_json, report_rows, write

SAMPLE = ROOT / "testdata/formats/store-v1"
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


def test_the_sample_is_read_and_rewritten():
    assert_is_the_sample(SAMPLE)
    shutil.copytree(SAMPLE, "store")
    assert profctl_json("db", "compact", "store")["blocks"] == 1
    assert_is_the_sample("store")


def test_the_documented_format_is_what_is_written():
    make_sample("store")
    profiles = read_store("store")
    assert profiles == read_store(SAMPLE)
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
