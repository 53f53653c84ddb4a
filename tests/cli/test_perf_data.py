"""perf.data: the corpus's facts, made recordings with known answers, and real ones beside perf."""

import collections
import os
import re
import struct

import pytest
from perf_support import (
    BRANCH_STACK,
    CPU_CLOCK,
    KERNEL,
    PAGE_FAULTS,
    READ,
    USER,
    USER_DEFERRED,
    Recording,
    perf_record,
    perf_script,
    rows_of,
    stack_counts,
)
from support import ROOT, profctl, profctl_json, report_rows, run, shared, tool, write

SAMPLES = ("--sample-type", "samples")
SECOND = 10**9


def by_object(*arguments):
    counts = collections.Counter()
    for row in profctl_json("report", *arguments, "--top", "0")["rows"]:
        counts[row["object"]] += row["flat"]
    return +counts


@pytest.fixture(scope="module")
def wordfreq_root(tmp_path_factory):
    """The corpus's program, built again under the id that was recorded."""
    root = tmp_path_factory.mktemp("root")
    binary = write(root / "tmp/demo/perf/wordfreq", "")
    flags = ["-O1", "-g", "-fno-omit-frame-pointer", "-fno-optimize-sibling-calls"]
    build_id = "-Wl,--build-id=0x892554f84a63bb3d556fe514ae81b84db0a71a4a"
    run(tool("gcc"), *flags, build_id, shared("corpus/perf/wordfreq.c"), "-o", binary)
    symbols = run(tool("nm"), "-nS", "--defined-only", binary).stdout
    if symbols != shared("corpus/perf/wordfreq.nm.txt").read_text():
        pytest.skip("this compiler lays the program out differently")
    return root


def test_corpus_totals_and_objects():
    path = shared("corpus/perf/wordfreq.perf.data")
    assert by_object(path, *SAMPLES) == {"wordfreq": 241, "libc.so.6": 49}
    report = profctl_json("report", path)
    assert (report["sample_type"], report["unit"]) == ("cpu", "nanoseconds")
    assert report["total"] == 581162320


@pytest.mark.parametrize(
    ("name", "total", "checksum"),
    [
        ("wordfreq.perf.data", 290, 138),
        ("pipe.perf.data", 24, 9),
        ("wordfreq.script.txt", 290, 138),
        ("wordfreq.script-mmap.txt", 290, 138),
    ],
)
def test_corpus_top_function(wordfreq_root, name, total, checksum):
    path = shared(f"corpus/perf/{name}")
    report = profctl_json("report", path, *SAMPLES, "--sysroot", wordfreq_root)
    assert report["total"] == total
    assert (report["rows"][0]["name"], report["rows"][0]["flat"]) == ("checksum", checksum)


def test_a_binary_that_is_gone_is_a_warning_with_its_share(tmp_path):
    recording = two_objects()
    recording.sample(10, 7, 0x1100, period=1)
    recording.sample(11, 7, 0x2100, period=3)
    result = profctl("report", recording.save(tmp_path / "perf.data"))
    assert "b c:?" in result.stdout
    assert re.search(r"warning: /gone/b c: .* 75.00% .*--sysroot", result.stderr)


def test_corpus_stacks_equal_perfs_folded_stacks(wordfreq_root):
    """Of the program's own frames: this libc may not be the recorded one."""
    own = set(re.findall(r" [tT] (\w+)", shared("corpus/perf/wordfreq.nm.txt").read_text()))
    expected, found = collections.Counter(), collections.Counter()
    for line in shared("corpus/perf/wordfreq.folded").read_text().splitlines():
        stack, count = line.rsplit(" ", 1)
        expected[tuple(name for name in stack.split(";")[::-1] if name in own)] += int(count)
    path = shared("corpus/perf/wordfreq.perf.data")
    for stack, count in stack_counts(path, "--sysroot", wordfreq_root).items():
        found[tuple(name for name in stack if name in own)] += count
    assert found == expected


def test_corpus_script_equals_perf_report():
    rows = report_rows(shared("corpus/perf/wordfreq.script.txt"), *SAMPLES)
    assert (rows["checksum"], rows["fib"], rows["__strcmp_avx2"]) == (138, 96, 28)


