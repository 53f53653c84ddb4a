"""How often `compare` is wrong on real programs, beside hyperfine on the same pairs, while other
jobs come and go on every core. Then the simulations.

GATE_COMPARISONS  how many of each kind (default 10; the targets speak of 100, which takes hours)
GATE_SIMULATIONS  how many of each simulation (default 1000)
GATE_JOBS         how many jobs come and go (default: one for each core)

Ctrl-C ends the comparisons, and reports those that were made.
"""

import contextlib
import json
import math
import multiprocessing
import os
import random
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from gate_simulations import simulate
from harness import PROFCTL, ROOT, Results, tool

THRESHOLD = 0.03  # the default of `compare`
UNITS = 20  # of equal work in a base command, so that one more is 5%
STAGES = ["deflate", "inflate_fast", "crc32_z", "adler32_z"]  # as zlib_stages.c runs them
QUERY = (
    "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 8000) "
    "SELECT count(DISTINCT hex(i * 7919 % 10007)) FROM n;\n"
)


@dataclass
class Pair:
    base: str
    new: str
    culprit: str | None = None


@dataclass
class Kind:
    """One kind of comparison, which takes its pairs in turn, and what came of it."""

    name: str
    pairs: list[Pair]
    at_least: float | None = None
    at_most: float | None = None
    seconds_at_most: float | None = None
    counts_instructions: bool = False
    hits: list[bool] = field(default_factory=list)
    seconds: list[float] = field(default_factory=list)
    changes: list[float] = field(default_factory=list)
    peer_hits: list[bool] = field(default_factory=list)


def come_and_go(seed: int) -> None:
    """Computes, sweeps the caches or rests, each for up to three seconds."""
    generator = random.Random(seed)
    memory = bytearray(32 << 20)
    jobs: list[Callable[[], object]] = [
        lambda: sum(range(100_000)),
        lambda: bytes(memory),
        lambda: time.sleep(0.05),
    ]
    with contextlib.suppress(KeyboardInterrupt):
        while True:
            job, end = generator.choice(jobs), time.monotonic() + generator.uniform(0.1, 3)
            while time.monotonic() < end:
                job()


@contextlib.contextmanager
def other_jobs(count: int) -> Iterator[None]:
    jobs = [multiprocessing.Process(target=come_and_go, args=(seed,)) for seed in range(count)]
    for job in jobs:
        job.start()
    try:
        yield
    finally:
        for job in jobs:
            job.terminate()
            job.join()


def write_inputs() -> None:
    """A unit of text is longer than gzip's window, and is one block of xz, so each costs the same."""
    generator = random.Random(1)
    words = ["".join(generator.choices("etaoinshrdlu", k=2 + i % 7)) for i in range(3000)]
    unit = " ".join(generator.choices(words, k=20_000))[:80_000]
    for count in (1, UNITS, UNITS + 1, UNITS + 4):
        Path(f"{count}.txt").write_text(unit * count)
        Path(f"{count}.sql").write_text(QUERY * count)
    source = ROOT / "testdata/programs/zlib_stages.c"
    subprocess.check_call([tool("gcc"), "-O2", "-g", source, "-l:libz.a", "-o", "zlib_stages"])


def stages_command(counts: list[int]) -> str:
    return f"./zlib_stages 1.txt {' '.join(map(str, counts))}"


def stage_instructions() -> list[float]:
    def count(counts: list[int]) -> int:
        command = [tool("valgrind"), "--tool=cachegrind", "--cachegrind-out-file=counts"]
        subprocess.run(command + stages_command(counts).split(), check=True, capture_output=True)
        return int(Path("counts").read_text().rpartition("summary:")[2].split()[0])

    once = count([1] * len(STAGES))
    return [count([1 + (other == stage) for other in STAGES]) - once for stage in STAGES]


def stage_times() -> list[float]:
    command = stages_command([5, 20, 200, 200]).split()
    runs = [subprocess.run(command, check=True, capture_output=True).stderr for _ in range(15)]
    return [statistics.median(float(run.split()[i]) for run in runs) for i in range(len(STAGES))]


def grown_stages(costs: list[float], deflates: int, growth: float) -> list[Pair]:
    """Each lesser stage costs a tenth of deflating, and one grows by `growth` of the whole."""
    base = [deflates] + [math.ceil(deflates * costs[0] / 10 / cost) for cost in costs[1:]]
    whole = sum(count * cost for count, cost in zip(base, costs, strict=True))
    pairs = []
    for stage in range(1, len(STAGES)):
        new = list(base)
        new[stage] += round(growth * whole / costs[stage])
        pairs.append(Pair(stages_command(base), stages_command(new), STAGES[stage]))
    return pairs


