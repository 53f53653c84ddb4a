"""What the symbolizer's tests share: a program to build in many ways, and ways to ask about it."""

import re
from pathlib import Path

from agreement import code_range, our_frames
from support import PROFCTL, ROOT, profctl, run, tool, write

SOURCES = [ROOT / "testdata/programs/symbols" / name for name in ("sort.c", "digest.c")]
LIBC = "/lib/x86_64-linux-gnu/libc.so.6"


def build(*flags, compiler="gcc", output="app"):
    common = ["-O2", "-g", "-nostdlib", "-Wl,-e,main", "-Wl,--build-id"]
    run(tool(compiler), *common, *flags, *SOURCES, "-o", output)
    return Path(output)


def frames(binary, *flags, addresses=None):
    """For every byte of the code, unless `addresses` says otherwise. Any warning fails."""
    command = [PROFCTL, "symbolize", "--strict", "-e", binary, *flags]
    return our_frames(command, addresses or code_range(binary))


def functions(binary, *addresses, flags=(), **options):
    """The innermost name at each address."""
    command = ["symbolize", "-fC", "-e", binary, *flags, *map(hex, addresses)]
    return profctl(*command, **options).stdout.splitlines()[::2]


def symbols(binary):
    """{name: the addresses of its code}"""
    found = re.findall(r"^(\w+) (\w+) [TtWw] (.*)$", run("nm", "-S", binary).stdout, re.M)
    return {name: range(int(at, 16), int(at, 16) + int(size, 16)) for at, size, name in found}


def build_id(binary):
    return re.search(r"Build ID: (\w+)", run("readelf", "-n", binary).stdout)[1]


def section_offset(binary, name):
    sections = run("readelf", "-SW", binary).stdout
    return int(re.search(rf" {re.escape(name)} +\w+ +\w+ (\w+)", sections)[1], 16)


def overwrite(path, offset, data):
    content = Path(path).read_bytes()
    write(path, content[:offset] + data + content[offset + len(data) :])


def split_off(binary, debug_file):
    """Moves the debug information and the symbols to `debug_file`."""
    Path(debug_file).parent.mkdir(parents=True, exist_ok=True)
    run("objcopy", "--only-keep-debug", binary, debug_file)
    run("strip", binary)
    return Path(debug_file)


def by_build_id(root, binary, suffix=".debug"):
    digits = build_id(binary)
    return Path(root, ".build-id", digits[:2], digits[2:] + suffix)
