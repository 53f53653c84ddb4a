"""Chrome's, speedscope's, Firefox's and V8's JSON: values by arithmetic, and from real producers."""

import collections
import json

import pytest
from profiles import folded
from samples import SAMPLES
from support import profctl, profctl_json, report_rows, run, tool, write

WALL = ("--sample-type", "wall")
ALLOCATE = "function keep() { for (let i = 0; i < 2e5; i++) all.push({i}); } var all = []; keep();"


def test_a_chrome_trace_holds_durations_and_both_kinds_of_sample():
    path = SAMPLES / "chrome/trace.json"
    assert folded(path) == {"fire": 2, "fire;load": 2, "watch;poll": 2}
    assert folded(path, *WALL) == {"fire": 69500, "fire;load": 30500}
    assert report_rows(path, "--sample-type", "calls") == {"fire": 1, "load": 1}
    assert report_rows(path, "--sample-type", "cpu") == {"fire": 10000, "load": 40000}
    assert report_rows(path, *WALL, "--where", "detail=shelf 1") == {"load": 30500}


def trace(*events):
    """An event is (phase, name, time[, duration])."""
    keys = ("ph", "name", "ts", "dur")
    rows = [dict(zip(keys, event, strict=False)) | {"pid": 1, "tid": 1} for event in events]
    return write("trace.json", json.dumps(rows))


@pytest.mark.parametrize(
    "events, expected, words",
    [
        ([("X", "in", 2, 3), ("X", "out", 2, 10)], {"out": 7, "out;in": 3}, ""),
        ([("E", "a", 9), ("E", "b", 5), ("B", "b", 3), ("B", "a", 1)], {"a": 6, "a;b": 2}, ""),
        ([("B", "a", 0), ("X", "b", 2, 4)], {"a": 2, "a;b": 4}, "never end"),
        ([("E", "z", 0), ("X", "a", 1, 2)], {"a": 2}, "without having begun"),
        ([("X", "a", 0, 10), ("X", "b", 5, 10)], {"a": 5, "a;b": 5}, "clipped"),
        ([("X", "a", 1767607200000001, 1), ("b", "job", 1767607200000000)], {"a": 1}, "async"),
    ],
)
def test_durations_nest_by_time_and_each_fault_is_told(events, expected, words):
    path = trace(*events)
    assert folded(path) == {stack: 1000 * us for stack, us in expected.items()}
    told = profctl("report", path).stderr
    assert words in told and bool(told) == bool(words)


def test_the_time_trace_of_clang_adds_up_to_its_own_totals():
    source = write("a.c", '#include <stdio.h>\nint main(void) { return puts("a"); }\n')
    run(tool("clang"), "-c", "-ftime-trace", "-ftime-trace-granularity=0", source)
    events = json.loads(source.with_suffix(".json").read_text())["traceEvents"]
    totals = {event["name"]: event["dur"] for event in events if "dur" in event}
    cum = report_rows("a.json", column="cum")
    assert not [name for name in cum if name.startswith("Total ")]
    for name in ("ExecuteCompiler", "Frontend", "Backend"):
        assert cum[name] == pytest.approx(1000 * totals[f"Total {name}"], abs=5000)


def test_speedscope_keeps_each_unit_apart():
    path = SAMPLES / "speedscope/app.speedscope.json"
    assert folded(path) == {"main;load": 1_500_000, "main;fire": 4_000_000, "main": 500_000}
    assert folded(path, "--sample-type", "space") == {"main": 32, "main;load": 64}


@pytest.mark.parametrize(
    "name, old, new, words",
    [
        ("speedscope/app.speedscope.json", "[0,2]", "[0,3]", "not among the shared frames"),
        ("speedscope/app.speedscope.json", "1.5,4,", "1.5,", "differ in number"),
        ("speedscope/app.speedscope.json", '"at":32', '"at":99', "back in time"),
        ("firefox/processed.json", "[1,1,2,null]", "[1,1,7,null]", "not among the stacks"),
        ("firefox/processed.json", "[1,1,3,1]", "[1,1]", "differ in length"),
        ("firefox/raw.json", "[0,1],[1,2]]", "[2,1],[1,2]]", "after its prefix"),
    ],
)
def test_tables_that_disagree_are_refused(name, old, new, words):
    path = write("input", (SAMPLES / name).read_text().replace(old, new))
    assert words in profctl("report", path, status=3).stderr


def test_firefox_as_gecko_writes_it_and_as_the_viewer_saves_it():
    assert folded(SAMPLES / "firefox/raw.json") == {
        "(root);fire": 1,
        "(root);fire;js::Run(JSContext*)": 2,
    }
    path = SAMPLES / "firefox/processed.json"
    assert folded(path) == {"main;fire": 2, "main;load": 3}
    assert report_rows(path, "--sample-type", "cpu") == {"fire": 1_000_000, "load": 250_000}


def test_a_heap_profile_from_node():
    run(tool("node"), "--heap-prof", "--heap-prof-name=a.heapprofile", "-e", ALLOCATE)
    with open("a.heapprofile") as file:
        nodes, sizes = [json.load(file)["head"]], collections.Counter()
    for node in nodes:
        nodes += node["children"]
        sizes[node["callFrame"]["functionName"]] += node["selfSize"]
    assert profctl_json("report", "a.heapprofile")["total"] == sizes.total()
    assert report_rows("a.heapprofile").get("keep", 0) == sizes["keep"]
    assert folded(SAMPLES / "heapprofile/app.heapprofile") == {"fire": 1024, "fire;load": 4096}


def reverse_keys(pairs):
    return dict(reversed(pairs))


@pytest.mark.parametrize("name", ["chrome", "cpuprofile", "firefox", "heapprofile", "speedscope"])
def test_the_order_of_keys_does_not_matter(name):
    for path in (SAMPLES / name).iterdir():
        document = json.loads(path.read_text(), object_pairs_hook=reverse_keys)
        if isinstance(document, dict):
            document = {"padding": "x" * 100_000} | document
        for indent in (None, 2):
            assert folded(write("input", json.dumps(document, indent=indent))) == folded(path)


def test_a_speedscope_fraction_without_a_point_is_said_to_be_rounded():
    profile = {"type": "sampled", "unit": "none", "samples": [[0], [0]], "weights": [1e-05, 3]}
    text = json.dumps({"shared": {"frames": [{"name": "fire"}]}, "profiles": [profile]})
    assert "." not in text
    assert "fractional weights are rounded" in profctl("report", write("w.json", text)).stderr


def test_blank_lines_before_a_document_count_in_the_line_of_its_damage():
    event = '{"ph": "X", "name": "fire", "ts": 0, "dur": 1, "pid": 1, "tid": 1}'
    path = write("cut.json", '\n\n{"traceEvents": [\n' + event + ',\n{"ph"')
    assert "cut.json:5: the trace is cut short" in profctl("report", path).stderr
    path = write("coz.analysis.json", '\n\n{"a":\nx}\n')
    assert "coz.analysis.json:4: not valid JSON" in profctl("report", path, status=None).stderr
