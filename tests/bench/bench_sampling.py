"""What --wall and --syscalls cost, whether --wall is right, and the samples lost among many threads."""

import json
import os
import random
import re
import shutil
import statistics
import subprocess
import time
from pathlib import Path
from typing import Any

from bench_record import build
from harness import PROFCTL, Command, Results, tool

ROUNDS = int(os.environ.get("ROUNDS", "30"))
THREADS = 500
CALLS = 40000
AS_NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]


def output_of(command: Command) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def record(user: Command, *arguments: str) -> dict[str, Any]:
    shutil.rmtree("run", ignore_errors=True)
    printed = output_of([*user, "./profctl", "record", "--json", "-o", "run", *arguments])
    summary: dict[str, Any] = json.loads(printed)["workloads"][0]
    return summary


def measure_wall_cost(results: Results, name: str, user: Command) -> None:
    programs = {
        "computing": ["./split", "7000000"],
        "a wait each 100 us": ["./rally", "1000", "60000"],
        "nothing but waits": ["./rally", "10000", "0"],
    }
    for what, program in programs.items():
        flags: list[list[str]] = [[], ["--wall"]]
        rounds = [
            {i: record(user, *flags[i], "--", *program) for i in random.sample(range(2), 2)}
            for _ in range(ROUNDS)
        ]
        for key, metric in ("time_ns", "time"), ("cpu_time_ns", "CPU time"):
            ratio = statistics.median(pair[1][key] / pair[0][key] for pair in rounds)
            results.add(f"sampling: {name}, --wall / alone, {metric}, {what}", ratio, at_most=1.05)


def waiting_error(summary: dict[str, Any], printed: str) -> float:
    """Against the program's own clock, since on a busy machine its split is not 3:1."""
    computed, rested = map(int, printed.split())
    share: float = summary["waiting_ns"] / (summary["waiting_ns"] + summary["running_ns"])
    return 100 * abs(share - rested / (computed + rested))


def measure_split(results: Results, name: str, user: Command) -> None:
    program = ["./waits", "100", "10000"]
    summary = record(user, "--wall", "--", *program)
    errors = {"started": waiting_error(summary, Path("run/stdout.txt").read_text())}
    with subprocess.Popen([*user, *program], stdout=subprocess.PIPE, text=True) as process:
        while Path(f"/proc/{process.pid}/comm").read_text() != "waits\n":
            time.sleep(0.001)
        summary = record(user, "--wall", "--pid", str(process.pid))
        errors["attached"] = waiting_error(summary, process.communicate()[0])
    for how, error in errors.items():
        label = f"sampling: {name}, --wall's error on a 3:1 split, {how}"
        results.add(label, error, " points", at_most=5)


def lost_by_perf(user: Command, program: Command) -> float:
    perf = [*user, tool("perf")]
    output = f"perf-{len(user)}.data"
    flags = ["-qNB", "-e", "cpu-clock:u", "--call-graph=dwarf", "--user-callchains", "-F999"]
    output_of([*perf, "record", *flags, "-o", output, *program])
    statistics_text = output_of([*perf, "report", "--stats", "-i", output])
    # The counts of the event come last, after those of the records.
    counts = dict(re.findall(r"(SAMPLE|LOST_SAMPLES) events: +(\d+)", statistics_text))
    lost = int(counts.get("LOST_SAMPLES", 0))
    return 100 * lost / (lost + int(counts["SAMPLE"]))


def measure_losses(results: Results, name: str, user: Command) -> None:
    program = ["./crowd", str(THREADS), "8000"]
    theirs, ours = [], []
    for _ in range(min(ROUNDS, 3)):
        theirs.append(lost_by_perf(user, program))
        summary = record(user, "--cpu", "--", *program)
        ours.append(100 * summary["lost"] / (summary["lost"] + summary["samples"]))
    label = f"sampling: {name}, samples lost among {THREADS} threads"
    results.add(f"{label}, perf", statistics.median(theirs), "%")
    results.add(f"{label}, --cpu", statistics.median(ours), "%", at_most=statistics.median(theirs))


def measure_calls(results: Results, name: str, user: Command) -> None:
    program = ["dd", "if=/dev/zero", "of=/dev/null", "bs=1", f"count={CALLS // 2}"]
    alone = record(user, "--", *program)["cpu_time_ns"]
    for flags in ["--syscalls"], ["--syscalls", "--ptrace"]:
        added_ns = record(user, "--no-samples", *flags, "--", *program)["cpu_time_ns"] - alone
        label = f"sampling: {name}, the program's CPU time for a call, {' '.join(flags)}"
        results.add(label, added_ns / CALLS / 1000, " us")


def run(results: Results) -> None:
    os.chmod(".", 0o777)
    shutil.copy(PROFCTL, "profctl")
    for program in "split", "rally", "waits", "crowd":
        build(program)
    users: dict[str, Command] = {"this user": []}
    if os.getuid() == 0:
        users = {"root": [], "nobody": AS_NOBODY}
    for name, user in users.items():
        measure_split(results, name, user)
        measure_wall_cost(results, name, user)
        measure_losses(results, name, user)
    measure_calls(results, *next(iter(users.items())))
