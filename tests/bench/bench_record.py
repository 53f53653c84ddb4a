"""What recording costs a program, beside perf, and what interleaving does for the gate."""

import json
import os
import random
import statistics
import subprocess
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from harness import PROFCTL, ROOT, Command, Results, compare, tool

RECORD: Command = [PROFCTL, "record", "--force", "-q"]
CPU_ROUNDS = 60
COMPARISONS = 20
RUNS = 10


def build(name: str) -> str:
    source = ROOT / f"testdata/programs/record/{name}.c"
    subprocess.run(
        [tool("gcc"), "-O2", "-g", "-w", "-fno-builtin", "-pthread", source, "-o", name], check=True
    )
    return f"./{name}"


def own_seconds(command: Command, log: str | None = None) -> float:
    """The CPU time that the program says it took, which leaves the recorder's out."""
    printed = subprocess.run(command, check=True, capture_output=True).stdout
    return float(Path(log).read_bytes() if log else printed)


def measure_cpu(results: Results) -> None:
    """At the default rate both slowdowns are near the noise, so a tenfold rate is measured too."""
    program = [build("split"), "7000000"]
    for rate in "9999", "999":
        perf = [tool("perf"), "record", "-qN", "-o", "perf.data", "--call-graph", "dwarf"]
        perf += ["-F", rate, *program]
        ours = [*RECORD, "-o", "cpu", "--cpu", "-F", rate, "--", *program]
        commands: list[tuple[Command, str | None]] = [
            (program, None),
            (perf, None),
            (ours, "cpu/stdout.txt"),
        ]
        # In random order, so that none always follows the same one.
        rounds = [
            {i: own_seconds(*commands[i]) for i in random.sample(range(3), 3)}
            for _ in range(CPU_ROUNDS)
        ]
        for what, top, bottom in (
            ("perf / alone", 1, 0),
            ("--cpu / alone", 2, 0),
            ("--cpu / perf", 2, 1),
        ):
            ratio = round(statistics.median(times[top] / times[bottom] for times in rounds), 2)
            label = f"record: the program's CPU time at {rate} Hz, {what}"
            results.add(label, ratio, at_most=1 if bottom else None)
    costs = compare({"perf record (not yet unwound)": perf, "profctl record --cpu": ours}, runs=3)
    theirs, own = (cost.cpu_seconds for cost in costs.values())
    results.add("record: all CPU time, with unwinding and names / perf record's", own / theirs)


@contextmanager
def drifting_load() -> Iterator[None]:
    """Other jobs come and go, as on a shared CI machine: now none, now three for each core."""
    stop = threading.Event()

    def vary() -> None:
        chance = random.Random(1)
        while not stop.is_set():
            count = chance.randint(0, 3) * len(os.sched_getaffinity(0))
            jobs = [subprocess.Popen(["./split", "9000000000"]) for _ in range(count)]
            stop.wait(chance.uniform(0.2, 0.8))
            for job in jobs:
                job.kill()
                job.wait()

    thread = threading.Thread(target=vary)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


def fails_gate(directory: str, name: str) -> bool:
    command: Command = [PROFCTL, "check", f"{directory}/{name}", "--baseline", f"{directory}/base"]
    status = subprocess.run(command, stdout=subprocess.DEVNULL).returncode
    assert status in (0, 1)
    return status == 1


def measure_gate(results: Results) -> None:
    harness = build("harness")
    steps = {"base": 200000, "same": 200000, "slower": 240000}
    workloads = {name: {"command": [harness, str(count)]} for name, count in steps.items()}
    Path("profctl.json").write_text(json.dumps({"workloads": workloads}))
    record: Command = [*RECORD, "--runs", str(RUNS), "-o"]
    plans: dict[str, list[Command]] = {
        "interleaved": [[*record, "interleaved", *steps]],
        "consecutive": [[*record, f"consecutive/{name}", name] for name in steps],
    }
    failures = {(plan, name): 0 for plan in plans for name in ("same", "slower")}
    with drifting_load():
        for _ in range(COMPARISONS):
            for plan, commands in plans.items():
                for command in commands:
                    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
                for name in "same", "slower":
                    failures[plan, name] += fails_gate(plan, name)
    for (plan, name), count in failures.items():
        what = "false alarms" if name == "same" else "detections of +20%"
        results.add(f"record: {what}, {plan}, under load", count, unit=f"/{COMPARISONS}")


def run(results: Results) -> None:
    measure_cpu(results)
    measure_gate(results)
