"""`record --alloc`, on programs whose every allocation is known."""

import glob
import os
from pathlib import Path

import pytest
from recording import each_user, home, rows_of, stage  # noqa: F401
from support import missing, profctl, report_rows, write

# ruff: noqa: F811


def metrics():
    """allocations, frees, allocated_bytes, peak_live_bytes, leaked_bytes"""
    return [row["value"] for row in rows_of("run", "allocations")][:5]


def heap(sample_type, column="flat"):
    return report_rows("run", "--sample-type", sample_type, column=column)


def test_the_whole_family_is_counted_exactly(each_user):
    result = each_user.record("--alloc", "--", each_user.build("allocate.c"), "family")
    assert result.stderr == ""
    assert metrics() == [11, 8, 4400, 2000, 50]
    assert heap("alloc_objects") == {"family": 11} and heap("alloc_space") == {"family": 4400}
    assert heap("inuse_objects") == {"family": 1} and heap("inuse_space") == {"family": 50}
    assert heap("alloc_objects", "cum")["main"] == 11
    profctl("check", "run", "--max", "allocations=11")
    profctl("check", "run", "--max", "leaked_bytes=49", status=1)
    assert not glob.glob("profctl-*")


def test_eight_threads_and_forks_among_them(each_user):
    each_user.record("--alloc", "--", each_user.build("allocate.c"), "threads", "20000")
    objects = heap("alloc_objects")
    assert (objects["churn"], objects["leak"]) == (8 * 20000, 20)
    assert heap("alloc_space")["churn"] == 8 * 20000 * 64 and "churn" not in heap("inuse_space")
    # The rest is the C library's table of thread-local storage for each thread.
    assert metrics()[0] == sum(objects.values()) == 8 * 20000 + 20 + 8


def test_fork_and_exec_count_each_block_once(each_user):
    each_user.record("--alloc", "--", each_user.build("allocate.c"), "tree")
    assert metrics() == [3, 1, 1530, 1000, 530]


@pytest.mark.parametrize("mode, status", [("exit", 0), ("kill", 137), ("crash", 139)])
def test_counts_survive_any_end(stage, mode, status):
    stage.record("--alloc", "--", stage.build("allocate.c"), mode, status=status)
    assert metrics() == [1, 0, 500, 500, 500] and heap("inuse_space") == {"leak": 500}


def test_repeated_runs_do_not_add_up(stage):
    stage.record("--alloc", "--runs", "3", "--", stage.build("allocate.c"), "family")
    assert metrics()[0] == heap("alloc_objects")["family"] == 11


def test_stacks_pass_through_signals_and_realigned_frames(stage):
    stage.record("--alloc", "--", stage.build("allocate.c"), "signal")
    assert {"leak", "handle", "realigned", "main"} <= set(heap("alloc_objects", "cum"))


@pytest.mark.parametrize("way", ["standard", "tcmalloc", "plugin"])
def test_operator_new_is_charged_to_its_caller(stage, way):
    if way == "plugin":
        command = [stage.build("allocate.c"), way, stage.build("operators.cc", "-shared", "-fPIC")]
    elif way == "tcmalloc":
        if not glob.glob("/usr/lib/*/libtcmalloc_minimal.so.4"):
            missing("tcmalloc is not installed")
        command = [stage.build("operators.cc", "-l:libtcmalloc_minimal.so.4")]
    else:
        command = [stage.build("operators.cc")]
    stage.record("--alloc", "--", *command)
    found = [heap(kind)["forms"] for kind in ("alloc_objects", "alloc_space", "inuse_space")]
    assert found == [6, 1260, 8]


def test_a_temporary_directory_that_cannot_hold_the_library(stage, monkeypatch):
    os.mkdir("a b")
    monkeypatch.setenv("TMPDIR", os.path.abspath("a b"))
    stage.record("--alloc", "--", stage.build("allocate.c"), "family")
    assert metrics()[0] == 11


def test_what_cannot_be_counted_is_refused(stage):
    static = stage.build("allocate.c", "-static")
    assert "statically linked" in stage.record("--alloc", "--", static, "family", status=3).stderr
    assert not Path("run").exists()
    write("script", f"#!{static} family\n").chmod(0o755)
    assert "did not load" in stage.record("--alloc", "--", "./script", status=3).stderr
    own = write(
        Path("own.c").absolute(),
        "void *__libc_malloc(long); void *malloc(long n) { return __libc_malloc(n); } int main() {}",
    )
    result = stage.record("--force", "--alloc", "--", stage.build(own), status=3)
    assert "malloc of its own" in result.stderr
    profctl("ingest", "run")
    assert metrics() == []


def test_a_wrapper_does_not_hide_what_is_not_counted(stage):
    static, dynamic = stage.build("allocate.c", "-static"), stage.build("allocate.c")
    for command in ["env", static], ["env", "-i", dynamic]:
        result = stage.record("--force", "--alloc", "--", *command, "family", status=3)
        assert f"{command[-1].name}: did not load" in result.stderr
        assert not Path("run/heap.pb.gz").exists()
    assert (
        "warning"
        in stage.record("--force", "--alloc", "--", "env", static, "kill", status=137).stderr
    )
    assert metrics() == []
    for command in ["sh", "-c", '"$0" family; true'], [dynamic, "spawn"]:
        result = stage.record("--force", "--alloc", "--", *command, static)
        assert f"leave out 1 of the program's children; {static.name} " in result.stderr
        assert stage.record("--force", "--alloc", "--", *command, dynamic).stderr == ""
    assert (
        "leave out 3 " in stage.record("--force", "--alloc", "--", dynamic, "lists", static).stderr
    )
    assert stage.record("--force", "--alloc", "--", dynamic, "lists", dynamic).stderr == ""
    assert metrics()[0] == 3 * 11
    assert stage.record("--force", "--alloc", "--", "env", "./absent", status=127).stderr == ""


def test_an_allocator_beside_malloc_gets_a_warning(stage):
    source = write(Path("beside.c").absolute(), 'char *s = "<jemalloc>: Error"; int main() {}')
    assert "has jemalloc built in" in stage.record("--alloc", "--", stage.build(source)).stderr
