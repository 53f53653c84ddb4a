/* A profile's values by whole stack, and by label. */
#pragma once

#include "analyze/table.h"
#include "analyze/tree.h"

/* The samples that share their frames' names and their labels. */
struct stack_sum {
    uint32_t node; /* in the call tree */
    uint32_t labels;
    int64_t value;
};

struct stack_sums {
    struct call_tree tree;
    ARRAY(struct stack_sum) stacks; /* largest first; none is 0 */
};

enum status stack_sums_build(struct stack_sums *sums, struct arena *arena,
                             const struct profile *profile, const struct table_options *options);

struct tag_value {
    const struct label *label;
    int64_t value;
    uint32_t last_sample; /* plus one, so that a repeated label counts once */
};

struct tag {
    struct slice key;
    int64_t total; /* of the samples that have the key */
    uint32_t last_sample;
    ARRAY(struct tag_value) values; /* largest first */
};

typedef ARRAY(struct tag) tag_array;

/* In the order of their keys. The caller has checked that the type's sum does not overflow. */
enum status tags_build(tag_array *tags, struct arena *arena, const struct profile *profile,
                       uint32_t sample_type);
