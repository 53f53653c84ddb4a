"""Each part that uses threads, under ThreadSanitizer: no race, and the answer of one thread."""

import json
import os

from agreement import random_addresses
from stores import add
from support import ROOT, missing, profctl, run, write
from symbols import LIBC

THREADED = ROOT / "build/threads/profctl"


def threaded(*arguments, **options):
    """Without address randomization, of which newer kernels have more than the sanitizer takes."""
    if not THREADED.exists():
        missing("build/threads is not built")
    environment = os.environ | {"TSAN_OPTIONS": "halt_on_error=1 exitcode=99"}
    return run("setarch", "-R", THREADED, *arguments, env=environment, **options).stdout


def test_sections_and_units_are_read_together():
    command = ["symbolize", "-e", LIBC, "-fi", *map(hex, random_addresses(LIBC, 3000))]
    alone = profctl(*command, "--no-cache", "--threads=1").stdout
    assert alone.count(".c:") > 1000
    for _ in ("filling the cache", "reading it"):
        assert threaded(*command, "--threads=4") == alone


def test_partitions_of_a_store_are_resolved_together():
    for number in range(6):
        stacks = "".join(f"main;service{number};f{i} 1\n" for i in range(2000))
        add("store", write("cpu.folded", stacks), service=f"s{number}")
    command = ["report", "store", "--json", "--top=0"]
    answer = threaded(*command, "--threads=4")
    assert json.loads(answer)["total"] == 6 * 2000
    assert answer == profctl(*command, "--threads=1").stdout


def test_samples_are_drained_while_they_are_unwound():
    run("gcc", "-O2", "-w", "-pthread", ROOT / "testdata/programs/record/split.c", "-o", "split")
    threaded("record", "-o", "run", "--cpu", "--events", "--", "./split", "3000000")
    assert "main" in profctl("report", "run", "--top=0").stdout


def test_a_large_input_is_read_ahead_and_written_behind():
    write(
        "bench.jsonl", "".join(f'{{"number": {i}, "text": "{"x" * 500}"}}\n' for i in range(9000))
    )
    threaded("ingest", "bench.jsonl", "--threads=2", "-o", "out.jsonl.gz")
    assert len(run("gzip", "-dc", "out.jsonl.gz").stdout.splitlines()) == 9000
