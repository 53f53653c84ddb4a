"""A directory with perf.data and what was made from it counts each recording once."""

import shutil
from pathlib import Path

import pytest
from perf_support import Recording
from support import profctl, profctl_json, report_rows, shared, write

SAMPLES = ("--sample-type", "samples")
DOUBT = "name the files to read as operands"


def copy(*names):
    """In the order given, since a directory is read in name order."""
    for position, name in enumerate(names):
        write(f"run/{position}-{name}", shared(f"corpus/perf/wordfreq.{name}").read_bytes())


@pytest.mark.parametrize(
    "names",
    [
        "perf.data folded",
        "perf.data script.txt",
        "script.txt script-mmap.txt",
        "script.txt script-mmap.txt perf.data",
        "folded perf.data script-mmap.txt script.txt",
    ],
)
def test_the_form_with_names_is_used_when_the_binary_is_gone(names):
    copy(*names.split())
    report = profctl_json("report", "run", *SAMPLES, "--strict")
    assert (report["total"], report["rows"][0]["flat"]) == (290, 138)
    assert profctl("report", "run").stderr.count("counted once") == len(names.split()) - 1


def test_the_corpus_directory_holds_two_recordings():
    shutil.copytree(shared("corpus/perf"), "run", copy_function=shutil.copyfile)
    assert profctl_json("report", "run", *SAMPLES)["total"] == 290 + 24
    assert DOUBT not in profctl("report", "run").stderr


def record(name, start):
    """Three samples of `f`, one second apart, each with a period of 1000."""
    write("run/perf-7.map", "1000 100 f\n")
    recording = Recording()
    recording.mmap(1, 7, 0x1000, 0x1000, "//anon")
    for second in range(start, start + 3):
        recording.sample(second * 10**9 + 999, 7, 0x1010, period=1000)
    recording.save(Path("run", name))


def script(name, seconds):
    sample = "app 7 {}.000000: 1000 cpu-clock:\n\t            1010 f (/tmp/perf-7.map)\n\n"
    write(f"run/{name}", "".join(map(sample.format, seconds)))


@pytest.mark.parametrize("count", [3, 3000], ids=["samples", "periods"])
def test_the_recording_is_richer_than_its_folded_stacks(count):
    record("perf.data", 50)
    write("run/out.folded", f"app;f {count}\n")
    assert report_rows("run", "--strict") == {"f": 3000}
    assert "out.folded: repeats what perf.data holds" in profctl("report", "run").stderr


@pytest.mark.parametrize(
    ("seconds", "total"), [([50, 51, 52], 3), ([0, 1, 2], 3), ([60, 61, 62], 6)]
)
def test_the_clock_tells_a_text_of_this_run_from_one_with_equal_totals(seconds, total):
    record("perf.data", 50)
    script("out.txt", seconds)
    assert report_rows("run", *SAMPLES, "--strict") == {"f": total}


def test_recordings_add_up_even_when_they_overlap():
    record("a.data", 50)
    record("b.data", 51)
    assert report_rows("run", *SAMPLES, "--strict") == {"f": 6}


def test_the_recording_that_perf_set_aside_is_not_counted():
    record("perf.data.old", 10)
    assert report_rows("run", *SAMPLES, "--strict") == {"f": 3}
    record("perf.data", 50)
    assert report_rows("run", *SAMPLES, "--strict") == {"f": 3}
    assert "perf.data.old: skipped" in profctl("report", "run").stderr


def test_a_text_of_part_of_the_time_is_doubtful():
    record("perf.data", 50)
    script("out.txt", [51])
    assert DOUBT in profctl("report", "run", "--strict", status=3).stderr
