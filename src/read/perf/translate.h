/* Makes trace events of perf's samples and records. One happening can be recorded in several ways
 * at once; the richest is used, so that it becomes one event. */
#pragma once

#include "model/events.h"
#include "read/perf/records.h"
#include "read/perf/tasks.h"
#include "read/perf/tracepoints.h"

/* What an event's samples stand for. */
enum meaning {
    MEANS_OTHER,
    MEANS_CPU,
    MEANS_SWITCH_COUNTER,
    MEANS_FAULT_COUNTER,
    MEANS_SWITCH,
    MEANS_FORK,
    MEANS_EXIT,
    MEANS_FAULT,
    MEANS_CALL_ENTER,
    MEANS_CALL_EXIT,
    MEANS_ANY_CALL_ENTER,
    MEANS_ANY_CALL_EXIT,
    MEANS_RING_SUBMIT,
    MEANS_RING_COMPLETE,
};

struct translation {
    enum meaning meaning;
    enum traced_call call;
    const struct tracepoint *tracepoint;
    uint32_t name; /* a string of the profile */
};

/* Set `sink` and `tasks`, and zero the rest. */
struct translator {
    const struct event_sink *sink;
    struct tasks *tasks;
    struct slice machine_name;
    uint32_t meanings;                    /* a bit for each that some event has */
    uint32_t entered_calls, exited_calls; /* a bit for each with a tracepoint of its own */
    bool has_switch_records;
    bool knows_requests; /* io_uring's completions name their request */
    struct map submit_times, submit_opcodes;
};

/* Call it for every event before the first record. `tracepoint` may be null. */
enum status translator_add_event(struct translator *translator, const struct perf_event_attr *attr,
                                 struct slice name, const struct tracepoint *tracepoint,
                                 bool is_cpu, struct translation *translation);

/* An event with the time, thread and cpu of a sample or a trailer. */
struct event event_from_sample(const struct perf_sample *sample, const struct thread *thread);
/* `event` comes from event_from_sample(), with its stack added. */
enum status translate_sample(struct translator *translator, const struct translation *translation,
                             const struct perf_event_attr *attr, const struct perf_sample *sample,
                             struct thread *thread, struct event event);
/* A fork, an exit or a switch, after `tasks` has seen it. */
enum status translate_record(struct translator *translator, const struct perf_event_attr *attr,
                             struct slice record);
