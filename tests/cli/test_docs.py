"""The examples of the README, the docs and --help run, and the links between pages lead somewhere."""

import json
import os
import re
import shutil
from pathlib import Path

import pytest
from support import PROFCTL, ROOT, TOOLS, profctl, run, tool, write

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
APP = """\
#include <stdlib.h>
#include <time.h>
__attribute__((noinline)) void parse(void) {
    for (volatile int i = 0; i < 100000; i++) {}
    free(malloc(64));
}
int main(void) { while (clock() < CLOCKS_PER_SEC / 20) parse(); }
"""
# These serve until they are stopped, or have a test of their own with what they need.
LEFT_OUT = re.compile(
    r"--pid |--pprof-addr|localhost:|spark-sql|google-pprof|scripts/|python\.wasm|apt |/opt|cmake |profctl compare"
)


def go_results(ns):
    return "".join(f"BenchmarkParse-8\t1000\t{ns + i} ns/op\n" for i in range(10)) + "PASS\n"


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    """A directory with each file that the examples take for granted."""
    home = tmp_path_factory.mktemp("world")
    workloads = {name: {"command": ["true"]} for name in ("old", "new")}
    for name, content in {
        "app.c": APP,
        "Makefile": "all:\n\t@true\n",
        "input.txt": "words\n",
        "addresses": "0x1139\n",
        "addresses.txt": "0x1139\n",
        "kallsyms.txt": "ffffffff81000000 T _stext\nffffffff81000200 T _etext\n",
        "old.txt": go_results(1000),
        "new.txt": go_results(1001),
        "profctl.json": json.dumps({"workloads": workloads}),
        "go.folded": "main.main;main.parse 3\n",
    }.items():
        write(home / name, content)
    shutil.copy(ROOT / "testdata/samples/coz/profile.coz", home)
    shutil.copytree(ROOT / "sql", home / "sql")
    run("gcc", "-O0", "-g", "app.c", "-o", "app", cwd=home)
    run(ROOT / "scripts/build-guest", ROOT / "testdata/wasm/shapes.c", home / "app.wasm")
    recorded = run(
        tool("perf"),
        "record",
        "-qNg",
        "-e",
        "cpu-clock:u",
        "-o",
        "perf.data",
        "./app",
        cwd=home,
        status=None,
    )
    if recorded.returncode != 0:
        pytest.skip("perf cannot record here")
    for arguments in (
        "record -o run --cpu --alloc --events -- ./app",
        "convert run/cpu.pb.gz -o cpu.pb.gz",
        "db add profiles run old.txt go.folded --label branch=main --label commit=9be07d3",
    ):
        profctl(*arguments.split(), cwd=home)
    for copy in ("old", "new"):
        shutil.copytree(home / "run", home / copy)
    return home


def run_examples(world, lines):
    """In order, in a copy of the world. A gate may fail; nothing else may."""
    shutil.rmtree("run", ignore_errors=True)
    shutil.copytree(world, ".", dirs_exist_ok=True)
    environment = os.environ | {
        "PATH": f"{PROFCTL.parent}:{TOOLS}/conda/bin:{os.environ['PATH']}",
        "HOME": os.getcwd(),
        "PERF_BUILDID_DIR": os.getcwd(),
    }
    for line in lines:
        if LEFT_OUT.search(line) or (
            "duckdb" in line and not (TOOLS / "conda/bin/duckdb").exists()
        ):
            continue
        if recording := re.match(r"profctl record .*?-o (\S+)", line):
            shutil.rmtree(recording[1], ignore_errors=True)
        if "run/cpu.hist" in line:
            shutil.copytree(ROOT / "testdata/samples/histogram", "run", dirs_exist_ok=True)
        # With a pipe for either, perf would use that in place of perf.data.
        script = f"set -o pipefail; exec </dev/null >/dev/null; {line}"
        result = run("bash", "-c", script, env=environment, status=None)
        assert result.returncode in ((0, 1) if " check " in line else (0,)), line + result.stderr


def examples_of(page):
    """The commands of each block that mentions profctl. A `console` block marks them with "$ "."""
    lines = []
    for language, body in re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(), re.M | re.S):
        commands = body.replace("\\\n", "").splitlines()
        if language != "sh":
            commands = [line[2:] for line in commands if line.startswith("$ ")]
        if "profctl" in body:
            lines += [line for line in commands if line.strip() and not line.startswith("#")]
    return lines


# The guide has test_guide.py.
WITH_EXAMPLES = [page for page in PAGES if examples_of(page) and page.name != "guide.md"]


@pytest.mark.parametrize("page", WITH_EXAMPLES, ids=lambda page: page.name)
def test_the_examples_of_a_page_run(world, page):
    run_examples(world, examples_of(page))


def test_the_examples_of_each_command_run(world):
    commands = re.findall(r"^  ([a-z]+(?: [a-z]+)?)  +\S", profctl("--help").stdout, re.M)
    assert len(commands) > 15
    for command in commands:
        examples = profctl(*command.split(), "--help").stdout.partition("\nExamples:\n")[2]
        lines = re.findall(r"^  (\S.*profctl.*|profctl.*)", examples, re.M)
        assert lines, command
        run_examples(world, lines)


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors_of(target), f"{path}#{anchor}"


def test_the_readme_lists_every_page():
    linked = set(re.findall(r"\]\((docs/[\w-]+\.md)", PAGES[0].read_text()))
    assert linked == {str(Path("docs", page.name)) for page in PAGES[1:]}
