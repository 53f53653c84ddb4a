"""Exports, and the shipped SQL in DuckDB and in Spark."""

import json
import os
import re
import zipfile
from pathlib import Path

import pytest
from profiles import make_pprof, sum_rows
from stores import add, add_stacks, make_run
from support import ROOT, profctl, profctl_json, run, tool, write

SQL = {path.stem: path.read_text() for path in (ROOT / "sql").glob("*.sql")}
SIDES = """
    CREATE TEMPORARY VIEW base_samples AS SELECT * FROM samples WHERE labels['branch'] = 'main';
    CREATE TEMPORARY VIEW new_samples AS SELECT * FROM samples WHERE labels['branch'] = 'topic';
"""
SPARK_DRIVER = """
import json, re, sys
from pyspark.sql import SparkSession
spark = SparkSession.builder.getOrCreate()
answers = []
for script in json.load(open("scripts.json")):
    for statement in re.sub(r"--.*", "", script).split(";")[:-1]:
        rows = spark.sql(statement).collect()
    answers.append([row.asDict() for row in rows])
# One of them is the driver.
assert spark.sparkContext._jsc.sc().getExecutorMemoryStatus().size() == 3
json.dump(answers, open("answers.json", "w"))
spark.stop()
"""


def duckdb(*scripts):
    command = [tool("duckdb"), "-json", "-bail", "-cmd", "SET autoinstall_known_extensions = false"]
    return [json.loads(run(*command, stdin=SQL["duckdb"] + s).stdout or "[]") for s in scripts]


def spark(*scripts):
    if "PROFCTL_SPARK" not in os.environ:
        pytest.skip("scripts/test-spark runs this")
    prefix = Path(os.environ["PROFCTL_SPARK"])
    (home,) = {path.resolve() for path in prefix.glob("lib/python3*/site-packages/pyspark")}
    (core,) = home.glob("jars/spark-core_*.jar")
    write("scripts.json", json.dumps([SQL["spark"], *scripts]))
    # Wherever musl is installed, Spark's Snappy would load its build for that.
    (snappy,) = home.glob("jars/snappy-java-*.jar")
    native = f"org/xerial/snappy/native/Linux/{os.uname().machine}/libsnappyjava.so"
    with zipfile.ZipFile(snappy) as jar:
        library = Path(jar.extract(native)).resolve()
    settings = {
        "JAVA_TOOL_OPTIONS": f"-Dorg.xerial.snappy.lib.path={library.parent}",
        "JAVA_HOME": f"{prefix}/lib/jvm",
        "PYSPARK_PYTHON": f"{prefix}/bin/python",
        "SPARK_HOME": str(home),
        "SPARK_SCALA_VERSION": core.name.split("_")[1].split("-")[0],
        "SPARK_LOCAL_IP": "127.0.0.1",
        "SPARK_LOCAL_HOSTNAME": "localhost",
    }
    options = [
        "ui.enabled=false",
        "sql.shuffle.partitions=2",
        "executor.memory=512m",
        "cores.max=2",
        "scheduler.minRegisteredResourcesRatio=1",
        "scheduler.maxRegisteredResourcesWaitingTime=600s",
    ]
    command = [home / "bin/spark-submit", "--master", "local-cluster[2,1,512]"]
    command += [word for option in options for word in ("--conf", f"spark.{option}")]
    run(*command, write("driver.py", SPARK_DRIVER), env=os.environ | settings, timeout=1200)
    return json.loads(Path("answers.json").read_text())[1:]


@pytest.mark.parametrize("engine", [duckdb, spark])
def test_sql_over_two_machines_equals_report_and_diff(engine):
    types = ["samples/count", "cpu/nanoseconds"]
    base = [
        ("main;f;f;f", [1, 10]),
        ("main;run+parse", [2, 20]),
        ("main;it's <é>", [3, 30]),
        ([], [1, 1]),
    ]
    new = [
        ("main;f", [5, 50], {"span": "x"}),
        ("main;run;malloc;brk", [7, 70]),
        ("main;idle", [0, 0]),
    ]
    add("east", make_pprof("base.pb", base, types), branch="main", time="2026-01-01")
    add("east", make_pprof("new.pb", new, types, drop="malloc"), branch="topic", time="2026-01-02")
    add("west", make_pprof("new.pb", new, types), branch="topic", time="2026-01-02")
    for name, branch in [("go-cpu-labels.pb.gz", "main"), ("go-heap-symdb.pb.gz", "topic")]:
        if (path := ROOT.parent / "shared/pprof" / name).exists():
            add("west", path, branch=branch)
    for store in ("east", "west", "east"):
        profctl("db", "export", store, "-o", "export")
    top, changes = engine(SQL["top"], SIDES + SQL["diff"])
    for kind in {"samples", "cpu"} | {row["sample_type"] for row in top}:
        rows = profctl_json("report", "east", "west", "--top=0", f"--sample-type={kind}")["rows"]
        assert sum_rows((row["name"], row["flat"], row["cum"]) for row in rows) == {
            row["function"]: (row["flat"], row["cum"]) for row in top if row["sample_type"] == kind
        }
    for branch in ("main", "topic"):
        profctl("convert", "east", "west", f"--where=branch={branch}", "-o", f"{branch}.pb.gz")
    rows = profctl_json("diff", "main.pb.gz", "topic.pb.gz", "--sample-type=cpu")["functions"]
    found = {r["function"]: (r["base"], r["new"]) for r in changes if r["sample_type"] == "cpu"}
    assert found == sum_rows((row["name"], row["base"], row["new"]) for row in rows)
    assert (found["f"], found["run"], found["brk"]) == ((10, 100), (0, 70), (0, 70))


