/* Collects samples until the events are all known, then gives a profile its types and values. */
#pragma once

#include "model/profile.h"

struct tally_event {
    struct slice name; /* as perf prints it, such as "cycles:u" */
    uint64_t sample_count;
    bool is_hidden;    /* perf's "dummy", which only carries mappings */
    bool lacks_period; /* so it has only a count */
    uint32_t column;
    uint32_t sum_column; /* of the same event on every kind of core; else 0 */
};

struct tally_row {
    struct sample sample;
    uint32_t event;
    /* The fields above identify the row. */
    int64_t count, weight;
};

/* Set `arena`, `profile` and `timed_event_count`, and zero the rest. */
struct tally {
    struct arena *arena;
    struct profile *profile;
    uint32_t timed_event_count; /* the samples of the first so many events keep their times */
    bool keeps_time;            /* so do all samples, while this is set */
    ARRAY(struct tally_event) events;
    ARRAY(struct tally_row) rows;
    struct index index;
    uint64_t sample_count;
    uint64_t first_time_ns, last_time_ns;
};

/* "cycles" for "cpu_core/cycles/u", "sched:sched_switch" for itself. */
struct slice event_base_name(struct slice name);
/* The event whose samples stand for CPU time: the first clock or cycles event. UINT32_MAX without.
 */
uint32_t tally_cpu_event(const struct tally *tally);

/* `time_ns` is 0 when unknown. */
enum status tally_add(struct tally *tally, uint32_t event, uint32_t stack, uint32_t labels,
                      uint64_t time_ns, uint64_t period);
/* `samples` counts the main event alone, since a sum over different events would mean nothing. */
enum status tally_finish(struct tally *tally);
