#include "read/perf/session.h"

#include <inttypes.h>

#include "base/time.h"
#include "read/perf/generated.h"
#include "read/perf/queue.h"
#include "read/perf/sideband.h"
#include "read/perf/stacks.h"
#include "read/perf/tally.h"
#include "read/perf/translate.h"

enum {
    EVENTS_MAX = 4096,
    LOST_BY_FILTER = 1 << 15, /* PERF_RECORD_MISC_LOST_SAMPLES_BPF: dropped on purpose */
};

struct recorded_event {
    struct perf_event_attr attr;
    struct translation translation;
};

struct perf_session {
    struct arena arena;
    struct perf_session_options options;
    ARRAY(struct recorded_event) events; /* in step with the tally's */
    struct map event_by_id, counter_by_id;
    uint32_t prepared_count; /* of `events` */
    tracepoint_array tracepoints;
    struct record_queue queue;
    struct tasks tasks;
    struct stacks stacks;
    struct tally tally;
    struct translator translator;
    /* perf repeats the rings' losses as a count for each event, so the two are not added. */
    uint64_t lost_by_rings, lost_by_events;
    uint64_t throttle_count;
};

static enum status deliver(void *context, struct slice record, uint64_t offset);

/* The tally does not know the file that its failures are about. */
static enum status in_file(const struct perf_session *session, enum status status)
{
    return status == STATUS_OK
               ? status
               : FAIL(status, "%s: %s", session->options.damage->path, failure_message());
}

enum status perf_session_open(const struct perf_session_options *options,
                              struct perf_session **opened)
{
    struct arena arena = {0};
    TRY(ARENA_NEW(&arena, *opened, 1));
    struct perf_session *session = *opened;
    session->arena = arena;
    session->options = *options;
    session->queue = (struct record_queue){&session->arena, deliver, session};
    session->tally = (struct tally){&session->arena, options->profile, options->timed_event_count};
    session->translator = (struct translator){options->events, &session->tasks};
    TRY(tasks_init(&session->tasks, &session->arena, options->profile));
    session->tasks.recorded_ns = options->recorded_ns;
    stacks_init(&session->stacks, &session->tasks, options->symbolize);
    session->stacks.images.options.skips_servers |= options->is_live;
    session->stacks.runtimes = options->runtimes;
    struct thread *idle;
    TRY(tasks_thread(&session->tasks, 0, 0, &idle));
    return tasks_rename(&session->tasks, idle, SLICE("swapper"));
}

void perf_session_close(struct perf_session *session)
{
    if (!session)
        return;
    stacks_deinit(&session->stacks);
    arena_deinit(&session->arena);
}

/* For a recording whose names were never written. */
static enum status default_name(struct arena *arena, const struct perf_event_attr *attr,
                                const char **name)
{
    static const char *const hardware[] = {"cycles",       "instructions", "cache-references",
                                           "cache-misses", "branches",     "branch-misses"};
    static const char *const software[] = {
        "cpu-clock",    "task-clock",   "page-faults",      "context-switches", "cpu-migrations",
        "minor-faults", "major-faults", "alignment-faults", "emulation-faults", "dummy"};
    uint32_t config = (uint32_t)attr->config;
    if (attr->type == PERF_TYPE_HARDWARE && config < COUNT_OF(hardware))
        *name = hardware[config];
    else if (attr->type == PERF_TYPE_SOFTWARE && config < COUNT_OF(software))
        *name = software[config];
    else
        TRY(arena_format(arena, name, "event-%u-0x%llx", attr->type, attr->config));
    return STATUS_OK;
}

