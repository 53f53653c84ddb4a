/* The repetitions of one process share its luck: its memory layout, its core, its neighbours. Runs
 * differ by more than their samples let on, and the medians of several runs show by how much. */
#include <math.h>

#include "analyze/compare.h"
#include "analyze/effect.h"
#include "base/median.h"

enum {
    FREEDOM_MIN = 2,
    BORROWED_FREEDOM_MAX = 8, /* from the other benchmarks of the suite */
    RUNS_TO_FIND_STRAYS = 4,
};

double_array usual_medians(const double_array *sorted, double threshold)
{
    if (sorted->count < RUNS_TO_FIND_STRAYS || sorted->items[0] <= 0)
        return *sorted;
    return without_strays(sorted, fmax(stray_reach(sorted, &(double_array){0}), log1p(threshold)));
}

/* Between the runs of one benchmark, in logarithms. */
struct luck {
    double difference, variance, freedom;
    double weight; /* of `variance` in that of `difference` */
};

static bool measure_luck(const struct pairing *pairing, const struct comparison *comparison,
                         struct luck *luck)
{
    struct benchmark key = {.package = comparison->package,
                            .name = comparison->name,
                            .metric = comparison->is_judged_by_cpu ? SLICE("cpu_time")
                                                                   : comparison->metric};
    if (!comparison->is_timed || isnan(comparison->p))
        return false;
    const double_array *base = &benchmarks_find(&pairing->base_medians, &key)->samples;
    const double_array *run = &benchmarks_find(&pairing->run_medians, &key)->samples;
    bool has_repetitions =
        base->count < comparison->base.count || run->count < comparison->run.count;
    if (!has_repetitions || base->items[0] <= 0 || run->items[0] <= 0)
        return false;
    double_array usual_base = usual_medians(base, comparison->threshold);
    double_array usual_run = usual_medians(run, comparison->threshold);
    struct moments a = log_moments(&usual_base), b = log_moments(&usual_run);
    luck->freedom = (double)a.count + b.count - 2;
    luck->variance =
        (a.variance * (a.count - 1) + b.variance * (b.count - 1)) / fmax(luck->freedom, 1);
    luck->difference = b.mean - a.mean;
    luck->weight = 1.0 / a.count + 1.0 / b.count;
    return luck->freedom > 0;
}

enum status allow_for_luck(struct arena *arena, const struct pairing *pairing,
                           comparison_array *comparisons)
{
    double_array variances = {0};
    struct luck luck;
    double suite_freedom = 0;
    ARRAY_EACH (comparison, *comparisons) {
        if (!measure_luck(pairing, comparison, &luck))
            continue;
        /* The median of such estimates falls short of the variance, by Wilson and Hilferty's cube.
         */
        TRY(ARRAY_PUSH(arena, variances, luck.variance / pow(1 - 2 / (9 * luck.freedom), 3)));
        suite_freedom += luck.freedom;
    }
    if (suite_freedom < (double)FREEDOM_MIN)
        return STATUS_OK;
    double usual = median_of(variances);
    ARRAY_EACH (comparison, *comparisons) {
        if (!measure_luck(pairing, comparison, &luck))
            continue;
        double borrowed = fmin(suite_freedom - luck.freedom, BORROWED_FREEDOM_MAX);
        double freedom = luck.freedom + borrowed;
        double variance =
            fmax(luck.variance, (luck.freedom * luck.variance + borrowed * usual) / freedom);
        double p = student_p(luck.difference / sqrt(variance * luck.weight), freedom);
        if (p <= comparison->deciding_p)
            continue;
        comparison->deciding_p = p;
        comparison->luck = sqrt(variance);
    }
    return STATUS_OK;
}
