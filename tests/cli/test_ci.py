"""The Action and the GitLab template, run step by step against a mock of each service."""

import hashlib
import json
import os
import re
import shutil
from pathlib import Path

import pytest
from forge import TOKEN, Forge, load
from support import PROFCTL, ROOT, module, run, tool, write

DOCS = ROOT / "docs/ci.md"
# Stands in for profctl where a test is about what it is given, or about what happens around it.
STAND_IN = """#!/usr/bin/python3
import json, os, sys
json.dump({"arguments": sys.argv[1:], "environment": dict(os.environ)}, open("../call", "w"))
print("::error::from the benchmark", end="")
open(sys.argv[3].partition("=")[2], "w").write("Verdict on " + sys.argv[-1])
"""


def git(*arguments, directory="origin"):
    identity = ["-c", "user.name=a", "-c", "user.email=a@example.invalid"]
    return run(tool("git"), "-C", directory, *identity, *arguments).stdout.strip()


def commit(script):
    write("origin/app.sh", script)
    git("add", "-A")
    git("commit", "-qm", "change")
    return git("rev-parse", "HEAD")


def check_out():
    """As both services do: the base is not in it."""
    shutil.rmtree("checkout", ignore_errors=True)
    run("git", "clone", "-q", "--depth=1", Path("origin").resolve().as_uri(), "checkout")


def archive_of(program):
    write("top/bin/profctl", program).chmod(0o755)
    write("top/share/profctl/compare.py", (ROOT / "ci/compare.py").read_text())
    run("tar", "-czf", "archive.tar.gz", "top")
    return Path("archive.tar.gz").read_bytes()


@pytest.fixture(params=["github", "gitlab"])
def forge(request):
    run(tool("git"), "init", "-qb", "main", "origin")
    with Forge(request.param, archive_of(STAND_IN)) as forge:
        forge.sides = commit("true\n"), commit("sleep 0.2\n")
        check_out()
        yield forge
        forge.shutdown()


def last_call():
    return json.loads(Path("call").read_text())


def test_a_regression_fails_the_job_and_its_fix_rewrites_the_comment(forge):
    forge.archive = archive_of(f'#!/bin/sh\nexec "{PROFCTL}" "$@"\n')
    job = {"command": "./app", "build": "(echo '#!/bin/sh'; cat app.sh) >app && chmod +x app"}
    base, head = forge.sides
    _, failed = forge.run_job(base, head, status=1, flags="--runs 8 --max-time 1s", **job)
    assert "slower" in failed and f"Compared {head[:12]} with {base[:12]}" in failed
    assert [comment["body"].partition("\n")[2] for comment in forge.comments] == [failed]

    fix = commit("true # again\n")
    check_out()
    _, passed = forge.run_job(head, fix, flags="--runs 6 --threshold 300%", **job)
    assert (
        [comment["body"].partition("\n")[2] for comment in forge.comments] == [passed] != [failed]
    )

    _, broken = forge.run_job(
        base, fix, status=3, command="./app", build="printf '```\\n/close\\n'; false"
    )
    assert "could not run" in broken and re.search(r"^````\n.*/close.*^````$", broken, re.M | re.S)
    assert [comment["body"].partition("\n")[2] for comment in forge.comments] == [broken]


def test_users_text_stays_data(forge):
    text = '$(touch ../ran) `touch ../ran`; touch ../ran "\n${{ x }} é'
    log, summary = forge.run_job(
        *forge.sides, command=f"./app '{text}' ; *", build=text, name=text, flags="--skip 'a b'"
    )
    arguments = last_call()["arguments"]
    assert arguments[:2] == ["compare", f"--git={forge.sides[0]}"]
    assert arguments[3:] == ["--skip", "a b", f"--build={text}", "--", "./app", text, ";", "*"]
    assert re.fullmatch("## `[^`]+`", summary.splitlines()[0])
    assert TOKEN not in json.dumps(last_call()) + log + summary
    if forge.kind == "github":
        assert re.search(r"^::stop-commands::(\w+)\n.*::error::.*^::\1::$", log, re.M | re.S)
        assert Path("outputs").read_text().startswith("status=0\nreport=/")
        assert Path(Path("path").read_text().strip(), "profctl").exists()
    for base in (text, "--upload-pack=touch ../ran"):
        assert (
            "cannot be fetched" in forge.run_job(*forge.sides, status=3, command="x", base=base)[1]
        )
    assert not Path("ran").exists()


