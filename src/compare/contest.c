#include "compare/contest.h"

#include <math.h>
#include <stdlib.h>

#include "analyze/headline.h"
#include "base/path.h"
#include "base/time.h"
#include "io/directory.h"
#include "record/record.h"

/* The two-sided level of the whole contest, so that identical code fails in under 1 of 130. Early
 * looks may spend a third of it between them, and the last look has what they left. */
#define LEVEL 0.015
#define EARLY_SHARE (1.0 / 3)

enum {
    FIRST_TIMED_LOOK = 8,
    FIRST_COUNTED_LOOK = 2,
    PAIRS_MAX = 100000,
    /* A run hangs when it takes this many times the usual, and the whole time limit on top. */
    HUNG_FACTOR = 10,
    HUNG_FACTOR_VALGRIND = 1000,
    HUNG_SECONDS_MIN = 10,
};

enum status contest_blame_side(const struct contest *contest, enum side side, enum status status)
{
    if (status == STATUS_OK || status == STATUS_CLOSED)
        return status;
    return FAIL(status, "%s%s%s: %s", side_names[side], contest->name ? ": " : "",
                contest->name ? contest->name : "", failure_message());
}

/* Nothing tells how long the first run should take, so it has no limit. */
static uint64_t patience_ns(const struct contest *contest)
{
    if (contest->usual_ns == 0)
        return 0;
    return MAX(contest->options->time_limit_ns, HUNG_SECONDS_MIN * NANOSECONDS_PER_SECOND) +
           contest->usual_ns * (contest->valgrind ? HUNG_FACTOR_VALGRIND : HUNG_FACTOR);
}

enum status contest_run_alone(struct contest *contest, enum side side, struct launch *launch)
{
    TRY(contest_blame_side(
        contest, side,
        launch_all(&contest->workspace->launcher, &launch, 1, patience_ns(contest))));
    return contest_blame_side(
        contest, side, launch_require_success(launch, contest->sides[side].command.items[0]));
}

static enum status prepare_side(struct contest *contest, enum side side, uint32_t number)
{
    struct contender *contender = &contest->sides[side];
    struct launch *launch = &contender->launch;
    struct arena *arena = &contest->arena;
    *launch = (struct launch){.arguments = contender->command,
                              .working_directory = contender->working_directory,
                              .is_measured = true};
    enum status status =
        program_find(arena, launch->working_directory, contender->command.items[0], &launch->path);
    if (status == STATUS_INPUT && contest->workspace->repository)
        status = FAIL(status, "%s; a checkout has only what git holds and --build makes",
                      failure_message());
    TRY(contest_blame_side(contest, side, status));
    TRY(arena_format(arena, &contender->directory, "%s/%u/%s", contest->workspace->directory,
                     number, side_names[side]));
    TRY(directory_make(contender->directory));
    /* Of one length on both sides, since the size of the environment moves the stack. */
    TRY(arena_format(arena, &launch->results_directory, "%s/%u/results-%d",
                     contest->workspace->directory, number, side));
    TRY(path_join(arena, slice_of(contender->directory), SLICE(STDOUT_FILE_NAME),
                  &launch->output_paths[0]));
    TRY(path_join(arena, slice_of(contender->directory), SLICE(STDERR_FILE_NAME),
                  &launch->output_paths[1]));
    output_init_memory(&contender->log, arena);
    return run_add_source(&contender->run, SLICE(RECORD_FILE_NAME),
                          side == SIDE_BASE ? "the base side" : "the new side", NULL,
                          &contender->samples);
}

static enum status choose_counter(struct contest *contest)
{
    bool has_counter = has_instruction_counter();
    if (program_find(&contest->arena, NULL, "valgrind", &contest->valgrind) != STATUS_OK)
        contest->valgrind = NULL;
    if (!has_counter && !contest->valgrind)
        return FAIL(STATUS_INPUT, "--instructions: this machine offers no hardware counter, and "
                                  "valgrind is not on PATH; install it");
    for (enum side side = 0; side < SIDE_COUNT; side++)
        contest->sides[side].launch.counts_instructions = has_counter;
    /* Python would hash, and so count, differently in each run. */
    setenv("PYTHONHASHSEED", "0", 0);
    return STATUS_OK;
}

