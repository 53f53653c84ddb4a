/* Strict UTF-8: no overlong forms, no surrogates, nothing past U+10FFFF. */
#pragma once

#include "base/slice.h"

enum {
    REPLACEMENT_CHARACTER = 0xfffd
};

/* The length of the character at the front of `text`, or 0 when it is not valid. */
size_t utf8_character_length(struct slice text);
/* Returns the number of bytes written. */
size_t utf8_encode(uint32_t code_point, char out[4]);
/* The number of characters. */
size_t utf8_count(struct slice text);
/* At most `length` bytes, never ending inside a character. */
struct slice utf8_head(struct slice text, size_t length);

static inline bool is_high_surrogate(uint32_t unit)
{
    return (unit & 0xfc00) == 0xd800;
}

static inline bool is_low_surrogate(uint32_t unit)
{
    return (unit & 0xfc00) == 0xdc00;
}

static inline uint32_t join_surrogates(uint32_t high, uint32_t low)
{
    return 0x10000 + ((high & 0x3ff) << 10 | (low & 0x3ff));
}
