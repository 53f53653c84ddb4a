"""A store as an input: what goes in comes out, whole or in slices."""

import collections
import json
import random
import time
from pathlib import Path

import pytest
from profiles import make_pprof
from store_format import Block
from stores import (
    add,
    add_stacks,
    assert_query,
    blocks,
    make_run,
    merged_by_pprof,
    random_pprof,
)
from support import ROOT, profctl, profctl_json, report_rows, shared, write

PUBLIC = sorted(p.name for p in (ROOT.parent / "shared/pprof").glob("*") if p.suffix != ".md")


@pytest.mark.parametrize("name", PUBLIC or ["absent"])
def test_public_profiles_merge_as_in_pprof(name):
    path = shared(f"pprof/{name}")
    count = 2 if path.stat().st_size > 100_000 else 3
    for _ in range(count):
        add("store", path, "--no-symbolize")
    expected = merged_by_pprof(*[path] * count)
    assert any(isinstance(key, tuple) for key in expected)
    assert_query(expected, "store")
    assert profctl_json("db", "compact", "store")["blocks"] == 1
    assert_query(expected, "store")


def test_different_programs_merge_as_in_pprof():
    paths = [
        shared(f"pprof/go-cpu-{n}") for n in ("labels.pb.gz", "spans.pb.gz", "uncompressed.pb")
    ]
    for path in paths:
        add("store", path, "--no-symbolize")
    profctl("db", "compact", "store")
    assert_query(merged_by_pprof(*paths), "store")


@pytest.mark.parametrize("seed", range(8))
def test_random_profiles_merge_as_in_pprof(seed):
    chance = random.Random(seed)
    days = [chance.randint(1, 28) for _ in range(chance.randint(2, 11))]
    paths = [random_pprof(f"{n}.pb", seed, 100 * seed + n) for n in range(len(days))]
    for path, day in zip(paths, days, strict=True):
        add("store", path, "--no-symbolize", time=f"2026-02-{day:02}")
    cut = chance.choice(days)
    everything = merged_by_pprof(*paths)
    later = merged_by_pprof(*[path for path, day in zip(paths, days, strict=True) if day >= cut])
    for _ in range(2):
        assert_query(everything, "store")
        assert_query(later, "store", f"--since=2026-02-{cut:02}")
        profctl("db", "compact", "store")
    profctl("db", "compact", "store", f"--keep=2026-02-{cut:02}")
    assert_query(later, "store")
    profctl("db", "verify", "store")


def rows_of(*arguments):
    rows = map(json.loads, profctl("convert", *arguments, "--to=jsonl").stdout.splitlines())
    by_kind = collections.defaultdict(list)
    for row in rows:
        by_kind[row["kind"]].append(row["row"])
    return by_kind


@pytest.mark.parametrize(
    "name",
    ["pprof/go-heap-symdb.pb.gz", "corpus/node/app.cpuprofile", "corpus/perf/wordfreq.perf.data"],
)
def test_nothing_of_a_profile_is_lost(name):
    def sums(rows):
        found = collections.Counter()
        for row in rows["sample"]:
            for kind, value in row.pop("values").items():
                found[kind, json.dumps(row, sort_keys=True)] += value
        return found

    add("store", shared(name))
    direct, stored = rows_of(shared(name)), rows_of("store")
    assert sums(stored) == sums(direct) != {}
    (before,), (after,) = direct["profile"], stored["profile"]
    for key in before.keys() - {"format", "source_hash", "sample_count"}:
        assert after[key] == before[key], key


@pytest.fixture
def store():
    """Values are powers of two, so a total tells which samples count."""
    spans = [("main;parse", 1, {"span_id": "s1"}), ("main;parse;lex", 2, {"span_id": "s2"})]
    add("store", make_pprof("a.pb", spans), time="2026-01-01", branch="main", service="api")
    add_stacks("store", {"main;parse": 4, "main;emit": 8}, time="2026-01-10", branch="main")
    add_stacks("store", {"main;parse": 16, "main;emit": 32}, time="2026-01-20", branch="topic")
    return "store"


