"""The gate in `check` and `diff`: strays, luck, and the rules that choose what counts."""

import json
import re
from pathlib import Path

import pytest
from benchmarks import compared, failures, gate, gbench_file, go_file, ingest_text, spread
from support import profctl, profctl_json, write

A, B = "BenchmarkA", "BenchmarkB"


def test_a_stray_sample_in_a_large_suite_hides_no_doubling():
    suite = {f"Benchmark{i}": spread(100) for i in range(400)}
    base = go_file("base", suite | {A: spread(100)})
    new = go_file("new", suite | {A: [95, *spread(200, 9)]})
    assert failures(gate(new, base, status=1)) == {(A, "time"): "regressed"}
    gate(go_file("new", suite | {A: [200, 300, *spread(100, 8)]}), base)


def test_what_is_past_its_threshold_but_unproven_is_suspect():
    base = go_file("base", {A: spread(100), B: spread(100)})
    new = go_file("new", {A: [90] * 4 + [130] * 6, B: spread(101)})
    for rows in (gate(new, base), compared(base, new)):
        assert rows[A, "time"]["suspect"] is True and "suspect" not in rows[B, "time"]
    assert "1 is suspect" in profctl("check", new, "--baseline", base).stdout
    text = profctl("check", new, "--baseline", base, "--to=markdown").stdout
    assert text.index(A) < text.index("<details>") < text.index(B)


def test_one_slow_baseline_does_not_blind_the_gate():
    baselines = [go_file(f"base{i}", {A: spread(200 if i == 4 else 100 + i / 9)}) for i in range(9)]
    gate(go_file("new", {A: spread(103)}), *baselines)
    gate(go_file("new", {A: spread(150)}), *baselines, status=1)


def test_the_luck_of_whole_runs_is_allowed_for():
    """Runs of 80 to 120 make one of 135 unremarkable, however well its repetitions agree."""
    baselines = [go_file(f"base{ns}", {A: spread(ns)}) for ns in (80, 100, 120)]
    check = gate(go_file("new", {A: spread(135)}), *baselines)[A, "time"]
    assert check["suspect"] and "whole runs differ" in check["message"]
    gate(go_file("new", {A: spread(400)}), *baselines, status=1)
    assert "profctl compare" in gate("new", baselines[0], status=1)[A, "time"]["message"]


@pytest.mark.parametrize("rise, status", [(15, 0), (200, 1)])
def test_counts_that_vary_need_significance(rise, status):
    for path, first in (("base", 1000), ("new", 1000 + rise)):
        write(path, "".join(f"{A}\t1\t5 ns/op\t{first + 10 * i} B/op\n" for i in range(10)))
    gate("new", "base", status=status)


def test_only_the_newest_baseline_decides_what_was_removed():
    both = go_file("both", {A: spread(100), B: spread(100)})
    one = go_file("one", {A: spread(100)})
    gate(one, both, one)
    assert failures(gate(one, one, both, status=1)) == {(B, "time"): "removed"}


def test_other_processors_get_a_note():
    def results(path, processor):
        return write(path, f"goos: linux\ncpu: {processor}\n{A}\t1\t5 ns/op\n")

    base = results("base", "Old One")
    assert "Old One" not in profctl("diff", base, results("new", "Old One")).stderr
    stderr = profctl("diff", base, results("new", "New One")).stderr
    assert "Old One" in stderr and "New One" in stderr
    profctl("record", "-o", "run", "--", "true")
    for name in re.findall(r"^model name\s*: (.*\S)", Path("/proc/cpuinfo").read_text(), re.M)[:1]:
        assert name in profctl("diff", base, "run").stderr


def test_google_benchmark_tells_processors_by_their_caches():
    def results(path, mhz, cache):
        caches = [{"type": "Data", "size": 32768}, {"type": "Unified", "size": cache}]
        context = {"executable": "b", "num_cpus": 4, "mhz_per_cpu": mhz, "caches": caches}
        row = {"name": A, "run_type": "iteration", "real_time": 5, "size": mhz}
        return write(path, json.dumps({"context": context, "benchmarks": [row]}, indent=2))

    base = results("base", 3000, 1 << 20)
    assert not profctl("diff", base, results("new", 2400, 1 << 20)).stderr
    stderr = profctl("diff", base, results("new", 3000, 2 << 20)).stderr
    assert "'4 CPUs, 32.00KiB cache, 1.00MiB cache' and" in stderr and "2.00MiB" in stderr
    named = write("go", f"goos: linux\ncpu: Old One\n{A}\t1\t5 ns/op\n")
    assert "Old One" not in profctl("diff", base, named).stderr


