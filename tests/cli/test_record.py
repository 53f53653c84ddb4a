"""`record` itself: the run directory, the program's status, workloads and repeated runs."""

import json
import os
import pty
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from recording import each_user, home, rows_of, series, stage  # noqa: F401
from support import PROFCTL, ROOT, profctl, profctl_json, read_jsonl, report_rows, write

# ruff: noqa: F811


def record(*arguments, **options):
    return profctl("record", "-o", "run", *arguments, **options)


def catalog(**scripts):
    workloads = {name: {"command": ["sh", "-c", script]} for name, script in scripts.items()}
    write("profctl.json", json.dumps({"workloads": workloads}))


def test_a_run_holds_the_output_and_the_process(each_user):
    script = "cat; echo '{\"a\":1}' >&2; dd if=/dev/zero of=/dev/null bs=200M count=1 status=none"
    result = each_user.record("--", "sh", "-c", script + "; sleep 0.05", stdin="hello\n")
    assert result.stdout.startswith("run: ") and result.stderr == ""
    assert Path("run/stdout.txt").read_text() == "hello\n"
    assert rows_of("run", "stderr") == [{"a": 1}]
    found = series("run")
    assert set(found) == {("process", metric) for metric in ("time", "cpu_time", "peak_memory")}
    assert found["process", "time"][0] >= 50e6 and found["process", "cpu_time"][0] > 0
    assert 200 << 20 < found["process", "peak_memory"][0] < 220 << 20
    before = Path("run/structured.jsonl").read_bytes()
    profctl("ingest", "run")
    assert Path("run/structured.jsonl").read_bytes() == before
    profctl("check", "run", "--max", "process:peak_memory=100MiB", status=1)
    profctl("check", "run", "--max", "process:peak_memory=300MiB")


@pytest.mark.parametrize(
    "script, status",
    [("exit 7", 7), ("kill -SEGV $$", 139), ("kill -PIPE $$", 141), ("kill -XFSZ $$", 153)],
)
def test_a_failure_is_passed_on_and_leaves_a_run_that_fails_the_gate(script, status):
    record("--runs", "3", "--", "sh", "-c", f"ulimit -c 0; {script}", status=status)
    assert len(series("run")["process", "time"]) == 1
    assert "process" in profctl("check", "run", "--max", "process:time=1000s", status=1).stdout


