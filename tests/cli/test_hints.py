"""A likely mistake gets a message that names the way out."""

from profiles import make_pprof
from support import jsonl, profctl, write


def test_a_heap_quantity_under_its_other_name():
    heap = make_pprof("heap.pb", [("main;f", 8)], types=["lost_space/bytes"])
    assert "is peak_live_bytes" in profctl("check", heap, "--max=peak_space=1", status=2).stderr
    for command in ["report", heap], ["diff", heap, heap]:
        assert "is lost_space" in profctl(*command, "--sample-type=lost_bytes", status=2).stderr
