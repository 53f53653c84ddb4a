/* The `event` rows of structured.jsonl. */
#pragma once

#include "codec/json.h"
#include "read/trace/builder.h"

/* A zeroed value holds no trace. */
struct event_rows {
    struct trace_builder builder;
    struct source *source; /* null between traces */
    uint64_t expected_events;
    bool are_not_samples; /* `sample` rows hold the events too */
    bool repeats_samples; /* another source holds the CPU samples */
};

/* `header` is the "trace" member of the first row's envelope, or JSON_ABSENT. */
enum status event_rows_add(struct event_rows *rows, struct reading *reading, struct source *source,
                           struct json header, struct json row);
/* After a source's last row. */
enum status event_rows_finish(struct event_rows *rows, struct reading *reading);
