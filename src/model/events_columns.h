/* An event as the row of a table, for Parquet files and for JSON. */
#pragma once

#include "model/events.h"

/* The footer's keys. The first two are those that the probex viewer needs. */
#define TRACE_KEY_FREQUENCY "probex.sample_freq_hz"
#define TRACE_KEY_STACK_FORMAT "probex.stack_trace_format"
#define TRACE_KEY_FREQUENCY_UNKNOWN "profctl.sample_freq_unknown"
#define TRACE_KEY_START_TIME "profctl.start_time_ns"
#define TRACE_KEY_LOST_EVENTS "profctl.lost_events"
#define TRACE_KEY_SYSCALL_TRACER "profctl.syscall_tracer"

/* Followed by a column's name. Lists the events, as PID@TS_NS, whose 0 there stands for a null. */
#define TRACE_KEY_UNKNOWN_PREFIX "profctl.unknown."
/* Tells our traces from probex's own, also after a tool has rewritten the file. */
#define TRACE_KEY_VERSION "profctl.trace_version"

#define STACK_MARK_USER "[user]"
#define STACK_MARK_KERNEL "[kernel]"

enum column_kind {
    COLUMN_U8,
    COLUMN_U32,
    COLUMN_U64,
    COLUMN_I32,
    COLUMN_I64,
    COLUMN_EVENT_TYPE,
    COLUMN_PROCESS_NAME,
    COLUMN_STACK_KIND,
    COLUMN_STACK_TRACE,
};

struct event_column {
    const char *name;
    enum column_kind kind;
    bool is_nullable;
    size_t offset; /* of an integer, in struct event */
};

enum {
    EVENT_COLUMN_COUNT = 24
};

extern const struct event_column event_columns[EVENT_COLUMN_COUNT];

static inline bool column_is_integer(const struct event_column *column)
{
    return column->kind <= COLUMN_I64;
}

static inline bool column_is_signed(const struct event_column *column)
{
    return column->kind == COLUMN_I32 || column->kind == COLUMN_I64;
}

/* Whether a row without it is no event. An unknown `cpu` has a value that says so. */
static inline bool column_is_essential(const struct event_column *column)
{
    return !column->is_nullable && column->offset != offsetof(struct event, cpu);
}

/* Whether it says where the event came from, and not what happened: its stack, its CPU, and the
 * cause of a fault. */
static inline bool column_is_detail(const struct event_column *column)
{
    return column->kind == COLUMN_STACK_KIND || column->kind == COLUMN_STACK_TRACE ||
           column->offset == offsetof(struct event, stack_id) ||
           column->offset == offsetof(struct event, kernel_stack_id) ||
           column->offset == offsetof(struct event, cpu) ||
           column->offset == offsetof(struct event, error_code);
}

/* Each is false for a null. A signed value is cast. */
bool event_get_integer(const struct event *event, const struct event_column *column,
                       uint64_t *value);
bool event_get_text(const struct profile *profile, const struct event *event,
                    const struct event_column *column, struct slice *text);
/* False when the value does not fit the column. */
bool event_set_integer(struct event *event, const struct event_column *column, uint64_t value,
                       bool is_negative);
/* Gives `values[i]` to the event at `places[i]`. Yields `count`, or the first i that does not fit.
 */
size_t events_set_integers(struct event *events, const struct event_column *column,
                           const uint16_t *places, const uint64_t *values, size_t count,
                           bool are_signed);
/* STACK_KIND_NONE for another name. */
enum stack_kind stack_kind_find(struct slice name);

/* Yields the items of `stack_trace`: root first, with the marks and inlined functions. A name lasts
 * only for the call. Allocates nothing. */
void event_visit_stack(const struct profile *profile, const struct event *event,
                       void (*visit)(void *context, struct slice name), void *context);
