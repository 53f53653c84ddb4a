/* Tells from any one member of a JSON line which harness may have written it, so that the order of
 * keys does not matter. */
#pragma once

#include "codec/json.h"

enum {
    HINT_GO = 1,
    HINT_TYPED = 2, /* libtest or Coz */
    HINT_PERF_STAT = 4,
    HINT_LIST = 8,    /* a whole document, with a list of results */
    HINT_NESTED = 16, /* objects in objects, as Bencher has */
};

/* Whether some harness keeps its results under this key. */
static inline bool is_list_key(struct json key)
{
    return json_equals(key, "benchmarks") || json_equals(key, "results") ||
           json_equals(key, "Benchmarks") || json_equals(key, "files");
}

/* Of libtest and of Coz. */
static inline bool is_event_type(struct json type)
{
    return json_equals(type, "bench") || json_equals(type, "test") ||
           json_equals(type, "experiment") || json_equals(type, "samples") ||
           json_equals(type, "startup") || json_equals(type, "runtime") ||
           json_equals(type, "shutdown") || slice_ends_with(type.text, "-point\"");
}

/* For every key but "type", whose value decides. */
static inline unsigned harness_hint(struct json key, struct json value)
{
    if (value.type == JSON_ARRAY)
        return is_list_key(key) ? HINT_LIST : 0;
    if (value.type == JSON_OBJECT)
        return HINT_NESTED;
    switch (key.text.length) {
    case sizeof "\"Action\"" - 1:
        return json_equals(key, "Action") ? HINT_GO : 0;
    case sizeof "\"counter-value\"" - 1:
        return json_equals(key, "counter-value") ? HINT_PERF_STAT : 0;
    default:
        return 0;
    }
}
