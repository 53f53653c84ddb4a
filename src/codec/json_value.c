/* From scanned JSON to C values. The text is known to be valid. */
#include <math.h>

#include "base/utf8.h"
#include "codec/json.h"

struct json json_member(struct json object, const char *key)
{
    struct json_iterator members = json_iterate(object.text);
    for (struct json name, value; object.type == JSON_OBJECT && json_next(&members, &name, &value);)
        if (json_equals(name, key))
            return value;
    return (struct json){.type = JSON_ABSENT};
}

static struct slice inside_quotes(struct json string)
{
    return (struct slice){string.text.data + 1, string.text.length - 2};
}

static uint32_t take_code_unit(struct slice *rest)
{
    uint64_t unit = 0;
    slice_to_hex(slice_head(*rest, 4), &unit);
    *rest = slice_skip(*rest, 4);
    return (uint32_t)unit;
}

/* Decodes one byte or escape. A lone surrogate becomes U+FFFD. */
static size_t take_character(struct slice *rest, char out[4])
{
    if (slice_take(rest, "\\u")) {
        uint32_t code_point = take_code_unit(rest);
        struct slice after = *rest;
        uint32_t low = slice_take(&after, "\\u") ? take_code_unit(&after) : 0;
        if (is_high_surrogate(code_point) && is_low_surrogate(low)) {
            code_point = join_surrogates(code_point, low);
            *rest = after;
        }
        return utf8_encode(code_point, out);
    }
    static const char letters[] = "bfnrt";
    const char *letter = slice_take(rest, "\\") ? strchr(letters, rest->data[0]) : NULL;
    out[0] = (char)(letter ? "\b\f\n\r\t"[letter - letters] : rest->data[0]);
    *rest = slice_skip(*rest, 1);
    return 1;
}

bool json_equals_escaped(struct json string, const char *text)
{
    struct slice rest = inside_quotes(string);
    struct slice wanted = slice_of(text);
    while (rest.length > 0) {
        char character[4];
        size_t length = take_character(&rest, character);
        if (!slice_equal(slice_head(wanted, length), (struct slice){character, length}))
            return false;
        wanted = slice_skip(wanted, length);
    }
    return wanted.length == 0;
}

enum status json_text(struct arena *arena, struct json string, struct slice *text)
{
    *text = string.type == JSON_STRING ? inside_quotes(string) : SLICE("");
    if (!memchr(text->data, '\\', text->length))
        return STATUS_OK;
    char *decoded;
    TRY(ARENA_NEW(arena, decoded, text->length + 1));
    size_t length = 0;
    for (struct slice rest = *text; rest.length > 0;)
        length += take_character(&rest, decoded + length);
    *text = (struct slice){decoded, length};
    return STATUS_OK;
}

bool json_double(struct json value, double *number)
{
    return value.type == JSON_NUMBER && slice_to_double(value.text, number);
}

/* Past 2^53 a double no longer tells which whole number was written. */
static bool whole_double(struct json value, double *real)
{
    return json_double(value, real) && fabs(*real) < 0x1p53 && *real == floor(*real);
}

bool json_unsigned(struct json value, uint64_t *number)
{
    if (value.type == JSON_NUMBER && slice_to_decimal(value.text, number))
        return true;
    double real;
    if (!whole_double(value, &real) || real < 0)
        return false;
    *number = (uint64_t)real;
    return true;
}

bool json_signed(struct json value, int64_t *number)
{
    if (value.type == JSON_NUMBER && slice_to_signed(value.text, number))
        return true;
    double real;
    if (!whole_double(value, &real))
        return false;
    *number = (int64_t)real;
    return true;
}

bool json_number(struct json value, struct number *number)
{
    uint64_t integer;
    double real;
    if (value.type == JSON_NUMBER && slice_to_decimal(value.text, &integer))
        *number = number_from_integer(integer);
    else if (json_double(value, &real))
        *number = number_from_real(real);
    else
        return false;
    return true;
}

/* The value of eight hexadecimal digits. `*is_valid` is cleared when they are anything else. */
static uint64_t eight_hex_digits(const char *text, bool *is_valid)
{
    const uint64_t ones = UINT64_MAX / 255;
    uint64_t word;
    memcpy(&word, text, sizeof word);
    word = __builtin_bswap64(word);
    uint64_t lower = word | 0x20 * ones;
    uint64_t digits = (word + (0x80 - '0') * ones) & ~(word + (0x7f - '9') * ones);
    uint64_t letters = (lower + (0x80 - 'a') * ones) & ~(lower + (0x7f - 'f') * ones);
    *is_valid &= ((digits | letters) & ~word & 0x80 * ones) == 0x80 * ones;
    word = (word & 0x0f * ones) + 9 * (word >> 6 & ones);
    word = (word | word >> 4) & 0x00ff00ff00ff00ffU;
    word = (word | word >> 8) & 0x0000ffff0000ffffU;
    return (word | word >> 16) & UINT32_MAX;
}

bool json_address(struct json value, uint64_t *address)
{
    if (value.type != JSON_STRING)
        return json_unsigned(value, address);
    /* A trace has one on each line. Nearly all have 8 to 16 digits, which two words cover. */
    struct slice digits = inside_quotes(value);
    slice_take(&digits, "0x");
    if (digits.length >= 8 && digits.length <= 16) {
        bool is_valid = true;
        uint64_t high = eight_hex_digits(digits.data, &is_valid);
        uint64_t low = eight_hex_digits(digits.data + digits.length - 8, &is_valid);
        if (is_valid) {
            *address = high >> 4 * (16 - digits.length) << 32 | low;
            return true;
        }
    }
    return slice_to_hex(inside_quotes(value), address);
}
