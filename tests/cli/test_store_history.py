"""`db history`, as text and as a page."""

import browser
import pytest
from profiles import make_pprof
from stores import add, add_stacks, make_run
from support import jsonl, profctl, profctl_json, write

HOSTILE = "</script><img src=x onerror=alert(1)>"


@pytest.fixture
def store():
    for day, ns in [(3, 800), (1, 100), (2, 400)]:
        make_pprof(f"{make_run('run', ns, 64 * day)}/cpu.pb", [("main;f;f", ns), ("main;f;g", 50)])
        add("store", "run", time=f"2026-01-0{day}", commit=f"c{day}", note=HOSTILE)
    return "store"


def values(*arguments):
    return [point["value"] for point in profctl_json("db", "history", *arguments)["points"]]


def test_a_benchmark(store):
    lines = profctl("db", "history", store, "BenchmarkParse").stdout.splitlines()
    assert lines[0] == "BenchmarkParse: time in 3 runs"
    assert lines[1].startswith("▁▄█ ")
    assert all(word in lines[5] for word in ("2026-01-02", "400", "+300.0%", "commit=c2"))
    assert values(store, "BenchmarkParse-4", "--where=commit!=c2") == [100, 800]


def test_a_failed_run_is_shown(store):
    write("failed.txt", "pkg: app\nBenchmarkOther-4 1 5 ns/op\n--- FAIL: BenchmarkParse-4\nFAIL\n")
    add(store, "failed.txt", time="2026-01-04")
    assert values(store, "BenchmarkParse") == [100, 400, 800, None]


def test_an_allocation_metric(store):
    assert values(store, "allocated_bytes", "--since=2026-01-02") == [128, 192]


def test_a_function(store):
    add_stacks(store, {"main;g": 1}, time="2026-01-04")
    add_stacks(store, {"another;program": 1}, time="2026-01-05", service="web")
    add(store, make_pprof("cut.pb", [("main;f;g", 9)], drop="g"), time="2026-01-06")
    assert values(store, "f") == [100, 400, 800, 0, 9]
    assert values(store, "f", "--cum") == [150, 450, 850, 0, 9]


def test_a_wrong_name_gets_a_suggestion(store):
    result = profctl("db", "history", store, "BenchmarkPrase-4", status=3)
    assert "did you mean BenchmarkParse-4?" in result.stderr


def test_the_page(store):
    profctl("db", "history", store, "BenchmarkParse", "-o", "benchmark.html")
    profctl("db", "history", store, "f", "-o", "function.html")
    add("rates", write("rate.txt", "BenchmarkCopy\t1\t9 ns/op\t2.097152 MB/s\n"))
    rate = ("db", "history", "rates", "BenchmarkCopy", "--metric=bytes_per_second")
    assert "2.00MiB/s" in profctl(*rate).stdout
    profctl(*rate, "-o", "rate.html")
    with browser.chromium() as driver:

        def find(selector):
            return driver.find_elements("css selector", selector)

        browser.visit(driver, "benchmark.html")
        low, middle, high = (-float(point.get_attribute("cy")) for point in find("circle.point"))
        assert (middle - low) / (high - low) == pytest.approx(3 / 7)
        assert HOSTILE in find("tbody td:last-child")[0].get_attribute("textContent")
        assert find("img") == []
        browser.visit(driver, "function.html")
        driver.find_element("xpath", "//button[.='Cumulative']").click()
        shown = [cell.text for cell in find("tbody td:nth-child(2)")]
        assert shown == ["850 ns", "450 ns", "150 ns"]
        assert browser.complaints(driver) == []
        browser.visit(driver, "rate.html")
        assert find("tbody td:nth-child(2)")[0].text == "2.00 MiB/s"
        assert min(text.rect["x"] for text in find("svg text")) >= find("svg")[0].rect["x"]


def test_flags_say_what_kind_the_name_is(store):
    history = ("db", "history", store)
    assert "has a benchmark 'f'" in profctl(*history, "f", "--metric=time", status=3).stderr
    assert "has a function 'B" in profctl(*history, "BenchmarkParse", "--cum", status=3).stderr
    profctl(*history, "f", "--cum", "--metric=time", status=2)
    assert "</html>" in profctl(*history, "f", "-o", "-").stdout


def test_unnamed_code_goes_by_the_name_that_report_shows():
    write("run/cpu.maps", "1000-2000 rwxp 00000000 00:00 0\n")
    add("store", write("run/cpu.hist", "pid 7\nsamples 5\n1010 3\n9000 2\n"))
    assert values("store", "anon[rwxp]:?") == [3]


def test_an_empty_selection_has_every_sample_type(store):
    add(store, make_pprof("heap.pb", [("main", 8)], ["alloc_space/bytes"]))
    for flags, wanted in (([], "cpu"), (["--sample-type=alloc_space"], "alloc_space")):
        report = profctl_json("report", store, "--where=commit=none", *flags)
        assert (report["sample_type"], report["total"]) == (wanted, 0)


def add_in_unit(day, samples, unit):
    row = {"name": "B", "metric": "time", "unit": unit, "better": "lower", "samples": samples}
    envelope = {"schema": "tiny.profiling.structured/v1", "workload": "w", "kind": "benchmark"}
    path = write("rows.jsonl", jsonl(envelope | {"source": "s", "row": row}))
    add("store", path, time=f"2026-01-0{day}")


def test_runs_in_different_units_are_shown_in_one():
    add_in_unit(1, [1, 2, 3], "ms")
    add_in_unit(2, [1000, 2000, 3000], "us")
    history = profctl_json("db", "history", "store", "B")
    assert history["unit"] == "us"
    assert [(p["min"], p["value"], p["max"]) for p in history["points"]] == [(1000, 2000, 3000)] * 2
    add_in_unit(3, [5], "cycles")
    assert "in 'ms' in one run" in profctl("db", "history", "store", "B", status=3).stderr


@pytest.mark.parametrize("name", ["f", "allocated_bytes"])
def test_an_input_that_was_damaged_is_a_warning(name):
    add("store", write("cut.folded", "main;f 3\nmain;g 2\nmain;h 2\nmain;f oops\n"))
    add("store", write("allocations.jsonl", '{"kind":"alloc","len":1}\n{"kind":"al'))
    assert profctl("db", "history", "store", name).stderr.count("damaged when it was added") == 1
    profctl("db", "history", "store", name, "--strict", status=3)
