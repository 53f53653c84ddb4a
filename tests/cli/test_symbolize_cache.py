import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from agreement import code_range, random_addresses
from support import ROOT, profctl, write
from symbols import (
    LIBC,
    build,
    build_id,
    by_build_id,
    frames,
    functions,
    overwrite,
    section_offset,
    split_off,
    symbols,
)


def entries():
    return sorted(Path(os.environ["XDG_CACHE_HOME"]).glob("profctl/*"))


def spoil_unnoticed(binary):
    """After this, only the cache knows the binary's lines."""
    state = os.stat(binary)
    overwrite(binary, section_offset(binary, ".debug_info"), b"\xff" * 64)
    os.utime(binary, ns=(state.st_atime_ns, state.st_mtime_ns))


def test_the_cache_answers_and_no_cache_leaves_it_alone():
    plain = frames(build(), "--no-cache")
    assert entries() == []
    assert frames("app") == plain
    assert [entry.stem for entry in entries()] == [build_id("app")]
    spoil_unnoticed("app")
    assert frames("app") == plain
    functions("app", symbols("app")["main"][0], flags=["--no-cache", "--strict"], status=3)


def test_a_small_query_indexes_little_and_later_ones_add_to_it():
    table = symbols(build())
    plain = frames("app", "--no-cache")
    functions("app", table["digest"][0])
    small = entries()[0].stat().st_size
    functions("app", table["main"][0])
    assert entries()[0].stat().st_size > small
    spoil_unnoticed("app")
    assert frames("app") == plain


def test_without_a_cache_the_first_batch_and_later_ones_get_the_same_answers():
    """The first is indexed for its own addresses alone. A pipe is read 64 KiB at a time."""
    addresses = random_addresses(LIBC, 20_000)
    assert frames(LIBC, "--no-cache", addresses=addresses) == frames(LIBC, addresses=addresses)


def test_one_address_does_not_index_libc():
    functions(LIBC, 0x90000)
    assert entries()[0].stat().st_size < 256 * 1024


def test_a_damaged_entry_is_rebuilt():
    plain = frames(build())
    (entry,) = entries()
    sound = entry.read_bytes()
    places = range(0, len(sound), len(sound) // 12)
    flipped = [sound[:at] + bytes([sound[at] ^ 4]) + sound[at + 1 :] for at in places]
    for damaged in [*flipped, *(sound[:at] for at in places[::3])]:
        write(entry, damaged)
        assert frames("app") == plain
        assert entry.read_bytes() == sound


def test_debug_information_installed_later_is_noticed():
    plain = frames(build(), "--no-cache")
    debug_file = by_build_id("debug", "app")
    split_off("app", "app.full")
    assert not any(frames("app", "--debug-dir", "debug"))
    split_off(build("-g1", f"-Wl,--build-id=0x{build_id('app')}", "-O1", output="poor"), debug_file)
    assert frames("app", "--debug-dir", "debug") != plain
    shutil.copy("app.full", debug_file)
    assert frames("app", "--debug-dir", "debug") == plain


def test_the_least_recently_used_entries_go(monkeypatch):
    for digits in ("aaaa", "bbbb", "cccc"):
        build(f"-Wl,--build-id=0x{digits}", output=digits)
    frames("aaaa")
    monkeypatch.setenv("PROFCTL_CACHE_SIZE", str(entries()[0].stat().st_size * 5 // 2))
    frames("bbbb")
    for seconds, entry in enumerate(entries()):
        os.utime(entry, (seconds, seconds))
    frames("aaaa")
    frames("cccc")
    assert [entry.stem for entry in entries()] == ["aaaa", "cccc"]


def test_concurrent_runs_share_an_entry():
    parts = list(symbols(build()).values()) * 3
    expected = [frames("app", "--no-cache", addresses=code) for code in parts[: len(parts) // 3]]
    with ThreadPoolExecutor(len(parts)) as pool:
        assert list(pool.map(lambda code: frames("app", addresses=code), parts)) == expected * 3
    assert len(entries()) == 1


@pytest.mark.parametrize("home", ["file/below", "relative"])
def test_a_cache_that_cannot_be_used_is_no_trouble(monkeypatch, home):
    plain = frames(build(), "--no-cache")
    write("file", "")
    monkeypatch.delenv("HOME", raising=False)
    monkeypatch.setenv("XDG_CACHE_HOME", home if home == "relative" else os.path.abspath(home))
    assert frames("app") == plain
    assert not Path("relative").exists()


def test_the_stored_sample_is_read():
    """The sample's binary has lost its .debug_info, and its source is `answer` on one line."""
    sample = ROOT / "testdata/formats/index-v1"
    shutil.copy(sample / "answer.elf", "app")
    os.utime("app", (1, 1))
    (entry,) = sample.glob("*.index")
    cached = write(Path(os.environ["XDG_CACHE_HOME"], "profctl", entry.name), entry.read_bytes())
    # Version 1 has today's layout, but may hold inlined ranges that pass their function's end.
    assert "answer.c" not in profctl("symbolize", "-e", "app", hex(code_range("app")[0])).stdout
    write(cached, entry.read_bytes().replace(b"profidx1", b"profidx2"))
    (frame,) = frames("app")[0]
    assert (frame.name, frame.file, frame.line) == ("answer", "/src/answer.c", 1)
