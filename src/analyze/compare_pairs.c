/* Judges samples that were taken in pairs. What slows the machine slows both of a pair, so the
 * logarithm of their ratio is far steadier than either. */
#include <math.h>

#include "analyze/compare.h"
#include "analyze/effect.h"
#include "read/record.h"

/* Wherever its centre is, an interval that reaches this far beyond the threshold is inconclusive.
 */
#define DOUBT_MAX 0.25
/* Counts whose ratios agree this many times better than they miss a bar need no test. */
#define AGREEMENT_MIN 10

enum {
    PAIRS_MIN = 4,     /* to call a change unproven rather than inconclusive */
    PAIRS_TO_STOP = 6, /* fewer say too little of the noise */
};

/* Yields the sorted logarithms of new over base, or none where the samples make no such pairs. */
static enum status list_ratios(struct arena *arena, const struct pairing *pairing,
                               const struct comparison *comparison, struct slice metric,
                               double_array *ratios)
{
    struct benchmark key = {
        .package = comparison->package, .name = comparison->name, .metric = metric};
    const struct benchmark *base = benchmarks_find(&pairing->base, &key);
    const struct benchmark *run = benchmarks_find(&pairing->run, &key);
    *ratios = (double_array){0};
    if (!base || !run || base->samples.count != run->samples.count)
        return STATUS_OK;
    for (uint32_t i = 0; i < run->samples.count; i++) {
        if (base->samples.items[i] <= 0 || run->samples.items[i] <= 0) {
            ratios->count = 0;
            break;
        }
        TRY(ARRAY_PUSH(arena, *ratios, log(run->samples.items[i] / base->samples.items[i])));
    }
    sort_samples(ratios);
    return STATUS_OK;
}

/* Which side of the threshold a logarithm is on: 1 for worse, -1 for better, else 0. */
static int direction_of(const struct comparison *comparison, double ratio)
{
    int rise = (expm1(ratio) > comparison->threshold) - (expm1(ratio) < -comparison->threshold);
    return comparison->is_higher_better ? -rise : rise;
}

static void judge_ratios(struct comparison *comparison, const double_array *ratios, double level)
{
    struct trimmed_mean ratio = trimmed_mean_of(ratios);
    double reach = student_t(SIGNIFICANCE, fmax(ratio.freedom, 1)) * ratio.error;
    double strict_reach = student_t(level, fmax(ratio.freedom, 1)) * ratio.error;
    double spread = ratios->items[ratios->count - 1] - ratios->items[0];
    bool is_exact = !comparison->is_timed && ratios->count > 1 &&
                    direction_of(comparison, ratio.mean - spread * AGREEMENT_MIN) ==
                        direction_of(comparison, ratio.mean + spread * AGREEMENT_MIN);
    comparison->change = expm1(ratio.mean);
    comparison->change_low = expm1(ratio.mean - reach);
    comparison->change_high = expm1(ratio.mean + reach);
    comparison->p = comparison->deciding_p = student_p(ratio.mean / ratio.error, ratio.freedom);
    comparison->level = level;
    comparison->direction = direction_of(comparison, ratio.mean);
    comparison->samples_needed = 0;
    comparison->is_paired = true;

    bool is_proven = is_exact || comparison->p <= level;
    double worse = comparison->is_higher_better ? -1 : 1;
    bool is_doubtful =
        (comparison->direction > 0 && ratios->count < PAIRS_MIN) ||
        (!is_exact && worse * ratio.mean + reach > log1p(comparison->threshold + DOUBT_MAX));
    comparison->verdict = VERDICT_UNCHANGED;
    if (comparison->direction != 0 && is_proven)
        comparison->verdict = comparison->direction > 0 ? VERDICT_REGRESSED : VERDICT_IMPROVED;
    else if (is_doubtful)
        comparison->verdict = VERDICT_INCONCLUSIVE;
    bool is_surely_worse = direction_of(comparison, ratio.mean - worse * strict_reach) > 0;
    bool is_surely_not = direction_of(comparison, ratio.mean + worse * strict_reach) <= 0 &&
                         (comparison->direction == 0 || is_proven);
    comparison->is_clear =
        is_exact || (ratios->count >= PAIRS_TO_STOP && (is_surely_worse || is_surely_not));
}

/* A busy machine blurs wall time more than CPU time. So a wall time that is past the threshold, but
 * unproven, is a regression when CPU time is proven to be past it too. */
static void corroborate(struct comparison *time, const double_array *cpu_ratios, double level)
{
    if (cpu_ratios->count == 0)
        return;
    struct comparison cpu = *time;
    judge_ratios(&cpu, cpu_ratios, level);
    time->cpu_change = cpu.change;
    if (time->direction <= 0 || time->verdict == VERDICT_REGRESSED ||
        cpu.verdict != VERDICT_REGRESSED)
        return;
    time->verdict = VERDICT_REGRESSED;
    time->is_judged_by_cpu = true;
    time->deciding_p = cpu.p;
}

/* Only a threshold that names the process holds it to a time that a harness chose. */
static bool is_excused(const struct gate *gate, const struct comparison *comparison)
{
    const struct threshold *own = gate_find_threshold(gate, comparison->name, comparison->metric);
    return gate->design->is_harnessed && slice_is(comparison->name, PROCESS_BENCHMARK) &&
           slice_is(comparison->metric, "time") &&
           (!own || slice_equal(own->subject, comparison->metric));
}

enum status judge_pairs(struct arena *arena, const struct pairing *pairing, const struct gate *gate,
                        comparison_array *comparisons)
{
    uint32_t family_size = 0;
    ARRAY_EACH (comparison, *comparisons) {
        comparison->is_excused = is_excused(gate, comparison);
        family_size += comparison->is_gated && comparison->is_varying && !comparison->is_excused;
    }
    double level = gate->design->level / MAX(family_size, 1);
    ARRAY_EACH (comparison, *comparisons) {
        double_array ratios;
        TRY(list_ratios(arena, pairing, comparison, comparison->metric, &ratios));
        comparison->is_single_run = false;
        comparison->is_clear =
            !comparison->is_varying || comparison->run.count >= 2 * PAIRS_TO_STOP;
        if (ratios.count == 0 || (!comparison->is_varying && ratios.count == 1))
            continue;
        judge_ratios(comparison, &ratios, level);
        if (!slice_is(comparison->metric, "time"))
            continue;
        TRY(list_ratios(arena, pairing, comparison, SLICE("cpu_time"), &ratios));
        comparison->is_judged_by_cpu = false;
        corroborate(comparison, &ratios, level);
        if (comparison->is_excused)
            comparison->verdict = VERDICT_UNCHANGED, comparison->is_clear = true;
    }
    return STATUS_OK;
}