static enum status run_duet(struct contest *contest, enum side first)
{
    struct launch *launches[] = {&contest->sides[first].launch, &contest->sides[!first].launch};
    TRY(launch_all(&contest->workspace->launcher, launches, SIDE_COUNT, patience_ns(contest)));
    contest_weigh_waits(contest);
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        struct launch *launch = &contest->sides[side].launch;
        const char *what;
        launch->metrics[PROCESS_TIME] = launch->metrics[PROCESS_CPU_TIME];
        if (launch->wait_status == 0)
            continue;
        TRY(arena_format(&contest->arena, &what,
                         "beside the other side (--method interleaved runs them apart), %s",
                         launch->arguments.items[0]));
        return contest_blame_side(contest, side, launch_require_success(launch, what));
    }
    return STATUS_OK;
}

static enum status run_in_turn(struct contest *contest, enum side first)
{
    struct launch *base = &contest->sides[SIDE_BASE].launch,
                  *new = &contest->sides[SIDE_NEW].launch;
    for (enum side turn = 0; turn < SIDE_COUNT; turn++) {
        enum side side = turn ^ first;
        TRY(contest->valgrind && !base->counts_instructions
                ? contest_count_with_valgrind(contest, side)
                : contest_run_alone(contest, side, &contest->sides[side].launch));
    }
    /* The time that a lone thread stood in line behind other jobs is no part of its cost. */
    if (contest->method == METHOD_INTERLEAVED && base->delay_ns >= 0 && new->delay_ns >= 0) {
        base->metrics[PROCESS_TIME] -= (uint64_t)base->delay_ns;
        new->metrics[PROCESS_TIME] -= (uint64_t) new->delay_ns;
    }
    return STATUS_OK;
}

/* Who goes first follows the Thue-Morse sequence, which no steady drift or short cycle favours. */
static enum status run_pair(struct contest *contest)
{
    enum side first = (enum side)__builtin_parityll(contest->pair_count);
    TRY((contest->method == METHOD_DUET ? run_duet : run_in_turn)(contest, first));
    for (enum side side = 0; side < SIDE_COUNT; side++)
        TRY(contest_blame_side(contest, side, contest_take_sample(contest, &contest->sides[side])));
    contest->pair_count++;
    return STATUS_OK;
}

static enum status look(struct contest *contest, bool *is_clear)
{
    SCRATCH_ARENA(scratch);
    comparison_array comparisons = {0};
    TRY(compare_runs(&scratch, &contest->rules.baselines, &contest->sides[SIDE_NEW].run,
                     &contest->rules.gate, &comparisons));
    *is_clear = true;
    ARRAY_EACH (comparison, comparisons)
        *is_clear &= !comparison->is_gated || comparison->is_clear ||
                     slice_is(comparison->name, ALLOCATION_TRACE_NAME);
    return STATUS_OK;
}

/* Each look at the samples is a chance to be fooled, so looks grow rarer and each spends its own
 * part of the level. It leaves in the design the level for the verdict. */
static enum status run_pairs(struct contest *contest, uint64_t start_ns)
{
    const struct contest_options *options = contest->options;
    bool is_counted = contest->method == METHOD_INSTRUCTIONS;
    uint64_t next_look = is_counted ? FIRST_COUNTED_LOOK : FIRST_TIMED_LOOK;
    uint64_t pairs_min = is_counted ? FIRST_COUNTED_LOOK : TIMED_PAIRS_MIN;
    double level = LEVEL / options->contest_count, spent = 0;
    for (uint32_t looks = 0;
         contest->pair_count < (options->run_count ? options->run_count : PAIRS_MAX);) {
        uint64_t passed_ns = clock_ns(CLOCK_MONOTONIC) - start_ns;
        if (!options->run_count && passed_ns >= options->time_limit_ns &&
            contest->pair_count >= pairs_min)
            break;
        progress(options->read.diagnostics, "comparing",
                 options->run_count ? contest->pair_count : MIN(passed_ns, options->time_limit_ns),
                 options->run_count ? options->run_count : options->time_limit_ns);
        TRY(run_pair(contest));
        if (options->run_count || contest->pair_count < next_look)
            continue;
        bool is_clear;
        /* The sum of 4 / ((k + 4) (k + 5)) over all k is 1. */
        spent += contest->design.level = level * EARLY_SHARE * 4 / ((looks + 4.0) * (looks + 5.0));
        TRY(look(contest, &is_clear));
        if (is_clear || contest_gives_up_duets(contest))
            return STATUS_OK;
        looks++;
        next_look += (next_look + 2) / 3;
    }
    contest->design.level = level - spent;
    return STATUS_OK;
}

