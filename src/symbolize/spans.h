/* Address ranges that may overlap, flattened so that one binary search finds the winner. */
#pragma once

#include "base/sort.h"

struct span {
    uint64_t start;
    uint64_t end; /* one past the last address */
    uint32_t id;
};

typedef ARRAY(struct span) span_array;

/* Rewrites `spans` as sorted, disjoint ones. Where several cover an address, the highest id wins.
 */
enum status spans_flatten(struct arena *arena, span_array *spans);

/* The same into `flat`, whose storage is from `arena`. `spans` is only sorted. */
enum status spans_flatten_into(struct arena *arena, struct arena *scratch, span_array *spans,
                               span_array *flat);

/* `spans` must be flat. */
static inline bool spans_find(const span_array *spans, uint64_t address, uint32_t *id)
{
    size_t after = ARRAY_COUNT_UP_TO(*spans, address);
    if (after == 0 || address >= spans->items[after - 1].end)
        return false;
    *id = spans->items[after - 1].id;
    return true;
}
