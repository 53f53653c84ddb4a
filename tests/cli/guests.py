"""Builds WebAssembly guests, profiles them, and reads the profiles with go tool pprof."""

import atexit
import collections
import functools
import os
import re
import shutil
import tempfile
from pathlib import Path

import pytest
from support import ROOT, TOOLS, need_recent_go, pprof, profctl, run, tool

SOURCES = ROOT / "testdata/wasm"
BOTH = ["--cpuprofile", "cpu.pb.gz", "--memprofile", "mem.pb.gz"]

Frame = collections.namedtuple("Frame", "function file line inlined")
Sample = collections.namedtuple("Sample", "values stack labels")


@functools.cache
def home():
    path = Path(tempfile.mkdtemp(prefix="profctl-guests-"))
    atexit.register(shutil.rmtree, path)
    return path


@functools.cache
def guest(source, *flags):
    """The module made of a file in testdata/wasm, built once."""
    if source.endswith(".go"):
        need_recent_go()
    module = Path(tempfile.mkdtemp(dir=home())) / "guest.wasm"
    environment = os.environ | {"PROFCTL_TOOLS": str(TOOLS)}
    run(ROOT / "scripts/build-guest", SOURCES / source, module, *flags, env=environment)
    return module


def assemble(text):
    Path("made.wat").write_text(text)
    run(tool("wat2wasm"), "--enable-all", "--debug-names", "made.wat", "-o", "made.wasm")
    return "made.wasm"


def python_guest():
    """The operands that run testdata/wasm/script.py, with the flags before them."""
    built = TOOLS / "python-wasm"
    if not (built / "python.wasm").exists():
        pytest.skip("CPython for WASI is absent; scripts/build-python-wasm builds it")
    return [f"--mount={built}/lib:/lib,{SOURCES}:/app", built / "python.wasm", "/app/script.py"]


def read_samples(source):
    """Stacks are leaf first. Every frame of a location but its last is inlined."""
    head, rest = pprof("-raw", source).split("\nLocations\n")
    locations = {}
    for line in re.split("^Mappings$", rest, flags=re.M)[0].splitlines():
        pattern = r" *(?:(\d+): 0x\w+ (?:M=\d+ )?)?(.*?) (\S*?):(\d+)(?::\d+)? s=.*"
        number, function, file, line_number = re.fullmatch(pattern, line).groups()
        if number:
            frames = locations[number] = []
        else:
            frames[-1] = frames[-1]._replace(inlined=True)
        frames.append(Frame(function, Path(file).name, int(line_number), inlined=False))
    samples = []
    for line in head.split("Samples:\n")[1].splitlines()[1:]:
        values, numbers = line.split(":", 1)
        if not re.fullmatch(r"[-\d ]+", values):
            samples[-1].labels.append(line.strip())
            continue
        stack = [frame for number in numbers.split() for frame in locations[number]]
        samples.append(Sample([int(value) for value in values.split()], stack, []))
    return samples


def profiles(*arguments, **options):
    """The CPU and the memory samples of one run."""
    profctl("wasm", *BOTH, *arguments, **options)
    return read_samples("cpu.pb.gz"), read_samples("mem.pb.gz")


def line_of(source, mark):
    lines = (SOURCES / source).read_text().splitlines()
    [number] = [n for n, text in enumerate(lines, 1) if re.search(rf"@{mark}( \*/)?$", text)]
    return number


def marked(source, function, mark, inlined=False):
    return Frame(function, source, line_of(source, mark), inlined)


def names(stack):
    return [frame.function for frame in stack]


def through(samples, function):
    return [sample for sample in samples if function in names(sample.stack)]


def flat(samples, column=0):
    totals = collections.Counter()
    for sample in samples:
        totals[sample.stack[0].function] += sample.values[column]
    return totals


def only(samples):
    assert len(samples) == 1, samples
    return samples[0]
