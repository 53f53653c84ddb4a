"""The groupings, filters and views of `report`, against pprof and against arithmetic."""

import re

import pytest
from landmarks import SOURCE, Landmarks
from profiles import (
    folded,
    make_pprof,
    message,
    pprof_report,
    pprof_top,
    report_table,
    table_of,
    walk,
)
from support import jsonl, profctl, profctl_json, report_rows, shared, write

# Each file, with a pattern that matches some of its stacks and not all.
PUBLIC = {
    "go-heap-symdb.pb.gz": r"tree\.",
    "go-heap-loki.pb.gz": r"grpc|bytes\.",
    "go-cpu-uncompressed.pb": r"malloc|mgc\.go",
    "go-cpu-labels.pb.gz": r"fast|Preempt",
    "go-cpu-spans.pb.gz": r"memmove|gc",
    "go-cpu-large.pb.gz": r"time\.Now|[13579]$",
    "go-goroutine.pb.gz": r"select|net/http",
    "go-block.pb.gz": r"selectgo",
    "dotnet-labels.pb": r"fib|Kestrel",
    "java-cpu.pb.gz": r"java/io|libjvm",
    "rust-cpu.pb.gz": r"tokio",
    "python-cpu.pb.gz": r"car|flask",
    "nodejs-wall.pb.gz": r"idle|express",
    "cpp-legacy-gperftools.cpu": r"libc|libpthread",
}

STACKS = [
    ("main:3;run:10;parse:20", 40, {"route": "/a", "size": 16}),
    ("main:3;run:11;parse:20;lex:5", 30, {"route": "/b", "size": 32}),
    ("main:4;parse:21", 20, {"route": "/a"}),
    ("main:3;run:12+emit:7;run:10;parse:20;lex:5;parse:22", 9),
    ("idle", 1),
]


@pytest.fixture
def small():
    return make_pprof("small.pb", STACKS)


@pytest.mark.parametrize("name", PUBLIC)
def test_sample_types_and_units_are_those_of_the_corpus_readme(name):
    row = re.search(rf"^\| `{name}` \|.*", shared("pprof/README.md").read_text(), re.M)[0]
    types, default = (cell.strip() for cell in row.split("|")[6:8])
    path = shared(f"pprof/{name}")
    listed = profctl("report", path, "--no-symbolize", "--sample-type=?", status=2).stderr
    offered = re.search("it has (.*)", listed)[1].split(", ")
    stated = dict(pair.split("/") for pair in types.split(", "))
    assert offered in (list(stated), ["samples", *stated])
    for wanted in [None, *stated]:
        flags = [f"--sample-type={wanted}"] if wanted else []
        report = profctl_json("report", path, "--no-symbolize", "--top=1", *flags)
        shown = f"{report['sample_type']}/{report['unit']}"
        assert shown == (f"{wanted}/{stated[wanted]}" if wanted else default)


def test_labels_and_objects_are_those_of_the_corpus_readme():
    def totals(name):
        report = profctl_json("report", shared(f"pprof/{name}"), "--tags")
        return report["total"], {tag["key"]: tag["total"] for tag in report["tags"]}

    assert list(totals("go-cpu-labels.pb.gz")[1]) == ["foo", "function", "profile_id"]
    total, tags = totals("go-cpu-spans.pb.gz")
    assert 0 < tags["span_id"] < total
    assert totals("go-goroutine.pb.gz")[1]
    assert profctl_json("report", shared("pprof/dotnet-labels.pb"), "--tags", "--sample-type=cpu")[
        "tags"
    ]
    legacy = report_table(shared("pprof/cpp-legacy-gperftools.cpu"))
    assert legacy["[cppbench_server_main]"][0] == 7_080_000_000


@pytest.mark.parametrize("flag", [None, "focus", "ignore", "hide"])
@pytest.mark.parametrize("name", PUBLIC)
def test_flat_and_cum_equal_pprof(name, flag):
    path = shared(f"pprof/{name}")
    is_dotnet = name.startswith("dotnet")
    flags = [f"--{flag}={PUBLIC[name]}"] if flag else []
    ours = ["--no-symbolize", *flags] + ["--sample-type=cpu"] * is_dotnet
    report = profctl_json("report", path, *ours, "--top", "0")
    expected = pprof_top(path, report["unit"], *flags, *["-sample_index=cpu"] * is_dotnet)
    assert table_of(report) == {n.replace("<unknown>", "[?]"): v for n, v in expected.items()}
    assert report["shown"] - report.get("hidden", 0) == sum(flat for flat, _ in expected.values())
    assert expected or flag


