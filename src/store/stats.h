/* Where a store's bytes are. */
#pragma once

#include "store/store.h"

struct section_stats {
    uint64_t count; /* rows */
    uint64_t bytes; /* as stored */
};

/* Summed over the blocks, each of which has its own copy of a symbol. */
struct partition_stats {
    struct slice name;
    uint64_t blocks, chunks, profiles;
    struct section_stats sections[SECTION_KIND_END];
};

struct store_stats {
    uint64_t bytes, profiles, benchmarks;
    ARRAY(struct partition_stats) partitions; /* by name */
};

/* Of a loaded store, in whose arena the result lives. */
enum status store_stats(struct store *store, struct store_stats *stats);
