"""JFR held to `jfr print`, and Go's text profiles held to the pprof of the same moment."""

import collections
import json

from pytest import approx
from samples import SAMPLES
from support import ROOT, profctl, report_rows, run, tool, write

RECORDING = SAMPLES / "jfr/app.jfr"


def leaf_sums(event, weight=None):
    printed = run(tool("jfr"), "print", "--json", "--events", event, RECORDING).stdout
    sums = collections.Counter()
    for values in (item["values"] for item in json.loads(printed)["recording"]["events"]):
        method = values["stackTrace"]["frames"][0]["method"]
        name = f"{method['type']['name'].replace('/', '.')}.{method['name']}"
        sums[name] += values[weight] if weight else 1
    assert sums
    return {name: value for name, value in sums.items() if value}


def test_jfr_samples_are_those_that_the_jdk_prints():
    assert report_rows(RECORDING) == leaf_sums("jdk.ExecutionSample")
    allocated = leaf_sums("jdk.ObjectAllocationSample", "weight")
    assert report_rows(RECORDING, "--sample-type", "alloc_space") == allocated


def test_jfr_chunks_add_up_and_a_cut_one_is_named():
    data, once = RECORDING.read_bytes(), report_rows(RECORDING)
    path = write("a.jfr", data * 2 + data[:5000])
    assert report_rows(path) == {name: 2 * value for name, value in once.items()}
    assert f"byte {2 * len(data)}" in profctl("report", path).stderr


def test_go_text_gives_what_the_pprof_of_the_same_moment_gives():
    run(tool("go"), "run", ROOT / "testdata/programs/text_profiles.go")
    for name, sample_type, function in [
        ("heap", "inuse_space", "main.fill"),
        ("heap", "alloc_objects", "main.fill"),
        ("goroutine", "goroutine", "main.wait"),
        ("block", "contentions", "main.pause"),
        ("block", "delay", "main.pause"),
    ]:
        flags = ("--sample-type", sample_type, "--strict")
        text = report_rows(f"{name}.txt", *flags, column="cum")
        binary = report_rows(f"{name}.pb.gz", *flags, column="cum")
        assert text[function] == approx(binary[function], rel=1e-4), sample_type


def test_go_text_keeps_labels_and_tells_of_a_missing_record():
    path = SAMPLES / "go-text/goroutine.txt"
    assert report_rows(path, "--where", "shelf=top") == {"main.wait": 3}
    cut = write("cut.txt", path.read_text().split("\n\n")[0] + "\n")
    assert "do not add up" in profctl("report", cut).stderr
