"""A guest behaves as it would unprofiled, and its profiles are written however it ends."""

import contextlib
import json
import os
import re
import signal
import socket
import subprocess
import urllib.error
import urllib.request
from pathlib import Path

import pytest
from guests import BOTH, flat, guest, names, only, profiles, read_samples, through
from support import PROFCTL, TOOLS, pprof, profctl, report_rows, write


@pytest.fixture
def errands():
    return guest("errands.c")


@contextlib.contextmanager
def started(*arguments):
    """A run whose guest has said that it is ready, in a process group as at a terminal."""
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    command = [PROFCTL, "wasm", *arguments]
    with subprocess.Popen(command, text=True, start_new_session=True, **pipes) as process:
        try:
            assert process.stdout.readline() == "ready\n"
            yield process
        finally:
            process.kill()


def test_arguments_environment_and_streams(errands, monkeypatch):
    monkeypatch.setenv("PASSED", "on")
    text = "".join(f"line {number}\n" for number in range(40000))  # more than a pipe holds
    flags = ["--env", "A=b=c d", "--env=PASSED", "--env=ABSENT"]
    result = profctl("wasm", *BOTH, *flags, errands, "echo", "--help", "", "ü x", stdin=text)
    words = ["guest.wasm", "echo", "--help", "", "ü x"]
    assert result.stdout == "".join(f"argument {word}\n" for word in words) + text
    assert result.stderr == "variable A=b=c d\nvariable PASSED=on\n"


def test_the_standard_streams_stay_blocking(errands):
    """Go asks otherwise as it starts, and would then fail on a pipe that is empty or full."""
    ends = os.pipe()
    command = [PROFCTL, "wasm", "-q", errands, "unblock"]
    subprocess.run(command, stdin=ends[0], stdout=ends[1], check=True)
    assert all(os.get_blocking(end) for end in ends)
    for end in ends:
        os.close(end)


def test_json_has_standard_output_to_itself(errands):
    result = profctl("wasm", "--json", "--cpuprofile=cpu.out", errands, "fibonacci", 10)
    assert json.loads(result.stdout) == {"status": 0, "cpuprofile": "cpu.out"}
    assert result.stderr == "55\n"


@pytest.mark.parametrize("status", [0, 1, 3, 90, 255])
def test_exit_status(errands, status):
    assert profctl("wasm", *BOTH, errands, "exit", status, status=status).stderr == ""
    assert report_rows("cpu.pb.gz", "--sample-type=samples")["main"] == 1


def test_wzprof_command_lines_and_mounts(errands):
    write("in/a.txt", "carried")
    Path("out").mkdir()
    flags = ["-sample", "0.05", "-inuse=false", "-cpuprofile=cpu", "-mount", "in:/in,out:/o:rw"]
    profctl("wasm", *flags, errands, "copy", "/in/a.txt", "/o/b.txt")
    assert Path("out/b.txt").read_text() == "carried"
    assert flat(read_samples("cpu"))["fputc"] == len("carried")


@pytest.mark.parametrize(
    "flag, status, words",
    [
        ("--mount=.:/data:ro", 2, "cannot enforce a read-only mount"),
        ("--mount=.:/data:xy", 2, "is not HOST:GUEST"),
        ("--mount=absent:/data", 3, "absent: no such directory"),
        ("--sample=2", 2, "not a rate"),
        ("-host", 2, "only the guest"),
        ("--pprof-addr=localhost", 2, "not an address"),
        ("--cpuprofile=absent/cpu.pb.gz", 4, "absent/cpu.pb.gz"),
        ("--cpuprofile=same --memprofile=same", 2, "the same file"),
        ("--cpuprofile=- --json", 2, "needs standard output"),
        ("--env=A=\udcff", 2, "is not UTF-8"),
    ],
)
def test_mistakes_are_found_before_the_guest_runs(errands, flag, status, words):
    result = profctl("wasm", *flag.split(), errands, "echo", status=status)
    assert words in result.stderr and result.stdout == ""