def test_slices(store):
    slices = {
        "": 63,
        "--where branch=main": 15,
        "--where branch=main,topic": 63,
        "--where branch!=main": 48,
        "--where branch=~^to": 48,
        "--where service!=api": 60,
        "--where span_id=s2": 2,
        "--where span_id!=s2 --where branch=main": 13,
        "--since 2026-01-10": 60,
        "--until 2026-01-10": 3,
        "--since 2026-01-02 --until 2026-01-19T00:00:00Z": 12,
        "--call-site main;parse": 23,
    }
    for _ in range(2):
        for flags, total in slices.items():
            assert profctl_json("report", store, *flags.split())["shown"] == total, flags
        profctl("db", "compact", store)


def test_views_and_outputs(store):
    assert report_rows(store, "--by=label:branch") == {"main": 15, "topic": 48}
    folded = profctl("convert", store, "--to=folded", "--max-nodes=2")
    assert sorted(folded.stdout.splitlines()) == ["main;emit 40", "main;other 23"]
    assert "3 profiles of cpu are summed" in folded.stderr
    profctl("report", store, "-o", "flame.html")
    assert "emit" in Path("flame.html").read_text()


def test_an_empty_slice_is_said_to_be_empty(store):
    result = profctl("report", store, "--where=branch=mian")
    assert "nothing stored is selected" in result.stderr
    profctl("report", store, "--where=branch=mian", "--strict", status=3)


def test_diff_selects_each_side(store):
    diff = profctl_json("diff", store, store, "--base-where=branch=main", "--since=2026-01-15")
    changes = {row["name"]: (row["base"], row["new"]) for row in diff["functions"] if row["delta"]}
    assert changes == {"emit": (8, 32), "parse": (5, 16), "lex": (2, 0)}


def test_check_against_stored_runs():
    for day in range(1, 4):
        add("store", make_run("run", 1000, 4096), time=f"2026-01-0{day}", branch="main")
    add("store", make_run("run", 2000, 8192), time="2026-01-09", branch="slow")
    baseline = ["--baseline=store", "--base-where=branch=main"]
    profctl("check", make_run("same", 1000, 4096), *baseline)
    for run in (["run"], ["store", "--where=branch=slow"]):
        checks = profctl_json("check", *run, *baseline, status=1)["checks"]
        regressed = {check["metric"] for check in checks if check["verdict"] == "regressed"}
        # Twice the bytes is a regression, though it is less than the three runs' sum.
        assert regressed == {"time", "allocated_bytes", "peak_live_bytes", "leaked_bytes"}
    profctl("check", "store", "--max=allocated_bytes=8192")
    profctl("check", "store", "--max=allocated_bytes=8191", status=1)


def test_kinds_of_profile_stay_apart():
    add_stacks("store", {"main;work": 5})
    add("store", make_pprof("heap.pb", [("main;grow", 64)], types=["alloc_space/bytes"]))
    assert report_rows("store") == {"work": 5}
    assert report_rows("store", "--sample-type=alloc_space") == {"grow": 64}


def test_a_histogram_keeps_its_text():
    write("app.hist", "pid 1\nsamples 6\n2010 2\n3010 2\n1010 2\n")
    write("perf-1.map", "1000 100 first\n2000 100 second\n3000 100 third\n")
    write("app.maps", "1000-4000 rwxp 0 00:00 0\n")
    add("store", "app.hist")
    rows = [f" 33.33%        2 jit:{name}\n" for name in ("second", "third", "first")]
    assert profctl("report", "store").stdout == "6 samples\n" + "".join(rows)


def test_list_and_stats(store):
    listed = profctl_json("db", "list", store, "--where=branch=main")["profiles"]
    assert [(p["time"], p["labels"], p["total"]) for p in listed] == [
        ("2026-01-01T00:00:00Z", {"branch": "main", "service": "api"}, 3),
        ("2026-01-10T00:00:00Z", {"branch": "main"}, 12),
    ]
    assert "branch=topic" in profctl("db", "list", store).stdout.splitlines()[3]
    profctl("db", "compact", store)
    stats = profctl_json("db", "stats", store)
    assert stats["bytes"] == blocks(store)[0].stat().st_size
    sections = Block(blocks(store)[0]).sections
    counts = {"strings": 6, "functions": 3, "locations": 3, "mappings": 0, "stacks": 3}
    unnamed, api = stats["partitions"]
    assert (unnamed["name"], unnamed["profiles"], api["name"]) == ("", 2, "api")
    for kind, count in counts.items():
        assert unnamed[kind]["count"] == count
        assert unnamed[kind]["bytes"] + api[kind]["bytes"] == sum(
            section.size for section in sections if section.kind == kind
        )
    assert "api: 1 profile in 1 chunk" in profctl("db", "stats", store).stdout


