"""Stripped functions, `report --disasm`, and whether a source is the compiled one. objdump, nm and
addr2line give the expected values, and the samples are made by hand."""

import os
import re
import time
from pathlib import Path

import pytest
from support import jsonl, profctl, profctl_json, run, tool, write

BASE = 0x10000000
SOURCE = """\
static inline __attribute__((always_inline)) long square(long x) { return x * x; }
__attribute__((noinline)) static long first(long x) {
    return square(x) + 7;
}
__attribute__((noinline)) static long second(long x) {
    return first(x + 1) ^ x;
}
int main(int count, char **words) { return second(count) + (words == 0); }
"""


def build(*flags, compiler="gcc", source=SOURCE):
    write("app.c", source)
    os.utime("app.c", (time.time() - 100,) * 2)
    run(tool(compiler), "-O1", "-g", "-fPIE", "-pie", *flags, Path("app.c").absolute(), "-o", "app")
    symbols = [line.split() for line in run(tool("nm"), "app").stdout.splitlines()]
    return {words[2]: int(words[0], 16) for words in symbols if len(words) == 3}


def histogram(counts):
    write(
        "p.maps", f"{BASE:x}-{BASE + 0x100000:x} r-xp 00000000 00:00 0 {Path('app').absolute()}\n"
    )
    lines = "".join(f"{BASE + address:x} {count}\n" for address, count in counts.items())
    return write("p.hist", f"pid 1\nsamples {sum(counts.values())}\n{lines}")


def stacks(*samples):
    """Each is a count, and return addresses leaf first."""
    histogram({})
    Path("trace").mkdir(exist_ok=True)
    Path("p.maps").rename("trace/allocations.maps")
    events = [
        {"kind": "alloc", "len": size, "stack": [hex(BASE + a) for a in stack]}
        for size, *stack in samples
    ]
    write("trace/allocations.jsonl", jsonl(*events))
    return "trace"


def objdump(name, program="objdump", *flags):
    """{address: mnemonic}"""
    text = run(tool(program), f"--disassemble={name}", "--no-show-raw-insn", *flags, "app").stdout
    return {int(at, 16): word for at, word in re.findall(r"^ +(\w+):\t(\S+)", text, re.M)}


def disassemble(path, pattern, *flags):
    return profctl_json("report", path, "--disasm", pattern, *flags)["functions"]


def test_stripped_functions_are_rows_in_every_view_and_form():
    at = build()
    run(tool("strip"), "app")
    first, second = (f"app+{at[name]:#x}" for name in ("first", "second"))
    path = stacks(
        (6, at["first"] + 1, at["second"] + 9), (1, at["first"] + 5), (4, at["second"] + 1)
    )
    profctl("convert", path, "-o", "p.pb.gz")
    profctl("convert", path, "-o", "p.jsonl")
    profctl("db", "add", "store", "p.pb.gz")
    assert [f["start"] for f in disassemble(path, re.escape(first))] == [hex(at["first"])]
    Path("app").unlink()
    for copy in "p.pb.gz", "p.jsonl", "store":
        table = profctl_json("report", copy)
        assert table["unresolved"] == 11
        assert [(r["name"], int(r["start"], 16), r["flat"], r["cum"]) for r in table["rows"]] == [
            ("?", at["first"], 7, 7),
            ("?", at["second"], 4, 10),
        ]
    for view in (
        "--top=9",
        "--tree",
        "--traces",
        "--peek=.",
        "--by=line",
        "--to=folded",
        "--to=html",
    ):
        text = profctl("report", "p.pb.gz", view).stdout
        assert first in text and second in text, view
    assert profctl_json("report", "p.pb.gz", "--focus", re.escape(second))["shown"] == 10
    assert {f["name"] for f in profctl_json("diff", "p.pb.gz", "p.jsonl")["functions"]} == {
        first,
        second,
    }


def test_starts_of_different_builds_are_not_compared():
    for name, flags in ("old", []), ("new", ["-O0"]):
        at = build(*flags)
        run(tool("strip"), "app")
        profctl(
            "convert", stacks((6, at["first"] + 1), (4, at["second"] + 1)), "-o", f"{name}.pb.gz"
        )
    (change,) = profctl_json("diff", "old.pb.gz", "new.pb.gz")["functions"]
    assert (change["name"], change["delta"]) == ("app:?", 0)
    (row,) = profctl_json("report", "old.pb.gz", "new.pb.gz")["rows"]
    assert row["flat"] == 20 and "start" not in row


def test_the_text_of_a_histogram_keeps_one_row():
    at = build()
    run(tool("strip"), "app")
    path = histogram({at["first"]: 6, at["second"]: 4})
    assert profctl("report", path).stdout == "10 samples\n100.00%       10 app:?\n"


