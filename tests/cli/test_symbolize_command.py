"""`profctl symbolize` as people and programs call addr2line, and what reports say of no name."""

import json
import os
import re
import select
import subprocess
from pathlib import Path

import pytest
from agreement import code_range
from landmarks import Landmarks
from perf_support import perf_record
from support import (
    PROFCTL,
    RELEASE,
    ROOT,
    SAVED_AS,
    missing,
    profctl,
    report_rows,
    run,
    tool,
    write,
)
from symbols import SOURCES, build, frames, functions, symbols


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    """DWARF 4, since binutils 2.40 mistakes file 1 of DWARF 5."""
    return build("-gdwarf-4", "-O1", output=tmp_path_factory.mktemp("symbolize") / "app")


@pytest.fixture
def drop_in():
    """A directory in which addr2line is profctl."""
    os.mkdir("bin")
    os.symlink(PROFCTL, "bin/addr2line")
    return Path("bin").resolve()


@pytest.mark.parametrize("flags", ["", "-f", "-i", "-afi", "-afipC", "-ps", "-fp", "-aip"])
def test_text_equals_gnu_addr2line(app, drop_in, flags):
    lines = "".join(f"{a:x}\n" for code in symbols(app).values() for a in code) + "0x9999999\n"
    lines += ",\nffffffffffffffff\n"  # how perf and Google's pprof find the end of an answer
    expected = run("addr2line", "-e", app, *flags.split(), stdin=lines).stdout
    assert profctl("symbolize", "-e", app, *flags.split(), stdin=lines).stdout == expected
    assert run(drop_in / "addr2line", "-e", app, *flags.split(), stdin=lines).stdout == expected


@pytest.mark.parametrize(
    "words",
    [
        ["--functions", "--inlines", "--addresses", "--basenames", "--demangle", "digest+0x20"],
        ["-f", "-j", ".text", "0x10"],
        ["-f", "main"],
    ],
)
def test_operands_equal_gnu_addr2line(app, words):
    expected = run("addr2line", f"--exe={app}", *words).stdout
    assert profctl("symbolize", f"--exe={app}", *words).stdout == expected and "??" not in expected


def test_json_gives_frames_or_a_reason(app):
    run("strip", app, "-o", "stripped")
    start = symbols(app)["complain"][0]
    answer = json.loads(profctl("symbolize", "-e", app, "--json", hex(start)).stdout)
    assert answer["address"] == hex(start) and "reason" not in answer
    assert [frame["inlined"] for frame in answer["frames"]][-1:] == [False]
    assert set(answer["frames"][0]) == {
        "function",
        "linkage_name",
        "file",
        "line",
        "column",
        "inlined",
    }
    result = profctl("symbolize", "-e", "stripped", "--json", stdin=f"{start:x}\nffffff\nno way\n")
    answers = [json.loads(line) for line in result.stdout.splitlines()]
    assert [a["reason"] for a in answers] == ["no_symbol", "no_segment", "bad_address"]
    assert all(a["frames"] == [] for a in answers) and "<stdin>:3: " in result.stderr


@pytest.mark.parametrize("form", SAVED_AS)
def test_a_file_of_addresses_in_any_form(app, form):
    lines = "".join(f"{address:#x}\n" for address in code_range(app)[::16])
    expected = profctl("symbolize", "-fie", app, stdin=lines).stdout
    with write("addresses", SAVED_AS[form](lines)).open() as file:
        command = [PROFCTL, "symbolize", "--strict", "-fie", app]
        assert subprocess.check_output(command, stdin=file, text=True) == expected
    assert (
        profctl("symbolize", "--strict", "-fie", app, stdin=SAVED_AS[form](lines)).stdout
        == expected
    )