def test_the_main_binary_names_the_partition():
    add("store", random_pprof("a.pb", 0, 0), "--no-symbolize", service="api")
    assert profctl_json("db", "list", "store")["profiles"][0]["partition"] in ("app0", "app1")


def test_expiry_drops_symbols():
    add_stacks("store", {"main;old": 1}, time="91d")
    add_stacks("store", {"main;recent": 2}, time="89d")
    profctl("db", "compact", "store")
    done = profctl_json("db", "compact", "store", "--keep=90d")
    assert (done["kept"], done["expired"]) == (1, 1)
    assert report_rows("store") == {"recent": 2}
    assert sorted(Block(blocks("store")[0]).location_names(1)) == [[], ["main"], ["recent"]]
    profctl("db", "compact", "store", "--keep=1d")
    assert blocks("store") == []
    add_stacks("store", {"main;new": 4})
    assert (
        abs(profctl_json("db", "list", "store")["profiles"][0]["time_ns"] / 1e9 - time.time())
        < 3600
    )


def test_add_merges_only_the_latest_blocks():
    for _ in range(17):
        add_stacks("store", {"main;old": 1})
    (old,) = blocks("store")
    whole = old.read_bytes()
    old.write_bytes(b"more than four times as large as what follows, so it is not read")
    for _ in range(4):
        assert add_stacks("store", {"main;new": 1}).stderr == ""
    old.write_bytes(whole)
    assert len(blocks("store")) == 2
    assert report_rows("store") == {"old": 17, "new": 4}


def test_a_sum_that_overflows_is_an_error_and_no_damage():
    make_pprof("cpu.pb", [("main", 2**62)])
    profctl("db", "add", "store", "cpu.pb", "cpu.pb")
    said = profctl("report", "store", status=3).stderr
    assert "overflows 64 bits" in said and "verify" not in said


def test_a_store_in_the_run_directory_is_no_artifact():
    make_pprof("cpu.pb", [("main", 1)])
    add("store", ".")
    assert "store: a store holds other runs" in add("store", ".").stderr
    assert report_rows("store") == {"main": 2}


@pytest.mark.parametrize(
    "command, status, words",
    [
        ("db add new cpu.pb --label branch", 2, "is not KEY=VALUE"),
        ("db add new cpu.pb --label branch=", 2, "has no value"),
        ("db add new cpu.pb --label a=1 --label a=2", 2, "given twice"),
        ("db add new cpu.pb --time soon", 2, "is not a time"),
        ("db add new cpu.pb missing.pb", 3, "missing.pb"),
        ("db add new rows.jsonl", 3, "nothing was added"),
        ("db add new cut.folded --strict", 3, "cut.folded"),
        ("db add cpu.pb new", 2, "give the store first"),
        ("db add . cpu.pb", 2, "not a profile store, and not empty"),
        ("db list new", 3, "no such store"),
        ("db compact .", 3, "not a profile store"),
        ("db compact new --keep 90", 2, "is not an age"),
        ("db compact new --keep 6M", 2, "months or minutes"),
        ("db compact new --keep 2200-01-01", 2, "in the future"),
    ],
)
def test_mistakes_change_nothing(command, status, words):
    make_pprof("cpu.pb", [("main", 1)])
    write("rows.jsonl", '{"a":1}\n')
    write("cut.folded", "main;a 1\nmain;b 2\nmain;")
    before = sorted(Path().iterdir())
    assert words in profctl(*command.split(), status=status).stderr
    assert sorted(Path().iterdir()) == before


def test_control_characters_stay_off_the_terminal():
    add_stacks("store", {"main": 1}, service="a\x1b[2Jb")
    for command in (["list", "store"], ["stats", "store"], ["history", "store", "main"]):
        assert "a\\x1b[2Jb" in profctl("db", *command).stdout
