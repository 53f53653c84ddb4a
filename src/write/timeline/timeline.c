#include "write/timeline/timeline.h"

#include "analyze/events.h"
#include "base/sort.h"

enum {
    /* Past this many, a thread's neighbouring waits are joined. */
    WAITS_MAX = 40000,
};

static void put_processes(const struct event_summary *summary, struct json_writer *json)
{
    json_open(json, "processes", '[');
    ARRAY_EACH (position, summary->tree) {
        const struct traced_process *process = &summary->processes.items[*position];
        json_open(json, NULL, '{');
        json_put_unsigned(json, "pid", process->tgid);
        json_put_string(json, "name", process->name);
        json_put_unsigned(json, "depth", process->depth);
        if (process->has_exit_code)
            json_put_signed(json, "exit", process->exit_code);
        json_close(json, '}');
    }
    json_close(json, ']');
}

/* Four numbers for each stretch: the thread, its start, its length, and the time waited in it. */
static enum status put_waits(const struct event_summary *summary, int64_t origin_ns,
                             struct arena *arena, struct json_writer *json)
{
    struct {
        uint64_t pid;
        const struct wait *wait;
    } * order;
    uint32_t count = summary->waits.count;
    uint64_t joined_ns =
        count > WAITS_MAX ? summary->duration_ns / MAX(WAITS_MAX / summary->threads.count, 1) : 0;
    TRY(ARENA_NEW(arena, order, count));
    for (uint32_t i = 0; i < count; i++) {
        order[i].wait = &summary->waits.items[i];
        order[i].pid = order[i].wait->pid;
    }
    TRY(sort_by_key(arena, order, count, sizeof *order));
    json_put_bool(json, "hasJoinedWaits", joined_ns > 0);
    json_open(json, "waits", '[');
    for (uint32_t i = 0; i < count;) {
        const struct wait *first = order[i].wait, *last;
        uint64_t waited_ns = 0;
        do {
            last = order[i++].wait;
            waited_ns += last->end_ns - last->start_ns;
        } while (i < count && order[i].pid == first->pid &&
                 order[i].wait->end_ns - first->start_ns < joined_ns);
        json_put_unsigned(json, NULL, first->pid);
        json_put_signed(json, NULL, (int64_t)(first->start_ns + (uint64_t)origin_ns));
        json_put_unsigned(json, NULL, last->end_ns - first->start_ns);
        json_put_unsigned(json, NULL, waited_ns);
    }
    json_close(json, ']');
    return STATUS_OK;
}

/* When the trace's first event was, on the profile's clock. That of a perf.data starts at its first
 * sample, which may come long after its first switch. */
static int64_t find_origin_ns(const struct writing *writing)
{
    int64_t trace_ns = writing->trace->profile->time_ns, profile_ns = writing->profile->time_ns;
    for (uint32_t i = 0; writing->run && i < writing->run->sources.count; i++) {
        const struct source *source = writing->run->sources.items[i];
        if (!source->trace || source->first_sample_ns == 0 || writing->trace->events.count == 0)
            continue;
        int64_t own_ns = source->trace->profile->time_ns;
        uint64_t lead_ns = writing->trace->events.items[0].ts_ns - source->first_sample_ns;
        return (int64_t)(lead_ns +
                         (uint64_t)(own_ns > 0 && profile_ns > 0 ? own_ns - profile_ns : 0));
    }
    return trace_ns > 0 && profile_ns > 0 ? trace_ns - profile_ns : writing->trace->skipped_ns;
}

enum status timeline_put(const struct writing *writing, int64_t start_ns, struct arena *arena,
                         struct json_writer *json)
{
    json_open(json, "timeline", '{');
    json_open(json, "heap", '[');
    ARRAY_EACH (point, writing->profile->heap_curve) {
        json_put_signed(json, NULL, point->time_ns - start_ns);
        json_put_signed(json, NULL, point->live_bytes);
    }
    json_close(json, ']');
    if (writing->trace) {
        SCRATCH_EVENT_SUMMARY(summary);
        TRY(events_summarize(&summary, writing->trace, true));
        put_processes(&summary, json);
        /* A filter of stacks parts a switch out from its switch in. */
        if (!writing->query || filter_is_empty(&writing->query->filter))
            TRY(put_waits(&summary, find_origin_ns(writing) - start_ns, arena, json));
    }
    json_close(json, '}');
    return STATUS_OK;
}
