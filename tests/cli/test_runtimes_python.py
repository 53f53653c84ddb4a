"""CPython's frames in a recording: each version, each way to record, and what must not happen."""

import collections
import platform
import shutil
from pathlib import Path

import pytest
from perf_support import rows_of
from recording import each_user, home, stage  # noqa: F401
from runtimes import PROGRAMS, copy, running
from support import ROOT, TOOLS, missing, profctl, report_rows, run, tool, write

# ruff: noqa: F811

DEBIAN = "/usr/bin/python3"
VERSIONS = ["3.11", "3.12", "3.13", "3.14"]
UNREAD = "[unread Python frames]"


def prefix_of(version):
    prefix = TOOLS / f"python-{version}"
    return prefix if (prefix / "bin/python3").exists() else missing(f"{prefix} is not installed")


def python_of(build):
    """Debian's is stripped and static; conda-forge's is static, and has a shared library too."""
    if build == "debian":
        return DEBIAN
    version, _, linking = build.partition("-")
    prefix = prefix_of(version)
    if not linking:
        return prefix / "bin/python3"
    flags = [f"-L{prefix}/lib", f"-Wl,-rpath,{prefix}/lib", f"-lpython{version}"]
    run(tool("gcc"), PROGRAMS / "embed.c", *flags, "-o", "embed")
    return "./embed"


def build_spinner(stage):
    if not (stage.home / "spinner.so").exists():
        headers = run(DEBIAN, "-c", "import sysconfig as s; print(s.get_path('include'))").stdout
        flags = ["-O2", "-shared", "-fPIC", f"-I{headers.strip()}"]
        run(tool("gcc"), *flags, PROGRAMS / "spinner.c", "-o", stage.home / "spinner.so")
    write("spinner.so", (stage.home / "spinner.so").read_bytes())


def stacks_of(path, value, *flags):
    """{(frame, ...) from the root: sum}. A frame is (function, line)."""
    sums = collections.Counter()
    for row in rows_of("sample", path, *flags):
        frames = ((frame.get("function", "?"), frame.get("line")) for frame in row["stack"])
        sums[tuple(frames)[::-1]] += row["values"][value]
    return sums


def line_of(path, text):
    (number,) = (i for i, line in enumerate(Path(path).read_text().splitlines(), 1) if text in line)
    return number


def check_split(tolerance=0.05):
    """Against the split that the script measured, and the only calls that it can make."""
    python = ["split", "split.main", "call_back", "split.called_back", "split.in_python"]
    extension = ["split", "split.main", "split.in_extension", "spin", "churn_in_c"]
    calls = {
        ("split.main", "call_back"): line_of("split.py", "spinner.call_back"),
        ("split.main", "split.in_extension"): line_of("split.py", "in_extension(c_rounds)"),
        ("split.in_extension", "spin"): line_of("split.py", "spinner.spin"),
    }
    counts = collections.Counter()
    for stack, count in stacks_of("run/cpu.pb.gz", "samples").items():
        frames = [frame for frame in stack if frame[0] in {UNREAD, *python, *extension}]
        names = [name for name, _ in frames]
        lines_fit = all(
            calls.get((caller, callee), line) == line
            for (caller, line), callee in zip(frames, names[1:], strict=False)
        )
        if UNREAD in names:
            counts["unread"] += count
        elif not lines_fit or names not in (python[: len(names)], extension[: len(names)]):
            counts["impossible"] += count
        elif len(names) > 2:
            counts["python" if names[2] == "call_back" else "extension"] += count
    named = counts["python"] + counts["extension"]
    measured = float(Path("run/stdout.txt").read_text())
    assert abs(measured - 0.75) < 0.02
    assert abs(counts["python"] / named - measured) < tolerance, counts
    assert counts["impossible"] < named / 100, counts
    assert counts["unread"] < named / 2, counts


@pytest.mark.parametrize("version", VERSIONS)
def test_each_table_of_offsets_equals_its_headers(version):
    headers = prefix_of(version) / f"include/python{version}"
    flags = [f"-I{headers}", f"-I{headers}/internal", f"-I{ROOT}/src", f"-I{ROOT}/include", "-w"]
    run(tool("gcc"), *flags, PROGRAMS / "layout.c", "-o", "layout")
    *differences, count = run("./layout").stdout.splitlines()
    assert differences == []
    assert int(count.split()[0]) > 20


