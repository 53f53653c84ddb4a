/* Walks a large JSON document front to back, entering containers instead of scanning them first, so
 * that each byte is read once. It allocates nothing, and its values borrow from the text.
 *
 * An error is sticky: every later call yields nothing, so a caller walks on and looks once. */
#pragma once

#include "codec/json.h"

struct json_reader {
    const char *at;
    const char *end;
    bool is_first; /* nothing was read yet of the container entered last */
    struct json_error error;
};

/* An absent value, or any empty text, yields nothing. */
static inline struct json_reader json_reader_over(struct slice text)
{
    const char *start = text.data ? text.data : "";
    return (struct json_reader){.at = start, .end = start + text.length};
}

/* The first byte of the next value, or 0 at the end. */
static inline char json_peek(struct json_reader *reader)
{
    while (reader->at < reader->end && (uint8_t)*reader->at <= ' ' && is_space(*reader->at))
        reader->at++;
    return (char)(reader->at < reader->end ? *reader->at : '\0');
}

/* The next value, whole; JSON_ABSENT after an error. */
struct json json_read(struct json_reader *reader);
/* Enters the next value if it starts with `opener`, '{' or '['. Any other value is passed over. */
bool json_enter(struct json_reader *reader, char opener);
/* Records `cause`, or that the text is cut. Always false. */
bool json_reader_fail(struct json_reader *reader, const char *cause);

static inline bool json_more(struct json_reader *reader, char closer)
{
    char next = json_peek(reader);
    bool is_first = reader->is_first;
    reader->is_first = false;
    if (is_first ? next != closer && next != '\0' : next == ',') {
        reader->at += !is_first;
        return true;
    }
    if (next != closer)
        return json_reader_fail(reader,
                                closer == '}' ? "expected ',' or '}'" : "expected ',' or ']'");
    reader->at++;
    return false;
}

/* After each that is true, the caller must read or enter one value. */
static inline bool json_more_items(struct json_reader *reader)
{
    return json_more(reader, ']');
}
bool json_more_members(struct json_reader *reader, struct json *key);

/* A whole number from 0 to INT32_MAX. Anything else, such as null, is passed over and yields -1. */
int32_t json_read_index(struct json_reader *reader);

struct json_field {
    struct slice key;
    struct json *value;
};

/* Reads an object, and sets each field to its member or to JSON_ABSENT. False for another value. */
bool json_read_fields(struct json_reader *reader, const struct json_field *fields, size_t count);

/* JSON_READ_FIELDS(&reader, JSON_FIELD(name), {SLICE("ts"), &time}) */
#define JSON_FIELD(variable)                                                                       \
    {                                                                                              \
        SLICE(#variable), &(variable)                                                              \
    }
#define JSON_READ_FIELDS(reader, ...)                                                              \
    json_read_fields(reader, (const struct json_field[]){__VA_ARGS__},                             \
                     COUNT_OF(((const struct json_field[]){__VA_ARGS__})))

/* A number, bare or in a string, times ten to the power of `decimals` (9 at most), rounded. It is
 * exact where a double is not, as for microseconds since 1970 in nanoseconds. False from 2^61 on,
 * so that a sum of two or three cannot overflow. */
bool json_scaled(struct json value, int decimals, int64_t *number);
