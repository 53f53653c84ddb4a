"""Every format cut short and with bytes changed: no crash, no hang, no cut unmentioned."""

import os
import random
from pathlib import Path

import pytest
from samples import READABLE, copy_samples, files_of
from support import PROFCTL, ROOT, missing, profctl, run, write

CUTS = 20
CHANGES = 100
REPLAY = PROFCTL.parent / "tests/fuzz/fuzz"
FAULTS = sorted((ROOT / "tests/fuzz/inputs").glob("*"))

# Lines with no count before them and no mark after them: a cut between two lines cannot be seen.
OPEN_ENDED = {
    "allocations", "coz", "folded", "gbench-console", "gbench-csv", "hyperfine-console",
    "hyperfine-csv", "jsonl", "perf-script", "perf-stat", "perf-stat-json", "record", "structured",
    "tracy-csv", "go-test", "go-test-json", "libtest", "libtest-json", "gperftools-cpu",
    "gperftools-heap", "go-text", "folded-diff", "criterion-console", "catch2-console", "benchmark-js",
}  # fmt: skip


def ingest(sample, name):
    result = profctl("ingest", sample, "--from", name, "-o", "-", status=None, timeout=60)
    assert result.returncode in (0, 3, 4), result.stderr
    return result


def largest_file(sample):
    return max(files_of(sample), key=lambda path: path.stat().st_size)


@pytest.mark.parametrize("name", READABLE)
def test_a_cut_that_can_be_seen_is_mentioned(name):
    sample = copy_samples(name)[0]
    whole, file = ingest(sample, name), largest_file(sample)
    data = file.read_bytes()
    silent = []
    for length in (len(data) * step // (CUTS + 1) for step in range(1, CUTS + 1)):
        kept = data[:length]
        write(file, kept)
        result = ingest(sample, name)
        is_mentioned = result.stderr != whole.stderr and sample.name in result.stderr
        is_between_lines = b"\n" in (kept.rstrip(b" \t")[-1:], data[length : length + 1])
        is_invisible = name in OPEN_ENDED and is_between_lines
        if not (is_mentioned or is_invisible or result.stdout == whole.stdout):
            silent.append(kept[-40:])
    assert not silent


def changed_copies(data, seed):
    generator = random.Random(seed)
    for _ in range(CHANGES):
        changed = bytearray(data)
        changed[generator.randrange(len(data))] ^= generator.randrange(1, 256)
        yield bytes(changed)


def replay(target, paths, **variables):
    """Gives each file to a fuzz target's commands, under the sanitizers."""
    if not REPLAY.exists():
        missing(f"{REPLAY} is not built")
    environment = os.environ | {"FUZZ_TARGET": target} | variables
    result = run(REPLAY, *(Path(path).resolve() for path in paths), env=environment)
    assert result.stderr.count("replaying ") == len(paths)


@pytest.mark.parametrize("name", READABLE)
def test_changed_bytes_neither_crash_nor_hang(name):
    sample = copy_samples(name)[0]
    file = largest_file(sample)
    copies = changed_copies(file.read_bytes(), name)
    if sample.is_dir():
        for content in copies:
            write(file, content)
            ingest(sample, name)
    else:
        replay(name, [write(f"changed/{i}", content) for i, content in enumerate(copies)])


@pytest.mark.parametrize("directory", FAULTS, ids=lambda path: path.name)
def test_what_the_fuzzer_found_stays_mended(directory):
    replay(directory.name, sorted(directory.iterdir()))
    replay(directory.name, sorted(directory.iterdir()), FUZZ_PARSER_ONLY="1")
