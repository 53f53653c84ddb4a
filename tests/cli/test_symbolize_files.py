"""Debug information kept apart from the code must give the plain binary's frames, or say why not."""

import lzma
import os
import re
import shutil
import socket
import subprocess
import time
from pathlib import Path

import pytest
from agreement import code_range
from landmarks import Landmarks
from support import PROFCTL, profctl, report_rows, run, tool, write
from symbols import (
    build,
    build_id,
    by_build_id,
    frames,
    functions,
    overwrite,
    section_offset,
    split_off,
    symbols,
)


@pytest.fixture
def plain():
    """The frames of ./app, which is built here. The cache is left empty."""
    return frames(build(), "--no-cache")


def warned(binary, *flags):
    """The warning about a binary, which --strict must turn into a failure."""
    command = ["symbolize", "-e", binary, *flags, *map(hex, code_range(binary))]
    profctl(*command, "--strict", status=3)
    return profctl(*command).stderr


@pytest.mark.parametrize("kind", ["zlib", "zlib-gnu", "zstd"])
def test_compressed_sections(plain, kind):
    run("objcopy", f"--compress-debug-sections={kind}", "app", "packed")
    assert re.search(r"zdebug_info|debug_info .* C ", run("readelf", "-SW", "packed").stdout)
    assert frames("packed") == plain
    name = ".zdebug_info" if kind == "zlib-gnu" else ".debug_info"
    overwrite("packed", section_offset("packed", name) + 24, b"\xff" * 40)
    assert "section .debug_info is cut short or damaged" in warned("packed")
    assert functions("packed", symbols("app")["digest"][0]) == ["digest"]


@pytest.mark.parametrize("kind", ["zlib", "zlib-gnu", "zstd"])
def test_compressed_sections_without_the_cache(plain, kind):
    run("objcopy", f"--compress-debug-sections={kind}", "app", "packed")
    addresses = "".join(f"{address:x}\n" for address in code_range("app"))
    expected = profctl("symbolize", "-fie", "app", stdin=addresses).stdout
    with open(write("addresses", addresses)) as saved:
        command = [PROFCTL, "symbolize", "--strict", "--no-cache", "-fie", "packed"]
        assert subprocess.check_output(command, stdin=saved, text=True) == expected
    assert functions("packed", symbols("app")["digest"][0], flags=["--no-cache"]) == ["digest"]
    # zlib's last bytes are its checksum, so every unit has been read by then.
    sections = run("readelf", "-SW", "packed").stdout
    start, size = re.search(r"debug_info +\w+ +\w+ (\w+) (\w+)", sections).groups()
    overwrite("packed", int(start, 16) + int(size, 16) - 4, b"\0" * 4)
    assert "section .debug_info is cut short or damaged" in warned("packed", "--no-cache")


@pytest.mark.parametrize(
    "flag, root", [("--debug-dir", "there"), ("--sysroot", "there/usr/lib/debug")]
)
def test_build_id(plain, flag, root):
    debug_file = split_off("app", by_build_id(root, "app"))
    assert not any(frames("app"))
    assert frames("app", flag, "there") == plain
    shutil.copy(build("-O1", output="other"), debug_file)
    assert "belongs to another build" in warned("app", flag, "there")


@pytest.mark.parametrize("place", [".", ".debug", "debug", "debug/{cwd}"])
def test_debug_link_and_its_checksum(place):
    plain = frames(build("-Wl,--build-id=none"))
    debug_file = split_off("app", place.format(cwd=Path.cwd()) + "/app.dbg")
    run("objcopy", f"--add-gnu-debuglink={debug_file}", "app")
    assert frames("app", "--debug-dir", "debug") == plain
    write(debug_file, debug_file.read_bytes() + b"\0")
    assert "CRC" in warned("app", "--debug-dir", "debug")
    assert functions("app", code_range("app")[0], flags=["--debug-dir", "debug"]) == ["??"]


def test_mini_debug_info_gives_names():
    table = symbols(build())
    run("strip", "--strip-debug", split_off("app", "mini"))
    packed = lzma.compress(Path("mini").read_bytes())
    run("objcopy", f"--add-section=.gnu_debugdata={write('mini.xz', packed)}", "app", "whole")
    assert functions("whole", *(code[-1] for code in table.values())) == list(table)
    run("objcopy", f"--add-section=.gnu_debugdata={write('mini.xz', packed[:99])}", "app", "cut")
    assert ".gnu_debugdata" in warned("cut")


@pytest.mark.parametrize("flags", [[], ["--dwarf-5"]])
def test_dwz(plain, flags):
    shutil.copy("app", "twin")
    run(tool("dwz"), *flags, "-m", "common.dwz", "app", "twin")
    assert b"rotate" not in Path("app").read_bytes()
    assert frames("app") == plain
    os.renames("common.dwz", "elsewhere/common.dwz")
    assert "common.dwz is missing" in warned("app")
    assert frames("app", "--debug-dir", "elsewhere") == plain


