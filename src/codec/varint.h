/* Writes unsigned LEB128, the varint that cursor_uleb() reads. */
#pragma once

#include "io/output.h"

enum {
    VARINT_MAX_BYTES = 10
};

/* Returns the length. */
static inline size_t varint_encode(uint64_t value, uint8_t *bytes)
{
    size_t length = 0;
    for (; value >= 0x80; value >>= 7)
        bytes[length++] = (uint8_t)(value | 0x80);
    bytes[length] = (uint8_t)value;
    return length + 1;
}

static inline void varint_put(struct output *output, uint64_t value)
{
    uint8_t bytes[VARINT_MAX_BYTES];
    output_bytes(output, bytes, varint_encode(value, bytes));
}
