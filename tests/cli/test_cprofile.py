"""Python's cProfile and profile, held to what pstats reads from the same file."""

import marshal
import pstats
import sys

import pytest
from pytest import approx
from support import profctl, profctl_json, report_rows, run, write

PROGRAM = """
def leaf(n): return sum(range(n))
def walk(depth): return leaf(20000) + (walk(depth - 1) if depth else 0)
def größe(): return walk(5) + leaf(300000)
größe()
"""


@pytest.mark.parametrize("profiler", ["cProfile", "profile"])
def test_values_are_those_of_pstats(profiler):
    run(sys.executable, "-c", f"import {profiler}; {profiler}.run({PROGRAM!r}, 'out')")
    stats = {name: row for (_, _, name), row in pstats.Stats("out").stats.items()}
    flat, cum = (report_rows("out", column=column) for column in ("flat", "cum"))
    calls = report_rows("out", "--sample-type", "calls")
    for name in ("leaf", "walk", "größe"):
        _, count, own_seconds, inclusive_seconds, _ = stats[name]
        assert (calls[name], flat[name]) == (count, approx(own_seconds * 1e9, abs=1))
        if profiler == "cProfile":  # profile has no time for each caller
            assert cum[name] == approx(inclusive_seconds * 1e9, rel=0.001)
    assert "holds calls, not stacks" in profctl("report", "out").stderr


@pytest.mark.parametrize("version", [2, 3, 4])
def test_callers_share_a_function_as_their_own_times_say(version):
    a, b, leaf = ("m.py", 1, "a"), ("m.py", 5, "b"), ("n.py", 9, "leaf")
    stats = {a: (1, 1, 1.0, 4.0, {}), b: (1, 1, 0.5, 1.5, {})}
    stats[leaf] = (2**40, 2**40, 4.0, 4.0, {a: (1, 1, 3.0, 3.0), b: (1, 1, 1.0, 1.0)})
    path = write("out", marshal.dumps(stats, version))
    assert report_rows(path, column="cum") == {"a": 4e9, "b": 1.5e9, "leaf": 4e9}
    assert report_rows(path, "--sample-type", "calls")["leaf"] == 2**40
    assert "n.py:9" in profctl_json("report", path, "--by", "line")["rows"][0]["name"]


def test_other_marshalled_data_is_refused():
    path = write("out", marshal.dumps({("a", 1, "b"): 5}))
    assert "is not cProfile's" in profctl("report", path, status=3).stderr
