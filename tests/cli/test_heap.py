"""What `record --alloc` knows beyond a trace: the peak, and what is temporary, lost and mapped."""

import glob
import re
from itertools import pairwise
from pathlib import Path

import pytest
from profiles import make_pprof
from recording import each_user, home, rows_of, stage  # noqa: F401
from support import SAVED_AS, missing, profctl, profctl_json, report_rows, run, tool, write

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


def test_a_failed_bound_shows_its_stacks(stage):
    record(stage, "roots")
    for operand in "run", "run/structured.jsonl":
        text = profctl("check", operand, "--max", "lost_bytes=0", status=1).stdout
        assert re.search(r"\n +200 bytes from\n +lost  \S+leaks\.c:\d+\n", text), text
    bounds = [f"--max={metric}=0" for metric in ("lost_bytes", "mapped_bytes", "peak_live_bytes")]
    lost, mapped, peak = profctl_json("check", "run", *bounds, status=1)["checks"]
    assert sum(stack["value"] for stack in lost["stacks"]) == LOST
    assert mapped["stacks"][0]["value"] == 1024 * MIB and peak["stacks"][0]["value"] == 1000
    for form in "markdown", "junit":
        assert "200 bytes from" in profctl("check", "run", *bounds, "--to", form, status=1).stdout
    assert "from" not in profctl("check", "run", "--max", f"lost_bytes={LOST}").stdout


def test_a_baseline_gates_what_is_lost_and_mapped(stage):
    record(stage, "buffers")
    Path("run").rename("base")
    record(stage, "roots")
    checks = profctl_json("check", "run", "--baseline", "base", status=1)["checks"]
    by_metric = {check["metric"]: check for check in checks}
    assert by_metric["lost_bytes"]["verdict"] == by_metric["mapped_bytes"]["verdict"] == "regressed"
    assert by_metric["lost_bytes"]["stacks"][0]["stack"][0]["function"] == "lost"
    # The first release's runs have neither metric.
    log = Path("base/record.jsonl")
    log.write_text(re.sub(r',"(lost|mapped)_bytes":\d+', "", log.read_text()))
    checks = profctl_json("check", "run", "--baseline", "base", status=1)["checks"]
    assert [c["verdict"] for c in checks if c["metric"] == "lost_bytes"] == ["added"]


def test_one_unsearched_run_fails_the_bound_of_several(stage):
    record(stage, "buffers")
    Path("run").rename("clean")
    record(stage, "fork-kill")
    result = profctl("check", "clean", "run", "--max", "lost_bytes=1MB", status=1)
    assert "not known in run/record.jsonl" in result.stdout


@pytest.mark.parametrize(
    "pattern, left",
    [("^lost$", 0), ("leaks.c", 0), ("l*t$", 0), ("^ost", LOST), ("nothing", LOST)],
)
def test_suppressions_hold_in_record_and_afterwards(stage, pattern, left):
    write("known", f"# accepted\n\n  leak:{pattern}\n")
    record(stage, "roots")
    for operand in "run", "run/structured.jsonl":
        bound = ["--max", "lost_bytes=1MB", "--suppress", "known"]
        assert profctl_json("check", operand, *bound)["checks"][0]["value"] == left
    assert sum(heap("lost_space", "--suppress", "known").values()) == left
    told = record(stage, "roots", "--suppress", "known").stderr
    assert metrics()["lost_bytes"] == left and (f"{LOST} of lost_bytes" in told) == (left == 0)


@pytest.mark.parametrize("form", SAVED_AS)
def test_suppressions_are_read_however_they_were_saved(form):
    path = make_pprof("heap.pb", [("a", 1), ("b", 2), ("c", 4)], ["inuse_space/bytes"])
    write("known", SAVED_AS[form]("leak:^a$\n# b\nleak:^c$\n"))
    assert report_rows(path, "--suppress", "known", "--strict") == {"b": 2}


def test_a_bad_suppression_stops_record_before_the_program(stage):
    write("known", "leak:a\nrace:b\n")
    result = stage.record("--alloc", "--suppress", "known", "--", "touch", "ran", status=3)
    assert "known:2: is no suppression" in result.stderr and not Path("ran").exists()
    stage.record("--suppress", "known", "--", "true", status=2)


def test_programs_that_the_library_cannot_enter_are_refused_by_name(stage):
    source = write("plain.c", "int main(void) { return 0; }")
    run(tool("musl-gcc"), source, "-o", "with_other_libc")
    run(tool("gcc"), "-fsanitize=address", source, "-o", "checked")
    assert "musl" in stage.record("--alloc", "--", "./with_other_libc", status=3).stderr
    assert (
        "AddressSanitizer" in stage.record("--force", "--alloc", "--", "./checked", status=3).stderr
    )
