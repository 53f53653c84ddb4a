/* What Coz's experiments say: how much faster the program would be if one line were. */
#pragma once

#include "model/run.h"

/* All experiments with one virtual speed-up. Speed-ups are fractions. */
struct causal_step {
    double line_speedup;
    double program_speedup;
    double duration_ns, visits;
};

struct causal_line {
    struct slice location;
    struct slice point; /* the throughput point that was measured */
    uint32_t experiment_count;
    ARRAY(struct causal_step) steps; /* by line speed-up */
    double slope;                    /* program speed-up for each unit of line speed-up */
    struct causal_step best;
};

struct causal_profile {
    uint64_t experiment_count;
    uint64_t timeless_count;         /* experiments that were left out for their duration */
    uint32_t unjudged_count;         /* lines with no speed-up, or no baseline, to compare */
    ARRAY(struct causal_line) lines; /* steepest first */
};

bool run_has_coz(const struct run *run);
enum status causal_build(struct causal_profile *profile, struct arena *arena,
                         const struct run *run);
