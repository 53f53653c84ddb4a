/* Named stretches of time on one thread, as a trace of durations has them. Their nesting gives the
 * stacks, and each moment counts once, toward the innermost span. */
#pragma once

#include "read/columns.h"

struct duration {
    uint64_t start_key;  /* span_key() of its start, for sorting */
    int64_t duration_ns; /* or one of the marks below */
    uint32_t location;   /* 0 for an end that has no name */
    uint32_t detail;     /* a string of the profile, or 0 */
};

enum span_mark {
    SPAN_BEGIN = -1,
    SPAN_END = -2,
    SPAN_ENDLESS = -3, /* it had not ended when the trace did */
};

typedef ARRAY(struct duration) duration_array;

static inline uint64_t span_key(int64_t time_ns)
{
    return (uint64_t)time_ns ^ UINT64_C(1) << 63;
}

/* Where the spans go, and what was wrong with them. */
struct span_target {
    struct columns *columns;
    uint32_t time_column, count_column;
    int64_t end_ns; /* of the trace */
    uint64_t endless_count, stray_end_count, clipped_count;
};

/* `spans` are in the order of the file, and are changed. */
enum status durations_add(struct span_target *target, duration_array *spans, uint32_t labels);
