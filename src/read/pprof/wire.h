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

/* Damage fails the cursor. */
static inline struct wire_field wire_take_field(struct cursor *cursor)
{
    uint64_t tag = cursor_uleb(cursor);
    struct wire_field field = {tag >> 3, (enum wire_type)(tag & 7)};
    const uint8_t *start = cursor->at;
    if (field.type == WIRE_BYTES) {
        field.payload = cursor_bytes(cursor, cursor_uleb(cursor));
    } else if (field.type == WIRE_VARINT) {
        field.value = cursor_uleb(cursor);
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
enum status wire_take_numbers(struct arena *arena, struct wire_field field, number_array *numbers);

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
enum status wire_read_message(struct slice record, struct wire_shape shape,
                              struct wire_message *message, struct arena *arena,
                              record_array *nested);
