"""Stacks that `perf record --call-graph dwarf` copied, of programs without frame pointers."""

import collections
import platform
import re
import struct

import pytest
from perf_support import (
    REGS_USER,
    STACK_USER,
    USER,
    Recording,
    perf_record,
    perf_script,
    rows_of,
    stack_counts,
)
from support import ROOT, profctl, run, tool

FLAGS = ["-O2", "-g", "-fomit-frame-pointer", "-fno-builtin", "-pthread"]
COPY = "-e cpu-clock:u -F 2000 -m 2M --call-graph dwarf"


def build(path, *flags):
    run(tool("gcc"), *FLAGS, *flags, ROOT / "testdata/programs/unwinding.c", "-o", path)
    return path


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return build(tmp_path_factory.mktemp("program") / "unwinding")


def record(tmp_path, program, mode):
    perf_record(tmp_path / "perf.data", COPY, program, mode, "300")
    return tmp_path / "perf.data"


def share_with(stacks, name, *callers):
    """Of the samples that pass through `name`, the share that pass through all of `callers`."""
    through = {stack: count for stack, count in stacks.items() if name in stack}
    assert sum(through.values()) >= 3
    whole = sum(count for stack, count in through.items() if set(callers) <= set(stack))
    return whole / sum(through.values())


@pytest.mark.parametrize("mode", ["calls", "thread", "stubs"])
def test_unwound_stacks_equal_perf_script(tmp_path, program, mode):
    """By address, where perf prints a caller one byte back. It gives up in the dynamic loader."""
    path = record(tmp_path, program, mode)
    listing = perf_script(path, "-G", "-F", "ip", "--show-mmap-events")
    mappings = [
        [int(number, 16) for number in numbers]
        for numbers in re.findall(r"\[(0x[57]\w{11})\((\w+)\) @ (\w+)", listing)
    ]

    def offset(pc):
        """perf 6.1 prints these, and 6.12 the addresses in the process."""
        inside = (pc - start + at for start, size, at in mappings[::-1] if 0 <= pc - start < size)
        return next(inside, pc)

    theirs = collections.Counter()
    for block in perf_script(path, "--no-inline", "-F", "ip,dso").strip().split("\n\n"):
        frames = re.findall(r"(\w+) \((?:.*/)?(.*)\)", block)
        stack = [(name, offset(int(pc, 16)) + (i > 0)) for i, (pc, name) in enumerate(frames)]
        theirs[tuple(stack)] += 1
    ours = collections.Counter()
    for row in rows_of("sample", path):
        # A stack that was cut, as in the loader, ends in a root without an address.
        frames = [frame for frame in row["stack"] if not frame.get("inlined")]
        stack = [(frame["object"], int(frame.get("address", "0"), 16)) for frame in frames]
        ours[tuple(stack)] += row["values"]["samples"]

    def in_program(stacks):
        return {
            stack: count
            for stack, count in stacks.items()
            if stack and stack[0][0] == "unwinding" and "ld-" not in str(stack)
        }

    assert sum(in_program(theirs).values()) > 100
    assert in_program(ours) == in_program(theirs)


def test_a_signal_handler_unwinds_into_what_it_interrupted(tmp_path, program):
    stacks = stack_counts(record(tmp_path, program, "signal"))
    assert share_with(stacks, "spin", "handler", "main", "_start") == 1


def test_plt_stubs_unwind(tmp_path, program):
    stacks = stack_counts(record(tmp_path, program, "stubs"))
    assert share_with(stacks, "labs@plt", "stubs", "main") == 1


def test_the_vdso_unwinds(tmp_path, program):
    rows = rows_of("sample", record(tmp_path, program, "clocks"))
    inside = [row["stack"] for row in rows if row["stack"][0]["object"] == "[vdso]"]
    assert inside
    assert all(stack[-1]["function"] == "_start" for stack in inside)


@pytest.mark.parametrize(
    "flags",
    [
        "-no-pie",
        "-static",
        "-fno-asynchronous-unwind-tables",
        "-fno-asynchronous-unwind-tables -gz",
    ],
)
def test_other_ways_to_build(tmp_path, flags):
    stacks = stack_counts(record(tmp_path, build(tmp_path / "app", *flags.split()), "calls"))
    assert share_with(stacks, "spin", "main", "_start") == 1
    assert share_with(stacks, "compare", "sort", "main") == 1


