import collections
import json
import os
import re
import shutil
from pathlib import Path

import pytest
from landmarks import SOURCE, Landmarks
from support import (
    ROOT,
    jsonl,
    pprof,
    profctl,
    profctl_json,
    read_jsonl,
    report_rows,
    run,
    tool,
    write,
)

LLD = "-fuse-ld=lld"


def stacks(path):
    return [line["row"]["stack"] for line in read_jsonl(path) if line["kind"] == "sample"]


@pytest.mark.parametrize(
    "compiler, flags",
    [
        ("gcc", []),
        ("gcc", ["-no-pie"]),
        ("gcc", ["-Wl,-z,max-page-size=65536"]),
        ("clang", [LLD]),
        ("clang", [LLD, "-Wl,-z,max-page-size=65536"]),
    ],
)
def test_addresses_translate_in_every_layout(compiler, flags):
    program = Landmarks(*flags, compiler=compiler)
    path = program.histogram(outer=3, neighbour=2, print_stack=1)
    assert report_rows(path, "--strict") == {"outer": 3, "neighbour": 2, "print_stack": 1}


def test_a_stripped_library_does_not_lend_exported_names():
    run("gcc", "-O2", "-s", "-shared", "-fPIC", "-DLIBRARY", SOURCE, "-o", "libmarks.so")
    write("main.c", "int landmarks(void); int main(void) { return landmarks(); }")
    run("gcc", "main.c", Path("libmarks.so").resolve(), "-o", "app")
    text = profctl("report", Landmarks(build=False).histogram(outer=3, print_stack=1)).stdout
    assert text == "4 samples\n 75.00%        3 libmarks.so:outer\n 25.00%        1 libmarks.so:?\n"


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("version", ["-gdwarf-4", "-gdwarf-5"])
def test_frames_equal_llvm_symbolizer(compiler, version):
    program = Landmarks(version, "-no-pie", compiler=compiler)
    profctl("convert", program.trace(inlined=10, noreturn=20), "-o", "out.jsonl", "--strict")
    for stack, addresses in zip(stacks("out.jsonl"), program.stacks.values(), strict=True):
        calls = [hex(int(address, 16) - 1) for address in addresses]
        answer = run(tool("llvm-symbolizer-19"), "--obj=app", "--output-style=JSON", *calls)
        expected = [f for result in json.loads(answer.stdout) for f in result["Symbol"]]
        assert [(f["function"], f["file"], f["line"]) for f in stack] == [
            (f["FunctionName"], f["FileName"], f["Line"]) for f in expected
        ]
    inlined, noreturn = stacks("out.jsonl")
    marks = [(frame["function"], frame["inlined"]) for frame in inlined[:3]]
    assert marks == [("innermost", True), ("middle", True), ("outer", False)]
    assert noreturn[1]["function"] == "ends_in_call"


def test_heap_profile_and_inline_flag():
    path = Landmarks().trace(inlined=10, noreturn=20)
    assert report_rows(path) == {"finish": 20, "outer": 10}
    assert report_rows(path, "--inline") == {"finish": 20, "innermost": 10}
    assert report_rows(path, "--inline", column="cum")["middle"] == 10


def test_inuse_follows_addresses_and_recursion_counts_once():
    program = Landmarks()
    first, second = program.stacks["inlined"][:1] * 3, program.stacks["noreturn"][:1]
    path = program.trace()
    write(
        path,
        jsonl(
            {"kind": "alloc", "len": 10, "address": "0x10", "stack": first},
            {"kind": "alloc", "len": 7, "address": "0x20", "stack": first},
            {
                "kind": "resize",
                "old_len": 10,
                "new_len": 30,
                "old_address": "0x10",
                "address": "0x30",
                "stack": second,
            },
            {"kind": "free", "len": 7, "address": "0x20"},
        ),
    )
    assert report_rows(path, column="cum") == {"outer": 17, "finish": 20}
    assert report_rows(path, "--sample-type", "alloc_objects") == {"outer": 2, "finish": 1}
    assert report_rows(path, "--sample-type", "inuse_space") == {"finish": 30}


def test_pprof_reads_our_output():
    program = Landmarks()
    program.trace(inlined=10, noreturn=20)
    program.histogram(outer=3)
    profctl("ingest", "run", "-o", "a.pb.gz")
    profctl("convert", "run", "-o", "b.pb.gz")
    assert pprof("-raw", "a.pb.gz") == pprof("-raw", "b.pb.gz")
    build_id = re.search(r"Build ID: (\w+)", run("readelf", "-n", "app").stdout)[1]
    assert f"{program.path} {build_id}" in pprof("-raw", "a.pb.gz")
    top = pprof("-top", "-lines", "-sample_index=alloc_space", "a.pb.gz")
    line = SOURCE.read_text().splitlines().index('    print_stack("inlined");') + 1
    assert re.search(rf"10B .* innermost \S+landmarks.c:{line} \(inline\)", top)


