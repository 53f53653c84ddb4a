/* The formats of tracepoints, from the tracing data that perf copies out of tracefs. Field offsets
 * differ between kernels, so nothing else can say where a field is. */
#pragma once

#include "base/array.h"

struct tracepoint_field {
    struct slice name; /* without its "[N]" */
    uint32_t offset, size_bytes;
};

struct tracepoint {
    uint64_t id;       /* an event's `config` */
    struct slice name; /* "sched:sched_switch" */
    ARRAY(struct tracepoint_field) fields;
};

typedef ARRAY(struct tracepoint *) tracepoint_array;

/* Adds the formats that are whole, and says whether all were. */
enum status tracepoints_parse(struct arena *arena, struct slice data, tracepoint_array *tracepoints,
                              bool *is_whole);
/* One `format` file of tracefs. */
enum status tracepoint_parse_format(struct arena *arena, struct slice system, struct slice text,
                                    struct tracepoint **parsed);
/* Null when there is none. */
const struct tracepoint_field *tracepoint_find_field(const struct tracepoint *tracepoint,
                                                     const char *name);
/* An integer field of a sample's raw data, not sign-extended. False when it is absent. */
bool tracepoint_read(const struct tracepoint *tracepoint, struct slice raw, const char *name,
                     uint64_t *value);
