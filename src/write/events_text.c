#include <inttypes.h>
#include <stdio.h>

#include "base/units.h"
#include "write/events.h"
#include "write/grid.h"
#include "write/words.h"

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

struct page {
    struct output *output;
    struct arena *arena;
    const struct event_summary *summary;
    uint64_t limit;
};

/* A table without rows is left out, with its title. `count` is the number of rows before the limit.
 */
static void put_table(const struct page *page, const char *title, const struct grid *grid,
                      size_t count)
{
    size_t shown = grid->cells.count / strlen(grid->alignment) - 1;
    if (shown == 0)
        return;
    output_format(page->output, "\n%s\n", title);
    grid_write(page->output, grid, false);
    if (count > shown)
        output_format(page->output, "and %zu more; --top 0 shows all\n", count - shown);
}

static enum status put_types(const struct page *page)
{
    struct grid grid = {page->arena, "rrl"};
    uint64_t total = page->summary->event_count;
    output_format(page->output, "%" PRIu64 " event%s in %s\n", total, plural(total),
                  TIME(page->summary->duration_ns));
    ARRAY_EACH (type, page->summary->types)
        TRY(grid_format(&grid, "%" PRIu64 "\t%.2f%%\t%.*s", type->count,
                        100.0 * (double)type->count / (double)total, SLICE_FORMAT(type->name)));
    grid_write(page->output, &grid, false);
    return STATUS_OK;
}

static enum status put_processes(const struct page *page)
{
    const struct event_summary *summary = page->summary;
    struct grid grid = {page->arena, "rrrrrrl"};
    TRY(grid_format(&grid, "start\tlength\tthreads\tevents\tsamples\texit\tprocess"));
    for (uint32_t i = 0; i < rows_within(summary->tree.count, page->limit); i++) {
        const struct traced_process *process = &summary->processes.items[summary->tree.items[i]];
        TRY(grid_format(
            &grid, "%s\t%s\t%u\t%" PRIu64 "\t%" PRIu64 "\t%s\t%*s%u %.*s", TIME(process->first_ns),
            TIME(process->last_ns - process->first_ns), process->thread_count, process->event_count,
            process->cpu_samples,
            process->has_exit_code ? format_number(number_from_real(process->exit_code)).text : "-",
            2 * (int)MIN(process->depth, INDENT_LEVELS_MAX), "", process->tgid,
            SLICE_FORMAT(process->name)));
    }
    put_table(page, "Processes", &grid, summary->tree.count);
    return STATUS_OK;
}

static enum status add_latencies(struct grid *grid, const char *name,
                                 const struct latencies *latencies)
{
    if (grid->cells.count == 0)
        TRY(grid_format(grid, "count\terrors\ttotal\tp50\tp95\tp99\tmax\tname"));
    if (latencies->ns.count == 0)
        return STATUS_OK;
    return grid_format(
        grid, "%u\t%" PRIu64 "\t%s\t%s\t%s\t%s\t%s\t%s", latencies->ns.count, latencies->errors,
        TIME(latencies->total_ns), TIME(percentiles_at(&latencies->ns, 50)),
        TIME(percentiles_at(&latencies->ns, 95)), TIME(percentiles_at(&latencies->ns, 99)),
        TIME(percentiles_at(&latencies->ns, 100)), name);
}

static enum status put_calls(const struct page *page)
{
    const struct event_summary *summary = page->summary;
    struct grid calls = {page->arena, "rrrrrrrl"}, requests = calls;
    for (enum traced_call call = 0; call < CALL_COUNT; call++)
        TRY(add_latencies(&calls, traced_call_name(call), &summary->calls[call]));
    put_table(page, "Syscall latency", &calls, 0);
    if (summary->trace->facts.has_ptrace_cost && calls.cells.count > strlen(calls.alignment))
        output_text(page->output,
                    "These latencies include the cost of tracing with ptrace, tens of "
                    "microseconds a call.\n");
    for (unsigned opcode = 0; opcode < COUNT_OF(summary->io_uring); opcode++)
        TRY(add_latencies(&requests, format_opcode(opcode).text, &summary->io_uring[opcode]));
    put_table(page, "io_uring latency, from submission to completion", &requests, 0);
    if (summary->unpaired_events > 0)
        output_format(page->output, "\nCalls left out for want of a start or an end: %" PRIu64 "\n",
                      summary->unpaired_events);
    return STATUS_OK;
}

