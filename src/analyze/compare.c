#include "analyze/compare.h"

#include <math.h>

#include "analyze/effect.h"
#include "base/median.h"

/* Counts that lie this many times their range apart need no more samples. */
#define RANGES_APART 4
/* Wall time over CPU time, for a benchmark that keeps one processor busy. */
#define CPU_BOUND_MIN 0.9
#define CPU_BOUND_MAX 1.25

struct comparer {
    struct arena *arena;
    const struct gate *gate;
    struct pairing pairing;
    comparison_array *comparisons;
};

static void choose_rule(const struct comparer *comparer, struct comparison *comparison)
{
    enum allocation_metric metric;
    bool is_allocation = allocation_metric_find(comparison->metric, &metric);
    comparison->is_timed = slice_is(comparison->unit, "ns") || comparison->is_higher_better;
    const struct gate *gate = comparer->gate;
    const struct threshold *own = gate_find_threshold(gate, comparison->name, comparison->metric);
    comparison->is_gated = own || is_allocation || slice_is(comparison->metric, "time");
    comparison->threshold = own                     ? own->fraction
                            : !comparison->is_timed ? COUNTED_THRESHOLD
                            : gate->design          ? PAIRED_THRESHOLD
                                                    : TIMED_THRESHOLD;
}

static double relative_change(double base, double run)
{
    return base == 0 ? NAN : (run - base) / fabs(base);
}

/* A change must clear every usual baseline, so their drift widens the bar. */
static void measure_direction(const struct comparer *comparer, struct comparison *comparison,
                              const struct benchmark *run)
{
    double_array medians = usual_medians(
        &benchmarks_find(&comparer->pairing.base_medians, run)->samples, comparison->threshold);
    double lowest = medians.items[0], highest = medians.items[medians.count - 1];
    double value = comparison->run.median;
    double upper = highest + fabs(highest) * comparison->threshold;
    double lower = lowest - fabs(lowest) * comparison->threshold;
    int rise = value > upper ? 1 : value < lower ? -1 : 0;
    bool is_flipped = comparison->is_higher_better;
    comparison->direction = is_flipped ? -rise : rise;
    comparison->limit = is_flipped ? lower : upper;
    comparison->drift =
        fabs(relative_change(comparison->base.median, is_flipped ? lowest : highest));
}

static double range_of(const double_array *sorted)
{
    return sorted->items[sorted->count - 1] - sorted->items[0];
}

/* Counts that depend on the machine's state, so that no two runs agree, however few were made. */
static bool is_noisy_count(struct slice metric)
{
    static const char *const words[] = {"peak_memory",      "cycles",      "-misses",
                                        "cache-references", "page-faults", "cpu-migrations",
                                        "context-switches"};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (slice_contains(metric, words[i]))
            return true;
    return false;
}

/* Ranks assume nothing, but a stray sample costs them the same however large the change is. */
static enum status test_samples(const struct comparer *comparer, const struct benchmark *base,
                                const struct benchmark *run, struct comparison *comparison)
{
    const struct pairing *pairing = &comparer->pairing;
    double range = MAX(range_of(&base->samples), range_of(&run->samples));
    bool is_far = fabs(comparison->run.median - comparison->base.median) > RANGES_APART * range;
    comparison->is_varying =
        comparison->is_timed || is_noisy_count(comparison->metric) || (range > 0 && !is_far);
    comparison->is_single_run = benchmarks_find(&pairing->base_medians, run)->samples.count == 1 &&
                                benchmarks_find(&pairing->run_medians, run)->samples.count == 1;
    TRY(mann_whitney(&base->samples, &run->samples, &comparison->p));
    comparison->deciding_p = comparison->p;
    if (comparison->direction != 0)
        comparison->deciding_p =
            fmin(comparison->p, excess_p(&base->samples, &run->samples, comparison->threshold));
    return STATUS_OK;
}

