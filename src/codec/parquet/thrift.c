#include "codec/parquet/thrift.h"

#include <assert.h>

#include "codec/varint.h"

enum {
    NESTING_MAX = 32,
    LONG_LIST = 15,
};

int64_t thrift_zigzag(struct cursor *cursor)
{
    uint64_t value = cursor_uleb(cursor);
    return (int64_t)(value >> 1) ^ -(int64_t)(value & 1);
}

bool thrift_next(struct cursor *cursor, struct thrift_field *field)
{
    uint8_t head = cursor_u8(cursor);
    if (head == THRIFT_STOP)
        return false;
    field->type = head & 15;
    field->id = (int16_t)(head >> 4 ? field->id + (head >> 4) : thrift_zigzag(cursor));
    return !cursor->failed;
}

int64_t thrift_integer(struct cursor *cursor, struct thrift_field field)
{
    if (field.type == THRIFT_TRUE || field.type == THRIFT_FALSE)
        return field.type == THRIFT_TRUE;
    if (field.type == THRIFT_BYTE)
        return cursor_u8(cursor);
    if (field.type < THRIFT_I16 || field.type > THRIFT_I64)
        cursor_fail(cursor);
    return thrift_zigzag(cursor);
}

struct slice thrift_binary(struct cursor *cursor, struct thrift_field field)
{
    if (field.type != THRIFT_BINARY)
        cursor_fail(cursor);
    return cursor_bytes(cursor, cursor_uleb(cursor));
}

static size_t take_list(struct cursor *cursor, enum thrift_type *item)
{
    uint8_t head = cursor_u8(cursor);
    uint64_t count = head >> 4 == LONG_LIST ? cursor_uleb(cursor) : head >> 4;
    *item = head & 15;
    if (count > cursor_left(cursor))
        cursor_fail(cursor);
    return cursor->failed ? 0 : count;
}

size_t thrift_struct_list(struct cursor *cursor, struct thrift_field field)
{
    enum thrift_type item;
    size_t count = take_list(cursor, &item);
    if (field.type != THRIFT_LIST || (count > 0 && item != THRIFT_STRUCT))
        cursor_fail(cursor);
    return cursor->failed ? 0 : count;
}

struct slice thrift_first_binary(struct cursor *cursor, struct thrift_field field)
{
    struct thrift_field item = {0};
    size_t left = take_list(cursor, &item.type);
    if (field.type != THRIFT_LIST || left == 0)
        cursor_fail(cursor);
    struct slice first = thrift_binary(cursor, item);
    while (!cursor->failed && --left > 0)
        thrift_binary(cursor, item);
    return first;
}

/* In a container a boolean has a byte of its own. */
static enum thrift_type as_item(enum thrift_type type)
{
    return type == THRIFT_TRUE || type == THRIFT_FALSE ? THRIFT_BYTE : type;
}

static void skip_value(struct cursor *cursor, enum thrift_type type, unsigned depth)
{
    struct thrift_field field = {.type = type};
    if (depth > NESTING_MAX) {
        cursor_fail(cursor);
    } else if (type == THRIFT_DOUBLE) {
        cursor_skip(cursor, 8);
    } else if (type == THRIFT_BINARY) {
        thrift_binary(cursor, field);
    } else if (type == THRIFT_LIST || type == THRIFT_SET) {
        for (size_t left = take_list(cursor, &type); left > 0 && !cursor->failed; left--)
            skip_value(cursor, as_item(type), depth + 1);
    } else if (type == THRIFT_MAP) {
        uint64_t left = cursor_uleb(cursor);
        for (uint8_t types = left ? cursor_u8(cursor) : 0; left > 0 && !cursor->failed; left--) {
            skip_value(cursor, as_item(types >> 4), depth + 1);
            skip_value(cursor, as_item(types & 15), depth + 1);
        }
    } else if (type == THRIFT_STRUCT) {
        while (thrift_next(cursor, &field))
            skip_value(cursor, field.type, depth + 1);
    } else {
        thrift_integer(cursor, field);
    }
}

void thrift_skip(struct cursor *cursor, struct thrift_field field)
{
    skip_value(cursor, field.type, 0);
}

static void put_head(struct thrift_writer *writer, uint8_t id, enum thrift_type type)
{
    if (id == 0)
        return;
    int step = id - writer->last_ids[writer->depth];
    assert(step > 0 && step <= 15);
    output_char(writer->output, (char)(step << 4 | (int)type));
    writer->last_ids[writer->depth] = id;
}

void thrift_put_integer(struct thrift_writer *writer, uint8_t id, enum thrift_type type,
                        int64_t value)
{
    put_head(writer, id, type);
    if (type == THRIFT_BYTE)
        output_char(writer->output, (char)value);
    else
        varint_put(writer->output, (uint64_t)value << 1 ^ (uint64_t)(value >> 63));
}

void thrift_put_bool(struct thrift_writer *writer, uint8_t id, bool value)
{
    put_head(writer, id, value ? THRIFT_TRUE : THRIFT_FALSE);
}

void thrift_put_binary(struct thrift_writer *writer, uint8_t id, struct slice bytes)
{
    put_head(writer, id, THRIFT_BINARY);
    varint_put(writer->output, bytes.length);
    output_slice(writer->output, bytes);
}

void thrift_put_list(struct thrift_writer *writer, uint8_t id, enum thrift_type item, size_t count)
{
    put_head(writer, id, THRIFT_LIST);
    output_char(writer->output, (char)(MIN(count, LONG_LIST) << 4 | item));
    if (count >= LONG_LIST)
        varint_put(writer->output, count);
}

void thrift_open(struct thrift_writer *writer, uint8_t id)
{
    put_head(writer, id, THRIFT_STRUCT);
    assert(writer->depth + 1 < COUNT_OF(writer->last_ids));
    writer->last_ids[++writer->depth] = 0;
}

void thrift_close(struct thrift_writer *writer)
{
    output_char(writer->output, THRIFT_STOP);
    writer->depth -= writer->depth > 0;
}