static enum status put_descriptors(const struct page *page)
{
    const struct event_summary *summary = page->summary;
    struct grid grid = {page->arena, "rrrrrl"};
    TRY(grid_format(&grid, "read\treads\twritten\twrites\tfd\tprocess"));
    for (uint32_t i = 0; i < rows_within(summary->descriptors.count, page->limit); i++) {
        const struct descriptor_traffic *traffic = &summary->descriptors.items[i];
        uint64_t position;
        bool is_known = map_get(&summary->process_positions, traffic->tgid, &position);
        struct slice name = is_known ? summary->processes.items[position].name : SLICE("");
        TRY(grid_format(&grid, "%s\t%" PRIu64 "\t%s\t%" PRIu64 "\t%" PRId64 "\t%u %.*s",
                        BYTES(traffic->read_bytes), traffic->reads, BYTES(traffic->written_bytes),
                        traffic->writes, traffic->fd, (uint32_t)traffic->tgid, SLICE_FORMAT(name)));
    }
    put_table(page, "Bytes by descriptor", &grid, summary->descriptors.count);
    return STATUS_OK;
}

static bool has_memory(const struct mapped_memory *memory)
{
    return memory->mapped_bytes > 0 || memory->unmapped_bytes > 0 || memory->peak_bytes > 0 ||
           memory->heap_growth_bytes != 0 || memory->page_faults > 0;
}

static enum status put_memory(const struct page *page)
{
    const struct event_summary *summary = page->summary;
    struct grid grid = {page->arena, "rrrrrl"};
    TRY(grid_format(&grid, "mmap\tmunmap\tbrk\tpeak\tfaults\tprocess"));
    /* Without syscalls the bytes are unknown, not zero. */
    bool has_calls = false;
    for (enum traced_call call = CALL_MMAP; call <= CALL_BRK; call++)
        has_calls |= summary->calls[call].ns.count > 0;
    uint32_t count = 0;
    ARRAY_EACH (position, summary->tree) {
        const struct traced_process *process = &summary->processes.items[*position];
        const struct mapped_memory *memory = &process->memory;
        if (!has_memory(memory) || ++count > rows_within(UINT32_MAX, page->limit))
            continue;
        int64_t columns[] = {(int64_t)memory->mapped_bytes, (int64_t)memory->unmapped_bytes,
                             memory->heap_growth_bytes, memory->peak_bytes};
        for (size_t i = 0; i < COUNT_OF(columns); i++)
            TRY(grid_add(&grid, slice_of(has_calls ? BYTES(columns[i]) : "-")));
        TRY(grid_format(&grid, "%" PRIu64 "\t%u %.*s", memory->page_faults, process->tgid,
                        SLICE_FORMAT(process->name)));
    }
    put_table(page, "Mapped memory", &grid, count);
    return STATUS_OK;
}

static enum status put_off_cpu(const struct page *page)
{
    const struct event_summary *summary = page->summary;
    struct grid grid = {page->arena, "rrrrl"};
    const char *title;
    uint32_t count = 0;
    TRY(arena_format(page->arena, &title, "Off-CPU time, %s in all",
                     TIME(summary->off_cpu.total_ns)));
    TRY(grid_format(&grid, "off-CPU\tblocked\tpreempted\tswitches\tthread"));
    ARRAY_EACH (thread, summary->threads) {
        const struct off_cpu *sums = &thread->off_cpu;
        if (sums->switches == 0 || ++count > rows_within(UINT32_MAX, page->limit))
            continue;
        bool has_states = sums->blocked_ns + sums->preempted_ns == sums->total_ns;
        TRY(grid_format(&grid, "%s\t%s\t%s\t%" PRIu64 "\t%u %.*s", TIME(sums->total_ns),
                        has_states || sums->blocked_ns > 0 ? TIME(sums->blocked_ns) : "-",
                        has_states || sums->preempted_ns > 0 ? TIME(sums->preempted_ns) : "-",
                        sums->switches, thread->pid, SLICE_FORMAT(thread->name)));
    }
    put_table(page, title, &grid, count);
    if (summary->unfinished_waits > 0)
        output_format(page->output, "\nOff-CPU waits left out for want of an end: %" PRIu64 "\n",
                      summary->unfinished_waits);
    return STATUS_OK;
}

enum status events_write_text(struct output *output, const struct event_summary *summary,
                              uint64_t limit)
{
    SCRATCH_ARENA(scratch);
    struct page page = {output, &scratch, summary, limit};
    TRY(put_types(&page));
    TRY(put_processes(&page));
    TRY(put_calls(&page));
    TRY(put_descriptors(&page));
    TRY(put_memory(&page));
    return put_off_cpu(&page);
}
