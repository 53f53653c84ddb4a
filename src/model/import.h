/* Copies records from one profile into another, each at most once, and only when asked for. */
#pragma once

#include "model/profile.h"

struct import {
    const struct profile *from;
    struct profile *to;
    /* For each id in `from`, its id in `to`, or 0 until it is copied. */
    uint32_t *strings, *mappings, *frames, *locations, *stacks, *labels;
    index_array pending;
    struct arena *scratch;
};

/* `from` must not grow while the import is in use. */
enum status import_init(struct import *import, struct arena *scratch, const struct profile *from,
                        struct profile *to);

/* Each turns `*id` from an id of `from` into one of `to`. */
enum status import_string(struct import *import, uint32_t *id);
enum status import_mapping(struct import *import, uint32_t *id);
enum status import_frame(struct import *import, uint32_t *id);
enum status import_stack(struct import *import, uint32_t *id);
enum status import_labels(struct import *import, uint32_t *id);
/* Turns the ids of its strings. */
enum status import_mapping_texts(struct import *import, struct mapping *mapping);
