/* Thrift's compact protocol, in which Parquet writes its footer and page headers. */
#pragma once

#include "base/cursor.h"
#include "io/output.h"

enum thrift_type {
    THRIFT_STOP,
    THRIFT_TRUE,
    THRIFT_FALSE,
    THRIFT_BYTE,
    THRIFT_I16,
    THRIFT_I32,
    THRIFT_I64,
    THRIFT_DOUBLE,
    THRIFT_BINARY,
    THRIFT_LIST,
    THRIFT_SET,
    THRIFT_MAP,
    THRIFT_STRUCT,
};

/* Zeroed at the start of a struct. */
struct thrift_field {
    int32_t id;
    enum thrift_type type;
};

/* A signed varint. */
int64_t thrift_zigzag(struct cursor *cursor);

/* Moves to a struct's next field, whose value the caller then reads or skips. A value of another
 * type than the one asked for fails the cursor. */
bool thrift_next(struct cursor *cursor, struct thrift_field *field);
/* Any integer, or a boolean. */
int64_t thrift_integer(struct cursor *cursor, struct thrift_field field);
struct slice thrift_binary(struct cursor *cursor, struct thrift_field field);
/* Starts a list of structs. Its length is at most the bytes that are left. */
size_t thrift_struct_list(struct cursor *cursor, struct thrift_field field);
/* Takes a whole list of binaries, and returns the first. */
struct slice thrift_first_binary(struct cursor *cursor, struct thrift_field field);
void thrift_skip(struct cursor *cursor, struct thrift_field field);

/* Set `output` and zero the rest: that starts a struct, which thrift_close() ends. */
struct thrift_writer {
    struct output *output;
    unsigned depth;
    uint8_t last_ids[8];
};

/* Fields go in rising order. The id 0 stands for an item of a list. */
void thrift_put_integer(struct thrift_writer *writer, uint8_t id, enum thrift_type type,
                        int64_t value);
void thrift_put_bool(struct thrift_writer *writer, uint8_t id, bool value);
void thrift_put_binary(struct thrift_writer *writer, uint8_t id, struct slice bytes);
void thrift_put_list(struct thrift_writer *writer, uint8_t id, enum thrift_type item, size_t count);
void thrift_open(struct thrift_writer *writer, uint8_t id);
void thrift_close(struct thrift_writer *writer);
