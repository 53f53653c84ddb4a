"""`diff`: its statistics against SciPy's, its table, and profiles by function."""

import math
import random
import statistics

import pytest
from benchmarks import compared, go_file, spread
from landmarks import Landmarks
from profiles import make_pprof
from pytest import approx
from support import jsonl, module, profctl, profctl_json, write


def random_pairs(sizes, draw):
    return {
        f"Benchmark{i}/{shift}": ([draw(0) for _ in range(a)], [draw(shift) for _ in range(b)])
        for i, (a, b) in enumerate(sizes)
        for shift in (0, 1, -2)
    }


def rows_of(pairs):
    paths = (
        go_file(f"{side}.txt", {name: pair[side] for name, pair in pairs.items()})
        for side in (0, 1)
    )
    return {name: row for (name, _), row in compared(*paths).items()}


@pytest.fixture(scope="module")
def stats():
    return module("scipy.stats")


def test_small_samples_get_the_exact_p_value(stats):
    generator = random.Random(2)
    pairs = random_pairs(
        [(1, 1), (1, 40), (3, 3), (4, 9), (10, 10), (17, 6), (25, 25)],
        lambda shift: generator.gauss(100 + shift, 1),
    )
    expected = {
        name: stats.mannwhitneyu(*pair, method="exact").pvalue for name, pair in pairs.items()
    }
    assert {name: row["p"] for name, row in rows_of(pairs).items()} == approx(expected, rel=1e-6)


def test_ties_get_the_p_value_of_every_permutation(stats):
    generator = random.Random(3)
    pairs = random_pairs(
        [(2, 2), (3, 8), (5, 5), (7, 4), (7, 7)], lambda shift: generator.randint(10, 13) + shift
    )
    pairs |= {"BenchmarkEqual": ([5] * 4, [5] * 4), "BenchmarkApart": ([5] * 4, [6] * 4)}

    def permuted(a, b):
        ranks = stats.rankdata(a + b)
        return stats.permutation_test(
            (ranks[: len(a)], ranks[len(a) :]),
            lambda x, _, axis: x.sum(axis),
            vectorized=True,
            n_resamples=math.inf,
        ).pvalue

    assert {name: row["p"] for name, row in rows_of(pairs).items()} == approx(
        {name: permuted(*pair) for name, pair in pairs.items()}
    )


def test_large_samples_get_the_normal_approximation(stats):
    generator = random.Random(4)
    pairs = random_pairs(
        [(26, 26), (100, 30), (700, 900)], lambda shift: round(generator.gauss(100 + shift, 4))
    )
    expected = {
        name: stats.mannwhitneyu(*pair, method="asymptotic").pvalue for name, pair in pairs.items()
    }
    assert {name: row["p"] for name, row in rows_of(pairs).items()} == approx(
        expected, rel=1e-6, abs=0
    )


def test_the_interval_is_the_narrowest_that_holds_the_median_95_times_in_100(stats):
    pairs = {f"Benchmark{n}": (list(range(1, n + 1)),) * 2 for n in (5, 6, 9, 10, 30, 2000)}
    for name, row in rows_of(pairs).items():
        count = len(pairs[name][0])
        rank = int(stats.binom.ppf(0.025, count, 0.5))
        assert row["new"] == statistics.median(pairs[name][0])
        assert row["new_interval"] == ([rank, count + 1 - rank] if rank else None)


def test_the_table():
    base = go_file(
        "base",
        {
            "BenchmarkA": spread(2000),
            "BenchmarkB": spread(8e6),
            "BenchmarkGone": [5],
            "BenchmarkFew": [10],
        },
    )
    new = go_file(
        "new",
        {
            "BenchmarkA": spread(16000),
            "BenchmarkB": spread(8e6),
            "BenchmarkNew": [7],
            "BenchmarkFew": [80],
        },
    )
    assert [" ".join(line.split()) for line in profctl("diff", base, new).stdout.splitlines()] == [
        "time base new change",
        "BenchmarkA 2.00us ±1% 16.00us ±1% +700.0% p<0.001 n=10+10 regressed",
        "BenchmarkB 8.00ms ±1% 8.00ms ±1% +0.0% p=1.000 n=10+10 ~",
        "BenchmarkNew - 7ns ±? added",
        "BenchmarkFew 10ns ±? 80ns ±? +700.0% p=1.000 n=1+1 inconclusive: needs 5 runs",
        "BenchmarkGone 5ns ±? - removed",
        "geomean 5.43us 21.72us +300.0%",
    ]
    assert profctl_json("diff", base, new)["geomean_change"] == {"time": approx(3)}


def test_functions_are_sorted_by_their_absolute_change():
    base = write("base.folded", "main;a 10\nmain;b 50\nmain;gone 5\nmain;same 1\n")
    new = write("new.folded", "main;a 30\nmain;b 20\nmain;born 7\nmain;same 1\n")
    rows = profctl_json("diff", base, new)["functions"]
    assert [tuple(row[key] for key in ("name", "base", "new", "delta")) for row in rows] == [
        ("b", 50, 20, -30), ("a", 10, 30, 20), ("born", 0, 7, 7), ("gone", 5, 0, -5), ("same", 1, 1, 0),
    ]  # fmt: skip
    assert [
        row["name"] for row in profctl_json("diff", base, new, "--focus", "^a$")["functions"]
    ] == ["a"]
    assert profctl("diff", base, new, "--top", "1").stdout.splitlines()[1].split() == [
        "50",
        "20",
        "-30",
        "-60.0%",
        "b",
    ]


