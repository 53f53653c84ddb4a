"""The memory of `report --tree` on a million distinct stacks, cut to its usual size and whole."""

import subprocess
from pathlib import Path

from bench_page import write_stacks
from harness import PROFCTL, Results, compare


def run(results: Results) -> None:
    write_stacks(Path("stacks.folded"))
    subprocess.run([PROFCTL, "convert", "stacks.folded", "-o", "stacks.pb.gz"], check=True)
    reports = [
        f"{path} {flags}"
        for path in ("stacks.folded", "stacks.pb.gz")
        for flags in ("--tree", "--tree --top 0", "--tree --json")
    ]
    costs = compare({name: [PROFCTL, "report", *name.split()] for name in reports}, 1)
    for name, cost in costs.items():
        results.add(f"report {name}: memory", cost.peak_bytes / 1e6, " MB", at_most=300)
