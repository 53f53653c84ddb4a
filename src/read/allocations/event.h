/* One line of an allocation trace. */
#pragma once

#include "codec/json_pick.h"

enum event_kind {
    EVENT_ALLOC,
    EVENT_RESIZE,
    EVENT_FREE,
    EVENT_OTHER,
};

struct allocation_event {
    enum event_kind kind;
    uint64_t old_bytes; /* 0 for an alloc */
    uint64_t new_bytes; /* 0 for a free */
    union {
        struct json slots[8];
        struct {
            struct json parsed[5];
            struct json stack, address, old_address; /* JSON_ABSENT when missing */
        };
    };
};

/* Returns null, or what is wrong with the line. For invalid JSON that is `error->cause`. */
const char *allocation_event_parse(struct json_layout *layout, struct slice line,
                                   struct allocation_event *event, struct json_error *error);
