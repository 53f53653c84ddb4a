"""`compare` on two commands. Real times differ here by far more than any load can blur; the
statistics are held to programs that print given numbers."""

import json
import math
import os
import re
from pathlib import Path
from xml.etree import ElementTree

import pytest
from contenders import SOURCE, built_contender, compare, contender  # noqa: F401
from pytest import approx
from support import module, profctl, profctl_json, tool, write

TIME = ("process", "time")
PRINTED = ("BenchmarkA", "time")
PARSE_LINE = next(
    number
    for number, line in enumerate(SOURCE.read_text().splitlines(), 1)
    if "line of parse" in line
)


def printer(name, values):
    """A command that prints the next of `values` in each run, after a warm-up of one run."""
    write(f"{name}.values", "".join(f"{value}\n" for value in [1, *values]))
    script = (
        f"echo >>{name}.runs; n=$(wc -l <{name}.runs)\n"
        f"printf 'BenchmarkA\\t1\\t%s ns/op\\n' $(sed -n ${{n}}p {name}.values)\n"
    )
    return f"sh {write(f'{name}.sh', script)}"


def test_a_regression_is_measured_in_duets_and_named():
    report = compare(
        *("./contender parse=1000 busy=60", "./contender parse=60000 busy=60"),
        *("--runs=6", "--max-time=3s", "--method=duet", "--keep=kept"),
        status=1,
    )
    check = report["checks"][TIME]
    low, high = check["change_interval"]
    assert report["method"] == "duet" and check["verdict"] == "regressed"
    assert 0.03 < low <= check["change"] <= high and check["new_samples"] == 6
    first = report["growth"][0]["functions"][0]
    # A sample may fall on the loop's body or on its test.
    assert first["name"] == "parse" and first["line"] in (PARSE_LINE - 1, PARSE_LINE)
    assert re.fullmatch(
        rf"Regressed: the new side is [\d.]+% slower \(95% interval \S+ to \S+; 6 duets\), "
        rf"most of all in parse at \S*contender\.c:{first['line']}\.",
        report["summary"],
    )
    assert first["delta"] < check["new"], "it is for one run, not for all that were profiled"
    again = profctl_json("check", "kept/new", "--baseline", "kept/base", status=1)
    assert again["checks"][0]["new"] == check["new"]
    assert again["growth"][0]["functions"][0]["name"] == "parse"


@pytest.mark.parametrize(
    "command, reason",
    [
        ("./contender busy=70", None),
        ("./contender thread=70", "has threads"),
        ("./contender busy=70 sleep=300", "waits"),
        ("./contender busy=1", "too short|waits"),
        ("./contender claim=lock busy=150", "cannot run beside the other"),
        ("sh -c 'exec ./contender busy=70 3>log'", "writes a file that the other writes too"),
        ("sh -c './contender busy=70 & ./contender busy=70; wait'", "several processes"),
        ("./contender busy=70 noise=0", "only wall times"),
    ],
)
def test_auto_picks_the_method(command, reason):
    report = compare(command, command, "--runs=1", "--allow-inconclusive")
    assert report["method"] == ("interleaved" if reason else "duet"), report["stderr"]
    assert not reason or re.search(reason, report["stderr"])


def test_a_new_sleep_is_a_regression():
    commands = "./contender busy=55", "./contender busy=55 sleep=400"
    report = compare(*commands, "--runs=6", "--max-time=1s", status=1)
    assert report["checks"][TIME]["verdict"] == "regressed"
    assert "mostly by waiting" in report["summary"]
    forced = compare(*commands, "--runs=1", "--method=duet", "--allow-inconclusive")
    assert "warning" in forced["stderr"] and "waits, so a duet may mislead" in forced["stderr"]


def test_a_sleep_that_the_warm_up_did_not_see_ends_the_duets():
    """It begins with the fourth run, and the warm-up usually takes two."""
    commands = "./contender busy=55 late=a", "./contender busy=55 late=b sleep=200"
    report = compare(*commands, "--runs=8", "--max-time=1ms", status=1)
    assert report["method"] == "interleaved" and report["checks"][TIME]["new_samples"] == 8


