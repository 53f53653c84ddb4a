"""`check --baseline`: what fails, what passes, and how it is said."""

import html
import json
import random
import re
from xml.etree import ElementTree

import pytest
from benchmarks import failures, gate, gbench_file, go_file, spread
from pytest import approx
from support import ROOT, jsonl, profctl, profctl_json, run, tool, write

A = "BenchmarkA"


def verdict_of(base, new, *flags):
    checks = gate(go_file("new", {A: new}), go_file("base", {A: base}), flags=flags, status=None)
    return checks[A, "time"]["verdict"], checks[A, "time"]["ok"]


@pytest.mark.parametrize(
    "new, flags, expected",
    [
        (spread(109), [], ("unchanged", True)),
        (spread(111), [], ("regressed", False)),
        (spread(80), [], ("improved", True)),
        (spread(109), ["--threshold", "5%"], ("regressed", False)),
        (spread(111), ["--threshold", "time=15"], ("unchanged", True)),
        ([90] * 4 + [130] * 6, [], ("unchanged", True)),
        ([150], [], ("inconclusive", False)),
        ([150], ["--allow-inconclusive"], ("inconclusive", True)),
        ([105], [], ("unchanged", True)),
        ([50], [], ("unchanged", True)),
    ],
)
def test_time_needs_the_threshold_and_significance(new, flags, expected):
    assert verdict_of(spread(100), new, *flags) == expected


@pytest.mark.parametrize("benchmarks, needed", [(1, 4), (4, 5), (50, 7)])
def test_too_few_samples_fail_and_the_advice_is_enough(benchmarks, needed):
    """2 / C(2n, n) is the lowest p-value of n samples on each side; it must reach 0.05 / m."""
    for count, verdict in ((needed - 1, "inconclusive"), (needed, "regressed")):
        times = {f"Benchmark{i}": spread(100, count) for i in range(1, benchmarks)}
        base = go_file("base", times | {A: spread(100, count)})
        checks = gate(go_file("new", times | {A: spread(200, count)}), base, status=1)
        assert failures(checks) == {(A, "time"): verdict}
        assert (f"at least {needed} runs" in checks[A, "time"]["message"]) == (count < needed)


def test_holm_steps_down():
    """p is 2/252 for A and 8/252 for B: B passes 0.05 only once A is set aside, and alone."""
    base = {A: spread(100, 5), "BenchmarkB": [100, 101, 102, 103, 125]}
    new = {A: spread(150, 5), "BenchmarkB": [120, 121, 130, 131, 132]}
    checks = gate(go_file("new", new), go_file("base", base), status=1)
    assert checks["BenchmarkB", "time"]["p"] == approx(8 / 252)
    assert len(failures(checks)) == 2
    calm = {"BenchmarkC": spread(100, 5)}
    checks = gate(go_file("new", new | calm), go_file("base", base | calm), status=1)
    assert list(failures(checks)) == [(A, "time")]


def simulate(generator, factor):
    """Whether a run of 50 benchmarks fails, and whether on the one that is `factor` times slower."""
    medians = {f"Benchmark{i}": 10 ** generator.uniform(1, 7) for i in range(50)}
    for path, scale in (("base", 1), ("new", factor)):
        medians["Benchmark0"] *= scale
        go_file(
            path,
            {
                name: [generator.gauss(ns, 0.03 * ns) for _ in range(10)]
                for name, ns in medians.items()
            },
        )
    return failures(gate("new", "base", status=None))


def test_simulated_runs_with_noise():
    generator = random.Random(1)
    false_alarms = sum(bool(simulate(generator, 1)) for _ in range(100))
    caught = sum(
        simulate(generator, 1.2) == {("Benchmark0", "time"): "regressed"} for _ in range(100)
    )
    assert false_alarms <= 1 and caught >= 95


def test_drift_between_baselines_widens_the_bar():
    first, second = go_file("first", {A: spread(100)}), go_file("second", {A: spread(112)})
    gate(go_file("new", {A: spread(120)}), first, status=1)
    check = gate("new", first, second)[A, "time"]
    assert check["limit"] == approx(112 * 1.1) and "drift" in check["message"]
    gate(go_file("new", {A: spread(125)}), first, second, status=1)


def test_the_runs_in_one_directory_drift_too():
    for ns in (100, 101, 130):
        go_file(f"base/{ns}.txt", {A: spread(ns)})
    gate(go_file("new", {A: spread(135)}), "base")
    assert "within the drift" in profctl("diff", "base", "new").stdout


