"""Names for Node.js and the JVM with no flag given, and for code that jitdump files describe."""

import os
import struct
from pathlib import Path

import pytest
from perf_support import Recording, perf_record
from recording import home, stage  # noqa: F401
from runtimes import PROGRAMS, copy, running
from support import profctl, profctl_json, report_rows, run, tool, write

# ruff: noqa: F811

HEAVY, LIGHT = "long Split.heavy(long)", "long Split.light(long)"


def check_split(heavy, light, caller, profile="run"):
    report = profctl_json("report", profile, "--top", "0")
    assert report["unresolved"] < report["total"] * 0.05
    rows = [row for row in report["rows"] if "heavy" in row["name"] or "light" in row["name"]]
    assert sorted(row["name"] for row in rows if row["cum"] > report["total"] / 200) == [
        heavy,
        light,
    ]
    cum = report_rows(profile, "--focus", caller, column="cum")
    assert cum[heavy] + cum[light] > report["total"] / 4
    assert 0.6 < cum[heavy] / (cum[heavy] + cum[light]) < 0.9


def first_words():
    return Path("run/stdout.txt").read_text().split()


def assert_nothing_left(process_id, *kept):
    assert not Path(f"/tmp/perf-{process_id}.map").exists()
    assert sorted(name for name in os.listdir() if name[0] != ".") == sorted(["run", *kept])


@pytest.mark.parametrize(
    "flags", [[], ["--no-opt", "--no-sparkplug"]], ids=["compiled", "interpreted"]
)
def test_node_needs_no_flag(stage, flags, monkeypatch):
    monkeypatch.setenv("NODE_OPTIONS", "--no-deprecation")
    stage.record("--cpu", "--", tool("node"), *flags, copy("split.js"), "0.8")
    check_split("heavy", "light", "^drive$")
    process_id, *options = first_words()
    assert options[-1] == "--no-deprecation"
    assert_nothing_left(process_id, "split.js")


def test_a_stripped_node_names_its_interpreter(stage):
    node = Path("stripped-node").resolve()
    run(tool("strip"), "-o", node, tool("node"))
    stage.record("--cpu", "--", node, "--no-opt", "--no-sparkplug", copy("split.js"), "0.8")
    flat = report_rows("run", "--focus", "^drive$")
    assert sum(flat[name] for name in flat if "BytecodeHandler:" in name) > sum(flat.values()) / 3


def test_the_timer_names_javascript_too(stage):
    stage.record("--cpu", "--timer", "--", tool("node"), copy("split.js"), "0.8")
    assert "heavy" in report_rows("run")
    assert_nothing_left(first_words()[0], "split.js")


def test_a_perf_map_that_the_user_asked_for_stays(stage):
    stage.record("--cpu", "--", tool("node"), "--perf-basic-prof", copy("split.js"), "0")
    Path(f"/tmp/perf-{first_words()[0]}.map").unlink()


def test_options_are_set_only_for_sampling_and_unless_refused(stage, monkeypatch):
    monkeypatch.delenv("NODE_OPTIONS", raising=False)
    monkeypatch.setenv("JAVA_TOOL_OPTIONS", "-Xss2m")
    for flags in ["--cpu", "--no-runtime-flags"], []:
        stage.record(
            "--force", *flags, "--", "sh", "-c", "echo ${NODE_OPTIONS-no} $JAVA_TOOL_OPTIONS"
        )
        assert first_words() == ["no", "-Xss2m"]


def test_a_running_node_without_a_map_gets_advice_and_no_older_maps_names(stage):
    with running(tool("node"), PROGRAMS / "split.js", "1000") as process:
        stale = write(f"/tmp/perf-{process.pid}.map", "0 7fffffffffff of_another_process\n")
        os.utime(stale, (1, 1))
        try:
            result = stage.record("--pid", str(process.pid), "--duration", "500ms")
        finally:
            stale.unlink()
    assert "start it with --perf-basic-prof" in result.stderr
    assert "of_another_process" not in report_rows("run", column="cum")


@pytest.fixture(scope="module")
def java(home):
    run(tool("javac"), "-J-XX:TieredStopAtLevel=1", "-d", home, PROGRAMS / "Split.java")
    return [
        tool("java"),
        "-XX:CompileCommand=quiet",
        "-XX:CompileCommand=dontinline,Split::*",
        "-cp",
        home,
    ]


