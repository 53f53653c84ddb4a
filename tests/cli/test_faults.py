"""Each allocation and each write of each command fails in turn. The command then exits 4 and leaves
nothing half written, or it does without and gives its whole answer."""

import gzip
import lzma
import os
import re
import shutil
from pathlib import Path

import pytest
from samples import SAMPLES
from support import RELEASE, ROOT, missing, run, tool, write

# The same input gives these the same bytes.
EXACT = [
    "ingest run -o out.jsonl",
    "ingest run -o out.jsonl.gz",
    "ingest run -o out.jsonl.zst",
    "report new.pb.gz --focus parse --tree",
    "report new.pb.gz -o out.html",
    "report store --json",
    "report trace.parquet --events",
    "report trace.parquet trace.parquet --events --where pid!=1",
    "report trace.parquet",
    "report catch2.xml new.pb.gz -o out.csv",
    "report rows.jsonl.zst",
    "report utf16.folded.gz",
    "report perf.data --no-symbolize",
    "convert new.pb.gz -o out.pb.gz",
    "convert trace.parquet -o out.parquet",
    "diff old.folded new.pb.gz",
    "check run --baseline old.txt --config profctl.json -o out.md",
    "symbolize -fiCe app @main --no-cache",
    "symbolize -fiCe app-zstd @main --no-cache",
    "symbolize -fiCe app-xz @main @plt --no-cache",
    "report both.folded",
    "check criterion --baseline criterion --allow-inconclusive",
    "formats run/results.txt new.pb.gz both.folded criterion",
    "wasm --cpuprofile out.pb.gz --rewritten out.wasm guest.wasm",
    "db list store",
    "db stats store",
    "db verify store",
    "db history store BenchmarkParse",
    "db changes store",
    "db dashboard store -o out.html",
    "completion bash",
    "manual",
]
# These change a store, which must then list the runs that it did before, or those of a whole run.
STORING = [
    "db add store run --id new --time 2026-01-03",
    "db merge store other",
    "db remove store --id first",
    "db label store --id first --label a=b",
    "db compact store",
    "db compact store --repair",
    "db compact damaged --repair",
]
# These measure, so no two answers are equal.
MEASURING = [
    "record -o recorded --alloc -- true",
    "compare true true --runs 2 --threshold 1000000% --allow-inconclusive -o out.md",
    "wasm --cpuprofile out.pb.gz guest.wasm",
    "doctor",
]


def make_programs(files):
    """Builds one program for each way to compress symbols. Returns addresses in it, by name."""
    write(files / "app.c", '#include <stdio.h>\nint main(void) { return puts(""); }')
    run("gcc", "-g", "-gz", "app.c", "-o", "app", cwd=files)
    run("objcopy", "--compress-debug-sections=zstd", "app", "app-zstd", cwd=files)
    write(files / "mini.xz", lzma.compress((files / "app").read_bytes(), preset=0))
    run("objcopy", "-S", "--add-section=.gnu_debugdata=mini.xz", "app", "app-xz", cwd=files)
    labels = [line.split() for line in run("objdump", "-d", files / "app").stdout.splitlines()]
    starts = {words[1]: words[0] for words in labels if len(words) == 2}
    return {"@main": starts["<main>:"], "@plt": starts["<puts@plt>:"]}


