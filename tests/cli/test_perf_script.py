"""The text of `perf script`, with its many choices of fields."""

import collections
import json
import re
from pathlib import Path

import pytest
from perf_support import perf_record, perf_script, rows_of
from support import ROOT, SAVED_AS, profctl, profctl_json, report_rows, run, tool, write

SAMPLES = ("--sample-type", "samples")
TEXT = """\
# captured on: some day
Web Content 12/34 [001] 100.000001:       1000 cycles:u:
\t            1130 mix+0x4 (inlined)
\t            1130 ns::f(int, void (*)(int)) const+0x10 (/opt/my app (2)/a.out)
\t    7f0000000010 JS:*fib /a.js:1:13+0x10 (/tmp/perf-12.map)
\t            2000 [unknown] (/lib/libc.so.6 (deleted))

add 12/35 [000] 101.000001:        500 cycles:u:
\tffffffff81000010 schedule+0x10 ([kernel.kallsyms])
\t            1200 main+0x20 (/opt/my app (2)/a.out)

add 12/35 [000] 102.000001:          1 sched:sched_switch: prev_comm=add ==> next_pid=0
\t            1200 main+0x20 (/opt/my app (2)/a.out)

"""


def test_names_objects_labels_and_events(tmp_path):
    path = write(tmp_path / "out.txt", TEXT)
    assert report_rows(path, "--strict") == {"mix": 1000, "schedule": 500}
    assert report_rows(path, "--sample-type", "sched:sched_switch") == {"main": 1}
    assert report_rows(path, "--since", "+0.5s") == {"schedule": 500}
    first = rows_of("sample", path)[0]
    labels = {key: str(value) for key, value in first["labels"].items()}
    assert labels == {"pid": "12", "tid": "34", "thread": "Web Content"}
    assert [(frame.get("function"), frame["object"]) for frame in first["stack"]] == [
        ("mix", "a.out"),
        ("ns::f(int, void (*)(int)) const", "a.out"),
        ("JS:*fib /a.js:1:13", "jit"),
        (None, "libc.so.6"),
    ]


@pytest.mark.parametrize("form", [*SAVED_AS, "spaces"])
def test_saved_forms_read_like_the_clean_file(tmp_path, form):
    path = write(tmp_path / "out.txt", SAVED_AS.get(form, str.expandtabs)(TEXT))
    clean = write(tmp_path / "clean.txt", TEXT)
    assert rows_of("sample", path, "--strict") == rows_of("sample", clean)


@pytest.mark.parametrize("after", ["cycles:u:\n", "kallsyms])\n"])
def test_a_cut_between_the_lines_of_a_sample_is_mentioned(tmp_path, after):
    path = write(tmp_path / "out.txt", TEXT[: TEXT.rindex(after) + len(after)])
    assert "may be cut" in profctl("report", path).stderr


@pytest.mark.parametrize("shift", [2, -8], ids=["in-a-name", "in-the-padding"])
def test_a_cut_sample_is_skipped(tmp_path, shift):
    path = write(tmp_path / "out.txt", TEXT[: TEXT.index("main+0x20") + shift])
    assert report_rows(path) == {"mix": 1000}
    assert "out.txt:10: the last line is cut short" in profctl("report", path).stderr


def test_stray_text_is_a_warning_and_no_sample(tmp_path):
    stray = "Warning:\nProcessed 5 events and lost 1 chunks!\n\n"
    path = write(tmp_path / "out.txt", TEXT + stray + TEXT)
    assert report_rows(path, *SAMPLES) == {"mix": 2, "schedule": 2}
    assert "out.txt:15: expected a sample" in profctl("report", path).stderr


def test_addresses_alone_are_a_warning(tmp_path):
    path = write(tmp_path / "out.txt", "             app     7     1.000001:      55550000111a\n")
    assert "neither a symbol nor a mapping" in profctl("report", path).stderr


def test_an_offset_in_the_vdso_is_no_warning(tmp_path):
    path = write(tmp_path / "out.txt", "  1.000001: \n\t             f86 ([vdso])\n\n")
    assert profctl_json("report", path, "--strict")["rows"][0]["object"] == "[vdso]"


