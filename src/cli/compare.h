/* The flags of `compare`, and how they become contests. The invocation's arena owns the plan. */
#pragma once

#include "cli/command.h"
#include "compare/contest.h"

struct flags {
    const char *git, *build, *method, *max_time, *keep, *config;
    struct count runs;
    text_array threshold, skip;
    bool instructions, alloc, allow_inconclusive, allow_missing;
};

struct planned {
    struct contest contest;      /* its working directories are still the user's */
    text_array build;            /* may be empty */
    const char *build_directory; /* absolute, or null for ours */
    struct check_results results;
};

struct plan {
    struct contest_options options;
    ARRAY(struct planned) contests;
};

/* Refuses all that is wrong with the flags and operands, before anything runs. */
enum status compare_plan(struct invocation *invocation, struct plan *plan);
/* Where --keep puts a side of a contest. */
enum status compare_kept_directory(struct invocation *invocation, const struct plan *plan,
                                   const struct contest *contest, enum side side,
                                   const char **directory);
