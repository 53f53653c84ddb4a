/* Chrome's trace event format, for Perfetto. Samples become a flame chart for each thread. Of a
 * trace's events, calls and waits become slices, and the rest become instants. */
#include <inttypes.h>

#include "analyze/events.h"
#include "base/sort.h"
#include "codec/json_write.h"
#include "model/events_columns.h"
#include "write/paths.h"
#include "write/writer.h"

enum {
    /* A sample that comes within this many periods of the last continues its slices. */
    JOINED_PERIODS = 2,
    LONE_SAMPLE_NS = 1000000,
    /* Linux's thread ids stay below this, so a thread's id plus a multiple of it names a further
     * track. Slices of one track must nest, which samples, calls and waits need not do. */
    TRACK_STEP = 1 << 22,
    SAMPLE_TRACK = TRACK_STEP,
    WAIT_TRACK = 2 * TRACK_STEP,
};

struct chrome {
    struct writing *writing;
    struct json_writer json;
    struct paths paths;
};

/* In microseconds, with every digit. */
static void put_time(struct json_writer *json, const char *key, int64_t time_ns)
{
    uint64_t magnitude = time_ns < 0 ? -(uint64_t)time_ns : (uint64_t)time_ns;
    output_format(json->output, ",\"%s\":%s%" PRIu64 ".%03" PRIu64, key, time_ns < 0 ? "-" : "",
                  magnitude / 1000, magnitude % 1000);
}

static void open_event(struct json_writer *json, const char *phase, struct slice name,
                       int64_t process, int64_t track)
{
    json_open(json, NULL, '{');
    json_put_text(json, "ph", phase);
    json_put_string(json, "name", name);
    json_put_signed(json, "pid", process);
    json_put_signed(json, "tid", track);
}

static enum status put_name(struct chrome *chrome, const char *what, int64_t process, int64_t track,
                            struct slice name, const char *suffix)
{
    const char *text;
    TRY(arena_format(chrome->writing->scratch, &text, "%.*s%s",
                     SLICE_FORMAT(name.length ? name : SLICE("?")), suffix));
    open_event(&chrome->json, "M", slice_of(what), process, track);
    json_open(&chrome->json, "args", '{');
    json_put_text(&chrome->json, "name", text);
    json_close(&chrome->json, '}');
    json_close(&chrome->json, '}');
    return STATUS_OK;
}

static void put_edge(struct chrome *chrome, const char *phase, uint32_t entity, int64_t process,
                     int64_t track, int64_t time_ns)
{
    open_event(&chrome->json, phase, chrome->paths.naming.entities.items[entity].label, process,
               track);
    put_time(&chrome->json, "ts", time_ns);
    json_close(&chrome->json, '}');
}

/* The `value` of each sample is how long it stands for, in nanoseconds. */
static enum status put_flame_chart(struct chrome *chrome, thread_sample_array samples,
                                   int64_t track)
{
    int64_t process = samples.items[0].process_id, end_ns = 0;
    const index_array *path = &chrome->paths.path;
    index_array open = {0};
    bool is_joined = false;
    for (uint32_t i = 0; i < samples.count; i++) {
        const struct thread_sample *sample = &samples.items[i];
        uint32_t shared = 0;
        TRY(paths_follow(&chrome->paths, sample->stack));
        while (is_joined && shared < MIN(open.count, path->count) &&
               open.items[shared] == path->items[shared])
            shared++;
        while (open.count > shared)
            put_edge(chrome, "E", open.items[--open.count], process, track, end_ns);
        while (open.count < path->count) {
            uint32_t entity = path->items[open.count];
            put_edge(chrome, "B", entity, process, track, sample->time_ns);
            TRY(ARRAY_PUSH(chrome->writing->scratch, open, entity));
        }
        is_joined = i + 1 < samples.count &&
                    ((uint64_t)sample[1].time_ns - (uint64_t)sample->time_ns) / JOINED_PERIODS <
                        (uint64_t)sample->value;
        end_ns = is_joined ? sample[1].time_ns : sample->time_ns;
        TRY(is_joined ? STATUS_OK : add_exactly(&end_ns, sample->value));
    }
    while (open.count > 0)
        put_edge(chrome, "E", open.items[--open.count], process, track, end_ns);
    return STATUS_OK;
}