def machine(path, **benchmarks):
    """Each benchmark is its CPU time, and what each sample waited besides."""
    entries = [
        {"name": name, "cpu_time": cpu, "real_time": cpu + wait}
        for name, (cpu_ns, waits) in benchmarks.items()
        for cpu, wait in zip(spread(cpu_ns), waits, strict=True)
    ]
    return gbench_file(path, entries)


CALM, BUSY, STEADY = [0] * 10, [20, 90, 35, 60, 25, 120, 45, 70, 30, 55], [50] * 10


@pytest.mark.parametrize(
    "base, new, verdict, by_cpu",
    [
        ((100, CALM), (100, BUSY), "unchanged", True),
        ((100, CALM), (120, BUSY), "regressed", True),
        ((100, BUSY), (150, CALM), "regressed", True),
        ((100, CALM), (100, STEADY), "regressed", False),  # alone, and every time: a new sleep
        ((100, [500] * 10), (100, [700 + wait for wait in BUSY]), "regressed", False),  # I/O
        ((400, [-300] * 10), (400, [-200] * 10), "regressed", False),  # threads
    ],
)
def test_a_busy_machine_is_judged_by_cpu_time(base, new, verdict, by_cpu):
    paths = machine("new", a=new, b=(100, CALM)), machine("base", a=base, b=(100, CALM))
    check = gate(*paths, status=int(verdict == "regressed"))["a", "time"]
    assert (check["verdict"], "judged by CPU time" in check["message"]) == (verdict, by_cpu)


def test_a_steady_load_that_delays_every_benchmark_is_no_regression():
    gate(
        machine("new", a=(100, STEADY), b=(100, STEADY)),
        machine("base", a=(100, CALM), b=(100, CALM)),
    )


def test_units_may_differ():
    base = gbench_file(
        "base", [{"name": "a", "real_time": us, "time_unit": "us"} for us in spread(2)]
    )
    check = gate(gbench_file("new", [{"name": "a", "real_time": ns} for ns in spread(2100)]), base)[
        "a", "time"
    ]
    assert (check["base"], check["new"], check["change"]) == approx((2000, 2100, 0.05))


@pytest.mark.parametrize(
    "base, new, verdict",
    [
        (0, 1, "regressed"),
        (0, 0, "unchanged"),
        (100, 101, "unchanged"),
        (100, 102, "regressed"),
        (5, 0, "improved"),
    ],
)
def test_counts_need_one_sample(base, new, verdict):
    for path, count in (("base", base), ("new", new)):
        go_file(path, {A: [10]}, f"\t{count} allocs/op")
    check = gate("new", "base", status=int(verdict == "regressed"))[A, "allocations"]
    assert (check["verdict"], check["change"]) == (
        verdict,
        approx(new / base - 1) if base else None,
    )


def test_allocation_metrics_are_gated():
    write("base/allocations.jsonl", jsonl({"kind": "alloc", "len": 8}, {"kind": "free", "len": 8}))
    write("new/allocations.jsonl", jsonl({"kind": "alloc", "len": 8}))
    assert failures(gate("new", "base", status=1)) == {("allocations", "leaked_bytes"): "regressed"}


@pytest.mark.parametrize("rate, verdict", [(70, "regressed"), (130, "improved")])
def test_a_rate_is_gated_on_request_and_higher_is_better(rate, verdict):
    for path, median in (("base", 100), ("new", rate)):
        gbench_file(
            f"{path}.json",
            [{"name": A, "real_time": 9, "items_per_second": value} for value in spread(median)],
        )
        write(
            f"{path}.txt", "".join(f"{A}\t1\t9 ns/op\t{value} MB/s\n" for value in spread(median))
        )
    for kind, metric in (("json", "items_per_second"), ("txt", "bytes_per_second")):
        assert list(gate(f"new.{kind}", f"base.{kind}")) == [(A, "time")]
        checks = gate(
            f"new.{kind}",
            f"base.{kind}",
            flags=["--threshold", f"{metric}=10%"],
            status=int(rate < 100),
        )
        assert checks[A, metric]["verdict"] == verdict


