"""The filters of `convert`, and the folded and SVG writers."""

import gzip
import os
import re
from pathlib import Path
from xml.etree import ElementTree

import pytest
from profiles import make_pprof, pprof_report, pprof_top
from support import ROOT, need_recent_go, profctl, report_rows, run, shared, tool

SVG = "{http://www.w3.org/2000/svg}"


@pytest.mark.parametrize("flag", ["--focus=slow", "--ignore=slow", "--hide=TagWrapper|work"])
def test_filtered_pprof_equals_pprofs_filter(flag):
    path = shared("pprof/go-cpu-labels.pb.gz")
    profctl("convert", path, flag, "-o", "out.pb.gz")
    assert pprof_top("out.pb.gz", "ns") == pprof_top(path, "ns", flag)


@pytest.mark.parametrize("name", ["out.pb.gz", "out.jsonl", "out.folded", "out.html"])
def test_what_is_filtered_out_leaves_no_trace(name):
    make_pprof("p.pb", [("main;open", 1, {"k": "a"}), ("main;unwanted", 2, {"k": "b"})])
    profctl("convert", "p.pb", "--where", "k=a", "-o", name)
    content = Path(name).read_bytes()
    assert b"unwanted" not in (gzip.decompress(content) if name.endswith("gz") else content)
    assert name.endswith("html") or report_rows(name) == {"open": 1}


def test_folded_is_sorted_and_takes_a_sample_type():
    samples = [("m;z", (1, 10)), ("m;a+b\nc", (2, 20)), ("m", (3, 0)), ("m:9;z", (4, 40))]
    make_pprof("p.pb", samples, types=["samples/count", "cpu/nanoseconds"])
    assert profctl("convert", "p.pb", "--to", "folded").stdout == "m;a;b\\x0ac 20\nm;z 50\n"
    counted = profctl("convert", "p.pb", "--to", "folded", "--sample-type", "samples").stdout
    assert counted == "m 3\nm;a;b\\x0ac 2\nm;z 5\n"


def test_leaf_frames_and_aggregated_callees():
    make_pprof("p.pb", [("a;b;c:5+d:6;e:7", 1), ("x;c:5+d:6;e:8", 2), ("e:9", 4)])
    profctl("convert", "p.pb", "--leaf-frames", "2", "-o", "cut.pb.gz")
    assert profctl("convert", "cut.pb.gz", "--to", "folded").stdout == "c;d;e 3\ne 4\n"
    assert pprof_top("cut.pb.gz", "ns", "-lines")["e e.c:8"] == (2, 2)
    profctl("convert", "p.pb", "--leaf-frames", "2", "--aggregate-callees", "-o", "few.pb.gz")
    lines = pprof_top("few.pb.gz", "ns", "-lines")
    assert lines == {"e e.c": (7, 7), "d d.c:6": (0, 3), "c c.c:5": (0, 3)}
    assert len(re.findall(r"^ +\d+: [\d ]+$", pprof_report("few.pb.gz", "ns", "-raw"), re.M)) == 2


def test_go_optimizes_with_a_cut_profile():
    """Only the program is compiled with the profile: `go build -pgo` would redo Go's library."""
    need_recent_go()
    source = Path("main.go")
    source.write_bytes((ROOT / "testdata/programs/hot_call.go").read_bytes())
    go = tool("go")
    run(go, "build", "-o", "app", source)
    run("./app", "cpu.pprof")
    flags = ["--leaf-frames", "2", "--aggregate-callees", "--to", "pprof"]
    profctl("convert", "cpu.pprof", *flags, "-o", "cut.pgo")
    plain = run(go, "build", "-gcflags=-m", "-o", os.devnull, source).stderr
    guided = run(go, "build", "-gcflags=-m -pgoprofile=cut.pgo", "-o", os.devnull, source).stderr
    assert "inlining call to mix" in guided and "inlining call to mix" not in plain


def test_svg_boxes_are_to_scale_and_names_stay_text():
    odd = "</text><b a='1'>&\"\x01\udcff"
    make_pprof("p.pb", [(["main", "a"], 25), (["main", odd], 50), ("main", 25)])
    profctl("convert", "p.pb", "-o", "out.svg")
    boxes = {
        group.find(f"{SVG}title").text: [
            float(group.find(f"{SVG}rect").get(key)) for key in ("x", "width", "y")
        ]
        for group in ElementTree.parse("out.svg").iter(f"{SVG}g")
    }
    left, width, bottom = boxes["all (100ns, 100.00%)"]
    row = bottom - boxes["main (100ns, 100.00%)"][2]
    assert row > 0 and len(boxes) == 4
    shown = "</text><b a='1'>&\"\ufffd\ufffd"
    assert boxes[f"{shown} (50ns, 50.00%)"] == [left, width / 2, bottom - 2 * row]
    assert boxes["a (25ns, 25.00%)"] == [left + width / 2, width / 4, bottom - 2 * row]


@pytest.mark.parametrize("form", ["svg", "html", "folded"])
def test_the_same_input_gives_the_same_bytes(form):
    path = shared("pprof/java-cpu.pb.gz")
    first, second = (profctl("convert", path, "--to", form).stdout for _ in range(2))
    assert first == second and "getNameMax0" in first
