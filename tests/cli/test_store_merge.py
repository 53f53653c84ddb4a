"""Merging stores; keys, removals and labels."""

import itertools
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from stores import add, add_stacks, add_time, blocks, files, listed_runs, make_run, times
from support import profctl, profctl_json, report_rows, run, tool, write


def add_day(store, day, *flags):
    return add_time(store, day, f"--time=2026-01-{day:02}", f"--label=commit=c{day}", *flags)


@pytest.fixture
def copies():
    """Days 1 and 2 in both, then 3 and 5 in ours, which joins its blocks, and 4 in theirs."""
    add_day("ours", 1)
    add_day("ours", 2)
    shutil.copytree("ours", "theirs")
    for store, day in [("ours", 3), ("theirs", 4), ("ours", 5)]:
        add_day(store, day)


def test_a_merge_in_any_order_and_again(copies):
    add_stacks("third", {"main;f": 7}, time="2026-01-03")
    add_day("third", 6)
    others = files("theirs"), files("third")
    outcomes = set()
    for order in itertools.permutations(["ours", "theirs", "third"]):
        profctl("db", "merge", name := "-".join(order), *order)
        outcomes.add(profctl("db", "list", name).stdout)
    assert len(outcomes) == 1
    assert (
        profctl("db", "merge", "ours", "theirs", "third").stdout
        == "added 3 runs; the store has 7\n"
    )
    assert (times("ours"), report_rows("ours")) == ([1, 2, 3, 4, 5, 6], {"f": 7})
    merged = files("ours")
    assert profctl_json("db", "merge", "ours", "theirs", "third", "ours", name)["added"] == 0
    assert (files("ours"), files("theirs"), files("third")) == (merged, *others)


def test_the_files_of_two_stores_in_one_folder_are_their_union(copies):
    ours, theirs = files("ours"), files("theirs")
    assert all(ours[name] == theirs[name] for name in ours.keys() & theirs.keys())
    shutil.copytree("theirs", "ours", dirs_exist_ok=True)
    assert times("ours") == [1, 2, 3, 4, 5]
    profctl("db", "verify", "ours")
    add_day("ours", 6)
    assert times("ours") == [1, 2, 3, 4, 5, 6]
    assert len(list(Path("ours").glob("*.manifest"))) == 1


def test_equal_runs_of_two_jobs_both_count():
    for store in "ab":
        add_day(store, 1)
    profctl("db", "merge", "a", "b")
    assert times("a") == [1, 1]


def test_a_bad_operand_changes_nothing(copies):
    assert "no such store" in profctl("db", "merge", "new", "ours", "typo", status=3).stderr
    assert not Path("new").exists()
    before, last = files("ours"), blocks("theirs")[-1]
    data = last.read_bytes()
    last.write_bytes(data[:12] + bytes([data[12] ^ 1]) + data[13:])
    assert f"{last}: byte 8" in profctl("db", "merge", "ours", "theirs", status=3).stderr
    assert files("ours") == before


def test_a_key_is_added_once():
    with ThreadPoolExecutor(3) as pool:
        path = write("one.txt", "BenchmarkParse-4 1 1 ns/op\n")
        added = pool.map(lambda _: profctl_json("db", "add", "a", path, "--id=job"), range(3))
        assert sorted(result["runs"] for result in added) == [0, 0, 1]
    # The retry ran on another machine, and measured something else.
    add_time("b", 2, "--id=job")
    assert "1 left out for an earlier addition" in profctl("db", "merge", "a", "b").stdout
    assert profctl_json("db", "merge", "b", "a")["replaced"] == 1
    assert profctl_json("db", "merge", "a", "b")["superseded"] == 0
    assert times("b") == [1]
    assert "is a variable unset" in profctl("db", "add", "a", path, "--id=", status=2).stderr


def test_a_removed_run_stays_removed(copies):
    before = files("ours")
    removed = list(listed_runs("ours"))[1]
    dry = profctl("db", "remove", "ours", "--where=commit=c2", "--dry-run").stdout
    assert removed in dry and dry.endswith("would remove 1 run\n") and files("ours") == before
    result = profctl_json("db", "remove", "ours", "--id", removed)
    assert [run["labels"] for run in result["runs"]] == [{"commit": "c2"}]
    shutil.copytree("theirs", "copied")
    shutil.copytree("ours", "copied", dirs_exist_ok=True)
    profctl("db", "compact", "ours")
    assert profctl_json("db", "merge", "ours", "theirs")["refused"] == 1
    assert profctl_json("db", "merge", "theirs", "ours")["removed"] == 1
    assert times("ours") == times("theirs") == times("copied") == [1, 3, 4, 5]


