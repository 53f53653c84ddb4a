"""`perf script` text that was edited or pasted, or that comes from two kinds of core."""

import pytest
from support import profctl, profctl_json, report_rows, write

SAMPLES = ("--sample-type", "samples")


def script(headers, indent="\t            "):
    """`headers` is [(a sample's first line, its leaf)]."""
    frames = "{0}11d0 {1} (/opt/app)\n{0}1420 main (/opt/app)\n\n"
    return write("out.txt", "".join(f"{h}\n" + frames.format(indent, f) for h, f in headers))


@pytest.mark.parametrize("indent", ["", "  ", " " * 12, " " * 20])
@pytest.mark.parametrize("header", ["dd 7 cpu-clock: ", "app 7/8 [001] 5.000001: cycles:u:"])
def test_frames_that_lost_their_tab(indent, header):
    path = script([(header, leaf) for leaf in ("mix", "mix", "LazyCompile: f a.js")], indent)
    assert report_rows(path, "--strict", *SAMPLES) == {"mix": 2, "LazyCompile: f a.js": 1}
    assert report_rows(path, *SAMPLES, column="cum")["main"] == 3


@pytest.mark.parametrize("digits", range(1, 10))
def test_times_of_any_precision(digits):
    header = "app  7 [001]  {:.{}f}: {:10} cycles: ".format
    path = script([(header(64.1, digits, 1000), "mix"), (header(64.9, digits, 9000), "pack")])
    assert report_rows(path, "--strict") == {"mix": 1000, "pack": 9000}
    assert report_rows(path, "--since", "+0.75s") == {"pack": 9000}


def test_a_log_with_short_times_is_no_profile():
    path = write("log.txt", "worker 7 1.5: started\nworker 7 2.5: stopped\n")
    assert "no known format" in profctl("report", path, status=3).stderr


@pytest.mark.parametrize("units", [("cpu_core", "cpu_atom"), ("armv8_cortex_a72", "armv8_a53")])
def test_kinds_of_core_add_up_and_stay_apart_by_name(units):
    big, little = units
    events = [(f"{big}/cycles/", 30, "mix"), (f"{little}/cycles/", 50, "pack")]
    events += [(f"{big}/instructions/", 900, "mix"), (f"{little}/instructions/", 7, "mix")]
    events += [(f"{little}/cycles/", 10, "mix")]
    path = script([(f"app 7 [001] 5.000001: {n:10} {event}: ", f) for event, n, f in events])
    assert profctl_json("report", path)["sample_type"] == "cycles"
    assert report_rows(path) == {"mix": 40, "pack": 50}
    assert report_rows(path, *SAMPLES) == {"mix": 2, "pack": 1}
    assert report_rows(path, "--sample-type", "instructions") == {"mix": 907}
    assert report_rows(path, "--sample-type", f"{little}/cycles/") == {"mix": 10, "pack": 50}
