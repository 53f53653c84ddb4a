/* One line of an allocation trace. */
#pragma once

#include "codec/json.h"

enum event_kind {
    EVENT_ALLOC,
    EVENT_RESIZE,
    EVENT_FREE,
    EVENT_OTHER,
};

struct allocation_event {
    enum event_kind kind;
    uint64_t old_bytes;                      /* 0 for an alloc */
    uint64_t new_bytes;                      /* 0 for a free */
    struct json stack, address, old_address; /* JSON_ABSENT when missing */
};

/* Returns null, or what is wrong with the line. For invalid JSON that is `error->cause`. */
const char *allocation_event_parse(struct slice line, struct allocation_event *event,
                                   struct json_error *error);
