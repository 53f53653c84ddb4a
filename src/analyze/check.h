/* Holds a run against rules. No evidence is a failure. */
#pragma once

#include "analyze/growth.h"
#include "analyze/holders.h"

/* --max [GLOB:]METRIC=VALUE */
struct bound {
    const char *glob; /* null for one of the allocation metrics */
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
    struct gate gate;
    bool allows_inconclusive;
    bool allows_missing;
    bool allows_empty_baseline;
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
    const struct holders *holders;       /* null unless check_find_holders() found some */
};

enum standing {
    STANDING_PASSED,
    STANDING_SUSPECT, /* it passes, but only for want of proof */
    STANDING_FAILED,
};

static inline enum standing check_standing(const struct check *check)
{
    if (check->is_failure)
        return STANDING_FAILED;
    return check->comparison && comparison_is_suspect(check->comparison) ? STANDING_SUSPECT
                                                                         : STANDING_PASSED;
}

struct check_results {
    ARRAY(struct check) checks;
    uint32_t failure_count;
    growth_array growth;
    /* Only `compare` sets these: how it measured, and its finding in one sentence. */
    const char *method, *headline;
};

enum status check_run(struct arena *arena, const struct run *run, const struct check_rules *rules,
                      struct check_results *results);

/* Gives each failed check of an allocation metric the stacks that hold most of it in `run`.
 * `*lacks_stacks` tells that the run has none for some such check. */
enum status check_find_holders(struct arena *arena, const struct run *run,
                               struct check_results *results, bool *lacks_stacks);

/* Steps of check_run(). */
enum status check_add(struct arena *arena, struct check_results *results, struct check check);
enum status check_against_baselines(struct arena *arena, const struct run *run,
                                    const struct check_rules *rules, struct check_results *results);
