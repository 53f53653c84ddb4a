/* A contest compares two commands: it warms them up, picks a method, runs them in pairs until the
 * answer is clear, and explains a regression from profiles. Each side's samples are a run, so the
 * verdict is that of `check`. The contest owns its runs and paths; results go to the caller's
 * arena.
 */
#pragma once

#include "analyze/check.h"
#include "compare/workspace.h"
#include "run/load.h"

#define INSTRUCTIONS_METRIC "instructions"

enum {
    TIMED_PAIRS_MIN = 4 /* fewer prove nothing, so these are run whatever the time */
};

enum method {
    METHOD_AUTO,
    METHOD_DUET,
    METHOD_INTERLEAVED,
    METHOD_INSTRUCTIONS,
};

extern const char *const method_names[];

struct contest_options {
    enum method method;
    uint64_t run_count; /* 0 to stop when the answer is clear */
    uint64_t time_limit_ns;
    uint32_t contest_count; /* which share the chance of a false alarm */
    bool wants_allocations;
    bool wants_profiles; /* whatever the verdict */
    struct read_options read;
};

struct contender {
    /* Set these two, and zero the rest. */
    text_array command;
    const char *working_directory; /* absolute, or null for ours */

    const char *directory; /* becomes its run directory */
    struct launch launch;
    struct run run;
    struct source *samples; /* the one source of `run` */
    struct loaded profiles;
    struct output log; /* record.jsonl */
};

/* Set the first five fields, and zero the rest. Needs contest_deinit() always. */
struct contest {
    const struct contest_options *options;
    struct workspace *workspace;
    const char *name; /* the workload's, or null */
    struct check_rules rules;
    struct contender sides[SIDE_COUNT];

    struct arena arena;
    enum method method;
    struct paired_design design;
    bool prints_results;
    const char *valgrind; /* its path, when it counts the instructions */
    uint64_t usual_ns;    /* the longest wall or CPU time of the warm-up; 0 before the first run */
    uint64_t pair_count;
    uint64_t longer_waits[SIDE_COUNT]; /* the duets in which a side waited more than the other */
    struct answer answers[SIDE_COUNT]; /* the profiles, when there are any */
};

/* Fills `results`, which are empty so far. */
enum status contest_hold(struct contest *contest, struct arena *arena,
                         struct check_results *results);
/* Copies a side's run directory. */
enum status contest_keep(struct contest *contest, enum side side, const char *directory);
void contest_deinit(struct contest *contest);

/* The steps of contest_hold(). */

/* Puts the side, and the workload, in front of the latest failure. */
enum status contest_blame_side(const struct contest *contest, enum side side, enum status status);
/* Runs one side alone, and requires that it succeeds. */
enum status contest_run_alone(struct contest *contest, enum side side, struct launch *launch);
/* Warms up, and sets `method`, `prints_results` and `design`. */
enum status contest_choose_method(struct contest *contest);
/* Takes note of how the sides waited in the latest duet, whose wall times must still stand. */
void contest_weigh_waits(struct contest *contest);
/* Whether the duets so far show that the sides must take turns after all. It says so, and then
 * changes `method`. */
bool contest_gives_up_duets(struct contest *contest);

/* What a side printed in its latest run, or wrote into $PROFCTL_RUN_DIR. */
struct reported {
    struct benchmarks results;
    bool is_harnessed; /* some are times from a known harness */
};

enum status contender_read_results(const struct contender *contender, struct arena *arena,
                                   struct reported *reported);
/* Adds the side's latest run to its samples and its log. */
enum status contest_take_sample(struct contest *contest, struct contender *contender);
/* Forgets the samples of all pairs so far. */
void contest_drop_samples(struct contest *contest);

/* Runs a side under valgrind, and leaves the count in its launch. */
enum status contest_count_with_valgrind(struct contest *contest, enum side side);
/* The files that the side's latest such run left, one for each process. */
enum status contest_list_counts(struct contest *contest, enum side side, text_array *paths);

enum status contest_measure_allocations(struct contest *contest);
/* Profiles both sides if `wants_cpu`, and loads what profiles there are into `answers`. */
enum status contest_profile(struct contest *contest, bool wants_cpu);
