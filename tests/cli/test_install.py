"""What `cmake --install` and the .deb deliver, from the release build."""

import os
import re
import shutil
from pathlib import Path

import pytest
from support import RELEASE, ROOT, missing, profctl, read_jsonl, run, tool, write

USER_PROGRAM = r"""
#include <profctl/ingest.h>
#include <stdlib.h>
void warning(void) {} /* also a private name of the library's */
static void *take(void *context, size_t bytes) { return malloc(bytes); }
static void give(void *context, void *memory, size_t bytes) { free(memory); }
int main(void) {
    struct profctl_ingest *ingest;
    size_t bytes;
    return profctl_ingest_create(&ingest) || profctl_ingest_add_input(ingest, "run") ||
           profctl_ingest_inspect(ingest) || profctl_ingest_derive_capacity(ingest, &bytes) ||
           profctl_ingest_init(ingest, take, give, 0) || profctl_ingest_activate(ingest) ||
           profctl_ingest_write(ingest);
}
"""


@pytest.fixture
def build():
    if not RELEASE.exists():
        missing("build/release is not built")
    return RELEASE.parent


def test_a_program_builds_against_the_installed_library(build):
    run("cmake", "--install", build, "--prefix", "prefix")
    (config,) = Path("prefix").glob("**/pkgconfig")
    environment = os.environ | {
        "PKG_CONFIG_PATH": str(config),
        "LD_LIBRARY_PATH": str(config.parent),
    }
    flags = run(tool("pkgconf"), "--cflags", "--libs", "profctl", env=environment).stdout.split()
    run("gcc", write("user.c", USER_PROGRAM), *flags, "-o", "user")
    write("run/bench.jsonl", '{"a":1}\nbroken\n')
    run("./user", env=environment)
    assert [line["kind"] for line in read_jsonl("run/structured.jsonl")] == ["bench", "damage"]
    exported = run(
        "nm", "-D", "--defined-only", config.parent / "libprofctl.so"
    ).stdout.splitlines()
    assert exported and all(" profctl_" in line for line in exported)


def test_the_package_holds_everything_and_names_its_libraries(build):
    tool("dpkg-shlibdeps")
    run("cpack", "--config", build / "CPackConfig.cmake", "-B", ".")
    (package,) = Path().glob("profctl_*.deb")
    contents = run("dpkg-deb", "--contents", package).stdout
    for path in (
        "bin/profctl",
        "man1/profctl.1",
        "completions/profctl",
        "vendor-completions/_profctl",
        "vendor_completions.d/profctl.fish",
        "include/profctl/ingest.h",
        "libprofctl.so",
        "profctl.pc",
    ):
        assert path in contents
    depends = run("dpkg-deb", "--field", package, "Depends").stdout
    assert all(name in depends for name in ("libc6", "libelf1", "libsnappy1v5"))


def test_without_apt_the_missing_packages_are_named():
    Path("bin").mkdir()
    for program in ("bash", "dirname", "sed", "sort", "tr", "cc", "gcc", "cmake", "protoc-c"):
        Path("bin", program).symlink_to(shutil.which(program))
    environment = {"PATH": str(Path("bin").resolve()), "HOME": os.getcwd()}
    said = run(ROOT / "scripts/install-deps", "build", env=environment, status=1).stderr
    assert said.splitlines()[1:] == ["  ninja-build (for ninja)"]


def test_without_cmocka_the_product_is_configured_alone():
    said = run("cmake", "-S", ROOT, "-B", ".", "-GNinja", "-DLIBRARY_cmocka=OFF").stdout
    assert "The tests are off" in said
    assert "build profctl:" in (rules := Path("build.ninja").read_text())
    assert "test_support" not in rules


def test_the_man_page_renders_every_command():
    page = run(tool("man"), "--warnings", "-l", "-", stdin=profctl("manual").stdout)
    assert page.stderr == ""
    for command in re.findall(r"^  ([a-z]+(?: [a-z]+)?)  +\S", profctl("--help").stdout, re.M):
        assert f"profctl {command}" in page.stdout
    assert "--max-allocated-bytes N" in page.stdout


CASES = [
    ("rep", "report"),
    ("report x --sy", "--sysroot"),
    ("report --from heapt", "heaptrack"),
    ("db ver", "verify"),
]


@pytest.mark.parametrize("typed, completed", CASES)
def test_bash_and_fish_complete(typed, completed):
    write("bash", profctl("completion", "bash").stdout)
    script = f'. ./bash; COMP_WORDS=(profctl {typed}); COMP_CWORD={len(typed.split())}; _profctl; echo "${{COMPREPLY[*]}}"'
    assert run("bash", "-c", script).stdout == completed + "\n"
    write("fish", profctl("completion", "fish").stdout)
    answer = run(
        tool("fish"), "--no-config", "-c", f"source fish; complete -C 'profctl {typed}'"
    ).stdout
    assert answer.split()[0] == completed


def test_zsh_completes():
    write("functions/_profctl", profctl("completion", "zsh").stdout)
    typing = "".join(f"zpty -w -n z $'profctl {typed}\\t\\C-a echo \\n'\n" for typed, _ in CASES)
    script = f"""zmodload zsh/zpty; zpty z zsh -f
        zpty -w z 'bindkey -e; fpath+=($PWD/functions); autoload -U compinit; compinit -u -D; exec >typed'
        {typing} zpty -w z exit; zpty -r z >/dev/null"""
    run(tool("zsh"), "-f", "-c", script, timeout=60)
    assert [line.split()[-1] for line in Path("typed").read_text().splitlines()] == [
        c for _, c in CASES
    ]
