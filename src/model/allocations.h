/* The allocation metrics, and the heap profile that goes with them. Any trace of allocations gives
 * five metrics and four sample types. `record --alloc` sees into the process, and gives the rest.
 */
#pragma once

#include "base/map.h"
#include "model/profile.h"

enum allocation_metric {
    METRIC_ALLOCATIONS,
    METRIC_FREES,
    METRIC_ALLOCATED_BYTES,
    METRIC_PEAK_LIVE_BYTES,
    METRIC_LEAKED_BYTES, /* during a trace, the bytes that are live */
    METRIC_LOST_BYTES,   /* live at the end, and unreachable */
    METRIC_MAPPED_BYTES, /* anonymous memory that was mapped and never unmapped */
    ALLOCATION_METRIC_COUNT,
};

enum {
    ALL_ALLOCATION_METRICS = (1 << METRIC_LOST_BYTES) - 1 /* all that a trace gives */
};

struct allocation_totals {
    uint64_t values[ALLOCATION_METRIC_COUNT];
    unsigned known; /* a bit for each metric that the source holds */
};

const char *allocation_metric_name(enum allocation_metric metric);
/* The sample type that divides the metric among stacks; null when there is none. */
const char *allocation_metric_sample_type(enum allocation_metric metric);
/* "count" or "bytes". */
const char *allocation_metric_unit(enum allocation_metric metric);
bool allocation_metric_find(struct slice name, enum allocation_metric *metric);

static inline bool allocation_metric_is_known(const struct allocation_totals *totals,
                                              enum allocation_metric metric)
{
    return totals->known >> metric & 1;
}

/* Counts one event: an allocation has no `old_bytes`, a free no `new_bytes`. The caller has checked
 * that `old_bytes` are live. False when a sum overflows. */
static inline bool allocation_totals_count(struct allocation_totals *totals, bool is_free,
                                           uint64_t old_bytes, uint64_t new_bytes)
{
    uint64_t *values = totals->values;
    uint64_t growth = (new_bytes - old_bytes) & -(uint64_t)(new_bytes > old_bytes);
    values[METRIC_FREES] += is_free;
    values[METRIC_ALLOCATIONS] += !is_free;
    values[METRIC_LEAKED_BYTES] += new_bytes - old_bytes;
    values[METRIC_PEAK_LIVE_BYTES] =
        MAX(values[METRIC_PEAK_LIVE_BYTES], values[METRIC_LEAKED_BYTES]);
    return !__builtin_add_overflow(values[METRIC_ALLOCATED_BYTES], growth,
                                   &values[METRIC_ALLOCATED_BYTES]);
}

/* The sample types of a heap profile, in order. */
enum heap_value {
    HEAP_ALLOC_OBJECTS,
    HEAP_ALLOC_SPACE,
    HEAP_INUSE_OBJECTS,
    HEAP_INUSE_SPACE,
    HEAP_VALUE_COUNT,
};

/* Adds all four types, with alloc_space as the default. */
enum status heap_add_sample_types(struct profile *profile);
/* For a recording that turned out not to tell which block each free ended. */
void heap_drop_inuse(struct profile *profile);
