"""What showing Python and native frames together costs a program, beside py-spy."""

import random
import re
import statistics
import subprocess
from pathlib import Path

from harness import PROFCTL, ROOT, TOOLS, Command, Results, Unavailable

ROUNDS = 25
PROGRAM: Command = ["/usr/bin/python3", ROOT / "testdata/programs/runtimes/work.py", "100"]


def own_seconds(command: Command, log: str | None) -> float:
    """The wall time that the program says it took. Both profilers cost it more time than CPU."""
    # py-spy may fail to find its child once that has ended.
    printed = subprocess.run(command, check=log is not None, capture_output=True, text=True).stdout
    # py-spy's own messages may land in the middle of the program's line.
    return float(re.findall(r"took (\d+\.\d+)", Path(log).read_text() if log else printed)[0])


def run(results: Results) -> None:
    spy = TOOLS / "py-spy/bin/py-spy"
    if not spy.exists():
        raise Unavailable("py-spy is not installed")
    ours: Command = [PROFCTL, "record", "--force", "-o", "run", "--cpu", "-F", "999", "--"]
    theirs: Command = [spy, "record", "--native", "-r", "999", "-f", "raw", "-o", "spy.txt", "--"]
    commands: dict[str, tuple[Command, str | None]] = {
        "alone": (PROGRAM, None),
        "--cpu": ([*ours, *PROGRAM], "run/stdout.txt"),
        "py-spy --native": ([*theirs, *PROGRAM], None),
    }
    rounds = [
        {name: own_seconds(*commands[name]) for name in random.sample(list(commands), 3)}
        for _ in range(ROUNDS)
    ]
    for name, limit in ("py-spy --native", None), ("--cpu", 1.1):
        ratio = statistics.median(times[name] / times["alone"] for times in rounds)
        results.add(f"runtimes: Python's wall time at 999 Hz, {name} / alone", ratio, at_most=limit)
