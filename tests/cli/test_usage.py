import re

from support import ROOT, profctl, profctl_json, run, write


def test_every_command_has_help_with_examples():
    commands = re.findall(r"^  ([a-z]+(?: [a-z]+)?)  +\S", profctl("--help").stdout, re.M)
    assert {"ingest", "report", "check", "convert", "formats"} <= set(commands)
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
