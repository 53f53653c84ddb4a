"""`compare --git`: which trees are built, and that the user's repository stays as it was."""

import json
import os
import signal
import subprocess
import time
from pathlib import Path

import pytest
from contenders import built_contender, compare, contender  # noqa: F401
from support import PROFCTL, profctl, run, tool, write

QUICK = "--runs=4", "--max-time=1ms"
BUILD = "cp cost built"
BENCH = "printf 'BenchmarkA\\t1\\t%s ns/op\\n' $(cat ${1:-built})\n"


def git(*arguments):
    identity = "-c", "user.name=A", "-c", "user.email=a@example.com"
    return run(tool("git"), *identity, *arguments).stdout.strip()


def commit(cost):
    write("cost", f"{cost}\n")
    git("add", "-A")
    git("commit", "-qm", f"Cost {cost}")


def snapshot():
    """Every file of the working tree and of .git."""
    files = [path for path in Path().rglob("*") if path.is_file()]
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in files}


@pytest.fixture(autouse=True)
def repository(contender):  # noqa: F811
    """main costs 100, and the branch that is checked out 200."""
    os.remove("contender")
    git("init", "-qb", "main")
    write("bench.sh", BENCH)
    write(".gitignore", "built\n*.data\n")
    commit(100)
    git("checkout", "-qb", "work")
    commit(200)


def costs(revisions, *command, **options):
    arguments = "--git", revisions, "--build", BUILD, *QUICK, "--", "sh", "bench.sh", *command
    check = compare(*arguments, status=None, **options)["checks"]["BenchmarkA", "time"]
    return check["base"], check["new"]


def test_each_kind_of_range_and_nothing_is_touched():
    git("checkout", "-q", "main")
    commit(150)
    git("checkout", "-q", "work")
    write("cost", "250\n")
    git("add", "cost")
    write("cost", "300\n")
    before = snapshot()
    assert costs("main") == (150, 300)
    assert costs("main..work") == (150, 200)
    assert costs("main...work") == (100, 200)
    hook = os.environ | {"GIT_DIR": ".git", "GIT_INDEX_FILE": os.path.abspath(".git/index")}
    assert costs("HEAD", env=hook) == (200, 300)
    assert snapshot() == before


def test_an_input_that_git_ignores_reaches_both_sides():
    write("input.data", "7\n")
    assert costs("main", "input.data") == (7, 7)


def test_a_shallow_clone_and_a_subdirectory():
    write("sub/bench.sh", BENCH)
    write("sub/cost", "5\n")
    commit(300)
    git("clone", "-q", "--depth=1", f"file://{os.getcwd()}", "../shallow")
    os.chdir("../shallow/sub")
    write("cost", "6\n")
    assert costs("HEAD") == (5, 6)
    assert "fetch it first" in profctl("compare", "--git=HEAD~1", "--", "true", status=3).stderr


def test_workloads_of_the_catalog():
    command = {"command": ["sh", "bench.sh"]}
    catalog = {
        "defaults": {"build": BUILD},
        "workloads": {
            "strict": command,
            "lax": command | {"threshold": {"time": "150%"}},
            "fixed": command | {"build": ["sh", "-c", "echo 1 >built"]},
        },
    }
    write("profctl.json", json.dumps(catalog))
    compare("--git=main", "lax", *QUICK)
    report = json.loads(profctl("compare", "--git=main", *QUICK, "--json", status=1).stdout)
    assert {c["package"]: c["verdict"] for c in report["checks"] if c["name"] == "BenchmarkA"} == {
        "strict": "regressed",
        "lax": "unchanged",
        "fixed": "unchanged",
    }
    assert report["summary"].startswith("strict: Regressed: BenchmarkA is 100.0% slower")
    assert "strict" in profctl("compare", "--git=main", "strikt", status=2).stderr


def test_a_build_that_fails_names_its_side():
    build = "grep -q 100 cost || { echo no rule to make it; exit 2; }"
    result = profctl("compare", "--git=main", "--build", build, "--", "true", status=3)
    assert "new: the build exited with status 2" in result.stderr
    assert "no rule to make it" in result.stderr


@pytest.mark.parametrize("step, number", [("build", signal.SIGINT), ("run", signal.SIGTERM)])
def test_an_interruption_leaves_nothing_behind(tmp_path, step, number):
    started = tmp_path / "started"
    stall = f"echo $$ >{started}.part; mv {started}.part {started}; exec sleep 200"
    before = snapshot()
    arguments = ["--build", stall if step == "build" else "true", "--", "sh", "-c", stall]
    process = subprocess.Popen(
        [PROFCTL, "compare", "--git=main", *arguments],
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    while not started.exists():
        assert process.poll() is None
        time.sleep(0.02)
    process.send_signal(number)
    assert process.wait(timeout=100) == 128 + number
    assert not Path("/proc", started.read_text().strip()).exists()
    assert snapshot() == before
