/* For a format whose sample types are known only at its end. The profile starts with all that the
 * format can hold, and those that no sample used are dropped. */
#pragma once

#include "model/profile.h"

enum {
    COLUMNS_MAX = 8
};

struct column_type {
    const char *name;
    const char *unit;
};

struct columns {
    struct profile *profile;
    uint32_t used; /* a bit for each position */
    bool has_start;
    int64_t start_ns; /* may be set, to no later than any sample */
};

enum status columns_init(struct columns *columns, struct profile *profile,
                         const struct column_type *types, size_t count);
/* Appends a sample that has one value. Samples without a time add up. */
enum status columns_add(struct columns *columns, struct sample sample, uint32_t position,
                        int64_t value);
/* Gives the timed sample that was added last a further value. */
void columns_extend(struct columns *columns, uint32_t position, int64_t value);
static inline bool columns_has(const struct columns *columns, uint32_t position)
{
    return columns->used >> position & 1;
}
/* The default is the type at `preferred` if it was used, else the first that was. Times become
 * offsets from `start_ns`, which is the earliest of them unless it was set. */
void columns_finish(struct columns *columns, uint32_t preferred);
