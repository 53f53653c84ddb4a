/* Makes events from the rows of a Parquet file, a batch and a column at a time. */
#pragma once

#include "codec/parquet/reader.h"
#include "model/address_space.h"
#include "model/events_stream.h"
#include "read/trace/builder.h"

/* What lasts from one reading of the rows to the next. */
struct trace_table {
    struct parquet_file file;
    struct trace_builder builder;
    bool has_maps, has_unnamed;
    struct address_space space;
};

/* Fails when a column that every event needs is absent. */
enum status trace_table_require_columns(const struct trace_table *table);

/* Holds a page of each column. */
struct trace_rows;

enum status trace_rows_new(struct arena *arena, struct trace_table *table, bool needs_details,
                           struct trace_rows **rows);
/* `first_row` counts the events before the group, for messages. */
enum status trace_rows_open(struct trace_rows *rows, const struct parquet_group *group,
                            uint64_t first_row);
/* Yields the group's next events, valid until the next call; none at its end. */
enum status trace_rows_next(struct trace_rows *rows, struct event **events, size_t *count);
