"""Binaries as people build them, against llvm-symbolizer, objdump, nm and Go's own tools."""

import json
import os
import re

import pytest
from agreement import code_range, differences, llvm_frames, random_addresses
from support import profctl, run, tool, write
from symbols import LIBC, build, frames, functions, symbols

LLD = "-fuse-ld=lld-19"
CROSS = "aarch64-linux-gnu-gcc"


def held_against_llvm(binary, addresses, depth=3):
    ours = frames(binary, addresses=addresses)
    theirs = llvm_frames(tool("llvm-symbolizer-19"), binary, addresses)
    assert differences(addresses, ours, theirs) == []
    assert max(map(len, ours)) >= depth
    assert frames(binary, "--no-cache", addresses=addresses[::7]) == ours[::7]
    return ours


@pytest.mark.parametrize(
    "command",
    [
        "gcc -gdwarf-2 -no-pie",
        "gcc -gdwarf-3 -shared -fPIC",
        "gcc -gdwarf-4 -fuse-ld=gold",
        "gcc -gdwarf-5 -gdwarf64",
        "gcc -flto",
        "gcc -m32",
        "gcc -g1 -ffunction-sections",
        f"{CROSS}",
        f"{CROSS} -mbig-endian -gdwarf-4",
        "clang -gdwarf-2",
        f"clang -gdwarf-5 -flto {LLD}",
        "clang-19 -gdwarf-4 -fuse-ld=gold -shared -fPIC",
        f"clang-19 -ffunction-sections {LLD}",
        f"clang-19 -flto=thin {LLD}",
        f"clang-19 -gline-tables-only {LLD}",
        f"clang-19 --target=armv7-linux-gnueabihf -mthumb {LLD}",
        f"clang-19 --target=riscv64-linux-gnu {LLD}",
        f"clang-19 --target=powerpc-linux-gnu {LLD}",
    ],
)
def test_every_byte_equals_llvm_symbolizer(command):
    compiler, *flags = command.split()
    app = build(*flags, compiler=compiler)
    ours = held_against_llvm(app, code_range(app))
    assert {"main", "sort"} <= {chain[-1].name for chain in ours if chain}
    if any("lto" in flag for flag in flags) and compiler != "clang":
        assert any([f.name for f in chain[-2:]] == ["digest", "main"] for chain in ours)
    run(tool("llvm-objcopy-19"), "--compress-debug-sections=zlib", app, "packed")
    operands = ["--strict", "-afi", *map(hex, code_range(app))]
    answer = profctl("symbolize", "-e", "packed", "--no-cache", *operands).stdout
    assert answer == profctl("symbolize", "-e", app, *operands).stdout


@pytest.mark.parametrize("binary", ["/usr/bin/python3-dbg", LIBC])
def test_debians_binaries_equal_llvm_symbolizer(binary):
    held_against_llvm(binary, random_addresses(binary, 3000), depth=2)


CPP = """
#include <algorithm>
namespace shop { struct Basket { int items[9]; __attribute__((noinline)) int cheapest(int); }; }
int shop::Basket::cheapest(int count) {
    struct Local { __attribute__((noinline)) static int twice(int v) { return v + v; } };
    return *std::min_element(items, items + count, [](int a, int b) { return Local::twice(a) < b; });
}
int main(int count, char **) { return shop::Basket{}.cheapest(count); }
"""


@pytest.mark.parametrize("compiler", ["g++", "clang++-19"])
def test_cpp(compiler):
    run(tool(compiler), "-O2", "-g", write("shop.cc", CPP), "-o", "app")
    held_against_llvm("app", code_range("app"))
    mangled = {n: code for n, code in symbols("app").items() if re.search("cheapest|twice", n)}
    assert len(mangled) == 2
    for name, code in mangled.items():
        answer = json.loads(profctl("symbolize", "-e", "app", "--json", hex(code[0])).stdout)
        assert answer["frames"][-1]["function"] == run("c++filt", name).stdout.strip()
        assert answer["frames"][-1]["file"].endswith("shop.cc")


def test_rust_with_both_manglings():
    source = (
        "#[inline(never)] fn total(n: usize) -> usize { (0..n).map(|v| v % 7).sum() }\n"
        "fn main() { std::process::exit(total(std::env::args().count()) as i32) }"
    )
    run(tool("rustc"), "-O", "-g", "-Csymbol-mangling-version=v0", write("marks.rs", source))
    table = symbols("marks")
    (new,) = (code for name, code in table.items() if re.match("_R.*5total", name))
    old = next(code for name, code in table.items() if name.startswith("_ZN3std3env4args17h"))
    held_against_llvm("marks", [*new, *random_addresses("marks", 1000)])
    answers = profctl("symbolize", "-e", "marks", "--json", hex(new[0]), hex(old[0])).stdout
    names = [json.loads(line)["frames"][-1]["function"] for line in answers.splitlines()]
    assert names == ["marks::total", "std::env::args"]


GO = """package main

var sink int

func scale(v int) int { sink += v; return v * 3 }
func step(v int) int  { return scale(v) + scale(sink) }

//go:noinline
func work(v int) int { return step(v) ^ step(v+1) }
func main()          { sink = work(sink) }
"""


@pytest.mark.parametrize("toolchain", ["debian", "newest"])
def test_stripped_go_equals_its_dwarf(toolchain):
    go = "/usr/bin/go" if toolchain == "debian" else tool("go")
    environment = {name: value for name, value in os.environ.items() if name != "GOROOT"}
    run(go, "build", "-o", "app", write("main.go", GO), env=environment)
    run("strip", "app", "-o", "stripped")
    addresses = symbols("app")["main.work"]
    with_dwarf = held_against_llvm("app", addresses)
    stripped = frames("stripped", addresses=addresses)
    assert stripped == with_dwarf
    assert ["main.scale", "main.step", "main.work"] in [[f.name for f in c] for c in stripped]


