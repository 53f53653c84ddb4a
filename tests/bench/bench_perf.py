"""`report` on perf.data against `perf report`: call chains, copied stacks, and inlined frames."""

import subprocess

from harness import PROFCTL, ROOT, Results, Unavailable, compare, tool

RATE_HZ = 20_000


def record(name: str, call_graph: str, samples: int) -> None:
    """The kernel can lower the rate, so the program runs longer until there are enough samples."""
    milliseconds = 1050 * samples // RATE_HZ
    flags = f"record -q -N -m 32M -e cpu-clock:u -F {RATE_HZ} --call-graph {call_graph} -o {name}"
    for _ in range(3):
        command = [tool("perf"), *flags.split(), f"./{call_graph}", "calls", str(milliseconds)]
        if subprocess.run(command, check=False).returncode != 0:
            raise Unavailable("perf cannot record here")
        listing = [tool("perf"), "script", "-i", name, "-G", "-F", "tid"]
        count = subprocess.check_output(listing).count(b"\n")
        if count >= samples:
            break
        milliseconds = int(1.1 * milliseconds * samples / max(count, 1))
    print(f"  {name}: {count} samples")


def race(results: Results, what: str, name: str, ours: str, theirs: str, target: float) -> None:
    costs = compare(
        {
            f"profctl, {what}": [PROFCTL, "report", name, "--no-cache", *ours.split()],
            "perf report": [tool("perf"), "report", "-i", name, "--stdio", *theirs.split()],
        },
        runs=3,
    )
    profctl, perf = (cost.cpu_seconds for cost in costs.values())
    results.add(f"perf.data, {what}: speed against perf report", perf / profctl, at_least=target)


def run(results: Results) -> None:
    source = ROOT / "testdata/programs/unwinding.c"
    for name, flag in (("fp", "-fno-omit-frame-pointer"), ("dwarf", "-fomit-frame-pointer")):
        subprocess.run(["gcc", "-O2", "-g", flag, "-pthread", source, "-o", name], check=True)
    record("chains.data", "fp", 100_000)
    record("copies.data", "dwarf", 10_000)
    race(results, "100,000 call chains", "chains.data", "", "-g none", 3)
    race(results, "10,000 copied stacks", "copies.data", "", "--no-inline", 3)
    race(results, "the same with inlined frames", "copies.data", "--inline", "--inline", 15)
