/* Memory that is about to be filled whole, on huge pages: faulting small pages in costs about as
 * much as inflating or indexing into them. */
#pragma once

#include "base/arena.h"

enum {
    SLAB_ALIGNMENT = 8,
    HUGE_PAGE_BYTES = 2 * 1024 * 1024
};

/* Set the first two fields and zero the rest. */
struct slab {
    struct arena *arena; /* owns the memory */
    size_t step_bytes;   /* how much more is expected; with under a huge page, none is used */
    char *at;
    size_t left_bytes;
};

/* Null when memory runs out, as from arena_allocate(). */
void *slab_take(struct slab *slab, size_t bytes);
