/* What a trace's rows say but do not mean: the placeholders that probex records, and those that
 * `--to probex` writes for its viewer. Both are put right as the events pass, in order of time. */
#pragma once

#include "codec/parquet/reader.h"
#include "model/events_columns.h"
#include "read/reader.h"

/* A time that a thread's id belonged to one process. */
struct tenure {
    uint64_t last_event;
    uint32_t tgid;
    uint32_t next; /* the position of the thread's next tenure, or 0 */
};

struct thread_tenures {
    uint32_t first, current;
};

struct corrections {
    struct arena *arena;
    struct map unknown[EVENT_COLUMN_COUNT]; /* the events whose 0 stands for a null */
    bool has_unknown;

    /* What a first visit finds in a trace that probex recorded. */
    bool is_surveyed, has_exit_codes, has_real_exit_codes;
    ARRAY(struct tenure) tenures;
    ARRAY(struct thread_tenures) threads;
    struct map thread_positions; /* by pid */
    uint64_t event_count;        /* of this pass, so far */
};

/* Reads the footer's lists. */
enum status corrections_init(struct corrections *corrections, struct arena *arena,
                             const struct parquet_file *file);
/* Visits the trace if probex recorded it, since a row's meaning then depends on later rows. */
enum status corrections_survey(struct corrections *corrections, struct reading *reading,
                               const struct parquet_file *file, const struct trace *trace);
/* Before each pass. */
void corrections_rewind(struct corrections *corrections);
void corrections_apply(struct corrections *corrections, struct event *events, size_t count);