def test_corpus_recursion_counts_once(wordfreq_root):
    lines = shared("corpus/perf/wordfreq.folded").read_text().splitlines()
    expected = sum(int(line.split()[-1]) for line in lines if ";fib" in line)
    path = shared("corpus/perf/wordfreq.perf.data")
    assert report_rows(path, *SAMPLES, "--sysroot", wordfreq_root, column="cum")["fib"] == expected


def test_corpus_jit_code_is_named_by_the_map_beside_it():
    path = shared("corpus/node/app.perf.data")
    report = profctl_json("report", path, *SAMPLES)
    assert report["total"] == 112
    assert report["rows"][0]["name"] == "JS:*fib /tmp/demo/node/app.js:1:13"
    assert report["rows"][0]["flat"] == 38
    assert by_object(path, *SAMPLES)["jit"] == 40


def test_pipe_mode_from_standard_input():
    data = shared("corpus/perf/pipe.perf.data").read_bytes()
    assert profctl_json("report", "-", *SAMPLES, stdin=data)["total"] == 24


def two_objects(**options):
    recording = Recording(**options)
    recording.comm(1, 7, "app", is_exec=True)
    recording.mmap(2, 7, 0x1000, 0x1000, "/gone/a")
    recording.mmap(3, 7, 0x2000, 0x1000, "/gone/b c (deleted)")
    return recording


def test_periods_weigh_and_each_event_is_a_type(tmp_path):
    recording = two_objects(events=(PAGE_FAULTS, CPU_CLOCK))
    recording.sample(10, 7, 0x1100, period=1000, event=1)
    recording.sample(11, 7, 0x2100, period=2**53 + 1, event=1)
    recording.sample(12, 7, 0x1100, period=5, event=0)
    path = recording.save(tmp_path / "perf.data")
    assert by_object(path) == {"a": 1000, "b c": 2**53 + 1}
    assert by_object(path, "--sample-type", "cpu-clock") == by_object(path)
    assert by_object(path, "--sample-type", "page-faults") == {"a": 5}
    assert by_object(path, *SAMPLES) == {"a": 1, "b c": 1}


def test_a_sum_that_overflows_is_an_error(tmp_path):
    recording = two_objects()
    for time in (10, 11):
        recording.sample(time, 7, 0x1100, period=2**62)
    result = profctl("report", recording.save(tmp_path / "perf.data"), status=3)
    assert "overflows" in result.stderr


def test_a_group_leader_samples_for_its_members(tmp_path):
    recording = two_objects(events=(CPU_CLOCK, PAGE_FAULTS), fields=READ, read_format=4 | 8)
    recording.sample(10, 7, 0x1100, counters=struct.pack("<5Q", 2, 100, 1, 3, 2))
    recording.sample(11, 7, 0x2100, counters=struct.pack("<5Q", 2, 250, 1, 10, 2))
    path = recording.save(tmp_path / "perf.data")
    assert by_object(path) == {"a": 100, "b c": 150}
    assert by_object(path, "--sample-type", "page-faults") == {"a": 3, "b c": 7}


def test_records_apply_in_time_order_across_rounds(tmp_path):
    recording = two_objects()
    recording.sample(30, 7, 0x1900, period=1)
    recording.sample(31, 7, 0x1100, period=2)
    recording.sample(32, 7, 0x1F00, period=4)
    recording.end_round()
    recording.sample(10, 7, 0x1900, period=8)
    recording.mmap(20, 7, 0x1800, 0x400, "/gone/later")
    recording.mmap(40, 7, 0x1000, 0x2000, "//anon", protection=3)
    recording.sample(41, 7, 0x1900, period=16)
    assert by_object(recording.save(tmp_path / "perf.data")) == {"later": 1, "a": 14, "?": 16}


