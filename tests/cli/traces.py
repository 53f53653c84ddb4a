"""Traces with known answers, and ways to pass them through pyarrow and DuckDB."""

import json
import random

from support import jsonl, missing, profctl, run, tool, write

COLUMNS = {
    "event_type": "string not null",
    "ts_ns": "uint64 not null",
    "pid": "uint32 not null",
    "tgid": "uint32 not null",
    "process_name": "string",
    "stack_id": "int32",
    "kernel_stack_id": "int32",
    "stack_kind": "string",
    "stack_trace": "list<item: string_view>",
    "cpu": "uint8 not null",
    "prev_pid": "uint32",
    "next_pid": "uint32",
    "prev_state": "int64",
    "parent_pid": "uint32",
    "child_pid": "uint32",
    "exit_code": "int32",
    "address": "uint64",
    "error_code": "uint64",
    "fd": "int64",
    "count": "uint64",
    "ret": "int64",
    "submit_ts_ns": "uint64",
    "io_uring_opcode": "uint8",
    "io_uring_res": "int32",
}
START_NS = 7_000_000_000
NAMES = {100: "server", 101: "server-io", 200: "worker", 300: "gzip"}


def event(kind, at_us, pid=100, stack=None, **fields):
    row = {"event_type": kind, "ts_ns": START_NS + at_us * 1000, "pid": pid}
    row |= {"tgid": pid // 100 * 100, "process_name": NAMES[pid], "cpu": 1}
    if stack:
        frames = stack.split(";")
        side = "kernel" if frames[0] == "[kernel]" else "both" if "[kernel]" in frames else "user"
        row |= {"stack_kind": side, "stack_trace": frames}
    return row | fields


def call(name, at_us, length_us, ret, pid=100, **fields):
    return [
        event(f"syscall_{name}_enter", at_us, pid, f"[user];main;do_{name}", **fields),
        event(f"syscall_{name}_exit", at_us + length_us, pid, ret=ret),
    ]


def story():
    """A server with a thread, a worker and the worker's child. It holds every event type."""
    rows = [
        event("cpu_sample", 1000 * i, stack=f"[user];main;{'parse' if i < 30 else 'hash'}")
        for i in range(40)
    ]
    rows += [
        event("process_fork", 10, parent_pid=100, child_pid=101),
        event("process_fork", 30, 101, parent_pid=101, child_pid=200),
        event("process_fork", 50, 200, parent_pid=200, child_pid=300),
        event(
            "page_fault", 60, 300, "[user];main;touch;[kernel];fault", address=2**63, error_code=6
        ),
        event("process_exit", 9000, 300, exit_code=3),
        event(
            "sched_switch", 100, 200, "[kernel];schedule", prev_pid=200, next_pid=0, prev_state=1
        ),
        event("sched_switch", 5100, 200, next_pid=200),
        event("sched_switch", 6000, 200, prev_pid=200, next_pid=300, prev_state=0),
        event("sched_switch", 6250, 300, prev_pid=300, next_pid=200, prev_state=0),
        event("process_exit", 9500, 200, exit_code=0),
    ]
    # Reads that take 1 to 100 microseconds; every tenth fails.
    for i in range(1, 101):
        rows += call("read", 200 * i, i, -11 if i % 10 == 0 else 512, 101, fd=3, count=4096)
    rows += call("write", 300, 7, 100, fd=1, count=100)
    rows += call("mmap", 400, 2, 0x7F0000000000, address=0, count=8192)
    rows += call("mmap", 410, 2, -12, address=0, count=2**40)
    rows += call("brk", 420, 1, 0x500000, address=0)
    rows += call("brk", 430, 1, 0x501000, address=0x501000)
    rows += call("munmap", 440, 2, 0, address=0x7F0000000000, count=4096)
    rows += call("fsync", 450, 20, 0, fd=1) + call("fdatasync", 480, 10, 0, fd=1)
    for i, name in enumerate(["setup", "enter", "register"]):
        rows += call(f"io_uring_{name}", 500 + 10 * i, 3, 0, fd=4, count=1)
    for i in range(1, 5):
        submitted = {"submit_ts_ns": START_NS + 600_000, "io_uring_opcode": 22}
        rows.append(event("io_uring_complete", 600 + 10 * i, io_uring_res=i - 2, **submitted))
    rows.append(event("syscall_read_enter", 38_000, 101, fd=3, count=1))
    return sorted(rows, key=lambda row: row["ts_ns"])


def extremes(count):
    """Every column, null or not, with the ends of its range and runs of every length."""
    rng = random.Random(count)
    rows = []
    for i in range(count):
        row = dict(rows[-1]) if i % 97 > 60 else {"event_type": rng.choice(["cpu_sample", "own"])}
        for name, declared in COLUMNS.items() if len(row) == 1 else ():
            kind = declared.split()[0]
            if "int" in kind and ("not null" in declared or rng.random() < 0.3):
                bits = int(kind.lstrip("uint"))
                low = 0 if kind[0] == "u" else -(2 ** (bits - 1))
                row[name] = low + rng.choice([0, 2**bits - 1, rng.getrandbits(bits)])
        if rng.random() < 0.7:
            frames = [f'f{rng.randrange(300)}<é;"x">' for _ in range(rng.randrange(1, 6))]
            row |= {"stack_kind": "user", "stack_trace": ["[user]", *frames]}
            row["process_name"] = rng.choice(["", "a", "名前"])
        rows.append(row | {"ts_ns": 2**63 + i})
    return rows


def write_rows(path, rows, **facts):
    common = {"schema": "tiny.profiling.structured/v1", "workload": "w", "source": "events"}
    lines = [common | {"kind": "event", "row": row} for row in rows]
    lines[0] |= {"trace": facts} if facts else {}
    return write(path, jsonl(*lines))


def write_trace(path, rows, **facts):
    profctl("convert", write_rows(f"{path}.jsonl", rows, **facts), "-o", path)
    return path


def read_events(*arguments):
    lines = profctl("convert", *arguments, "--to", "jsonl").stdout.splitlines()
    return [line["row"] for line in map(json.loads, lines) if line["kind"] == "event"]


def pyarrow(program):
    """Runs a program with `pa` and `pq` at hand, and returns the JSON value that it prints."""
    head = "import json, sys\ntry: import pyarrow as pa, pyarrow.parquet as pq\n"
    head += "except ImportError: sys.exit(77)\n"
    result = run(tool("python3"), "-c", head + program, status=None)
    if result.returncode == 77:
        missing("pyarrow is not installed")
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout or "null")


def duckdb(query):
    return json.loads(run(tool("duckdb"), "-json", "-c", query).stdout or "[]")
