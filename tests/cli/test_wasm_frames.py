"""Whole stacks, with lines and inline marks, from guests in each language."""

import collections
import functools
import json
import re
from pathlib import Path

import pytest
from guests import (
    SOURCES,
    Frame,
    flat,
    guest,
    marked,
    names,
    only,
    profiles,
    python_guest,
    read_samples,
    through,
)
from support import pprof, profctl, report_rows, run, tool, write

c = functools.partial(marked, "shapes.c")
rust = functools.partial(marked, "shapes.rs")
go = functools.partial(marked, "shapes.go")
python = functools.partial(marked, "script.py")


def above_start(stack):
    """Without the frames that start a guest. Older linkers wrap `_start` in one more."""
    start = names(stack).index("_start")
    assert names(stack[start + 1 :]) in ([], ["_start.command_export"])
    return stack[:start]


@functools.cache
def shapes(extension):
    return profiles(*(python_guest() if extension == "py" else [guest(f"shapes.{extension}")]))


@functools.cache
def memory_alone(extension):
    operands = python_guest() if extension == "py" else [guest(f"shapes.{extension}")]
    profctl("wasm", "--memprofile", "mem.pb.gz", *operands)
    return read_samples("mem.pb.gz")


@pytest.fixture(params=["with-cpu", "alone"])
def allocations(request):
    """A memory profile alone is made with fewer hooks, and must be the same."""
    return memory_alone if request.param == "alone" else lambda extension: shapes(extension)[1]


def test_c_allocations(allocations):
    samples = sorted(allocations("c"))
    assert [(sample.values, above_start(sample.stack)[1:]) for sample in samples] == [
        ([1, 10], [c("direct", "direct"), c("main", "main-direct")]),
        ([1, 20], [c("inner", "inner"), c("outer", "outer"), c("main", "main-outer")]),
        ([1, 30], [c("folded", "folded", True), c("holder", "holder"), c("main", "main-holder")]),
    ]
    for sample in samples:
        assert sample.stack[0].function == "malloc"


def test_c_library_call_from_an_inlined_helper():
    sample = only([s for s in shapes("c")[0] if s.stack[0].function == "strtol"])
    assert sample.values[0] == 1234
    assert above_start(sample.stack)[1:] == [c("parse", "parse", True), c("main", "main-parse")]


def test_rust_allocation(allocations):
    sample = only(through(allocations("rs"), "shapes::reserve"))
    assert sample.values == [1, 120]
    # Debian 12's library has the first form, and Debian 13's the second.
    within = (
        ["RawVec<T,A>::allocate_in"]
        if "RawVecInner" not in sample.stack[4].function
        else ["RawVecInner<A>::try_allocate_in", "RawVecInner<A>::with_capacity_in"]
    )
    depth = 7 + len(within)
    assert [(f.function, f.file, f.inlined) for f in sample.stack[:depth]] == [
        ("__rust_alloc", "", False),
        ("alloc::alloc::alloc", "alloc.rs", True),
        ("alloc::alloc::Global::alloc_impl", "alloc.rs", True),
        ("<alloc::alloc::Global as core::alloc::Allocator>::allocate", "alloc.rs", True),
        *((f"alloc::raw_vec::{name}", "raw_vec.rs", True) for name in within),
        ("alloc::raw_vec::RawVec<T,A>::with_capacity_in", "raw_vec.rs", True),
        ("alloc::vec::Vec<T,A>::with_capacity_in", "mod.rs", True),
        ("alloc::vec::Vec<T>::with_capacity", "mod.rs", True),
    ]
    assert sample.stack[depth : depth + 3] == [
        rust("shapes::reserve", "reserve"),
        rust("shapes::prepare", "prepare"),
        rust("shapes::main", "main"),
    ]
    assert "std::rt::lang_start_internal" in names(above_start(sample.stack))


def go_stacks():
    return {
        41: [go("main.direct", "direct"), go("main.main", "main-direct")],
        50: [
            go("main.folded", "folded", True),
            go("main.holder", "holder"),
            go("main.main", "main-holder"),
        ],
        100: [go("main.inner", "inner"), go("main.outer", "outer"), go("main.main", "main-outer")],
    }


