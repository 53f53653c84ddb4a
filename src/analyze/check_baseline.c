/* The part of a check that needs a baseline. */
#include <math.h>

#include "analyze/check.h"

enum {
    GROWTH_ROWS = 5
};

static enum status add_comparison(struct arena *arena, const struct check_rules *rules,
                                  const struct comparison *comparison,
                                  struct check_results *results)
{
    struct check check = {.name = comparison->name,
                          .package = comparison->package,
                          .metric = comparison->metric,
                          .has_value = !isnan(comparison->run.median),
                          .has_limit = !isnan(comparison->limit),
                          .value = number_from_real(comparison->run.median),
                          .limit = number_from_real(comparison->limit),
                          .verdict = comparison->verdict,
                          .comparison = comparison};
    TRY(comparison_explain(arena, comparison, &check.message));
    /* However few the samples, a benchmark that got faster is no reason to fail. */
    if (check.verdict == VERDICT_INCONCLUSIVE && comparison->direction < 0)
        check.verdict = VERDICT_UNCHANGED;
    bool is_doubtful = check.verdict == VERDICT_INCONCLUSIVE && !rules->allows_inconclusive;
    bool is_missing = check.verdict == VERDICT_REMOVED && !rules->allows_missing;
    check.is_failure = check.verdict == VERDICT_REGRESSED || is_doubtful || is_missing;
    if (is_doubtful || is_missing)
        TRY(arena_format(arena, &check.message, "%s; %s lets this pass", check.message,
                         is_missing ? "--allow-missing" : "--allow-inconclusive"));
    return check_add(arena, results, check);
}

/* With an empty `metric`, whether anything gated was compared. */
static bool was_compared(const comparison_array *comparisons, struct slice metric)
{
    ARRAY_EACH (comparison, *comparisons)
        if (comparison->is_gated && !isnan(comparison->p) &&
            (metric.length == 0 || slice_equal(comparison->metric, metric)))
            return true;
    return false;
}

static enum status require_evidence(struct arena *arena, const struct check_rules *rules,
                                    const comparison_array *comparisons,
                                    struct check_results *results)
{
    struct check check = {.name = SLICE("baseline"), .verdict = VERDICT_FAILED};
    if (!was_compared(comparisons, SLICE(""))) {
        check.metric = SLICE("comparisons");
        check.message = "the run and the baseline have no gated metric in common; time and "
                        "allocations are gated, and --threshold METRIC=PCT gates another";
        return check_add(arena, results, check);
    }
    ARRAY_EACH (threshold, rules->thresholds) {
        check.metric = threshold->metric;
        check.message = "a threshold names this metric, but no benchmark has it on both sides";
        if (threshold->is_named && !was_compared(comparisons, threshold->metric))
            TRY(check_add(arena, results, check));
    }
    return STATUS_OK;
}

enum status check_against_baselines(struct arena *arena, const struct run *run,
                                    const struct check_rules *rules, struct check_results *results)
{
    comparison_array comparisons = {0};
    TRY(compare_runs(arena, &rules->baselines, run, &rules->thresholds, &comparisons));
    ARRAY_EACH (comparison, comparisons)
        if (comparison->is_gated && comparison->verdict != VERDICT_FAILED)
            TRY(add_comparison(arena, rules, comparison, results));
    return require_evidence(arena, rules, &comparisons, results);
}

static double count_profiles(const struct run *whole, struct slice sample_type)
{
    uint32_t count = 0, position;
    ARRAY_EACH (source, whole->sources)
        if ((*source)->profile &&
            profile_find_sample_type((*source)->profile, sample_type, &position))
            count += MAX((*source)->summed_count, 1);
    return MAX(count, 1);
}

static enum status add_growth(struct arena *arena, const struct profiled *base,
                              const struct profiled *run, struct slice sample_type,
                              struct check_results *results)
{
    uint32_t position;
    if (!profile_find_sample_type(base->profile, sample_type, &position) ||
        !profile_find_sample_type(run->profile, sample_type, &position))
        return STATUS_OK;
    /* A store holds many runs of the baseline: their mean is what compares. */
    double base_run_count =
        count_profiles(base->whole, sample_type) / count_profiles(run->whole, sample_type);
    struct naming_options naming = {
        .splits_inlines = profiles_count_apart(base->profile, run->profile, sample_type)};
    struct profile_diff diff;
    TRY(profile_diff_build(&diff, arena, base->profile, run->profile, sample_type, naming,
                           base_run_count));
    uint32_t kept = 0;
    ARRAY_EACH (function, diff.functions)
        if (function->delta > 0 && kept < GROWTH_ROWS)
            diff.functions.items[kept++] = *function;
    diff.functions.count = kept;
    return kept > 0 ? ARRAY_PUSH(arena, results->growth, diff) : STATUS_OK;
}

enum status check_find_growth(struct arena *arena, const struct profiled *base,
                              const struct profiled *run, struct check_results *results)
{
    struct slice main_type;
    if (!find_common_sample_type(base->profile, run->profile, &main_type))
        return STATUS_OK;
    if (!is_heap_type(main_type))
        TRY(add_growth(arena, base, run, main_type, results));
    TRY(add_growth(arena, base, run, SLICE("alloc_space"), results));
    return add_growth(arena, base, run, SLICE("alloc_objects"), results);
}
