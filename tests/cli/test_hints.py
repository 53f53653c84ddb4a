"""A likely mistake gets a message that names the way out."""

from profiles import make_pprof
from support import jsonl, profctl, write


def test_a_heap_quantity_under_its_other_name():
    heap = make_pprof("heap.pb", [("main;f", 8)], types=["lost_space/bytes"])
    assert "is peak_live_bytes" in profctl("check", heap, "--max=peak_space=1", status=2).stderr
    for command in ["report", heap], ["diff", heap, heap]:
        assert "is lost_space" in profctl(*command, "--sample-type=lost_bytes", status=2).stderr


def test_a_command_in_quotes_for_record():
    for command in "./words --upload", "true --upload":
        assert (
            "outside its quotes"
            in profctl("record", "-o", "run", "--force", "--", command, status=3).stderr
        )


def test_two_recordings_for_compare():
    for name in "before", "after":
        write(f"{name}/stdout.txt", "")
    assert "`profctl diff`" in profctl("compare", "before", "after", status=3).stderr


def test_one_pair_is_no_evidence():
    result = profctl("compare", "true", "true", "--runs=1", "--allow-inconclusive")
    assert "warning: --runs 1: one pair gives no interval" in result.stderr


def test_allocation_events_with_lengths_in_quotes():
    path = write("events.jsonl", jsonl(*[{"kind": "alloc", "len": "64"}] * 2))
    command = "ingest", path, "-o", "rows.jsonl"
    assert profctl(*command).stderr.count("an allocation event's length must be a number") == 1
    assert "length" not in profctl(*command, "--from=jsonl").stderr
