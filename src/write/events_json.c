#include "codec/json_write.h"
#include "write/events.h"
#include "write/grid.h"

static void put_memory(struct json_writer *json, const struct mapped_memory *memory)
{
    json_open(json, "memory", '{');
    json_put_unsigned(json, "mapped_bytes", memory->mapped_bytes);
    json_put_unsigned(json, "unmapped_bytes", memory->unmapped_bytes);
    json_put_signed(json, "heap_growth_bytes", memory->heap_growth_bytes);
    json_put_signed(json, "peak_bytes", memory->peak_bytes);
    json_put_unsigned(json, "page_faults", memory->page_faults);
    json_close(json, '}');
}

static void put_process(struct json_writer *json, const struct event_summary *summary,
                        const struct traced_process *process)
{
    json_open(json, NULL, '{');
    json_put_unsigned(json, "tgid", process->tgid);
    json_put_nonempty(json, "name", process->name);
    if (process->parent != NO_PROCESS)
        json_put_unsigned(json, "parent", summary->processes.items[process->parent].tgid);
    json_put_unsigned(json, "depth", process->depth);
    json_put_unsigned(json, "start_ns", process->first_ns);
    json_put_unsigned(json, "end_ns", process->last_ns);
    json_put_unsigned(json, "threads", process->thread_count);
    json_put_unsigned(json, "events", process->event_count);
    json_put_unsigned(json, "cpu_samples", process->cpu_samples);
    json_put_unsigned(json, "off_cpu_ns", process->off_cpu_ns);
    if (process->has_exit_code)
        json_put_signed(json, "exit_code", process->exit_code);
    put_memory(json, &process->memory);
    json_close(json, '}');
}

/* `opcode` is left out unless it is below IO_URING_OPCODE_UNKNOWN. */
static void put_latencies(struct json_writer *json, const char *name, unsigned opcode,
                          const struct latencies *latencies)
{
    static const struct {
        const char *key;
        unsigned percent;
    } ranks[] = {{"min_ns", 0},  {"p50_ns", 50}, {"p90_ns", 90},
                 {"p95_ns", 95}, {"p99_ns", 99}, {"max_ns", 100}};
    if (latencies->ns.count == 0)
        return;
    json_open(json, NULL, '{');
    json_put_text(json, "name", name);
    if (opcode < IO_URING_OPCODE_UNKNOWN)
        json_put_unsigned(json, "opcode", opcode);
    json_put_unsigned(json, "count", latencies->ns.count);
    json_put_unsigned(json, "errors", latencies->errors);
    json_put_unsigned(json, "total_ns", latencies->total_ns);
    for (size_t i = 0; i < COUNT_OF(ranks); i++)
        json_put_unsigned(json, ranks[i].key, percentiles_at(&latencies->ns, ranks[i].percent));
    json_close(json, '}');
}

static void put_calls(struct json_writer *json, const struct event_summary *summary)
{
    json_open(json, "syscalls", '[');
    for (enum traced_call call = 0; call < CALL_COUNT; call++)
        put_latencies(json, traced_call_name(call), IO_URING_OPCODE_UNKNOWN, &summary->calls[call]);
    json_close(json, ']');
    json_put_bool(json, "latencies_include_ptrace", summary->trace->facts.has_ptrace_cost);
    json_open(json, "io_uring", '[');
    for (unsigned opcode = 0; opcode < COUNT_OF(summary->io_uring); opcode++)
        put_latencies(json, format_opcode(opcode).text, opcode, &summary->io_uring[opcode]);
    json_close(json, ']');
    json_put_unsigned(json, "unpaired_events", summary->unpaired_events);
}

static void put_descriptor(struct json_writer *json, const struct descriptor_traffic *traffic)
{
    json_open(json, NULL, '{');
    json_put_unsigned(json, "tgid", traffic->tgid);
    json_put_signed(json, "fd", traffic->fd);
    json_put_unsigned(json, "reads", traffic->reads);
    json_put_unsigned(json, "read_bytes", traffic->read_bytes);
    json_put_unsigned(json, "writes", traffic->writes);
    json_put_unsigned(json, "written_bytes", traffic->written_bytes);
    json_close(json, '}');
}

static void put_waits(struct json_writer *json, const struct off_cpu *sums)
{
    json_put_unsigned(json, "switches", sums->switches);
    json_put_unsigned(json, "total_ns", sums->total_ns);
    json_put_unsigned(json, "blocked_ns", sums->blocked_ns);
    json_put_unsigned(json, "preempted_ns", sums->preempted_ns);
    json_put_unsigned(json, "unknown_state_ns",
                      sums->total_ns - sums->blocked_ns - sums->preempted_ns);
}

static void put_off_cpu(struct json_writer *json, const struct event_summary *summary,
                        uint64_t limit)
{
    json_open(json, "off_cpu", '{');
    put_waits(json, &summary->off_cpu);
    json_put_unsigned(json, "unfinished_waits", summary->unfinished_waits);
    json_open(json, "threads", '[');
    for (uint32_t i = 0; i < rows_within(summary->threads.count, limit); i++) {
        const struct traced_thread *thread = &summary->threads.items[i];
        if (thread->off_cpu.switches == 0)
            continue;
        json_open(json, NULL, '{');
        json_put_unsigned(json, "pid", thread->pid);
        json_put_unsigned(json, "tgid", summary->processes.items[thread->process].tgid);
        json_put_nonempty(json, "name", thread->name);
        put_waits(json, &thread->off_cpu);
        json_close(json, '}');
    }
    json_close(json, ']');
    json_close(json, '}');
}

void events_write_json(struct output *output, const struct event_summary *summary, uint64_t limit)
{
    struct json_writer json = json_begin(output);
    json_put_unsigned(&json, "total", summary->event_count);
    json_put_unsigned(&json, "duration_ns", summary->duration_ns);
    json_put_unsigned(&json, "lost_events", summary->trace->facts.lost_events);
    json_open(&json, "counts", '{');
    ARRAY_EACH (type, summary->types) {
        json_put_key(&json, type->name);
        json_put_unsigned(&json, NULL, type->count);
    }
    json_close(&json, '}');
    json_open(&json, "processes", '[');
    for (uint32_t i = 0; i < rows_within(summary->tree.count, limit); i++)
        put_process(&json, summary, &summary->processes.items[summary->tree.items[i]]);
    json_close(&json, ']');
    put_calls(&json, summary);
    json_open(&json, "descriptors", '[');
    for (uint32_t i = 0; i < rows_within(summary->descriptors.count, limit); i++)
        put_descriptor(&json, &summary->descriptors.items[i]);
    json_close(&json, ']');
    put_memory(&json, &summary->memory);
    put_off_cpu(&json, summary, limit);
    json_end(&json);
}