@pytest.mark.parametrize("prefix, flags", [("", ["-Mintel"]), ("aarch64-linux-gnu-", [])])
def test_instructions_are_those_of_objdump(prefix, flags):
    build(compiler=f"{prefix}gcc")
    expected = objdump("second", f"{prefix}objdump", *flags)
    counts = {address: i + 1 for i, address in enumerate(expected)}
    (function,) = disassemble(histogram(counts), "^second$")
    found = {int(i["address"], 16): i for i in function["instructions"]}
    assert {address: i["text"].split()[0] for address, i in found.items()} == expected
    assert {address: i["flat"] for address, i in found.items()} == counts
    places = run(tool(f"{prefix}addr2line"), "-e", "app", *map(hex, found)).stdout
    assert [i["line"] for i in found.values()] == [int(n) for n in re.findall(r":(\d+)", places)]
    assert any(i["text"].endswith("<first>") for i in found.values())
    assert (
        "app.c:6  return first(x + 1) ^ x;" in profctl("report", "p.hist", "--disasm=second").stdout
    )


def test_a_call_holds_what_it_leads_to_once():
    at = build()
    code = list(objdump("second", "objdump").items())
    call = next(i for i, (_, word) in enumerate(code) if word in ("call", "bl"))
    back = code[call + 1][0]
    path = stacks((6, at["first"] + 1, back, back), (4, at["second"] + 1))
    first, second = disassemble(path, "square|second|first")
    assert [(f["name"], f["flat"], f["cum"]) for f in (first, second)] == [
        ("first", 6, 6),
        ("second", 4, 10),
    ]
    assert second["instructions"][call]["cum"] == 6 and second["instructions"][call]["flat"] == 0
    assert len(disassemble(path, ".", "--top", "1")) == 1


def test_an_inlined_function_stands_for_the_one_that_holds_it():
    build()
    code = objdump("first")
    (function,) = disassemble(histogram(dict.fromkeys(code, 1)), "^square$")
    assert (function["name"], function["flat"]) == ("first", len(code))


@pytest.mark.skipif(os.uname().machine != "x86_64", reason="the instructions are x86's")
def test_vector_instructions_that_capstone_lacks_keep_their_bounds():
    lines = "vpcmpeqb 0x20(%rdi), %ymm16, %k0; kmovd %k0, %eax; vpternlogd $1, 9(%rax,%rbx), %zmm1, %zmm2; vpdpbusd 0(%rip), %zmm1, %zmm2"
    build(source=f'int main(void) {{ __asm__("{lines}"); }}')
    expected = objdump("main")
    (function,) = disassemble(histogram({min(expected): 1}), "main", "--strict")
    assert [int(i["address"], 16) for i in function["instructions"]] == list(expected)


def test_code_that_cannot_be_shown_is_refused_with_its_cause():
    path = histogram({build()["first"]: 1})
    profctl("convert", path, "-o", "p.pb.gz")
    assert "no function with samples matches" in profctl("report", path, "--disasm=x").stderr
    write("p.folded", "main;folded 1\n")
    assert "no address" in profctl("report", "p.folded", "--disasm=.", status=3).stderr
    profctl("convert", "p.pb.gz", "p.folded", "-o", "both.pb.gz")
    assert "leaves out 2 of" in profctl("report", "both.pb.gz", "--disasm=.").stderr
    build("-O0")
    assert "was rebuilt" in profctl("report", "p.pb.gz", "--disasm=.", status=3).stderr


@pytest.mark.parametrize(
    "view", [["--list=first"], ["--disasm=first"], ["--to=html", "--embed-source"]]
)
def test_a_source_that_is_newer_than_its_binary_is_doubted(view):
    path = histogram({build()["first"]: 1})
    profctl("report", path, *view, "--strict")
    write("app.c", "\n" + SOURCE)
    os.utime("app.c", (time.time() + 5,) * 2)
    assert "app.c: is newer than the binary" in profctl("report", path, *view).stderr


def test_a_checksum_decides_whatever_the_dates():
    path = histogram({build("-gdwarf-5", compiler="clang")["first"]: 1})
    os.utime("app.c", (time.time() + 5,) * 2)
    profctl("report", path, "--list=first", "--strict")
    write("old/app.c", SOURCE.replace("7", "8"))
    os.utime("old/app.c", (1, 1))
    told = profctl("report", path, "--list=first", "--source-dir=old").stderr
    assert "old/app.c: differs from the file that was compiled" in told


def test_a_file_that_nothing_ties_to_the_binary_is_passed_over_with_a_reason():
    path = histogram({build("-Wl,--build-id=none")["first"]: 1})
    Path("given").mkdir()
    run(tool("objcopy"), "--only-keep-debug", "app", "given/app.debug")
    run(tool("strip"), "app")
    assert "given/app.debug: is not used" in profctl("report", path, "--debug-dir=given").stderr
    Path("app").rename("given/app")
    assert "given/app: is not used" in profctl("report", path, "--debug-dir=given").stderr
