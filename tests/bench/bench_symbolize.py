"""The symbolizer against llvm-symbolizer, llvm-gsymutil and GNU addr2line, and under perf."""

import os
import re
import subprocess
from pathlib import Path

from agreement import differences, llvm_frames, our_frames, output_of, random_addresses
from bench_perf import cpu_milliseconds
from harness import PROFCTL, Command, Results, Unavailable, compare, cpu_seconds, tool

PYTHON = "/usr/bin/python3-dbg"
LIBC = "/lib/x86_64-linux-gnu/libc.so.6"
LIBJVM = "/usr/lib/jvm/java-17-openjdk-amd64/lib/server/libjvm.so"
LLVM = "llvm-symbolizer-19"
MANY = 100_000


def debug_file(binary: str) -> Path:
    digits = re.findall(r"Build ID: (\w+)", output_of(["readelf", "-n", binary]))[0]
    path = Path("/usr/lib/debug/.build-id", digits[:2], digits[2:] + ".debug")
    if not path.exists() and binary != PYTHON:
        raise Unavailable(f"the debug package of {binary} is not installed")
    return path if path.exists() else Path(binary)


def address_file(binary: str, count: int, suffix: str = "") -> Path:
    path = Path(f"{count}{suffix}.txt")
    path.write_text("".join(f"{at:#x}{suffix}\n" for at in random_addresses(binary, count)))
    return path


def ours(binary: str, *flags: str) -> Command:
    return [PROFCTL, "symbolize", "-fiC", "-e", binary, *flags]


def agreement(results: Results, name: str, binary: str) -> None:
    addresses = random_addresses(binary, MANY)
    frames = our_frames(ours(binary, "--no-cache"), addresses)
    differing = differences(addresses, frames, llvm_frames(tool(LLVM), binary, addresses))
    print(f"  {name}: {len(differing)} of {MANY} differ", *differing[:3])
    share = 100 * (1 - len(differing) / MANY)
    results.add(f"symbolize {name}: agreement with llvm-symbolizer", share, "%", at_least=100)


def uncached(results: Results, name: str, binary: str, count: int, target: int | None) -> None:
    print(f" {name}, {count} addresses, no cache")
    commands = {"profctl": ours(binary, "--no-cache"), LLVM: [tool(LLVM), f"--obj={binary}"]}
    addresses = address_file(binary, count)
    costs = compare(commands, 1 if binary == LIBJVM else 3 if count == MANY else 9, addresses)
    us, llvm = costs["profctl"], costs[LLVM]
    what = f"symbolize {name}, {count:,}, no cache:"
    results.add(f"{what} vs llvm-symbolizer", llvm.cpu_seconds / us.cpu_seconds, at_least=target)
    results.add(f"{what} share of its memory", us.peak_bytes / llvm.peak_bytes, at_most=0.5)
    if binary != LIBJVM:
        gnu_seconds = cpu_seconds([tool("addr2line"), "-fiC", "-e", binary], addresses)
        results.add(f"{what} vs GNU addr2line", gnu_seconds / us.cpu_seconds)


def cached(results: Results, name: str, binary: str) -> None:
    print(f" {name}, {MANY} addresses, each tool with its index")
    gsymutil = tool("llvm-gsymutil-19")
    cpu_seconds([gsymutil, "--quiet", f"--convert={debug_file(binary)}", "--out-file=gsym"])
    queries = address_file(binary, MANY, " gsym")
    (peer,) = compare({"llvm-gsymutil": [gsymutil, "--addresses-from-stdin"]}, 3, queries).values()
    (us,) = compare({"profctl": ours(binary)}, 5, address_file(binary, MANY)).values()
    ratio = peer.cpu_seconds / us.cpu_seconds
    results.add(f"symbolize {name}, {MANY:,}, cached: vs llvm-gsymutil", ratio, at_least=10)


def under_perf(results: Results) -> None:
    work = "import json\nfor i in range(9000): json.loads(json.dumps({str(k): [k] for k in range(30)}))"
    flags = ["record", "-N", "-g", "-e", "cpu-clock:u", "-F", "4000", "-o", "perf.data"]
    if subprocess.run([tool("perf"), *flags, PYTHON, "-c", work], capture_output=True).returncode:
        raise Unavailable("perf record is not permitted here")
    os.mkdir("bin")
    os.symlink(PROFCTL, "bin/addr2line")
    # Started by its path, perf would search its own directory for addr2line first.
    script = ["perf", "script", "-i", "perf.data", "-F", "+srcline", "--inline"]
    path = f"PATH={os.path.abspath('bin')}:{os.environ['PATH']}"
    plain, helped = cpu_milliseconds(script), cpu_milliseconds(["env", path, *script])
    print(f"  perf script {plain:.1f} ms, with the drop-in {helped:.1f} ms")
    results.add("perf script -F +srcline --inline: with the drop-in vs without", plain / helped)


def run(results: Results) -> None:
    for name, binary, few, many in (("Python", PYTHON, 8, 20), ("libc", LIBC, 4, 8)):
        debug_file(binary)
        agreement(results, name, binary)
        uncached(results, name, binary, 1000, few)
        uncached(results, name, binary, MANY, many)
        cached(results, name, binary)
    under_perf(results)
    if not Path(LIBJVM).exists():
        raise Unavailable("openjdk-17-dbg is not installed")
    debug_file(LIBJVM)
    agreement(results, "libjvm", LIBJVM)
    uncached(results, "libjvm", LIBJVM, 1000, 4)
    uncached(results, "libjvm", LIBJVM, MANY, 10)
