#include "base/slice.h"

#include <locale.h>
#include <math.h>
#include <stdlib.h>

#include "base/status.h"

int slice_compare(struct slice a, struct slice b)
{
    size_t shared = MIN(a.length, b.length);
    int order = shared ? memcmp(a.data, b.data, shared) : 0;
    return order ? order : ORDER(a.length, b.length);
}

bool slice_contains(struct slice text, const char *part)
{
    return text.length > 0 && memmem(text.data, text.length, part, strlen(part));
}

static bool cut_at(struct slice text, const char *found, struct slice *before, struct slice *after)
{
    size_t length = found ? (size_t)(found - text.data) : text.length;
    *before = slice_head(text, length);
    *after = slice_skip(text, length + 1);
    return found != NULL;
}

bool slice_cut(struct slice text, char separator, struct slice *before, struct slice *after)
{
    const char *found = text.length ? memchr(text.data, separator, text.length) : NULL;
    return cut_at(text, found, before, after);
}

bool slice_cut_last(struct slice text, char separator, struct slice *before, struct slice *after)
{
    const char *found = text.length ? memrchr(text.data, separator, text.length) : NULL;
    return cut_at(text, found, before, after);
}

bool slice_take_until(struct slice *text, char separator, struct slice *part)
{
    if (text->length == 0)
        return false;
    slice_cut(*text, separator, part, text);
    return true;
}

struct slice slice_take_word(struct slice *text)
{
    struct slice rest = slice_trim_start(*text);
    size_t length = 0;
    while (length < rest.length && !is_space(rest.data[length]))
        length++;
    *text = slice_skip(rest, length);
    return slice_head(rest, length);
}

bool slice_take_decimal(struct slice *text, uint64_t *value)
{
    uint64_t sum = 0;
    size_t length = 0;
    for (; length < text->length && is_digit(text->data[length]); length++)
        if (__builtin_mul_overflow(sum, 10U, &sum) ||
            __builtin_add_overflow(sum, (unsigned)(text->data[length] - '0'), &sum))
            return false;
    if (length == 0)
        return false;
    *text = slice_skip(*text, length);
    *value = sum;
    return true;
}

bool slice_take_hex(struct slice *text, uint64_t *value)
{
    struct slice rest = *text;
    if (!slice_take(&rest, "0x"))
        slice_take(&rest, "0X");
    uint64_t sum = 0;
    size_t length = 0;
    for (int digit; length < rest.length && (digit = hex_digit(rest.data[length])) >= 0; length++) {
        if (sum >> 60)
            return false;
        sum = sum << 4 | (unsigned)digit;
    }
    if (length == 0)
        return false;
    *text = slice_skip(rest, length);
    *value = sum;
    return true;
}

bool slice_take_double(struct slice *text, double *value)
{
    char copy[400];
    size_t length = 0;
    for (; length < text->length && length + 1 < sizeof copy; length++) {
        char c = text->data[length];
        if (!is_digit(c) && c != '.' && c != '-' && c != '+' && c != 'e' && c != 'E')
            break;
        copy[length] = c;
    }
    copy[length] = '\0';
    /* glibc answers with its static "C" locale: nothing is allocated. */
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    char *end;
    double parsed = strtod_l(copy, &end, plain);
    freelocale(plain);
    if (end == copy || !isfinite(parsed))
        return false;
    *text = slice_skip(*text, (size_t)(end - copy));
    *value = parsed;
    return true;
}

bool slice_to_decimal(struct slice text, uint64_t *value)
{
    return slice_take_decimal(&text, value) && text.length == 0;
}

bool slice_to_signed(struct slice text, int64_t *value)
{
    bool is_negative = slice_take(&text, "-");
    uint64_t magnitude;
    if (!slice_to_decimal(text, &magnitude) || magnitude > (uint64_t)INT64_MAX + is_negative)
        return false;
    *value = (int64_t)(is_negative ? 0 - magnitude : magnitude);
    return true;
}

bool slice_to_hex(struct slice text, uint64_t *value)
{
    return slice_take_hex(&text, value) && text.length == 0;
}

bool slice_to_double(struct slice text, double *value)
{
    return slice_take_double(&text, value) && text.length == 0;
}