@pytest.mark.parametrize("flags", [[], ["--cpu", "--alloc", "--syscalls"]])
def test_an_interrupt_ends_the_program_and_not_the_recording(flags):
    os.mkfifo("ready")
    command = [PROFCTL, "record", "-o", "run", *flags, "--", "sh", "-c"]
    with subprocess.Popen(
        [*command, "echo early; echo >ready; exec sleep 200"],
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        Path("ready").read_text()
        process.send_signal(signal.SIGINT)
    assert process.returncode == 130
    assert Path("run/stdout.txt").read_text() == "early\n"
    assert ("process", "time") in series("run")


@pytest.mark.parametrize("flag", ["--cpu", "--events", "--syscalls"])
def test_ctrl_c_on_a_terminal_stops_the_rounds_and_keeps_the_profile(stage, flag):
    os.mkfifo("ready")
    script = f"{stage.build('split.c')} 10000000; echo >ready; exec sleep 200"
    terminal, line = pty.openpty()

    def take_terminal():
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        os.login_tty(line)

    command = [PROFCTL, "record", "-o", "run", "--runs", "3", flag, "--", "sh", "-c", script]
    with subprocess.Popen(command, preexec_fn=take_terminal, pass_fds=[line]) as process:
        Path("ready").read_text()
        os.write(terminal, b"\x03")
    os.close(terminal)
    os.close(line)
    assert process.returncode == 130 and len(series("run")["process", "time"]) == 1
    assert "heavy" in report_rows("run", column="cum")


def test_interleaved_runs_are_gated():
    row = """echo '{{"event":"bench_end","name":"f","sample_ns":[{0},{0},{0},{0},{0},{0}]}}'"""
    catalog(old=row.format(100), same=row.format(101), new=row.format(150))

    def verdict(name):
        arguments = [f"run/{name}", "--baseline", "run/old"]
        checks = profctl_json("check", *arguments, status=None)["checks"]
        return [check["verdict"] for check in checks if check["name"] == "f"]

    record("--runs", "8", "old", "same", "new")
    assert verdict("same") == ["unchanged"] and verdict("new") == ["regressed"]
    # Twelve repetitions would be enough; two runs are not.
    record("--force", "--runs", "2", "old", "new")
    assert verdict("new") == ["inconclusive"]


def test_an_earlier_run_is_replaced_only_when_asked():
    record("--alloc", "--", "echo", "first")
    write("run/notes.md", "mine")
    assert "--force" in record("--", "echo", "second", status=2).stderr
    assert "no such program" in record("--force", "--", "no-such-program", status=3).stderr
    assert Path("run/stdout.txt").read_text() == "first\n"
    record("--force", "--", "echo", "third")
    assert Path("run/stdout.txt").read_text() == "third\n"
    assert Path("run/notes.md").exists() and not Path("run/heap.pb.gz").exists()
    for number in 1, 2:
        assert profctl("record", "--", "true").stdout.startswith(f"profctl-run-{number}: ")


def test_mistakes_are_named():
    assert "put -- before" in record("true", status=2).stderr
    catalog(parse="true")
    assert "parse" in record("prase", status=2).stderr
    assert "twice" in record("parse", "parse", status=2).stderr
    assert "not both" in record("parse", "--", "true", status=2).stderr
    assert "--runs" in record("--runs", "0", "parse", status=2).stderr
    assert "needs --cpu" in record("--timer", "parse", status=2).stderr
    assert not Path("run").exists()
    write("script", "#!/no/such/shell\n").chmod(0o755)
    assert "interpreter" in record("--", "./script", status=3).stderr


def test_workloads_take_turns_in_random_order_beside_their_catalog():
    catalog(a="printf a >>order", b="printf b >>order")
    os.mkdir("below")
    record("--runs", "30", "a", "b", cwd="below")
    order = Path("order").read_text()
    assert len(order) == 60 and {order[i : i + 2] for i in range(0, 60, 2)} == {"ab", "ba"}
    for name in "ab":
        assert len(series(f"below/run/{name}")["process", "time"]) == 30
        assert read_jsonl(f"below/run/{name}/structured.jsonl")[0]["workload"] == name


def test_peak_memory_does_not_include_what_profctl_has_gathered():
    script = "test -f once || { touch once; dd if=/dev/zero of=/dev/null bs=50M count=1; }"
    record("--events", "--runs", "2", "--", "sh", "-c", script)
    after_much = series("run")["process", "peak_memory"][1]
    record("--force", "--", "sh", "-c", script)
    assert after_much < series("run")["process", "peak_memory"][0] + (2 << 20)


def test_each_run_reads_the_same_input():
    with open(write("input", "abc")) as source:
        command = [PROFCTL, "record", "--runs", "3", "--", "sh", "-c", "cat >>seen"]
        subprocess.run(command, stdin=source, check=True)
    assert Path("seen").read_text() == "abcabcabc"


PRINTED = {
    "rows": """echo '{"event":"bench_end","name":"BenchmarkF","sample_ns":[1,'$n',999]}'""",
    "go": "printf 'BenchmarkF 10 %d ns/op 64 B/op\\n' 1 $n 999",
}


@pytest.mark.parametrize("harness", PRINTED)
def test_each_run_is_one_sample_of_what_the_program_printed(harness):
    count = "echo >>{0}; n=$(($(wc -l <{0}) + {1})); "
    catalog(
        a=count.format("a", 100) + PRINTED[harness], b=count.format("b", 200) + PRINTED[harness]
    )
    record("--runs", "5", "a", "b")
    assert series("run/a")["BenchmarkF", "time"] == [101, 102, 103, 104, 105]
    for suffix in "", "/structured.jsonl":
        rows = profctl_json("diff", f"run/a{suffix}", f"run/b{suffix}")["benchmarks"]
        [row] = [r for r in rows if (r["name"], r["metric"]) == ("BenchmarkF", "time")]
        # Five against five, wholly apart: 2 of the 252 orders are as extreme.
        assert (row["base"], row["new"], row["p"]) == (103, 203, pytest.approx(2 / 252, rel=1e-3))
    assert profctl_json("ingest", "run/a")["max_benchmark_allocated_bytes"] is None


def test_the_stored_format_is_read_and_damage_is_named():
    os.mkdir("run")
    shutil.copy(ROOT / "testdata/formats/record-v1.jsonl", "run/record.jsonl")
    with open("run/record.jsonl", "a") as file:
        file.write('{"schema":"profctl.record/v1","time_ns":-1}\n{"schema":"profctl.rec')
    stderr = profctl("ingest", "run").stderr
    assert "record.jsonl:3: " in stderr and "record.jsonl:4: the last line is cut" in stderr
    assert series("run")["process", "time"] == [3000, 5000]
    assert series("run")["parse", "time"] == [12.5, 14]
    assert [row["value"] for row in rows_of("run", "allocations")] == [2, 1, 96, 96, 32]
