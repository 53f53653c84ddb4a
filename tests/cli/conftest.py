import os

import browser
import pytest
from pages import Page


@pytest.fixture(autouse=True)
def scratch_directory(tmp_path, monkeypatch):
    """Every test runs in an empty directory, with a cache of its own."""
    work = tmp_path / "work"
    work.mkdir()
    monkeypatch.chdir(work)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


@pytest.fixture(autouse=True, scope="session")
def session_cache(tmp_path_factory):
    """Not even a module's fixtures reach the user's cache, or a debuginfod server."""
    os.environ.setdefault("GOCACHE", os.path.expanduser("~/.cache/go-build"))
    os.environ["XDG_CACHE_HOME"] = str(tmp_path_factory.mktemp("cache"))
    os.environ.pop("DEBUGINFOD_URLS", None)


@pytest.fixture(scope="session")
def driver():
    with browser.chromium() as started:
        yield started


@pytest.fixture
def page(driver):
    opened = Page(driver)
    opened.resize(1280)
    yield opened
    opened.run("localStorage.clear()")
    assert browser.complaints(driver) == []