def test_lines_files_and_labels_equal_pprof():
    path = shared("pprof/go-cpu-labels.pb.gz")
    lines = pprof_top(path, "ns", "-lines")
    assert report_table(path, "--by", "line") == lines and len(lines) > 20
    assert report_table(path, "--by", "file") == pprof_top(path, "ns", "-files")
    assert report_table(path, "--where", "function=slow") == pprof_top(
        path, "ns", "-tagfocus=function=slow"
    )
    assert report_table(path, "--where", "function!=slow") == pprof_top(
        path, "ns", "-tagignore=function=slow"
    )


def test_a_span_is_selected_by_its_id():
    path = shared("pprof/go-cpu-spans.pb.gz")
    span = re.search(r"span_id:\[(\w+)\]", pprof_report(path, "ns", "-raw"))[1]
    expected = pprof_top(path, "ns", f"-tagfocus=span_id=^{span}$")
    assert report_table(path, "--where", f"span_id={span}") == expected != {}


def test_callers_and_callees_equal_pprof():
    path = shared("pprof/go-heap-symdb.pb.gz")
    blocks = pprof_report(path, "B", "-peek=.").split("-" * 58 + "+" + "-" * 13 + "\n")[2:-1]
    expected = {}
    for block in blocks:
        before, name, after = re.split(r"^.*% {2,}\| (\S.*)\n", block, flags=re.MULTILINE)
        edges = r"(\d+)B +\S+% \|   (.*?)(?: \(inline\))?$"
        expected[name] = [
            {n: int(v) for v, n in re.findall(edges, side, re.MULTILINE)}
            for side in (before, after)
        ]
    ours = {
        f["name"]: [{n["name"]: n["value"] for n in f[side]} for side in ("callers", "callees")]
        for f in profctl_json("report", path, "--peek", ".")["functions"]
    }
    assert ours == expected and len(ours) > 100


def test_recursion_counts_once(small):
    assert report_table(small)["parse"] == (69, 99)
    (parse,) = profctl_json("report", small, "--peek", "^parse$")["functions"]
    assert [(n["name"], n["value"]) for n in parse["callers"]] == [
        ("run", 79),
        ("main", 20),
        ("lex", 9),
    ]
    assert [(n["name"], n["value"]) for n in parse["callees"]] == [("lex", 39)]
    assert "79ns  79.80%    from  run" in profctl("report", small, "--peek", "^parse$").stdout


@pytest.mark.parametrize("by", ["function", "line", "file", "object", "address", "label:foo"])
def test_every_view_keeps_the_total(by):
    total = 8_730_000_000
    flags = ["report", shared("pprof/go-cpu-labels.pb.gz"), "--by", by]
    assert sum(row["flat"] for row in profctl_json(*flags, "--top", "0")["rows"]) == total
    assert sum(trace["value"] for trace in profctl_json(*flags, "--traces")["traces"]) == total
    assert sum(f["flat"] for f in profctl_json(*flags, "--peek", "")["functions"]) == total
    lines = profctl(*flags, "--to", "folded").stdout.splitlines()
    assert sum(int(line.rsplit(" ", 1)[1]) for line in lines) == total
    for limit in ([], ["--max-nodes", "9"]):
        tree = profctl_json(*flags, "--tree", *limit)["tree"]
        assert sum(node["cum"] for node in tree) == total
        for node in walk(tree):
            assert node["cum"] == node["flat"] + sum(child["cum"] for child in node["children"])


def test_the_tree_as_text(small):
    assert profctl("report", small, "--tree", "--ignore", "emit").stdout == (
        "100ns cpu, 91ns shown (91.00%)\n"
        "      flat   flat%        cum    cum%  call tree\n"
        "         0   0.00%       90ns  90.00%  main\n"
        "         0   0.00%       70ns  70.00%    run\n"
        "      40ns  40.00%       70ns  70.00%      parse\n"
        "      30ns  30.00%       30ns  30.00%        lex\n"
        "      20ns  20.00%       20ns  20.00%    parse\n"
        "       1ns   1.00%        1ns   1.00%  idle\n"
    )


def test_a_very_deep_stack_fits_every_view():
    write("deep.folded", ";".join(["a", "b"] * 25_000) + " 7\n")
    for view in (["--tree", "--top=0"], ["--peek=a"], ["--traces"], ["--to=svg"], ["--to=html"]):
        assert len(profctl("report", "deep.folded", *view).stdout) < 20_000_000
    assert folded("deep.folded", "--max-nodes", "3") == {"a;b;a;other": 7}


