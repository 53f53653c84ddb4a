"""What `record --alloc` costs beside heaptrack, and whether it agrees with heaptrack and valgrind."""

import json
import re
import subprocess
from pathlib import Path

from bench_record import RECORD, build
from harness import PROFCTL, Command, Results, compare, tool

PROGRAMS = [
    ["sort", "-n", "--parallel=1", "-S", "1M", "numbers"],
    ["tar", "cf", "numbers.tar", "numbers"],
    ["sed", "-E", r"s/(1+)2/\1/", "numbers"],
    ["readelf", "-a", "/usr/bin/sed"],
    ["perl", "-e", "my %seen; $seen{$_} = [$_] for 1..2000"],
    ["gcc", "-###", "main.c"],
]
ENVIRONMENT = {"PATH": "/usr/bin", "LC_ALL": "C.UTF-8", "PERL_HASH_SEED": "0"}


def run_quietly(command: Command) -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, env=ENVIRONMENT, check=True, capture_output=True, text=True)


def valgrind_lost_bytes(program: list[str]) -> int:
    log = run_quietly([tool("valgrind"), *program]).stderr
    found = re.findall(r"(?:definitely|indirectly) lost: ([\d,]+)", log)
    return sum(int(number.replace(",", "")) for number in found)


def heaptrack_peak_bytes(program: list[str]) -> int:
    run_quietly([tool("heaptrack"), "-o", "tracked", *program])
    (recording,) = Path().glob("tracked.*")
    cost = ["--flamegraph-cost-type", "peak", "-F", "peak.folded"]
    run_quietly([tool("heaptrack_print"), "-f", recording, *cost])
    recording.unlink()
    return sum(int(line.split()[-1]) for line in Path("peak.folded").read_text().splitlines())


def recorded_total(sample_type: str) -> int:
    report = run_quietly([PROFCTL, "report", "heap", "--json", "--sample-type", sample_type])
    return int(json.loads(report.stdout)["total"])


def measure_agreement(results: Results) -> None:
    """heaptrack brings libstdc++ into every program, and counts that library's reserve."""
    Path("numbers").write_text("".join(f"{i * 7919 % 10007}\n" for i in range(5000)))
    Path("main.c").write_text("int main(void) { return 0; }\n")
    reserve_bytes = heaptrack_peak_bytes(["/usr/bin/true"])
    print(f"  heaptrack's own share of each peak: {reserve_bytes} bytes")
    for program in PROGRAMS:
        name = program[0]
        tool(name)
        run_quietly([*RECORD, "-o", "heap", "--alloc", "--", *program])
        for sample_type, peer, theirs in (
            ("lost_space", "valgrind's", valgrind_lost_bytes(program)),
            ("peak_space", "heaptrack's", heaptrack_peak_bytes(program) - reserve_bytes),
        ):
            ours = recorded_total(sample_type)
            print(f"  {name:<10}{sample_type}: {ours:>9}, {peer} {theirs}")
            results.add(f"heap: {sample_type} of {name}, less {peer}", ours - theirs, unit=" B")


def measure_overhead(results: Results) -> None:
    program = build("allocate")
    for what, command in (
        ("one thread", [program, "deep", "1000000"]),
        ("8 threads", [program, "threads", "125000"]),
        ("perl", [tool("perl"), "-e", "my %seen; $seen{$_} = [$_] for 1..300000"]),
    ):
        costs = compare(
            {
                f"{what} alone": command,
                "heaptrack": [tool("heaptrack"), "-o", "heaptrack", *command],
                "profctl record --alloc": [*RECORD, "-o", "heap", "--alloc", "--", *command],
            },
            runs=3,
        )
        alone, theirs, ours = (cost.cpu_seconds for cost in costs.values())
        ratio = (ours - alone) / (theirs - alone)
        results.add(f"heap: --alloc's overhead / heaptrack's, {what}", ratio, at_most=0.4)


def run(results: Results) -> None:
    measure_agreement(results)
    measure_overhead(results)
