"""The store's size, and the speed of a query beside pprof's over the same profiles; then
its history, which store_history.py measures."""

import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import PROFCTL, ROOT, Results, compare, cpu_seconds, pprof_program, shared, tool
from store_history import fill_large_store, measure_scale, measure_steps

PROFILE_COUNT = 60
PROFILE_SECONDS = 1
QUERY_COUNT = 1000


def store_bytes(store: str) -> int:
    return sum(path.stat().st_size for path in Path(store).iterdir())


def add_each(store: str, paths: list[Path]) -> list[float]:
    """One at a time and with a label, as a CI job adds them. Returns what each cost."""
    return [
        cpu_seconds([PROFCTL, "db", "add", store, path, f"--label=build={number}"])
        for number, path in enumerate(paths)
    ]


def record_profiles() -> list[Path]:
    source = ROOT / "testdata/programs/service.go"
    subprocess.run([tool("go"), "build", "-o", "service", source], check=True)
    paths = [Path(f"cpu-{number}.pb.gz") for number in range(PROFILE_COUNT)]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(cpu_seconds, [["./service", f"{PROFILE_SECONDS}s", path] for path in paths]))
    return paths


def measure_sizes(results: Results, paths: list[Path]) -> None:
    add_each("short", paths)
    gzipped = sum(path.stat().st_size for path in paths)
    what = f"store: {PROFILE_COUNT} Go CPU profiles, gzipped size / store's"
    results.add(f"{what}, as added", gzipped / store_bytes("short"), at_least=10)
    cpu_seconds([PROFCTL, "db", "compact", "short"])
    results.add(f"{what}, compacted", gzipped / store_bytes("short"), at_least=10)


def measure_query(results: Results, recorded: list[Path]) -> None:
    """The recorded profiles repeat, for pprof and the store alike."""
    paths = [Path(f"copy-{number}.pb.gz") for number in range(QUERY_COUNT)]
    for number, path in enumerate(paths):
        os.link(recorded[number % len(recorded)], path)
    costs = add_each("many", paths)
    results.add("store: add, last 200 of 1,000 / first 200", sum(costs[-200:]) / sum(costs[:200]))
    subprocess.run(["cp", "-r", "many", "compacted"], check=True)
    cpu_seconds([PROFCTL, "db", "compact", "compacted"])
    times = compare(
        {
            "pprof": [pprof_program(), "-symbolize=none", "-top", *paths],
            "as added": [PROFCTL, "report", "many"],
            "compacted": [PROFCTL, "report", "compacted"],
        },
        runs=3,
    )
    for state in ("as added", "compacted"):
        ratio = times["pprof"].cpu_seconds / times[state].cpu_seconds
        results.add(f"store: top of 1,000 profiles, {state}, vs pprof -top", ratio, at_least=50)


def run(results: Results) -> None:
    measure_steps(results)
    fill_large_store()
    measure_scale(results)
    paths = record_profiles()
    measure_sizes(results, paths)
    measure_query(results, paths)
    cpu_seconds([PROFCTL, "db", "add", "heap", shared("pprof/go-heap-symdb.pb.gz")])
    results.add("store: go-heap-symdb.pb.gz alone", store_bytes("heap"), " B", at_most=32000)
