"""Facts about real profiles, as pprof, google-pprof and heaptrack_print state them."""

import bisect
import gzip
import json
import re
import struct

import pytest
from profiles import make_pprof, message
from support import SAVED_AS, pprof, profctl, profctl_json, read_jsonl, report_rows, shared, write

# file: default type, total, top function, its flat value
PPROF_FACTS = {
    "go-heap-symdb.pb.gz": (
        "inuse_space",
        1602645059,
        "github.com/pyroscope-io/pyroscope/pkg/storage/tree.newNode",
        480277120,
    ),
    "go-heap-loki.pb.gz": (
        "alloc_space",
        2180208886994,
        "google.golang.org/grpc.(*parser).recvMsg",
        119188960696,
    ),
    "go-cpu-uncompressed.pb": ("cpu", 500000000, "runtime.memclrNoHeapPointers", 40000000),
    "go-cpu-labels.pb.gz": ("cpu", 8730000000, "main.work", 7910000000),
    "go-cpu-spans.pb.gz": ("cpu", 1320000000, "runtime.memmove", 820000000),
    "go-cpu-large.pb.gz": ("cpu", 240290000000, "time.Now", 205170000000),
    "go-goroutine.pb.gz": ("goroutine", 10, "runtime.gopark", 8),
    "go-block.pb.gz": ("delay", 22674240703, "runtime.selectgo", 11973270803),
    "dotnet-labels.pb": ("lock_time", 0, None, 0),
    "java-cpu.pb.gz": ("cpu", 5020648123, "java/io/UnixFileSystem.getNameMax0", 887742658),
    "rust-cpu.pb.gz": (
        "cpu",
        11960000000,
        "libunwind.rs:93 - backtrace::backtrace::libunwind::trace",
        11960000000,
    ),
    "python-cpu.pb.gz": (
        "samples",
        234084,
        "lib/utility/utility.py:-1 - find_nearest_vehicle",
        125945,
    ),
    "nodejs-wall.pb.gz": ("wall", 39670000, ":(idle):0", 15580000),
    "cpp-legacy-gperftools.cpu": ("cpu", 7120000000, "?", 7080000000),
}


def summary(*arguments):
    report = profctl_json("report", *arguments, "--top", "1")
    top = report["rows"][0] if report["rows"] else {"name": None, "flat": 0}
    return report["sample_type"], report["total"], top["name"], top["flat"]


@pytest.mark.parametrize("name", PPROF_FACTS)
def test_pprof_facts(name):
    assert summary(shared(f"pprof/{name}")) == PPROF_FACTS[name]


@pytest.mark.parametrize(
    "path, facts",
    [
        (
            "pprof/dotnet-labels.pb",
            ("cpu", 9093000000, "WebApplication1.Controllers!CpuController.fib", 3956000000),
        ),
        ("corpus/go/cpu.pb.gz", ("samples", 62, "example.com/textkit.Hash", 16)),
        ("corpus/go/mem.pb.gz", ("alloc_objects", 11440, "example.com/textkit.Concat", 10808)),
        ("corpus/perf/wordfreq.folded", ("samples", 290, "checksum", 138)),
        ("corpus/node/app.cpuprofile", ("samples", 149, "fib", 70)),
        ("corpus/heaptrack/wordfreq.folded", ("samples", 4012, "add_word (wordfreq.c)", 2000)),
        ("corpus/heaptrack/wordfreq.zst", ("alloc_objects", 4012, "add_word", 2000)),
    ],
)
def test_corpus_facts(path, facts):
    assert summary(shared(path), "--sample-type", facts[0]) == facts


