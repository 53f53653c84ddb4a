"""Measures commands side by side, and collects each ratio beside its target."""

import os
import shutil
import statistics
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PROFCTL = ROOT / "build/release/profctl"
SHARED = ROOT.parent / "shared"
TOOLS = Path(os.environ.get("PROFCTL_TOOLS", Path.home() / ".cache/profctl-tools"))

Command = Sequence[str | Path]


class Unavailable(Exception):
    """A peer or an input is missing, so the suite cannot run."""


def tool(name: str) -> str:
    path = shutil.which(name, path=f"{TOOLS}/conda/bin:/usr/bin:{os.environ['PATH']}")
    if not path:
        raise Unavailable(f"{name} is not installed")
    return path


def pprof_program() -> str:
    """The program itself, so that the go command's own start is not counted against it."""
    return subprocess.check_output([tool("go"), "tool", "-n", "pprof"], text=True).strip()


def shared(name: str) -> Path:
    if not (SHARED / name).exists():
        raise Unavailable(f"../shared/{name} is absent")
    return SHARED / name


@dataclass
class Cost:
    cpu_seconds: float
    peak_bytes: int


def cpu_seconds(command: Command, stdin: Path | None = None) -> float:
    """User and system time of one run, its children included."""
    with open(stdin or os.devnull, "rb") as source:
        process = subprocess.Popen(
            command, stdin=source, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        )
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode != 0:
        raise subprocess.CalledProcessError(process.returncode, [str(word) for word in command])
    return float(usage.ru_utime + usage.ru_stime)


def peak_bytes(command: Command, stdin: Path | None = None) -> int:
    """Through time(1), since a child of Python would start from Python's own peak."""
    cpu_seconds([tool("time"), "-f", "%M", "-o", "peak.txt", *command], stdin)
    return int(Path("peak.txt").read_text()) * 1024


def compare(
    commands: Mapping[str, Command], runs: int = 5, stdin: Path | None = None
) -> dict[str, Cost]:
    """Runs the commands in turn, `runs` times after one that warms up and measures memory."""
    peaks = {name: peak_bytes(command, stdin) for name, command in commands.items()}
    rounds = [{name: cpu_seconds(c, stdin) for name, c in commands.items()} for _ in range(runs)]
    costs = {n: Cost(statistics.median(r[n] for r in rounds), peaks[n]) for n in commands}
    for name, cost in costs.items():
        print(f"  {name:<44}{cost.cpu_seconds * 1000:>10.1f} ms{cost.peak_bytes / 2**20:>9.1f} MiB")
    return costs


@dataclass
class Results:
    rows: list[str] = field(default_factory=list)

    def add(
        self,
        what: str,
        value: float,
        unit: str = "x",
        at_least: float | None = None,
        at_most: float | None = None,
    ) -> None:
        target, verdict = "", ""
        if at_least is not None:
            target, verdict = f">= {at_least:g}{unit}", "met" if value >= at_least else "MISSED"
        if at_most is not None:
            target, verdict = f"<= {at_most:g}{unit}", "met" if value <= at_most else "MISSED"
        self.rows.append(f"{what:<66}{f'{value:.2f}{unit}':>14}{target:>14}  {verdict}")