@pytest.mark.parametrize(
    "line", ["0000000000001339 00000000000000e5 T main", "ffffffff81000000 T _text"]
)
def test_a_list_of_symbols_is_no_script(tmp_path, line):
    path = write(tmp_path / "out.txt", f"{line}\n" * 2)
    assert "no known format" in profctl("report", path, status=3).stderr


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    folder = tmp_path_factory.mktemp("recording")
    app, path = folder / "an app", folder / "perf.data"
    flags = ["-O1", "-g", "-fno-omit-frame-pointer", "-fno-inline", "-pthread"]
    run(tool("gcc"), *flags, ROOT / "testdata/programs/unwinding.c", "-o", app)
    perf_record(path, "-e cpu-clock:u -F 999 -g --sample-cpu", app, "thread", "80")
    return path, collections.Counter(perf_script(path, "-G", "-F", "ip,sym").split()[1::2])


@pytest.mark.parametrize(
    "flags",
    [
        "",
        "-G",
        "--header --ns -F +pid,+misc",
        "--show-task-events --show-mmap-events",
        "-F comm,pid,tid,cpu,time,event,ip,sym,dso",
        "-F comm,tid,period,ip,sym",
        "-F comm,ip,sym -G",
        "-F ip,sym",
        "-F ip,sym,dso -G",
        "-F event,ip,sym,symoff -G",
        "-F time,ip,dso",
        "-F comm,tid,time,ip,sym,srcline",
        "-F comm,tid,time,ip,sym,srcline -G",
        "-F pid,tid,time,ip -G --show-mmap-events",
        "-F tid,ip -G --show-mmap-events",
    ],
)
def test_every_choice_of_fields_counts_alike(tmp_path, recording, flags):
    data, expected = recording
    path = write(tmp_path / "out.txt", perf_script(data, *flags.split()))
    if flags.endswith("ip,dso") and re.search(r"\b[57]\w{11} \(/", Path(path).read_text()):
        # Newer perf gives a process's addresses, which tell nothing without its mappings.
        assert "neither a symbol nor a mapping" in profctl("report", path).stderr
        write(path, perf_script(data, *flags.split(), "--show-mmap-events"))
    report = profctl_json("report", path, *SAMPLES, "--strict")
    flat = {row["name"]: row["flat"] for row in report["rows"]}
    assert report["total"] == expected.total()
    assert (flat["spin"], flat["mix"]) == (expected["spin"], expected["mix"])
    assert ("worker" in flat) == ("-G" not in flags)


def test_the_ends_of_rounds_are_skipped(tmp_path):
    """Written by hand: with --show-round-events perf does not sort, and may lose names itself."""
    path = write(tmp_path / "out.txt", TEXT.replace("\n\n", "\n\nPERF_RECORD_FINISHED_ROUND\n"))
    assert report_rows(path, "--strict") == {"mix": 1000, "schedule": 500}


def test_a_chain_of_addresses_is_never_read_as_offsets():
    """In a large program at a fixed place, an address is a valid offset too, of another function."""
    source = """asm(".text; .type low,@function; low: .skip 0x400000; .size low,.-low");
        asm(".type high,@function; high: .skip 0x400000; .size high,.-high");
        int main(void) {}"""
    run(tool("gcc"), "-no-pie", write("app.c", source), "-o", "app")
    app = Path("app").resolve()
    low = int(re.search(r"(\w+) t low", run(tool("nm"), app).stdout)[1], 16) + 16

    def report(*addresses, prefix=""):
        chain = "".join(f"\t{address:16x} ({path})\n" for address, path in addresses)
        write("script.txt", f"{prefix}app 7/7 1.000000: \n{chain}\n")
        result = profctl("report", "script.txt", "--json", "--from", "perf-script")
        return json.loads(result.stdout)["rows"][0]["name"], "nor a mapping" in result.stderr

    libc = "/absent/libc.so.6"
    mapping = (
        f"app 7/7 0.5: PERF_RECORD_MMAP2 7/7: [0x400000(0x900000) @ 0 00:00 0 0]: r-xp {app}\n"
    )
    assert report((low - 0x400000, app), (0x29000, libc)) == ("low", False)
    assert report((low, app), (0x29000, libc)) == ("high", False)
    assert report((low, app), (0x7F0000029000, libc), prefix=mapping) == ("low", False)
    assert report((low, app), (0x7F0000029000, libc)) == ("?", True)
    assert report((low, app)) == ("?", True)