static const struct comparison *find_regression(const struct check_results *results,
                                                bool wants_process)
{
    ARRAY_EACH (check, results->checks) {
        const struct comparison *comparison = check->comparison;
        if (comparison && (wants_process ? slice_is(check->name, PROCESS_BENCHMARK) &&
                                               slice_is(check->metric, "time")
                                         : check->verdict == VERDICT_REGRESSED &&
                                               !slice_is(check->name, ALLOCATION_TRACE_NAME)))
            return comparison;
    }
    return NULL;
}

/* A file in a checkout is named as in the repository. */
static void shorten_paths(const struct contest *contest, growth_array *growth)
{
    const char *checkout = contest->workspace->checkouts[SIDE_NEW];
    ARRAY_EACH (table, *growth)
        ARRAY_EACH (function, table->functions)
            if (checkout && slice_take(&function->file, checkout))
                slice_take(&function->file, "/");
}

/* The verdict stands without its explanation, so a profile that cannot be had is only a warning. */
static enum status explain(struct contest *contest, struct arena *arena,
                           struct check_results *results)
{
    const struct contest_options *options = contest->options;
    if (results->failure_count == 0 && !options->wants_profiles)
        return STATUS_OK;
    enum status status =
        contest_profile(contest, options->wants_profiles || find_regression(results, false));
    if (status == STATUS_INPUT && !options->wants_profiles) {
        warning(options->read.diagnostics, "no function is named, for want of profiles: %s",
                failure_message());
        return STATUS_OK;
    }
    TRY(status);
    struct profiled base = {&contest->sides[SIDE_BASE].profiles.run,
                            contest->answers[SIDE_BASE].profile};
    struct profiled new = {&contest->sides[SIDE_NEW].profiles.run,
                           contest->answers[SIDE_NEW].profile};
    const struct comparison *time = find_regression(results, true);
    if (base.profile && new.profile && results->failure_count > 0)
        TRY(growth_find(arena, &base, &new, time ? time->cpu_change : NAN, &results->growth));
    if (time && !isnan(time->cpu_change) && results->growth.count > 0 &&
        !is_heap_type(results->growth.items[0].sample_type))
        note(options->read.diagnostics,
             "the new side's functions are scaled so that their total changes as CPU time did");
    shorten_paths(contest, &results->growth);
    return STATUS_OK;
}

enum status contest_hold(struct contest *contest, struct arena *arena,
                         struct check_results *results)
{
    uint32_t number = contest->workspace->contest_count++;
    for (enum side side = 0; side < SIDE_COUNT; side++)
        TRY(prepare_side(contest, side, number));
    if (contest->options->method == METHOD_INSTRUCTIONS)
        TRY(choose_counter(contest));
    TRY(launcher_renew_spawner(&contest->workspace->launcher));
    contest->rules.gate.design = &contest->design;
    TRY(ARRAY_PUSH(&contest->arena, contest->rules.baselines, &contest->sides[SIDE_BASE].run));

    uint64_t start_ns = clock_ns(CLOCK_MONOTONIC);
    TRY(contest_choose_method(contest));
    uint64_t warm_up_ns = clock_ns(CLOCK_MONOTONIC) - start_ns;
    TRY(contest->options->wants_allocations ? contest_measure_allocations(contest) : STATUS_OK);
    start_ns = clock_ns(CLOCK_MONOTONIC) - warm_up_ns;
    enum method first_method = contest->method;
    TRY(run_pairs(contest, start_ns));
    if (contest->method != first_method || contest_gives_up_duets(contest)) {
        contest_drop_samples(contest);
        TRY(run_pairs(contest, start_ns));
    }
    TRY(check_run(arena, &contest->sides[SIDE_NEW].run, &contest->rules, results));
    TRY(explain(contest, arena, results));
    results->method = method_names[contest->method];
    return headline_write(arena, results);
}

void contest_deinit(struct contest *contest)
{
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        answer_deinit(&contest->answers[side]);
        loaded_deinit(&contest->sides[side].profiles);
        run_deinit(&contest->sides[side].run);
    }
    arena_deinit(&contest->arena);
}
