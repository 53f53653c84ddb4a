/* The JSON scanner (RFC 8259). It validates fully, never allocates and keeps integers exact.
 * A value is a slice of the text; containers are walked with an iterator. */
#pragma once

#include "base/arena.h"
#include "base/units.h"

enum {
    JSON_DEPTH_MAX = 1024
};

enum json_type {
    JSON_ABSENT,
    JSON_NULL,
    JSON_FALSE,
    JSON_TRUE,
    JSON_NUMBER,
    JSON_STRING,
    JSON_ARRAY,
    JSON_OBJECT,
};

struct json {
    struct slice text; /* as written: a string has its quotes and escapes */
    enum json_type type;
};

struct json_error {
    const char *cause; /* null when there is no error */
    const char *position;
    bool is_cut; /* the text ended inside a value */
};

/* Scans the one value at the front of `*text`, and leaves what follows it. */
bool json_take(struct slice *text, struct json *value, struct json_error *error);
/* `text` must be one value, with nothing but white space around it. */
bool json_parse(struct slice text, struct json *value, struct json_error *error);

/* Walks an object's members or an array's items, validating as it goes. So text that was not
 * parsed needs one pass only: walk to the end, then look at `error`. */
struct json_iterator {
    const char *at;
    const char *end;
    char closer; /* 0 once the walk is over */
    bool is_first;
    struct json_error error;
};

/* `text` is a whole object or array. Anything else yields nothing, and an error. */
struct json_iterator json_iterate(struct slice text);
/* `key` is JSON_ABSENT in an array, and may be null. */
bool json_next(struct json_iterator *iterator, struct json *key, struct json *value);

/* The member called `key`, or JSON_ABSENT. Walks the object: to read many members, iterate. */
struct json json_member(struct json object, const char *key);

bool json_equals_escaped(struct json string, const char *text);

/* Whether `string` is a string that stands for `text`. */
static inline bool json_equals(struct json string, const char *text)
{
    size_t length = strlen(text);
    if (string.type != JSON_STRING || string.text.length < length + 2)
        return false;
    if (string.text.length == length + 2)
        return memcmp(string.text.data + 1, text, length) == 0;
    return (string.text.data[1] == text[0] || string.text.data[1] == '\\') &&
           json_equals_escaped(string, text);
}

/* A string's text. It borrows from the JSON unless there are escapes to undo in `arena`. Any other
 * value yields an empty text. */
enum status json_text(struct arena *arena, struct json string, struct slice *text);

/* False unless the value is a whole number that fits. 1e3 and 64.0 are whole. */
bool json_unsigned(struct json value, uint64_t *number);
bool json_signed(struct json value, int64_t *number);
bool json_double(struct json value, double *number);
/* Exact when whole and not negative. */
bool json_number(struct json value, struct number *number);
/* A whole number, or hexadecimal digits in a string. */
bool json_address(struct json value, uint64_t *address);

/* The scanner's variants give the same answers; the best one is chosen at start-up. */
enum json_path {
    JSON_PATH_PORTABLE,
    JSON_PATH_VECTORS, /* SSE2 or NEON */
    JSON_PATH_AVX2,
};

/* For tests and benchmarks. False when this processor lacks the path. */
bool json_use_path(enum json_path path);

/* Visits each item of an array, or each `key` and `value` of an object. `break` works as usual. */
#define JSON_EACH_MEMBER(key, value, container)                                                    \
    for (struct json_iterator value##_walk = json_iterate((container).text); value##_walk.closer;  \
         value##_walk.closer = 0)                                                                  \
        for (struct json key, value; json_next(&value##_walk, &key, &value);)
#define JSON_EACH(item, container) JSON_EACH_MEMBER (item##_key, item, container)
