/* Parquet's hybrid of run lengths and bit packing, for levels and dictionary indices. */
#pragma once

#include "base/cursor.h"
#include "io/output.h"

static inline unsigned bits_to_hold(uint32_t value)
{
    return value == 0 ? 0 : 32 - (unsigned)__builtin_clz(value);
}

void runs_write(struct output *output, const uint32_t *values, size_t count, unsigned width_bits);

/* Set the first two fields and zero the rest. Damage fails the cursor. */
struct runs {
    struct cursor cursor;
    unsigned width_bits; /* at most 32 */
    uint64_t left;       /* in this run */
    bool is_packed;
    uint64_t bits; /* the repeated value, or packed bits not yet used */
    unsigned bit_count;
};

void runs_start_next(struct runs *runs);

static inline uint32_t runs_next(struct runs *runs)
{
    if (runs->left == 0)
        runs_start_next(runs);
    runs->left--;
    if (!runs->is_packed)
        return (uint32_t)runs->bits;
    for (; runs->bit_count < runs->width_bits; runs->bit_count += 8)
        runs->bits |= (uint64_t)cursor_u8(&runs->cursor) << runs->bit_count;
    uint32_t value = (uint32_t)(runs->bits & ((1ULL << runs->width_bits) - 1));
    runs->bits >>= runs->width_bits;
    runs->bit_count -= runs->width_bits;
    return value;
}
