"""What profiling costs a WebAssembly guest, beside the same module under the same Node.js."""

import json
import os
import subprocess
from collections.abc import Mapping
from pathlib import Path

from harness import PROFCTL, ROOT, TOOLS, Command, Cost, Results, compare, tool

SOURCES = ROOT / "testdata/wasm"
PYTHON = TOOLS / "python-wasm"
# Rounds of each workload, for a second or more of the unprofiled run.
COMPILED = {"C": ("c", 40), "Rust": ("rs", 30), "Go": ("go", 15)}
PYTHON_ROUNDS = 12


def run_script(name: str, *arguments: str | Path) -> None:
    environment = os.environ | {"PROFCTL_TOOLS": str(TOOLS)}
    subprocess.run([ROOT / "scripts" / name, *arguments], check=True, env=environment)


def measure(name: str, guest: Command, mounts: Mapping[str, Path]) -> list[Cost]:
    """The unprofiled run, the one with both profiles, and the one with memory alone."""
    preopens = json.dumps({inside: str(outside) for inside, outside in mounts.items()})
    flags = [f"--mount={outside}:{inside}" for inside, outside in mounts.items()]
    profiled: Command = [PROFCTL, "wasm", *flags, "--memprofile=mem.pb.gz"]
    commands: dict[str, Command] = {
        f"{name}, unprofiled": ["node", SOURCES / "unprofiled.js", preopens, *guest],
        f"{name}, CPU and memory": [*profiled, "--cpuprofile=cpu.pb.gz", *guest],
        f"{name}, memory": [*profiled, *guest],
    }
    return list(compare(commands, runs=9).values())


def add_slowdowns(results: Results, language: str, costs: list[Cost]) -> None:
    plain, both, memory = (cost.cpu_seconds for cost in costs)
    results.add(f"wasm: {language}, both profiles / unprofiled", both / plain, at_most=1.5)
    results.add(f"wasm: {language}, memory profile / unprofiled", memory / plain, at_most=1.5)


def run(results: Results) -> None:
    tool("node")
    for language, (extension, rounds) in COMPILED.items():
        run_script("build-guest", SOURCES / f"workload.{extension}", "guest.wasm")
        add_slowdowns(results, language, measure(language, ["guest.wasm", str(rounds)], {}))

    run_script("build-python-wasm")
    python, mounts = PYTHON / "python.wasm", {"/lib": PYTHON / "lib", "/app": SOURCES}
    workload: Command = [python, "/app/workload.py", str(PYTHON_ROUNDS)]
    add_slowdowns(results, "Python", measure("Python", workload, mounts))
    plain, both, _ = measure("python -c pass", [python, "-c", "pass"], mounts)
    results.add(
        f"wasm: start-up added to CPython ({python.stat().st_size / 1e6:.0f} MB), both profiles",
        (both.cpu_seconds - plain.cpu_seconds) * 1000,
        unit=" ms",
    )
