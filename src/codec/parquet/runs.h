/* Parquet's hybrid of run lengths and bit packing, for levels and dictionary indices. */
#pragma once

#include "base/cursor.h"
#include "io/output.h"

static inline unsigned bits_to_hold(uint32_t value)
{
    return value == 0 ? 0 : 32 - (unsigned)__builtin_clz(value);
}

void runs_write(struct output *output, const uint32_t *values, size_t count, unsigned width_bits);

/* Set the first two fields and zero the rest. Damage fails the cursor, and yields zeros. */
struct runs {
    struct cursor cursor; /* in a packed run, at the byte of the next value */
    unsigned width_bits;  /* at most 32 */
    uint64_t left;        /* in this run */
    bool is_packed;
    uint32_t repeated;
    unsigned used_bits; /* of the cursor's byte */
};

void runs_take(struct runs *runs, uint32_t *values, size_t count);
/* For a width of one bit: lists the places of the ones among the next `count` values, counting from
 * 0, and yields how many they are. */
size_t runs_take_ones(struct runs *runs, uint16_t *places, size_t count);
