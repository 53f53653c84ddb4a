"""What a benchmark writes into $PROFCTL_RUN_DIR, warm-up runs, and the spread."""

import json
import os
import statistics
from pathlib import Path

import pytest
from recording import rows_of, series
from support import profctl

# Its Nth call measures 100 + N nanoseconds, and allocates 10 * N bytes.
BENCHMARK = """
echo >>calls; n=$(wc -l <calls); cd "$PROFCTL_RUN_DIR"
row='{"event":"bench_end","name":"f","sample_ns":[1,'$((100 + n))',999],"alloc_bytes":'$n'0}'
echo "$row" >>bench.jsonl
echo '{"kind":"alloc","len":'$n'0}' >>allocations.jsonl
echo "BenchmarkG 10 $n ns/op" >>results.txt
"""


def record(*flags, script=BENCHMARK, **options):
    return profctl("record", "-o", "run", *flags, "--", "sh", "-c", script, **options)


def allocated_bytes():
    return {row["metric"]: row["value"] for row in rows_of("run", "allocations")}["allocated_bytes"]


def test_one_run_writes_into_the_run_directory_and_a_warmup_leaves_nothing():
    record("--warmup", "2")
    assert [row["sample_ns"] for row in rows_of("run", "bench")] == [[1, 103, 999]]
    assert series("run")["BenchmarkG", "time"] == [3] and allocated_bytes() == 30
    assert len(series("run")["process", "time"]) == 1
    assert not [name for name in os.listdir("run") if os.path.isdir(f"run/{name}")]


@pytest.mark.parametrize("echo", ["", 'echo "$row"'])
def test_the_files_of_each_run_count_as_that_runs(echo):
    record("--warmup", "1", "--runs", "3", script=BENCHMARK + echo)
    assert series("run")["f", "time"] == [102, 103, 104]
    assert series("run")["BenchmarkG", "time"] == [2, 3, 4] and allocated_bytes() == 30
    assert Path("run/record-runs/3/results.txt").read_text() == "BenchmarkG 10 4 ns/op\n"
    for path in "run", "run/structured.jsonl":
        profctl("check", path, "--max-allocated-bytes", "40", "--max", "f:time=103ns")
        profctl("check", path, "--max-allocated-bytes", "39", status=1)
    record("--force", "--runs", "2")
    assert series("run")["f", "time"] == [105, 106]
    assert sorted(os.listdir("run/record-runs")) == ["1", "2"]


def test_output_that_looks_like_damaged_gzip_stops_no_run():
    record("--runs", "2", script=r"printf '\037\213\010\000garbagegarbage'")
    assert len(series("run")["process", "time"]) == 2


def test_a_file_that_two_runs_append_to_gets_a_warning():
    assert "warning" not in record().stderr
    assert "bench.jsonl: starts with all that the earlier run wrote" in record("--force").stderr
    assert (
        "warning"
        not in record(
            "--force", script="rm run/bench.jsonl run/allocations.jsonl run/results.txt" + BENCHMARK
        ).stderr
    )


def test_damage_in_the_file_of_one_run_fails_the_check():
    result = record("--runs", "3", script=BENCHMARK + "[ $n != 2 ] || echo '{' >>bench.jsonl")
    assert "record-runs/2/bench.jsonl: line 2" in result.stderr
    for path in "run", "run/structured.jsonl":
        profctl("check", path, "--max", "f:time=1s", status=1)


def test_the_summary_has_the_spread():
    assert "standard deviation" in record("--runs", "2", script=":").stdout
    command = ["record", "-o", "run", "--json", "--force", "--runs", "4", "--", "true"]
    [summary] = json.loads(profctl(*command).stdout)["workloads"]
    times = series("run")["process", "time"]
    assert (summary["time_min_ns"], summary["time_max_ns"]) == (min(times), max(times))
    assert summary["time_stddev_ns"] == pytest.approx(statistics.stdev(times))
