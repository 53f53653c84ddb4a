"""What showing Python and native frames together costs a program, beside py-spy."""

import random
import re
import statistics
import subprocess
from pathlib import Path

from harness import PROFCTL, ROOT, TOOLS, Command, Results, Unavailable

# py-spy takes many times as long, and its cost needs fewer rounds to show.
ROUNDS = {"--cpu": 15, "py-spy --native": 3}
PROGRAM: Command = ["/usr/bin/python3", ROOT / "testdata/programs/runtimes/work.py", "50"]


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
    for name, limit in ("--cpu", 1.1), ("py-spy --native", None):
        rounds = [
            {each: own_seconds(*commands[each]) for each in random.sample(["alone", name], 2)}
            for _ in range(ROUNDS[name])
        ]
        ratio = statistics.median(times[name] / times["alone"] for times in rounds)
        results.add(f"runtimes: Python's wall time at 999 Hz, {name} / alone", ratio, at_most=limit)
        print(results.rows[-1], flush=True)
