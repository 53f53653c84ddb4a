"""`report --events` on 10 million events, against DuckDB with one thread."""

import subprocess

from harness import PROFCTL, Command, Results, compare, tool

EVENTS = 10_000_000
MEMORY_MAX_MIB = 128

# A server with 64 threads in 8 processes. Each step of a thread is two events: a call and its return,
# a switch out and in, or two samples, faults or completions. There are 5,000 stacks of 6 to 25 frames.
# Each of four CPUs has a buffer that is emptied every 10 ms, so rows arrive out of order.
TRACE = f"""
create macro dice(i, salt, sides) as (hash(i * 16 + salt) % sides)::bigint;
set variable stacks = (
    select list(['[user]', 'main'] || [
        'server::module' || depth || '::function' || dice(id // (1 + 600 // depth ** 2)::int, depth, 200)
        for depth in range(1, 6 + dice(id, 0, 20))] order by id)
    from range(5000) ids(id));
create view steps as
    select i, i % 64 as thread, 86400000000000 + 4000 * i + dice(i, 1, 4000) as start,
        300 + (2e8 / (200 + dice(i, 2, 100000)))::bigint + dice(i, 3, 500) as length,
        ['read', 'read', 'read', 'read', 'read', 'write', 'write', 'write', 'recvfrom', 'sendto', 'mmap',
         'munmap', 'sched_switch', 'sched_switch', 'sched_switch', 'cpu_sample', 'cpu_sample',
         'cpu_sample', 'page_fault', 'io_uring_complete'][1 + dice(i, 4, 20)] as kind
    from range({EVENTS // 2}) steps(i);
create table events as
    select *, start + second::int * (length // 5 + length * (i % 3)) as ts, 4000 + thread as tid,
        not contains(kind, '_') as is_call, kind in ('mmap', 'munmap') as is_map,
        kind = 'sched_switch' as is_switch, kind = 'io_uring_complete' as is_ring,
        kind in ('cpu_sample', 'page_fault') or not (second or is_ring) as has_stack
    from steps, (values (false), (true)) halves(second)
    order by ts // 10000000, thread % 4, ts;
copy (select
    if(is_call, 'syscall_' || kind || if(second, '_exit', '_enter'), kind) as event_type,
    ts::ubigint as ts_ns, tid::uinteger as pid, (tid // 8 * 8)::uinteger as tgid,
    'worker-' || thread as process_name, null::int as stack_id, null::int as kernel_stack_id,
    if(has_stack, 'user', null) as stack_kind,
    if(has_stack, getvariable('stacks')[1 + dice(ts, 5, 1 + dice(ts, 6, 5000))], null) as stack_trace,
    (thread % 4)::utinyint as cpu,
    if(is_switch, if(second, 0, tid), null)::uinteger as prev_pid,
    if(is_switch, if(second, tid, 0), null)::uinteger as next_pid,
    if(is_switch and not second, dice(i, 7, 2), null) as prev_state,
    null::uinteger as parent_pid, null::uinteger as child_pid, null::int as exit_code,
    if(kind = 'page_fault' or is_map and not second, (127::bigint << 40) + 4096 * dice(ts, 8, 1000000),
        null)::ubigint as address,
    if(kind = 'page_fault', 6, null)::ubigint as error_code,
    if(is_call and not is_map and not second, 3 + dice(i, 9, 30), null) as fd,
    if(is_call and not second, 4096 << dice(i, 10, 5), null)::ubigint as count,
    if(is_call and second, if(dice(i, 11, 50) = 0, -11, dice(i, 12, 4097)), null) as ret,
    if(is_ring, ts - 20 * length, null)::ubigint as submit_ts_ns,
    if(is_ring, 22 + i % 2, null)::utinyint as io_uring_opcode,
    if(is_ring, 4096, null)::int as io_uring_res
    from events) to 'duckdb.parquet';
"""

# Each is a part of what the report holds.
QUERIES = {
    "counts by type": "select event_type, count(*) from trace group by all",
    "counts by type and process": """
        select event_type, count(*) from trace group by all;
        select tgid, arg_max(process_name, ts_ns), min(ts_ns), max(ts_ns), count(distinct pid), count(*),
            count(*) filter (event_type = 'cpu_sample') from trace group by all""",
    "latencies": """
        select event_type, count(*), quantile_disc(length, [0.5, 0.9, 0.95, 0.99]) from (
            select event_type, lead(ts_ns) over (partition by pid order by ts_ns) - ts_ns as length
            from trace where event_type like 'syscall%')
        where event_type like '%enter' group by all""",
}


def duckdb(path: str, query: str) -> Command:
    return [tool("duckdb"), "-c", f"set threads = 1; create view trace as from '{path}'; {query}"]


def run(results: Results) -> None:
    subprocess.run([tool("duckdb"), "-c", TRACE], check=True)
    subprocess.run([PROFCTL, "convert", "duckdb.parquet", "-o", "profctl.parquet"], check=True)
    for writer in ("profctl", "duckdb"):
        path = f"{writer}.parquet"
        report: Command = [PROFCTL, "report", path]
        ours: dict[str, Command] = {
            "--events": [*report, "--events"],
            "--events, selected": [*report, "--events", "--where=thread=~1", "--since=+1s"],
            "the table": report,
        }
        costs = compare(ours | {name: duckdb(path, query) for name, query in QUERIES.items()}, 3)
        for name in ours:
            peak = costs[name].peak_bytes / 2**20
            results.add(f"{path}, {name}: memory", peak, " MiB", at_most=MEMORY_MAX_MIB)
        for name in QUERIES:
            ratio = costs[name].cpu_seconds / costs["--events"].cpu_seconds
            target = 1 if name.startswith("counts") else None
            results.add(f"{path}, --events: DuckDB's {name}", ratio, at_least=target)