def test_frame_information_in_a_separate_debug_file(tmp_path):
    app = build(
        tmp_path / "app", "-fno-asynchronous-unwind-tables", "-Wl,--build-id=0x" + "5a" * 20
    )
    debug = tmp_path / "debug/.build-id/5a" / ("5a" * 19 + ".debug")
    debug.parent.mkdir(parents=True)
    run(tool("objcopy"), "--only-keep-debug", app, debug)
    run(tool("strip"), "-g", app)
    stacks = stack_counts(record(tmp_path, app, "calls"), "--debug-dir", tmp_path / "debug")
    assert share_with(stacks, "spin", "main", "_start") == 1


def test_a_copy_that_is_too_short_is_a_warning(tmp_path, program):
    result = profctl("report", record(tmp_path, program, "deep"), "--strict", status=3)
    assert "the copy of the stack ended" in result.stderr


def test_a_missing_binary_never_gives_short_stacks_in_silence(tmp_path):
    app = build(tmp_path / "app")
    path = record(tmp_path, app, "calls")
    app.unlink()
    assert re.search(r"warning: .* stacks lack their outer frames", profctl("report", path).stderr)


def test_stacks_outlive_the_binary_in_a_directory(tmp_path):
    """Through what ingest stored, and else through the text of `perf script`."""
    app, directory = build(tmp_path / "app"), tmp_path / "run"
    directory.mkdir()
    path = record(directory, app, "calls")
    stacks, text = stack_counts(path), perf_script(path, "--no-inline")
    assert share_with(stacks, "spin", "main", "_start") == 1
    profctl("convert", directory, "-o", tmp_path / "before.parquet")
    profctl("ingest", directory)
    table = profctl("report", directory, "--top=0").stdout
    assert "_start" in table
    app.unlink()
    assert profctl("report", directory, "--top=0", "--strict").stdout == table
    profctl("ingest", directory, "--strict")
    assert stack_counts(directory, "--strict") == stacks
    profctl("convert", directory, "-o", tmp_path / "after.parquet", "--strict")
    assert (tmp_path / "after.parquet").read_bytes() == (tmp_path / "before.parquet").read_bytes()
    (directory / "structured.jsonl").unlink()
    (directory / "script.txt").write_text(text)
    assert share_with(stack_counts(directory, "--strict"), "spin", "main") == 1


def copied_sample(machine, binary, registers, words, abi=2):
    """`registers` is {perf's number: value}, and `words` the stack."""
    mask = sum(1 << number for number in registers)
    recording = Recording(fields=REGS_USER | STACK_USER, registers=mask)
    recording.machine(machine)
    recording.mmap(1, 7, 0x10000, 0x10000, str(binary))
    values = [abi, *(value for _, value in sorted(registers.items()))]
    values += [8 * len(words), *words, 8 * len(words)]
    recording.sample(2, 7, USER, tail=struct.pack(f"<{len(values)}Q", *values))
    return recording


ARM_PROGRAM = """
    .macro function name
    .type \\name, %function
\\name: .cfi_startproc
    .endm
    function _start; .cfi_undefined x30; bl outer; nop; .cfi_endproc; .size _start, 8
    function outer; str x30, [sp, -16]!; .cfi_def_cfa_offset 16; .cfi_offset x30, -16
    bl leaf; nop; .cfi_endproc; .size outer, 12
    function leaf; ret; .cfi_endproc; .size leaf, 4
    function framed; stp x29, x30, [sp, -48]!; .cfi_def_cfa_offset 48; .cfi_offset x29, -48
    .cfi_offset x30, -40; mov x29, sp; bl bare; nop; .cfi_endproc; .size framed, 16
    .type bare, %function; bare: nop; nop; .size bare, 8
"""


def build_arm_program(app):
    """Where each function is mapped."""
    flags = ["-nostdlib", "-shared", "-x", "assembler", "-", "-o", app]
    run(tool("aarch64-linux-gnu-gcc"), *flags, stdin=ARM_PROGRAM)
    symbols = re.findall(r"(\w+) t (\w+)", run(tool("aarch64-linux-gnu-nm"), app).stdout)
    return {name: 0x10000 + int(address, 16) for address, name in symbols}