def test_the_module_is_never_overwritten(errands):
    module = write("app.wasm", errands.read_bytes())
    assert "is the module" in profctl("wasm", "--memprofile=./app.wasm", module, status=2).stderr
    assert module.read_bytes() == errands.read_bytes()


def test_a_profile_has_standard_output_to_itself(errands):
    with open("piped", "wb") as piped:
        result = profctl("wasm", "--cpuprofile=-", errands, "fibonacci", 10, stdout=piped)
    assert result.stderr == "55\n" and flat(read_samples("piped"))["fibonacci"] == 177


def test_a_trap_still_writes_the_profiles(errands):
    assert "trapped: unreachable" in profctl("wasm", *BOTH, errands, "trap", status=134).stderr
    from_main = [s for s in read_samples("mem.pb.gz") if names(s.stack[:2]) == ["malloc", "main"]]
    assert only(from_main).values == [1, 77]


def test_deep_recursion_runs_and_an_overflow_still_writes_the_profiles(errands):
    result = profctl("wasm", *BOTH, errands, "descend", 100_000)
    assert "recursion was folded" in result.stderr
    assert report_rows("cpu.pb.gz", "--sample-type=samples")["descend"] == 100_001
    result = profctl("wasm", *BOTH, errands, "descend", 2_000_000_000, status=134)
    assert "trapped: stack overflow" in result.stderr
    assert report_rows("cpu.pb.gz", "--sample-type=samples")["descend"] > 100_001


def test_tree_recursion_is_folded_and_stays_exact(errands):
    assert profctl("wasm", *BOTH, errands, "fibonacci", 25).stdout == "75025\n"
    assert report_rows("cpu.pb.gz", "--sample-type=samples")["fibonacci"] == 2 * 121393 - 1


@pytest.mark.parametrize(
    "errand, send, number",
    [
        ("block", os.killpg, signal.SIGINT),
        ("serve", os.killpg, signal.SIGINT),
        ("serve", os.kill, signal.SIGTERM),
    ],
)
def test_a_signal_still_writes_the_profiles(errands, errand, send, number):
    with started(*BOTH, errands, errand) as process:
        send(process.pid, number)
        assert process.wait(120) == 128 + number
    assert flat(read_samples("cpu.pb.gz"))["announce"] == 1
    assert Path("mem.pb.gz").exists()


def test_waiting_counts_only_with_iowait(errands):
    def nanoseconds(function):
        return sum(sample.values[1] for sample in through(read_samples("cpu.pb.gz"), function))

    profctl("wasm", *BOTH, errands, "rest")
    assert nanoseconds("spin") > 0
    assert sum(s.values[1] for s in through(read_samples("cpu.pb.gz"), "poll_oneoff")) == 0
    profctl("wasm", *BOTH, "--iowait", errands, "rest")
    assert nanoseconds("nap") > 0 and nanoseconds("poll_oneoff") > 0


def test_a_sleep_until_a_deadline_ends_there(errands):
    assert profctl("wasm", *BOTH, errands, "deadline", timeout=60).stdout == "1 1\n"


def test_many_calls_to_the_host_while_the_memory_grows(errands):
    """Each call must see the memory as it is by then."""
    assert profctl("wasm", *BOTH, "--inuse", errands, "grow", 11000).stdout == "x" * 11000
    assert report_rows("mem.pb.gz", column="cum")["main"] == 11000 * 4000


def test_each_allocator_counts_once_and_frees_are_followed(errands):
    _, memory = profiles("--inuse", errands, "allocate")
    samples = through(memory, "use_each_allocator")
    assert sorted((*names(sample.stack[:2]), sample.values) for sample in samples) == [
        ("aligned_alloc", "use_each_allocator", [1, 128, 0, 0]),
        ("calloc", "use_each_allocator", [1, 21, 1, 21]),
        ("malloc", "use_each_allocator", [1, 100, 0, 0]),
        ("posix_memalign", "use_each_allocator", [1, 55, 1, 55]),
        ("realloc", "use_each_allocator", [1, 100000, 1, 100000]),
    ]


