/* Holds a run against rules. No evidence is a failure. */
#pragma once

#include "model/dataset.h"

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
};

enum verdict {
    VERDICT_PASSED,
    VERDICT_FAILED,
};

const char *verdict_name(enum verdict verdict);

struct check {
    struct slice name;
    struct slice package;
    struct slice metric;
    bool has_value, has_limit;
    struct number value, limit;
    enum verdict verdict;
    const char *message; /* what was measured, where, and the limit */
};

struct check_results {
    ARRAY(struct check) checks;
    uint32_t failure_count;
};

enum status check_run(struct arena *arena, const struct dataset *run,
                      const struct check_rules *rules, struct check_results *results);
