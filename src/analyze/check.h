/* Holds a run against rules. No evidence is a failure. */
#pragma once

#include "analyze/diff.h"

/* --max [GLOB:]METRIC=VALUE */
struct bound {
    const char *glob; /* null for one of the five allocation metrics */
    struct slice metric;
    struct number limit;
};

/* A bad rule is STATUS_USAGE; `origin` (a flag or a file) starts the message. */
enum status bound_parse(struct arena *arena, const char *text, const char *origin,
                        struct bound *bound);

struct check_rules {
    bool bounds_witness;
    struct number max_allocated_bytes;
    bool requires_witness;
    ARRAY(struct bound) bounds;
    run_array baselines;
    threshold_array thresholds;
    bool allows_inconclusive;
    bool allows_missing;
};

struct check {
    struct slice name;
    struct slice package;
    struct slice metric;
    bool has_value, has_limit;
    struct number value, limit;
    enum verdict verdict;
    bool is_failure;
    const char *message;                 /* what was measured, where, and the limit */
    const struct comparison *comparison; /* null unless it is against a baseline */
};

struct check_results {
    ARRAY(struct check) checks;
    uint32_t failure_count;
    ARRAY(struct profile_diff) growth; /* for each sample type, the functions that grew most */
};

enum status check_run(struct arena *arena, const struct run *run, const struct check_rules *rules,
                      struct check_results *results);

/* A run, and its profiles as one. */
struct profiled {
    const struct run *whole;
    const struct profile *profile;
};

/* Fills `results->growth`, to explain a failure. */
enum status check_find_growth(struct arena *arena, const struct profiled *base,
                              const struct profiled *run, struct check_results *results);

static inline bool is_heap_type(struct slice sample_type)
{
    return slice_starts_with(sample_type, "alloc_") || slice_starts_with(sample_type, "inuse_");
}

/* Steps of check_run(). */
enum status check_add(struct arena *arena, struct check_results *results, struct check check);
enum status check_against_baselines(struct arena *arena, const struct run *run,
                                    const struct check_rules *rules, struct check_results *results);
