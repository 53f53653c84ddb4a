/* The stacks that hold most of an allocation metric, to explain a bound that failed. The caller's
 * arena owns the result, which borrows names from the run. */
#pragma once

#include "model/run.h"

enum {
    HOLDERS_MAX = 5
};

struct holder_frame {
    struct slice function; /* or "object+0x1a40", or "object:?" */
    struct slice file;     /* empty when unknown */
    int32_t line;
};

struct holder {
    int64_t value;
    ARRAY(struct holder_frame) frames; /* leaf first, inlined ones too */
};

struct holders {
    enum allocation_metric metric;
    ARRAY(struct holder) stacks; /* the largest first */
    uint32_t other_count;
    int64_t other_value;
};

/* The heap profile that tells where a source's totals come from: its own, or the one that was
 * recorded with it. Null when there is none. */
struct profile *heap_profile_of(const struct run *run, const struct source *source);

/* Finds no stacks when the run has no profile of the metric. A store's is that of many runs. */
enum status holders_find(struct arena *arena, const struct run *run, enum allocation_metric metric,
                         struct holders *holders);
