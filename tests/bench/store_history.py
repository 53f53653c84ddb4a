"""A team's history: how well steps are found, and what a store of 5,000 runs costs to ask."""

import json
import random
import subprocess
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

from harness import PROFCTL, Command, Results, compare, cpu_seconds, tool

NOISE, STRAY_SHARE, STEP = 0.03, 0.02, 0.10
SERIES_COUNT, SERIES_RUNS = 2000, 200
COMMIT_COUNT, COMMIT_RUNS, BENCHMARK_COUNT = 250, 20, 500
JOB_COUNT = 5
START_SECONDS = 1735689600


def noisy(chance: random.Random) -> float:
    """A stray run is 20% to 100% slower, or as much faster."""
    factor = chance.gauss(1, NOISE)
    if chance.random() < STRAY_SHARE:
        factor *= chance.uniform(1.2, 2) ** chance.choice([-1, 1])
    return factor


def add_commit(store: str, number: int, *runs: str) -> None:
    commit = f"{random.Random(number).getrandbits(160):040x}"
    when = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(START_SECONDS + 7200 * number))
    labels = [f"--label=commit={commit}", f"--label=run={number}", "--label=branch=main"]
    cpu_seconds([PROFCTL, "db", "add", store, *runs, *labels, f"--time={when}"])


def changes_of(store: str) -> Any:
    return json.loads(subprocess.check_output([PROFCTL, "db", "changes", store, "--json"]))[
        "changes"
    ]


def measure_steps(results: Results) -> None:
    """Half of the series are flat. The others step up or down, 10 runs or more from either end."""
    chance = random.Random(1)
    steps = {
        f"BenchmarkStep{n}": (
            chance.randint(10, SERIES_RUNS - 10),
            1 + STEP * chance.choice([-1, 1]),
        )
        for n in range(SERIES_COUNT)
    }
    flat = {f"BenchmarkFlat{n}": (0, 1.0) for n in range(SERIES_COUNT)}
    for number in range(SERIES_RUNS):
        lines = (
            f"{name} 1 {1000 * (level if number >= at else 1) * noisy(chance):.2f} ns/op\n"
            for name, (at, level) in (steps | flat).items()
        )
        Path("results.txt").write_text("".join(lines))
        add_commit("seeded", number, "results.txt")
    found = [(c["name"], int(c["after"]["labels"]["run"])) for c in changes_of("seeded")]
    placed = {name for name, at in found if name in steps and abs(at - steps[name][0]) <= 1}
    false = {name for name, _ in found if name in flat}
    results.add(
        "store: 10% steps placed within one run", 100 * len(placed) / SERIES_COUNT, "%", at_least=95
    )
    results.add(
        "store: flat series with a false step", 100 * len(false) / SERIES_COUNT, "%", at_most=1
    )


def write_run(folder: Path, levels: list[int], chance: random.Random) -> None:
    lines = []
    for n, level in enumerate(levels):
        head, tail = f"BenchmarkCase{n}-8 1000 ", f" ns/op {64 * n} B/op {n % 9} allocs/op\n"
        middle, gap = int(level * noisy(chance)), int(level * chance.random() / 100) + 1
        lines += [f"{head}{middle + gap * offset}{tail}" for offset in (0, 2, -1, 1, -2)]
    folder.mkdir(exist_ok=True)
    (folder / "results.txt").write_text("".join(lines))
    stacks = (f"main;case{n};work{n} {level}\n" for n, level in enumerate(levels))
    (folder / "cpu.folded").write_text("".join(stacks))


def fill_part(job: int) -> str:
    """A job's stretch of the commits, as `db add` leaves it."""
    chance, noise = random.Random(2), random.Random(100 + job)
    levels = [round(10 ** chance.uniform(2, 7)) for _ in range(BENCHMARK_COUNT)]
    folders = [f"run-{job}-{n}" for n in range(COMMIT_RUNS)]
    for number in range(COMMIT_COUNT):
        for n in chance.sample(range(BENCHMARK_COUNT), BENCHMARK_COUNT // COMMIT_COUNT):
            levels[n] = round(levels[n] * chance.choice([0.8, 0.9, 1.1, 1.3]))
        if number * JOB_COUNT // COMMIT_COUNT == job:
            for folder in folders:
                write_run(Path(folder), levels, noise)
            add_commit(f"part-{job}", number, *folders)
    return f"part-{job}"


def fill_large_store() -> None:
    """Each run has a profile. A benchmark has three metrics of five samples, and one step on
    average. The store is not compacted."""
    with ProcessPoolExecutor(JOB_COUNT) as pool:
        cpu_seconds([PROFCTL, "db", "merge", "large", *pool.map(fill_part, range(JOB_COUNT))])


def seconds_to_draw(page: str) -> float:
    """By the page's own clock: from the start of loading to the first frame that has the chart."""
    from selenium import webdriver

    options: Any = webdriver.ChromeOptions()
    options.binary_location = tool("chromium")
    for flag in (
        "--headless",
        "--no-sandbox",
        "--disable-background-networking",
        "--window-size=1600,1000",
    ):
        options.add_argument(flag)
    service = webdriver.chrome.service.Service(tool("chromedriver"))
    wait = """const done = arguments[0];
        const look = () => requestAnimationFrame(() =>
            document.querySelector(".plot svg") ? setTimeout(() => done(performance.now())) : look());
        look();"""
    with webdriver.Chrome(service=service, options=options) as driver:
        driver.get(Path(page).resolve().as_uri())
        return float(driver.execute_async_script(wait)) / 1000


def measure_scale(results: Results) -> None:
    check = ["check", f"run-{JOB_COUNT - 1}-0", "--baseline", "large", "--threshold=time=500%"]
    commands: dict[str, Command] = {
        "check": [PROFCTL, *check],
        "db history": [PROFCTL, "db", "history", "large", "BenchmarkCase250"],
        "db changes": [PROFCTL, "db", "changes", "large"],
        "db dashboard": [PROFCTL, "db", "dashboard", "large", "-o", "index.html"],
    }
    costs = compare(commands, runs=3)
    what = "store: 5,000 runs of 500 benchmarks,"
    for name in ("check", "db history"):
        results.add(f"{what} {name}, CPU", costs[name].cpu_seconds, " s", at_most=0.5)
        results.add(f"{what} {name}, memory", costs[name].peak_bytes / 2**20, " MiB", at_most=64)
    results.add(f"{what} db changes, CPU", costs["db changes"].cpu_seconds, " s", at_most=5)
    results.add(f"{what} dashboard", Path("index.html").stat().st_size / 1e6, " MB", at_most=10)
    results.add(f"{what} dashboard drawn", seconds_to_draw("index.html"), " s", at_most=2)
