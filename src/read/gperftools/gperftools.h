/* gperftools' CPU profile (binary) and heap profile (text), and jemalloc's heap profile. Each ends
 * in a copy of the maps. */
#pragma once

#include "model/address_space.h"
#include "read/reader.h"

bool gperftools_cpu_detect(const struct probe *probe);
enum status gperftools_cpu_read(struct reading *reading);

bool gperftools_heap_detect(const struct probe *probe);
enum status gperftools_heap_read(struct reading *reading);

bool jemalloc_detect(const struct probe *probe);
enum status jemalloc_read(struct reading *reading);

/* Takes "N: N [N: N]". */
bool gperftools_take_values(struct slice *line, int64_t values[HEAP_VALUE_COUNT]);
/* Takes "N: N [N: N] @", which Go's heap profiles have too. */
bool gperftools_take_counts(struct slice *line, int64_t values[HEAP_VALUE_COUNT]);
/* Scales the counts of blocks that were sampled every `rate_bytes`, on average. */
void gperftools_undo_sampling(uint64_t rate_bytes, int64_t values[HEAP_VALUE_COUNT]);

/* The part of a heap profile that holds the stacks. */
struct slice gperftools_before_maps(struct slice text);
/* Adds the maps at the end of a profile to `space`, and warns when they are missing or cut. */
enum status gperftools_read_maps(struct reading *reading, struct slice text,
                                 struct address_space *space);