def go_sample(samples, frames):
    wanted = ["runtime.mallocgc", "runtime.makeslice", frames[0].function]
    sample = only([s for s in samples if names(s.stack[:3]) == wanted])
    assert sample.stack[2:-2] == frames
    assert names(sample.stack[-2:]) == ["runtime.main", "runtime.goexit"]
    return sample


def test_go_allocations(allocations):
    for size, frames in go_stacks().items():
        assert go_sample(allocations("go"), frames).values == [1, size]


def test_go_calls():
    for frames in go_stacks().values():
        assert go_sample(shapes("go")[0], frames).values[0] == 1


def test_goroutines_keep_their_stacks_when_resumed(allocations):
    sample = only([s for s in allocations("go") if names(s.stack[2:3]) == ["main.take_turns"]])
    assert sample.values == [3 * 5, 3 * 5 * 333]
    assert sample.stack[2:4] == [go("main.take_turns", "take_turns"), go("main.worker", "worker")]
    assert sample.stack[-1].function == "runtime.goexit"


def test_go_counts_neither_resuming_nor_stack_growth(allocations):
    calls = flat(shapes("go")[0])
    assert [calls[f"main.{f}"] for f in ("main", "worker", "take_turns", "descend")] == [
        1,
        3,
        3,
        21,
    ]
    deep = [
        s for s in allocations("go") if names(s.stack[1:3]) == ["runtime.makeslice", "main.descend"]
    ]
    assert sorted(names(s.stack).count("main.descend") for s in deep) == list(range(1, 21))
    assert {tuple(s.values) for s in deep} == {(1, 400000)}


def test_go_has_no_frees_to_follow():
    flags = ["--inuse", "--memprofile=mem.pb.gz", "--strict"]
    assert "--inuse is left out" in profctl("wasm", *flags, guest("shapes.go"), status=3).stderr


def python_stack():
    calls = [python(f"script.{name}", name) for name in "abc"]
    return [*calls, python("script", "top-c")]


def test_python_allocations(allocations):
    samples = allocations("py")
    assert only([s for s in samples if s.stack == python_stack()]).values == [2, 129]
    # A bytearray is an object of 28 bytes, and its bytes with a zero after them.
    recovered = [python("script.recover", "recover"), python("script", "top-recover")]
    assert only([s for s in samples if s.stack == recovered]).values == [2, 5029]
    yielded = [python("script.produce", "produce"), python("script", "top-produce")]
    assert only([s for s in samples if s.stack == yielded]).values == [6, 3 * 7029]
    assert flat(samples, 1)["script.größe"] == 9029


def test_python_calls():
    samples = shapes("py")[0]
    built_in = only([s for s in samples if s.stack == python_stack() and s.labels])
    assert (built_in.values[0], built_in.labels) == (1, ["call:[built-in]"])
    calls = flat([s for s in samples if not s.labels])
    assert [calls[f"script.{name}"] for name in ("a", "b", "c", "key", "fail")] == [
        1,
        1,
        1,
        3000,
        1,
    ]
    from_c = [python("script.key", "key"), python("script", "top-sorted")]
    assert only([s for s in samples if s.stack == from_c and s.labels]).values[0] == 3000


def test_a_python_of_unknown_layout_gets_native_frames_and_a_note():
    mounts, module, script = python_guest()
    # As in 3.12, whose frames have no f_func.
    other = write("python.wasm", module.read_bytes().replace(b"\0f_func\0", b"\0f_fun2\0"))
    result = profctl("wasm", "--memprofile=mem.pb.gz", mounts, other, script)
    assert "Python frames need CPython 3.11" in result.stderr
    functions = report_rows("mem.pb.gz", column="cum")
    assert "_PyEval_EvalFrameDefault" in functions and "script.a" not in functions


def without_sections(module, pattern):
    run(tool("llvm-objcopy-19"), "--wildcard", "--remove-section", pattern, module, "less.wasm")
    return "less.wasm"


