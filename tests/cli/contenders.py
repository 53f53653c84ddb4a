"""What the tests of `compare` share."""

import json
import os

import pytest
from support import ROOT, profctl, run, tool

SOURCE = ROOT / "testdata/programs/contender.c"


@pytest.fixture(scope="session")
def built_contender(tmp_path_factory):
    program = tmp_path_factory.mktemp("contender") / "contender"
    run(tool("gcc"), "-g", "-fno-builtin", SOURCE, "-o", program, "-pthread", "-lm")
    return program


@pytest.fixture(autouse=True)
def contender(built_contender, scratch_directory, tmp_path, monkeypatch):
    """./contender, and a temporary directory that must be empty again at the end."""
    os.symlink(built_contender, "contender")
    temporary = tmp_path / "temporary"
    temporary.mkdir()
    monkeypatch.setenv("TMPDIR", str(temporary))
    yield
    assert not list(temporary.iterdir())


def compare(*arguments, status=0, **options):
    """The JSON report, with `checks` as {(name, metric): check}, and with `stderr`."""
    result = profctl("compare", "--json", *arguments, status=status, **options)
    assert result.returncode in (0, 1), result.stderr
    report = json.loads(result.stdout)
    assert report["ok"] == (result.returncode == 0)
    checks = {(check["name"], check["metric"]): check for check in report["checks"]}
    return report | {"checks": checks, "stderr": result.stderr}
