"""`ingest`, both passes, against DuckDB on one thread. simdjson and `wc -l` show the limits."""

import json
import random
import statistics
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

from harness import PROFCTL, Results, compare, cpu_seconds, peak_bytes, tool

SUM = """SELECT count(*) FILTER (kind != 'free'), count(*) FILTER (kind = 'free'),
 sum(CASE kind WHEN 'alloc' THEN len WHEN 'resize' THEN greatest(new_len - old_len, 0) END)
 FROM read_ndjson('{}', columns={{kind: 'VARCHAR', len: 'BIGINT', old_len: 'BIGINT', new_len: 'BIGINT'}})"""
BY_STACK = """SELECT count(*), sum(bytes) FROM (SELECT stack, count(*), sum(len) AS bytes
 FROM read_ndjson('{}', columns={{kind: 'VARCHAR', len: 'BIGINT', stack: 'VARCHAR[]'}})
 WHERE kind = 'alloc' GROUP BY stack)"""
COPY = """COPY (SELECT 'tiny.profiling.structured/v1' AS schema, 'w' AS workload, 'bench' AS kind,
 'bench.jsonl' AS source, json AS row FROM read_ndjson_objects('{}')) TO 'copy.jsonl' (FORMAT json)"""


def events(generator: random.Random) -> Iterator[dict[str, object]]:
    live: list[int] = []
    for _ in range(200_000):
        length, choice = int(2 ** generator.uniform(3, 16)), generator.random()
        if choice < 0.46 or not live:
            yield {"kind": "alloc", "len": length}
            live.append(length)
        elif choice < 0.55:
            yield {"kind": "resize", "old_len": live.pop(), "new_len": length}
            live.append(length)
        else:
            yield {"kind": "free", "len": live.pop()}


def untidy_events(generator: random.Random) -> Iterator[object]:
    """The keys in reverse, between two that profctl has no use for."""
    for number, event in enumerate(events(generator)):
        yield {"time": 10**9 + 137 * number, **dict(reversed(event.items())), "thread": "worker"}


def events_with_stacks(generator: random.Random) -> Iterator[object]:
    """2,000 stacks of 4 to 24 frames. Every block is freed, so the whole can be repeated."""
    code = [hex(0x55D0C0DE0000 + generator.randrange(1 << 20)) for _ in range(3_000)]
    stacks = [generator.choices(code, k=generator.randrange(4, 25)) for _ in range(2_000)]
    live: list[dict[str, object]] = []
    for number in range(100_000):
        length = int(2 ** generator.uniform(3, 16))
        block: dict[str, object] = {"len": length, "address": hex(2**46 + 64 * number)}
        live.insert(generator.randrange(len(live) + 1), block)
        yield dict(kind="alloc", **block, stack=generator.choice(stacks))
        if len(live) > 10_000:
            yield dict(kind="free", **live.pop())
    yield from (dict(kind="free", **block) for block in live)


def bench_rows(generator: random.Random) -> Iterator[object]:
    for number in range(20_000):
        samples = [generator.randrange(500, 5_000_000) for _ in range(10)]
        yield {
            "event": "bench_end",
            "name": f"suite/case_{number}",
            "sample_ns": samples,
            "median_ns": sorted(samples)[5],
            "alloc_bytes": generator.randrange(1 << 20),
        }


def fill(name: str, rows: Iterator[object], megabytes: int, spaced: bool = False) -> Path:
    separators = (", ", ": ") if spaced else (",", ":")
    block = "".join(json.dumps(row, separators=separators) + "\n" for row in rows).encode()
    path = Path(name)
    path.parent.mkdir(exist_ok=True)
    with path.open("wb") as file:
        while file.tell() < megabytes * 10**6:
            file.write(block)
    return path


def race(
    results: Results, what: str, path: Path, query: str, key: str, target: float | None
) -> None:
    costs = compare(
        {
            f"profctl, {what}": [PROFCTL, "ingest", path.parent, "--strict", "--threads=1"],
            "duckdb": [tool("duckdb"), "-c", f"SET threads=1; {query.format(path)}"],
            "simdjson (reads only)": ["./simdjson_limit", path, key],
            "wc -l": ["wc", "-l", path],
        }
    )
    ours, duckdb, simdjson, wc = (cost.cpu_seconds for cost in costs.values())
    results.add(f"ingest {what}: speed against DuckDB", duckdb / ours, at_least=target)
    results.add(f"ingest {what}: against simdjson", simdjson / ours)
    results.add(f"ingest {what}: against wc -l", wc / ours)


def race_threads(results: Results, what: str, path: Path) -> None:
    seconds: dict[int, list[float]] = {1: [], 2: []}
    for _ in range(7):
        for threads, times in seconds.items():
            output = Path(f"{threads}.jsonl")
            output.unlink(missing_ok=True)
            start = time.monotonic()
            cpu_seconds([PROFCTL, "ingest", path.parent, f"--threads={threads}", "-o", output])
            times.append(time.monotonic() - start)
    subprocess.run(["cmp", "1.jsonl", "2.jsonl"], check=True)
    one, two = (statistics.median(times) for times in seconds.values())
    results.add(f"ingest {what}: two threads against one, by the clock", one / two, at_least=1.6)


def run(results: Results) -> None:
    source = Path(__file__).with_name("simdjson_limit.cc")
    subprocess.run(["g++", "-O2", source, "-lsimdjson", "-o", "simdjson_limit"], check=True)
    for megabytes in (800, 200):
        trace = fill("trace/allocations.jsonl", events(random.Random(1)), megabytes)
        peak = peak_bytes([PROFCTL, "ingest", "trace"]) / 2**20
        results.add(f"ingest {megabytes} MB trace: memory", peak, " MiB", at_most=16)
        race_threads(results, f"{megabytes} MB trace", trace)
    race(results, "200 MB trace", trace, SUM, "len", 5)
    trace = fill("trace/allocations.jsonl", events(random.Random(1)), 200, spaced=True)
    race(results, "200 MB trace with spaces", trace, SUM, "len", 5)
    trace = fill("trace/allocations.jsonl", untidy_events(random.Random(1)), 200, spaced=True)
    race(results, "200 MB trace with other keys", trace, SUM, "len", 5)
    trace = fill("trace/allocations.jsonl", events_with_stacks(random.Random(1)), 1000, True)
    Path("trace/allocations.maps").write_text("55d0c0de0000-55d0c0ee0000 r-xp 00000000 00:00 0\n")
    race(results, "1 GB trace with stacks", trace, BY_STACK, "len", 3)
    rows = fill("rows/bench.jsonl", bench_rows(random.Random(2)), 100)
    race(results, "100 MB of rows", rows, COPY, "alloc_bytes", 5)
    race_threads(results, "100 MB of rows", rows)