/* Gives each sample the length `period_ns`, or when that is 0 the median gap within threads. */
static enum status set_lengths(struct arena *scratch, thread_sample_array *samples,
                               uint64_t period_ns)
{
    ARRAY(uint64_t) gaps = {0};
    for (uint32_t i = 0; period_ns == 0 && i + 1 < samples->count; i++) {
        thread_sample_array pair = {samples->items + i, 2};
        if (thread_samples_span(&pair, 0) == 2 && pair.items[1].time_ns > pair.items[0].time_ns)
            TRY(ARRAY_PUSH(scratch, gaps,
                           (uint64_t)pair.items[1].time_ns - (uint64_t)pair.items[0].time_ns));
    }
    TRY(ARRAY_SORT_BY_KEY(scratch, gaps));
    if (period_ns == 0)
        period_ns = gaps.count > 0 ? gaps.items[(gaps.count - 1) / 2] : LONE_SAMPLE_NS;
    ARRAY_EACH (sample, *samples)
        sample->value = (int64_t)MIN(period_ns, INT64_MAX);
    return STATUS_OK;
}

static enum status put_samples(struct chrome *chrome, const thread_sample_array *samples,
                               bool is_beside_events)
{
    for (uint32_t first = 0, count; first < samples->count; first += count) {
        count = thread_samples_span(samples, first);
        const struct thread_sample *last = &samples->items[first + count - 1];
        int64_t track = is_beside_events       ? last->thread_id + SAMPLE_TRACK
                        : last->thread_id != 0 ? last->thread_id
                                               : last->thread_name;
        if (last->thread_name != 0 || is_beside_events)
            TRY(put_name(chrome, "thread_name", last->process_id, track,
                         profile_text(chrome->paths.profile, last->thread_name),
                         is_beside_events ? " (CPU samples)" : ""));
        TRY(put_flame_chart(chrome, (thread_sample_array){samples->items + first, count}, track));
    }
    return STATUS_OK;
}

static enum status put_profile(struct chrome *chrome)
{
    const struct writing *writing = chrome->writing;
    const struct profile *profile = writing->profile;
    thread_sample_array samples = {0};
    if (!profile || profile->sample_types.count == 0)
        return FAIL(STATUS_INPUT,
                    "the input holds no events or samples to write as a Chrome trace");
    struct value_type type = profile->sample_types.items[writing->view.sample_type];
    TRY(paths_init(&chrome->paths, writing->scratch, profile, writing->view.naming));
    TRY(thread_samples_collect(&samples, writing->scratch, profile, writing->view.sample_type));
    bool has_lengths = slice_is(profile_text(profile, type.unit), "nanoseconds");
    ARRAY_EACH (sample, samples) {
        if (sample->time_ns == SAMPLE_UNTIMED)
            return FAIL(STATUS_INPUT, "a Chrome trace is a timeline, and these samples have no "
                                      "times; record with --events, or use --to speedscope");
        has_lengths &= sample->value > 0;
    }
    TRY(has_lengths ? STATUS_OK : set_lengths(writing->scratch, &samples, 0));
    return put_samples(chrome, &samples, false);
}

/* The columns that only some types of event fill. */
static void put_columns(struct json_writer *json, const struct event *event)
{
    for (size_t i = 0; i < EVENT_COLUMN_COUNT; i++) {
        const struct event_column *column = &event_columns[i];
        uint64_t value;
        if (!column->is_nullable || !column_is_integer(column) ||
            !event_get_integer(event, column, &value))
            continue;
        if (column->offset == offsetof(struct event, address))
            json_put_address(json, column->name, value);
        else if (column_is_signed(column))
            json_put_signed(json, column->name, (int64_t)value);
        else
            json_put_unsigned(json, column->name, value);
    }
}

static void put_frame(void *json, struct slice name)
{
    json_put_string(json, NULL, name);
}

/* A call with its `exit`, or without one an instant. */
static void put_event(struct chrome *chrome, const struct event *event, const struct event *exit)
{
    const struct trace *trace = chrome->writing->trace;
    struct json_writer *json = &chrome->json;
    struct slice name = exit ? slice_of(traced_call_name(event_type_call(event->type)))
                             : event_name(trace->profile, event);
    open_event(json, exit ? "X" : "i", name, event->tgid, event->pid);
    put_time(json, "ts", trace_offset_ns(trace, event));
    if (exit)
        put_time(json, "dur", trace_offset_ns(trace, exit) - trace_offset_ns(trace, event));
    json_open(json, "args", '{');
    put_columns(json, event);
    if (exit && EVENT_HAS(exit, ret) && !EVENT_HAS(event, ret))
        json_put_signed(json, "ret", exit->ret);
    if (event->stack != 0) {
        json_open(json, "stack", '[');
        event_visit_stack(trace->profile, event, put_frame, json);
        json_close(json, ']');
    }
    json_close(json, '}');
    json_close(json, '}');
}

