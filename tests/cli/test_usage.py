import re

import pytest
from profiles import make_pprof
from support import PROFCTL, ROOT, profctl, profctl_json, run, write


def test_every_command_has_help_with_examples():
    commands = re.findall(r"^  ([a-z]+(?: [a-z]+)?)  +\S", profctl("--help").stdout, re.M)
    assert {"ingest", "report", "check", "convert", "formats", "db dashboard"} <= set(commands)
    for command in commands:
        text = profctl(*command.split(), "--help").stdout
        assert re.search(rf"Examples:\n  .*profctl {command}", text)


def test_mistakes_get_suggestions():
    assert "did you mean report?" in profctl("reprot", status=2).stderr
    assert "did you mean --modules?" in profctl("report", "x", "--moduls", status=2).stderr
    assert "did you mean --top?" in profctl("report", "x", "-top", "3", status=2).stderr
    assert "did you mean histogram?" in profctl("report", "x", "--from=histgram", status=2).stderr
    assert "needs a value" in profctl("report", "x", "--top", status=2).stderr


def test_formats():
    formats = {row["name"]: row for row in profctl_json("formats")["formats"]}
    assert formats["histogram"]["read"] and formats["pprof"]["write"]
    assert [line.split()[0] for line in profctl("formats").stdout.splitlines()] == list(formats)
    assert "no known format" in profctl("report", write("x", "prose\n"), status=3).stderr


def test_a_full_standard_output_is_exit_4():
    with open("/dev/full", "w") as full:
        profctl("formats", stdout=full, status=4)


def test_the_layer_check_can_fail():
    write("src/base/a.c", '#include "io/file.h"\nvoid f(void) { exit(1); }\n')
    faults = run(ROOT / "scripts/check-layers", "src", status=1).stderr
    assert "later layer" in faults and "print or exit" in faults


@pytest.mark.parametrize(
    "command",
    [
        "convert run/a.folded --focus=f -o run/a.folded",
        "convert run --focus=f -o run/a.folded",
        "convert run/a.folded run/a.folded -o run/a.folded",
        "convert run/a.folded --to=pprof -o ./run/../run/a.folded",
        "report run/a.folded --to=svg -o run/a.folded",
        "diff run run -o run/new.txt",
        "check run --baseline run/new.txt -o run/new.txt",
    ],
)
def test_an_input_is_not_overwritten(command):
    files = {"run/a.folded": "main;f 1\nmain;g 2\n", "run/new.txt": "BenchmarkA 1 5 ns/op\n"}
    paths = [write(path, text) for path, text in files.items()]
    assert "would be overwritten" in profctl(*command.split(), status=2).stderr
    assert [path.read_text() for path in paths] == list(files.values())


def test_what_loses_nothing_may_be_overwritten():
    path = write("run/a.folded", "main 1\nmain 2\n")
    profctl("convert", path, "-o", path)
    assert path.read_text() == "main 3\n"
    for _ in range(2):
        profctl("convert", "run", "-o", "run/a.pb.gz")
        profctl("convert", "run", "--max-nodes=1", "-o", "run/b.pb.gz")
    assert profctl_json("report", "run")["total"] == 3


def test_an_input_of_the_wrong_kind_gets_its_remedy():
    results, stacks = write("a.txt", "BenchmarkA 1 5 ns/op\n"), write("a.folded", "main 1\n")
    assert "is a binary; leave it out" in profctl("report", PROFCTL, stacks, status=3).stderr
    assert "for `diff` and `check`" in profctl("report", results, status=3).stderr
    assert "apply to profiles" in profctl("diff", results, results, "--focus=A").stderr


def test_a_flag_that_finds_nothing_to_apply_to_says_so():
    path = write("a.txt", "BenchmarkA 1 5 ns/op\n")
    assert "the metric 'tme'" in profctl("diff", path, path, "--threshold=tme=5").stderr
    assert profctl("diff", path, path, "--threshold=5").stderr == ""
    assert "no profctl.json" in profctl("check", path, "--max=*:time=9", "--workload=w").stderr


def test_a_pprof_that_needs_too_much_memory_is_named():
    path = make_pprof("a.pb", [([f"f{i}"], 1) for i in range(10_000)])
    results = (
        profctl("report", path, f"--max-memory={size}K", status=None)
        for size in range(1024, 9000, 256)
    )
    assert any("a.pb: out of memory" in result.stderr for result in results)