/* Either series may be null. */
static enum status measure(const struct comparer *comparer, const struct benchmark *base,
                           const struct benchmark *run, struct comparison *comparison)
{
    static const double_array none;
    const struct benchmark *series = run ? run : base;
    *comparison = (struct comparison){.package = series->package,
                                      .name = series->name,
                                      .metric = series->metric,
                                      .unit = series->unit,
                                      .error = series->error,
                                      .is_higher_better = series->is_higher_better,
                                      .base = estimate_median(base ? &base->samples : &none),
                                      .run = estimate_median(run ? &run->samples : &none),
                                      .verdict = VERDICT_UNCHANGED};
    comparison->change = relative_change(comparison->base.median, comparison->run.median);
    comparison->p = comparison->limit = comparison->drift = comparison->cpu_change = NAN;
    comparison->deciding_p = comparison->level = comparison->luck = NAN;
    comparison->change_low = comparison->change_high = NAN;
    choose_rule(comparer, comparison);
    comparison->is_gated |= series->samples.count == 0;
    if (!run || !base || series->samples.count == 0) {
        comparison->verdict = !run                     ? VERDICT_REMOVED
                              : run->samples.count > 0 ? VERDICT_ADDED
                                                       : VERDICT_FAILED;
        return STATUS_OK;
    }
    measure_direction(comparer, comparison, run);
    return test_samples(comparer, base, run, comparison);
}

static enum status add_comparison(struct comparer *comparer, const struct benchmark *base,
                                  const struct benchmark *run)
{
    struct comparison comparison;
    if (gate_skips(comparer->gate, (run ? run : base)->name))
        return STATUS_OK;
    TRY(measure(comparer, base, run, &comparison));
    return ARRAY_PUSH(comparer->arena, *comparer->comparisons, comparison);
}

/* A benchmark that failed is named once, as failed. One that had failed in the baseline has nothing
 * to lose, unless it is gone. What the newest baseline lacks too was removed before. */
static bool is_removed(const struct pairing *pairing, const struct benchmark *base)
{
    struct benchmark key = {.package = base->package, .name = base->name};
    if (!benchmarks_find(&pairing->newest, base))
        return false;
    if (base->samples.count == 0)
        return !benchmarks_find(&pairing->run_names, &key);
    return !benchmarks_find(&pairing->run, base) && !benchmarks_find(&pairing->run, &key);
}

/* How much of a benchmark's wall time was not its own CPU time, on each side. */
struct waiting {
    const struct benchmark *base_cpu, *run_cpu;
    bool has_moved;
    bool is_steady; /* every sample waited about as long */
};

static bool is_cpu_bound(const double_array *wall, double cpu)
{
    return wall->items[0] <= cpu * CPU_BOUND_MAX && median_of_sorted(*wall) >= cpu * CPU_BOUND_MIN;
}

/* False when CPU time cannot stand for wall time: the benchmark sleeps, does I/O or has threads. */
static bool measure_waiting(const struct pairing *pairing, const struct comparison *time,
                            struct waiting *waiting)
{
    struct benchmark key = {.package = time->package, .name = time->name, .metric = time->metric};
    if (!slice_is(time->metric, "time") || isnan(time->p) ||
        slice_contains(time->name, "/manual_time"))
        return false;
    const double_array *base = &benchmarks_find(&pairing->base, &key)->samples;
    const double_array *run = &benchmarks_find(&pairing->run, &key)->samples;
    key.metric = SLICE("cpu_time");
    if (!(waiting->base_cpu = benchmarks_find(&pairing->base, &key)) ||
        !(waiting->run_cpu = benchmarks_find(&pairing->run, &key)))
        return false;
    double base_cpu = median_of_sorted(waiting->base_cpu->samples);
    double run_cpu = median_of_sorted(waiting->run_cpu->samples);
    if (base_cpu <= 0 || run_cpu <= 0)
        return false;
    double base_ratio = time->base.median / base_cpu, run_ratio = time->run.median / run_cpu;
    bool is_run_slowed = run_ratio > base_ratio;
    const double_array *slowed = is_run_slowed ? run : base;
    double spread =
        slowed->items[slowed->count - 1 - slowed->count / 4] - slowed->items[slowed->count / 4];
    double added_wait = fabs(run_ratio - base_ratio) * (is_run_slowed ? run_cpu : base_cpu);
    waiting->has_moved =
        MAX(base_ratio, run_ratio) > MIN(base_ratio, run_ratio) * (1 + time->threshold / 4);
    waiting->is_steady = slowed->count >= 4 && spread < added_wait / 4;
    return MIN(base_ratio, run_ratio) >= CPU_BOUND_MIN &&
           (is_cpu_bound(base, base_cpu) || is_cpu_bound(run, run_cpu));
}