@pytest.mark.parametrize(
    "compiler, version, packer",
    [
        ("gcc", "-gdwarf-4", "dwp"),
        ("gcc", "-gdwarf-5", None),  # llvm-dwp 19 never ends on these, and dwp knows no DWARF 5
        ("clang", "-gdwarf-4", "llvm-dwp-19"),
        ("clang-19", "-gdwarf-5", "llvm-dwp-19"),
    ],
)
def test_split_dwarf(compiler, version, packer):
    plain = frames(build(version, compiler=compiler, output="plain"))
    app = build(version, "-gsplit-dwarf", compiler=compiler)
    parts = sorted(Path().glob("*.dwo"))
    assert len(parts) == 2 and frames(app, "--no-cache") == plain
    for part in parts:
        os.renames(part, Path("moved", part))
    assert ".dwo is missing" in warned(app)
    assert frames(app, "--no-cache", "--debug-dir", "moved") == plain
    if packer:
        run(tool(packer), *Path("moved").iterdir(), "-o", "app.dwp")
        assert frames(app) == plain


def test_a_dwo_of_another_build_is_not_used():
    os.rename(build("-gsplit-dwarf"), "old")
    build("-gsplit-dwarf", "-O1")
    assert "of another build" in warned("old")


@pytest.mark.parametrize(
    "section, at", [(".debug_info", 4), (".debug_info", 60), (".debug_line", 4)]
)
def test_a_damaged_unit_falls_back_to_symbols(plain, section, at):
    table = symbols("app")
    sound = frames("app", "--no-cache", addresses=table["digest"])
    overwrite("app", section_offset("app", section) + at, b"\xff" * 24)
    for _ in ("first", "with whatever was cached"):
        assert "app: byte 0 of .debug_info: the unit there is damaged" in warned("app")
    answer = profctl("symbolize", "-fie", "app", hex(table["main"][0]), hex(table["digest"][0]))
    expected = "".join(f"{f.name}\n{f.file}:{f.line}\n" for f in sound[0])
    assert re.sub(r" \(disc.*", "", answer.stdout) == "main\n??:?\n" + expected


def test_a_wild_line_address_is_damage_with_and_without_the_cache():
    content, start = build().read_bytes(), section_offset("app", ".debug_line")
    set_address = content.index(b"\0\x09\x02", start)
    overwrite("app", set_address + 8, b"\x7f")
    for flags in ([], ["--no-cache"]):
        assert "the unit there is damaged" in warned("app", *flags)


def test_cut_and_changed_binaries_never_crash():
    content = build().read_bytes()
    start, end = section_offset("app", ".debug_aranges"), len(content)
    addresses = [hex(address) for address in code_range("app")[::5]]
    for i in range(1, 21):
        cut = write("cut", content[: end * i // 21])
        assert "cut: " in profctl("symbolize", "-e", cut, *addresses, status=3).stderr
        changed = bytearray(content)
        for at in range(start + 13 * i, end, 431):
            changed[at] ^= 1 << i % 8
        result = profctl(
            "symbolize", "-fiCe", write("changed", bytes(changed)), *addresses, status=None
        )
        assert result.returncode in (0, 3), result.stderr


@pytest.mark.parametrize("case", [str.lower, str.upper])
def test_a_rebuilt_binary_is_barred_and_its_copy_found(case):
    path = Landmarks().histogram(outer=3)
    profctl("convert", path, "--no-symbolize", "-o", "raw.jsonl")
    old = build_id("app")
    with_id = rf'"path":\1,"build_id":"{case(old)}"'
    raw = re.sub(r'"path":("[^"]*/app")', with_id, Path("raw.jsonl").read_text())
    write("raw.jsonl", raw)
    copy = write(by_build_id("kept", "app", ""), Path("app").read_bytes())
    Landmarks("-O1")
    result = profctl("report", "raw.jsonl")
    assert "outer" not in result.stdout
    assert old in result.stderr and build_id("app") in result.stderr
    assert report_rows("raw.jsonl", "--debug-dir", copy.parents[2], "--strict") == {"outer": 3}


@pytest.fixture
def server(monkeypatch, tmp_path):
    """Starts Debian's debuginfod over ./served."""
    processes = []

    def start():
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        command = [tool("debuginfod"), "-F", "-d", ":memory:", "-c1", "-p", str(port), "served"]
        processes.append(
            subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        )
        monkeypatch.setenv("DEBUGINFOD_URLS", f"http://127.0.0.1:{port}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        for attempt in range(600):
            monkeypatch.setenv("DEBUGINFOD_CACHE_PATH", str(tmp_path / f"client{attempt}"))
            if run("debuginfod-find", "debuginfo", build_id("app"), status=None).returncode == 0:
                break
            time.sleep(0.2)
        monkeypatch.setenv("DEBUGINFOD_CACHE_PATH", str(tmp_path / "client"))

    yield start
    for process in processes:
        process.kill()
        process.wait()


def test_debuginfod(plain, server):
    split_off("app", "served/app.debug")
    assert not any(frames("app"))
    server()
    assert frames("app") == plain
    run("strip", build("-O1", output="unknown"))
    assert not any(frames("unknown"))
