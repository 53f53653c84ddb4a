/* A writer's fields, declared to Parquet readers and to Arrow. */
#pragma once

#include "codec/parquet/format.h"
#include "codec/parquet/parquet.h"
#include "codec/parquet/thrift.h"

static inline bool is_list_type(enum parquet_type type)
{
    return type == PARQUET_STRING_LIST || type == PARQUET_STRING_VIEW_LIST;
}

/* Of the field's values, or of its items. */
enum physical_type physical_type_of(enum parquet_type type);
/* The footer's list of schema elements. */
void schema_put(struct thrift_writer *thrift, uint8_t id, const struct parquet_field *fields,
                size_t count);
/* A column chunk's path. `leaf` is 1 for a map's values. */
void schema_put_path(struct thrift_writer *thrift, uint8_t id, const struct parquet_field *field,
                     unsigned leaf);

/* The value of the ARROW:schema key. Arrow takes a file's keys from there, so it repeats them. */
enum status arrow_schema_encode(struct arena *arena, const struct parquet_field *fields,
                                size_t field_count, const struct parquet_key *keys,
                                size_t key_count, struct slice *base64);
