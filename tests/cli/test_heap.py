"""What `record --alloc` knows beyond a trace: the peak, and what is temporary, lost and mapped."""

import glob
import re
from itertools import pairwise
from pathlib import Path

import pytest
from recording import each_user, home, rows_of, stage  # noqa: F401
from support import missing, profctl, profctl_json, report_rows, run, tool, write

# ruff: noqa: F811

MIB = 1 << 20
LOST = 100 + 2 * 48 + 64 + 200


def metrics(directory="run"):
    return {row["metric"]: row["value"] for row in rows_of(directory, "allocations")}


def heap(sample_type, *flags):
    return report_rows("run", "--sample-type", sample_type, *flags)


def record(stage, mode, *flags, **options):
    return stage.record("--force", "--alloc", *flags, "--", stage.build("leaks.c"), mode, **options)


def test_only_what_nothing_points_to_is_lost(each_user):
    assert record(each_user, "roots").stderr == ""
    assert heap("lost_space") == {"lost": LOST} and heap("lost_objects") == {"lost": 5}
    assert metrics()["lost_bytes"] == LOST
    assert metrics()["leaked_bytes"] == LOST + 255 + 3000
    assert profctl_json("report", "run")["sample_type"] == "alloc_space"


def test_valgrind_agrees(stage):
    log = run(tool("valgrind"), stage.build("leaks.c"), "leftover").stderr
    record(stage, "leftover")
    lost = sum(map(int, re.findall(r"(?:definitely|indirectly) lost: (\d+)", log)))
    assert metrics()["lost_bytes"] == lost == 77
    assert f"in use at exit: {metrics()['leaked_bytes']} bytes" in log


@pytest.mark.parametrize(
    "mode, lost", [("threads", LOST), ("outlive", LOST), ("register", 0), ("fork", LOST)]
)
def test_pointers_are_found_however_a_process_exits(each_user, mode, lost):
    assert record(each_user, mode).stderr == ""
    assert metrics()["lost_bytes"] == lost
    assert Path("run/stdout.txt").read_text() == ("once\n" if mode == "fork" else "")


def test_a_process_that_is_killed_leaves_it_unknown(stage):
    assert "lost_bytes is not known: leaks was killed" in record(stage, "kill", status=137).stderr
    assert "lost_bytes" not in metrics() and metrics()["leaked_bytes"] == LOST
    assert profctl("report", "run", "--sample-type", "lost_space", status=None).returncode != 0
    assert "lost_space is incomplete" in record(stage, "fork-kill").stderr
    assert "lost_bytes" not in metrics()
    profctl("check", "run", "--max", "lost_bytes=1MB", status=1)


def test_the_c_library_keeps_no_buffers_and_its_streams_are_unharmed(stage):
    write("lines", "first\nsecond\n")
    record(stage, "buffers", stdin=b"first\n")
    assert metrics()["leaked_bytes"] == 0 and metrics()["frees"] > 2
    script = '{ "$0" buffers; "$0" buffers; } <lines'
    stage.record("--force", "--alloc", "--", "sh", "-c", script, stage.build("leaks.c"))
    assert Path("run/stdout.txt").read_text() == "first\nsecond\n"


@pytest.mark.parametrize("flags", [[], ["-static-libstdc++"]])
def test_the_reserve_of_the_cxx_library_is_no_leak(stage, flags):
    source = write(
        Path("hello.cc").absolute(), "#include <iostream>\nint main() { std::cout << 1; }"
    )
    stage.record("--alloc", "--", stage.build(source, *flags))
    assert metrics()["leaked_bytes"] == 0


def test_mappings_are_split_replaced_and_moved(each_user):
    record(each_user, "map")
    assert heap("mapped_space") == {"mapped_and_split": 5 * MIB, "mapped_and_grown": 3 * MIB}
    assert metrics()["mapped_bytes"] == 8 * MIB


@pytest.mark.parametrize("library", ["libjemalloc.so.2", "libtcmalloc_minimal.so.4"])
def test_what_an_allocator_maps_is_not_the_programs(stage, library):
    if not glob.glob(f"/usr/lib/*/{library}"):
        missing(f"{library} is not installed")
    stage.record("--alloc", "--", stage.build("leaks.c", f"-l:{library}"), "map")
    assert metrics()["mapped_bytes"] == 8 * MIB


def test_the_peak_the_temporary_and_the_curve(stage):
    record(stage, "phases")
    assert heap("peak_space") == {"early": 2 * MIB, "late": 4 * MIB}
    assert heap("temporary_objects") == {"temporary": 20, "overlapping": 1}
    (profile,) = rows_of("run", "profile")
    curve = [(point["time_ns"], point["live_bytes"]) for point in profile["heap_curve"]]
    held = [size for (start, size), (end, _) in pairwise(curve) if end - start > 10**7]
    assert [size for size in held if size in (3 * MIB, 4 * MIB, 6 * MIB)] == [
        3 * MIB,
        6 * MIB,
        4 * MIB,
    ]
    assert max(size for _, size in curve) == metrics()["peak_live_bytes"] == 6 * MIB
    assert curve[-1][0] <= profile["duration_ns"] and curve[-1][1] == 0
    profctl("convert", "run/structured.jsonl", "-o", "again.pb.gz")
    profctl("ingest", "again.pb.gz", "-o", "structured.jsonl")
    assert rows_of(".", "profile")[0]["heap_curve"] == profile["heap_curve"]


@pytest.mark.parametrize("mode", [["threads", "5000"], ["tree"]])
def test_the_peak_adds_up_among_threads_and_processes(stage, mode):
    stage.record("--alloc", "--", stage.build("allocate.c"), *mode)
    assert sum(heap("peak_space").values()) == metrics()["peak_live_bytes"]


def test_the_store_keeps_the_new_metrics(stage):
    record(stage, "roots")
    profctl("db", "add", "store", "run")
    for metric, value in ("lost_bytes", LOST), ("mapped_bytes", 1025 * MIB):
        profctl("check", "store", "--max", f"{metric}={value}")
        profctl("check", "store", "--max", f"{metric}={value - 1}", status=1)
