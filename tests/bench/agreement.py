"""Holds profctl's frames against llvm-symbolizer's, for the benchmark and for the tests."""

import json
import random
import re
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple


class Frame(NamedTuple):
    name: str  # mangled
    file: str
    line: int
    column: int


def output_of(command: Sequence[str | Path], addresses: Sequence[int] = ()) -> str:
    lines = "".join(f"{address:#x}\n" for address in addresses)
    return subprocess.run(
        command, input=lines, stdout=subprocess.PIPE, text=True, check=True
    ).stdout


def code_range(binary: str | Path) -> range:
    sections = output_of(["readelf", "-SW", binary])
    start, size = re.findall(r" \.text +\w+ +(\w+) \w+ (\w+)", sections)[0]
    return range(int(start, 16), int(start, 16) + int(size, 16))


def random_addresses(binary: str | Path, count: int) -> list[int]:
    return random.Random(count).choices(code_range(binary), k=count)


def our_frames(command: Sequence[str | Path], addresses: Sequence[int]) -> list[list[Frame]]:
    """`command` is a `profctl symbolize`."""
    return [
        [Frame(f["linkage_name"], f["file"], f["line"], f["column"]) for f in answer["frames"]]
        for answer in map(json.loads, output_of([*command, "--json"], addresses).splitlines())
    ]


def llvm_frames(llvm: str, binary: str | Path, addresses: Sequence[int]) -> list[list[Frame]]:
    command = [llvm, f"--obj={binary}", "--no-demangle", "--output-style=JSON"]
    return [
        [Frame(f["FunctionName"], f["FileName"], f["Line"], f["Column"]) for f in answer["Symbol"]]
        for answer in map(json.loads, output_of(command, addresses).splitlines())
    ]


def places(frames: list[Frame]) -> list[Frame]:
    """Every file, line and column, and the inlined names. llvm-symbolizer takes the outermost name
    from the symbol table, and where there is no line, the file too."""
    if len(frames) <= 1 and not any(frame.line for frame in frames):
        return []
    return [*frames[:-1], frames[-1]._replace(name="")]


def differences(
    addresses: Sequence[int], ours: list[list[Frame]], theirs: list[list[Frame]]
) -> list[tuple[str, list[Frame], list[Frame]]]:
    rows = zip(addresses, ours, theirs, strict=True)
    return [(hex(address), a, b) for address, a, b in rows if places(a) != places(b)]