def test_what_errored_or_vanished_is_named():
    base = go_file(
        "base", {name: [10] for name in ("BenchmarkKept-2", "BenchmarkGone-2", "BenchmarkBad-2")}
    )
    new = go_file("new", {"BenchmarkKept-2": [10], "BenchmarkNew-2": [10]})
    gate(new, base, flags=["--allow-missing"])
    write(new, new.read_text() + "--- FAIL: BenchmarkBad\n")
    checks = gate(new, base, status=1)
    assert failures(checks) == {
        ("BenchmarkGone-2", "time"): "removed",
        ("BenchmarkBad", "error"): "failed",
    }
    assert checks["BenchmarkNew-2", "time"]["verdict"] == "added"
    assert len(failures(gate(new, base, flags=["--allow-missing"], status=1))) == 1


def test_no_comparison_is_no_pass():
    base, new = go_file("base", {A: [10]}), go_file("new", {"BenchmarkB": [10]})
    assert list(failures(gate(new, base, flags=["--allow-missing"], status=1))) == [
        ("baseline", "comparisons")
    ]
    assert list(failures(gate(base, base, flags=["--threshold", "cycles=1%"], status=1))) == [
        ("baseline", "cycles")
    ]
    profctl("check", new, "--baseline", "absent", status=3)
    profctl("check", new, "--baseline", base, "--threshold", "fast", status=2)
    profctl("check", new, "--threshold", "5%", status=2)


@pytest.mark.parametrize(
    "base, new, removed",
    [
        (["X-8"], ["X-2"], []),
        (["X/size-10", "X/size-20"], ["X/size-10-4", "X/size-20-4"], []),
        (["X/size-10-4", "X/size-20-4"], ["X/size-10", "X/size-20"], []),
        (["X-2", "X-4"], ["X-8"], ["X-2", "X-4"]),
        (["X", "X-2"], ["X-4"], ["X-2"]),
        (["Y", "X/size-10"], ["Y", "X/size-20"], ["X/size-10"]),
    ],
)
def test_gos_processor_count_is_ignored_where_that_is_unambiguous(base, new, removed):
    paths = (
        go_file(path, {f"Benchmark{name}": [10] for name in names})
        for path, names in (("new", new), ("base", base))
    )
    checks = gate(*paths, status=int(bool(removed)))
    assert [name for (name, _), check in checks.items() if check["verdict"] == "removed"] == [
        f"Benchmark{name}" for name in removed
    ]


def test_packages_are_judged_apart():
    for path, counts in (("base", (1, 9)), ("new", (2, 9))):
        write(
            path,
            "".join(
                f"pkg: {package}\n{A}\t1\t5 ns/op\t{count} allocs/op\n"
                for package, count in zip("pq", counts, strict=True)
            ),
        )
    assert re.findall(
        r"FAIL +(\S+)", profctl("check", "new", "--baseline", "base", status=1).stdout
    ) == [f"p.{A}"]


def test_a_bound_holds_the_median_of_all_inputs():
    paths = [go_file(f"{ns}.txt", {f"{A}/x-8": [ns]}) for ns in (1000, 2000, 9000)]
    (check,) = profctl_json("check", *paths, "--max", "*/x:time=2us")["checks"]
    assert check["value"] == 2000
    profctl("check", *paths, "--max", "*/x:time=1999ns", status=1)


def test_the_catalog_gives_thresholds():
    write("profctl.json", json.dumps({"workloads": {"w": {"threshold": {"time": "5%"}}}}))
    assert verdict_of(spread(100), spread(108), "--workload", "w") == ("regressed", False)
    assert verdict_of(spread(100), spread(108), "--workload", "w", "--threshold", "9")[1]


def test_a_failure_names_the_functions_and_allocation_sites_that_grew():
    for path, ns, parse, lengths in (("base", 100, 10, [8]), ("new", 150, 40, [8, 4000])):
        go_file(f"{path}/bench.txt", {A: spread(ns)})
        write(f"{path}/cpu.folded", f"main;parse {parse}\nmain;hash 50\nmain;wait {100 - parse}\n")
        start = 0x1000 * ns
        write(
            f"{path}/allocations.maps",
            f"{start:x}-{start + 4096:x} r-xp 00000000 00:00 0 /absent/app\n",
        )
        write(
            f"{path}/allocations.jsonl",
            jsonl(*({"kind": "alloc", "len": n, "stack": [hex(start + 16)]} for n in lengths)),
        )
    growth = profctl_json("check", "new", "--baseline", "base", status=1)["growth"]
    assert {table["sample_type"]: [(row["name"], row["delta"]) for row in table["functions"]] for table in growth} == {
        "samples": [("parse", 30)], "alloc_space": [("app:?", 4000)], "alloc_objects": [("app:?", 1)],
    }  # fmt: skip
    for form in ("text", "markdown", "junit"):
        text = profctl("check", "new", "--baseline", "base", "--to", form, status=1).stdout
        assert "parse" in text and "Allocation sites that grew most" in text
    assert profctl_json("check", "base", "--baseline", "base")["growth"] == []