def test_fork_copies_mappings_and_exec_drops_them(tmp_path):
    recording = two_objects()
    recording.fork(10, 7, 8, 8)
    recording.fork(11, 7, 7, 9)
    recording.mmap(12, 7, 0x1000, 0x1000, "/gone/parent")
    recording.sample(13, 8, 0x1100, period=1)
    recording.sample(14, 7, 0x1100, period=2, tid=9)
    recording.comm(15, 8, "child", is_exec=True)
    recording.sample(16, 8, 0x2100, period=4)
    path = recording.save(tmp_path / "perf.data")
    assert by_object(path) == {"a": 1, "parent": 2, "?": 4}
    labels = {
        row["values"]["cpu"]: tuple(str(row["labels"][key]) for key in ("pid", "tid", "thread"))
        for row in rows_of("sample", path)
    }
    assert labels == {1: ("8", "8", "app"), 2: ("7", "9", "app"), 4: ("8", "8", "child")}


def test_a_repeated_chain_follows_the_mappings_of_its_moment(tmp_path):
    recording = two_objects()
    # The long chains overflow the memory of recent ones, twice.
    for i in range(3000):
        recording.sample(10 + i, 7, 0x1100, 0x2100)
        recording.sample(10 + i, 7, 0x2000 + i % 1500, *[0x1200] * 100, period=2)
    recording.mmap(4000, 7, 0x1000, 0x1000, "/gone/later")
    recording.sample(4001, 7, 0x1100, 0x2100, period=5)
    recording.sample(4002, 8, 0x1100, 0x2100, period=7)
    path = recording.save(tmp_path / "perf.data")
    assert by_object(path) == {"a": 3000, "b c": 6000, "later": 5, "?": 7}


def test_samples_are_selected_by_time_and_label(tmp_path):
    recording = two_objects()
    for second in range(4):
        recording.sample((100 + second) * SECOND, 7, 0x1100, period=2**second, tid=7 + second % 2)
    path = recording.save(tmp_path / "perf.data")
    assert by_object(path, "--since", "+0.5s", "--until", "+2.5s") == {"a": 6}
    assert by_object(path, "--where", "tid=8") == {"a": 10}


def test_a_recorded_wall_clock_dates_the_samples(tmp_path):
    recording = two_objects()
    recording.features[29] = struct.pack("<IIQQ", 1, 1, 1_700_000_000 * SECOND, 50 * SECOND)
    recording.sample(51 * SECOND, 7, 0x1100)
    recording.sample(61 * SECOND, 7, 0x2100)
    path = recording.save(tmp_path / "perf.data")
    assert by_object(path, "--since", "2023-11-14T22:13:25Z") == {"b c": 1}


def test_each_process_has_its_own_perf_map(tmp_path):
    recording = Recording()
    for pid in (4000001, 4000002, 4000003):
        recording.mmap(1, pid, 0x7F00, 0x100, "//anon", protection=7)
        recording.sample(2, pid, 0x7F10, period=pid % 10)
    write(tmp_path / "perf-4000001.map", "7f00 20 old\n7f00 20 first\n")
    write(tmp_path / "perf-4000002.map", "0x7f00 0x20 void Hot.run(int, long)\n")
    path = recording.save(tmp_path / "perf.data")
    assert report_rows(path) == {"first": 1, "void Hot.run(int, long)": 2, "?": 3}
    assert by_object(path) == {"jit": 3, "anon[rwxp]": 3}
    assert "perf-4000003.map" in profctl("report", path, "--strict").stderr
    assert report_rows(path, "--perfmap", write(tmp_path / "m", "7f00 20 all\n")) == {"all": 6}


def test_kernel_frames_are_named_from_kallsyms(tmp_path):
    text = 0xFFFFFFFF81000000
    recording = two_objects()
    recording.mmap(0, 2**32 - 1, text, 0x1000, "[kernel.kallsyms]_text", offset=text, misc=1)
    recording.sample(10, 7, KERNEL, text + 0x110, text + 0x200, USER, 0x1100, 0x2000)
    symbols = [(0, "_text"), (0x100, "inner"), (0x180, "outer"), (0x200, "next"), (0x300, "_etext")]
    kallsyms = write(tmp_path / "kallsyms", "".join(f"{text + a:x} T {n}\n" for a, n in symbols))
    path = recording.save(tmp_path / "perf.data")
    (row,) = rows_of("sample", path, "--kallsyms", kallsyms)
    assert [frame["object"] for frame in row["stack"]] == ["[kernel.kallsyms]"] * 2 + ["a", "a"]
    assert [frame["function"] for frame in row["stack"][:2]] == ["inner", "outer"]