def test_a_pipe_is_answered_line_by_line_until_the_binary_changes():
    table = symbols(build())
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen([PROFCTL, "symbolize", "-fipe", "app"], bufsize=0, **pipes) as process:
        for name in ("digest", "main"):
            process.stdin.write(b"%x\n" % table[name][0])
            assert select.select([process.stdout], [], [], 120)[0]
            assert f"{name} at ".encode() in process.stdout.read(4096)
        os.truncate("app", 100)
        _, errors = process.communicate(b"%x\n" % table["complain"][0])
    assert process.returncode == 3 and b"app: input changed" in errors


def test_a_pipe_without_the_cache_gets_whole_answers_after_its_first(app):
    addresses = code_range(app)[::23]
    command = [PROFCTL, "symbolize", "--json", "-e", app]
    expected = run(*command, *map(hex, addresses)).stdout.splitlines(keepends=True)
    pipes = dict.fromkeys(["stdin", "stdout"], subprocess.PIPE)
    with subprocess.Popen([*command, "--no-cache"], bufsize=0, **pipes) as process:
        for address, answer in zip(addresses, expected, strict=True):
            process.stdin.write(b"%x\n" % address)
            assert process.stdout.readline().decode() == answer


def test_a_missing_dwo_costs_a_pipe_no_memory_for_each_answer():
    address = symbols(build("-gsplit-dwarf"))["main"][0]
    for part in Path().glob("*.dwo"):
        part.unlink()
    command = [PROFCTL, "symbolize", "-e", "app", "--no-cache", "--max-memory=2M"]
    pipes = dict.fromkeys(["stdin", "stdout"], subprocess.PIPE)
    with subprocess.Popen(command, bufsize=0, **pipes) as process:
        for _ in range(5000):
            process.stdin.write(b"%x\n" % address)
            assert process.stdout.read(4096)
    assert process.returncode == 0


def test_wrong_use_is_named(app):
    run("gcc", "-c", SOURCES[0], "-o", "sort.o")
    for words, status, message in [
        (["0x10"], 2, "needs -e BINARY"),
        (["-e", app, "nonsense"], 2, "'nonsense' is neither"),
        (["-e", "absent", "1"], 3, "absent: cannot open"),
        (["-e", SOURCES[0], "1"], 3, "sort.c: is not an ELF file"),
        (["-e", "sort.o", "1"], 3, "sort.o: is an object file"),
        (["-e", ".", "1"], 3, "is not a regular file"),
    ]:
        assert message in profctl("symbolize", *words, status=status).stderr
    with open("/dev/full", "w") as full:
        profctl("symbolize", "-e", app, "main", stdout=full, status=4)


def test_names_cannot_drive_a_terminal(app):
    run("objcopy", "--strip-debug", "--redefine-sym", "main=ma\x1b[2J\nin", app, "odd")
    assert functions("odd", symbols(app)["main"][0]) == [r"ma\x1b[2J\x0ain"]


def test_every_command_takes_the_flags_for_finding_binaries():
    flags = ["--sysroot=.", "--debug-dir=.", "--kallsyms=k", "--no-symbolize", "--no-cache"]
    assert profctl("formats", *flags).stdout == profctl("formats").stdout


SPIN = """
static volatile unsigned sink;
static inline __attribute__((always_inline)) void stir(unsigned i) { sink = sink * 31 + i; }
__attribute__((noinline)) void spin(void) { for (unsigned i = 0; i < 50000000; i++) stir(i); }
int main(void) { spin(); }
"""


def test_perf_script_runs_the_drop_in(drop_in):
    run("gcc", "-O1", "-gdwarf-4", "-fno-omit-frame-pointer", write("spin.c", SPIN), "-o", "spin")
    # perf adds inlined frames only to the stacks that it unwinds itself.
    perf_record("perf.data", "-e cpu-clock:u -F 500 --call-graph dwarf,2048", "./spin")
    script = ["perf", "script", "-i", "perf.data", "-F", "+srcline", "--inline"]
    # perf does not wait for its helper, so only the helper's start can prove that it ran.
    write("noted/addr2line", f'#!/bin/sh\n: > used\nexec {drop_in}/addr2line "$@"\n').chmod(0o755)
    path = f"{Path('noted').resolve()}:{os.environ['PATH']}"
    ours = run(*script, env=os.environ | {"PATH": path}).stdout
    assert Path("used").exists()
    inside = re.compile(r"^.* (?:stir|spin|main)\+.*\n.*$", re.M)
    assert inside.findall(ours) == inside.findall(run(*script).stdout)
    assert re.search(r"stir\+.*\n +spin.c:3 \(inlined\)", ours)