def test_the_interval_is_that_of_a_trimmed_mean_of_the_pairs():
    """The machine's speed varies threefold, and each pair shares it."""
    stats = module("scipy.stats")
    ratios = [1.05, 1.07, 1.04, 1.06, 1.9, 1.055, 1.045, 1.065, 0.7, 1.052, 1.049]
    base = [1000 + 200 * (7 * i % 11) for i in range(len(ratios))]
    new = [ns * ratio for ns, ratio in zip(base, ratios, strict=True)]
    report = compare(printer("a", base), printer("b", new), "--runs=11", "--max-time=1ms", status=1)
    logarithms = sorted(map(math.log, ratios))
    mean = stats.trim_mean(logarithms, 0.2)
    winsorized = stats.mstats.winsorize(module("numpy").array(logarithms), limits=0.2)
    reach = stats.t.ppf(0.975, 6) * math.sqrt(winsorized.var() * 11 / (7 * 6))
    check = report["checks"][PRINTED]
    assert check["verdict"] == "regressed" and check["change"] == approx(math.expm1(mean))
    assert check["change_interval"] == approx([math.expm1(mean + s * reach) for s in (-1, 1)])


@pytest.mark.parametrize(
    "ratios, flags, verdict, is_suspect",
    [
        ([1.02, 1.021] * 3, [], "unchanged", False),
        ([1.04, 1.041] * 3, [], "regressed", False),
        ([1.04, 1.041] * 3, ["--threshold=5%"], "unchanged", False),
        ([1.04, 1.041] * 3, ["--threshold=*A:time=5%"], "unchanged", False),
        ([0.9, 0.901] * 3, [], "improved", False),
        ([0.99, 1.1] * 3, [], "unchanged", True),
        ([0.7, 2] * 3, [], "inconclusive", True),
        ([0.5, 2] * 3, [], "inconclusive", False),
        ([0.5, 2] * 3, ["--threshold=400%"], "unchanged", False),
        ([2], [], "inconclusive", True),
    ],
)
def test_verdicts(ratios, flags, verdict, is_suspect):
    commands = printer("a", [100] * len(ratios)), printer("b", [100 * r for r in ratios])
    status = int(verdict in ("regressed", "inconclusive"))
    report = compare(*commands, f"--runs={len(ratios)}", "--max-time=1ms", *flags, status=status)
    check = report["checks"][PRINTED]
    assert (check["verdict"], check.get("suspect", False)) == (verdict, is_suspect)


def test_a_result_file_is_compared_and_must_be_whole():
    def writer(ns):
        return f"""sh -c 'echo BenchmarkA 1 {ns} ns/op >>"$PROFCTL_RUN_DIR/out.txt"'"""

    report = compare(writer(100), writer(150), "--runs=4", "--max-time=1ms", status=1)
    assert (report["checks"][PRINTED]["base"], report["checks"][PRINTED]["new"]) == (100, 150)
    cut = """sh -c 'echo { >"$PROFCTL_RUN_DIR/bench.jsonl"'"""
    assert "new: its result file bench.jsonl" in profctl("compare", "true", cut, status=3).stderr


def test_it_stops_when_the_answer_is_clear_or_the_time_is_spent():
    clear = compare(printer("a", [100] * 99), printer("b", [100, 100.1] * 50), "--max-time=1h")
    assert clear["checks"][PRINTED]["new_samples"] == 8
    commands = printer("c", [100] * 99), printer("d", [50, 200] * 50)
    unclear = compare(*commands, "--max-time=1ms", status=1)
    assert unclear["checks"][PRINTED]["new_samples"] == 4
    assert re.match("Inconclusive: .* may hide a regression", unclear["summary"])


def test_a_side_that_hangs_is_killed_and_named():
    hung = "sh -c 'echo waiting for a lock; sleep 1000'"
    stderr = profctl("compare", "true", hung, "--max-time=1ms", status=3).stderr
    assert "new: sh was killed as hung after" in stderr and "waiting for a lock" in stderr


