"""Callgrind, Cachegrind, jemalloc, bpftrace and DTrace, held to their own tools or to arithmetic."""

import math
import os
import re
from pathlib import Path

import pytest
from samples import SAMPLES
from support import profctl, profctl_json, report_rows, run, tool, write

WORK = """
#include <stdlib.h>
volatile unsigned sink;
void *volatile kept;
__attribute__((noinline)) void leaf(unsigned n) { while (n--) sink += n; }
__attribute__((noinline)) void small(void) { leaf(10000); for (int i = 0; i < 20000; i++) kept = malloc(256); }
__attribute__((noinline)) void large(void) { leaf(30000); for (int i = 0; i < 30; i++) kept = malloc(1 << 20); }
__attribute__((noinline)) void nest(int n) { if (n) nest(n - 1); leaf(100); }
int main(void) { small(); large(); nest(5); }
"""
OURS = ["leaf", "small", "large", "main"]


@pytest.fixture
def app():
    run(tool("gcc"), "-g", "-O1", "-fno-optimize-sibling-calls", write("app.c", WORK), "-o", "app")
    return "./app"


def annotated(*arguments):
    """{function: first event} as callgrind_annotate or cg_annotate prints it."""
    printed = run(*arguments).stdout
    found = re.findall(r"^ *([\d,]+) .*app\.c:(\w+)(?: \[|$)", printed, re.M)
    found += re.findall(r"^> +([\d,]+) .* (\w+):\S*app\.c$", printed, re.M)  # valgrind 3.21 on
    return {name: int(value.replace(",", "")) for value, name in found}


def test_callgrind_has_the_costs_that_callgrind_annotate_prints(app):
    run(tool("valgrind"), "--tool=callgrind", "--cache-sim=yes", "--callgrind-out-file=out", app)
    annotate = [tool("callgrind_annotate"), "--threshold=100", "--auto=no", "out"]
    flat, cum = annotated(*annotate), annotated(*annotate, "--inclusive=yes")
    for column, expected in ("flat", flat), ("cum", cum):
        rows = report_rows("out", column=column)
        assert [rows[name] for name in OURS] == [expected[name] for name in OURS]
    names = re.search(r"^events: (.*)", Path("out").read_text(), re.M)[1].split()
    totals = re.search(r"^totals: (.*)", Path("out").read_text(), re.M)[1].split()
    for name, total in zip(names, totals, strict=False):
        assert profctl_json("report", "out", "--sample-type", name)["total"] == int(total)
    assert "holds calls, not stacks" in profctl("report", "out").stderr


def test_cachegrind_has_the_costs_that_cg_annotate_prints(app):
    run(tool("valgrind"), "--tool=cachegrind", "--cachegrind-out-file=out", app)
    expected = annotated(tool("cg_annotate"), "--threshold=0", "--show=Ir", "--auto=no", "out")
    rows = report_rows("out")
    assert [rows[name] for name in OURS] == [expected[name] for name in OURS]


def test_callgrind_lines_and_a_cut_file():
    sample = SAMPLES / "callgrind/callgrind.out"
    lines = report_rows(sample, "--by", "line")
    assert sorted(lines.values()) == [20, 100, 380, 500]
    assert any(name.endswith("hash.c:6") and value == 500 for name, value in lines.items())
    cut = write("cut", sample.read_text().split("+1 500")[0])
    assert "cut short" in profctl("report", cut, "--strict", status=3).stderr


def test_jemalloc_is_unsampled_as_jeprof_does(app):
    library = run(tool("gcc"), "-print-file-name=libjemalloc.so.2").stdout.strip()
    settings = "prof:true,prof_final:true,prof_accum:true,lg_prof_sample:16,prof_prefix:dump"
    run(app, env=os.environ | {"LD_PRELOAD": library, "MALLOC_CONF": settings})
    (dump,) = Path().glob("dump.*.heap")
    for kind in "inuse_space", "alloc_objects":
        text = run(tool("jeprof"), "--text", "--show_bytes", f"--{kind}", app, dump).stdout
        rows = report_rows(dump, "--sample-type", kind)
        for name in "small", "large":
            expected = int(re.search(rf"% +(\d+) +[\d.]+% {name}\b", text)[1])
            assert rows[name] == pytest.approx(expected, abs=1)


def test_jemalloc_without_prof_accum_has_only_what_is_in_use():
    sample = SAMPLES / "jemalloc/jeprof.heap"
    expected = sum(
        int(size / -math.expm1(-size / n / 524288)) for n, size in [(1, 2**20), (2, 2048)]
    )
    assert profctl_json("report", sample)["total"] == expected
    assert (
        "inuse_space" in profctl("report", sample, "--sample-type", "alloc_space", status=2).stderr
    )


def test_bpftrace_stacks_and_keys():
    sample = SAMPLES / "bpftrace/stacks.txt"
    assert report_rows(sample) == {"hash": 30, "parse": 10, "do_syscall_64": 5}
    assert report_rows(sample, "--where", "key1=app", column="cum") == {
        "main": 40,
        "parse": 40,
        "hash": 30,
    }


def test_bpftrace_kernel_frames_are_inside_the_users_in_either_order():
    user, kernel = "    read+1\n    main+2\n", "    vfs_read+3\n    entry_SYSCALL_64+4\n"
    for first, second in (user, kernel), (kernel, user):
        folded = profctl(
            "convert", write("both", f"@[\n{first}, \n{second}]: 7\n"), "--to", "folded"
        )
        assert folded.stdout == "main;read;entry_SYSCALL_64;vfs_read 7\n"


def test_dtrace_stacks_and_a_stack_without_its_count():
    sample = SAMPLES / "dtrace/stacks.txt"
    assert report_rows(sample) == {"parse": 10, "memcpy": 30}
    cut = write("cut", sample.read_text().removesuffix("               30\n"))
    assert "cut:9: this stack has no count" in profctl("report", cut).stderr