@pytest.mark.parametrize(
    ("branches", "stack"), [(1 << 11, [0x1100, 0x2200, 0x2300]), (1 << 3, [0x1100])]
)
def test_branch_records_are_a_stack_only_when_they_are_calls(tmp_path, branches, stack):
    recording = two_objects(fields=BRANCH_STACK, branches=branches)
    recording.sample(
        10, 7, 0x1100, tail=struct.pack("<7Q", 2, 0x2200, 0x1000, 0, 0x2300, 0x2000, 0)
    )
    (row,) = rows_of("sample", recording.save(tmp_path / "perf.data"))
    assert [int(frame["address"], 16) for frame in row["stack"]] == stack


def test_a_deferred_chain_is_a_warning_and_its_cookie_no_frame(tmp_path):
    recording = two_objects()
    recording.sample(10, 7, KERNEL, 0xFFFFFFFF81000010, USER_DEFERRED, 0x1100)
    path = recording.save(tmp_path / "perf.data")
    [[leaf, root]] = [row["stack"] for row in rows_of("sample", path)]
    assert (leaf["address"], root["function"]) == ("0xffffffff81000010", "[truncated]")
    assert "1 stacks lack their user frames" in profctl("report", path, "--strict", status=3).stderr


def test_lost_samples_are_a_warning_and_counted_once(tmp_path):
    recording = two_objects()
    recording.sample(10, 7, 0x1100)
    recording.aside(2, 11, 7, struct.pack("<QQ", 1, 3))
    recording.aside(13, 0, 7, struct.pack("<Q", 3))
    path = recording.save(tmp_path / "perf.data")
    result = profctl("report", path, "--no-symbolize", "--strict", status=3)
    assert "lost 3 samples (75.00%)" in result.stderr


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    path = tmp_path_factory.mktemp("program") / "unwinding"
    source = ROOT / "testdata/programs/unwinding.c"
    run(tool("gcc"), "-O2", "-g", "-Wl,--build-id=md5", "-pthread", source, "-o", path)
    return path


def test_a_build_id_must_match_and_may_be_padded(tmp_path, program):
    build_id = re.search(r"Build ID: (\w+)", run(tool("readelf"), "-n", program).stdout)[1]
    main = int(re.search(r"(\w+) T main", run(tool("nm"), program).stdout)[1], 16)
    recording = Recording()
    recording.mmap(1, 7, 0x500000, 0x10000, str(program))
    recording.sample(2, 7, 0x500000 + main)
    recording.build_id(str(program), build_id)
    assert report_rows(recording.save(tmp_path / "same.data"), "--strict") == {"main": 1}
    recording.build_id(str(program), "ab" * 20)
    path = recording.save(tmp_path / "other.data")
    assert report_rows(path) == {"?": 1}
    assert re.search(f"{build_id}.*{'ab' * 20}", profctl("report", path).stderr)


def three_samples(tmp_path):
    recording = two_objects()
    for time in (10, 11, 12):
        recording.sample(time, 7, 0x1100)
    recording.machine("x86_64")
    data = recording.save(tmp_path / "whole.data").read_bytes()
    return data, data.index(recording.records[-1])


@pytest.mark.parametrize(
    ("spoil", "total", "words"),
    [
        (lambda data, last: data[: last + 20], 2, "byte {last}: the file is cut short"),
        (lambda data, last: data[:last], 2, "byte {last}: the file is cut short"),
        (lambda data, last: data[:-3], 3, "cut short after its samples"),
        (lambda data, last: data[:48] + bytes(8) + data[56:last], 2, "header is unfinished"),
        (lambda data, last: data[:last] + bytes(8) + data[last + 8 :], 2, "size is impossible"),
        (lambda data, last: data[: last + 48] + b"\xff" + data[last + 49 :], 2, "its fields"),
    ],
)
def test_what_is_whole_is_used(tmp_path, spoil, total, words):
    data, last = three_samples(tmp_path)
    path = write(tmp_path / "perf.data", spoil(data, last))
    assert profctl_json("report", path)["total"] == total
    result = profctl("report", path, "--no-symbolize", "--strict", status=3)
    assert words.format(last=last) in result.stderr