def test_aarch64_returns_through_the_link_register(tmp_path):
    at = build_arm_program(app := tmp_path / "app")
    signed = at["_start"] + 4 | 0x2A << 48
    registers = {30: at["outer"] + 8, 31: 0x9000, 32: at["leaf"]}
    path = copied_sample("aarch64", app, registers, [signed, 0]).save(tmp_path / "perf.data")
    assert stack_counts(path, "--strict") == {("leaf", "outer", "_start"): 1}


def test_aarch64_goes_on_after_a_frame_without_a_rule(tmp_path):
    """The record lies at the bottom of its frame, below words that look like return addresses."""
    at = build_arm_program(app := tmp_path / "app")
    stale, registers = at["outer"] + 8, {29: 0x9000, 30: 0, 31: 0x9000, 32: at["bare"]}
    words = [0x9020, at["framed"] + 12, stale, stale, 0, at["_start"] + 4, *[stale] * 4]
    path = copied_sample("aarch64", app, registers, words).save(tmp_path / "a.data")
    assert stack_counts(path, "--strict") == {("bare", "framed", "_start"): 1}
    words[1] = at["outer"] + 8  # It keeps no record, so nothing says where its frame is.
    path = copied_sample("aarch64", app, registers, words).save(tmp_path / "b.data")
    assert "lack their outer frames" in profctl("report", path).stderr
    assert [stack[:2] + stack[3:] for stack in stack_counts(path)] == [("bare", "outer")]


def test_aarch64_passes_the_signal_frame_of_the_kernel(tmp_path):
    """As in asm/sigcontext.h: siginfo, a ucontext with the registers 184 bytes in, and a record."""
    at = build_arm_program(app := tmp_path / "app")
    record, link = 0x9000 + 128 + 4560, at["outer"] + 8
    words = [0] * ((128 + 4560) // 8) + [0, link, at["_start"] + 4, 0]
    words[(128 + 184) // 8 + 30 : (128 + 184) // 8 + 33] = link, record + 16, at["leaf"]
    registers = {29: record, 30: 0, 31: 0x9000, 32: at["bare"]}
    path = copied_sample("aarch64", app, registers, words).save(tmp_path / "perf.data")
    assert stack_counts(path, "--strict") == {("bare", "leaf", "outer", "_start"): 1}


X86_PROGRAM = """
    .type _start, @function; .type leaf, @function
    _start: .cfi_startproc; .cfi_undefined eip; call leaf; nop; .cfi_endproc; .size _start, 6
    leaf: .cfi_startproc; push %ebx; .cfi_def_cfa_offset 8; nop; .cfi_endproc; .size leaf, 2
"""


@pytest.mark.skipif(platform.machine() != "x86_64", reason="needs an x86 assembler")
def test_a_32_bit_program_has_words_of_four_bytes(tmp_path):
    app = tmp_path / "app"
    flags = ["-m32", "-nostdlib", "-shared", "-x", "assembler", "-", "-o", app]
    run(tool("gcc"), *flags, stdin=X86_PROGRAM)
    start = 0x10000 + int(re.search(r"(\w+) t _start", run(tool("nm"), app).stdout)[1], 16)
    recording = copied_sample("x86_64", app, {7: 0x9000, 8: start + 7}, [start + 5 << 32], abi=1)
    path = recording.save(tmp_path / "perf.data")
    assert stack_counts(path, "--strict") == {("leaf", "_start"): 1}


def test_code_without_frame_information_unwinds_by_frame_pointer(tmp_path):
    registers = {6: 0x9008, 7: 0x9000, 8: 0x10010}
    recording = copied_sample("x86_64", "//anon", registers, [0, 0x9018, 0x10110, 0, 0x10210])
    (tmp_path / "perf-7.map").write_text("10000 100 a\n10100 100 b\n10200 100 c\n")
    assert stack_counts(recording.save(tmp_path / "perf.data"), "--strict") == {("a", "b", "c"): 1}


def test_an_unknown_machine_is_a_warning(tmp_path):
    path = copied_sample("riscv64", "//anon", {0: 0x10010}, [0]).save(tmp_path / "perf.data")
    assert re.search("warning: .* not unwound: .*riscv64", profctl("report", path).stderr)