@pytest.mark.parametrize("fate", ["deleted", "rebuilt", "maps deleted"])
def test_names_outlive_the_binary(fate):
    program = Landmarks()
    program.trace(inlined=10, noreturn=20)
    program.histogram(outer=3, neighbour=1)
    views = [[], ["--sample-type", "alloc_space", "--inline"]]
    before = [profctl("report", "run", *view).stdout for view in views]
    profctl("ingest", "run", "--strict")
    stored = Path("run/structured.jsonl").read_bytes()
    os.remove("app")
    if fate == "rebuilt":
        run("gcc", "-O0", SOURCE, "-o", "app")
    if fate == "maps deleted":
        os.remove("run/cpu.maps")
    profctl("ingest", "run", "--strict")
    assert fate == "maps deleted" or Path("run/structured.jsonl").read_bytes() == stored
    for source in ("run", "run/structured.jsonl"):
        assert [profctl("report", source, *view).stdout for view in views] == before


def test_a_missing_or_newer_binary_is_a_warning():
    program = Landmarks()
    path = program.histogram(outer=3)
    os.utime("app", (2**31, 2**31))
    assert "newer than the profile" in profctl("report", path, "--strict", status=3).stderr
    moved = Path("root" + str(program.path))
    moved.parent.mkdir(parents=True)
    shutil.move("app", moved)
    result = profctl("report", path)
    assert "app:?" in result.stdout and f"{program.path}: " in result.stderr
    assert report_rows(path, "--sysroot", "root", "--strict") == {"outer": 3}
    shutil.copy(moved, "app")
    os.utime("app", (1, 1))
    assert "inode differs" in profctl("report", path).stderr


def names_and_histogram(binary, pattern):
    """A histogram with a pc in each symbol that matches, and what `nm -C` calls them."""
    symbols = re.findall(
        rf"^(\w+) [TtW] (.*(?:{pattern}).*)$", run("nm", "-C", binary).stdout, re.M
    )
    write("h.maps", f"0-10000000 r-xp 0 00:00 0 {Path(binary).resolve()}\n")
    counts = "".join(f"{address} 1\n" for address, _ in symbols)
    return {name for _, name in symbols}, write("h.txt", f"pid 1\nsamples {len(symbols)}\n{counts}")


def test_cpp_and_rust_are_demangled_as_by_nm():
    write(
        "a.cc",
        "namespace n { template <class T> T twice(T v) { return v + v; } }\n"
        "int main() { return n::twice(0) + int(n::twice(0.0)); }",
    )
    run("g++", "a.cc", "-o", "cpp")
    names, path = names_and_histogram("cpp", "twice")
    assert (
        set(report_rows(path))
        == names
        == {"int n::twice<int>(int)", "double n::twice<double>(double)"}
    )
    write(
        "marks.rs",
        "#[inline(never)] fn twice(v: usize) -> usize { v * 2 }\n"
        "fn main() { std::process::exit(twice(std::env::args().count()) as i32) }",
    )
    for flags in ([], ["-Csymbol-mangling-version=v0"]):
        run(tool("rustc"), *flags, "marks.rs")
        assert report_rows(names_and_histogram("marks", "marks::twice")[1]) == {"marks::twice": 1}


def test_top_ten_equals_perf_report():
    script = "import json\nfor i in range(12000): json.loads(json.dumps({str(k): [k] for k in range(30)}))"
    record = run(
        tool("perf"),
        "record",
        "-N",
        "--output=perf.data",
        "-e",
        "cpu-clock:u",
        "-F",
        "5000",
        tool("python3-dbg"),
        "-c",
        script,
        status=None,
    )
    if record.returncode != 0:
        pytest.skip("perf record is not permitted here")
    events = run("perf", "script", "-i", "perf.data", "--show-mmap-events", "-F", "ip").stdout
    mappings = re.findall(r"MMAP2 .*\[0x(\w+)\(0x(\w+)\) @ (\w+) .*\]: (\S+) (.*)", events)
    write(
        "python.maps",
        "".join(
            f"{start}-{int(start, 16) + int(size, 16):x} {mode} {offset} 00:00 0 {path}\n"
            for start, size, offset, mode, path in mappings
        ),
    )
    pcs = collections.Counter(re.findall(r"^ *([0-9a-f]+)$", events, re.M))
    counts = "".join(f"{pc} {count}\n" for pc, count in pcs.items())
    write("python.hist", f"pid 1\nsamples {pcs.total()}\n{counts}")
    table = run("perf", "report", "-i", "perf.data", "--stdio", "-n", "-s", "dso,sym").stdout
    expected = [
        (int(n), o, s)
        for n, o, s in re.findall(r"% +(\d+) +(\S+) +\[\.\] ([^\s@]+(?:@plt)?)", table)
    ]
    ours = [
        (r["flat"], r["object"], r["name"]) for r in profctl_json("report", "python.hist")["rows"]
    ]
    assert [row[0] for row in ours[:10]] == [row[0] for row in expected[:10]]
    assert set(expected[:10]) <= set(ours) and expected[9][0] > 0


def test_the_demo_benchmark():
    os.mkdir("run")
    run("gcc", "-O2", "-g", *(ROOT / "testdata/demo").glob("*.c"), "-o", "wordcount")
    run("./wordcount", "run")
    assert {"hash_word", "count_word"} <= set(report_rows("run", "--strict"))
    traced = sum(report_rows("run", "--sample-type", "alloc_space").values())
    assert traced == 5 * read_jsonl("run/bench.jsonl")[0]["alloc_bytes"]
    profctl("check", "run", "--require-witness", "--max", "leaked_bytes=0")
