import json
import os

import pytest
from support import ROOT, jsonl, profctl, profctl_json, write


@pytest.fixture(autouse=True)
def a_run(scratch_directory):
    write(
        "w/bench.jsonl",
        jsonl(
            {
                "event": "bench_end",
                "name": "parse/a:b",
                "sample_ns": [1e6, 3e6],
                "alloc_bytes": 4096,
            }
        ),
    )
    write(
        "w/allocations.jsonl", jsonl({"kind": "alloc", "len": 5000}, {"kind": "free", "len": 4000})
    )


def test_a_failure_says_what_where_and_the_limit():
    profctl("check", "w", "--max-allocated-bytes", "4KiB", "--require-witness")
    text = profctl("check", "w", "--max-allocated-bytes=4095", status=1).stdout
    assert "4096 bytes in w/bench.jsonl:1, over the limit of 4095" in text


@pytest.mark.parametrize(
    "metric, value",
    [
        ("allocations", 1),
        ("frees", 1),
        ("allocated_bytes", 5000),
        ("peak_live_bytes", 5000),
        ("leaked_bytes", 1000),
        ("parse*:time", 2_000_000),
        ("*/a:b:allocated_bytes", 4096),
    ],
)
def test_bounds_hold_on_the_run_and_on_its_ingest(metric, value):
    profctl("ingest", "w")
    for source in ("w", "w/structured.jsonl"):
        profctl("check", source, "--max", f"{metric}={value}")
        result = profctl_json("check", source, "--max", f"{metric}={value - 1}", status=1)
        (check,) = result["checks"]
        assert not result["ok"]
        assert (check["value"], check["limit"], check["verdict"]) == (value, value - 1, "failed")


def test_limits_are_exact_to_64_bits():
    write("w/bench.jsonl", jsonl({"alloc_bytes": 2**53 + 1}))
    profctl("check", "w", "--max-allocated-bytes", 2**53, status=1)
    profctl("check", "w", "--max-allocated-bytes", 2**53 + 1)


@pytest.mark.parametrize("claimed, cause", [(0, "must be positive"), (5001, "saw only 5000")])
def test_the_witness_must_be_positive_and_covered(claimed, cause):
    write("w/bench.jsonl", jsonl({"alloc_bytes": claimed}))
    assert cause in profctl("check", "w", "--require-witness", status=1).stdout


def test_no_evidence_is_a_failure():
    assert "no benchmark matches" in profctl("check", "w", "--max", "x*:time=2ms", status=1).stdout
    os.rename("w/bench.jsonl", "w/stdout.txt")
    text = profctl("check", "w", "--max-allocated-bytes", "9000", status=1).stdout
    assert "--max allocated_bytes=9000" in text
    os.remove("w/allocations.jsonl")
    profctl("check", "w", "--max", "allocations=9", status=1)
    profctl("check", "absent", "--max", "allocations=9", status=3)
    profctl("check", "w", status=2)


@pytest.mark.parametrize(
    "content", ["", "\n", '{"alloc_bytes":1}\n{"alloc_b', '{"alloc_bytes":"9"}\n']
)
def test_a_damaged_source_fails_before_and_after_ingest(content):
    write("w/stderr.txt", "{broken\n")
    profctl("check", "w", "--max", "allocations=9")
    write("w/bench.jsonl", content)
    profctl("ingest", "w")
    for source in ("w", "w/structured.jsonl"):
        assert (
            "FAIL  bench.jsonl"
            in profctl("check", source, "--max", "allocations=9", status=1).stdout
        )


def test_the_catalog_is_found_above_and_flags_override_it():
    settings = {"max_allocated_bytes": 100, "max": {"leaked_bytes": "1kB", "frees": 0}}
    write("profctl.json", json.dumps({"workloads": {"w": settings}}))
    checks = profctl_json("check", ".", cwd="w", status=1)["checks"]
    assert [(c["limit"], c["verdict"]) for c in checks] == [
        (100, "failed"),
        (1000, "passed"),
        (0, "failed"),
    ]
    profctl("check", "w", "--max-allocated-bytes", "4096", "--max", "frees=1")
    assert "did you mean w?" in profctl("check", "w", "--workload", "ww", status=2).stderr


def test_the_stored_catalog_opens():
    flags = (
        "--config",
        ROOT / "testdata/formats/profctl-v1.json",
        "--workload",
        "gpalloc.allocator",
    )
    assert len(profctl_json("check", "w", *flags)["checks"]) == 3


def test_a_mistyped_key_or_metric_gets_a_suggestion():
    assert (
        "did you mean leaked_bytes?" in profctl("check", "w", "--max", "leaked=0", status=2).stderr
    )
    write("profctl.json", '{"workloads": {"w": {\n"require_witnes": true}}}')
    error = profctl("check", "w", status=3).stderr
    assert 'profctl.json:2: unknown key "require_witnes"; did you mean require_witness?' in error


def test_a_run_is_of_the_workload_that_it_was_ingested_as():
    rules = {"strict": {"max_allocated_bytes": 1}, "lax": {"max_allocated_bytes": 5000}}
    write("profctl.json", json.dumps({"workloads": rules}))
    flags = ("--max", "frees=1")
    assert "has no workload 'w'" in profctl("check", "w", "--config=profctl.json", *flags).stderr
    profctl("ingest", "w", "--workload", "strict")
    assert "over the limit of 1" in profctl("check", "w", *flags, status=1).stdout
    write("lax/bench.jsonl", jsonl({"alloc_bytes": 2}))
    profctl("ingest", "lax", "--workload", "undescribed")
    profctl("check", "lax")
    assert "both 'lax' and 'strict'" in profctl("check", "lax", "w", status=2).stderr
    profctl("check", "lax", "w", "--workload", "lax")


@pytest.mark.parametrize(
    "fields", [{"median_ns": "12"}, {"sample_ns": [1, -5]}, {"sample_ns": "9", "median_ns": 1}]
)
def test_a_time_that_cannot_be_read_lets_no_bound_pass(fields):
    write("w/bench.jsonl", jsonl({"event": "bench_end", "name": "odd"} | fields))
    profctl("ingest", "w")
    for run in ("w", "w/structured.jsonl"):
        text = profctl("check", run, "--max", "*:time=1s", status=1).stdout
        assert "time of odd must be a number" in text


def test_a_selection_that_cannot_apply_is_not_ignored_in_silence():
    said = profctl("check", "w", "--require-witness", "--base-since=7d", status=2).stderr
    assert "--base-since needs --baseline" in said
    assert "is in no store" in profctl("check", "w", "--baseline=w", "--base-where=a=b").stderr


def test_a_change_of_unit_does_not_break_a_bound():
    assert 0.067 * 1e9 > 67_000_000
    result = {"command": "a", "mean": 0.07, "median": 0.07, "times": [0.067]}
    path = write("run.json", json.dumps({"results": [result]}))
    assert profctl_json("check", path, "--max=a:time=67ms")["checks"][0]["value"] == 67_000_000