def test_only_its_own_comment_is_rewritten(forge):
    stranger = {"id": 2, "type": "User"}
    forge.run_job(*forge.sides, workloads="first")
    copied = forge.comments.pop()["body"]
    for _ in range(130):
        forge.add(copied, stranger)
    for name, workload in (("a", "one"), ("", "two"), ("a", "three"), ("", "four")):
        forge.run_job(*forge.sides, workloads=workload, name=name)
    verdicts = [re.search(r"Verdict on (\w+)", comment["body"])[1] for comment in forge.comments]
    assert verdicts == ["first"] * 130 + ["three", "four"]


def test_a_job_that_may_not_comment_keeps_its_verdict(forge):
    forge.is_read_only = True
    for token, said in ((TOKEN, "warning.*not written.*403"), ("", "no token")):
        log, summary = forge.run_job(*forge.sides, command="./app", token=token)
        assert re.search(said, log) and "Verdict" in summary


def test_an_archive_with_another_checksum_is_not_run(forge):
    forge.run_job(
        *forge.sides, status=3 if forge.kind == "github" else 1, command="x", sha256="0" * 64
    )
    assert not Path("call").exists()
    forge.run_job(*forge.sides, command="x", sha256=hashlib.sha256(forge.archive).hexdigest())


def test_wrong_settings_are_named(forge):
    for inputs, said in (
        ({}, "either a command or workloads"),
        ({"command": "'"}, "command: No closing"),
    ):
        assert said in forge.run_job(*forge.sides, status=2, **inputs)[1]


@pytest.mark.parametrize("forge", ["github"], indirect=True)
def test_a_merge_is_compared_with_what_it_was_merged_into(forge):
    stale, newest = forge.sides
    git("checkout", "-qb", "change", stale)
    head = commit("false\n")
    git("checkout", "-q", "main")
    git("merge", "-q", "-Xtheirs", "--no-edit", "change")
    check_out()
    forge.run_job(stale, head, command="x")
    assert last_call()["arguments"][1] == f"--git={newest}"


def test_the_bisection_of_the_docs_finds_the_slow_commit_and_skips_a_broken_one():
    run(tool("git"), "init", "-qb", "main", "origin")
    write("origin/Makefile", "app: app.sh\n\tsh -n app.sh && install app.sh app\n")
    scripts = ["true", "(", "true", "sleep 0.2", "sleep 0.2"]
    commits = [commit(f"#!/bin/sh\n{script} # {i}\n") for i, script in enumerate(scripts)]
    git("tag", "v1.0", commits[0])
    (example,) = re.findall(r"^```bash\n(git bisect.*?)^```", DOCS.read_text(), re.M | re.S)
    # A wide threshold, as the fast commits take a millisecond.
    example = example.replace("--build", "--runs 8 --max-time 1s --threshold 300% --build")
    environment = os.environ | {"PATH": f"{PROFCTL.parent}:{os.environ['PATH']}"}
    said = run("sh", "-ec", example, cwd="origin", env=environment).stdout
    assert f"{commits[3]} is the first bad commit" in said
    git("checkout", "-q", commits[1])
    step = example.splitlines()[1].removeprefix("git bisect run ")
    run("sh", "-c", step, cwd="origin", env=environment, status=125)


def test_actionlint_and_shellcheck_find_nothing():
    examples = re.findall(r"^```yaml\n(.*?)^```", DOCS.read_text(), re.M | re.S)
    workflow, pipeline = examples
    run(tool("git"), "init", "-q")
    shutil.copy(ROOT / "action.yml", ".")
    write(".github/workflows/example.yml", re.sub(r"\S+/profctl@\S+", "./", workflow))
    # actionlint reads steps only in a workflow, so the Action's are put into one.
    action = load("action.yml")
    inputs = {name: {"type": "string"} for name in action["inputs"]}
    outputs = {name: output["value"] for name, output in action["outputs"].items()}
    job = {"runs-on": "ubuntu-latest", "steps": action["runs"]["steps"], "outputs": outputs}
    write(
        ".github/workflows/steps.yml",
        json.dumps({"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"a": job}}),
    )
    run(tool("actionlint"), "-shellcheck", tool("shellcheck"))

    template = load("ci/gitlab.yml")
    run(tool("shellcheck"), "-s", "sh", "-", stdin="\n".join(template[".profctl"]["script"]))
    example = module("yaml").safe_load(pipeline)["benchmarks"]
    assert example["extends"] in template
    assert set(example["variables"]) <= set(action["runs"]["steps"][0]["env"])
