#include <inttypes.h>
#include <stdio.h>

#include "base/units.h"
#include "write/events.h"

enum {
    INDENT_LEVELS_MAX = 32
};

#define TIME(ns) format_quantity((double)(ns), SLICE("ns")).text
#define BYTES(bytes) format_quantity((double)(bytes), SLICE("bytes")).text

struct opcode_text format_opcode(unsigned opcode)
{
    struct opcode_text result;
    const char *name = opcode == IO_URING_OPCODE_UNKNOWN ? "unknown" : io_uring_opcode_name(opcode);
    if (name)
        snprintf(result.text, sizeof result.text, "%s", name);
    else
        snprintf(result.text, sizeof result.text, "opcode %u", opcode);
    return result;
}

static void put_name(struct output *output, uint32_t id, struct slice name)
{
    output_format(output, "%u%s", id, name.length > 0 ? " " : "");
    output_printable(output, name);
    output_char(output, '\n');
}

static void put_rest(struct output *output, uint32_t count, uint64_t limit)
{
    uint32_t rest = count - events_row_count(count, limit);
    if (rest > 0)
        output_format(output, "and %u more; --top 0 shows all\n", rest);
}

static void put_types(struct output *output, const struct event_summary *summary)
{
    uint32_t total = summary->trace->events.count;
    output_format(output, "%u event%s in %s\n", total, total == 1 ? "" : "s",
                  TIME(summary->duration_ns));
    ARRAY_EACH (type, summary->types) {
        output_format(output, "%10" PRIu64 " %6.2f%%  ", type->count,
                      100.0 * (double)type->count / total);
        output_printable(output, type->name);
        output_char(output, '\n');
    }
}

static void put_processes(struct output *output, const struct event_summary *summary,
                          uint64_t limit)
{
    if (summary->tree.count > 0)
        output_format(output, "\nProcesses\n%10s %10s %8s %10s %10s %5s  process\n", "start",
                      "length", "threads", "events", "samples", "exit");
    for (uint32_t i = 0; i < events_row_count(summary->tree.count, limit); i++) {
        const struct traced_process *process = &summary->processes.items[summary->tree.items[i]];
        char code[12] = "-";
        if (process->has_exit_code)
            snprintf(code, sizeof code, "%d", process->exit_code);
        output_format(output, "%10s %10s %8u %10" PRIu64 " %10" PRIu64 " %5s  %*s",
                      TIME(process->first_ns), TIME(process->last_ns - process->first_ns),
                      process->thread_count, process->event_count, process->cpu_samples, code,
                      2 * (int)MIN(process->depth, INDENT_LEVELS_MAX), "");
        put_name(output, process->tgid, process->name);
    }
    put_rest(output, summary->tree.count, limit);
}

/* `*title` is written before the first row, and then is null. */
static void put_latencies(struct output *output, const char **title, const char *name,
                          const struct latencies *latencies)
{
    if (latencies->sorted_ns.count == 0)
        return;
    if (*title)
        output_format(output, "\n%s\n%10s %7s %10s %10s %10s %10s %10s  name\n", *title, "count",
                      "errors", "total", "p50", "p95", "p99", "max");
    *title = NULL;
    output_format(output, "%10u %7" PRIu64 " %10s %10s %10s %10s %10s  %s\n",
                  latencies->sorted_ns.count, latencies->errors, TIME(latencies->total_ns),
                  TIME(latency_at(latencies, 50)), TIME(latency_at(latencies, 95)),
                  TIME(latency_at(latencies, 99)), TIME(latency_at(latencies, 100)), name);
}

static void put_calls(struct output *output, const struct event_summary *summary)
{
    const char *title = "Syscall latency";
    for (enum traced_call call = 0; call < CALL_COUNT; call++)
        put_latencies(output, &title, traced_call_name(call), &summary->calls[call]);
    if (summary->trace->facts.has_ptrace_cost && !title)
        output_text(output, "These latencies include the cost of tracing with ptrace, tens of "
                            "microseconds a call.\n");
    title = "io_uring latency, from submission to completion";
    for (unsigned opcode = 0; opcode < COUNT_OF(summary->io_uring); opcode++)
        put_latencies(output, &title, format_opcode(opcode).text, &summary->io_uring[opcode]);
    if (summary->unpaired_events > 0)
        output_format(output, "\nCalls left out for want of a start or an end: %" PRIu64 "\n",
                      summary->unpaired_events);
}

