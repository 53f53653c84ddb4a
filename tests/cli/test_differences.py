"""Profiles that another tool made as the difference of two."""

import re

from profiles import make_pprof, pprof_report
from samples import SAMPLES
from support import pprof, profctl, profctl_json, report_rows, write


def test_shares_of_a_pprof_difference_are_of_its_base():
    base = make_pprof("base.pb", [("main;pack", 50), ("main;seal", 50)])
    new = make_pprof("new.pb", [("main;pack", 90), ("main;seal", 25), ("main;stamp", 35)])
    pprof("-proto", "-output", "diff.pb.gz", "-diff_base", base, new)
    stated = re.search(r"of (\d+)ns total", pprof_report("diff.pb.gz", "ns", "-top"))
    assert profctl_json("report", "diff.pb.gz")["total"] == int(stated[1]) == 100
    assert report_rows("diff.pb.gz") == {"pack": 40, "seal": -25, "stamp": 35}
    assert profctl_json("report", "diff.pb.gz", "--focus", "pack")["shown"] == 50


def test_two_counts_on_every_line_are_before_and_after():
    path = SAMPLES / "folded-diff/stacks.folded"
    assert report_rows(path) == {"parse": 42, "emit": 7, "worker 2": 5}
    assert report_rows(path, "--sample-type", "before") == {"parse": 14, "emit": 25}
    assert "--from folded" in profctl("report", path).stderr
    assert report_rows(path, "--from", "folded")["emit 25"] == 7


def test_one_line_with_one_count_keeps_numbers_in_names():
    path = write("stacks.txt", "pool;worker 2 5\n" * 10000 + "main;emit 20\n")
    assert report_rows(path) == {"worker 2": 50000, "emit": 20}


def test_an_empty_stack_may_have_two_counts():
    path = write("stacks.folded", " 1 2\nmain;pack 10 20\nmain;seal 30 40\n")
    assert profctl_json("report", path)["total"] == 2 + 20 + 40
    assert profctl_json("report", path, "--sample-type", "before")["total"] == 1 + 10 + 30
    assert report_rows(path)["seal"] == 40