/* Goes backwards, so that each entry finds what its thread's next call event was. */
static enum status pair_calls(struct arena *scratch, const struct trace *trace, uint32_t *partners)
{
    struct map following = {0};
    for (uint32_t i = trace->events.count; i-- > 0;) {
        const struct event *event = &trace->events.items[i];
        uint64_t next;
        if (!event_type_is_call(event->type))
            continue;
        if (!event_type_is_exit(event->type) && map_get(&following, event->pid, &next) &&
            trace->events.items[next].type == event->type + 1)
            partners[i] = partners[next] = (uint32_t)next;
        TRY(map_put(scratch, &following, event->pid, i));
    }
    return STATUS_OK;
}

static enum status put_threads_and_waits(struct chrome *chrome, const struct event_summary *summary)
{
    const struct traced_process *processes = summary->processes.items;
    ARRAY_EACH (process, summary->processes)
        TRY(put_name(chrome, "process_name", process->tgid, process->tgid, process->name, ""));
    ARRAY_EACH (thread, summary->threads) {
        uint32_t process = processes[thread->process].tgid;
        TRY(put_name(chrome, "thread_name", process, thread->pid, thread->name, ""));
        if (thread->off_cpu.switches > 0)
            TRY(put_name(chrome, "thread_name", process, (int64_t)thread->pid + WAIT_TRACK,
                         thread->name, " (off CPU)"));
    }
    ARRAY_EACH (wait, summary->waits) {
        open_event(&chrome->json, "X", SLICE("off CPU"), processes[wait->process].tgid,
                   (int64_t)wait->pid + WAIT_TRACK);
        put_time(&chrome->json, "ts", (int64_t)MIN(wait->start_ns, INT64_MAX));
        put_time(&chrome->json, "dur", (int64_t)MIN(wait->end_ns - wait->start_ns, INT64_MAX));
        json_close(&chrome->json, '}');
    }
    return STATUS_OK;
}

static enum status put_trace(struct chrome *chrome)
{
    const struct trace *trace = chrome->writing->trace;
    struct arena *scratch = chrome->writing->scratch;
    SCRATCH_EVENT_SUMMARY(summary);
    thread_sample_array samples = {0};
    uint32_t *exits;
    TRY(events_summarize(&summary, trace, true));
    TRY(put_threads_and_waits(chrome, &summary));
    TRY(ARENA_NEW(scratch, exits, trace->events.count));
    TRY(pair_calls(scratch, trace, exits));
    for (uint32_t i = 0; i < trace->events.count; i++) {
        const struct event *event = &trace->events.items[i];
        if (event->type == EVENT_CPU_SAMPLE && event->stack != 0)
            TRY(ARRAY_PUSH(scratch, samples,
                           (struct thread_sample){event->tgid, event->pid, event->process_name,
                                                  event->stack, trace_offset_ns(trace, event)}));
        else if (exits[i] == 0 || exits[i] != i)
            put_event(chrome, event, exits[i] != 0 ? &trace->events.items[exits[i]] : NULL);
    }
    uint64_t frequency_hz = trace->facts.sample_frequency_hz;
    TRY(paths_init(&chrome->paths, scratch, trace->profile, chrome->writing->view.naming));
    thread_samples_sort(&samples);
    TRY(set_lengths(scratch, &samples, frequency_hz > 0 ? 1000000000 / frequency_hz : 0));
    return put_samples(chrome, &samples, true);
}

enum status chrome_write(struct writing *writing)
{
    struct chrome chrome = {writing, json_begin(writing->output)};
    json_open(&chrome.json, "traceEvents", '[');
    TRY(writing->trace ? put_trace(&chrome) : put_profile(&chrome));
    json_close(&chrome.json, ']');
    json_put_text(&chrome.json, "displayTimeUnit", "ns");
    json_end(&chrome.json);
    return STATUS_OK;
}
