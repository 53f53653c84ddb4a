/* Makes a block in memory, from fresh sources or from other blocks. */
#pragma once

#include "store/partition.h"

/* A zeroed value is empty. */
struct builder {
    struct arena arena;
    ARRAY(struct entry *) entries;
    struct strings partition_names;
    ARRAY(struct partition *) partitions; /* by name id; a stored number is the id plus one */
    uint32_t run_count;
};

/* What `db add` says of a run. `labels` go by key, and outlive the builder. */
struct run_description {
    pair_array labels;
    bool has_time;    /* else a profile keeps its own, and the rest takes the first profile's */
    int64_t time_ns;  /* also for a run in which nothing tells its time */
    struct slice key; /* from which the ids follow; when it is empty, they are random */
    uint64_t added_ns;
};

/* Copies the sources that hold a profile or measurements, as one run. */
enum status builder_add_run(struct builder *builder, struct source *const *sources, size_t count,
                            const struct run_description *run);
/* Copies the selected entries, and only the symbols that they use. `block` outlives the builder. */
enum status builder_add_block(struct builder *builder, struct block *block);
/* `*bytes` lives as long as the builder, which is spent. */
enum status builder_encode(struct builder *builder, struct slice *bytes);
void builder_deinit(struct builder *builder);
