"""What the CLI tests share: running profctl, finding independent tools, and making inputs."""

import collections
import functools
import gzip
import importlib
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PROFCTL = Path(os.environ.get("PROFCTL", ROOT / "build/sanitized/profctl"))
RELEASE = ROOT / "build/release/profctl"
TOOLS = Path(os.environ.get("PROFCTL_TOOLS", Path.home() / ".cache/profctl-tools"))
# A sanitizer's finding must not pass for "a check failed".
os.environ["ASAN_OPTIONS"] = os.environ["UBSAN_OPTIONS"] = (
    "exitcode=99:handle_sigill=1:handle_sigtrap=1"
)


def run(*command, status=0, stdin=b"", **options):
    """Runs a command and asserts its exit status, unless that is None. Output is text."""
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "timeout": 300} | options
    data = stdin.encode() if isinstance(stdin, str) else stdin
    result = subprocess.run([str(word) for word in command], input=data, **options)
    result.stdout = (result.stdout or b"").decode(errors="surrogateescape")
    result.stderr = (result.stderr or b"").decode(errors="surrogateescape")
    assert status is None or result.returncode == status, result.stdout[-2000:] + result.stderr
    return result


def profctl(*arguments, **options):
    return run(PROFCTL, *arguments, **options)


def profctl_json(*arguments, **options):
    return json.loads(profctl(*arguments, "--json", **options).stdout)


def report_rows(*arguments, column="flat"):
    """{name: value} of a whole report, without zeros."""
    rows = profctl_json("report", *arguments, "--top", "0")["rows"]
    values = collections.Counter()
    for row in rows:
        values[row["name"]] += row[column]
    return {name: value for name, value in values.items() if value}


def missing(reason):
    """For want of something that scripts/test installs or builds: a skip, but in CI a failure."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def module(name):
    try:
        return importlib.import_module(name)
    except ImportError:
        return missing(f"the Python module {name} is not installed")


def tool(name):
    """The path of an independent tool, conda-forge's build first. Skips the test without it."""
    path = shutil.which(name, path=f"{TOOLS}/conda/bin:/usr/bin:{os.environ['PATH']}")
    if not path:
        missing(f"{name} is not installed")
    return path


@functools.cache
def is_go_recent():
    """Debian 12's is 1.19, from before WASI and profile-guided optimization."""
    return not re.search(r"go1\.(19|20)\b", run(tool("go"), "version").stdout)


def need_recent_go():
    if not is_go_recent():
        missing("Go 1.21 or later is not installed")


@functools.cache
def pprof_program():
    return run(tool("go"), "tool", "-n", "pprof").stdout.strip()


def pprof(*arguments):
    return run(pprof_program(), "-symbolize=none", *arguments).stdout


def shared(path):
    """A file of the public corpus beside the checkout. Skips the test without it."""
    found = ROOT.parent / "shared" / path
    if not found.exists():
        pytest.skip(f"../shared/{path} is absent")
    return found


def write(path, content):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def jsonl(*rows):
    return "".join(json.dumps(row, separators=(",", ":")) + "\n" for row in rows)


def read_jsonl(path):
    return [json.loads(line) for line in Path(path).read_bytes().splitlines()]


def each_line(text, template):
    return "".join(template.format(line) for line in text.splitlines())


# The ways that text reaches us. Each must read like the clean file.
SAVED_AS = {
    "bom": lambda text: "\ufeff" + text,
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "utf16le": lambda text: ("\ufeff" + text.replace("\n", "\r\n")).encode("utf-16-le"),
    "utf16be": lambda text: ("\ufeff" + text).encode("utf-16-be"),
    "ansi": lambda text: each_line(text, "\x1b[1;32m{}\x1b[0m\n"),
    "timestamps": lambda text: each_line(text, "2026-01-05T10:00:00.1234567Z {}\n"),
    "gzip": lambda text: gzip.compress(text.encode()),
    "gzip-members": lambda text: (
        gzip.compress(text[:9].encode()) + gzip.compress(text[9:].encode())
    ),
    "zstd": lambda text: subprocess.check_output(["zstd", "-c"], input=text.encode()),
}
