#include "codec/parquet/runs.h"

#include "codec/varint.h"

enum {
    GROUP = 8, /* values are packed in groups of this many */
    REPEATS_MIN = 16,
};

static size_t count_repeats(const uint32_t *values, size_t count)
{
    size_t length = 1;
    while (length < count && values[length] == values[0])
        length++;
    return length;
}

static void write_packed(struct output *output, const uint32_t *values, size_t count,
                         unsigned width_bits)
{
    size_t groups = (count + GROUP - 1) / GROUP;
    varint_put(output, groups << 1 | 1);
    uint64_t bits = 0;
    unsigned bit_count = 0;
    for (size_t i = 0; i < groups * GROUP; i++) {
        bits |= (uint64_t)(i < count ? values[i] : 0) << bit_count;
        if ((bit_count += width_bits) >= 32) {
            output_bytes(output, &bits, 4);
            bits >>= 32;
            bit_count -= 32;
        }
    }
    output_bytes(output, &bits, bit_count / 8);
}

void runs_write(struct output *output, const uint32_t *values, size_t count, unsigned width_bits)
{
    size_t pending = 0;
    for (size_t at = 0; at < count;) {
        size_t repeats = count_repeats(values + at, count - at);
        if (repeats < REPEATS_MIN) {
            at += GROUP;
            continue;
        }
        if (pending < at)
            write_packed(output, values + pending, at - pending, width_bits);
        varint_put(output, repeats << 1);
        output_bytes(output, &values[at], (width_bits + 7) / 8);
        pending = at += repeats;
    }
    if (pending < count)
        write_packed(output, values + pending, count - pending, width_bits);
}

/* Takes up to `count` values of one run, and yields how many. `*packed` is at their bits, or null
 * when they are all `runs->repeated`. */
static inline size_t take_part(struct runs *runs, size_t count, const uint8_t **packed,
                               size_t *first_bit)
{
    struct cursor *cursor = &runs->cursor;
    if (runs->left == 0) {
        uint64_t head = cursor_uleb(cursor);
        runs->is_packed = head & 1;
        runs->left = MIN(head >> 1, UINT32_MAX) * (runs->is_packed ? GROUP : 1);
        runs->repeated = 0;
        for (unsigned bit = 0; !runs->is_packed && bit < runs->width_bits; bit += 8)
            runs->repeated |= (uint32_t)cursor_u8(cursor) << bit;
    }
    size_t taken = MIN(count, runs->left);
    size_t end_bit = runs->is_packed ? runs->used_bits + taken * runs->width_bits : 0;
    if (taken == 0 || (end_bit + 7) / 8 > cursor_left(cursor)) {
        cursor_fail(cursor);
        *runs = (struct runs){*cursor, runs->width_bits, .left = UINT64_MAX};
        taken = count;
        end_bit = 0;
    }
    *packed = runs->is_packed ? cursor->at : NULL;
    *first_bit = runs->used_bits;
    cursor->at += end_bit / 8;
    runs->used_bits = end_bit % 8;
    runs->left -= taken;
    return taken;
}

/* At least 56 bits, with zeros for those past `end`. */
static inline uint64_t bits_at(const uint8_t *packed, size_t bit, const uint8_t *end)
{
    const uint8_t *at = packed + bit / 8;
    uint64_t bits = 0;
    if (__builtin_expect(end - at >= 8, 1))
        memcpy(&bits, at, 8);
    else
        for (unsigned i = 0; at + i < end; i++)
            bits |= (uint64_t)at[i] << 8 * i;
    return bits >> bit % 8;
}

/* With a constant width, every shift and offset is a constant too. Reads 8 bytes past the end. */
static inline __attribute__((always_inline)) void
unpack_groups_of(const uint8_t *packed, uint32_t *values, size_t groups, unsigned width_bits)
{
    for (; groups > 0; groups--, packed += width_bits, values += GROUP) {
#pragma GCC unroll 8
        for (unsigned i = 0; i < GROUP; i++) {
            uint64_t bits;
            memcpy(&bits, packed + i * width_bits / 8, 8);
            values[i] = (uint32_t)(bits >> i * width_bits % 8 & ((1ULL << width_bits) - 1));
        }
    }
}

static void unpack_groups(const uint8_t *packed, uint32_t *values, size_t groups,
                          unsigned width_bits)
{
#define WIDTH(bits)                                                                                \
    case bits:                                                                                     \
        unpack_groups_of(packed, values, groups, bits);                                            \
        return
#define FOUR_WIDTHS(first)                                                                         \
    WIDTH(first);                                                                                  \
    WIDTH((first) + 1);                                                                            \
    WIDTH((first) + 2);                                                                            \
    WIDTH((first) + 3)
    switch (width_bits) {
        FOUR_WIDTHS(1);
        FOUR_WIDTHS(5);
        FOUR_WIDTHS(9);
        FOUR_WIDTHS(13);
    default:
        unpack_groups_of(packed, values, groups, width_bits);
    }
}

static void unpack(const struct runs *runs, const uint8_t *packed, size_t bit, uint32_t *values,
                   size_t count)
{
    unsigned width_bits = runs->width_bits;
    const uint8_t *end = runs->cursor.end;
    for (size_t i = 0; i < count;) {
        size_t groups = (count - i) / GROUP;
        if (groups > 0 && bit % 8 == 0 &&
            bit / 8 + groups * width_bits + 8 <= (size_t)(end - packed)) {
            unpack_groups(packed + bit / 8, values + i, groups, width_bits);
            i += groups * GROUP;
            bit += groups * GROUP * width_bits;
        } else {
            values[i++] = (uint32_t)(bits_at(packed, bit, end) & ((1ULL << width_bits) - 1));
            bit += width_bits;
        }
    }
}

void runs_take(struct runs *runs, uint32_t *values, size_t count)
{
    for (size_t taken, bit; count > 0; count -= taken, values += taken) {
        const uint8_t *packed;
        taken = take_part(runs, count, &packed, &bit);
        if (packed) {
            unpack(runs, packed, bit, values, taken);
            continue;
        }
        uint32_t repeated = runs->repeated;
        for (size_t i = 0; i < taken; i++)
            values[i] = repeated;
    }
}

size_t runs_take_ones(struct runs *runs, uint16_t *places, size_t count)
{
    size_t found = 0;
    for (size_t done = 0, taken, bit; done < count; done += taken) {
        const uint8_t *packed;
        taken = take_part(runs, count - done, &packed, &bit);
        if (!packed && runs->repeated > 1)
            cursor_fail(&runs->cursor);
        for (size_t i = 0; !packed && runs->repeated == 1 && i < taken; i++)
            places[found++] = (uint16_t)(done + i);
        for (size_t i = 0; packed && i < taken; i += 56) {
            uint64_t bits = bits_at(packed, bit + i, runs->cursor.end);
            for (bits &= (1ULL << MIN(taken - i, 56)) - 1; bits != 0; bits &= bits - 1)
                places[found++] = (uint16_t)(done + i + (size_t)__builtin_ctzll(bits));
        }
    }
    return found;
}