@pytest.mark.parametrize(("mode", "rounds"), [("-Xmixed", "1000"), ("-Xint", "100")])
def test_java_needs_no_flag(stage, java, mode, rounds, monkeypatch):
    monkeypatch.setenv("JAVA_TOOL_OPTIONS", "-Dgreeting=hello")
    stage.record("--cpu", "--", *java, mode, "Split", rounds)
    check_split(HEAVY, LIGHT, "Split.main")
    process_id, greeting = first_words()
    assert greeting == "hello"
    assert_nothing_left(process_id)


def test_a_running_jvm_is_asked_for_its_map(stage, java):
    with running(*java, "-XX:+PreserveFramePointer", "Split", "10000000") as process:
        stage.record("--pid", str(process.pid), "--duration", "1s")
        assert process.poll() is None
    assert HEAVY in report_rows("run")
    assert_nothing_left(process.pid)


def test_a_jvm_that_jcmd_would_end_is_left_alone(stage, java):
    with running(*java, "-Xrs", "Split", "10000000") as process:
        result = stage.record("--pid", str(process.pid), "--duration", "200ms")
        assert process.poll() is None
    assert "-XX:+DumpPerfMapAtExit" in result.stderr


def test_nodes_own_jitdump_names_a_perf_recording():
    node = [tool("node"), "--perf-prof", PROGRAMS / "split.js", "0.5"]
    perf_record("perf.data", "-k mono -e cpu-clock:u -F 999", *node)
    rows = report_rows("perf.data")
    assert 0.6 < rows["heavy"] / (rows["heavy"] + rows["light"]) < 0.9


def dump_record(kind, time, body):
    return struct.pack("<IIQ", kind, 16 + len(body), time) + body


def load(time, start, index, name):
    body = struct.pack("<IIQQQQ", 7, 7, start, start, 0x100, index) + name.encode() + b"\0"
    return dump_record(0, time, body + bytes(0x100))


def moving_code(is_monotonic, more_samples=()):
    """`first` moves away at time 20, and `second` takes its place at 30."""
    header = struct.pack("<6IQQ", 0x4A695444, 1, 40, 62, 0, 7, 0, 0)
    move = dump_record(1, 20, struct.pack("<IIQQQQQ", 7, 7, 0x6000, 0x5000, 0x6000, 0x100, 1))
    entries = [(0x5000, 4, b"a.c"), (0x5008, 5, b"\xff"), (0x5020, 6, b"\xff")]
    lines = struct.pack("<QQ", 0x5000, len(entries))
    lines += b"".join(struct.pack("<QII", at, line, 0) + file + b"\0" for at, line, file in entries)
    dump = header + dump_record(2, 9, lines) + load(10, 0x5000, 1, "first")
    dump += move + load(30, 0x5000, 2, "second")
    recording = Recording()
    if is_monotonic:
        attr = bytearray(recording.attrs[0])
        attr[43] |= 2  # use_clockid
        attr[92] = 1  # CLOCK_MONOTONIC
        recording.attrs[0] = bytes(attr)
    recording.mmap(1, 7, 0x1000, 0x1000, "/gone/jit-7.dump")
    recording.mmap(2, 7, 0x5000, 0x2000, "//anon")
    for time, address in (15, 0x5010), (25, 0x6010), (35, 0x5010), (36, 0x5010), (37, 0x5010):
        recording.sample(time, 7, address)
    for time, *chain in more_samples:
        recording.sample(time, 7, *chain)
    recording.save(Path("perf.data"))
    return write("jit-7.dump", dump)


def test_code_that_moved_has_the_name_of_its_time():
    moving_code(is_monotonic=True)
    assert report_rows("perf.data", "--sample-type", "samples") == {"first": 2, "second": 3}
    assert "first a.c:5" in profctl("report", "perf.data", "--by", "line").stdout


def test_replaced_code_is_named_as_a_caller_and_between_native_samples():
    native, caller = 0x1010, 0x5011
    samples = (16, native), (17, native, caller), (38, native), (39, native, caller)
    moving_code(is_monotonic=True, more_samples=samples)
    rows = report_rows("perf.data", "--sample-type", "samples", column="cum")
    assert (rows["first"], rows["second"]) == (3, 4)


def test_without_a_common_clock_replaced_code_is_not_guessed():
    moving_code(is_monotonic=False)
    assert report_rows("perf.data", "--sample-type", "samples") == {"first": 1, "?": 4}
    assert "perf record -k mono" in profctl("report", "perf.data").stderr


def test_a_cut_or_absent_jitdump_gets_a_warning():
    dump = moving_code(is_monotonic=True)
    write(dump, dump.read_bytes()[:-300])
    assert "cut short" in profctl("report", "perf.data", "--strict", status=3).stderr
    dump.unlink()
    assert "jit-7.dump" in profctl("report", "perf.data", "--strict", status=3).stderr
