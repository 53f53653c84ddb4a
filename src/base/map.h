/* A hash map between 64-bit integers, with removal. */
#pragma once

#include "base/arena.h"

/* A zeroed value is empty. */
struct map {
    struct map_entry {
        uint64_t key; /* 0 marks a free entry; the key 0 itself lives in `zero_value` */
        uint64_t value;
    } * entries;
    size_t capacity; /* a power of two */
    size_t count;
    bool has_zero;
    uint64_t zero_value;
};

bool map_get(const struct map *map, uint64_t key, uint64_t *value);
/* Starts to fetch the memory that a later call with this key needs. */
void map_prefetch(const struct map *map, uint64_t key);
enum status map_put(struct arena *arena, struct map *map, uint64_t key, uint64_t value);
/* Yields the value that the key had. */
bool map_remove(struct map *map, uint64_t key, uint64_t *value);
