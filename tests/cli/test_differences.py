"""Profiles that another tool made as the difference of two."""

import re

from profiles import make_pprof, pprof_report
from support import pprof, profctl_json, report_rows


def test_shares_of_a_pprof_difference_are_of_its_base():
    base = make_pprof("base.pb", [("main;pack", 50), ("main;seal", 50)])
    new = make_pprof("new.pb", [("main;pack", 90), ("main;seal", 25), ("main;stamp", 35)])
    pprof("-proto", "-output", "diff.pb.gz", "-diff_base", base, new)
    stated = re.search(r"of (\d+)ns total", pprof_report("diff.pb.gz", "ns", "-top"))
    assert profctl_json("report", "diff.pb.gz")["total"] == int(stated[1]) == 100
    assert report_rows("diff.pb.gz") == {"pack": 40, "seal": -25, "stamp": 35}
    assert profctl_json("report", "diff.pb.gz", "--focus", "pack")["shown"] == 50
