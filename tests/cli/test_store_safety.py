"""A store under kills, full disks, other processes and damage."""

import collections
import concurrent.futures
import os
import re
import resource
import shutil
from pathlib import Path

import pytest
from profiles import make_pprof
from store_format import Block, listed_blocks, manifests, read_store, reseal
from stores import add, add_stacks, blocks, make_run
from support import PROFCTL, ROOT, profctl, profctl_json, report_rows, run, tool, write

WRITES = "mkdir,write,fsync,linkat,rename,unlink"

# The command, the profiles that are there before, and those that are there after it.
CHANGES = {
    "first add": ("db add store new.pb", [], ["new"]),
    "merging add": ("db add store new.pb", [*"abc"], [*"abc", "new"]),
    "compact": ("db compact store --keep 2026-01-02", [*"abc"], [*"bc"]),
    "merge": ("db merge store other", [*"a"], ["a", "new"]),
    "remove": ("db remove store --until 2026-01-01T12:00:00Z", [*"abcd"], [*"bcd"]),
}


def traced(command, *flags):
    # The leak checker cannot work under a tracer.
    environment = os.environ | {"ASAN_OPTIONS": "exitcode=99:detect_leaks=0"}
    strace = [tool("strace"), "-o", "trace.txt", f"--trace={WRITES}", *flags]
    return run(*strace, PROFCTL, *command.split(), status=None, env=environment)


def contents():
    """The tests' own reader checks every checksum. Of two manifests it would count both."""
    if not Path("store/profctl-store").exists():
        return []
    stacks = sorted(stack for _, _, values in read_store("store") for stack in values["cpu"])
    if len(manifests("store")) == 1:
        return stacks
    return sorted(collections.Counter(report_rows("store")).elements())


def each_write(command, names):
    """Yields each system call by which the command writes, with the store as it was before."""
    Path("before").mkdir(exist_ok=True)
    for day, name in enumerate(names, 1):
        add_stacks("before/store", {name: 1}, time=f"2026-01-0{day}")
    make_pprof("new.pb", [("new", 1)])
    add("other", "new.pb")
    shutil.copytree("before", ".", dirs_exist_ok=True)
    if (result := traced(command)).returncode != 0 and "ptrace" in result.stderr.lower():
        pytest.skip("tracing is not allowed here")
    calls = collections.Counter(re.findall(r"^(\w+)\(", Path("trace.txt").read_text(), re.M))
    assert calls["rename"] >= 2 and calls["fsync"] == 2 * calls["rename"]
    for call, count in calls.items():
        for nth in range(1, count + 1):
            shutil.rmtree("store")
            shutil.copytree("before", ".", dirs_exist_ok=True)
            yield call, nth


def assert_recovers(found):
    """The next writer succeeds, and clears away what the last one left."""
    add("store", "new.pb")
    assert report_rows("store", "--strict") == collections.Counter([*found, "new"])
    assert len(os.listdir("store")) == len(listed_blocks("store")) + 3


@pytest.mark.parametrize("change", CHANGES)
def test_a_kill_at_each_write_leaves_the_old_or_the_new(change):
    command, old, new = CHANGES[change]
    outcomes = set()
    for call, nth in each_write(command, old):
        assert traced(command, f"--inject={call}:signal=KILL:when={nth}").returncode == -9
        assert (found := contents()) in (old, new), (call, nth)
        outcomes.add(found == new)
        assert_recovers(found)
    assert outcomes == {False, True}


def test_a_kill_at_each_write_labels_every_run_or_none():
    command, outcomes = "db label store --since 2026-01-01 --label k=v", set()
    for call, nth in each_write(command, [*"ab"]):
        assert traced(command, f"--inject={call}:signal=KILL:when={nth}").returncode == -9
        profiles = profctl_json("db", "list", "store", "--strict")["profiles"]
        outcomes.add(tuple(profile["labels"].get("k") for profile in profiles))
    assert outcomes == {(None, None), ("v", "v")}


def test_a_kill_at_each_write_of_a_migration_loses_nothing():
    shutil.copytree(ROOT / "testdata/formats/store-v1", "before/store")
    command, listed = "db compact store", profctl_json("db", "list", "before/store")
    for call, nth in each_write(command, []):
        if call in ("rename", "unlink"):
            assert traced(command, f"--inject={call}:signal=KILL:when={nth}").returncode == -9
            assert profctl_json("db", "list", "store", "--strict") == listed, (call, nth)
            profctl(*command.split())
            assert profctl_json("db", "list", "store", "--strict") == listed, (call, nth)