def raw_without_ids(path):
    """`pprof -raw`, with each id replaced by what it stands for."""
    head, rest = pprof("-raw", path).split("\nLocations\n")
    located, mapped = rest.split("Mappings\n")
    mappings = dict(re.findall(r"^(\d+): (.*)$", mapped, re.M))
    located = re.sub(r" M=(\d+) ", lambda m: f" M={mappings[m[1]]} ", located)
    parts = re.split(r"^ *(\d+): (?=0x)", located, flags=re.M)
    locations = dict(zip(parts[1::2], parts[2::2], strict=True))
    lines = []
    for line in head.splitlines():
        sample = re.fullmatch(r"([-\d ]+): ([\d ]*)", line)
        lines.append((sample[1], [locations[i] for i in sample[2].split()]) if sample else line)
    return lines, list(locations.values()), list(mappings.values())


@pytest.mark.parametrize("name", [name for name in PPROF_FACTS if ".pb" in name])
def test_a_round_trip_changes_nothing_but_ids(name):
    profctl("convert", shared(f"pprof/{name}"), "--no-symbolize", "-o", "copy.pb.gz")
    assert raw_without_ids("copy.pb.gz") == raw_without_ids(shared(f"pprof/{name}"))


def test_labels_survive_structured_jsonl():
    original = shared("pprof/go-cpu-labels.pb.gz")
    profctl("convert", original, "-o", "copy.jsonl")
    profctl("convert", "copy.jsonl", "-o", "copy.pb.gz")
    assert pprof("-traces", "copy.pb.gz") == pprof("-traces", original)


