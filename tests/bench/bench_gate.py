"""How often `check --baseline` is wrong, over seeded runs of 50 benchmarks with 10 samples each."""

import random
import subprocess
from pathlib import Path

from harness import PROFCTL, Results

RUNS = 1000


def failed_percent(noise: float, slowdown: float) -> float:
    """The first benchmark is `slowdown` slower; `noise` is each sample's standard deviation."""
    generator = random.Random(7)
    failed = 0
    for _ in range(RUNS):
        medians = [10 ** generator.uniform(1, 7) for _ in range(50)]
        for path, factor in (("base.txt", 1), ("new.txt", 1 + slowdown)):
            medians[0] *= factor
            lines = (
                f"Benchmark{number}\t100\t{ns * generator.gauss(1, noise):.2f} ns/op\n"
                for number, ns in enumerate(medians)
                for _ in range(10)
            )
            Path(path).write_text("".join(lines))
        command = [str(PROFCTL), "check", "new.txt", "--baseline", "base.txt"]
        result = subprocess.run(command, capture_output=True, text=True)
        assert result.returncode in (0, 1), result.stderr
        failed += ("FAIL  Benchmark0 " if slowdown else "FAIL") in result.stdout
    return 100 * failed / RUNS


def run(results: Results) -> None:
    results.add("gate, 3% noise: unchanged runs that fail", failed_percent(0.03, 0), "%", at_most=1)
    results.add("gate, 3% noise: 20% slower caught", failed_percent(0.03, 0.2), "%", at_least=95)
    results.add("gate, 10% noise: unchanged runs that fail", failed_percent(0.1, 0), "%")
    results.add("gate, 10% noise: 20% slower caught", failed_percent(0.1, 0.2), "%")
