"""Steps: `db changes`, the gate's baseline, and the dashboard."""

import random
import shutil
from pathlib import Path

import browser
import pytest
from profiles import make_pprof
from store_format import Block
from stores import add, add_time, blocks, make_run
from support import module, profctl, profctl_json, report_rows, write

HOSTILE = "Benchmark</script><img/src=x/onerror=alert(1)>"


def add_series(store, series):
    """Adds {name: a value for each run} at once. The runs have one time, so they keep this order."""
    rows = zip(*series.values(), strict=True)
    texts = [
        "".join(f"Benchmark{n} 1 {v} ns/op\n" for n, v in zip(series, row, strict=True))
        for row in rows
    ]
    add(store, *(write(f"{n}.txt", text) for n, text in enumerate(texts)), time="2026-01-01")
    return [entry["id"] for entry in profctl_json("db", "list", store)["results"]]


def changes(*arguments):
    return profctl_json("db", "changes", *arguments, "--strict")["changes"]


def test_steps_are_found_and_strays_are_not():
    chance = random.Random(7)

    def noisy(*levels):
        return [round(level * chance.gauss(1, 0.02), 1) for level, n in levels for _ in range(n)]

    ids = add_series(
        "store",
        {
            "Flat": noisy((100, 60)),
            "Up": noisy((100, 20), (120, 40)),
            "ThereAndBack": noisy((100, 30), (200, 6), (100, 24)),
            "JustNow": noisy((100, 58), (150, 2)),
            "Strays": noisy((300, 1), (100, 29), (300, 1), (100, 28), (300, 1)),
            "Exact": [1000] * 10 + [1001] * 50,
            "ExactStray": [5] * 10 + [9] + [5] * 49,
            "FromZero": [0] * 40 + [1] * 20,
        },
    )
    found = changes("store")
    assert [
        (c["name"][9:], ids.index(c["before"]["id"]), ids.index(c["after"]["id"])) for c in found
    ] == [
        ("JustNow", 57, 58),
        ("FromZero", 39, 40),
        ("ThereAndBack", 35, 36),
        ("ThereAndBack", 29, 30),
        ("Up", 19, 20),
        ("Exact", 9, 10),
    ]
    sizes = [pytest.approx(size, abs=0.06) for size in (0.5, -0.5, 1, 0.2)]
    assert [c["change"] for c in found] == [sizes[0], None, *sizes[1:], 0.001]
    assert [c["verdict"] for c in found[1:3]] == ["regressed", "improved"]


@pytest.fixture(scope="module")
def history(tmp_path_factory):
    """Nine commits. At c4 `parse` doubles and slows the benchmark; at c7 allocation halves."""
    home = tmp_path_factory.mktemp("history")
    for day in range(1, 10):
        run = make_run(home / "run", 100 if day < 4 else 150, 64 if day < 7 else 32)
        write(
            run / "cpu.folded", f"main;parse {1000 if day < 4 else 2000}\nmain;print {1000 + day}\n"
        )
        speed = f"{HOSTILE} 1 5 ns/op {2 if day < 4 else 4} MB/s\n"
        write(
            run / "more.txt",
            speed if day < 9 else f"BenchmarkNew 1 5 ns/op\n--- FAIL: {HOSTILE}\nFAIL\n",
        )
        add(home / "store", run, time=f"2026-01-0{day}", commit=f"c{day}", branch="main")
    return home / "store"


def test_a_change_names_its_runs_and_what_grew(history):
    found = {change["metric"]: change for change in changes(history)}
    assert found["allocated_bytes"]["change"] == -0.5
    assert found["allocated_bytes"]["after"]["labels"]["commit"] == "c7"
    assert found["bytes_per_second"]["verdict"] == "improved"
    slower = found["time"]
    assert (slower["name"], slower["package"], slower["change"]) == ("BenchmarkParse-4", "app", 0.5)
    assert (slower["before"]["labels"]["commit"], slower["after"]["time"]) == (
        "c3",
        "2026-01-04T00:00:00Z",
    )
    assert slower["functions"] == [{"name": "parse", "base": 1000, "new": 2000, "delta": 1000}]
    text = profctl("db", "changes", history).stdout
    assert all(
        words in text for words in ("commit=c4", "+50.0%", "BenchmarkParse-4: time", "parse")
    )
    assert {c["after"]["labels"]["commit"] for c in changes(history, "--since=2026-01-04")} == {
        "c7"
    }
    assert "a step takes 4 runs" in profctl("db", "changes", history, "--until=2026-01-03").stderr


def test_an_improvement_names_what_shrank_in_profiles_that_were_added_apart():
    for day, cost in enumerate([3000, 3000, 1000, 1000], 1):
        add_time("store", cost, f"--label=commit=c{day}")
        add("store", write("cpu.folded", f"main;parse {cost}\n"), commit=f"c{day}")
    (change,) = changes("store")
    assert change["functions"] == [{"name": "parse", "base": 3000, "new": 1000, "delta": -2000}]


