"""The timeline of a profile's page, in headless Chromium."""

import shlex
from pathlib import Path

import pytest
from pages import MS, phases, write_timed
from perf_support import USER, Recording
from profiles import report_table
from support import ROOT, profctl, profctl_json, write
from traces import event, story, write_rows

ROW = ".timeline-row.all canvas"


def open_timeline(page, *arguments):
    page.open("report", *arguments)
    page.click("#tabs button", "Timeline")


def flags_of(page):
    return shlex.split(page.text("#flags"))


def test_threads_run_and_wait_and_the_heap_grows(page):
    open_timeline(page, phases())
    assert page.texts(".timeline-row:not(#timeline-axis)") == [
        "All 2 threads1.00 s · 1.00 s waiting",
        "Heappeak 4.00 KiB",
        "main 1400.00 ms · 600.00 ms waiting",
        "worker 2600.00 ms · 400.00 ms waiting",
    ]
    main, worker = (f".thread:nth-child({n}) canvas" for n in (1, 2))
    running, waiting = page.pixel(main, 0.2, 12), page.pixel(main, 0.7, 12)
    assert running != waiting and running[3] == waiting[3] == 255
    assert (page.pixel(worker, 0.2, 12), page.pixel(worker, 0.7, 12)) == (waiting, running)
    assert [page.pixel(".heap canvas", share, 4)[3] for share in (0.1, 0.3, 0.7)] == [0, 255, 0]
    page.press("/", "parse")
    assert page.pixel(main, 0.2, 12) not in (running, page.pixel(worker, 0.7, 12))


@pytest.mark.parametrize("flags", [[], ["--sample-type", "wall"], ["--focus", "sort"]])
def test_a_selection_narrows_every_view_as_its_flags_do(page, flags):
    open_timeline(page, phases(), *flags)
    page.drag(ROW, 0.9, 0.5)
    report = profctl_json("report", "phases.jsonl", *flags, *flags_of(page))
    assert "parse" not in page.names() and page.text(".heap") == "Heappeak 2.00 KiB"
    assert page.table() == report_table("phases.jsonl", *flags, *flags_of(page))
    assert page.text("#subtitle").startswith(f"{report['total'] / MS:.2f} ms ")
    assert page.text("#status").startswith(f"all {report['shown'] / MS:.2f} ms ")
    page.click(".timeline-name button", "worker")
    assert "main" not in page.names()
    assert page.table() == report_table("phases.jsonl", *flags, *flags_of(page))
    page.click("#top td.name", "sort")
    assert page.numbers("#callers") == [("work", page.table()["sort"][1])]
    narrowed = page.table()
    page.driver.refresh()
    assert page.table() == narrowed
    page.press("ESCAPE", "ESCAPE")
    assert page.table() == report_table("phases.jsonl", *flags)


def test_the_keyboard_selects_and_zooms(page):
    open_timeline(page, phases())
    page.find("#timeline").send_keys(page.keys.RIGHT)
    assert flags_of(page)[2:] == ["--since", "+0s", "--until", "+0.1s"]
    page.press(*["RIGHT"] * 7)
    assert page.table()["parse"] == (50 * MS, 50 * MS)
    page.press("+")
    assert page.texts("#timeline-ticks span")[0] == "340 ms"
    page.press("-", "-")
    assert page.texts("#timeline-ticks span")[0] == "0 s"


def test_a_type_without_times_says_that_it_is_not_narrowed(page):
    open_timeline(page, phases(), "--sample-type", "alloc_space")
    page.drag(".heap canvas", 0.5, 0.9)
    assert flags_of(page)[:2] == ["--sample-type", "cpu"]
    page.press("s")
    assert page.text("#caveats") == "alloc_space has no times, so it is shown for the whole run."
    assert page.table()["parse"] == (4096, 4096)


def test_times_count_from_the_start_of_the_source_that_has_them(page):
    samples = [(i * MS, f"f{i // 10}", {"cpu": 1}, {}) for i in range(100)]
    write_timed("cpu.jsonl", ["cpu/count"], samples, time_ns=10**18 + 30 * MS)
    write_timed("heap.jsonl", ["space/bytes"], [(None, "g", {"space": 1}, {})], time_ns=10**18)
    page.open("report", "cpu.jsonl", "heap.jsonl", "--sample-type", "cpu")
    page.drag(ROW, 0.22, 0.38)
    assert sorted(page.names()) == ["f2", "f3"]
    assert page.table() == report_table("cpu.jsonl", *flags_of(page))


def test_a_trace_has_a_row_for_each_thread_under_its_process(page):
    open_timeline(page, write_rows("e.jsonl", story()))
    assert page.texts(".timeline-process") == [
        "server pid 100",
        "worker pid 200 · exit 0",
        "gzip pid 300 · exit 3",
    ]
    assert page.texts(".thread")[:3] == [
        "server 10040",
        "server-io 101",
        "worker 2005.25 ms waiting",
    ]


@pytest.mark.parametrize("flags", [[], ["--since", "+4.5ms"]])
def test_a_stretch_of_a_trace(page, flags):
    open_timeline(page, write_rows("e.jsonl", story()), *flags)
    page.drag(ROW, 0.6, 0.9)
    assert page.table() == report_table("e.jsonl", *flags_of(page))
    assert page.text(".thread .timeline-total") == str(page.table()["main"][1])
    assert sorted(page.names()) == ["hash", "main", "parse"]


def test_the_waits_of_a_perf_data_lie_between_its_samples(page):
    """It sleeps for 30 ms before its first sample, and from 40 to 60 ms after that."""
    recording = Recording()
    for out_ms, in_ms in ((70, 100), (140, 160)):
        recording.aside(14, out_ms * MS, 7, b"", misc=1 << 13)
        recording.aside(14, in_ms * MS, 7, b"", misc=0)
    for ms in (*range(100, 140), *range(160, 200)):
        recording.sample(ms * MS + 1, 7, USER, 0x1000, period=MS)
    recording.save(Path("perf.data"))
    open_timeline(page, "perf.data")
    assert page.text(".thread .timeline-total").endswith(" 20.00 ms waiting")
    early, middle, late = (page.pixel(".thread canvas", share, 12) for share in (0.2, 0.5, 0.8))
    assert early == late != middle and middle[3] == 255


def test_a_recording_of_the_first_release_is_narrowed_by_its_trace(page):
    old = ROOT / "testdata/formats/run-v1"
    open_timeline(page, old)
    page.drag(ROW, 0.3, 0.7)
    assert page.table() and page.table() == report_table(old, *flags_of(page))


def test_one_event_and_a_name_that_looks_like_markup(page):
    name = "</script><img src=x>"
    rows = [event("cpu_sample", 0, stack="[user];main", process_name=name)]
    open_timeline(page, write_rows("e.jsonl", rows))
    assert page.text(".timeline-name") == name
    page.drag(ROW, 0.1, 0.9)
    assert page.table()["main"] == (1, 1)


def test_the_recorded_command_is_at_the_top(page):
    profctl("record", "-o", "run", "--alloc", "--", "sh", "-c", "echo '<b>'")
    page.open("report", "run")
    assert shlex.split(page.text("#command code")) == ["sh", "-c", "echo '<b>'"]


def test_a_profile_without_times_has_no_timeline(page):
    page.open("report", write("p.folded", "main 1\n"))
    assert page.texts("#tabs button") == ["Flame graph", "Functions"]
    assert not page.find("#timeline").is_displayed()
