/* Sorting and searching tables whose items start with a 64-bit key, such as an address. */
#pragma once

#include <stdlib.h>

#include "base/array.h"

/* A stable radix sort by each item's leading uint64_t. Borrows scratch space from `arena`. */
enum status sort_by_key(struct arena *arena, void *items, size_t count, size_t item_bytes);

/* The number of items whose key is at most `key`: one past the last candidate that starts there. */
static inline size_t count_keys_up_to(const void *items, size_t count, size_t item_bytes,
                                      uint64_t key)
{
    size_t low = 0;
    while (count > 0) {
        size_t half = count / 2;
        uint64_t middle;
        memcpy(&middle, (const char *)items + (low + half) * item_bytes, sizeof middle);
        /* A mask, since a branch here goes either way as often. */
        low += (count - half) & -(size_t)(middle <= key);
        count = half;
    }
    return low;
}

#define ARRAY_SORT_BY_KEY(arena, array)                                                            \
    sort_by_key(arena, (array).items, (array).count, sizeof *(array).items)
#define ARRAY_COUNT_UP_TO(array, key)                                                              \
    count_keys_up_to((array).items, (array).count, sizeof *(array).items, key)
/* Not stable: `compare` must break every tie, or output would vary. */
#define ARRAY_SORT(array, compare)                                                                 \
    ((array).count > 1                                                                             \
         ? qsort((array).items, (array).count, sizeof(__typeof__(*(array).items)), compare)        \
         : (void)0)

/* For ARRAY_SORT: by the slice that each item starts with. */
static inline int compare_leading_slices(const void *a, const void *b)
{
    return slice_compare(*(const struct slice *)a, *(const struct slice *)b);
}