def test_a_root_in_braces_is_not_taken_for_json():
    write("php", "{main};run 2\n{main} 1\n")
    assert folded("php", "--strict") == {"{main};run": 2, "{main}": 1}


@pytest.mark.parametrize(
    "fields",
    [
        [(1, b"\x81")],
        [(1, b"\x81" + b"\x80" * 9 + b"\x00")],
        [(1, 1), (3, 7)],
        [(1, 1), (3, b"\x08")],
    ],
)
def test_a_damaged_sample_is_refused(fields):
    whole = make_pprof("p.pb", [("f", 1)]).read_bytes()
    write("p.pb", whole + message((2, message((1, b"\x81\x00"), (2, b"\x82\x01"), (9, 9)))))
    assert report_rows("p.pb") == {"f": 131}
    write("p.pb", whole + message((2, message(*fields, (2, 1)))))
    error = profctl("report", "p.pb", status=3).stderr
    assert f"p.pb: byte {len(whole) + 2}: a sample cannot be decoded" in error


def test_max_nodes_folds_the_rest_into_other(small):
    assert folded(small, "--max-nodes", "3") == {
        "main;run;parse": 40,
        "main;run;parse;other": 30,
        "main;run;other": 9,  # emit, which is inlined into run
        "main;other": 20,
        "other": 1,
    }
    assert folded(small, "--max-nodes", "11") == folded(small)


@pytest.mark.parametrize(
    ("site", "values"),
    [
        ("main;run;parse", (70, 40, 99, 69)),
        ("main;run;emit", (9, 0, 9, 0)),
        ("main;run;emit;run;parse", (9, 9, 99, 69)),
        ("main", (99, 0, 99, 0)),
        ("run;parse", (0, 0, 99, 69)),
        ("mai", (0, 0, 0, 0)),
    ],
)
def test_call_site(small, site, values):
    report = profctl_json("report", small, "--call-site", site)
    keys = ("total", "flat", "location_total", "location_flat")
    assert report["call_site"] == dict(zip(keys, values, strict=True))
    assert (report["total"], report["shown"]) == (100, values[0])
    assert sum(row["flat"] for row in report["rows"]) == values[0]


def test_a_name_may_hold_a_semicolon():
    make_pprof("p.pb", [(["main", "f<[u8; 4]>"], 3), (["main", "g"], 1)])
    assert report_rows("p.pb", "--call-site", "main;f<[u8; 4]>") == {"f<[u8; 4]>": 3}
    assert folded("p.pb") == {"main;f<[u8: 4]>": 3, "main;g": 1}


@pytest.mark.parametrize(
    ("conditions", "total"),
    [
        (["route=/a"], 60),
        (["route=/a,/b"], 90),
        (["route!=/a"], 40),
        (["route=~b$"], 30),
        (["route!~."], 10),
        (["route="], 10),
        (["size=16"], 40),
        (["route=/a", "size!=16"], 20),
        (["nothing=x"], 0),
    ],
)
def test_where(small, conditions, total):
    report = profctl_json("report", small, *[f"--where={c}" for c in conditions])
    assert report["total"] == report["shown"] == total


def test_labels_as_rows_and_as_roots(small):
    assert report_rows(small, "--by", "label:route") == {"/a": 60, "/b": 30, "(none)": 10}
    tree = profctl_json("report", small, "--by", "label:size", "--tree")["tree"]
    assert {n["name"]: n["children"][0]["cum"] for n in tree} == {"16": 40, "32": 30, "(none)": 29}
    make_pprof("t.pb", [("f", 1, {"tid": 7, "thread": "io"}), ("f", 2, {"tid": 8})])
    assert report_rows("t.pb", "--by", "thread") == {"io (7)": 1, "8": 2}
    tags = profctl_json("report", small, "--tags")["tags"]
    assert [(t["key"], t["total"], [tuple(v.values()) for v in t["values"]]) for t in tags] == [
        ("route", 90, [("/a", 60), ("/b", 30)]),
        ("size", 70, [(16, 40), (32, 30)]),
    ]
    assert profctl_json("report", small, "--traces", "--top", "1")["traces"] == [
        {"value": 40, "labels": {"route": "/a", "size": 16}, "stack": ["parse", "run", "main"]}
    ]


JANUARY_5 = 1_767_571_200 * 10**9  # 2026-01-05T00:00:00Z


