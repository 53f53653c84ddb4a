"""Each documented limit sits above real inputs, and is refused quickly and in little memory."""

import json
import re
import resource
import subprocess

import pytest
from support import RELEASE, jsonl, missing, profctl, profctl_json, run, write

MIB = 1 << 20


def capped(*arguments, status):
    """Under a real cap on address space, which the sanitizers cannot live with."""
    if not RELEASE.exists():
        missing("build/release is not built")

    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (768 * MIB, 768 * MIB))

    return run(RELEASE, *arguments, status=status, preexec_fn=cap)


def compressed(path, script):
    subprocess.run(f"({script}) | zstd -q -1 -o {path}", shell=True, check=True)
    return path


def test_a_line_of_many_megabytes_is_read():
    write("bench.jsonl", jsonl({"blob": "x" * 20 * MIB}))
    assert profctl_json("ingest", "bench.jsonl")["rows"] == 1


def test_a_line_past_the_limit_is_refused():
    path = compressed("bench.jsonl.zst", "echo {}; head -c 270M /dev/zero | tr '\\0' x")
    assert re.search(r"zst:2: .*limit of 256 MiB", capped("ingest", path, status=4).stderr)
    assert "--max-memory" in profctl("ingest", path, "--max-memory", "8MiB", status=4).stderr


def test_a_bomb_is_refused():
    path = compressed("bomb.zst", "head -c 200M /dev/zero")
    result = capped("report", path, "--max-memory", "1MiB", status=4)
    assert f"bomb.zst: expands to more than the limit of {64 * MIB} bytes" in result.stderr


@pytest.mark.parametrize("depth, errors", [(1000, 0), (1025, 1), (1_000_000, 1)])
def test_nesting(depth, errors):
    write("bench.jsonl", '{"a":' + "[" * depth + "]" * depth + "}\n")
    result = profctl("ingest", "bench.jsonl", "--json")
    assert json.loads(result.stdout)["parse_errors"] == errors
    assert ("1024" in result.stderr) == bool(errors)


VIEWS = [[], ["--tree"], ["--traces"], ["--peek", "f1$"], ["--max-nodes", "9"], ["--hide", "f2"]]
VIEWS += [["-o", f"out.{extension}"] for extension in ("html", "svg")]


def test_every_view_and_writer_survives_a_very_deep_stack():
    path = write("deep.folded", ";".join(f"f{i % 7}" for i in range(200_000)) + " 5\n")
    for view in VIEWS:
        capped("report", path, *view, status=0)
    for extension in ("pb.gz", "jsonl", "folded"):
        capped("convert", path, "-o", f"out.{extension}", status=0)
        assert (
            json.loads(capped("report", f"out.{extension}", "--json", status=0).stdout)["total"]
            == 5
        )
    capped("db", "add", "store", path, status=0)
    capped("diff", "store", path, "-o", "diff.html", status=0)


def test_a_stack_past_the_limit_is_refused():
    path = write("deep.folded", "f;" * MIB + "g 1\n")
    assert "deep.folded:1: the stack is deeper" in capped("report", path, status=4).stderr


def test_a_model_past_the_memory_cap_is_refused():
    path = write("wide.folded", "".join(f"main;function_{i} 1\n" for i in range(100_000)))
    assert re.search(
        r"wide.folded:\d+: .*--max-memory",
        profctl("report", path, "--max-memory", "2MiB", status=4).stderr,
    )
