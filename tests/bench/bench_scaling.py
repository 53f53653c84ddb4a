"""Each command on an input and on one ten times as large, and the time that profctl takes to start.

Linear growth is 10x; the targets leave room for sorting and for caches that the input outgrows.
"""

import json
import random
import shutil
import subprocess
from collections.abc import Callable
from pathlib import Path

from harness import PROFCTL, Command, Results, compare, cpu_seconds

TIME_GROWTH_MAX = 15
MEMORY_GROWTH_MAX = 11
STREAMING_GROWTH_MAX = 1.5


def folded(size: int, seed: int) -> str:
    """Distinct stacks and functions both grow with the size; the depth of a stack does not."""
    generator = random.Random(seed)
    stacks = []
    for module in range(size):
        tree = [[f"module{module}::main"]]
        for _ in range(10_000):
            function = f"module{module}::function_{generator.randrange(1_000)}"
            tree.append([*generator.choice(tree)[:30], function])
        stacks += tree
    return "".join(f"{';'.join(stack)} {generator.randrange(1, 99)}\n" for stack in stacks)


def go_results(size: int, seed: int) -> str:
    generator = random.Random(seed)
    lines = (
        f"BenchmarkCase{case}-8\t1000\t{generator.gauss(1000, 5):.1f} ns/op\t64 B/op\t2 allocs/op\n"
        for case in range(500 * size)
        for _ in range(10)
    )
    return "pkg: example\n" + "".join(lines) + "PASS\n"


def event_rows(size: int) -> str:
    generator = random.Random(size)
    envelope = {"schema": "tiny.profiling.structured/v1", "workload": "w", "kind": "event"}
    rows = (
        {"event_type": "page_fault", "ts_ns": 1000 * i, "pid": 7, "tgid": 7, "cpu": 0}
        | {"stack_trace": ["[user]", "main", f"f{generator.randrange(100)}"], "address": 4096 * i}
        for i in range(20_000 * size)
    )
    return "".join(json.dumps(envelope | {"source": "t", "row": row}) + "\n" for row in rows)


def prepare(size: int) -> None:
    directory = Path(str(size))
    (directory / "run").mkdir(parents=True)
    events = '{"kind":"alloc","len":64}\n{"kind":"free","len":64}\n'
    (directory / "run/allocations.jsonl").write_text(events * 200_000 * size)
    (directory / "run/bench.jsonl").write_text('{"name":"a","alloc_bytes":64}\n' * 50_000 * size)
    for seed, name in enumerate(("base", "new")):
        (directory / f"{name}.folded").write_text(folded(size, seed))
        (directory / f"{name}.txt").write_text(go_results(size, seed))
    (directory / "events.jsonl").write_text(event_rows(size))
    for arguments in (
        "convert new.folded -o new.pb.gz",
        "convert events.jsonl -o events.parquet",
        "db add store new.pb.gz",
    ):
        subprocess.run(
            [PROFCTL, *arguments.split()], cwd=directory, check=True, stdout=subprocess.DEVNULL
        )


def profctl(arguments: str) -> Callable[[int], Command]:
    return lambda size: [PROFCTL, *arguments.replace("@", f"{size}/").split()]


def adding(size: int) -> Command:
    return ["sh", "-c", f"rm -rf new-store; exec {PROFCTL} db add new-store {size}/new.pb.gz"]


def recording(size: int) -> Command:
    program = [shutil.which("perl") or "perl", "-e", f'my $x = "a" x $_ for 1..{3000 * size}']
    return [PROFCTL, "record", "-o", "recorded", "--force", "--alloc", "--", *program]


# What is run, and whether its memory must stay flat.
JOBS: dict[str, tuple[Callable[[int], Command], bool]] = {
    "ingest": (profctl("ingest @run"), True),
    "check --max": (profctl("check @run --max leaked_bytes=0"), True),
    "check --baseline": (profctl("check @new.txt --baseline @base.txt"), False),
    "report": (profctl("report @new.pb.gz"), False),
    "report --tree": (profctl("report @new.pb.gz --tree"), False),
    "report -o flame.html": (profctl("report @new.pb.gz -o flame.html"), False),
    "report --events": (profctl("report @events.parquet --events"), False),
    "convert": (profctl("convert @new.folded -o out.pb.gz"), False),
    "diff": (profctl("diff @base.folded @new.folded"), False),
    "db add": (adding, False),
    "report on a store": (profctl("report @store"), False),
    "record --alloc": (recording, True),
}


def run(results: Results) -> None:
    start_ms = min(cpu_seconds([PROFCTL, "--version"]) for _ in range(200)) * 1000
    results.add("start-up: CPU time", start_ms, " ms", at_most=3)
    for size in (1, 10):
        prepare(size)
    cpu_seconds(recording(1))  # fills the symbol cache
    for name, (command, is_streaming) in JOBS.items():
        usual, large = compare({f"{name}, {size}x": command(size) for size in (1, 10)}, 3).values()
        time, memory = large.cpu_seconds / usual.cpu_seconds, large.peak_bytes / usual.peak_bytes
        memory_max = STREAMING_GROWTH_MAX if is_streaming else MEMORY_GROWTH_MAX
        results.add(f"10x the input, {name}: time", time, at_most=TIME_GROWTH_MAX)
        results.add(f"10x the input, {name}: memory", memory, at_most=memory_max)
