"""The commands of docs/guide.md run, and both the page and the binary show what its text concludes."""

import os
import re
from pathlib import Path

import pytest
from support import PROFCTL, ROOT, profctl_json, run, tool

GUIDE = ROOT / "docs/guide.md"
SOURCE = (ROOT / "testdata/guide/words.c").read_text()
SLOW_COMMIT, FAST_COMMIT = "a1dc357", "d266268"


def line_of(text):
    return SOURCE[: SOURCE.index(text)].count("\n") + 1


# For a part of a command: its exit status, and a pattern of its output that no load changes.
CONCLUSIONS = {
    "report cpu --top": (0, r"name\n.* find_word\n"),
    "--list find_word": (0, r"\dms +\d+ +(while \(word|word = word->next)"),
    "state=waiting": (0, r" main\n.*\dm?s .* upload_page\n.* usleep\n"),
    "peak_space": (0, r" add_word\n 146\.48KiB .* read_page\n"),  # 10 pages of 5000 × 3 bytes
    "lost_bytes=0": (1, rf" 150000 bytes from\n +read_page .*words\.c:{line_of('malloc(WORDS')}\n"),
    "compare --git": (1, r"(?m)^Regressed: .* find_word at words\.c"),
    "db changes": (
        0,
        rf"at .*commit={SLOW_COMMIT}.*\nsince .*commit={FAST_COMMIT}.*\n(  .*\n)*"
        r"  regressed .* process: cpu_time\n.* find_word",
    ),
    "git log": (0, r"^Shrink the table\n$"),
}


def steps():
    """(command, the output that the page shows). An `sh` block is one command, and shows none."""
    for language, body in re.findall(r"^```(\w+)\n(.*?)^```", GUIDE.read_text(), re.M | re.S):
        if language == "sh":
            yield body, ""
        else:
            yield from re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", body, re.M)


def follow(repository):
    """Runs each step as a reader would, but in `repository`. Yields it with its result."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    environment["PATH"] = f"{PROFCTL.parent}:{os.environ['PATH']}"
    directory = ROOT
    for command, shown in steps():
        script = "exec 2>&1; " + command.replace("/tmp/words", str(repository))
        yield (
            command,
            shown,
            run("bash", "-ec", script, cwd=directory, env=environment, status=None),
        )
        if command == "cd /tmp/words":
            directory = repository


def test_the_guide_shows_what_happens():
    tool("git")
    tool("make")
    if not {c["name"]: c["ok"] for c in profctl_json("doctor")["checks"]}["perf_event_open"]:
        pytest.skip("perf_event_open is denied here, and --wall needs it")
    unseen = dict(CONCLUSIONS)
    for command, shown, result in follow(Path("words").resolve()):
        part = next((part for part in unseen if part in command), None)
        status, pattern = unseen.pop(part, (0, ""))
        assert result.returncode == status, command + result.stdout
        assert re.search(pattern, result.stdout), command + result.stdout
        assert re.search(pattern, shown), f"the page's output of {command}"
    assert not unseen
