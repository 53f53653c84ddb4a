/* Two profiles by function. Names are what match, so load addresses and rebuilds do not matter. */
#pragma once

#include "analyze/compare.h"
#include "analyze/table.h"

/* Flat values. */
struct function_change {
    struct slice name; /* "OBJECT:?" for what has no name */
    int64_t base, run, delta;
    struct slice file; /* where it grew most: these two only in `growth`, and where known */
    int32_t line;
};

/* Borrows from the profiles. */
struct profile_diff {
    struct slice sample_type; /* empty when no profiles were compared */
    struct slice unit;
    const char *workload; /* only in a report on several */
    int64_t base_total, run_total;
    ARRAY(struct function_change) functions; /* by absolute delta, largest first */
};

/* What `diff` shows. */
struct diff {
    comparison_array comparisons;
    struct profile_diff profiles;
    uint64_t function_limit; /* 0 for all */
    bool is_abridged;        /* comparisons were left out, so their mean would mislead */
};

/* A type that both profiles have: the run's default if possible. */
bool find_common_sample_type(const struct profile *base, const struct profile *run,
                             struct slice *name);

/* Whether a raw recording, which counts by symbol, meets a profile that names inlined functions.
 * Their rows line up only when inlined functions are split on both sides. */
bool profiles_count_apart(const struct profile *base, const struct profile *run,
                          struct slice sample_type);

/* Both profiles have `sample_type`. */
enum status profile_diff_build(struct profile_diff *diff, struct arena *arena,
                               const struct profile *base, const struct profile *run,
                               struct slice sample_type, struct naming_options naming);