def test_without_dwarf_the_name_section_serves():
    _, memory = profiles(without_sections(guest("shapes.rs"), ".debug_*"))
    sample = only(through(memory, "shapes::reserve"))
    assert sample.stack[:4] == [
        Frame(name, "", 0, False)
        for name in ("__rust_alloc", "shapes::reserve", "shapes::prepare", "shapes::main")
    ]


def test_without_names_calls_are_counted_and_the_empty_memory_profile_is_explained():
    run(tool("wasm-strip"), write("bare.wasm", guest("shapes.c").read_bytes()))
    result = profctl("wasm", "--cpuprofile=cpu.pb.gz", "--memprofile=mem.pb.gz", "bare.wasm")
    assert "warning" in result.stderr and "without the name section" in result.stderr
    listing = run(tool("wasm-objdump"), "-x", "-j", "Code", guest("shapes.c")).stdout
    index = re.search(r"func\[(\d+)\] .*<strtol>", listing)[1]
    assert flat(read_samples("cpu.pb.gz"))[f"wasm-function[{index}]"] == 1234


def test_the_profiles_have_their_types_and_outlive_the_module():
    module = write("app.wasm", guest("shapes.c").read_bytes())
    profiles(module)
    module.unlink()
    assert "\nsamples/count cpu/nanoseconds\n" in pprof("-raw", "cpu.pb.gz")
    assert "\nalloc_objects/count alloc_space/bytes\n" in pprof("-raw", "mem.pb.gz")
    assert report_rows("mem.pb.gz", "--strict", column="cum")["outer"] == 20


def call_addresses(module):
    """Of every call, from the start of the code section."""
    headers = run(tool("wasm-objdump"), "-h", module).stdout
    start = int(re.search(r"Code start=(\w+)", headers)[1], 16)
    listing = run(tool("wasm-objdump"), "-d", module).stdout
    return [hex(int(at, 16) - start) for at in re.findall(r"^ (\w+):.*\| +call", listing, re.M)]


@pytest.mark.parametrize("build", [["shapes.rs"], ["workload.c"], ["workload.c", "-gdwarf-5"]])
def test_symbolize_agrees_with_llvm(build):
    module = guest(*build)
    addresses = "\n".join(call_addresses(module))
    llvm = [tool("llvm-symbolizer-19"), f"--obj={module}", "--output-style=JSON", "--no-demangle"]
    theirs = run(*llvm, stdin=addresses).stdout.splitlines()
    ours = profctl("symbolize", "-e", module, "--json", stdin=addresses).stdout.splitlines()
    depths = collections.Counter()
    for expected, found in zip(map(json.loads, theirs), map(json.loads, ours), strict=True):
        assert found["frames"][-1]["function"]
        if not all(frame["FileName"] for frame in expected["Symbol"]):
            continue
        depths[len(found["frames"])] += 1
        assert [(Path(f["file"]).name, f["line"], f["column"]) for f in found["frames"]] == [
            (Path(f["FileName"]).name, f["Line"], f["Column"]) for f in expected["Symbol"]
        ]
        assert [f.get("linkage_name") or f["function"] for f in found["frames"][:-1]] == [
            f["FunctionName"] for f in expected["Symbol"][:-1]
        ]
    assert depths[1] > 50 and depths[2] > 5


def test_symbolize_names_go_functions_and_nothing_outside_the_code():
    module = guest("shapes.go")
    listing = run(tool("wasm-objdump"), "-x", "-j", "Code", module).stdout
    bodies = re.findall(r"size=(\d+)(?: <(.*)>)?$", listing, re.M)
    before = [int(size) for size, _ in bodies[: [name for _, name in bodies].index("main.holder")]]
    # The count of bodies and each one's size are written in groups of 7 bits.
    start = sum(before) + sum((n.bit_length() + 6) // 7 for n in [len(bodies), *before])
    answer = profctl("symbolize", "-fe", module, hex(start + 20), "ffffffff")
    assert answer.stdout.splitlines()[::2] == ["main.holder", "??"]
    assert "not an ELF" in profctl("symbolize", "-e", SOURCES / "shapes.c", "0", status=3).stderr