def test_a_cut_pprof_names_the_byte():
    plain = gzip.decompress(shared("pprof/go-block.pb.gz").read_bytes())
    for length in (len(plain) // 2, len(plain) - 1):
        assert re.search(
            r"cut: byte \d+: .*cut short",
            profctl("report", write("cut", plain[:length]), status=3).stderr,
        )


def test_gperftools_cpu_against_nm():
    path = shared("corpus/gperftools/wordfreq.cpu.prof")
    profctl("convert", path, "-o", "out.jsonl")
    header, *samples = (line["row"] for line in read_jsonl("out.jsonl"))
    assert header["period"] == 4_000_000
    program = header["mappings"][0]
    symbols = [
        line.split() for line in shared("corpus/perf/wordfreq.nm.txt").read_text().splitlines()
    ]
    starts = [int(symbol[0], 16) for symbol in symbols]
    counts = {}
    for sample in samples:
        leaf = sample["stack"][0]
        address = int(leaf["address"], 16) - int(program["start"], 16) + int(program["offset"], 16)
        name = (
            symbols[bisect.bisect(starts, address) - 1][-1] if leaf["object"] == "wordfreq" else ""
        )
        counts[name] = counts.get(name, 0) + sample["values"]["samples"]
    assert (sum(counts.values()), counts["checksum"]) == (127, 57)


@pytest.mark.parametrize("layout", ["<Q", ">Q", "<I", ">I"])
def test_gperftools_cpu_of_other_machines(layout):
    words = [0, 3, 0, 10000, 0, 5, 2, 0x1010, 0x1020, 0, 1, 0]
    data = b"".join(struct.pack(layout, word) for word in words) + b"1000-2000 rwxp 0 00:00 0\n"
    assert summary(write("cpu.prof", data), "--strict")[:2] == ("cpu", 50_000_000)


def metrics(path):
    profctl("ingest", path)
    rows = [line["row"] for line in read_jsonl("structured.jsonl") if line["kind"] == "allocations"]
    return {row["metric"]: row["value"] for row in rows}


def test_heap_recordings_give_the_metrics_that_they_hold():
    heap = shared("corpus/gperftools/wordfreq.0001.heap")
    assert metrics(heap) == {
        "allocations": 4011,
        "frees": 10,
        "allocated_bytes": 125056,
        "leaked_bytes": 84096,
    }
    assert summary(heap, "--sample-type", "inuse_objects")[1] == 4001
    for name in ("wordfreq.zst", "wordfreq.txt"):
        assert metrics(shared(f"corpus/heaptrack/{name}")) == {
            "allocations": 4012,
            "frees": 11,
            "allocated_bytes": 197760,
            "peak_live_bytes": 156800,
            "leaked_bytes": 84096,
        }


def test_heaptrack_charges_the_caller_of_operator_new():
    names = ["app", "main", "operator new[](unsigned long)", "operator new(unsigned long)"]
    lines = ["v 10400 3", *(f"s {len(name):x} {name}" for name in names)]
    lines += ["i 10 1 2", "i 20 1 3", "i 30 1 4", "t 1 0", "t 2 1", "t 3 2", "a 40 3", "+ 0"]
    for end in ("\n", "  \n"):
        assert report_rows(write("heaptrack.txt", end.join([*lines, "# ips: 3\n"]))) == {"main": 64}


def test_a_sampled_heap_is_scaled_as_pprof_scales_it():
    counts = "3: 3000 [5: 9000]"
    path = write(
        "sampled.heap",
        f"heap profile: {counts} @ heap_v2/524288\n{counts} @ 0x1010\n\n"
        "MAPPED_LIBRARIES:\n1000-2000 rwxp 0 00:00 0\n",
    )
    expected = re.search(r"of (\d+)B total", pprof("-top", "-unit=B", path))[1]
    assert summary(path)[1] == int(expected) and metrics(path) == {}


def test_cpuprofile_times_parents_and_anonymous_functions():
    def node(number, name, line, **links):
        return {
            "id": number,
            "callFrame": {
                "functionName": name,
                "url": "file:///a.js",
                "lineNumber": line,
                "columnNumber": 0,
            },
        } | links

    nodes = [node(1, "(root)", -1), node(2, "", 0, parent=1), node(3, "", 4, parent=2)]
    profile = {
        "nodes": nodes,
        "startTime": 100,
        "endTime": 200,
        "samples": [2, 3, 3],
        "timeDeltas": [10, 20, 30],
    }
    path = write("p.cpuprofile", json.dumps(profile, indent=1))
    assert report_rows(path, "--sample-type", "cpu") == {
        "(anonymous a.js:1:1)": 20_000,
        "(anonymous a.js:5:1)": 70_000,
    }
    nodes[0]["parent"] = 3
    assert "own ancestor" in profctl("report", write(path, json.dumps(profile)), status=3).stderr


@pytest.mark.parametrize("form", SAVED_AS)
def test_folded_stacks_count_recursion_once(form):
    path = write(
        "stacks", SAVED_AS[form]("main;f;f;f 3\nmain;operator new(unsigned long) 2\nmain; 1\n")
    )
    assert report_rows(path, "--strict", column="cum") == {
        "main": 6,
        "f": 3,
        "operator new(unsigned long)": 2,
    }


@pytest.mark.parametrize(
    "name", ["heaptrack/wordfreq.txt", "gperftools/wordfreq.0001.heap", "node/app.cpuprofile"]
)
def test_text_profiles_as_people_save_them(name):
    text = shared(f"corpus/{name}").read_text()
    expected = summary(write("clean", text))
    for form in ("utf16le", "timestamps", "ansi"):
        assert summary(write(form, SAVED_AS[form](text))) == expected


def test_a_period_type_in_two_records_is_merged():
    whole = make_pprof("whole.pb", [("main", 5)]).read_bytes()
    # String 1 is "cpu". The unit is only in the earlier record.
    path = write("split.pb", whole + message((11, message((1, 1)))))
    profctl("convert", path, "-o", "split.jsonl")
    expected = {"type": "cpu", "unit": "nanoseconds"}
    assert read_jsonl("split.jsonl")[0]["row"]["period_type"] == expected


def test_sample_types_of_one_name_keep_their_values_in_jsonl():
    path = make_pprof("twice.pb", [("main", (5, 7))], types=("cpu/count", "cpu/nanoseconds"))
    profctl("convert", path, "-o", "twice.jsonl")
    for saved in (path, "twice.jsonl"):
        assert report_rows(saved) == {"main": 7}
        assert report_rows(saved, "--sample-type", "cpu") == {"main": 5}