def test_go_tool_pprof_fetches_profiles_of_the_running_guest(errands, monkeypatch):
    monkeypatch.setenv("PPROF_TMPDIR", os.getcwd())
    with started("--pprof-addr=:0", "--inuse", errands, "serve") as process:
        url = re.search(r"http://127\.0\.0\.1:\d+/debug/pprof/", process.stderr.readline())[0]
        window = flat(read_samples(url + "profile?seconds=2"), 1)
        assert window["spin"] > 0 and "use_each_allocator" not in window
        assert flat(read_samples(url + "allocs"), 1)["realloc"] == 100000
        assert "Type: alloc_space" in pprof("-top", url + "allocs")
        assert "Type: inuse_space" in pprof("-top", url + "heap")
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        for path, code in [("goroutine", 404), ("profile?seconds=soon", 400)]:
            with pytest.raises(urllib.error.HTTPError) as refusal:
                direct.open(url + path)
            assert refusal.value.code == code


def test_a_port_in_use_is_an_error(errands):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        address = f"localhost:{taken.getsockname()[1]}"
        result = profctl("wasm", "--pprof-addr", address, errands, "echo", status=3)
    assert "cannot serve profiles" in result.stderr and "in use" in result.stderr
    assert result.stdout == ""


def test_without_node_the_message_says_what_to_install(errands):
    result = profctl("wasm", *BOTH, errands, status=3, env=os.environ | {"PATH": os.getcwd()})
    assert "node was not found" in result.stderr and "apt install nodejs" in result.stderr


def test_an_old_node_is_named(errands, monkeypatch):
    write("old.js", 'Object.defineProperty(process.versions, "node", {value: "16.20.2"});')
    monkeypatch.setenv("NODE_OPTIONS", "--require ./old.js")
    assert "is too old; install" in profctl("wasm", *BOTH, errands, status=3).stderr


def test_debians_own_node(errands, monkeypatch):
    root = Path("/") if Path("/usr/share/nodejs/@types/node").exists() else TOOLS / "debian-node"
    if not root.exists():
        pytest.skip("Debian's Node.js is absent; scripts/debian-node unpacks it")
    [library] = root.glob("usr/lib/*/libnode.so.*")
    monkeypatch.setenv("LD_LIBRARY_PATH", str(library.parent))
    monkeypatch.setenv("PROFCTL_NODE", str(root / "usr/bin/node"))
    profctl("wasm", *BOTH, guest("features.wat"), status=60)
    assert report_rows("cpu.pb.gz", "--sample-type=samples")["odd"] == 5_000_000
    assert profctl("wasm", *BOTH, errands, "echo", stdin="text").stdout.endswith("echo\ntext")
    profctl("wasm", *BOTH, errands, "descend", 100_000)
    profctl("wasm", *BOTH, errands, "trap", status=134)
    assert report_rows("mem.pb.gz")["malloc"] >= 77


def test_tinygos_allocator_counts_and_a_note_says_how_to_see_its_callers():
    result = profctl("wasm", "--inuse", "--memprofile", "mem.pb.gz", guest("collected.c", "-g0"))
    assert "--inuse is left out" in result.stderr
    assert report_rows("mem.pb.gz")["runtime.alloc"] == 120
    pattern = re.search(r"--hide '(.*)'", profctl("report", "mem.pb.gz").stderr)[1]
    callers = report_rows("mem.pb.gz", "--hide", pattern)
    assert [name for name, value in callers.items() if value == 120 and "main" in name]


def test_wzprofs_version_flag_needs_no_module():
    assert profctl("wasm", "-version").stdout == profctl("--version").stdout
    assert "too few operands" in profctl("wasm", status=2).stderr
