#include "read/pprof/wire.h"

enum status wire_take_numbers(struct arena *arena, enum wire_type type, struct slice payload,
                              number_array *numbers)
{
    const uint8_t *bytes = (const uint8_t *)payload.data;
    TRY(ARRAY_RESERVE(arena, *numbers, payload.length + 1));
    uint64_t *next = numbers->items + numbers->count, number = 0;
    unsigned shift = 0;
    /* Without a branch on each number's length, which cannot be predicted. */
    for (size_t i = 0; i < payload.length && shift < 64; i++) {
        uint64_t continues = bytes[i] >> 7;
        *next = number |= (uint64_t)(bytes[i] & 0x7f) << shift;
        next += 1 - continues;
        number &= -continues;
        shift = (shift + 7) & (unsigned)-continues;
    }
    numbers->count = (uint32_t)(next - numbers->items);
    bool is_numeric = type == WIRE_VARINT || type == WIRE_BYTES;
    return is_numeric && shift == 0 ? STATUS_OK : wire_fail();
}
