#include "base/cursor.h"

/* Leaves the last byte and the number of bits read, for sign extension. */
static uint64_t read_leb(struct cursor *cursor, uint8_t *last, unsigned *bits)
{
    uint64_t value = 0;
    *bits = 0;
    do {
        if (*bits >= 70)
            cursor_fail(cursor);
        *last = cursor_u8(cursor);
        if (cursor->failed)
            return 0;
        value |= (uint64_t)(*last & 0x7f) << *bits;
        *bits += 7;
    } while (*last & 0x80);
    return value;
}

uint64_t cursor_long_uleb(struct cursor *cursor)
{
    /* Up to nine bytes cannot overflow. */
    uint64_t value = 0;
    for (size_t i = 0, count = MIN(cursor_left(cursor), 9); i < count; i++) {
        value |= (uint64_t)(cursor->at[i] & 0x7f) << 7 * i;
        if (cursor->at[i] < 0x80) {
            cursor->at += i + 1;
            return value;
        }
    }
    uint8_t last;
    unsigned bits;
    return read_leb(cursor, &last, &bits);
}

int64_t cursor_sleb(struct cursor *cursor)
{
    uint8_t last;
    unsigned bits;
    uint64_t value = read_leb(cursor, &last, &bits);
    if (bits < 64 && (last & 0x40))
        value |= UINT64_MAX << bits;
    return (int64_t)value;
}

struct slice cursor_string(struct cursor *cursor)
{
    const uint8_t *zero = memchr(cursor->at, 0, cursor_left(cursor));
    if (!zero) {
        cursor_fail(cursor);
        return SLICE("");
    }
    struct slice text = slice_between((const char *)cursor->at, (const char *)zero);
    cursor->at = zero + 1;
    return text;
}

enum status cursor_check(const struct cursor *cursor, const char *path, const char *what)
{
    if (!cursor->failed)
        return STATUS_OK;
    return FAIL(STATUS_INPUT, "%s: byte %zu: %s is cut short or damaged", path,
                cursor_offset(cursor), what);
}