def test_pprof_runs_the_drop_in(drop_in):
    program = Landmarks("-gdwarf-4", "-no-pie")
    # Go's own pprof reads DWARF itself, so this is the one that comes with gperftools.
    leaf, caller = (int(address, 16) for address in program.stacks["inlined"])
    header, trailer = [0, 3, 0, 10000, 0], [0, 1, 0]
    words = [*header, 1, 2, leaf - 1, caller, *trailer]
    write("cpu.prof", b"".join(w.to_bytes(8, "little") for w in words) + program.maps.encode())
    command = [tool("google-pprof"), "--text", "--lines", "app", "cpu.prof"]
    ours = run(*command, f"--tools=addr2line:{drop_in}/addr2line,/usr/bin/").stdout
    assert list(Path(os.environ["XDG_CACHE_HOME"]).glob("profctl/*.index"))
    assert sorted(ours.splitlines()) == sorted(run(*command).stdout.splitlines())
    assert "innermost (inline)" in ours


KALLSYMS = """ffffffff81000000 T _text
ffffffff81000100 t do_read_local
ffffffff81000100 T do_read
ffffffff81000200 T do_write
ffffffff81000300 D some_data
ffffffffc0001000 t ext4_sync\t[ext4]
"""


def test_kernel_addresses_are_named_by_kallsyms():
    flags = ["--kallsyms", write("kallsyms", KALLSYMS)]
    addresses = ["ffffffff810001ff", "ffffffff81000200", "ffffffff81000308", "ffffffffc0001010"]
    answer = profctl("symbolize", "-f", *flags, *addresses).stdout.splitlines()[::2]
    assert answer == ["do_read", "do_write", "??", "ext4_sync"]
    write("k.maps", "1000-2000 r-xp 0 00:00 0\n")
    path = write("k.hist", f"pid 1\nsamples 5\n{addresses[0]} 3\n{addresses[3]} 2\n")
    assert report_rows(path, *flags) == {"do_read": 3, "ext4_sync": 2}
    assert "--kallsyms FILE" in profctl("report", path).stderr
    write("kallsyms", re.sub(r"^\w+", "0" * 16, KALLSYMS, flags=re.M))
    assert "as root" in profctl("report", path, *flags, status=3).stderr


def test_a_report_gives_the_unresolved_share_and_its_remedy():
    program = Landmarks("-s", "-rdynamic")
    program.pcs["nowhere"] = 0x10
    path = program.histogram(outer=5, print_stack=2, nowhere=1)
    notes = profctl("report", path, "--strict").stderr
    assert "37.50% of the profile is unresolved" in notes
    assert re.search(r"25.00% in app: no symbol there.*--debug-dir", notes)
    assert re.search(r"12.50% in \?: outside every mapping.*--maps", notes)
    assert profctl("report", path, "-q").stderr == ""


def test_the_library_example(app):
    if not RELEASE.exists():
        missing("build/release is not built")
    example = ROOT / "testdata/programs/symbolizer_example.c"
    library = [f"-L{RELEASE.parent}", "-lprofctl", f"-Wl,-rpath,{RELEASE.parent}"]
    run("gcc", "-Wall", "-Werror", f"-I{ROOT}/include", example, *library, "-o", "example")
    address = max(zip(map(len, frames(app)), code_range(app), strict=True))[1]
    expected = run("addr2line", "-fipe", app, hex(address)).stdout
    assert run("./example", app, hex(address)).stdout == re.sub(
        r" \(inl.*?\) | \(disc.*", "", expected
    )
    assert example.read_text() in (ROOT / "docs/symbolize.md").read_text()
