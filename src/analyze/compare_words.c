/* Comparisons in words. */
#include <math.h>
#include <stdio.h>

#include "analyze/compare.h"
#include "io/output.h"

const char *verdict_name(enum verdict verdict)
{
    static const char *const names[] = {"passed",   "failed",       "unchanged", "regressed",
                                        "improved", "inconclusive", "added",     "removed"};
    return names[verdict];
}

double comparison_severity(const struct comparison *comparison)
{
    if (isnan(comparison->change))
        return comparison->direction > 0 || comparison->run.count == 0 ? INFINITY : 0;
    return comparison->is_higher_better ? -comparison->change : comparison->change;
}

struct quantity_text format_change(double fraction)
{
    struct quantity_text result = {"from 0"};
    if (!isnan(fraction))
        snprintf(result.text, sizeof result.text, fabs(fraction) < 1e9 ? "%+.1f%%" : "%+.2g%%",
                 fraction * 100);
    return result;
}

struct quantity_text format_p(double p)
{
    struct quantity_text result = {"p<0.001"};
    if (p >= 0.001)
        snprintf(result.text, sizeof result.text, "p=%.3f", p);
    return result;
}

struct quantity_text format_measurement(double value, struct slice unit)
{
    bool is_rate = slice_ends_with(unit, "/s");
    const char *prefix = "";
    if (is_rate && !slice_is(unit, "bytes/s"))
        for (const char *next = "k\0M\0G\0T\0"; *next && fabs(value) >= 1000; next += 2)
            value /= 1000, prefix = next;
    struct quantity_text result =
        format_quantity(value, slice_is(unit, "bytes/s") ? SLICE("bytes") : unit);
    size_t length = strlen(result.text);
    snprintf(result.text + length, sizeof result.text - length, "%s%s", prefix,
             is_rate ? "/s" : "");
    return result;
}

static void put_measurements(struct output *text, const struct comparison *comparison)
{
    const struct estimate *base = &comparison->base, *run = &comparison->run;
    output_format(text, "%s -> %s", format_measurement(base->median, comparison->unit).text,
                  format_measurement(run->median, comparison->unit).text);
    if (base->median == run->median)
        return;
    output_format(text, " (%s", format_change(comparison->change).text);
    if (!isnan(comparison->change_low))
        output_format(text, ", 95%% interval %s to %s", format_change(comparison->change_low).text,
                      format_change(comparison->change_high).text);
    if (comparison->is_varying)
        output_format(text, ", %s, n=%u+%u", format_p(comparison->p).text, base->count, run->count);
    output_char(text, ')');
}

static void put_reason(struct output *text, const struct comparison *comparison)
{
    if (comparison->is_judged_by_cpu)
        output_format(text, "; the machine was busy, so judged by CPU time (%s, %s)",
                      format_change(comparison->cpu_change).text,
                      format_p(comparison->deciding_p).text);
    output_format(text, ", %s the threshold of %g%%", comparison->direction ? "past" : "within",
                  comparison->threshold * 100);
    if (comparison->drift >= 0.0005)
        output_format(text, ", widened by %.1f%% of drift between the baselines",
                      comparison->drift * 100);
    if (comparison->is_excused)
        output_text(text, ", and not gated, since the harness decides how long it runs");
    else if (comparison->verdict == VERDICT_INCONCLUSIVE && comparison->is_paired)
        output_text(text, ", but too uncertain to judge: give more --max-time or --runs");
    else if (comparison->verdict == VERDICT_INCONCLUSIVE)
        output_format(text,
                      ", with too few samples to judge: at least %u runs are needed on each side",
                      comparison->samples_needed);
    else if (comparison->verdict == VERDICT_UNCHANGED && comparison->direction != 0 &&
             !isnan(comparison->luck))
        output_format(text, ", but not significant, as whole runs differ by %.1f%%",
                      comparison->luck * 100);
    else if (comparison->verdict == VERDICT_UNCHANGED && comparison->direction != 0)
        output_format(text, ", but not significant (p must be %.2g or less)", comparison->level);
}

static void put_caution(struct output *text, const struct comparison *comparison)
{
    double reach = fmax(estimate_reach(&comparison->base), estimate_reach(&comparison->run));
    if (comparison->direction <= 0 || !comparison->is_timed || comparison->is_paired)
        return;
    if (comparison->verdict == VERDICT_REGRESSED && comparison->p > comparison->level &&
        !comparison->is_judged_by_cpu)
        output_format(text, "; by its size, with stray samples set aside, %s",
                      format_p(comparison->deciding_p).text);
    if (comparison->verdict == VERDICT_REGRESSED && !comparison->is_judged_by_cpu &&
        reach > fabs(comparison->change) / 3)
        output_format(text, "; a median is uncertain by %.0f%%, so the machine may have been busy",
                      reach * 100);
    if (comparison->verdict != VERDICT_UNCHANGED && comparison->is_single_run)
        output_text(
            text,
            "; with one run on each side it may be the machine, which `profctl compare` can tell");
}

enum status comparison_explain(struct arena *arena, const struct comparison *comparison,
                               const char **text)
{
    struct output words;
    output_init_memory(&words, arena);
    if (comparison->verdict == VERDICT_FAILED) {
        output_slice(&words, comparison->error);
    } else if (comparison->verdict == VERDICT_ADDED) {
        output_format(&words, "%s, with no baseline",
                      format_measurement(comparison->run.median, comparison->unit).text);
    } else if (comparison->verdict == VERDICT_REMOVED) {
        output_text(&words, "in the baseline, but missing from this run");
    } else {
        put_measurements(&words, comparison);
        put_reason(&words, comparison);
        put_caution(&words, comparison);
    }
    struct slice contents;
    TRY(output_contents(&words, &contents));
    *text = contents.data;
    return STATUS_OK;
}
