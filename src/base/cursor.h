/* The one bounded reader of binary data. A read past the end yields zeros and marks the cursor,
 * so a parser reads a whole record and then asks cursor_check() once. */
#pragma once

#include "base/slice.h"
#include "base/status.h"

struct cursor {
    const uint8_t *start;
    const uint8_t *at;
    const uint8_t *end;
    bool is_big_endian;
    bool failed; /* sticky; `end` then equals `at`, the place of the failure */
};

static inline struct cursor cursor_over(struct slice bytes)
{
    const uint8_t *start = (const uint8_t *)(bytes.data ? bytes.data : "");
    return (struct cursor){.start = start, .at = start, .end = start + bytes.length};
}

static inline size_t cursor_left(const struct cursor *cursor)
{
    return (size_t)(cursor->end - cursor->at);
}

static inline size_t cursor_offset(const struct cursor *cursor)
{
    return (size_t)(cursor->at - cursor->start);
}

static inline void cursor_fail(struct cursor *cursor)
{
    cursor->failed = true;
    cursor->end = cursor->at;
}

static inline struct slice cursor_bytes(struct cursor *cursor, uint64_t length)
{
    if (__builtin_expect(length > cursor_left(cursor), 0)) {
        cursor_fail(cursor);
        length = 0;
    }
    cursor->at += length;
    return (struct slice){(const char *)cursor->at - length, length};
}

static inline void cursor_skip(struct cursor *cursor, uint64_t length)
{
    cursor_bytes(cursor, length);
}

static inline void cursor_seek(struct cursor *cursor, uint64_t offset)
{
    if (cursor->failed || offset > (size_t)(cursor->end - cursor->start))
        cursor_fail(cursor);
    else
        cursor->at = cursor->start + offset;
}

/* Takes the next `length` bytes as a cursor of their own, with the same offsets. */
static inline struct cursor cursor_part(struct cursor *cursor, uint64_t length)
{
    struct cursor part = *cursor;
    cursor_skip(cursor, length);
    part.end = cursor->at;
    part.failed = cursor->failed;
    return part;
}

/* An unsigned integer of 1 to 8 bytes. */
static inline uint64_t cursor_uint(struct cursor *cursor, size_t width)
{
    if (__builtin_expect(width - 1 > 7 || width > cursor_left(cursor), 0)) {
        cursor_fail(cursor);
        return 0;
    }
    _Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the host must be little-endian");
    uint64_t value = 0;
    memcpy(&value, cursor->at, width);
    cursor->at += width;
    return cursor->is_big_endian ? __builtin_bswap64(value) >> (64 - 8 * width) : value;
}

static inline uint8_t cursor_u8(struct cursor *cursor)
{
    if (__builtin_expect(cursor->at < cursor->end, 1))
        return *cursor->at++;
    cursor_fail(cursor);
    return 0;
}

static inline uint16_t cursor_u16(struct cursor *cursor)
{
    return (uint16_t)cursor_uint(cursor, 2);
}

static inline uint32_t cursor_u32(struct cursor *cursor)
{
    return (uint32_t)cursor_uint(cursor, 4);
}

static inline uint64_t cursor_u64(struct cursor *cursor)
{
    return cursor_uint(cursor, 8);
}

uint64_t cursor_long_uleb(struct cursor *cursor);
int64_t cursor_sleb(struct cursor *cursor);

/* Unsigned LEB128, which is also the varint of protobuf and Thrift. */
static inline uint64_t cursor_uleb(struct cursor *cursor)
{
    if (__builtin_expect(cursor->at < cursor->end && *cursor->at < 0x80, 1))
        return *cursor->at++;
    return cursor_long_uleb(cursor);
}

/* Up to a zero byte, which is consumed and follows the slice. */
struct slice cursor_string(struct cursor *cursor);

/* Fails with "PATH: byte N: WHAT is cut short or damaged" when a read failed. */
enum status cursor_check(const struct cursor *cursor, const char *path, const char *what);