@pytest.mark.parametrize(
    "command",
    [
        "gcc",
        "gcc -m32",
        "gcc -fcf-protection -Wl,-z,ibtplt",
        "gcc -fuse-ld=gold",
        f"clang-19 {LLD}",
        CROSS,
        f"{CROSS} -Wl,-z,pac-plt",
    ],
)
def test_plt_stubs_are_named_as_by_objdump(command):
    compiler, *flags = command.split()
    library = build("-shared", "-fPIC", *flags, compiler=compiler)
    objdump = "aarch64-linux-gnu-objdump" if compiler == CROSS else "objdump"
    stubs = re.findall(r"^(\w+) <(\w+@plt)>:", run(objdump, "-d", library).stdout, re.M)
    assert {name for _, name in stubs} == {"complain@plt", "digest@plt"}
    for start, name in stubs:
        assert functions(library, int(start, 16), int(start, 16) + 5) == [name, name]


def test_a_cold_part_is_its_function_only_with_dwarf():
    app = build()
    ((name, code),) = ((n, c) for n, c in symbols(app).items() if n.endswith(".cold"))
    assert frames(app, addresses=code)[0][-1].name == "sort"
    run("strip", "--strip-debug", app)
    assert functions(app, code[0]) == [name]


TWINS = """
volatile int sink;
__attribute__((noinline)) static void aaa_local(void) { sink += 5; }
__attribute__((noinline)) void zzz_global(void) { sink += 5; }
void bbb_weak(void) __attribute__((weak, alias("zzz_global")));
int main(void) { aaa_local(); zzz_global(); }
"""


@pytest.mark.parametrize("debug", ["-g", "-g0"])
def test_folded_functions_take_the_global_name(debug):
    flags = ["-O1", debug, "-ffunction-sections", LLD, "-Wl,--icf=all"]
    run(tool("clang-19"), *flags, write("twins.c", TWINS), "-o", "app")
    table = symbols("app")
    assert table["aaa_local"] == table["zzz_global"] == table["bbb_weak"]
    assert set(functions("app", *table["zzz_global"])) == {"zzz_global"}


ALIASES = """
    int give(void) { return 1; }
    int give_back(void) __attribute__((alias("give")));
    int __give_underscored(void) __attribute__((alias("give")));
    __asm__(".symver give, give_as_of_old@OLD");
"""


@pytest.mark.parametrize("flags", [[], ["-s"]], ids=["full", "stripped"])
def test_of_aliases_the_longest_current_one_is_the_name(flags):
    script = f"-Wl,--version-script={write('versions', 'OLD { }; NEW { give; } OLD;')}"
    run("gcc", "-shared", script, *flags, write("aliases.c", ALIASES), "-o", "lib.so")
    start = re.search(r"(\w+) T give_as_of_old@OLD", run("nm", "-D", "lib.so").stdout)[1]
    assert functions("lib.so", int(start, 16)) == ["give_back"]


@pytest.mark.parametrize(
    "command", ["gcc -gdwarf-4", "gcc -gdwarf-5", "gcc -fuse-ld=gold", f"clang-19 {LLD}"]
)
def test_dropped_code_does_not_cover_live_code(command):
    compiler, *flags = command.split()
    unused = write("unused.c", 'void unused(void) { __asm__(".fill 8192, 1, 0x90"); }')
    flags += ["-O1", "-ffunction-sections", "-Wl,--gc-sections"]
    run(compiler, "-O1", "-c", unused)
    plain = build(*flags, compiler=compiler, output="plain")
    app = build(*flags, unused, compiler=compiler)
    assert "unused" not in symbols(app) and code_range(app) == code_range(plain)
    assert len(symbols("unused.o")["unused"]) > code_range(app).stop
    everywhere = range(1, code_range(app).stop, 7)
    assert frames(app, addresses=everywhere) == frames(plain, addresses=everywhere)


def test_the_vdso_is_named_as_by_nm():
    dump = (
        "line = next(l for l in open('/proc/self/maps') if '[vdso]' in l)\n"
        "start, end = (int(a, 16) for a in line.split()[0].split('-'))\n"
        "import ctypes; open('vdso.so', 'wb').write(ctypes.string_at(start, end - start))"
    )
    run("/usr/bin/python3", "-c", dump)
    start, name = re.search(
        r"(\w+) T (__\w+clock_gettime)", run("nm", "-D", "vdso.so").stdout
    ).groups()
    assert functions("[vdso]", int(start, 16)) == [name]


def test_an_inlined_range_that_passes_its_function_claims_no_other():
    """As TinyGo's linker leaves them. The later function comes first in gcc's DWARF."""
    source = """
        volatile int sink;
        static inline __attribute__((always_inline)) void inner(void) { sink = 1; sink = 2; }
        void first(void) { inner(); }
        void second(void) { sink = 3; }
        int main(void) {}
    """
    assembly = run("gcc", "-g", "-dA", "-S", write("app.c", source), "-o", "-").stdout
    pattern = r"(DW_TAG_inlined_subroutine.*?\.quad\s+)\S+(\s+# DW_AT_high_pc)"
    assembly, count = re.subn(pattern, r"\g<1>0x10000000\2", assembly, flags=re.S)
    assert count == 1
    run("gcc", write("app.s", assembly), "-o", "app")
    code = symbols("app")
    assert "inner" in functions("app", *code["first"])
    assert set(functions("app", *code["second"], *code["main"])) == {"second", "main"}
