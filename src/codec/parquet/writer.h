/* Writes a Parquet file row by row, holding one row group at a time. Pages are Snappy, and strings
 * go through a dictionary. Bytes that are not UTF-8 become U+FFFD. */
#pragma once

#include "codec/parquet/parquet.h"
#include "io/output.h"

struct parquet_writer;

/* `fields` and `output` must outlive the writer, which lives in `arena`. */
enum status parquet_writer_begin(struct arena *arena, struct output *output,
                                 const struct parquet_field *fields, size_t field_count,
                                 struct parquet_writer **writer);

/* A row is one of these for each field, in order, then parquet_end_row(). Text is copied. A failure
 * is sticky, and parquet_end_row() returns it. */
void parquet_put_null(struct parquet_writer *writer);
/* For every integer type and timestamps: a signed value is cast. */
void parquet_put_integer(struct parquet_writer *writer, uint64_t value);
void parquet_put_double(struct parquet_writer *writer, double value);
void parquet_put_string(struct parquet_writer *writer, struct slice text);
void parquet_put_list(struct parquet_writer *writer, const struct slice *items, size_t count);
/* A list, one item at a time. */
void parquet_put_item(struct parquet_writer *writer, struct slice text);
void parquet_end_list(struct parquet_writer *writer);
void parquet_put_map(struct parquet_writer *writer, const struct slice *keys,
                     const struct slice *values, size_t count);
enum status parquet_end_row(struct parquet_writer *writer);

/* Writes the last rows and the footer, with `keys` and ARROW:schema. The caller flushes. */
enum status parquet_writer_end(struct parquet_writer *writer, const struct parquet_key *keys,
                               size_t key_count);
