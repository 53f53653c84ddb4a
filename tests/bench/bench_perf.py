"""`report` on perf.data against `perf report`: call chains, copied stacks, and inlined frames."""

import statistics
import subprocess
from pathlib import Path

from harness import PROFCTL, ROOT, Command, Results, Unavailable, cpu_seconds, tool

INTERPRETED = """\
import json, sys, time
while time.process_time() < int(sys.argv[1]) / 1000:
    text = json.dumps([{"id": i, "name": f"item {i}"} for i in range(500)])
    sorted(json.loads(text), key=lambda row: row["name"].strip("0123456789"))
"""


def record(name: str, call_graph: str, rate_hz: int, samples: int, program: Command) -> None:
    """The kernel can lower the rate, so the program runs longer until there are enough samples."""
    milliseconds = 1050 * samples // rate_hz
    flags = f"record -q -N -e cpu-clock:u -F {rate_hz} --call-graph {call_graph} -o {name}"
    for _ in range(3):
        command = [tool("perf"), *flags.split(), *program, str(milliseconds)]
        if subprocess.run(command, check=False).returncode != 0:
            raise Unavailable("perf cannot record here")
        listing = [tool("perf"), "script", "-i", name, "-G", "-F", "tid"]
        count = subprocess.check_output(listing, stderr=subprocess.DEVNULL).count(b"\n")
        if count >= samples:
            break
        milliseconds = int(1.1 * milliseconds * samples / max(count, 1))
    print(f"  {name}: {count} samples")


def cpu_milliseconds(command: Command) -> float:
    """By `perf stat`, since perf never waits for its addr2line, which wait4() would thus miss."""
    cpu_seconds([tool("perf"), "stat", "-x", ";", "-e", "task-clock", "-o", "stat.csv", *command])
    return float(Path("stat.csv").read_text().splitlines()[-1].split(";")[0].replace(",", "."))


def speedup(name: str, our_flags: str, their_flags: str, runs: int) -> float:
    """profctl gets no cache, as at its first sight of a binary."""
    ours: Command = [PROFCTL, "report", name, "--no-cache", *our_flags.split()]
    theirs = [tool("perf"), "report", "-i", name, "--stdio", *their_flags.split()]
    rounds = [(cpu_milliseconds(ours), cpu_milliseconds(theirs)) for _ in range(runs)]
    profctl, perf = (statistics.median(side) for side in zip(*rounds, strict=True))
    print(f"  {f'{name} {their_flags}':<28}profctl {profctl:>7.1f} ms   perf {perf:>8.1f} ms")
    return float(perf / profctl)


def run(results: Results) -> None:
    source = ROOT / "testdata/programs/unwinding.c"
    for name, flag in (("fp", "-fno-omit-frame-pointer"), ("bare", "-fomit-frame-pointer")):
        subprocess.run(["gcc", "-O2", "-g", flag, "-pthread", source, "-o", name], check=True)
    record("chains.data", "fp", 20_000, 100_000, ["./fp", "calls"])
    record("python.data", "dwarf", 2000, 2000, [tool("python3-dbg"), "-c", INTERPRETED])
    record("small.data", "dwarf", 4000, 10_000, ["./bare", "calls"])
    # The small program has a few hundred addresses, so there both sides mostly read files.
    for what, name, ours, theirs, runs, target in (
        ("100,000 call chains", "chains.data", "", "-g none", 5, 10),
        ("copied stacks of CPython", "python.data", "", "--no-inline", 3, 3),
        ("the same with inlined frames", "python.data", "--inline", "--inline", 1, 15),
        ("copied stacks of a small program", "small.data", "", "--no-inline", 3, 3),
        ("the same with inlined frames", "small.data", "--inline", "--inline", 3, None),
    ):
        ratio = speedup(name, ours, theirs, runs)
        results.add(f"perf.data, {what}: against perf report", ratio, at_least=target)
