/* Explains a regression: the functions whose flat value grew by more than sampling can account for.
 * Results live in the caller's arena, and outlive the profiles. */
#pragma once

#include "analyze/diff.h"

/* Then a number: a profile's comment that says how many runs of the program it sums. */
#define RUN_COUNT_COMMENT "runs in this profile: "

/* That number; 0 for any other comment. */
uint64_t comment_run_count(struct slice comment);

/* A run, and its profiles as one. */
struct profiled {
    const struct run *whole;
    const struct profile *profile;
};

typedef ARRAY(struct profile_diff) growth_array;

/* Appends a table for each sample type in which something grew. Values are for one run.
 * `cpu_change`, unless it is NaN, is how much CPU time is known to have changed: the new profile is
 * scaled to that, which takes the machine's mood out of it. */
enum status growth_find(struct arena *arena, const struct profiled *base,
                        const struct profiled *run, double cpu_change, growth_array *growth);

/* How many runs of the program the profile of one of `whole`'s sources sums. */
double runs_in_source(const struct run *whole, const struct source *source, bool is_heap);

static inline bool is_heap_type(struct slice sample_type)
{
    return slice_starts_with(sample_type, "alloc_") || slice_starts_with(sample_type, "inuse_");
}