class World:
    """A folder of inputs, which is put back as it was after each command."""

    def __init__(self, home):
        self.home, self.files = home, home / "files"
        run("gcc", "-shared", "-fPIC", ROOT / "testdata/programs/faults.c", "-o", home / "shim.so")
        for name, content in {
            "old.folded": "main;parse 3\nmain 1\n",
            "utf16.folded.gz": gzip.compress("main;parse 3\n".encode("utf-16")),
            "both.folded": "main;parse 3 4\n",
            "old.txt": "BenchmarkParse-8\t1000\t1000 ns/op\n" * 6,
            "profctl.json": '{"workloads": {"run": {}}}',
            "guest.wat": '(module (memory (export "memory") 1) (func (export "_start")))',
            "catch2.xml": (SAMPLES / "catch2-xml/report.xml").read_bytes(),
            "perf.data": (SAMPLES / "perf/perf.data").read_bytes(),
            "trace.parquet": (ROOT / "testdata/formats/trace-v1.parquet").read_bytes(),
            "run/cpu.folded": "main;parse 5\nmain;emit 2\n",
            "run/results.txt": "BenchmarkParse-8\t1000\t1001 ns/op\n" * 6,
            "run/allocations.jsonl": '{"kind":"alloc","len":8}\n',
            "run/bench.jsonl": '{"name":"a","alloc_bytes":8}\n',
        }.items():
            write(self.files / name, content)
        shutil.copytree(SAMPLES / "criterion", self.files / "criterion")
        self.addresses = make_programs(self.files)
        run(tool("wat2wasm"), "--debug-names", "guest.wat", cwd=self.files)
        for command in (
            "convert run/cpu.folded -o new.pb.gz",
            "ingest run -o rows.jsonl.zst",
            "db add store run --id first --time 2026-01-01",
            "db add store run --id second --time 2026-01-02",
            "db add other run --id third --time 2026-01-04",
            "db add damaged run --id first --time 2026-01-01",
            "db add damaged run --id second --time 2026-01-02",
        ):
            self.profctl(command, status=0)
        max((self.files / "damaged").rglob("*.block")).write_bytes(b"junk")
        self.pristine = self.contents()

    def profctl(self, command, status=None, **fault):
        words = [self.addresses.get(word, word) for word in command.split()]
        shim = {"LD_PRELOAD": self.home / "shim.so", **fault} if fault else {}
        options = {"cwd": self.files, "env": os.environ | shim, "status": status}
        return run(RELEASE, *words, **options)

    def contents(self):
        """The bytes of each file, and None for each folder."""
        found = {}
        for folder, _, names in os.walk(self.files):
            found[folder] = None
            for name in names:
                with open(f"{folder}/{name}", "rb", buffering=0) as file:
                    found[file.name] = file.read()
        return found

    def restore(self, contents):
        for path in sorted(contents.keys() - self.pristine.keys(), reverse=True):
            (os.rmdir if contents[path] is None else os.unlink)(path)
        for path, content in self.pristine.items():
            if content != contents.get(path):
                write(path, content)

    def attempt(self, command, observe, **fault):
        """(result, what `observe` makes of the files afterwards)"""
        result = self.profctl(re.sub(r"(?= -- )|$", " --threads=1", command, count=1), **fault)
        contents = self.contents()
        try:
            return result, observe(contents)
        finally:
            self.restore(contents)

    def attempts(self, command, observe):
        """Yields (what failed, result, state afterwards): first with no fault, then with each."""
        log, mark = Path("calls").resolve(), Path("failed").resolve()
        yield "nothing", *self.attempt(command, observe, CALLS_LOG=log)
        for kind in "FAIL_ALLOCATION", "FAIL_WRITE":
            failures = 0
            for number in range(1, log.read_text().count(kind) + 1):
                fault = {kind: str(number), "FAILED_MARK": mark}
                result, state = self.attempt(command, observe, **fault)
                if mark.exists():  # a measurement may make fewer calls than it did before
                    mark.unlink()
                    failures += 1
                    yield f"{kind}={number}: {result.returncode} {result.stderr}", result, state
            assert failures > 0, kind


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    if not RELEASE.exists():
        missing("build/release is not built")  # the sanitizers have an allocator of their own
    return World(tmp_path_factory.mktemp("faults"))


def has_said_why(result):
    return result.returncode == 4 and "profctl: " in result.stderr


def hold(world, command, observe, answer_of, may_remain):
    """`may_remain(state, after)` says whether a command that failed may leave that state."""

    def outcome(result, state):
        return result.returncode, answer_of(result), state

    attempts = world.attempts(command, observe)
    _, whole, after = next(attempts)
    assert whole.returncode == 0, whole.stderr
    wrong = [
        what
        for what, result, state in attempts
        if outcome(result, state) != outcome(whole, after)
        and not (has_said_why(result) and may_remain(state, after))
    ]
    assert not wrong, "\n".join(wrong)


def files_in(contents):
    return {(path, content) for path, content in contents.items() if content is not None}


def printed(result):
    return result.stdout, result.stderr.count("warning")


@pytest.mark.parametrize("command", EXACT)
def test_an_answer_is_whole_or_absent(world, command):
    before = files_in(world.pristine)
    hold(world, command, files_in, printed, lambda state, after: state in (before, after))


def test_each_file_of_an_export_is_whole_or_absent(world):
    before, command = files_in(world.pristine), "db export store -o exported"
    hold(world, command, files_in, printed, lambda state, after: before <= state <= after)


@pytest.mark.parametrize("command", STORING)
def test_a_store_is_as_before_or_as_after(world, command):
    store, known = command.split()[2], {}

    def listed_runs(contents):
        key = frozenset(contents.items())
        if key not in known:
            listing = world.profctl(f"db list {store} --json").stdout
            known[key] = world.profctl(f"db verify {store}").returncode, listing
        return known[key]

    def warnings(result):  # it also prints sizes, which vary with the time of day
        return result.stderr.count("warning")

    before = listed_runs(world.pristine)
    hold(world, command, listed_runs, warnings, lambda state, after: state in (before, after))


@pytest.mark.parametrize("command", MEASURING)
def test_a_measurement_is_whole_or_says_what_failed(world, command):
    def written(contents):
        paths = {path for path in contents.keys() - world.pristine.keys() if contents[path]}
        for path in paths:
            if path.endswith(".gz"):
                gzip.decompress(contents[path])
        return paths

    hold(world, command, written, lambda result: None, lambda paths, after: paths <= after)