@pytest.mark.parametrize(
    ("flags", "names"),
    [
        ("--since +1.5s", "cd"),
        ("--since +1s --until +2s", "b"),
        ("--until 2026-01-05T00:00:01.5Z", "ab"),
        ("--since 2026-01-05T01:00:02+01:00", "cd"),
        ("--since 2026-01-05", "abcd"),
        ("--since 2026-01-06", ""),
        ("--since 5000w", "abcd"),
    ],
)
def test_times_of_samples(flags, names):
    def row(kind, **fields):
        schema = "tiny.profiling.structured/v1"
        return {"schema": schema, "workload": "w", "kind": kind, "source": "s", "row": fields}

    samples = [
        row("sample", values={"n": 1}, stack=[{"function": name}], time_ns=second * 10**9)
        for second, name in enumerate("abcd")
    ]
    types = [{"type": "n", "unit": "count"}]
    write("t.jsonl", jsonl(row("profile", sample_types=types, time_ns=JANUARY_5), *samples))
    assert report_rows("t.jsonl", *flags.split()) == dict.fromkeys(names, 1)


def test_times_of_whole_profiles(small):
    make_pprof("old.pb", [("old", 1)], time_ns=JANUARY_5 - 1)
    make_pprof("new.pb", [("new", 2)], time_ns=JANUARY_5)
    assert report_rows("old.pb", "new.pb", "--since", "2026-01-05") == {"new": 2}
    assert report_rows("old.pb", "new.pb", "--until", "2026-01-05") == {"old": 1}
    assert "small.pb: 5 samples have no date" in profctl("report", small, "--since", "7d").stderr
    assert "no time" in profctl("report", "new.pb", "--since", "+1s", "--strict", status=3).stderr


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--where route", "KEY=VALUE"),
        ("--where a=~(", "regular expression"),
        ("--since 2026-02-30", "not a time"),
        ("--since 5", "not a time"),
        ("--since +2s --until +1s", "later"),
        ("--focus (", "--focus"),
        ("--by lines", "did you mean line"),
        ("--tree --tags", "choose one"),
        ("--tree -o x.html", "choose one"),
        ("--json --to folded", "both want standard output"),
        ("--max-nodes few", "whole number"),
        ("--sample-type heap", "it has cpu"),
    ],
)
def test_wrong_usage(small, flags, words):
    assert words in profctl("report", small, *flags.split(), status=2).stderr


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--by label:rout", "no sample has such a label"),
        ("--debug-dir typo", "typo is no directory"),
        ("--by thread", "no sample has such a label"),
        ("--where route=/z", "--tags shows the labels"),
        ("--tree --cats none.json", "--cats has no effect with --tree"),
        ("--top 3 -o x.folded", "--max-nodes"),
    ],
)
def test_a_flag_that_comes_to_nothing_is_noted(small, flags, words):
    assert words in profctl("report", small, *flags.split()).stderr


def test_an_empty_default_type_names_the_others():
    assert "can choose cpu," in profctl("report", shared("pprof/dotnet-labels.pb")).stderr


def test_json_is_printed_beside_a_file(small):
    assert profctl_json("report", small, "-o", "x.svg")["total"] == sum(s[1] for s in STACKS)
    assert profctl_json("convert", small, "-o", "x.svg") == {"output": "x.svg", "format": "svg"}


def test_symbols_merged_with_inlined_functions_are_noted():
    path = Landmarks().trace(inlined=3)
    profctl("convert", path, "-o", "named.pb.gz")
    assert "--inline makes them alike" in profctl("report", path, "named.pb.gz").stderr
    assert list(report_rows(path, "named.pb.gz", "--inline").values()) == [6]


def test_drop_frames_equal_pprof():
    stacks = [
        "main;work;malloc;refill",
        "main;work+malloc+refill;mmap",
        "malloc;main;free(void*);unlink",
        "main;malloc_hook;x",
        "main;mallocate;(anonymous namespace)::free(int);y",
        "start+malloc;main;.free;z",
    ]
    samples = [(stack, 2**i) for i, stack in enumerate(stacks)]
    make_pprof("p.pb", samples, drop=r"malloc(_\w+)?|(\(anon.*::)?free", keep="malloc_hook")
    expected = pprof_top("p.pb", "ns")
    assert (
        report_table("p.pb") == expected and expected["work"] == (3, 3) and "refill" not in expected
    )
    make_pprof("plain.pb", [("main;malloc", 100)])
    profctl("convert", "p.pb", "plain.pb", "-o", "both.pb.gz")
    assert report_table("both.pb.gz") == report_table("p.pb", "plain.pb")
    assert report_table("both.pb.gz")["malloc"][0] == 100
    make_pprof("bad.pb", samples, drop="(")
    assert "no frame is dropped" in profctl("report", "bad.pb").stderr


