"""The guest shares its memory with the profiler's tree, and can neither tell nor reach it."""

import json
import os

import pytest
from guests import BOTH, SOURCES, assemble, flat, guest, read_samples
from support import profctl, run, write

PAGE = 65536
# Moved up by the tree's 512 MiB, this would wrap around to the tree's root.
WRAPPING = 2**32 - 2**29 + 64


def command(code, limits="1 3", fields=""):
    """A module that exits with the value of `code`."""
    return assemble(f"""(module
      (import "wasi_snapshot_preview1" "proc_exit" (func $exit (param i32)))
      (memory (export "memory") {limits})
      (data $passive "\\05\\06") (data (i32.const 8) "\\2a") {fields}
      (func $_start (export "_start") {code} (call $exit)))""")


def bulk(instruction, *operands):
    return " ".join(f"(i32.const {operand})" for operand in operands) + f" ({instruction})"


def unprofiled(module, mounts=None, **options):
    return run("node", SOURCES / "unprofiled.js", json.dumps(mounts or {}), module, **options)


@pytest.mark.parametrize(
    "code, status",
    [
        ("(i32.load offset=5 (i32.const 3))", 42),
        ("(i32.load (i32.const 0))", 0),
        (f"(i32.load (i32.const {PAGE - 4}))", 0),
        ("(memory.size)", 1),
        ("(drop (memory.grow (i32.const 1))) (memory.grow (i32.const 1))", 2),
        ("(drop (memory.grow (i32.const 2))) (memory.size)", 3),
        ("(i32.add (memory.grow (i32.const 3)) (i32.const 10))", 9),
        ("(i32.add (memory.grow (i32.const -1)) (i32.const 10))", 9),
        (f"(drop (memory.grow (i32.const 1))) (i32.load (i32.const {2 * PAGE - 4}))", 0),
        (bulk("memory.copy", 20, 8, 1) + "(i32.load (i32.const 20))", 42),
        (bulk("memory.fill", 20, 7, 1) + "(i32.load (i32.const 20))", 7),
        (bulk("memory.init $passive", 20, 1, 1) + "(i32.load (i32.const 20))", 6),
        (bulk("memory.fill", PAGE, 7, 0) + "(i32.const 5)", 5),
        ("(i32.atomic.rmw.add (i32.const 8) (i32.const 1))", 42),
    ],
)
def test_the_memory_is_as_it_would_be(code, status):
    module = command(code)
    unprofiled(module, status=status)
    assert "refused" not in profctl("wasm", *BOTH, module, status=status).stderr


@pytest.mark.parametrize(
    "code",
    [
        f"(drop (i32.load (i32.const {PAGE - 3})))",
        f"(i32.store (i32.const {WRAPPING}) (i32.const -1))",
        f"(i32.store offset={WRAPPING} (i32.const 0) (i32.const -1))",
        bulk("memory.fill", PAGE, 0, 1),
        bulk("memory.fill", WRAPPING, 255, 1000),
        bulk("memory.fill", WRAPPING, 255, 0),
        bulk("memory.copy", WRAPPING, 0, 1000),
        bulk("memory.copy", 0, WRAPPING, 1000),
        bulk("memory.init $passive", WRAPPING, 0, 2),
    ],
)
def test_what_is_out_of_bounds_traps(code):
    module = command(code + "(i32.const 0)")
    assert "out of bounds" in unprofiled(module, status=1).stderr
    assert "out of bounds" in profctl("wasm", *BOTH, module, status=134).stderr
    assert flat(read_samples("cpu.pb.gz")) == {"_start": 1}


@pytest.mark.parametrize("bits", [32, 64])
def test_only_a_memory_that_the_guest_shares_can_be_waited_on(bits):
    timed_out = 2
    wait = f"(memory.atomic.wait{bits} (i32.const 0) (i{bits}.const 0) (i64.const 1000))"
    profctl("wasm", *BOTH, command(wait, "1 3 shared"), status=timed_out)
    assert "RuntimeError" in unprofiled(command(wait), status=1).stderr
    profctl("wasm", *BOTH, command(wait), status=134)


def test_data_out_of_bounds_traps():
    module = command("(i32.const 0)", fields=f'(data (i32.const {WRAPPING}) "x")')
    assert "out of bounds" in profctl("wasm", *BOTH, module, status=134).stderr


@pytest.mark.parametrize("address, status", [(20, ord("x")), (WRAPPING + 2**20, 134)])
def test_data_at_a_computed_address(monkeypatch, address, status):
    is_old = int(run("node", "-p", "parseInt(process.versions.node)").stdout) < 22
    write("engine", f'#!/bin/sh\nexec node {"--experimental-wasm-extended-const" * is_old} "$@"')
    os.chmod("engine", 0o755)
    monkeypatch.setenv("PROFCTL_NODE", "./engine")
    difference = f"(i32.sub (i32.const {address + 1}) (i32.mul (i32.const 2) (i32.const 3)))"
    data = f'(data (offset (i32.add {difference} (i32.const 5))) "x")'
    profctl("wasm", *BOTH, command("(i32.load (i32.const 20))", fields=data), status=status)


def test_the_room_that_the_tree_takes_is_named():
    most = 2**16 - 2**13 - 1
    grow = "(i32.eq (memory.grow (i32.const {})) (i32.const -1))"
    last = f"(i32.store (i32.const {most * PAGE - 4}) (i32.const 1))"
    assert "3.5 GiB" not in profctl("wasm", *BOTH, command(grow.format(most - 1) + last, 1)).stderr
    result = profctl("wasm", *BOTH, command(grow.format(most), 1), status=1)
    assert "made.wasm: was refused memory: a profiled guest can have 3.5 GiB" in result.stderr
    result = profctl("wasm", *BOTH, command("(i32.const 0)", most + 1), status=3)
    assert "made.wasm: starts with more than the 3.5 GiB" in result.stderr


def test_calls_on_files_give_what_they_give_unprofiled():
    os.mkdir("data")
    plain = unprofiled(guest("files.c"), {"/data": "data"}).stdout
    assert "\netwhree\n" in plain and "\nonet\n" in plain and "= -" not in plain
    assert profctl("wasm", *BOTH, "--mount=data:/data", guest("files.c")).stdout == plain
