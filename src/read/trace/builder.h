/* Makes events from the text of their columns, whether Parquet or JSON carried them. */
#pragma once

#include "model/events_columns.h"
#include "read/reader.h"

struct trace_builder {
    struct trace *trace;
    struct arena *scratch;
    struct map locations; /* by the string that names a frame */
    /* The latest stack, root first. The next one mostly starts like it. */
    index_array path;
    uint32_t depth;
    bool is_in_kernel;
};

/* Starts a trace, with a profile of its own. */
enum status trace_builder_init(struct trace_builder *builder, struct reading *reading);

/* For any column of text but `stack_trace`. */
enum status trace_builder_set_text(struct trace_builder *builder, struct event *event,
                                   const struct event_column *column, struct slice text);
/* The same in two steps, for a text that many events have. The event gets an id in `strings`.
 * `*memo` is never 0 afterwards. */
enum status event_learn_text(struct arena *arena, struct strings *strings,
                             const struct event_column *column, struct slice text, uint32_t *memo);

static inline void event_set_learned_text(struct event *event, enum column_kind kind, uint32_t memo)
{
    if (kind == COLUMN_PROCESS_NAME) {
        EVENT_SET(event, process_name, memo - 1);
    } else if (kind == COLUMN_STACK_KIND) {
        event->stack_kind = (uint8_t)(memo - 1);
    } else {
        event->type = (uint8_t)MIN(memo - 1, EVENT_FOREIGN);
        event->foreign_type = memo - 1 - event->type;
    }
}

/* Adds the next item of `stack_trace`. `memo` is null, or a word that belongs to this text and
 * starts as 0. */
enum status trace_builder_add_frame(struct trace_builder *builder, struct event *event,
                                    struct slice name, uint32_t *memo);
enum status trace_builder_add_location(struct trace_builder *builder, struct event *event,
                                       uint32_t location);
/* Before each event. */
void trace_builder_start_event(struct trace_builder *builder, struct event *event);
/* Instead, before the stack of an event that has its other columns. */
void trace_builder_start_stack(struct trace_builder *builder, const struct event *event);

/* Says so when the recorder could not keep up. */
void trace_warn_of_loss(const struct trace *trace, const struct source *source);