enum status perf_session_add_event(struct perf_session *session, const struct perf_event_attr *attr,
                                   struct slice name, struct slice ids)
{
    struct arena *arena = &session->arena;
    uint32_t position = session->events.count;
    if (position == EVENTS_MAX)
        return FAIL(STATUS_LIMIT, "%s: has more than %d events; record fewer",
                    session->options.damage->path, EVENTS_MAX);
    /* Unwound stacks are taken from a stored copy of the profile by their times. */
    if ((attr->sample_type & PERF_SAMPLE_STACK_USER) && !session->options.is_live)
        session->tally.timed_event_count = UINT32_MAX;
    const char *fallback;
    TRY(default_name(arena, attr, &fallback));
    struct tally_event tallied = {slice_of(fallback),
                                  .is_hidden = !strcmp(fallback, "dummy") ||
                                               (session->options.is_live && position > 0)};
    TRY(ARRAY_PUSH(arena, session->tally.events, tallied));
    TRY(ARRAY_PUSH(arena, session->events, (struct recorded_event){*attr}));
    for (struct cursor cursor = cursor_over(ids); cursor_left(&cursor) >= 8;)
        TRY(map_put(arena, &session->event_by_id, cursor_u64(&cursor), position));
    return perf_session_name_event(session, position, name);
}

enum status perf_session_name_event(struct perf_session *session, uint32_t position,
                                    struct slice name)
{
    if (position >= session->events.count || name.length == 0)
        return STATUS_OK;
    return arena_copy(&session->arena, name, &session->tally.events.items[position].name);
}

enum status perf_session_name_event_by_id(struct perf_session *session, uint64_t id,
                                          struct slice name)
{
    uint64_t position;
    return map_get(&session->event_by_id, id, &position)
               ? perf_session_name_event(session, (uint32_t)position, name)
               : STATUS_OK;
}

enum status perf_session_set_architecture(struct perf_session *session, struct slice name)
{
    return arena_copy(&session->arena, name, &session->stacks.machine_name);
}

enum status perf_session_add_build_id(struct perf_session *session, struct slice path,
                                      struct slice bytes)
{
    return tasks_add_build_id(&session->tasks, path, bytes);
}

enum status perf_session_add_tracing_data(struct perf_session *session, struct slice data,
                                          uint64_t offset)
{
    bool is_whole;
    TRY(tracepoints_parse(&session->arena, data, &session->tracepoints, &is_whole));
    if (!is_whole)
        damage_at_byte(session->options.damage, offset,
                       "the tracepoints' formats are damaged, so their fields are unknown");
    return STATUS_OK;
}

enum status perf_session_add_tracepoint(struct perf_session *session, struct tracepoint *tracepoint)
{
    return ARRAY_PUSH(&session->arena, session->tracepoints, tracepoint);
}

struct tasks *perf_session_tasks(struct perf_session *session)
{
    return &session->tasks;
}

/* Names and formats can follow the events that they describe, so this waits for a record. */
static enum status prepare_translations(struct perf_session *session)
{
    const struct tally_event *names = session->tally.events.items;
    uint32_t cpu = tally_cpu_event(&session->tally);
    session->translator.machine_name = session->stacks.machine_name;
    for (uint32_t i = session->prepared_count; i < session->events.count; i++) {
        struct recorded_event *event = &session->events.items[i];
        const struct tracepoint *format = NULL;
        ARRAY_EACH (tracepoint, session->tracepoints)
            if (event->attr.type == PERF_TYPE_TRACEPOINT && (*tracepoint)->id == event->attr.config)
                format = *tracepoint;
        if (event->attr.type == PERF_TYPE_TRACEPOINT && !format)
            warning(session->options.damage->diagnostics,
                    "%s: the format of the tracepoint %s is missing, so its events have no fields",
                    session->options.damage->path, names[i].name.data);
        struct slice name = event_base_name(names[i].name);
        bool is_cpu = cpu != UINT32_MAX && slice_equal(name, event_base_name(names[cpu].name));
        TRY(translator_add_event(&session->translator, &event->attr, name, format, is_cpu,
                                 &event->translation));
    }
    session->prepared_count = session->events.count;
    return STATUS_OK;
}

/* Null for a sample of an unknown event. */
static inline const struct recorded_event *event_of(const struct perf_session *session,
                                                    struct slice record)
{
    const struct recorded_event *events = session->events.items;
    uint64_t position;
    if (session->events.count <= 1)
        return events;
    if (map_get(&session->event_by_id, record_event_id(&events->attr, record), &position))
        return &events[position];
    return record_header(record).type == PERF_RECORD_SAMPLE ? NULL : events;
}