def test_merging_reconciles_units_and_offers_samples():
    make_pprof("ms.pb", [("f", 30)], types=["cpu/milliseconds"], period=10)
    make_pprof("ns.pb", [("f", (2, 2_000_001))], types=["samples/count", "cpu/nanoseconds"])
    assert report_rows("ms.pb", "--sample-type", "samples") == {"f": 3}
    assert report_rows("ms.pb") == {"f": 30}
    assert report_rows("ms.pb", "ns.pb") == {"f": 32_000_001}
    profctl("convert", "ms.pb", "ns.pb", "-o", "both.pb.gz")
    assert pprof_top("both.pb.gz", "count", "-sample_index=samples") == {"f": (5, 5)}
    make_pprof("odd.pb", [("f", 35)], types=["cpu/milliseconds"], period=10)
    profctl("report", "odd.pb", "--sample-type", "samples", status=2)
    make_pprof("bytes.pb", [("f", 1)], types=["cpu/bytes"])
    assert "give them separately" in profctl("report", "ms.pb", "bytes.pb", status=3).stderr
    make_pprof("twice.pb", [("f", (1, 2))], types=["cpu/nanoseconds"] * 2)
    assert "two sample types named 'cpu'" in profctl("report", "ms.pb", "twice.pb", status=3).stderr


@pytest.mark.parametrize("view", ["--top=1", "--tree", "--traces", "--tags", "--to=folded"])
def test_a_sum_that_overflows_is_an_error(view):
    make_pprof("p.pb", [("a", 2**62), ("b", 2**62)])
    assert "overflows" in profctl("report", "p.pb", view, status=3).stderr


def test_listing_finds_source_under_a_directory(small):
    assert "--source-dir" in profctl("report", small, "--list", "^parse$").stderr
    write("src/parse.c", "".join(f"\tline {number}\r\n" for number in range(1, 31)))
    flags = ["report", small, "--list", "^parse$", "--source-dir", "src"]
    (function,) = profctl_json(*flags)["functions"]
    assert (function["flat"], function["cum"]) == (69, 99)
    values = {20: (40, 79), 21: (20, 20), 22: (9, 9)}
    assert [tuple(line.values()) for line in function["lines"]] == [
        (number, *values.get(number, (0, 0)), f"\tline {number}") for number in range(18, 25)
    ]
    assert "      40ns       79ns     20      line 20\n" in profctl(*flags).stdout
    write("src/parse.c", "short\n")
    assert "has changed" in profctl(*flags, "--strict", status=3).stderr


def test_views_of_raw_addresses():
    program = Landmarks()
    name = next(iter(program.pcs))
    path = program.histogram(**{name: 5})
    functions = profctl_json("report", path, "--list", ".")["functions"]
    source = SOURCE.read_text().splitlines()
    (hot,) = [line for f in functions for line in f["lines"] if line["flat"]]
    assert (hot["flat"], hot["source"]) == (5, source[hot["line"] - 1])
    assert report_rows(path, "--by", "object") == {"app": 5}
    assert report_rows(path, "--by", "file") == {str(SOURCE): 5}
    assert report_rows(path, "--focus", r"landmarks\.c") == report_rows(path) != {}
    assert profctl("report", path, "--ignore", "app").stdout == "5 samples\n"


def test_a_name_in_two_binaries_counts_toward_the_category_of_each():
    def row(kind, **fields):
        envelope = {"schema": "tiny.profiling.structured/v1", "workload": "w", "source": "a"}
        return envelope | {"kind": kind, "row": fields}

    def sample(binary, count):
        stack = [{"function": "memcpy", "object": binary}]
        return row("sample", values={"samples": count}, stack=stack)

    header = row("profile", sample_types=[{"type": "samples", "unit": "count"}])
    write("cats.json", '[["kernel", "^vmlinux:"]]')
    samples = [sample("vmlinux", 3), sample("libc.so.6", 7)]
    for order in (samples, samples[::-1]):
        report = profctl_json("report", write("a.jsonl", jsonl(header, *order)), "--cats=cats.json")
        assert report["rows"] == [{"name": "memcpy", "object": "libc.so.6", "flat": 10, "cum": 10}]
        assert report["categories"] == [
            {"name": "other", "value": 7},
            {"name": "kernel", "value": 3},
        ]
