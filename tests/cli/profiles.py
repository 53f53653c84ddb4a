"""Makes small pprof files from stacks written as text, and reads pprof's reports and ours."""

import collections
import re

from support import pprof_program, profctl, profctl_json, run, write


def varint(number):
    number &= 2**64 - 1
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def message(*fields):
    """Fields are (number, an integer or bytes)."""
    return b"".join(
        varint(number << 3) + varint(value)
        if isinstance(value, int)
        else varint(number << 3 | 2) + varint(len(value)) + value
        for number, value in fields
    )


def make_pprof(path, samples, types=("cpu/nanoseconds",), period=0, time_ns=0, drop="", keep=""):
    """A sample is (stack, values[, labels]). A stack runs from the root: "main;run+parse:7" has
    parse, at line 7, inlined into run. It may also be a list of locations. Function f is in f.c."""
    strings, functions, locations = {"": 0}, {}, {}

    def text(words):
        return strings.setdefault(words, len(strings))

    def value_type(name):
        return message(*enumerate(map(text, name.split("/")), 1))

    def line(frame):
        name, number = re.fullmatch(r"(.*?)(?::(\d+))?", frame, re.DOTALL).groups("1")
        return message((1, functions.setdefault(name, len(functions) + 1)), (2, int(number)))

    def label(key, value):
        return message((1, text(key)), (3, value) if isinstance(value, int) else (2, text(value)))

    fields = [(1, value_type(name)) for name in types]
    for stack, values, *labels in samples:
        names = stack.split(";") if isinstance(stack, str) else stack
        ids = [(1, locations.setdefault(name, len(locations) + 1)) for name in reversed(names)]
        numbers = [(2, v) for v in ([values] if isinstance(values, int) else values)]
        pairs = [pair for given in labels for pair in given.items()]
        fields.append((2, message(*ids, *numbers, *[(3, label(*pair)) for pair in pairs])))
    for name, number in locations.items():
        lines = [(4, line(frame)) for frame in reversed(name.split("+"))]
        fields.append((4, message((1, number), (3, number * 16), *lines)))
    for name, number in functions.items():
        fields.append((5, message((1, number), (2, text(name)), (4, text(f"{name}.c")))))
    fields += [(7, text(drop)), (8, text(keep)), (9, time_ns), (11, value_type(types[-1]))]
    fields += [(12, period)] + [(6, words.encode(errors="surrogateescape")) for words in strings]
    return write(path, message(*fields))


def pprof_report(path, unit, *flags):
    everything = ["-nodefraction=0", "-edgefraction=0", "-nodecount=1000000"]
    return run(
        pprof_program(), "-symbolize=none", f"-unit={unit}", *everything, *flags, path
    ).stdout


def pprof_top(path, unit, *flags):
    """{name: (flat, cum)}, without rows of zeros."""
    row = r"^ *(-?\d+)\S* +\S+% +\S+% +(-?\d+)\S* +\S+%  (.*?)(?: \((?:partial-)?inline\))?$"
    rows = re.findall(row, pprof_report(path, unit, "-top", *flags), re.MULTILINE)
    return sum_rows((name, int(flat), int(cum)) for flat, cum, name in rows)


def sum_rows(rows):
    sums = collections.defaultdict(lambda: (0, 0))
    for name, flat, cum in rows:
        sums[name] = (sums[name][0] + flat, sums[name][1] + cum)
    return {name: pair for name, pair in sums.items() if pair != (0, 0)}


def table_of(report):
    """A JSON report as pprof_top() would give it."""
    return sum_rows(
        (f"[{row['object']}]" if row["name"] == "?" else row["name"], row["flat"], row["cum"])
        for row in report["rows"]
    )


def report_table(*arguments):
    return table_of(profctl_json("report", *arguments, "--top", "0"))


def folded(*arguments):
    lines = profctl("convert", *arguments, "--to", "folded").stdout.split("\n")[:-1]
    return {stack: int(value) for stack, value in (line.rsplit(" ", 1) for line in lines)}


def walk(nodes):
    for node in nodes:
        yield node
        yield from walk(node["children"])