def test_an_expired_run_stays_out_but_an_archive_keeps_it(copies):
    profctl("db", "compact", "ours", "--keep=2026-01-02")
    profctl("db", "merge", "ours", "theirs")
    profctl("db", "merge", "theirs", "ours")
    assert (times("ours"), times("theirs")) == ([2, 3, 4, 5], [1, 2, 3, 4, 5])


def test_a_removal_takes_the_whole_run():
    write(f"{make_run('run', 100, 64)}/cpu.folded", "main;bad 1\n")
    add("store", "run", host="noisy")
    add_stacks("store", {"main;good": 1})
    profctl("db", "compact", "store")
    assert profctl_json("db", "remove", "store", "--where=host=noisy")["removed"] == 1
    assert len(listed_runs("store")) == 1 and report_rows("store") == {"good": 1}


@pytest.mark.parametrize("command", [["remove"], ["label", "--label=a=b"]], ids=["remove", "label"])
def test_an_edit_must_say_which_runs(command):
    add_day("store", 1)
    before, edit = files("store"), ["db", *command, "store"]
    assert "say which runs" in profctl(*edit, status=2).stderr
    for unset in ("--where=", "--since=", "--until="):
        profctl(*edit, unset, status=2)
    assert "no run has the id" in profctl(*edit, "--id=", status=3).stderr
    if command == ["remove"]:
        for unset in ("host=", "commit=~", "host=,a"):
            assert "is a variable unset" in profctl(*edit, "--where", unset, status=2).stderr
        assert "no run has the label" in profctl(*edit, "--where=comit!=c1", status=3).stderr
    url = "https://user:secret@127.0.0.1/store"
    for words in (["merge", "store"], [*command, "--id=a"]):
        assert "secret" not in profctl("db", *words, url, status=3).stderr
    assert "nothing stored is selected" in profctl(*edit, "--where=commit=c9").stderr
    assert files("store") == before


def test_each_labels_latest_edit_stands(copies):
    def label(store, *flags):
        return profctl("db", "label", store, "--where=commit=c1", *flags).stdout.splitlines()[-1]

    ids = list(listed_runs("ours"))
    assert label("ours", "--label=z=dry", "--dry-run") == "would label 1 run with z=dry"
    assert label("ours", "--label=a=ours", "--label=host=x") == "labelled 1 run with a=ours host=x"
    assert label("ours", "--label=a=ours").endswith("1 had that already")
    label("theirs", "--label=host=y")
    assert list(listed_runs("ours")) == ids
    profctl("db", "merge", "one", "ours", "theirs")
    profctl("db", "merge", "theirs", "ours")
    assert listed_runs("one") == listed_runs("theirs")
    assert listed_runs("one")[ids[0]] == {"a": "ours", "commit": "c1", "host": "y"}
    assert times("one", "--where=host=y") == [1]


def test_git_gives_the_commit_the_branch_and_the_order():
    environment = {"PATH": os.environ["PATH"], "GIT_CEILING_DIRECTORIES": str(Path.cwd().parent)}
    environment |= {"GIT_COMMITTER_DATE": "2026-01-05T10:00:00Z"}

    def git(*words):
        author = ["-c", "user.name=A", "-c", "user.email=a@example.com"]
        return run(tool("git"), *author, *words, env=environment).stdout.strip()

    def add_here(value, status=0, **variables):
        path = write("bench.txt", f"BenchmarkParse-4 1 {value} ns/op\n")
        return profctl("db", "add", "s", path, "--git", status=status, env=environment | variables)

    assert "run this in a checkout" in add_here(0, status=3).stderr
    git("init", "-b", "work/é")
    commits = []
    for _ in range(3):
        git("commit", "--allow-empty", "-m", "all within one second")
        commits.append(git("rev-parse", "HEAD"))
    add_here(3)
    git("checkout", commits[0])
    add_here(1, GITHUB_REF_NAME="main")
    git("checkout", commits[1])
    assert "on no branch" in add_here(2).stderr
    points = profctl_json("db", "history", "s", "BenchmarkParse")["points"]
    assert [point["labels"]["commit"] for point in points] == commits
    assert [point["labels"].get("branch") for point in points] == ["main", None, "work/é"]
    assert points[0]["time"] == "2026-01-05T10:00:00Z"
