"""Results after `jq`, a script or a spreadsheet has saved them again, and files that only resemble
results."""

import csv
import io
import json
import re

import pytest
from benchmarks import Ingested, ingest_text, sample
from support import profctl, profctl_json, write

DOCUMENTS = [
    "gbench-json", "hyperfine-json", "jmh", "pytest-benchmark", "benchmarkdotnet", "vitest",
    "bencher", "custom-json",
]  # fmt: skip
EVENTS = ["go-test-json", "libtest-json", "perf-stat-json"]
TABLES = ["hyperfine-csv", "gbench-csv", "tracy-csv"]


def outcome(ingested):
    rows = ingested.results + ingested.rows("tracy_summary")
    assert rows
    return sorted(json.dumps(row, sort_keys=True) for row in rows)


def reordered(value, order):
    if isinstance(value, list):
        return [reordered(item, order) for item in value]
    if isinstance(value, dict):
        return {key: reordered(value[key], order) for key in order(value)}
    return value


ORDERS = {"as-written": list, "sorted": sorted, "reversed": reversed}


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("name", DOCUMENTS)
def test_a_document_in_any_layout_and_order(name, order):
    document = reordered(json.loads(sample(name).read_text()), ORDERS[order])
    expected = outcome(Ingested(sample(name)))
    for indent in (None, 0, "\t"):
        text = json.dumps(document, indent=indent)
        assert outcome(ingest_text(text, "--strict")) == expected, indent
    write("run/stdout.txt", f"building\n{json.dumps(document)}\ndone\n")
    assert outcome(Ingested("run", "--strict")) == expected


@pytest.mark.parametrize("order", ["sorted", "reversed"])
@pytest.mark.parametrize("name", EVENTS)
def test_events_in_any_order(name, order):
    events = [json.loads(line) for line in sample(name).read_text().split("\n") if "{" in line]
    text = "".join(json.dumps(reordered(event, ORDERS[order])) + "\n" for event in events)
    assert outcome(ingest_text(text, "--strict")) == outcome(Ingested(sample(name)))


@pytest.mark.parametrize("form", ["[{}]\n", "[\n{}\n]\n", "[{}\n]"])
@pytest.mark.parametrize("between", [",\n", ",\n ", "\n,"])
def test_one_result_on_each_line(form, between):
    items = (json.dumps({"name": f"n{i}", "unit": "ns", "value": i}) for i in (1, 2, 3))
    run = ingest_text(form.format(between.join(items)), "--strict")
    assert run.metric("time") == {"n1": [1], "n2": [2], "n3": [3]}


def test_the_order_of_parameters_does_not_change_a_name():
    entry = {"benchmark": "a", "params": {"y": "2", "x": "1"}}
    entry["primaryMetric"] = {"score": 5, "scoreUnit": "ns/op"}
    assert ingest_text(json.dumps([entry])).metric("time") == {"a/x=1/y=2": [5]}


@pytest.mark.parametrize(
    "document",
    [
        {"context": {"date": "2026-01-05"}, "total": 3},
        {"results": [{"name": "a", "stats": {"median": 1}}]},
        {"files": [{"filepath": "a.c", "lines": 3}]},
        {"size": {"width": {"value": 3}}, "version": 1},
        {"size": {"width": {"value": 3, "colour": "red"}}},
        [{"name": "a", "value": 1}, {"name": "b", "value": 2}],
    ],
)
def test_what_only_resembles_results_is_refused(document):
    path = write("input.json", json.dumps(document, indent=2))
    assert "no known format" in profctl("ingest", path, status=3).stderr


def test_a_first_result_that_is_damaged_is_named():
    items = [{"name": "a", "value": 1}] + [{"name": n, "unit": "ns", "value": 2} for n in "bc"]
    run = ingest_text(json.dumps(items, indent=2))
    assert "input.txt:2: this result" in run.stderr and set(run.metric("time")) == {"b", "c"}