@pytest.mark.parametrize("change", ["first add", "merging add", "compact"])
def test_a_disk_that_fills_at_each_write_leaves_the_old_or_the_new(change):
    command, old, new = CHANGES[change]
    refusals = 0
    for call, nth in each_write(command, old):
        result = traced(command, f"--inject={call}:error=ENOSPC:when={nth}")
        assert (found := contents()) in (old, new), (call, nth)
        if found == old or result.returncode != 0:
            assert result.returncode == 4 and "No space left" in result.stderr, (call, nth)
        refusals += found == old
        assert_recovers(found)
    assert refusals >= 8


def test_a_block_that_is_written_in_part_does_not_count():
    add_stacks("store", {"old": 1})
    make_pprof("new.pb", [("new", 1)])

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (200, 200))

    profctl("db", "add", "store", "new.pb", preexec_fn=limit, status=4)
    assert contents() == ["old"]


def test_writers_and_readers_at_once():
    """Each addition is two profiles, so a reader would see half of one."""
    make_pprof("a.pb", [("a", 1)])
    make_pprof("b.pb", [("b", 1)])

    def work(worker):
        seen = 0
        for turn in range(6):
            add("store", "a.pb", "b.pb")
            rows = report_rows("store", "--strict")
            assert rows["a"] == rows["b"] > seen
            seen = rows["a"]
            if turn == worker:
                profctl("db", "compact", "store")

    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))
    assert contents() == ["a"] * 24 + ["b"] * 24


def test_more_blocks_than_the_soft_limit_on_open_files():
    for _ in range(7):
        add_stacks("store", {"main": 1})

    def limit():
        resource.setrlimit(resource.RLIMIT_NOFILE, (8, 256))

    assert profctl_json("report", "store", preexec_fn=limit)["total"] == 7


def flip(path, offset):
    data = bytearray(path.read_bytes())
    data[offset] ^= 0x10
    path.write_bytes(data)


@pytest.fixture
def block():
    """The second of two blocks; it has a section of each kind."""
    add_stacks("store", {"main;first": 1})
    make_pprof(f"{make_run('run', 10, 64)}/cpu.pb", [("main;second", 2, {"k": "v"})])
    add("store", "run")
    return blocks("store")[1]


