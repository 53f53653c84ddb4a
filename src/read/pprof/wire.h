/* The part of protobuf's wire format that pprof uses: numbers, runs of numbers, and messages. */
#pragma once

#include "base/array.h"
#include "base/cursor.h"

enum wire_type {
    WIRE_VARINT = 0,
    WIRE_64_BITS = 1,
    WIRE_BYTES = 2,
    WIRE_32_BITS = 5
};

struct wire_field {
    uint64_t number;
    enum wire_type type;
    uint64_t value;       /* of a varint */
    struct slice payload; /* of a varint too */
};

/* Ids and positions mostly take two or three bytes. The copy keeps the cursor in registers. */
static inline __attribute__((always_inline)) uint64_t wire_take_varint(struct cursor *cursor)
{
    const uint8_t *at = cursor->at;
    if (cursor_left(cursor) >= 1 && at[0] < 0x80)
        return *cursor->at++;
    if (cursor_left(cursor) >= 2 && at[1] < 0x80) {
        cursor->at += 2;
        return (at[0] & 0x7fU) | (uint32_t)at[1] << 7;
    }
    if (cursor_left(cursor) >= 3 && at[2] < 0x80) {
        cursor->at += 3;
        return (at[0] & 0x7fU) | (at[1] & 0x7fU) << 7 | (uint32_t)at[2] << 14;
    }
    struct cursor copy = {at, at, cursor->end};
    uint64_t value = cursor_long_uleb(&copy);
    cursor->at = copy.at;
    if (copy.failed)
        cursor_fail(cursor);
    return value;
}

/* Damage fails the cursor. */
static inline __attribute__((always_inline)) struct wire_field
wire_take_field(struct cursor *cursor)
{
    uint64_t tag = wire_take_varint(cursor);
    struct wire_field field = {tag >> 3, (enum wire_type)(tag & 7)};
    const uint8_t *start = cursor->at;
    if (field.type == WIRE_BYTES) {
        field.payload = cursor_bytes(cursor, wire_take_varint(cursor));
    } else if (field.type == WIRE_VARINT) {
        field.value = wire_take_varint(cursor);
        field.payload = (struct slice){(const char *)start, (size_t)(cursor->at - start)};
    } else if (field.type == WIRE_64_BITS || field.type == WIRE_32_BITS) {
        cursor_skip(cursor, field.type == WIRE_64_BITS ? 8 : 4);
    } else {
        cursor_fail(cursor);
    }
    if (field.number == 0)
        cursor_fail(cursor);
    return field;
}

static inline enum status wire_fail(void)
{
    return FAIL(STATUS_INPUT, "cannot be decoded");
}

typedef ARRAY(uint64_t) number_array;
typedef ARRAY(struct slice) record_array;

/* Appends the numbers of a repeated field, which come packed or one by one. */
enum status wire_take_numbers(struct arena *arena, enum wire_type type, struct slice payload,
                              number_array *numbers);

enum {
    WIRE_OWN_FIRST = 1000, /* where profctl's own fields start */
    WIRE_FIELDS_MAX = 10
};

/* A message of numbers: fields 1 to `count`, and `own_count` from WIRE_OWN_FIRST on. Any other is
 * skipped. */
struct wire_shape {
    uint8_t count, own_count;
    uint8_t nested; /* among the first, one that is a repeated message; or 0 */
};

/* A field that is absent is 0. */
struct wire_message {
    uint64_t fields[WIRE_FIELDS_MAX + 1]; /* by number */
    uint64_t own[WIRE_FIELDS_MAX];
};

/* With a `shape.nested`, replaces `*nested`, which grows in `arena`, with those messages. */
static inline __attribute__((always_inline)) enum status
wire_read_message(struct slice record, struct wire_shape shape, struct wire_message *message,
                  struct arena *arena, record_array *nested)
{
    memset(message->fields, 0, (shape.count + 1U) * sizeof *message->fields);
    memset(message->own, 0, shape.own_count * sizeof *message->own);
    if (nested)
        nested->count = 0;
    for (struct cursor cursor = cursor_over(record); cursor_left(&cursor) > 0;) {
        struct wire_field field = wire_take_field(&cursor);
        bool is_own = field.number - WIRE_OWN_FIRST < shape.own_count;
        if (cursor.failed)
            return wire_fail();
        if (field.number > shape.count && !is_own)
            continue;
        if (field.type != (field.number == shape.nested ? WIRE_BYTES : WIRE_VARINT))
            return wire_fail();
        if (is_own)
            message->own[field.number - WIRE_OWN_FIRST] = field.value;
        else if (field.type == WIRE_VARINT)
            message->fields[field.number] = field.value;
        else if (nested)
            TRY(ARRAY_PUSH(arena, *nested, field.payload));
    }
    return STATUS_OK;
}
