"""Large pages: their size, and the time to draw, zoom, search and select."""

import json
import random
import statistics
import subprocess
import sys
from pathlib import Path
from typing import Any

from harness import PROFCTL, ROOT, Results, tool

STACKS = 1_000_000
FUNCTIONS = 20_000
TIMED_SAMPLES = 4_000_000
ROUNDS = 5

# Each does one thing as a reader would; `round` makes it differ from the time before.
ACTIONS = {
    "zoom": """const canvas = document.getElementById("canvas");
        const { left, top, width } = canvas.getBoundingClientRect();
        const at = { clientX: left + width * (0.1 + 0.2 * round), clientY: top + 50 };
        canvas.dispatchEvent(new MouseEvent("click", at));""",
    "search": """const search = document.getElementById("search");
        search.value = ["function", "1", "package7", "2.*5$", "function12"][round];
        search.dispatchEvent(new Event("input"));""",
    "invert": 'document.getElementById("inverted").click();',
    "select a time": """const timeline = document.getElementById("timeline");
        timeline.dispatchEvent(new KeyboardEvent("keydown", { key: "ArrowRight", bubbles: true }));""",
}
RESET = """document.getElementById("top-down").click();
    document.getElementById("search").value = "";
    document.getElementById("search").dispatchEvent(new Event("input"));"""
PAINTED = "return new Promise((done) => requestAnimationFrame(() => setTimeout(done)));"


def write_stacks(path: Path) -> None:
    """Each stack leaves an earlier one at some depth, and goes on through up to 13 new frames."""
    rng = random.Random(1)
    names = [f"package{i % 50}.function{i}" for i in range(FUNCTIONS)]
    recent = [["main"]]
    with path.open("w") as file:
        for _ in range(STACKS):
            known = rng.choice(recent)
            stack = known[: rng.randint(1, 12)] + rng.choices(names, k=rng.randint(1, 13))
            if len(recent) < 2000:
                recent.append(stack)
            file.write(f"{';'.join(stack)} {int(rng.paretovariate(1.5))}\n")


def write_timed_samples(path: Path) -> None:
    """A V8 profile of 100,000 nodes, with a sample about every millisecond."""
    rng = random.Random(2)
    nodes: list[dict[str, Any]] = []
    for number in range(1, 100_001):
        name = f"package{number % 50}.function{number % FUNCTIONS}" if nodes else "(root)"
        if nodes:
            rng.choice(nodes)["children"].append(number)
        nodes.append({"id": number, "callFrame": {"functionName": name}, "children": []})
    samples = rng.choices(range(2, len(nodes) + 1), k=TIMED_SAMPLES)
    gaps = rng.choices(range(900, 1100), k=TIMED_SAMPLES)
    times = {"startTime": 0, "endTime": sum(gaps) + 1000}
    path.write_text(json.dumps({"nodes": nodes, **times, "samples": samples, "timeDeltas": gaps}))


def milliseconds(driver: Any) -> tuple[float, float]:
    """The clock, and the CPU time of the page's main thread."""
    found = driver.execute_cdp_cmd("Performance.getMetrics", {})["metrics"]
    metrics = {metric["name"]: 1000 * metric["value"] for metric in found}
    return metrics["Timestamp"], metrics["ThreadTime"]


def measure(driver: Any, browser: Any) -> dict[str, list[tuple[float, float]]]:
    costs: dict[str, list[tuple[float, float]]] = {}

    def time(name: str, script: str, *arguments: object) -> None:
        before = milliseconds(driver)
        if name == "first drawing":
            browser.visit(driver, "page.html")
        driver.execute_script(f"const round = arguments[0]; {script} {PAINTED}", *arguments)
        after = milliseconds(driver)
        costs.setdefault(name, []).append((after[0] - before[0], after[1] - before[1]))

    driver.set_window_size(1600, 1000)
    for round in range(ROUNDS):
        browser.visit(driver, "empty.html")
        driver.execute_cdp_cmd("Performance.enable", {})
        time("first drawing", "")
        for name, script in ACTIONS.items():
            if "timeline" in script and not driver.find_element("id", "timeline").is_displayed():
                continue
            time(name, script, round)
            driver.execute_script(RESET + PAINTED)
    return costs


def run(results: Results) -> None:
    tool("chromedriver")
    sys.path.append(str(ROOT / "tests/cli"))
    browser = __import__("browser")
    Path("empty.html").write_text("")
    for title, write, path in (
        ("a million stacks", write_stacks, "stacks.folded"),
        ("4 million timed samples", write_timed_samples, "timed.cpuprofile"),
    ):
        write(Path(path))
        subprocess.run([PROFCTL, "report", path, "-o", "page.html"], check=True)
        size = Path("page.html").stat().st_size / 1e6
        results.add(f"page of {title}: size", size, " MB", at_most=10)
        with browser.chromium() as driver:
            costs = measure(driver, browser)
        for name, pairs in costs.items():
            limit = {"first drawing": 2000, "zoom": 100, "search": 100}.get(name)
            for what, values in zip(("clock", "CPU"), zip(*pairs, strict=True), strict=True):
                print(f"  {title}, {name}, {what}: {', '.join(f'{v:.0f}' for v in values)} ms")
                median = statistics.median(values)
                results.add(f"page of {title}: {name}, {what}", median, " ms", at_most=limit)
