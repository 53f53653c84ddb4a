/* A borrowed run of bytes, and the small parsers that text readers are made of. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct slice {
    const char *data;
    size_t length;
};

#define SLICE(literal) ((struct slice){"" literal, sizeof(literal) - 1})
/* The two arguments of "%.*s". */
#define SLICE_FORMAT(slice) (int)(slice).length, (slice).data ? (slice).data : ""

static inline struct slice slice_of(const char *text)
{
    return (struct slice){text ? text : "", text ? strlen(text) : 0};
}

static inline struct slice slice_between(const char *start, const char *end)
{
    return (struct slice){start, (size_t)(end - start)};
}

/* The first `length` bytes, or all. */
static inline struct slice slice_head(struct slice text, size_t length)
{
    return (struct slice){text.data, length < text.length ? length : text.length};
}

/* What follows the first `length` bytes, or nothing. */
static inline struct slice slice_skip(struct slice text, size_t length)
{
    length = length < text.length ? length : text.length;
    return length ? (struct slice){text.data + length, text.length - length} : text;
}

static inline bool slice_equal(struct slice a, struct slice b)
{
    return a.length == b.length && (a.length == 0 || memcmp(a.data, b.data, a.length) == 0);
}

static inline bool slice_is(struct slice text, const char *other)
{
    return slice_equal(text, (struct slice){other, strlen(other)});
}

static inline bool slice_starts_with(struct slice text, const char *prefix)
{
    size_t length = strlen(prefix);
    return text.length >= length && (length == 0 || memcmp(text.data, prefix, length) == 0);
}

static inline bool slice_ends_with(struct slice text, const char *suffix)
{
    size_t length = strlen(suffix);
    return text.length >= length && slice_is(slice_skip(text, text.length - length), suffix);
}

static inline bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static inline bool is_space(char c)
{
    return c == ' ' || c == '\t' || c == '\r' || c == '\n';
}

/* 0 to 15, or -1. */
static inline int hex_digit(char c)
{
    /* Each value plus one. Digits and letters alternate at random, so a branch would be slow. */
    static const uint8_t values[256] = {
        ['0'] = 1, 2,  3,  4,  5,  6,          7,  8,  9,  10, ['A'] = 11,
        12,        13, 14, 15, 16, ['a'] = 11, 12, 13, 14, 15, 16};
    return values[(uint8_t)c] - 1;
}

static inline struct slice slice_trim_start(struct slice text)
{
    while (text.length > 0 && is_space(text.data[0]))
        text.data++, text.length--;
    return text;
}

static inline struct slice slice_trim(struct slice text)
{
    while (text.length > 0 && is_space(text.data[text.length - 1]))
        text.length--;
    return slice_trim_start(text);
}

int slice_compare(struct slice a, struct slice b);
bool slice_contains(struct slice text, const char *part);
/* Splits at the first, or the last, `separator`. Without one: false, and all is `before`. */
bool slice_cut(struct slice text, char separator, struct slice *before, struct slice *after);
bool slice_cut_last(struct slice text, char separator, struct slice *before, struct slice *after);

/* Each `take` consumes from the front of `text`, and leaves it alone when it returns false. */
static inline bool slice_take(struct slice *text, const char *prefix)
{
    if (!slice_starts_with(*text, prefix))
        return false;
    *text = slice_skip(*text, strlen(prefix));
    return true;
}

/* Up to the next `separator`, which is dropped, or to the end. False when `text` is empty. */
bool slice_take_until(struct slice *text, char separator, struct slice *part);
/* The next run of non-blanks; empty at the end. */
struct slice slice_take_word(struct slice *text);
/* False on overflow too. */
bool slice_take_decimal(struct slice *text, uint64_t *value);
/* "0x" is optional. */
bool slice_take_hex(struct slice *text, uint64_t *value);
/* A finite decimal number, whatever the locale. */
bool slice_take_double(struct slice *text, double *value);

/* The whole of `text` must be the number. */
bool slice_to_decimal(struct slice text, uint64_t *value);
bool slice_to_signed(struct slice text, int64_t *value);
bool slice_to_hex(struct slice text, uint64_t *value);
bool slice_to_double(struct slice text, double *value);