def test_runs_of_record_are_the_samples_and_explain_a_failure():
    run(tool("gcc"), "-g", ROOT / "testdata/programs/growing.c", "-o", "growing")
    workloads = {
        name: {"command": ["./growing", blocks]} for name, blocks in (("old", "10"), ("new", "30"))
    }
    write("profctl.json", json.dumps({"workloads": workloads}))
    profctl("record", "-o", "ab", "--alloc", "--runs", "4", "old", "new")
    for suffix in ("", "/structured.jsonl"):
        result = profctl_json("check", f"ab/new{suffix}", "--baseline", f"ab/old{suffix}", status=1)
        checks = {(check["name"], check["metric"]): check for check in result["checks"]}
        printed, process = checks["fill", "time"], checks["process", "time"]
        assert (printed["base"], printed["new"]) == (1000, 3000) and not printed["ok"]
        assert [c[f"{side}_samples"] for c in (printed, process) for side in ("base", "new")] == [
            4
        ] * 4
        assert checks["allocations", "allocations"]["verdict"] == "regressed"
        assert result["growth"][0]["functions"][0] == {
            "name": "fill",
            "base": 640,
            "new": 1920,
            "delta": 1280,
            "file": str(ROOT / "testdata/programs/growing.c"),
            "line": 9,
        }


NAME = "a|b <i>&amp;\"' *x* _y_ `z` [l](u) @me \\ ]]> é"
CONTROLS = "bell\a\x1b[2J\nnext"


@pytest.fixture
def hostile_pair():
    for path, count in (("base", 1), ("new", 2)):
        entries = [
            {"name": name, "real_time": 5, "allocs_per_iter": count} for name in (NAME, CONTROLS)
        ]
        gbench_file(
            path,
            entries
            + [{"name": "bad", "real_time": 0, "error_occurred": True, "error_message": NAME}],
        )
    return {"check": ["check", "new", "--baseline", "base"], "diff": ["diff", "base", "new"]}


@pytest.mark.parametrize("command", ["check", "diff"])
def test_names_stay_text_in_each_output(hostile_pair, command):
    def output(*flags):
        return profctl(*hostile_pair[command], *flags, status=int(command == "check")).stdout

    text = output()
    assert text.count(NAME) >= 3 and not re.search("[\a\x1b]|^next", text, re.MULTILINE)
    rows = json.loads(output("--json"))["checks" if command == "check" else "benchmarks"]
    assert {row["name"] for row in rows} == {NAME, CONTROLS, "bad"}
    extensions = ["-e", "table", "-e", "autolink", "-e", "strikethrough"]
    page = run(tool("cmark-gfm"), "--unsafe", *extensions, stdin=output("--to", "markdown")).stdout
    cells = [
        html.unescape(cell).replace("\u200b", "")
        for cell in re.findall("<td[^>]*>([^<]*)</td>", page)
    ]
    assert len(cells) == page.count("<td") and cells.count(NAME) >= 2 and "@me" not in page


def test_junit(hostile_pair):
    result = profctl(*hostile_pair["check"], "--max", "*:time=9", "-o", "report.xml", status=1)
    assert result.stdout.endswith("3 of 7 checks failed\n")
    suite = ElementTree.parse("report.xml").getroot().find("testsuite")
    cases = {case.get("name"): case.find("failure") for case in suite}
    assert (suite.get("tests"), suite.get("failures")) == ("7", "3")
    assert len(cases) == 7, "a test tab shows only one case of each name"
    assert (
        cases[f"{NAME} time"] is cases[f"{NAME} time at most 9"] is None
        and cases[f"{NAME} allocations"].get("type") == "regressed"
    )
    assert cases["bad error"].get("message").endswith(NAME)


def test_outputs_that_cannot_be_written(hostile_pair):
    profctl(*hostile_pair["check"], "-o", "x.svg", status=2)
    profctl(*hostile_pair["check"], "--to", "junit", "--json", status=2)
    profctl(*hostile_pair["check"], "--to", "junit", "-o", "/dev/full", status=4)
