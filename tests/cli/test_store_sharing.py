"""Parallel jobs share a history by the very scripts of docs/history.md."""

import os
import re
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from stores import times
from support import PROFCTL, ROOT, TOOLS, run, tool, write

PAGE = (ROOT / "docs/history.md").read_text()
ADD, PUSH, SEND, FETCH, FOLD = re.findall(r"^```bash\n(.*?)^```", PAGE, re.M | re.S)


@pytest.fixture
def shell():
    """Runs a script in a job's own folder, all of which lie in one checkout."""
    settings = {
        "PATH": f"{PROFCTL.parent}:{TOOLS}/conda/bin:{os.environ['PATH']}",
        "HOME": os.getcwd(),
        "ASAN_OPTIONS": os.environ["ASAN_OPTIONS"],
    }
    write(".gitconfig", "[user]\nname = A\nemail = a@example.com\n")

    def run_script(folder, script, **variables):
        Path(folder).mkdir(exist_ok=True)
        return run("bash", "-ec", script, cwd=folder, env=settings | variables)

    run_script(".", f"{tool('git')} init -b main; git commit --allow-empty -m first")
    return run_script


def run_jobs(shell, numbers, script, attempt=1, **variables):
    """At once. Job N measures N, and a later attempt a multiple of it."""

    def job(number):
        folder = f"job-{number}-{attempt}"
        write(f"{folder}/run/bench.txt", f"BenchmarkParse-4 1 {number * attempt} ns/op\n")
        shell(folder, ADD + script, JOB=str(number), **variables)

    with ThreadPoolExecutor(len(numbers)) as pool:
        list(pool.map(job, numbers))


def test_through_a_cache(shell):
    """Copies stand for the cache and the artifacts."""
    (merge,) = re.findall(r"- run: (.*)", PAGE)
    for attempt, numbers in [(1, [1, 2]), (100, [2, 3])]:
        run_jobs(shell, numbers, "", attempt)
        for number in numbers:
            shutil.copytree(f"job-{number}-{attempt}/new", f"keep-{attempt}/jobs/store-{number}")
        if attempt > 1:
            shutil.copytree("keep-1/profiles", f"keep-{attempt}/profiles")
        shell(f"keep-{attempt}", merge)
    assert sorted(times("keep-100/profiles")) == [1, 2, 300]


def test_through_a_git_branch(shell):
    shell(".", "git init --bare remote; git push remote main:history")
    remote = Path("remote").resolve().as_uri()
    run_jobs(shell, [1, 2, 3], PUSH, REMOTE=remote)
    # Both clone before either pushes, so one is sure to lose the race.
    clone, rest = PUSH.split("\n", 1)
    run_jobs(shell, [2, 4, 5], clone, 100, REMOTE=remote)
    for number in (2, 4, 5):
        shell(f"job-{number}-100", rest)
    shell("reader", clone, REMOTE=remote)
    assert sorted(times("reader/history/profiles")) == [1, 2, 3, 400, 500]


@pytest.fixture
def bucket():
    """The variables that lead rclone to an S3 server of our own, on the loopback address."""
    Path("served/bucket").mkdir(parents=True)
    command = [
        tool("rclone"),
        "serve",
        "s3",
        "served",
        "--addr=127.0.0.1:0",
        "--auth-key=test,test",
    ]
    environment = {"HOME": os.getcwd()}
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=environment) as server:
        try:
            found = (re.search(r"http://127\.0\.0\.1:\d+", line) for line in server.stderr)
            remote = {"TYPE": "s3", "PROVIDER": "Rclone", "ENDPOINT": next(filter(None, found))[0]}
            remote |= {"ACCESS_KEY_ID": "test", "SECRET_ACCESS_KEY": "test", "REGION": "us-east-1"}
            variables = {f"RCLONE_CONFIG_TEAM_{key}": value for key, value in remote.items()}
            yield variables | {
                "BUCKET": "team:bucket/profiles",
                "AWS_EC2_METADATA_DISABLED": "true",
            }
        finally:
            server.kill()


def test_through_s3(shell, bucket):
    run_jobs(shell, [1, 2, 3], SEND, **bucket)
    shell("nightly", FETCH, **bucket)
    assert sorted(times("nightly/profiles")) == [1, 2, 3]
    # These arrive between the fetch and the fold.
    run_jobs(shell, [2, 4], SEND, 100, **bucket)
    shell("nightly", FOLD, **bucket)
    assert len(list(Path("served/bucket/profiles").glob("*.block"))) == 3
    shell("reader", FETCH, **bucket)
    assert sorted(times("reader/profiles")) == [1, 2, 3, 400]
