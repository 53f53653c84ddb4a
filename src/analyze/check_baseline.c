/* The part of a check that needs a baseline. */
#include <math.h>

#include "analyze/check.h"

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

/* Whether anything gated, or with `threshold` anything that it names, is on both sides. */
static bool was_compared(const comparison_array *comparisons, const struct threshold *threshold)
{
    ARRAY_EACH (comparison, *comparisons)
        if (comparison->is_gated && !isnan(comparison->p) &&
            (!threshold || threshold_fit(threshold, comparison->name, comparison->metric)))
            return true;
    return false;
}

/* Whether the run has something to gate, and the baseline nothing at all. */
static bool is_all_added(const comparison_array *comparisons)
{
    bool is_gated = false;
    ARRAY_EACH (comparison, *comparisons) {
        if (comparison->base.count > 0)
            return false;
        is_gated |= comparison->is_gated && comparison->verdict == VERDICT_ADDED;
    }
    return is_gated;
}

static enum status require_evidence(struct arena *arena, const struct check_rules *rules,
                                    const comparison_array *comparisons,
                                    struct check_results *results)
{
    struct check check = {.name = SLICE("baseline"), .verdict = VERDICT_FAILED};
    if (!was_compared(comparisons, NULL)) {
        bool is_first = is_all_added(comparisons);
        check.metric = SLICE("comparisons");
        check.message = is_first
                            ? "the baseline holds no results; --allow-empty-baseline lets this pass"
                            : "the run and the baseline have no gated metric in common; time and "
                              "allocations are gated, and --threshold METRIC=PCT gates another";
        return is_first && rules->allows_empty_baseline ? STATUS_OK
                                                        : check_add(arena, results, check);
    }
    ARRAY_EACH (threshold, rules->gate.thresholds) {
        check.metric = threshold->subject;
        check.message = "a threshold names this metric, but no benchmark has it on both sides";
        if (threshold->is_named && !was_compared(comparisons, threshold))
            TRY(check_add(arena, results, check));
    }
    return STATUS_OK;
}

enum status check_against_baselines(struct arena *arena, const struct run *run,
                                    const struct check_rules *rules, struct check_results *results)
{
    comparison_array comparisons = {0};
    TRY(compare_runs(arena, &rules->baselines, run, &rules->gate, &comparisons));
    ARRAY_EACH (comparison, comparisons)
        if (comparison->is_gated && comparison->verdict != VERDICT_FAILED)
            TRY(add_comparison(arena, rules, comparison, results));
    return require_evidence(arena, rules, &comparisons, results);
}
