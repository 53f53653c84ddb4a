/* The page's samples: for each sample type, columns of node, labels, time and value. Samples that
 * the page cannot tell apart are one row. All of it lives in the caller's arena. */
#pragma once

#include "write/html/sites.h"

/* The sets of labels that rows refer to. A zeroed value is empty. */
struct label_table {
    struct strings pairs; /* a key, a zero byte and a value */
    index_array sets;     /* the pairs of each set, and then 0 */
    uint32_t set_count;
};

/* Times count from `start_ns`, and are rounded down to `tick_ns`; a tick of 0 leaves them out. */
struct page_clock {
    int64_t start_ns, tick_ns;
};

struct row_of_sample {
    uint64_t tick; /* counted from 1; 0 without a time */
    uint32_t sample, node, set;
};

struct rows {
    const struct profile *profile;
    bool has_times;
    ARRAY(struct row_of_sample) samples;
};

/* Without `tree` the rows only give totals:
 * they have no nodes, and tell of no label that `labels` does not hold already. */
enum status rows_build(struct rows *rows, struct arena *arena, const struct profile *profile,
                       const struct site_tree *tree, struct page_clock clock,
                       struct label_table *labels);
/* These add members to an open object. */
enum status rows_put(const struct rows *rows, uint32_t sample_type, struct json_writer *json);
void label_table_put(const struct label_table *labels, struct json_writer *json);