def test_functions_match_whatever_the_load_address_and_the_build():
    Landmarks("-no-pie", output="old").histogram("base", outer=3, neighbour=2)
    Landmarks("-pie", "-fPIE", output="new").histogram("run", outer=9, neighbour=2)
    rows = profctl_json("diff", "base", "run", "--strict")["functions"]
    assert [(row["name"], row["base"], row["new"]) for row in rows] == [
        ("outer", 3, 9),
        ("neighbour", 2, 2),
    ]


def test_a_recording_equals_the_pprof_that_was_made_from_it():
    program = Landmarks()
    program.trace("base", inlined=64)
    profctl("convert", "base", "-o", "same.pb.gz")
    rows = profctl_json("diff", "base", "same.pb.gz")["functions"]
    assert [(row["name"], row["base"], row["new"]) for row in rows] == [("innermost", 64, 64)]
    profctl("convert", program.trace("grown", inlined=96), "-o", "grown/heap.pb.gz")
    write("grown/allocations.jsonl", jsonl({"kind": "alloc", "len": 96}))
    growth = profctl_json("check", "grown", "--baseline", "base", status=1)["growth"][0]
    assert [(row["name"], row["delta"]) for row in growth["functions"]] == [("innermost", 32)]


def test_nothing_to_compare_is_bad_input():
    profctl("diff", write("a", ""), write("b", ""), status=3)
    profctl("diff", go_file("a", {"BenchmarkA": [1]}), "absent", status=3)


def test_the_side_that_lacks_a_sample_type_is_named():
    heap = make_pprof("heap.pb", [("main", 8)], ["alloc_space/bytes"])
    cpu = make_pprof("cpu.pb", [("main", 8)])
    for sides in ((heap, cpu), (cpu, heap)):
        result = profctl("diff", *sides, "--sample-type=alloc_space", status=2)
        assert "cpu.pb has no 'alloc_space'" in result.stderr


def recording(directory, runs, peak_memory=1000, file="cpu.pb.gz"):
    """As `record --cpu --runs N` leaves it: each run spends 300 ns in f."""
    row = {"schema": "profctl.record/v1", "time_ns": 300, "cpu_time_ns": 300}
    row["peak_memory_bytes"] = peak_memory
    write(f"{directory}/record.jsonl", jsonl(*[row] * runs))
    make_pprof(f"{directory}/{file}", [("main;f", 300 * runs)])
    return directory


@pytest.mark.parametrize("file", ["cpu.pb.gz", "wall.pb.gz"])
def test_profiles_of_unequal_numbers_of_runs_are_compared_for_one_run(file):
    for name, runs in [("one", 1), ("three", 3)]:
        profctl("db", "add", "store", recording(name, runs, file=file), f"--label=side={name}")
    for sides in (
        ["one", "three"],
        ["store", "store", "--base-where=side=one", "--where=side=three"],
    ):
        (row,) = profctl_json("diff", *sides)["functions"]
        assert (row["base"], row["new"], row["delta"]) == (300, 300, 0)
        assert "sum 1 and 3 runs" in profctl("diff", *sides, "-o", "page.html").stderr
    points = profctl_json("db", "history", "store", "f")["points"]
    assert [point["value"] for point in points] == [300, 300]


@pytest.mark.parametrize(("runs", "verdict"), [(1, "inconclusive"), (8, "regressed")])
def test_peak_memory_needs_several_samples(runs, verdict):
    base, new = recording("base", runs), recording("new", runs, peak_memory=1200)
    assert compared(base, new)["process", "peak_memory"]["verdict"] == verdict
    gate = ["--baseline", base, "--threshold=peak_memory=5%", "--allow-inconclusive"]
    profctl("check", new, *gate, status=int(verdict == "regressed"))


def test_a_short_commit_id_selects_and_an_empty_side_is_named():
    for digit, ns in [("a", 100), ("b", 150)]:
        profile = make_pprof("cpu.pb", [("main;f", ns)])
        profctl("db", "add", "store", profile, f"--label=commit={digit * 40}")
    both = ["diff", "store", "store", "--base-where=commit=aaaaaaa"]
    assert profctl_json(*both, "--where=commit=bbbbbbb")["functions"][0]["delta"] == 50
    assert "no sample is selected for the new side" in profctl(*both, "--where=commit=bbb").stderr
    neither = profctl("diff", "store", "store", "--base-where=commit=c", "--where=commit=d")
    assert "%" not in neither.stdout


def test_a_rise_from_a_negative_base_is_positive_in_csv():
    sides = write("old.folded", "f -10\n"), write("new.folded", "f -5\n")
    row = profctl("diff", *sides, "--to=csv").stdout.splitlines()[1]
    assert row.split(",")[5:9] == ["-10", "-5", "5", "50"]
