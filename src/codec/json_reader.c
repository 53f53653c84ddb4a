#include "codec/json_reader.h"

#include <assert.h>
#include <math.h>

enum {
    INDEX_DIGITS_MAX = 9,
    EXACT_DIGITS_MAX = 18,
    SCALED_BITS = 61,
};

bool json_reader_fail(struct json_reader *reader, const char *cause)
{
    bool is_cut = reader->at >= reader->end;
    if (!reader->error.cause)
        reader->error = (struct json_error){cause, reader->at, is_cut};
    reader->at = reader->end;
    return false;
}

/* Most strings of a profile are short and plain; the scanner takes all others. */
static inline bool take_plain_string(struct json_reader *reader, struct json *value)
{
    const char *at = reader->at + 1;
    const char *limit = reader->end - at > 16 ? at + 16 : reader->end;
    while (at < limit && *at != '"' && *at != '\\' && (int8_t)*at >= ' ')
        at++;
    if (at == limit || *at != '"')
        return false;
    *value = (struct json){slice_between(reader->at, at + 1), JSON_STRING};
    reader->at = at + 1;
    return true;
}

static inline const char *skip_digits(const char *at, const char *end)
{
    while (at < end && is_digit(*at))
        at++;
    return at;
}

/* So are most numbers: digits, perhaps a fraction, and at once the mark that follows a value. */
static inline bool take_plain_number(struct json_reader *reader, struct json *value)
{
    const char *at = *reader->at == '0' ? reader->at + 1 : skip_digits(reader->at, reader->end);
    if (reader->end - at > 1 && at[0] == '.' && is_digit(at[1]))
        at = skip_digits(at + 1, reader->end);
    if (at == reader->end || (*at != ',' && *at != ']' && *at != '}'))
        return false;
    *value = (struct json){slice_between(reader->at, at), JSON_NUMBER};
    reader->at = at;
    return true;
}

struct json json_read(struct json_reader *reader)
{
    struct json value;
    struct json_error error;
    char first = json_peek(reader);
    if (first == '"' ? take_plain_string(reader, &value)
                     : is_digit(first) && take_plain_number(reader, &value))
        return value;
    struct slice rest = slice_between(reader->at, reader->end);
    if (json_take(&rest, &value, &error)) {
        reader->at += value.text.length;
        return value;
    }
    reader->at = error.is_cut ? reader->end : error.position;
    json_reader_fail(reader, error.cause);
    return (struct json){{reader->end, 0}, JSON_ABSENT};
}

bool json_enter(struct json_reader *reader, char opener)
{
    if (json_peek(reader) != opener) {
        json_read(reader);
        return false;
    }
    reader->at++;
    reader->is_first = true;
    return true;
}

bool json_more_members(struct json_reader *reader, struct json *key)
{
    if (!json_more(reader, '}'))
        return false;
    if (json_peek(reader) != '"')
        return json_reader_fail(reader, "expected a name in double quotes");
    if (!take_plain_string(reader, key))
        *key = json_read(reader);
    if (json_peek(reader) != ':')
        return json_reader_fail(reader, "expected ':'");
    reader->at++;
    return true;
}

int32_t json_read_index(struct json_reader *reader)
{
    char first = json_peek(reader);
    const char *at = reader->at;
    int32_t index = 0;
    if (reader->end - at > INDEX_DIGITS_MAX) {
        for (; at < reader->at + INDEX_DIGITS_MAX && is_digit(*at); at++)
            index = index * 10 + (*at - '0');
        if (at > reader->at && (*at == ',' || *at == ']') &&
            (first != '0' || at == reader->at + 1)) {
            reader->at = at;
            return index;
        }
    }
    uint64_t number;
    return json_unsigned(json_read(reader), &number) && number <= INT32_MAX ? (int32_t)number : -1;
}

static inline struct json *find_field(struct json key, const struct json_field *fields,
                                      size_t count)
{
    struct slice name = {key.text.data + 1, key.text.length - 2};
    for (const struct json_field *field = fields; field < fields + count; field++)
        if (field->key.length == name.length && field->key.data[0] == name.data[0] &&
            slice_equal(field->key, name))
            return field->value;
    for (size_t i = 0; i < count && (i > 0 || memchr(name.data, '\\', name.length)); i++)
        if (json_equals_escaped(key, fields[i].key.data))
            return fields[i].value;
    return NULL;
}

bool json_read_fields(struct json_reader *reader, const struct json_field *fields, size_t count)
{
    json_peek(reader);
    for (size_t i = 0; i < count; i++)
        *fields[i].value = (struct json){{reader->at, 0}, JSON_ABSENT};
    if (!json_enter(reader, '{'))
        return false;
    for (struct json key; json_more_members(reader, &key);) {
        struct json value = json_read(reader), *place = find_field(key, fields, count);
        if (place)
            *place = value;
    }
    return !reader->error.cause;
}

/* Digits with one point at most. */
static bool scale_plain(struct slice text, int decimals, uint64_t *number)
{
    static const uint64_t powers[] = {1,      10,      100,      1000,      10000,
                                      100000, 1000000, 10000000, 100000000, 1000000000};
    assert(decimals >= 0 && decimals < (int)COUNT_OF(powers));
    size_t at = 0;
    uint64_t whole = 0, fraction = 0;
    for (; at < MIN(text.length, EXACT_DIGITS_MAX) && is_digit(text.data[at]); at++)
        whole = whole * 10 + (uint64_t)(text.data[at] - '0');
    if (at == 0 || (at < text.length && text.data[at++] != '.'))
        return false;
    for (int place = decimals - 1; at < text.length; at++, place--) {
        if (!is_digit(text.data[at]))
            return false;
        uint64_t digit = (uint64_t)(text.data[at] - '0');
        fraction += place >= 0 ? digit * powers[place] : place == -1 && digit >= 5;
    }
    return !__builtin_mul_overflow(whole, powers[decimals], number) &&
           !__builtin_add_overflow(*number, fraction, number) && *number >> SCALED_BITS == 0;
}

bool json_scaled(struct json value, int decimals, int64_t *number)
{
    struct slice text = value.text;
    if (value.type == JSON_STRING)
        text = (struct slice){text.data + 1, text.length - 2};
    else if (value.type != JSON_NUMBER)
        return false;
    uint64_t plain;
    double real;
    if (scale_plain(text, decimals, &plain))
        *number = (int64_t)plain;
    else if (slice_to_double(text, &real) &&
             fabs(real *= pow(10, decimals)) < ldexp(1, SCALED_BITS))
        *number = llround(real);
    else
        return false;
    return true;
}
