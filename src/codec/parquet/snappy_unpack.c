/* A Snappy block is its plain size, and then elements: bytes as they are, or a copy of bytes that
 * came before. A column of integers has two for each value, of a few bytes each. */
#include "base/cursor.h"
#include "codec/parquet/snappy.h"

enum {
    LITERAL,
    COPY_NEAR,
    COPY_16,
    COPY_32
};

enum {
    /* With this much room on both sides, a short element is moved as a whole word or several. */
    SLACK_BYTES = 80,
    SHORT_LITERAL_MAX = 60,
};

static inline void move_bytes(uint8_t *to, const uint8_t *from, size_t width)
{
    uint8_t bytes[16];
    memcpy(bytes, from, width);
    memcpy(to, bytes, width);
}

/* The copy may overlap its source, and then repeats it. Writes up to 15 bytes more. */
static inline void copy_with_slack(uint8_t *to, size_t distance, size_t length)
{
    static const uint8_t multiples[] = {0, 8, 8, 9, 8, 10, 12, 14};
    if (length <= MIN(distance, 8)) {
        move_bytes(to, to - distance, 8);
    } else if (distance >= 16) {
        for (size_t i = 0; i < length; i += 16)
            move_bytes(to + i, to + i - distance, 16);
    } else {
        size_t i = 0;
        for (; distance < 8 && i < 8; i++)
            to[i] = *(to + i - distance);
        for (distance = distance < 8 ? multiples[distance] : distance; i < length; i += 8)
            move_bytes(to + i, to + i - distance, 8);
    }
}

/* Stops at an element that is rare or wrong, or near either end. */
static uint8_t *unpack_with_slack(struct cursor *packed, const uint8_t *start, uint8_t *to,
                                  const uint8_t *end)
{
    const uint8_t *at = packed->at, *stop = packed->end;
    while (stop - at >= SLACK_BYTES && end - to >= SLACK_BYTES) {
        size_t kind = at[0] & 3, length = (size_t)(at[0] >> 2) + 1;
        if (kind == LITERAL) {
            if (length > SHORT_LITERAL_MAX)
                break;
            for (size_t i = 0; i < length; i += 16)
                move_bytes(to + i, at + 1 + i, 16);
            at += 1 + length;
            to += length;
            continue;
        }
        size_t is_near = -(size_t)(kind == COPY_NEAR);
        size_t distance = at[1] | (((size_t)(at[0] >> 5) & is_near) | (at[2] & ~is_near)) << 8;
        length = (((size_t)(at[0] >> 2 & 7) + 4) & is_near) | (length & ~is_near);
        if (kind == COPY_32 || distance - 1 >= (size_t)(to - start))
            break;
        copy_with_slack(to, distance, length);
        at += 1 + kind;
        to += length;
    }
    packed->at = at;
    return to;
}

/* Null for damage. */
static uint8_t *unpack_element(struct cursor *packed, const uint8_t *start, uint8_t *to,
                               const uint8_t *end)
{
    size_t tag = cursor_u8(packed), kind = tag & 3, length = (tag >> 2) + 1;
    if (kind == LITERAL) {
        if (length > SHORT_LITERAL_MAX)
            length = cursor_uint(packed, length - SHORT_LITERAL_MAX) + 1;
        struct slice bytes = cursor_bytes(packed, length);
        if (packed->failed || length > (size_t)(end - to))
            return NULL;
        memcpy(to, bytes.data, length);
        return to + length;
    }
    size_t distance = kind == COPY_NEAR ? (tag >> 5) << 8 | cursor_u8(packed)
                                        : cursor_uint(packed, kind == COPY_16 ? 2 : 4);
    length = kind == COPY_NEAR ? (tag >> 2 & 7) + 4 : length;
    if (packed->failed || distance - 1 >= (size_t)(to - start) || length > (size_t)(end - to))
        return NULL;
    for (; length > 0; length--, to++)
        *to = *(to - distance);
    return to;
}

bool snappy_unpack(struct slice bytes, char *plain, size_t plain_bytes)
{
    struct cursor packed = cursor_over(bytes);
    uint8_t *start = (uint8_t *)plain, *to = start, *end = start + plain_bytes;
    if (cursor_uleb(&packed) != plain_bytes)
        return false;
    while (to && cursor_left(&packed) > 0)
        to = unpack_element(&packed, start, unpack_with_slack(&packed, start, to, end), end);
    return to == end && !packed.failed;
}