/* A group's leader samples for its members: each gets what it has counted since the last time. */
static enum status tally_counters(struct perf_session *session, const struct perf_event_attr *attr,
                                  const struct perf_sample *sample, uint32_t stack, uint32_t labels)
{
    struct slice counters = sample->counters;
    for (uint64_t value, id, position; record_take_counter(attr, &counters, &value, &id);) {
        uint64_t key = attr->inherit ? hash_integer(id) + sample->tid : id, before = 0;
        map_get(&session->counter_by_id, key, &before);
        TRY(map_put(&session->arena, &session->counter_by_id, key, value));
        if (value > before && map_get(&session->event_by_id, id, &position))
            TRY(tally_add(&session->tally, (uint32_t)position, stack, labels, sample->time_ns,
                          MIN(value - before, INT64_MAX)));
    }
    return STATUS_OK;
}

static enum status deliver_sample(struct perf_session *session, const struct recorded_event *event,
                                  struct slice record, bool *is_whole)
{
    const struct perf_event_attr *attr = &event->attr;
    struct perf_sample sample;
    *is_whole = record_parse_sample(attr, record, &sample) && sample.period <= INT64_MAX;
    if (!*is_whole)
        return STATUS_OK;
    struct thread *thread;
    uint32_t stack, kernel_depth, labels = 0;
    TRY(tasks_thread(&session->tasks, sample.pid, sample.tid, &thread));
    if (attr->sample_type & PERF_SAMPLE_TID)
        TRY(tasks_labels(&session->tasks, thread, &labels));
    uint32_t position = session->stacks.event = (uint32_t)(event - session->events.items);
    TRY(stacks_add(&session->stacks, attr, &sample, thread->process, &stack, &kernel_depth));
    const struct perf_session_options *options = &session->options;
    /* Generated code is named by its time. A recorder chooses for itself what has one. */
    session->tally.keeps_time = session->stacks.has_jit_site && !options->is_live;
    if (options->listener)
        TRY(options->listener->hear_sample(
            options->listener->context,
            &(struct heard_sample){position, &sample, thread, stack, kernel_depth, labels}));
    if (sample.counters.length > 0 && (attr->read_format & PERF_FORMAT_ID))
        TRY(tally_counters(session, attr, &sample, stack, labels));
    else if (!options->is_live || position == 0)
        TRY(tally_add(&session->tally, position, stack, labels, sample.time_ns, sample.period));
    if (!options->events ||
        (options->first_private_event && position >= options->first_private_event))
        return STATUS_OK;
    struct event traced = event_from_sample(&sample, thread);
    traced.stack = stack;
    traced.kernel_depth = kernel_depth;
    return translate_sample(&session->translator, &event->translation, attr, &sample, thread,
                            traced);
}

static void count_losses(struct perf_session *session, struct slice record)
{
    struct perf_event_header header = record_header(record);
    struct cursor body = record_body(record);
    uint64_t first = cursor_u64(&body);
    if (header.type == PERF_RECORD_LOST)
        session->lost_by_rings += cursor_u64(&body);
    else if (header.type == PERF_RECORD_LOST_SAMPLES && !(header.misc & LOST_BY_FILTER))
        session->lost_by_events += first;
    session->throttle_count += header.type == PERF_RECORD_THROTTLE;
}

static enum status tell_listener(const struct perf_session *session,
                                 const struct perf_event_attr *attr, struct slice record)
{
    const struct perf_listener *listener = session->options.listener;
    if (!listener)
        return STATUS_OK;
    struct perf_sample trailer = record_parse_trailer(attr, record);
    return listener->hear_record(listener->context, record, &trailer);
}

static enum status deliver(void *context, struct slice record, uint64_t offset)
{
    struct perf_session *session = context;
    const struct recorded_event *event = event_of(session, record);
    uint32_t type = record_header(record).type;
    bool is_whole = true;
    bool is_happening = type == PERF_RECORD_FORK || type == PERF_RECORD_EXIT ||
                        type == PERF_RECORD_SWITCH || type == PERF_RECORD_SWITCH_CPU_WIDE;
    if (!event) {
        damage_at_byte(session->options.damage, offset, "a record of no known event; skipped");
        return STATUS_OK;
    }
    if (session->options.events && session->prepared_count < session->events.count &&
        (is_happening || type == PERF_RECORD_SAMPLE))
        TRY(prepare_translations(session));
    if (type == PERF_RECORD_SAMPLE) {
        TRY(in_file(session, deliver_sample(session, event, record, &is_whole)));
    } else {
        count_losses(session, record);
        TRY(sideband_apply(&session->tasks, record, &is_whole));
        TRY(is_whole ? tell_listener(session, &event->attr, record) : STATUS_OK);
    }
    if (!is_whole)
        damage_at_byte(session->options.damage, offset,
                       "a record of type %u does not hold its fields; skipped", type);
    else if (is_happening && session->options.events)
        TRY(translate_record(&session->translator, &event->attr, record));
    return STATUS_OK;
}

