"""What the tests of harnesses and the gate share: making results, and reading verdicts."""

import json

from support import ROOT, profctl, profctl_json, read_jsonl, write

SAMPLES = ROOT / "testdata/samples"


def sample(format_name):
    directory = SAMPLES / format_name
    return directory if format_name == "criterion" else next(directory.iterdir())


class Ingested:
    """What `ingest` makes of its operands."""

    def __init__(self, *arguments, **options):
        result = profctl("ingest", *arguments, "-o", "out.jsonl", "--json", **options)
        self.summary, self.stderr = json.loads(result.stdout), result.stderr
        self.lines = read_jsonl("out.jsonl")
        self.results = self.rows("benchmark")
        self.failed = {row["name"]: row["error"] for row in self.results if "error" in row}

    def rows(self, kind):
        return [line["row"] for line in self.lines if line["kind"] == kind]

    def metric(self, metric, field="samples"):
        """{name: field} of the rows of one metric."""
        return {row["name"]: row[field] for row in self.results if row.get("metric") == metric}


def ingest_text(text, *flags):
    return Ingested(write("input.txt", text), *flags)


def spread(median, count=10):
    """Distinct samples within 1% of `median`."""
    return [median * (1 + (i - (count - 1) / 2) / (50 * count)) for i in range(count)]


def go_file(path, times, suffix=""):
    """`times` is {name: samples}."""
    lines = (
        f"{name}\t100\t{ns} ns/op{suffix}\n" for name, all_ns in times.items() for ns in all_ns
    )
    return write(path, "".join(lines))


def gbench_file(path, entries):
    """Each entry has at least a name and a real_time."""
    common = {"run_type": "iteration", "iterations": 100, "time_unit": "ns"}
    benchmarks = [common | {"cpu_time": entry["real_time"]} | entry for entry in entries]
    document = {"context": {"date": "2026-01-05"}, "benchmarks": benchmarks}
    return write(path, json.dumps(document, indent=2) + "\n")


def gate(new, *baselines, flags=(), status=0):
    """{(name, metric): check} of `check --baseline`."""
    baseline_flags = [word for path in baselines for word in ("--baseline", path)]
    result = profctl_json("check", new, *baseline_flags, *flags, status=status)
    assert status is None or result["ok"] == (status == 0)
    return {(check["name"], check["metric"]): check for check in result["checks"]}


def failures(checks):
    return {key: check["verdict"] for key, check in checks.items() if not check["ok"]}


def compared(base, new, *flags):
    """{(name, metric): row} of `diff`."""
    rows = profctl_json("diff", base, new, *flags)["benchmarks"]
    return {(row["name"], row["metric"]): row for row in rows}