@pytest.mark.parametrize("engine", [duckdb, spark])
def test_measurements_have_a_view_of_their_own(engine):
    for day, (ns, size) in enumerate([(100, 64), (150, 48)], 1):
        make_pprof(f"{make_run('run', ns, size)}/cpu.pb", [("main", 7)])
        add("store", "run", time=f"2026-01-0{day}", commit=f"c{day}")
    write(
        "failed.txt", "pkg: app\nBenchmarkOther-4 1 0.25 ns/op\n--- FAIL: BenchmarkParse-4\nFAIL\n"
    )
    add("store", "failed.txt", time="2026-01-03", commit="c3")
    assert profctl_json("db", "export", "store", "-o", "export")["measurements"] == 14
    view = SQL[f"{engine.__name__}-measurements"]
    trend, samples, ranges = engine(
        view + SQL["trend"],
        "SELECT value FROM samples;",
        view
        + """SELECT min, max, samples, sign(length(error)) AS failed FROM measurements
                  WHERE name = 'BenchmarkParse-4' ORDER BY time;""",
    )
    found = {(r["name"], r["metric"], r["commit"]): (r["value"], r["change"]) for r in trend}
    assert found["BenchmarkParse-4", "time", "c1"] == (100, None)
    assert found["BenchmarkParse-4", "time", "c2"] == (150, 0.5)
    assert found["BenchmarkOther-4", "time", "c3"] == (0.25, None)
    assert found["allocations", "allocated_bytes", "c2"] == (48, -0.25)
    assert samples == [{"value": 7}] * 2
    expected = [(97, 103, 7, None), (147, 153, 7, None), (None, None, 0, 1)]
    assert [tuple(row.values()) for row in ranges] == expected


def test_a_removed_run_leaves_the_export():
    for value, time in [(1, "01T06:00:00Z"), (2, "01T18:00:00Z"), (4, "02T06:00:00Z")]:
        add_stacks("store", {"main": value}, time=f"2026-01-{time}")
    profctl("db", "export", "store", "-o", "export")
    profctl("db", "remove", "store", "--since=2026-01-01T12:00:00Z")
    profctl("db", "export", "store", "-o", "export")
    assert duckdb("SELECT value FROM samples") == [[{"value": 1}]]
    (name,) = (path.name for path in Path("export").rglob("*.parquet"))
    assert re.fullmatch(r"store-[0-9a-f]{16}\.parquet", name)


def test_columns():
    samples = [("main;run+parse", [2, 20], {"size": 64, "branch": "own"})]
    path = make_pprof("cpu.pb", samples, ["samples/count", "cpu/nanoseconds"])
    add("store", path, time="2026-01-05T23:59:59.5Z", branch="main", host="a")
    assert profctl_json("db", "export", "store", "-o", "export", "--name=one")["rows"] == 2
    assert Path("export/date=2026-01-05/one.parquet").exists()
    (rows,) = duckdb(
        """SELECT epoch_ms(time) AS ms, date, labels['size'] AS size, labels['branch'] AS branch,
               labels['host'] AS host, sample_type, unit, value, function,
               array_to_string(stack, ';') AS stack
           FROM samples ORDER BY value"""
    )
    common = {"ms": 1767657599500, "date": "2026-01-05", "size": "64", "branch": "own", "host": "a"}
    common |= {"function": "parse", "stack": "main;run;parse"}
    assert rows == [
        common | {"sample_type": "samples", "unit": "count", "value": 2},
        common | {"sample_type": "cpu", "unit": "nanoseconds", "value": 20},
    ]


def test_an_export_outlives_expiry_and_repair():
    for value, time in [(1, "01T06:00:00Z"), (2, "01T18:00:00Z"), (4, "02T06:00:00Z")]:
        add_stacks("store", {"main": value}, time=f"2026-01-{time}")
    profctl("db", "export", "store", "-o", "export")
    profctl("db", "compact", "store", "--keep=2026-01-01T12:00:00Z")
    (manifest,) = Path("store").glob("*.manifest")
    manifest.write_text(manifest.read_text()[:-9])
    profctl("db", "compact", "store", "--repair")
    add_stacks("store", {"main": 8}, time="2026-01-02T18:00:00Z")
    assert "have expired" in profctl("db", "export", "store", "-o", "export").stderr
    assert duckdb("SELECT CAST(sum(value) AS BIGINT) AS total FROM samples") == [[{"total": 15}]]
    assert profctl_json("db", "export", "store", "-o", "late", "--since=2026-01-02")["files"] == 1