def saved(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


def with_commas(rows):
    number = re.compile(r"\d+\.\d+(e.\d+)?")
    return [[c.replace(".", ",") if number.fullmatch(c) else c for c in row] for row in rows]


SPREADSHEETS = {
    "semicolons": lambda rows: saved(rows, delimiter=";"),
    "tabs": lambda rows: saved(rows, delimiter="\t"),
    "quoted": lambda rows: saved(rows, quoting=csv.QUOTE_ALL),
    "capitals": lambda rows: saved([[name.upper() for name in rows[0]], *rows[1:]]),
    "header-words": lambda rows: saved([[n.replace("_", " ").title() for n in rows[0]], *rows[1:]]),
    "decimal-commas": lambda rows: saved(with_commas(rows), delimiter=";"),
    "quoted-decimal-commas": lambda rows: saved(with_commas(rows)),
    "blank-rows": lambda rows: saved(line for row in rows for line in ([""] * len(row), row, [])),
    "title": lambda rows: saved([["Results of May"], [], *rows]),
    "empty-columns": lambda rows: saved([*row, "", ""] for row in rows),
    "moved-columns": lambda rows: saved(row[::-1] for row in rows),
}


@pytest.mark.parametrize("form", SPREADSHEETS)
@pytest.mark.parametrize("name", TABLES)
def test_a_table_as_a_spreadsheet_saves_it(name, form):
    text = sample(name).read_text().replace("map<int, int>::find", '"map<int, int>::find"')
    again = SPREADSHEETS[form](list(csv.reader(text.splitlines())))
    assert outcome(ingest_text(again, "--strict")) == outcome(Ingested(sample(name)))


@pytest.mark.parametrize(
    "form", ["semicolons", "tabs", "quoted", "decimal-commas", "blank-rows", "empty-columns"]
)
@pytest.mark.parametrize("percent", ["100.00", "100"])
def test_perf_stat_as_a_spreadsheet_saves_it(form, percent):
    lines = sample("perf-stat").read_text().replace("100.00", percent).splitlines()
    again = SPREADSHEETS[form](list(csv.reader(lines)))
    assert outcome(ingest_text(again, "--strict")) == outcome(Ingested(sample("perf-stat")))


@pytest.mark.parametrize(
    "text, words",
    [
        ("1,68,msec,task-clock,1684894,100,00,,\n", "LC_ALL=C"),
        ("5,,cycles,9,100.00,,\nmany,,page-faults,1684894,100.00,,\n", "count is damaged"),
        ("5,,cycles,9,100.00,,\n#N/A,,page-faults,1684894,100,,\n", ":2: a count is damaged"),
        ("5,,cycles,9,100.00,,\n47,,page-faults,n/a,100.00,,\n", ":2: a count is damaged"),
        ("many,,page-faults,1684894,100.00,,\n5,,cycles,9,100.00,,\n", ":1: a count is damaged"),
        ('{"counter-value":"many","event":"page-faults"}\n', ":1: a count is damaged"),
    ],
)
def test_a_count_that_cannot_be_read_is_named(text, words):
    run = ingest_text(text)
    assert words in run.stderr and not run.metric("task-clock") | run.metric("page-faults")


@pytest.mark.parametrize("count", ["1.500000,", "1500000,", "1.50,msec"])
def test_perfs_clock_is_read_with_and_without_its_unit(count):
    run = ingest_text(f"{count},task-clock,1500000,100.00,0.9,CPUs utilized\n")
    assert {row["metric"]: row["median"] for row in run.results}["cpu_time"] == 1_500_000


def test_a_tracy_name_whose_pieces_were_quoted():
    rows = csv.reader(sample("tracy-csv").read_text().splitlines())
    again = ingest_text(SPREADSHEETS["quoted"](rows), "--strict")
    assert outcome(again) == outcome(Ingested(sample("tracy-csv")))


@pytest.mark.parametrize("form", ["semicolons", "tabs"])
def test_a_tracy_name_whose_commas_became_separators(form):
    rows = csv.reader(sample("tracy-csv").read_text().splitlines())
    again = ingest_text(SPREADSHEETS[form](rows), "--strict")
    assert [row["name"] for row in again.rows("tracy_summary")] == ["tick", "map<int, int>::find"]
    assert "spans several fields" in again.stderr


def test_a_tracy_table_that_was_edited():
    header = "name,src_file,src_line,mean_ns,Notes\n"
    (row,) = ingest_text(header + "tick,a.cc,1,5,slow\n", "--strict").rows("tracy_summary")
    assert (row["mean_ns"], row["notes"]) == (5, "slow")
    assert ":2: a row whose name spans" in ingest_text(header + '"a\nb",a.cc,1,5,\n').stderr


@pytest.mark.parametrize("sign", [" ", "\xa0", "\u202f", "'"])
def test_digits_grouped_by_blanks(sign):
    counts = "1_200,50;msec;task-clock;1_684_894;100,00;;\n2_047;;page-faults;1_684_894;100,00;;\n"
    run = ingest_text(counts.replace("_", sign), "--strict")
    assert run.metric("cpu_time") == {"perf stat": [1200.5e6]}
    assert run.metric("page-faults") == {"perf stat": [2047]}
    table = "command;mean;median;user;system\n1_000;1;1_250;0;0\n".replace("_", sign)
    assert ingest_text(table, "--strict").metric("time") == {f"1{sign}000": [1250e9]}


@pytest.mark.parametrize(
    "row, names",
    [("Total,3,6,0.75,0", "a b"), ("Gesamt,3,6,0.75,0", "a b"), ("Total,3,7,1,0", "a b Total")],
)
def test_a_row_of_sums_is_no_benchmark(row, names):
    run = ingest_text(f"command,mean,median,user,system\na,1,2,0.25,0\nb,2,4,0.5,0\n{row}\n")
    assert list(run.metric("time")) == names.split()
    assert ("sum of the rows above" in run.stderr) == (names == "a b")


@pytest.mark.parametrize(
    "old, new, metric",
    [('"ms"', '"ms."', "gc.time"), ('"B/op"', '"KB/op"', "allocated_bytes")],
)
def test_a_secondary_metric_in_an_unknown_unit_is_named(old, new, metric):
    run = ingest_text(sample("jmh").read_text().replace(old, new))
    assert "unit of a secondary metric" in run.stderr and not run.metric(metric)


def test_a_mistyped_flag_does_not_show_its_value():
    result = profctl("report", "input", "--headers=Authorization: secret", status=2)
    assert "'--headers'" in result.stderr and "secret" not in result.stderr


def test_a_time_whose_name_is_lost_does_not_join_the_one_before():
    text = sample("hyperfine-console").read_text().replace("Benchmark 2", "Benchmark\xa02")
    run = ingest_text(text)
    assert "damaged" in run.stderr and [len(s) for s in run.metric("time").values()] == [1]


@pytest.mark.parametrize(
    "median, user, seconds",
    [
        ("1,250", "0,5", 1.25),
        ("1,250", "0.5", 1250),
        ("1.250,5", "1", 1250.5),
        ("1,250", "1", None),
    ],
)
def test_a_comma_in_a_number_is_never_guessed(median, user, seconds):
    run = ingest_text(f"command;mean;median;user;system\na;1;{median};{user};0\n")
    assert run.metric("time") == ({"a": [seconds * 1e9]} if seconds else {})
    assert ("decimal mark" in run.stderr) == (seconds is None)


def test_a_damaged_row_below_a_title_does_not_end_the_table():
    run = ingest_text("May\ncommand,mean,median,user,system\na,1,n/a,0,0\nb,2,2,0,0\n")
    assert "input.txt:3: the row is damaged" in run.stderr and run.metric("time") == {"b": [2e9]}


@pytest.mark.parametrize(
    "content, words",
    [
        (b"PK\3\4\24\0\0\0", "zip archive"),
        (b"go 1.22 trace\0\0\0", "go tool trace -pprof"),
        (b"tr\xfdP\0\1", "tracy-csvexport"),
        (b"\n\4\x50\1\x18\0" * 9, "traceconv json"),
        (b"desc: (none)\ncmd: a\ntime_unit: i\n#---\nsnapshot=0\n", "Massif"),
        (b'{"snapshot":{"meta":{"node_fields":[]}},"nodes":[]}', "--heap-prof"),
        (b'{\n "mode": "wall",\n "missed_samples": 0,\n "gc_samples": 1\n}\n', "stackprof"),
        (b"   ncalls  tottime  percall  cumtime\n", "cProfile -o"),
        (b" Performance counter stats for 'ls':\n", "perf stat -x"),
        (b"command,mean,stddev,user,system\na,1,0,1,1\n", "hyperfine's CSV without one of"),
        (b'// saved in May\n{"traceEvents":[]}\n', "below a comment"),
        (b'{\n "a": 1,\n "b" 2\n}\n', "input:3: not valid JSON"),
    ],
)
def test_a_well_known_format_is_named_in_its_refusal(content, words):
    assert words in profctl("report", write("input", content), status=3).stderr


def test_rows_with_the_keys_of_such_a_format_are_still_rows():
    path = write("rows.jsonl", '{"gc_samples":1,"missed_samples":0}\n' * 2)
    assert profctl_json("ingest", path, "-o", "out.jsonl")["rows"] == 2