static enum status judge_by_cpu(const struct comparer *comparer, struct comparison *time,
                                const struct waiting *waiting)
{
    struct comparison cpu;
    TRY(measure(comparer, waiting->base_cpu, waiting->run_cpu, &cpu));
    cpu.threshold = time->threshold;
    measure_direction(comparer, &cpu, waiting->run_cpu);
    TRY(test_samples(comparer, waiting->base_cpu, waiting->run_cpu, &cpu));
    /* hyperfine gives only a mean, which can clear a benchmark but cannot convict one. */
    bool has_samples = cpu.base.count >= time->base.count && cpu.run.count >= time->run.count;
    if ((cpu.direction == 0 && time->direction == 0) || (cpu.direction != 0 && !has_samples))
        return STATUS_OK;
    time->is_judged_by_cpu = true;
    time->cpu_change = cpu.change;
    time->direction = cpu.direction;
    time->deciding_p = cpu.deciding_p;
    return STATUS_OK;
}

/* A busy machine delays samples unevenly, or delays other benchmarks too. One benchmark that alone
 * waits longer, and steadily, has gained a sleep or a lock: its wall time stands. */
static enum status allow_for_load(const struct comparer *comparer)
{
    uint32_t calm_count = 0, unsteady_count = 0, moved_count = 0;
    struct waiting waiting;
    ARRAY_EACH (time, *comparer->comparisons) {
        if (!measure_waiting(&comparer->pairing, time, &waiting))
            continue;
        calm_count += !waiting.has_moved;
        moved_count += waiting.has_moved;
        unsteady_count += waiting.has_moved && !waiting.is_steady;
    }
    bool is_calm = calm_count >= moved_count && unsteady_count <= calm_count / 4;
    ARRAY_EACH (time, *comparer->comparisons)
        if (measure_waiting(&comparer->pairing, time, &waiting) && waiting.has_moved &&
            !(is_calm && waiting.is_steady))
            TRY(judge_by_cpu(comparer, time, &waiting));
    return STATUS_OK;
}

static void judge(struct comparison *comparison, double level)
{
    double reachable = lowest_p(comparison->base.count, comparison->run.count);
    comparison->level = comparison->is_varying ? level : 1;
    if (comparison->direction == 0)
        return;
    if (comparison->deciding_p <= comparison->level && reachable <= comparison->level) {
        comparison->verdict = comparison->direction > 0 ? VERDICT_REGRESSED : VERDICT_IMPROVED;
    } else if (reachable > comparison->level) {
        comparison->verdict = VERDICT_INCONCLUSIVE;
        comparison->samples_needed = samples_to_reach(comparison->level);
    }
}

/* What is only shown is corrected apart, so that it cannot weaken the gate. */
static enum status judge_family(struct comparer *comparer, bool is_gated)
{
    double_array p_values = {0};
    ARRAY_EACH (comparison, *comparer->comparisons)
        if (comparison->is_gated == is_gated && comparison->is_varying && !isnan(comparison->p))
            TRY(ARRAY_PUSH(comparer->arena, p_values, comparison->deciding_p));
    double level = holm_level(&p_values);
    ARRAY_EACH (comparison, *comparer->comparisons)
        if (comparison->is_gated == is_gated && !isnan(comparison->p))
            judge(comparison, level);
    return STATUS_OK;
}

enum status compare_runs(struct arena *arena, const run_array *baselines, const struct run *run,
                         const struct gate *gate, comparison_array *comparisons)
{
    struct comparer comparer = {.arena = arena, .gate = gate, .comparisons = comparisons};
    struct pairing *pairing = &comparer.pairing;
    TRY(pairing_build(pairing, arena, baselines, run));
    struct benchmarks *tables[] = {&pairing->base, &pairing->base_medians, &pairing->run,
                                   &pairing->run_medians};
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        ARRAY_EACH (series, tables[i]->series)
            sort_samples(&series->samples);
    ARRAY_EACH (series, pairing->run.series)
        TRY(add_comparison(&comparer, benchmarks_find(&pairing->base, series), series));
    ARRAY_EACH (series, pairing->base.series)
        if (is_removed(pairing, series))
            TRY(add_comparison(&comparer, series, NULL));
    if (!gate->design) {
        TRY(allow_for_load(&comparer));
        TRY(allow_for_luck(arena, pairing, comparisons));
    }
    TRY(judge_family(&comparer, true));
    TRY(judge_family(&comparer, false));
    if (!gate->design) {
        note_sides(baselines, run, gate, comparisons);
        return STATUS_OK;
    }
    TRY(pairing_build(pairing, arena, baselines, run));
    return judge_pairs(arena, pairing, gate, comparisons);
}
