/* What the Parquet reader and writer share. Both are narrow: flat columns of integers and strings,
 * and lists and maps of strings. */
#pragma once

#include "base/slice.h"

enum parquet_type {
    PARQUET_U8,
    PARQUET_U32,
    PARQUET_U64,
    PARQUET_I32,
    PARQUET_I64,
    PARQUET_F64,
    PARQUET_TIMESTAMP_US, /* since 1970, UTC */
    PARQUET_STRING,
    PARQUET_STRING_LIST,
    PARQUET_STRING_VIEW_LIST, /* the same on disk; Arrow is told that the items are utf8view */
    PARQUET_STRING_MAP,
};

struct parquet_field {
    const char *name;
    enum parquet_type type;
    bool is_nullable;
};

/* One of the footer's keys. */
struct parquet_key {
    struct slice name;
    struct slice value;
};