@pytest.mark.parametrize("build", ["debian", "3.12", "3.13-shared", "3.14"])
def test_a_known_split_shows_with_each_call_in_its_place(stage, build, monkeypatch):
    build_spinner(stage)
    if build.endswith("shared"):
        monkeypatch.setenv("PYTHONHOME", str(prefix_of("3.13")))
    # 2,000 samples put five points at five standard deviations.
    flags = ["--cpu", "-F", "2500", "--no-samples"]
    stage.record(*flags, "--", python_of(build), copy("split.py"), "0.8")
    check_split()


def test_the_timer_shows_python_frames_too(stage):
    build_spinner(stage)
    stage.record("--cpu", "--timer", "--", DEBIAN, copy("split.py"), "1")
    check_split(tolerance=0.22)  # a kernel that ticks at 100 Hz gives 100 samples


def test_views_fold_the_interpreter_unless_asked(stage):
    stage.record("--cpu", "--", DEBIAN, write("a.py", "for i in range(3000000): pass\n"))
    folded, native = (report_rows("run", *flags, column="cum") for flags in ([], ["--native"]))
    assert native["_PyEval_EvalFrameDefault"] >= native["a"] == folded["a"]
    assert folded.get("_PyEval_EvalFrameDefault", 0) < folded["a"] / 4
    for search in "--focus", "--ignore", "--peek":
        assert "--native" in profctl("report", "run", search, "_PyEval").stderr
    assert "--native" not in profctl("report", "run", "--native", "--focus", "_PyEval").stderr


def test_threads_and_children_are_followed_as_they_run_and_wait(each_user):
    each_user.record("--cpu", "--wall", "--", DEBIAN, copy("family.py"))
    cpu = report_rows("run/cpu.pb.gz", column="cum")
    wall = report_rows("run/wall.pb.gz", "--where", "state=waiting", column="cum")
    for name in "in_thread", "in_fork", "in_subprocess":
        assert 0.04e9 < cpu[f"family.{name}"] < 0.3e9
    for name in "doze_in_thread", "doze_in_fork":
        assert wall[f"family.{name}"] > 0.3e9
        assert cpu.get(f"family.{name}", 0) < 0.02e9


def test_a_running_python_is_attached_to(stage):
    script = """\
import threading, time
def doze():
    print(flush=True)
    time.sleep(1000)
def spin():
    while True: sum(range(1000))
threading.Thread(target=doze).start()
spin()
"""
    with running(python_of("3.12"), write("app.py", script)) as process:
        stage.record("--cpu", "--wall", "--pid", str(process.pid), "--duration", "1s")
    cpu = report_rows("run/cpu.pb.gz", column="cum")
    assert cpu["app.spin"] > max(cpu.values()) / 2
    assert report_rows("run/wall.pb.gz", column="cum")["app.doze"] > 0.5e9


def test_a_python_that_was_upgraded_as_it_ran_is_still_read(stage):
    shutil.copy(DEBIAN, "python3")
    script = write("app.py", "print(flush=True)\nwhile True: pass\n")
    with running("./python3", script) as process:
        Path("python3").unlink()
        shutil.copy("/bin/true", "python3")
        stage.record("--pid", str(process.pid), "--duration", "500ms")
    assert "app" in report_rows("run")


def test_code_that_takes_the_address_of_freed_code_has_its_own_name(stage):
    script = """\
import time
while time.process_time() < 0.4:
    for name in "even", "odd":
        scope = {}
        exec(compile(f"def {name}():\\n for _ in range(3000): pass", f"{name}.py", "exec"), scope)
        if name == "even":
            scope.pop(name)()
        else:
            scope.pop(name)()  # the second
"""
    stage.record("--cpu", "--", python_of("3.14"), write("app.py", script))
    calls = collections.Counter()
    for stack, count in stacks_of("run/cpu.pb.gz", "samples").items():
        callees = [name for name, _ in stack if name.startswith(("even.", "odd."))]
        if callees:
            calls[dict(stack)["app"], *callees] += count
    assert set(calls) == {(7, "even.even"), (9, "odd.odd")}


def test_a_program_that_replaces_python_gets_no_python_frames(stage):
    source = "int main(void) { for (volatile long i = 0; i < 100000000; i++) {} }"
    run(tool("gcc"), "-no-pie", "-static", write("loop.c", source), "-o", "loop")
    stage.record("--cpu", "--", DEBIAN, "-c", "import os; os.execv('loop', ['loop'])")
    rows = report_rows("run", "--focus", "^main$", column="cum")
    assert "main" in rows and UNREAD not in rows


