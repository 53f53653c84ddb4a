/* What a block says of each stored artifact, short of its stacks and samples. A query selects by
 * entries alone. The entries of one operand of `db add` are a run. */
#pragma once

#include "model/run.h"
#include "store/columns.h"

struct text_pair {
    struct slice key;
    struct slice value;
};

typedef ARRAY(struct text_pair) pair_array;
typedef ARRAY(struct slice) slice_list;

/* What differs between two runs of one binary. Kept apart, so that the runs share locations. */
struct placement {
    uint32_t mapping; /* in the partition */
    uint64_t start;
    uint64_t inode;
    int64_t recorded_ns;
};

struct profile_header {
    struct slice partition_name;
    uint32_t partition; /* 0 when the entry has no profile */
    uint32_t chunk;
    uint32_t sample_count;
    int64_t total;           /* of the default sample type */
    pair_array sample_types; /* type and unit */
    slice_list label_keys;   /* those that its samples use */
    slice_list comments;
    ARRAY(struct placement) placements; /* in the profile's order: the main binary first */
    struct text_pair period_type;
    struct slice default_sample_type, drop_frames, keep_frames, doc_url;
    int64_t period, time_ns, duration_ns, declared_total;
    bool is_histogram;
    bool is_timed; /* some samples have times, from `first_ns` to `last_ns` */
    int64_t first_ns, last_ns;
};

/* One row of an entry's benchmarks. */
struct result {
    const struct benchmark *series; /* without samples; many rows share it */
    const double *samples;
    uint32_t count;
};

typedef ARRAY(struct result) result_array;

/* Where a run came from. All zero in a block of version 1, until store_identify(). */
struct origin {
    uint64_t id;
    uint64_t added_ns; /* orders runs of one time; for a run of version 1, its rank among those */
    uint32_t part;     /* which operand of the addition, from 0 */
    struct slice key;  /* `db add --id` */
};

/* Text is followed by a zero byte. */
struct entry {
    int64_t time_ns;
    uint32_t run; /* tells runs apart within a block */
    struct origin origin;
    pair_array labels;        /* by key */
    const uint64_t *edits_ns; /* for each label, when `db label` set it, or 0; null for all 0 */
    struct slice name, format, workload;
    struct slice damage; /* the first thing that was wrong with the artifact */
    uint64_t hash;
    struct profile_header profile;
    struct allocation_totals allocations;
    struct witness witness;
    uint32_t benchmark_count;
    result_array results; /* empty until block_load_results() */
    /* In memory only. */
    bool is_selected; /* the work at hand wants it */
    bool is_gone;     /* removed, or another block's copy counts; it is never selected */
    bool is_relabelled;
    uint32_t order; /* its place in the order of the work at hand */
};

typedef ARRAY(struct entry) entry_array;

static inline bool entry_has_profile(const struct entry *entry)
{
    return entry->profile.partition != 0;
}

static inline bool entry_has_measurements(const struct entry *entry)
{
    return entry->benchmark_count > 0 || entry->allocations.known != 0 || entry->witness.is_known;
}

static inline bool drop_same_frames(const struct profile_header *a, const struct profile_header *b)
{
    return slice_equal(a->drop_frames, b->drop_frames) &&
           slice_equal(a->keep_frames, b->keep_frames);
}

/* How many runs of the program the profile sums. */
uint32_t header_run_count(const struct profile_header *header);
/* By time, and then as the runs were added: the same in every store that holds them. */
int entry_compare(const struct entry *a, const struct entry *b);
/* Null when the entry has no such label. */
const struct slice *entry_label(const struct entry *entry, struct slice key);
/* The position of the named sample type; with an empty name, of the default one. */
bool entry_find_sample_type(const struct entry *entry, struct slice name, uint32_t *position);

/* A run's traces add up, but the highest peak stands. False when a sum overflows. */
bool entry_add_allocations(const struct entry *entry, struct allocation_totals *sums);

void entry_encode(struct columns_out *out, const struct entry *entry);
enum status entries_decode(struct columns_in *in, struct arena *arena, uint32_t version,
                           entry_array *entries, unsigned *last_column);
