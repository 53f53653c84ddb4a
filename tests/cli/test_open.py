"""--open, with a script in the browser's place."""

import os
import stat
from pathlib import Path

import pytest
from support import profctl, write


@pytest.fixture(autouse=True)
def browser(monkeypatch):
    write("p.folded", "main;work 3\n")
    write("bin/xdg-open", '#!/bin/sh\necho noise; printf "%s\\n" "$@" >opened\n').chmod(0o755)
    Path("temporary").mkdir()
    monkeypatch.setenv("BROWSER", f"{Path('bin/xdg-open').resolve()} --new-tab")
    monkeypatch.setenv("TMPDIR", str(Path("temporary").resolve()))


def opened():
    return Path("opened").read_text().splitlines()


@pytest.mark.parametrize("command", [["report"], ["convert"], ["diff", "p.folded"]])
def test_without_an_output_the_page_is_a_private_temporary_file(command):
    result = profctl(*command, "p.folded", "--open")
    (page,) = Path("temporary").resolve().glob("*/page.html")
    assert opened() == ["--new-tab", str(page)] and "</html>" in page.read_text()
    assert stat.S_IMODE(page.parent.stat().st_mode) == 0o700
    assert f"opened {page}" in result.stderr and "noise" not in result.stdout


@pytest.mark.parametrize("name", ["-a $(b) *.html", "picture.svg"])
def test_the_desktop_opens_the_named_file(name, monkeypatch):
    monkeypatch.delenv("BROWSER")
    monkeypatch.setenv("PATH", f"{Path('bin').resolve()}:{os.environ['PATH']}")
    profctl("report", "p.folded", f"--output={name}", "--open")
    assert opened() == [str(Path(name).resolve())]


@pytest.mark.parametrize("browser_name, cause", [("false", "failed"), ("./no", "is not installed")])
def test_a_failed_browser_is_told_and_the_page_stays(browser_name, cause, monkeypatch):
    monkeypatch.setenv("BROWSER", browser_name)
    result = profctl("report", "p.folded", "-o", "x.html", "--open", status=4)
    assert f"{browser_name} {cause}; set BROWSER" in result.stderr and Path("x.html").exists()


@pytest.mark.parametrize(
    "arguments, status",
    [
        ("p.folded --open -o x.pb.gz", 2),
        ("p.folded --open -o - --to html", 2),
        ("p.folded --open --to folded", 2),
        ("p.folded --embed-source", 2),
        ("absent.folded --open", 3),
    ],
)
def test_without_a_page_nothing_opens_and_nothing_is_left(arguments, status):
    profctl("report", *arguments.split(), status=status)
    assert not Path("opened").exists() and not any(Path("temporary").iterdir())
