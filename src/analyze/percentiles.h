/* Exact percentiles of many numbers. Small ones repeat, so only their counts are kept. The range
 * of those grows with need, up to 2^20; each number beyond it takes eight bytes. */
#pragma once

#include "base/array.h"

/* A zeroed value is empty. */
struct percentiles {
    uint32_t count;
    uint32_t small_limit;
    uint32_t *small_counts; /* by number, below `small_limit` */
    uint32_t waiting;       /* 1 + a number that is counted once its count is in the cache; or 0 */
    ARRAY(uint64_t) large;
};

enum status percentiles_add(struct arena *arena, struct percentiles *set, uint64_t number);
/* By nearest rank, so it is a number that was added. The set must not be empty. */
uint64_t percentiles_at(const struct percentiles *set, unsigned percent);