@pytest.mark.parametrize("length", [8, 16, 103, 200, 300])
def test_nothing_usable_is_an_error(tmp_path, length):
    path = write(tmp_path / "perf.data", three_samples(tmp_path)[0][:length])
    assert re.search("perf.data: byte .* cut short", profctl("report", path, status=3).stderr)


def test_a_big_endian_file_is_refused_by_name(tmp_path):
    path = write(tmp_path / "perf.data", b"2ELIFREP" + bytes(200))
    assert "big-endian" in profctl("report", path, status=3).stderr


def expected_by_perf(recording, event):
    periods = collections.Counter()
    for line in perf_script(recording, "-G", "-F", "period,event,ip,dso").splitlines():
        period, name, _, path = line.split()
        if name.startswith(event):
            periods[path.strip("()").rsplit("/")[-1]] += int(period)
    assert periods
    return periods


@pytest.mark.parametrize(
    "flags", ["-g", "-z", "-z -m 32 --call-graph dwarf", "--buildid-mmap", "--threads"]
)
def test_real_recordings_equal_perf(tmp_path, program, flags):
    path = tmp_path / "perf.data"
    command = f"{program} calls 60 & {program} thread 60; wait"
    perf_record(path, f"-e cpu-clock:u -e page-faults:u {flags}", "sh", "-c", command)
    for event in ("cpu-clock", "page-faults"):
        assert by_object(path, "--sample-type", event) == expected_by_perf(path, event)


@pytest.mark.parametrize("flags", ["", "-z"])
def test_a_real_pipe_equals_perf(tmp_path, program, flags):
    path = tmp_path / "perf.data"
    with path.open("wb") as pipe:
        events = f"-e task-clock:u -e faults:u {flags}"
        perf_record("-", events, program, "calls", "60", stdout=pipe)
    assert by_object(path, "--sample-type", "faults") == expected_by_perf(path, "faults")
    assert by_object(path) == expected_by_perf(path, "task-clock")


@pytest.mark.parametrize("flags", ["", "-z"], ids=["by build id", "by host"])
def test_the_running_kernel_names_its_own_recording(tmp_path, flags):
    path = tmp_path / "perf.data"
    perf_record(
        path, f"-e cpu-clock:k {flags}", "dd", "if=/dev/zero", "of=/dev/null", "count=200000"
    )
    names = collections.Counter(perf_script(path, "-F", "ip,sym").split()[1::2])
    if names["[unknown]"] == names.total():
        pytest.skip("the kernel hides its samples or its symbols from this user")
    name, count = names.most_common(1)[0]
    rows = report_rows(path, *SAMPLES)
    assert name in rows or count in rows.values(), "an alias may be chosen"
    assert rows.get("?", 0) <= names["[unknown]"]


@pytest.mark.parametrize("differs", ["build id", "name", "release"])
def test_another_kernel_is_not_named_from_this_one(tmp_path, differs):
    text = 0xFFFFFFFF81000000
    recording = Recording()
    recording.mmap(0, 2**32 - 1, text, 1 << 24, "[kernel.kallsyms]_text", offset=text, misc=1)
    host = {"name": os.uname().nodename, "release": os.uname().release} | {differs: "other"}
    recording.host(host["name"], host["release"])
    if differs == "build id":
        recording.build_id("[kernel.kallsyms]", "ab" * 20)
    recording.sample(10, 7, KERNEL, text + 0x100000)
    assert report_rows(recording.save(tmp_path / "perf.data")) == {"?": 1}


def test_two_runs_merge_by_symbol(tmp_path, program):
    paths = [tmp_path / "a.data", tmp_path / "b.data"]
    for path in paths:
        perf_record(path, "-e cpu-clock:u", program, "deep", "50")
    expected = sum(perf_script(path, "-F", "ip,sym").count(" spin\n") for path in paths)
    rows = profctl_json("report", *paths, *SAMPLES)["rows"]
    assert [row["flat"] for row in rows if row["name"] == "spin"] == [expected]