@pytest.mark.parametrize("build", VERSIONS)
def test_malloc_is_charged_to_the_python_line(stage, build):
    script = """\
import threading
def größe():
    return bytearray(1_000_000)
def work():
    kept = [größe() for _ in range(3)]
    kept.append(bytearray(5_000_000))
threading.Thread(target=work).start()
"""
    result = stage.record("--alloc", "--", python_of(build), write("app.py", script))
    assert "mimalloc" not in result.stderr
    by_line = collections.Counter()
    for stack, size in stacks_of("run/heap.pb.gz", "alloc_space").items():
        ours = [frame for frame in stack if frame[0].startswith("app.")]
        by_line[tuple(frame for frame in ours if "<listcomp>" not in frame[0])] += size
    assert 3_000_000 <= by_line[("app.work", 5), ("app.größe", 3)] < 3_001_000
    assert 5_000_000 <= by_line[(("app.work", 6),)] < 5_001_000


def test_daemon_threads_may_allocate_while_python_ends(stage):
    script = """\
import threading, time, zlib
def work():
    while True: zlib.compress(bytes(6000))
for _ in range(4): threading.Thread(target=work, daemon=True).start()
time.sleep(0.05)
"""
    stage.record("--alloc", "--runs", "3", "--", DEBIAN, write("app.py", script))
    assert "app.work" in report_rows("run/heap.pb.gz", "--sample-type", "alloc_space", column="cum")


@pytest.mark.parametrize("capture", ["--cpu", "--alloc"])
def test_another_version_gets_a_note(stage, capture):
    source = """\
#include <unistd.h>
char _PyRuntime[4096];
void *PyCode_Type[2] = {0, PyCode_Type};
const unsigned long Py_Version = 0x036300f0;
int main(void) { return usleep(500000); }
"""
    run(tool("gcc"), "-rdynamic", write("future.c", source), "-o", "future")
    notes = stage.record(capture, "--", "./future").stderr
    assert "version 3.99" in notes and "3.11 to 3.14" in notes


def test_a_32_bit_python_gets_a_note(stage):
    if platform.machine() != "x86_64":
        pytest.skip("only x86-64 is sure to run 32-bit programs")
    source = """\
char _PyRuntime[4096];
void _start(void) {
    int pause[] = {0, 500000000};
    __asm__ volatile("int $0x80" : : "a"(162), "b"(pause), "c"(0) : "memory"); /* nanosleep */
    __asm__ volatile("int $0x80" : : "a"(1), "b"(0)); /* exit */
}
"""
    flags = ["-m32", "-nostdlib", "-static-pie", "-Wl,--export-dynamic"]
    run(tool("gcc"), *flags, write("narrow.c", source), "-o", "narrow")
    assert "is CPython, but it is a 32-bit build" in stage.record("--cpu", "--", "./narrow").stderr


def test_a_python_that_dlopen_brings_gets_a_note_whose_remedy_works(stage):
    source = """\
#include <dlfcn.h>
int main(int count, char **words) {
    int (*start)(int, char **) = dlsym(dlopen(words[1], RTLD_NOW | RTLD_GLOBAL), "Py_BytesMain");
    words[1] = words[0];
    return start(count - 1, words + 1);
}
"""
    run(tool("gcc"), write("late.c", source), "-o", "late")
    library = prefix_of("3.13") / "lib/libpython3.13.so"
    script = write("app.py", "bytearray(1000000)\n")
    record = ["--force", "--no-samples", "--alloc", "--", "env", f"PYTHONHOME={prefix_of('3.13')}"]
    assert "with dlopen" in stage.record(*record, "./late", library, "-S", script).stderr
    preload = ["sh", "-c", f'LD_PRELOAD="$LD_PRELOAD:{library}" exec ./late {library} -S {script}']
    assert "with dlopen" not in stage.record(*record, *preload).stderr
    assert report_rows("run/heap.pb.gz", column="cum")["app"] >= 1000000


@pytest.mark.parametrize("allocator", ["", "malloc"])
def test_pools_that_hide_small_objects_get_a_note(stage, allocator):
    command = ["env", f"PYTHONMALLOC={allocator}", DEBIAN, "-S", "-c", "pass"]
    notes = stage.record("--alloc", "--no-samples", "--", *command).stderr
    assert ("set PYTHONMALLOC=malloc" in notes) == (allocator != "malloc")
