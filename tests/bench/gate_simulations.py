"""How often the gate is wrong on made-up samples, whose truth is known."""

import json
import random
import subprocess
from dataclasses import dataclass
from pathlib import Path

from harness import PROFCTL, ROOT, Results, tool


@dataclass
class Suite:
    """Benchmarks of 10 samples each. A stray sample is from half to three times what it should be."""

    size: int
    noise: float
    stray_share: float = 0

    def sample(self, generator: random.Random, ns: float) -> float:
        is_stray = generator.random() < self.stray_share
        luck = 0.5 * 6 ** generator.random() if is_stray else 1
        return ns * luck * generator.gauss(1, self.noise)

    def failed_percent(self, slowdown: float, runs: int) -> float:
        """With a `slowdown` of the first benchmark, only a failure of that one counts."""
        generator = random.Random(7)
        failed = 0
        for _ in range(runs):
            medians = [10 ** generator.uniform(1, 7) for _ in range(self.size)]
            for path, factor in (("base.txt", 1), ("new.txt", 1 + slowdown)):
                medians[0] *= factor
                lines = (
                    f"Benchmark{number}\t100\t{self.sample(generator, ns):.2f} ns/op\n"
                    for number, ns in enumerate(medians)
                    for _ in range(10)
                )
                Path(path).write_text("".join(lines))
            command = [str(PROFCTL), "check", "new.txt", "--baseline", "base.txt"]
            result = subprocess.run(command, capture_output=True, text=True)
            assert result.returncode in (0, 1), result.stderr
            failed += ("FAIL  Benchmark0 " if slowdown else "FAIL") in result.stdout
        return 100 * failed / runs


def noise_verdicts(runs: int) -> list[str]:
    """Of `compare` on pure noise, with no threshold to help the test, and many looks in its time."""
    command = [str(PROFCTL), "compare", "./contender noise=10", "./contender noise=10", "--json"]
    command += ["--threshold=0", "--max-time=0.5s"]
    outputs = (subprocess.run(command, capture_output=True).stdout for _ in range(runs))
    return [json.loads(output)["checks"][-1]["verdict"] for output in outputs]


def simulate(results: Results, runs: int) -> None:
    for name, suite, slowdown, fails_at_most, caught_at_least in (
        ("50 benchmarks, 3% noise", Suite(50, 0.03), 0.2, 1, 95),
        ("50 benchmarks, 10% noise", Suite(50, 0.1), 0.2, None, None),
        ("500 benchmarks, 5% noise, 5% strays", Suite(500, 0.05, 0.05), 1, 1, 99),
    ):
        failed, caught = suite.failed_percent(0, runs), suite.failed_percent(slowdown, runs)
        results.add(f"check, {name}: unchanged, failed", failed, "%", at_most=fails_at_most)
        results.add(f"check, {name}: {slowdown:+.0%}, caught", caught, "%", caught_at_least)
    source = ROOT / "testdata/programs/contender.c"
    subprocess.check_call([tool("gcc"), source, "-o", "contender", "-pthread", "-lm"])
    verdicts = noise_verdicts(runs)
    for verdict, at_most in (("regressed", 1), ("inconclusive", None)):
        percent = 100 * verdicts.count(verdict) / runs
        results.add(
            f"compare, pure noise, free to stop early: {verdict}", percent, "%", None, at_most
        )