def test_verify_names_the_block_and_the_section(block):
    assert "2 blocks, no damage" in profctl("db", "verify", "store").stdout
    whole = Block(block)
    assert len(whole.sections) == 12
    for section in [*whole.sections, whole.index]:
        flip(block, section.offset + section.size // 2)
        result = profctl("db", "verify", "store", status=3)
        place = f"{block}: byte {section.offset}: section '{section.kind}'"
        assert re.search(f"{place}.*: wrong checksum", result.stderr)
        assert result.stderr.count("wrong checksum") == 1
        assert place in profctl("diff", "store", "store").stderr
        block.write_bytes(whole.data)


def test_no_byte_of_the_footer_goes_unchecked(block):
    for offset in range(-48, 0, 4):
        flip(block, offset)
        assert report_rows("store") == {"first": 1}
        flip(block, offset)


def replace_in(path, old, new):
    path.write_bytes(path.read_bytes().replace(old, new))


def manifest():
    return manifests("store")[0]


MARKER = Path("store/profctl-store")
FAULTS = {
    "byte 0: wrong magic": lambda block: flip(block, 0),
    "wrong magic in the footer": lambda block: flip(block, -1),
    "wrong size: it has 100 bytes": lambda block: os.truncate(block, 100),
    "wrong size: it ends here": lambda block: os.truncate(block, 0),
    "footer: wrong checksum": lambda block: flip(block, -20),
    "the block is missing": lambda block: block.unlink(),
    "profctl-store:1: wrong magic": lambda _: flip(MARKER, 0),
    "manifest:1: wrong magic": lambda _: flip(manifest(), 0),
    "manifest:5: wrong checksum": lambda _: replace_in(manifest(), b" 1 ", b" 2 "),
    "the manifest is cut short": lambda _: os.truncate(manifest(), 50),
    "the manifest is missing": lambda _: manifest().unlink(),
    "not a profile store": lambda _: MARKER.unlink(),
}


@pytest.mark.parametrize("words", FAULTS)
def test_each_fault_has_its_message_and_is_repaired(block, words):
    FAULTS[words](block)
    assert words in profctl("db", "verify", "store", status=3).stderr
    before = {path: path.read_bytes() for path in blocks("store")}
    profctl("db", "compact", "store", status=3)
    profctl("db", "export", "store", "-o", "export", status=3)
    assert {path: path.read_bytes() for path in blocks("store")} == before
    profctl("db", "compact", "store", "--repair")
    profctl("db", "verify", "store")
    if "store" in words or "manifest" in words:
        assert report_rows("store", "--strict") == {"first": 1, "second": 2}
    else:
        assert report_rows("store", "--strict") == {"first": 1}
        assert block not in before or Path(f"{block}.damaged").read_bytes() == before[block]


@pytest.mark.parametrize("part", ["block", "store"])
def test_a_newer_version_is_refused_and_left_alone(block, part):
    if part == "block":
        reseal(block, version=3)
    else:
        replace_in(MARKER, b"profctl-store 2", b"profctl-store 3")
    for command in ("report", "db verify", "db compact", "db compact --repair"):
        result = profctl(*command.split(), "store", status=3)
        assert f"the {part} has version 3, newer than this profctl's 2" in result.stderr
    assert len(blocks("store")) == 2


def failing_repair(path, call, error):
    """The messages of a repair in which that call on `path` fails. It must change nothing."""
    before = {file: file.read_bytes() for file in Path("store").iterdir()}
    faults = ["-P", path, f"--trace={call}", f"--inject={call}:error={error}"]
    result = traced("db compact store --repair", *faults)
    assert result.returncode == (4 if error == "ENOMEM" else 3), result.stderr
    assert {file: file.read_bytes() for file in Path("store").iterdir()} == before
    return result.stderr


@pytest.mark.parametrize("beside_damage", [False, True])
@pytest.mark.parametrize("part", ["marker", "manifest"])
@pytest.mark.parametrize(
    ("call", "error"), [("openat", "EACCES"), ("openat", "ENOMEM"), ("pread64", "EIO")]
)
def test_a_manifest_that_cannot_be_read_is_not_repaired(block, call, error, part, beside_damage):
    """It may be sound, and a new one would forget its removals."""
    path = MARKER if part == "marker" else manifest()
    if beside_damage:
        write(f"store/{'f' * 16}.manifest", "damaged")
    assert f"{path}: cannot " in failing_repair(path, call, error)


def test_a_repair_drops_no_block_that_it_cannot_look_at(block):
    manifest().unlink()
    assert f"{block}: cannot " in failing_repair(block, "%%stat", "ENOMEM")


@pytest.mark.parametrize("beside_damage", [False, True])
@pytest.mark.parametrize(
    ("call", "error"), [("pread64", "EIO"), ("pread64", "EIO:when=6"), ("%%stat", "EIO")]
)
def test_a_read_error_in_a_block_is_no_damage(block, call, error, beside_damage):
    if beside_damage:
        flip(blocks("store")[0], 0)
    cause = f"{block}: cannot read: Input/output error"
    assert cause in failing_repair(block, call, error)
    faults = ["-P", block, f"--trace={call}", f"--inject={call}:error={error}"]
    result = traced("db verify store", *faults)
    assert result.returncode == 3 and cause in result.stderr
    verdict = "damage in 1 of 2" if beside_damage else "not every block could be verified"
    assert verdict in result.stderr


def test_a_newer_revision_is_read_but_not_rewritten(block):
    reseal(block, revision=1)
    assert report_rows("store", "--strict") == {"first": 1, "second": 2}
    assert "merging would lose" in profctl("db", "compact", "store", status=3).stderr


def test_a_manifest_survives_a_checkout_with_crlf(block):
    for path in (MARKER, manifest()):
        replace_in(path, b"\n", b"\r\n")
    assert report_rows("store", "--strict") == {"first": 1, "second": 2}


def test_a_query_reads_only_the_partitions_and_chunks_that_it_needs():
    """All the others are damaged, and nothing notices."""
    deep = "".join(f"s{n};" + "f;" * 99 + "f 1\n" for n in range(700))
    add("store", write("deep.folded", deep), service="api", time="2026-01-01")
    add("store", write("late.folded", "main;late 3\n"), service="api", time="2026-01-02")
    add_stacks("store", {"main;other": 5}, service="web", time="2026-01-03")
    profctl("db", "compact", "store")
    (block,) = blocks("store")
    api = Block(block).table("entries")[15].number()
    for section in Block(block).sections:
        if section.partition not in (0, api) or section.chunk == 1:
            flip(block, section.offset)
    wanted = ["--strict", "--where=service=api", "--since=2026-01-02"]
    assert report_rows("store", *wanted) == {"late": 3}
    assert f"partition {api}, chunk 1" in profctl("report", "store", *wanted[:2], status=3).stderr


def test_damage_in_an_input_is_remembered():
    make_run("run", 10, 64)
    write("run/allocations.jsonl", '{"kind":"alloc","len":1}\n{"kind":"al')
    add("store", "run")
    assert "(damaged)" in profctl("db", "list", "store").stdout
    assert "damaged" in profctl("check", "store", "--max=allocations=9", status=1).stderr
