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

/* For any column of text but `stack_trace`. `memo` is null, or a word that belongs to this text in
 * this column and starts as 0. */
enum status trace_builder_set_text(struct trace_builder *builder, struct event *event,
                                   const struct event_column *column, struct slice text,
                                   uint32_t *memo);
/* Adds the next item of `stack_trace`. */
enum status trace_builder_add_frame(struct trace_builder *builder, struct event *event,
                                    struct slice name, uint32_t *memo);
enum status trace_builder_add_location(struct trace_builder *builder, struct event *event,
                                       uint32_t location);
/* Before each event. */
void trace_builder_start_event(struct trace_builder *builder, struct event *event);

/* Says so when the recorder could not keep up. */
void trace_warn_of_loss(const struct trace *trace, const struct source *source);