def list_kinds() -> list[Kind]:
    gzip = f"{tool('gzip')} -c {{}}.txt"
    sqlite = f"{tool('sqlite3')} :memory: '.read {{}}.sql'"
    xz = f"{tool('xz')} -c -1 -T2 --block-size=80000 {{}}.txt"

    def more(command: str, units: int) -> list[Pair]:
        return [Pair(command.format(UNITS), command.format(UNITS + units))]

    return [
        Kind("gzip, identical: failed", more(gzip, 0), at_most=1),
        Kind("sqlite3, identical: failed", more(sqlite, 0), at_most=1),
        Kind("xz -T2, identical: failed", more(xz, 0), at_most=1),
        Kind("gzip, +5%: caught", more(gzip, 1), 95, seconds_at_most=30),
        Kind("sqlite3, +5%: caught", more(sqlite, 1), 95, seconds_at_most=30),
        Kind("xz -T2, +20%: caught", more(xz, 4), 95),
        Kind("zlib, +10%: caught and named", grown_stages(stage_times(), UNITS, 0.1), 90),
        Kind(
            "zlib, +1.5% instructions: caught and named",
            grown_stages(stage_instructions(), 8, 0.015),
            100,
            counts_instructions=True,
        ),
    ]


def hyperfine_fails(pair: Pair) -> bool:
    """It gives no verdict, so its ratio of means must pass the threshold, and 1 by its own ±."""
    command = [tool("hyperfine"), "-N", "--warmup=1", "--export-json=peer.json"]
    subprocess.run([*command, pair.base, pair.new], check=True, capture_output=True)
    base, new = json.loads(Path("peer.json").read_text())["results"]
    ratio: float = new["mean"] / base["mean"]
    deviation = ratio * math.hypot(*(side["stddev"] / side["mean"] for side in (base, new)))
    return ratio - 1 > max(THRESHOLD, deviation)


def compare_once(kind: Kind) -> None:
    pair = kind.pairs[len(kind.hits) % len(kind.pairs)]
    command = [str(PROFCTL), "compare", "--json", pair.base, pair.new]
    start = time.monotonic()
    result = subprocess.run(
        command + ["--instructions"] * kind.counts_instructions, capture_output=True, text=True
    )
    seconds = time.monotonic() - start
    assert result.returncode in (0, 1), result.stderr
    report = json.loads(result.stdout)
    (check,) = report["checks"]
    is_hit = not report["ok"] if pair.base == pair.new else check["verdict"] == "regressed"
    if pair.culprit:
        is_hit &= [table["functions"][0]["name"] for table in report["growth"]] == [pair.culprit]
    else:
        kind.peer_hits.append(hyperfine_fails(pair))
    kind.hits.append(is_hit)
    kind.seconds.append(seconds)
    kind.changes.append(check["change"])
    print(f"  {kind.name} {sum(kind.hits)} of {len(kind.hits)}; {seconds:.0f} s.", end=" ")
    peer = f" hyperfine: {sum(kind.peer_hits)}." if kind.peer_hits else ""
    print(report["summary"] + peer, flush=True)


def add_rows(results: Results, kind: Kind) -> None:
    def add_share(what: str, hits: list[bool], *targets: float | None) -> None:
        results.add(
            f"{what} {sum(hits)} of {len(hits)}", 100 * statistics.mean(hits), "%", *targets
        )

    add_share(f"compare, {kind.name}", kind.hits, kind.at_least, kind.at_most)
    if kind.peer_hits:
        add_share("  hyperfine:", kind.peer_hits)
    results.add("  median change", 100 * statistics.median(kind.changes), "%")
    results.add("  median time", statistics.median(kind.seconds), " s", None, kind.seconds_at_most)


def run(results: Results) -> None:
    write_inputs()
    kinds = list_kinds()
    job_count = int(os.environ.get("GATE_JOBS", len(os.sched_getaffinity(0))))
    with contextlib.suppress(KeyboardInterrupt), other_jobs(job_count):
        for kind in kinds * int(os.environ.get("GATE_COMPARISONS", 10)):
            compare_once(kind)
    for kind in kinds:
        if kind.hits:
            add_rows(results, kind)
    if runs := int(os.environ.get("GATE_SIMULATIONS", 1000)):
        simulate(results, runs)