enum status perf_session_feed(struct perf_session *session, struct slice record, uint64_t offset)
{
    if (record.length < RECORD_HEADER_BYTES || record.length > UINT16_MAX) {
        damage_at_byte(session->options.damage, offset, "a record of an impossible size; skipped");
        return STATUS_OK;
    }
    const struct recorded_event *event = event_of(session, record);
    uint64_t time_ns = event ? record_time_ns(&event->attr, record) : 0;
    if (time_ns == 0 || time_ns == UINT64_MAX)
        return deliver(session, record, offset);
    return record_queue_add(&session->queue, record, time_ns, offset);
}

enum status perf_session_end_round(struct perf_session *session)
{
    return record_queue_end_round(&session->queue);
}

static void report(const struct perf_session *session, const struct perf_summary *summary)
{
    struct diagnostics *diagnostics = session->options.damage->diagnostics;
    const char *path = session->options.damage->path;
    if (summary->lost_records > 0)
        warning(diagnostics,
                "%s: the kernel lost %" PRIu64 " samples (%.2f%%); record with a larger buffer "
                "(-m) or at a lower rate (-F)",
                path, summary->lost_records,
                100 * (double)summary->lost_records /
                    ((double)summary->lost_records + (double)summary->samples));
    if (session->throttle_count > 0)
        note(diagnostics, "%s: the kernel paused sampling %" PRIu64 " times; lower the rate (-F)",
             path, session->throttle_count);
    if (session->queue.late_count > 0)
        warning(diagnostics,
                "%s: %" PRIu64 " records were too far out of time order to be sorted, so some "
                "samples may have the wrong mapping or thread name",
                path, session->queue.late_count);
}

static uint64_t sample_frequency_hz(const struct perf_session *session)
{
    uint32_t cpu = tally_cpu_event(&session->tally);
    const struct perf_event_attr *attr =
        cpu == UINT32_MAX ? NULL : &session->events.items[cpu].attr;
    if (!attr || attr->freq)
        return attr ? attr->sample_freq : 0;
    return attr->type == PERF_TYPE_SOFTWARE && attr->sample_period > 0
               ? NANOSECONDS_PER_SECOND / attr->sample_period
               : 0;
}

enum status perf_session_finish(struct perf_session *session, struct perf_summary *summary)
{
    const struct perf_session_options *options = &session->options;
    TRY(record_queue_end_round(&session->queue));
    TRY(record_queue_end_round(&session->queue));
    const struct recorded_event *first = session->events.items;
    TRY(generated_code_name(&session->tasks, &session->tally, options,
                            first && first->attr.use_clockid &&
                                first->attr.clockid == CLOCK_MONOTONIC));
    TRY(tasks_finish(&session->tasks, options->symbolize, options->damage->path,
                     options->perfmap_path));
    TRY(in_file(session, tally_finish(&session->tally)));
    *summary = (struct perf_summary){
        .samples = session->tally.sample_count,
        .lost_records = MAX(session->lost_by_rings, session->lost_by_events),
        .throttle_count = session->throttle_count,
        .first_time_ns = session->tally.first_time_ns,
        .sample_frequency_hz = sample_frequency_hz(session),
        .copied_stacks = session->stacks.copied_count,
        .short_stacks = session->stacks.short_count,
        .lost_stacks = session->stacks.lost_count + session->stacks.foreign_count,
        .foreign_stacks = session->stacks.foreign_count,
        .deferred_stacks = session->stacks.deferred_count,
        .machine_name = session->stacks.machine_name,
    };
    if (!options->is_live)
        report(session, summary);
    return STATUS_OK;
}
