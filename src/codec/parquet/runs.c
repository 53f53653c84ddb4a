#include "codec/parquet/runs.h"

#include "codec/parquet/thrift.h"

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
    thrift_put_varint(output, groups << 1 | 1);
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
        thrift_put_varint(output, repeats << 1);
        output_bytes(output, &values[at], (width_bits + 7) / 8);
        pending = at += repeats;
    }
    if (pending < count)
        write_packed(output, values + pending, count - pending, width_bits);
}

void runs_start_next(struct runs *runs)
{
    uint64_t head = cursor_uleb(&runs->cursor);
    runs->is_packed = head & 1;
    runs->left = MIN(head >> 1, UINT32_MAX) * (runs->is_packed ? GROUP : 1);
    runs->bits = runs->bit_count = 0;
    if (!runs->is_packed && runs->width_bits > 0)
        runs->bits = cursor_uint(&runs->cursor, (runs->width_bits + 7) / 8);
    if (runs->left == 0) {
        cursor_fail(&runs->cursor);
        runs->left = UINT64_MAX;
    }
}
