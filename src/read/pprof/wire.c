#include "read/pprof/wire.h"

enum status wire_take_numbers(struct arena *arena, struct wire_field field, number_array *numbers)
{
    const uint8_t *bytes = (const uint8_t *)field.payload.data;
    TRY(ARRAY_RESERVE(arena, *numbers, field.payload.length + 1));
    uint64_t *next = numbers->items + numbers->count, number = 0;
    unsigned shift = 0;
    /* Without a branch on each number's length, which cannot be predicted. */
    for (size_t i = 0; i < field.payload.length && shift < 64; i++) {
        uint64_t continues = bytes[i] >> 7;
        *next = number |= (uint64_t)(bytes[i] & 0x7f) << shift;
        next += 1 - continues;
        number &= -continues;
        shift = (shift + 7) & (unsigned)-continues;
    }
    numbers->count = (uint32_t)(next - numbers->items);
    bool is_numeric = field.type == WIRE_VARINT || field.type == WIRE_BYTES;
    return is_numeric && shift == 0 ? STATUS_OK : wire_fail();
}

enum status wire_read_message(struct slice record, struct wire_shape shape,
                              struct wire_message *message, struct arena *arena,
                              record_array *nested)
{
    *message = (struct wire_message){0};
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