@pytest.mark.parametrize(
    "flags, settings, failed",
    [
        ([], {}, {A, B}),
        (["--threshold=*A:time=30%"], {"threshold": {"*A:time": "30%"}}, {B}),
        (
            ["--threshold=*A:time=5", "--threshold=30"],
            {"threshold": {"*A:time": 5, "time": 30}},
            {A},
        ),
        (["--skip=*B"], {"skip": ["*B"]}, {A}),
    ],
)
def test_rules_come_from_flags_or_the_defaults(flags, settings, failed):
    base = go_file("base", {A: spread(100), B: spread(100)})
    new = go_file("new", {A: spread(120), B: spread(120)})
    assert {name for name, _ in failures(gate(new, base, flags=flags, status=1))} == failed
    write("profctl.json", json.dumps({"defaults": settings}))
    assert {name for name, _ in failures(gate(new, base, status=1))} == failed
    rows = compared(base, new).values()
    assert {row["name"] for row in rows if row["verdict"] == "regressed"} == failed


def test_a_workload_overrides_the_defaults_and_an_unused_catalog_is_noted():
    paths = go_file("new", {A: spread(105)}), "--baseline", go_file("base", {A: spread(100)})
    catalog = {"workloads": {"w": {"threshold": {"time": "8%"}}}}
    write("profctl.json", json.dumps(catalog))
    assert "profctl.json" in profctl("check", *paths).stderr
    assert "profctl.json" in profctl("diff", "base", "new").stderr
    write("profctl.json", json.dumps(catalog | {"defaults": {"threshold": {"time": "2%"}}}))
    profctl("check", *paths, status=1)
    profctl("check", *paths, "--workload=w")
    assert compared("base", "new", "--workload=w")[A, "time"]["verdict"] == "unchanged"
    write("profctl.json", "{")
    assert "warning" in profctl("diff", "base", "new").stderr


def test_an_empty_baseline_passes_only_on_request():
    base, new = write("base", "PASS\nok  \tshop\t0.002s\n"), go_file("new", {A: spread(100)})
    gate(new, base, status=1)
    assert gate(new, base, flags=["--allow-empty-baseline"])[A, "time"]["verdict"] == "added"
    write("profctl.json", json.dumps({"defaults": {"allow_empty_baseline": True}}))
    gate(new, base)
    gate(base, base, status=1)


@pytest.mark.parametrize("command", [["diff", "base", "new"], ["check", "new", "--baseline=base"]])
def test_markdown_leads_with_the_worst_and_fits_a_comment(command):
    suite = {f"BenchmarkOfALargeSuite{i}": spread(100) for i in range(1500)}
    go_file("base", suite | {A: spread(100), B: spread(100)})
    go_file("new", suite | {A: spread(150), B: spread(300)})
    text = profctl(*command, "--to=markdown", status=None).stdout
    assert len(text.encode()) < 60_000 and text.startswith("### profctl: 2 ")
    assert text.index(B) < text.index(A) < text.index("LargeSuite")
    assert f"\n{1500 - text.count('LargeSuite')} more rows are left out" in text


def test_growth_leaves_out_sampling_noise():
    """Counts of n and m differ by sqrt(n + m) by chance: 5 of them for parse, 1 for the others."""
    for path, ns, counts in (("base", 100, (100, 5000, 0)), ("new", 150, (185, 5100, 1))):
        go_file(f"{path}/bench.txt", {A: spread(ns)})
        write(f"{path}/cpu.folded", "parse {}\nhash {}\nrare {}\n".format(*counts))
    (table,) = profctl_json("check", "new", "--baseline=base", status=1)["growth"]
    assert [row["name"] for row in table["functions"]] == ["parse"]


def test_go_units_and_custom_metrics():
    results = ingest_text(f"{A} 1 0.5 hit-ratio\nUnit hit-ratio better=higher\n")
    assert results.metric("hit-ratio") == {A: [0.5]}
    assert results.metric("hit-ratio", "better") == {A: "higher"}


def test_the_parameters_of_a_scan_keep_its_results_apart():
    rows = [{"command": "sort", "median": n, "times": [n], "parameters": {"n": n}} for n in (1, 2)]
    results = ingest_text(json.dumps({"results": rows}, indent=2))
    assert results.metric("time") == {"sort": [1e9], "sort (n = 2)": [2e9]}


def test_documents_joined_without_a_line_end_are_all_read():
    texts = [Path(gbench_file(n, [{"name": n, "real_time": 5}])).read_text() for n in "ab"]
    assert ingest_text("".join(map(str.strip, texts))).metric("time") == {"a": [5], "b": [5]}


def test_perf_stat_says_what_it_did_not_measure():
    results = ingest_text("5,,cycles,1000,50.00,,\n0,ns,duration_time,1000,100.00,,\n")
    assert "cycles was counted for only 50%" in results.stderr and results.failed
    base = write("base", "5,,instructions,1000,100.00,,\n")
    new = write("new", "5,,instructions:u,1000,100.00,,\n")
    assert "has instructions and the new run instructions:u" in profctl("diff", base, new).stderr
