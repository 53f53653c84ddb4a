"""What holds for every row of the format table."""

import gzip
import re

import pytest
from samples import FORMATS, READABLE, copy_samples
from support import SAVED_AS, profctl, profctl_json, write

ROUND_TRIPS = [row["name"] for row in FORMATS if row["read"] and row["write"]]
# These hold only what has times.
TIMELINES = {"trace", "chrome"}
# Only its fixed file name selects it.
UNDETECTED = {"coz-analysis"}


def ingested(*arguments):
    return profctl("ingest", *arguments, "--workload", "w", "-o", "-").stdout


def table(*arguments):
    """The total and each named function. Folded stacks spell what is unresolved as `object:?`."""
    report = profctl_json("report", *arguments, "--inline", "--top", "0")
    named = (row for row in report["rows"] if not row["name"].endswith("?"))
    return report["total"], sorted((row["name"], row["flat"], row["cum"]) for row in named)


def without_origin(rows):
    """The same content in other bytes has another hash."""
    return re.sub(r'"source_hash":"\w+"', "", rows)


@pytest.mark.parametrize("name", READABLE)
def test_a_format_is_detected_and_no_other_claims_it(name):
    for sample in copy_samples(name):
        rows = ingested(sample)
        assert rows and '"kind":"damage"' not in rows
        assert ingested(sample, "--from", name) == rows
        if name not in UNDETECTED:
            nameless = sample.rename("nameless")
            (found,) = profctl_json("formats", nameless)["files"]
            assert (found["format"], found["rivals"]) == (name, [])
            nameless.rename(sample)


@pytest.mark.parametrize("name", READABLE)
def test_an_empty_file_is_named_in_a_message(name):
    result = profctl("ingest", write("lost", ""), "--from", name, "--strict", status=3)
    assert re.search(r"lost\b.*(empty|directory)", result.stderr)


@pytest.mark.parametrize("name", READABLE)
def test_a_file_reads_the_same_however_it_was_saved(name):
    sample = copy_samples(name)[0]
    if sample.is_dir():
        pytest.skip("a directory is not saved as one file")
    data, clean = sample.read_bytes(), without_origin(ingested(sample))
    if b"\0" in data or name == "pprof":
        forms = {"gzip": gzip.compress(data)}
    else:
        forms = {form: save(data.decode()) for form, save in SAVED_AS.items()}
    for form, content in forms.items():
        assert without_origin(ingested(write(sample, content))) == clean, form


@pytest.mark.parametrize("name", READABLE)
def test_what_is_written_reads_back_equal(name):
    for sample in copy_samples(name):
        rows = ingested(sample)
        assert ingested(write("rows.jsonl", rows)) == rows
        if '"kind":"sample"' not in rows:
            continue
        expected = table(sample)
        for written in set(ROUND_TRIPS) - TIMELINES:
            profctl("convert", sample, "--to", written, "-o", "copy")
            assert table("copy", "--from", written) == expected, written


def test_a_trace_reads_back_equal():
    (sample, *_) = copy_samples("trace")
    profctl("convert", sample, "-o", "copy.parquet")
    events = [profctl_json("report", path, "--events") for path in (sample, "copy.parquet")]
    assert events[0] == events[1]
