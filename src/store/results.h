/* A block's benchmark rows. They are cut into tiles, by a few series and by a few consecutive
 * entries, and each tile keeps its medians apart from its samples. So one benchmark's history, one
 * run's results and every median can each be read without the rest. */
#pragma once

#include "store/block.h"

/* Writes the rows of `entries`, which are in their stored order. */
enum status results_encode(struct block_writer *writer, struct entry *const *entries,
                           uint32_t count);

#define KEY_UNWANTED UINT32_MAX

struct result_row {
    struct entry *entry;
    struct result result;     /* its samples last only for the visit, and only if asked for */
    uint32_t key;             /* of its series */
    uint32_t position;        /* among the entry's rows */
    double median, low, high; /* NaN for a failed benchmark */
};

struct result_scan {
    void *context;
    /* Asked once for each series of the block, which lives as long as the block. Null wants all. */
    enum status (*choose)(void *context, const struct benchmark *series, uint32_t *key);
    /* May be null. False spares the series' rows of entries whose `order` is at most this. */
    bool (*needs)(void *context, uint32_t key, uint32_t last_order);
    enum status (*visit)(void *context, const struct result_row *row);
    bool wants_samples;
    bool goes_backward; /* the latest tiles first */
};

/* A copy of all but the samples. */
enum status series_copy(struct arena *arena, const struct benchmark *like,
                        const struct benchmark **copy);
/* Makes the result point to a copy of its samples. */
enum status result_keep_samples(struct arena *arena, struct result *result);
/* Visits the wanted rows of the selected entries. */
enum status block_scan_results(struct block *block, const struct result_scan *scan);
/* Fills each selected entry's `results`, in the block's arena. */
enum status block_load_results(struct block *block);