def test_the_gate_compares_with_the_runs_since_the_latest_step():
    def check(ns, size, *flags):
        run = make_run("new", ns, size)
        checks = profctl_json("check", run, "--baseline=store", *flags, status=None)["checks"]
        return {c["metric"]: c["verdict"] for c in checks}

    add("store", *[make_run("slow", 200, 64)] * 8, time="2026-01-01")
    add("store", *[make_run("fast", 100, 128)] * 3, time="2026-01-02")
    # The improvement in time is kept, and the accepted allocation passes.
    verdicts = check(200, 128)
    assert (verdicts["time"], verdicts["allocated_bytes"]) == ("regressed", "unchanged")
    verdicts = check(200, 128, "--base-until=2026-01-02")
    assert (verdicts["time"], verdicts["allocated_bytes"]) == ("unchanged", "regressed")
    result = profctl("check", make_run("new", 100, 128), "--baseline=store")
    assert "since a step" in result.stderr and "2026-01-02" in result.stderr


def test_a_query_reads_only_the_tiles_that_it_needs():
    """The first 64 runs' rows are damaged, and so are those of all but the last 8 benchmarks."""
    names = {f"N{n}": [n + 1] * 64 for n in range(40)}
    add_series("store", names)
    add("store", "0.txt", time="2026-01-02")
    profctl("db", "compact", "store")
    (block,) = blocks("store")
    data = bytearray(block.read_bytes())
    for section in Block(block).sections:
        data[section.offset] ^= section.kind == "medians" and section[1:3] != (2, 2)
    block.write_bytes(data)
    query = ["db", "history", "store", "BenchmarkN39", "--strict"]
    assert [p["value"] for p in profctl_json(*query, "--since=2026-01-02")["points"]] == [40]
    assert "wrong checksum" in profctl(*query, status=3).stderr


def test_a_profile_is_read_right_after_those_that_are_passed_over():
    types = ["samples/count", "cpu/nanoseconds", "other/count"]
    for n in range(1, 4):
        samples = [(f"main;f{i}", [n * 7**i, 10 * n * 7**i, i], {"k": "v"}) for i in range(20)]
        add("store", make_pprof("cpu.pb", samples, types), n=n)
    profctl("db", "compact", "store")
    rows = report_rows("store", "--where=n=3", "--where=k=v", "--sample-type=cpu", "--strict")
    assert rows == {f"f{i}": 30 * 7**i for i in range(20)}


def test_the_dashboard(history):
    url = "--commit-url=https://example.com/commit/{commit}?w=1"
    assert profctl_json("db", "dashboard", history, "-o", "index.html", url)["runs"] == 9
    shutil.copy("index.html", "first.html")
    profctl("db", "dashboard", history, "-o", "index.html", url)
    assert Path("index.html").read_bytes() == Path("first.html").read_bytes()
    profctl("db", "dashboard", history, "-o", "x.html", "--commit-url=javascript:1", status=2)
    profctl("db", "dashboard", history, "-o", "empty.html", "--where=branch=none")
    with browser.chromium() as driver:

        def find(selector):
            return driver.find_elements("css selector", selector)

        def texts(selector):
            return [found.get_attribute("textContent") for found in find(selector)]

        browser.visit(driver, "index.html")
        assert texts(".changes .commit") == ["c7"] * 3 + ["c4"] * 2
        assert f"{HOSTILE} time" in texts(".trends .name") and find("img") == []
        assert texts(".trends .value").count("failed") == 2
        find("input")[0].send_keys("PARSE-4")
        assert texts(".trends .name") == ["app BenchmarkParse-4 time"]
        assert texts(".changes .value") == ["100 ns → 150 ns"]
        assert texts(".steps td") == ["parse", "1,000", "2,000"]
        assert texts(".step text") == ["+50.0%"]
        dots = find("circle.point")
        assert len(dots) == 9 and dots[0].rect["y"] > dots[3].rect["y"]
        assert (
            find(".step path")[0].get_attribute("d").startswith(f"M{dots[3].get_attribute('cx')},")
        )
        find(".plot")[0].send_keys("\ue012")  # the left arrow
        assert find(".caption a")[0].get_attribute("href") == "https://example.com/commit/c3?w=1"
        assert "97 ns to 103 ns" in texts(".caption")[0]
        module("selenium.webdriver").ActionChains(driver).drag_and_drop(dots[1], dots[5]).perform()
        assert len(find("circle.point")) == 5
        browser.visit(driver, "empty.html")
        assert texts(".trends") == ["No selected run has a benchmark."]
        assert browser.complaints(driver) == []
