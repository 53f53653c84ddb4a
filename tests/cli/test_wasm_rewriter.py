"""The rewritten module is valid and does what the original did; what cannot be is refused."""

import random

import pytest
from guests import BOTH, SOURCES, assemble, flat, guest, profiles, python_guest
from support import profctl, run, tool, write

MODERN_C = [
    "-O3",
    "-msimd128",
    "-mbulk-memory",
    "-mtail-call",
    "-mnontrapping-fptoint",
    "-msign-ext",
]
MODES = {"both": [*BOTH, "--inuse"], "memory": ["--memprofile=mem.pb.gz"]}
COMMAND = '(memory (export "memory") 1) (func (export "_start"))'


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(
    "source", ["features.wat", "workload.c", "shapes.rs", "shapes.go", "python"]
)
def test_the_rewritten_module_is_valid(source, mode):
    flags = MODERN_C if source.endswith(".c") else []
    module = python_guest()[1] if source == "python" else guest(source, *flags)
    profctl("wasm", *MODES[mode], "--rewritten=out.wasm", module)
    features = ["--enable-exceptions", "--enable-tail-call", "--enable-threads"]
    run(tool("wasm-validate"), *features, "out.wasm")


def test_instructions_of_every_shape():
    cpu, _ = profiles(guest("features.wat"), status=60)
    once = "before by_segment by_global by_reference references bulk vectors pair values thrower"
    assert flat(cpu) == {
        **dict.fromkeys([*once.split(), "catcher", "_start", "proc_exit"], 1),
        "by_table": 3,
        "even": 5_000_001,
        "odd": 5_000_000,
    }


def test_a_vectorized_program_prints_what_it_prints_unprofiled():
    module = guest("workload.c", *[flag for flag in MODERN_C if flag != "-mtail-call"])
    listing = run(tool("wasm-objdump"), "-d", module).stdout
    assert "v128." in listing
    plain = run("node", SOURCES / "unprofiled.js", "{}", module, 2).stdout
    assert plain.count("\n") == 2 and profctl("wasm", *BOTH, module, 2).stdout == plain


@pytest.mark.parametrize(
    "fields, words",
    [
        ('(memory (export "memory") i64 1) (func (export "_start"))', "memory64"),
        (f"(type (struct (field i32))) {COMMAND}", "struct or array type (GC)"),
        (f'(import "env" "f" (func)) {COMMAND}', "imports env.f, which WASI preview 1 does not"),
        (f'(import "wasi_snapshot_preview1" "nothing" (func)) {COMMAND}', '"nothing"'),
        ('(memory (export "memory") 1)', "exports no _start"),
        ('(func (export "_start"))', "exports no memory"),
        (f"(memory 1) {COMMAND}", "a memory other than its first"),
    ],
)
def test_what_cannot_run_is_refused_by_name(fields, words):
    error = profctl("wasm", *BOTH, assemble(f"(module {fields})"), status=3).stderr
    assert "made.wasm" in error and words in error


@pytest.mark.parametrize(
    "code, words",
    [
        (b"\x14\x00\x01", "typed references"),
        (b"\xfb\x00\x00", "typed references"),
        (b"\x27\x01\x01", "unknown instruction 0x27"),
        (b"\xfc\x63\x01", "unknown instruction 0xfc 99"),
    ],
)
def test_an_unknown_instruction_is_refused_with_its_place(code, words):
    assemble('(module (memory (export "memory") 1) (func (export "_start") nop nop nop))')
    with open("made.wasm", "rb") as file:
        module = file.read().replace(b"\x01\x01\x01\x0b", code + b"\x0b")
    error = profctl("wasm", *BOTH, write("made.wasm", module), status=3).stderr
    assert "made.wasm: byte " in error and words in error


def test_other_files_are_refused():
    assert "a component" in profctl("wasm", write("c", b"\0asm\x0d\0\x01\0"), status=3).stderr
    assert "not a WebAssembly module" in profctl("wasm", write("t", "text"), status=3).stderr


def test_cut_and_changed_modules():
    whole = guest("features.wat").read_bytes()
    for cut in range(9, len(whole), len(whole) // 20):
        result = profctl("wasm", *BOTH, "--rewritten=out", write("cut", whole[:cut]), status=3)
        assert "profctl: cut: " in result.stderr
    generator = random.Random(1)
    for _ in range(40):
        changed = bytearray(whole)
        changed[generator.randrange(len(whole))] = generator.randrange(256)
        result = profctl("wasm", *BOTH, "--rewritten=out", write("x", changed), status=None)
        assert result.returncode in (0, 3), result.stderr