static void put_descriptors(struct output *output, const struct event_summary *summary,
                            uint64_t limit)
{
    if (summary->descriptors.count > 0)
        output_format(output, "\nBytes by descriptor\n%10s %10s %10s %10s %5s  process\n", "read",
                      "reads", "written", "writes", "fd");
    for (uint32_t i = 0; i < events_row_count(summary->descriptors.count, limit); i++) {
        const struct descriptor_traffic *traffic = &summary->descriptors.items[i];
        uint64_t position;
        bool is_known = map_get(&summary->process_positions, traffic->tgid, &position);
        output_format(output, "%10s %10" PRIu64 " %10s %10" PRIu64 " %5" PRId64 "  ",
                      BYTES(traffic->read_bytes), traffic->reads, BYTES(traffic->written_bytes),
                      traffic->writes, traffic->fd);
        put_name(output, (uint32_t)traffic->tgid,
                 is_known ? summary->processes.items[position].name : SLICE(""));
    }
    put_rest(output, summary->descriptors.count, limit);
}

static bool has_memory(const struct mapped_memory *memory)
{
    return memory->mapped_bytes > 0 || memory->unmapped_bytes > 0 || memory->peak_bytes > 0 ||
           memory->heap_growth_bytes != 0 || memory->page_faults > 0;
}

static void put_memory(struct output *output, const struct event_summary *summary, uint64_t limit)
{
    /* Without syscalls the bytes are unknown, not zero. */
    bool has_calls = false;
    for (enum traced_call call = CALL_MMAP; call <= CALL_BRK; call++)
        has_calls |= summary->calls[call].sorted_ns.count > 0;
    uint32_t count = 0;
    ARRAY_EACH (position, summary->tree) {
        const struct traced_process *process = &summary->processes.items[*position];
        const struct mapped_memory *memory = &process->memory;
        if (!has_memory(memory) || ++count > events_row_count(UINT32_MAX, limit))
            continue;
        if (count == 1)
            output_format(output, "\nMapped memory\n%10s %10s %10s %10s %10s  process\n", "mmap",
                          "munmap", "brk", "peak", "faults");
        int64_t columns[] = {(int64_t)memory->mapped_bytes, (int64_t)memory->unmapped_bytes,
                             memory->heap_growth_bytes, memory->peak_bytes};
        for (size_t i = 0; i < COUNT_OF(columns); i++)
            output_format(output, "%10s ", has_calls ? BYTES(columns[i]) : "-");
        output_format(output, "%10" PRIu64 "  ", memory->page_faults);
        put_name(output, process->tgid, process->name);
    }
    put_rest(output, count, limit);
}

static void put_off_cpu(struct output *output, const struct event_summary *summary, uint64_t limit)
{
    uint32_t count = 0;
    ARRAY_EACH (thread, summary->threads) {
        const struct off_cpu *sums = &thread->off_cpu;
        if (sums->switches == 0 || ++count > events_row_count(UINT32_MAX, limit))
            continue;
        if (count == 1)
            output_format(output, "\nOff-CPU time, %s in all\n%10s %10s %10s %10s  thread\n",
                          TIME(summary->off_cpu.total_ns), "off-CPU", "blocked", "preempted",
                          "switches");
        bool has_states = sums->blocked_ns + sums->preempted_ns == sums->total_ns;
        output_format(output, "%10s %10s %10s %10" PRIu64 "  ", TIME(sums->total_ns),
                      has_states || sums->blocked_ns > 0 ? TIME(sums->blocked_ns) : "-",
                      has_states || sums->preempted_ns > 0 ? TIME(sums->preempted_ns) : "-",
                      sums->switches);
        put_name(output, thread->pid, thread->name);
    }
    put_rest(output, count, limit);
    if (summary->unfinished_waits > 0)
        output_format(output, "\nOff-CPU waits left out for want of an end: %" PRIu64 "\n",
                      summary->unfinished_waits);
}

void events_write_text(struct output *output, const struct event_summary *summary, uint64_t limit)
{
    put_types(output, summary);
    put_processes(output, summary, limit);
    put_calls(output, summary);
    put_descriptors(output, summary, limit);
    put_memory(output, summary, limit);
    put_off_cpu(output, summary, limit);
}