def test_instructions_catch_and_name_a_small_change():
    """Both loops cost the same, so 15 more of 1,000 thousand rounds is 1.5%, less the start-up."""
    tool("valgrind")
    base, new = "./contender hash=900 parse=100", "./contender hash=900 parse=115"
    report = compare(base, new, "--instructions", status=1)
    assert report["method"] == "instructions"
    assert 0.014 < report["checks"]["process", "instructions"]["change"] < 0.016
    first = report["growth"][0]["functions"][0]
    assert (first["name"], first["line"]) == ("parse", PARSE_LINE)
    assert first["new"] / first["base"] == approx(1.15, abs=0.001)
    compare(base, "./contender hash=900 parse=105", "--instructions")


def test_allocations_are_measured_in_runs_of_their_own():
    commands = "./contender allocate=10", "./contender allocate=30"
    report = compare(*commands, "--alloc", "--runs=2", "--threshold=1e9", status=1)
    check = report["checks"]["allocations", "allocated_bytes"]
    assert check["verdict"] == "regressed" and check["new"] - check["base"] == 20 * 64
    assert "most of all in fill at " in report["summary"]


def test_commands_are_split_as_a_shell_would_and_get_the_input():
    command = """WORD=é sh -c 'echo "$WORD|$1|$2|$(cat)"' - "a b" c\\ d"""
    flags = "--runs=2", "--keep=kept", "--threshold=1e9", "--allow-inconclusive"
    with write("input", "text").open() as file:
        run_options = {"stdin": None, "preexec_fn": lambda: os.dup2(file.fileno(), 0)}
        compare(command, command, *flags, **run_options)
    for side in ("base", "new"):
        assert Path(f"kept/{side}/stdout.txt").read_text() == "é|a b|c d|text\n"
    assert "is not empty" in profctl("compare", command, command, *flags, status=2).stderr


@pytest.mark.parametrize("side", ["base", "new"])
def test_a_side_that_fails_is_named_with_its_last_output(side):
    commands = ["true", "sh -c 'seq 100; echo broken >&2; exit 7'"]
    result = profctl("compare", *(commands if side == "new" else commands[::-1]), status=3)
    assert f"{side}: sh exited with status 7" in result.stderr and not result.stdout
    assert "100" in result.stderr and "broken" in result.stderr


@pytest.mark.parametrize(
    "arguments, status, message",
    [
        (["true"], 2, "two commands"),
        (["true", "a | b"], 2, "without a shell"),
        (["true", "$(touch made)"], 2, "without a shell"),
        (["true", "'a"], 2, "left open"),
        (["true", ""], 2, "empty"),
        (["true", "true", "--runs=0"], 2, "--runs"),
        (["true", "true", "--max-time=soon"], 2, "no duration"),
        (["true", "true", "--method=duo"], 2, "unknown value"),
        (["true", "true", "--build=make"], 2, "needs --git"),
        (["true", "true", "--instructions", "--method=duet"], 2, "give one"),
        (["true", "true", "-o", "x.svg"], 2, "cannot write"),
        (["true", "./absent"], 3, "new: ./absent"),
    ],
)
def test_refusals(arguments, status, message):
    assert message in profctl("compare", *arguments, status=status).stderr
    assert os.listdir() == ["contender"]


def test_each_output():
    def write_report(path):
        commands = printer(f"a{path}", [100] * 4), printer(f"b{path}", [150, 151] * 2)
        result = profctl("compare", *commands, "--runs=4", "--max-time=1ms", "-o", path, status=1)
        assert result.stdout.startswith("Regressed: BenchmarkA is 50.5% slower (95% interval ")
        return Path(path).read_text()

    assert write_report("r.md").startswith("### profctl: 1 of 2 checks failed")
    assert len(ElementTree.fromstring(write_report("r.xml")).findall(".//failure")) == 1
    assert json.loads(write_report("r.json"))["method"] == "interleaved"
    flags = "--runs=1", "--max-time=1ms", "--allow-inconclusive", "-o", "diff.html"
    compare("./contender busy=30", "./contender busy=30", *flags)
    assert "<html" in Path("diff.html").read_text()
