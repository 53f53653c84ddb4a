"""Traces that probex recorded, and traces for its viewer."""

from support import profctl, profctl_json, report_rows
from traces import event, pyarrow, read_events, write_trace


def write_as_probex(rows):
    write_trace("ours.parquet", rows)
    pyarrow("""
keys = {"probex.sample_freq_hz": "999", "probex.stack_trace_format": "symbolized_v1"}
pq.write_table(pq.read_table("ours.parquet").replace_schema_metadata(keys), "theirs.parquet")""")
    return "theirs.parquet"


def test_only_probexs_constant_exit_code_is_unknown():
    theirs = write_as_probex([event("process_exit", 5, exit_code=0)])
    assert "exit_code" not in read_events(theirs)[0]
    assert "0 for every exit" in profctl("report", theirs, "--events").stderr
    assert read_events("ours.parquet")[0]["exit_code"] == 0
    real = [event("process_exit", 5, exit_code=0), event("process_exit", 6, 200, exit_code=2)]
    assert read_events(write_as_probex(real)) == real


def test_a_switch_in_belongs_to_the_incoming_threads_process():
    def switch(at_us, tgid, prev, following, stack=None):
        sides = {"prev_pid": prev, "next_pid": following, "prev_state": 1}
        return event("sched_switch", at_us, 101, stack, tgid=tgid, **sides)

    rows = [switch(1, 77, 77, 101), switch(10, 100, 101, 0), switch(40, 0, 0, 101, "[kernel];idle")]
    theirs = write_as_probex(rows)
    processes = profctl_json("report", theirs, "--events")["processes"]
    assert [(row["tgid"], row["off_cpu_ns"]) for row in processes] == [(100, 30_000)]
    assert not any("stack_trace" in row for row in read_events(theirs))


def test_a_kernel_function_is_one_row_and_an_unnamed_address_keeps_its_offset():
    leaves = ["fill", "fill+0x1a", "fill+0x2f", "[kernel.kallsyms]+0x10"]
    stacks = [f"[user];main;[kernel];{leaf}" for leaf in leaves] + ["[user];main;app+0x1a"]
    theirs = write_as_probex([event("cpu_sample", i, stack=s) for i, s in enumerate(stacks)])
    assert report_rows(theirs) == {"fill": 3, "[kernel.kallsyms]+0x10": 1, "app+0x1a": 1}


def test_the_viewer_gets_no_null_that_it_fails_on_and_they_come_back_unknown():
    rows = [
        event("process_exit", 1, 200),
        event("process_exit", 1, 300, exit_code=0),
        event("syscall_mmap_enter", 2),
        event("syscall_read_exit", 3),
    ]
    result = profctl("convert", write_trace("t.parquet", rows), "--to", "probex", "-o", "v.parquet")
    assert "0 where exit_code is unknown" in result.stderr
    seen = pyarrow("""
table = pq.read_table("v.parquet")
print(json.dumps([table.select(["exit_code", "count", "ret"]).to_pydict(),
                  pq.read_metadata("v.parquet").metadata[b"profctl.unknown.exit_code"].decode()]))""")
    assert seen[0] == {
        "exit_code": [0, 0, None, None],
        "count": [None, None, 0, None],
        "ret": [None, None, None, 0],
    }
    assert seen[1] == f"200@{rows[0]['ts_ns']}"
    assert read_events("v.parquet") == rows


def test_a_reused_thread_id_gets_the_process_of_its_next_row():
    def switch_in(at_us):
        return event("sched_switch", at_us, 101, tgid=77, prev_pid=77, next_pid=101)

    first, second = event("cpu_sample", 2, 101), event("cpu_sample", 4, 101, tgid=200)
    theirs = write_as_probex([switch_in(1), first, switch_in(3), second, switch_in(5)])
    assert [row["tgid"] for row in read_events(theirs)] == [100, 100, 200, 200, 200]
