"""What the tests of `record` share: programs with known answers, and the users who run them."""

import json
import os
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

import pytest
from support import PROFCTL, ROOT, read_jsonl, report_rows, run, tool

NOBODY = 65534
FLAGS = ["-O2", "-g", "-fomit-frame-pointer", "-fno-builtin", "-pthread", "-w"]


@dataclass
class Stage:
    """A working directory that any user can write, with profctl where any user can run it."""

    home: Path
    options: dict

    def build(self, source, *flags):
        source = ROOT / "testdata/programs/record" / source
        program = self.home / "".join([source.stem, *(flag for flag in flags if "/" not in flag)])
        if not program.exists():
            compiler = tool("g++" if source.suffix == ".cc" else "gcc")
            run(compiler, *FLAGS, source, *flags, "-o", program)
        return program

    def record(self, *arguments, denied=None, **options):
        prefix = [self.build("confine.c"), denied] if denied else []
        command = [*prefix, self.home / "profctl", "record", "-o", "run", *arguments]
        return run(*command, **self.options, **options)

    def summary(self, *arguments, **options):
        return json.loads(self.record("--json", *arguments, **options).stdout)["workloads"][0]


@pytest.fixture(scope="session")
def home():
    with tempfile.TemporaryDirectory(dir="/tmp") as directory:
        os.chmod(directory, 0o755)
        shutil.copy(PROFCTL, f"{directory}/profctl")
        yield Path(directory)


@pytest.fixture
def stage(home, monkeypatch):
    directory = tempfile.mkdtemp(dir=home)
    os.chmod(directory, 0o777)
    monkeypatch.chdir(directory)
    monkeypatch.setenv("XDG_CACHE_HOME", f"{directory}/.cache")
    monkeypatch.setenv("TMPDIR", directory)
    return Stage(home, {})


@pytest.fixture(params=["self", "nobody"])
def each_user(request, stage):
    if request.param == "nobody":
        if os.getuid() != 0:
            pytest.skip("only root can become nobody")
        stage.options = {"user": NOBODY, "group": NOBODY, "extra_groups": []}
    return stage


def rows_of(directory, kind):
    rows = read_jsonl(f"{directory}/structured.jsonl")
    return [row["row"] for row in rows if row["kind"] == kind]


def series(directory):
    """{(name, metric): samples} of a run's benchmark rows."""
    return {(r["name"], r.get("metric")): r.get("samples") for r in rows_of(directory, "benchmark")}


def trace():
    """{event type: rows}, as DuckDB reads them."""
    query = "COPY (FROM 'run/events.parquet' ORDER BY ts_ns) TO 'events.json'"
    run(tool("duckdb"), "-c", query)
    events = {}
    for line in Path("events.json").read_text().splitlines():
        row = json.loads(line)
        events.setdefault(row["event_type"], []).append(row)
    return events


def label_totals(key, *arguments):
    """{value of the label: its total} of the run."""
    return report_rows("run", "--by", f"label:{key}", *arguments)


def need_perf_events(stage):
    if stage.summary("--force", "--cpu", "--", "true")["sampler"] == "timer":
        pytest.skip("perf_event_open is denied here")
    shutil.rmtree("run")
