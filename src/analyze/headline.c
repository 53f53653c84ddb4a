#include "analyze/headline.h"

#include <math.h>

#include "io/output.h"
#include "read/record.h"

static int rank_of(const struct check *check)
{
    const struct comparison *comparison = check->comparison;
    if (check->is_failure)
        return check->verdict == VERDICT_REGRESSED ? 5 : 4;
    if (check_standing(check) == STANDING_SUSPECT)
        return 3;
    if (!comparison || comparison->is_excused || isnan(comparison->p))
        return -1;
    return check->verdict == VERDICT_IMPROVED ? 2 : !slice_is(check->name, ALLOCATION_TRACE_NAME);
}

static double weight_of(const struct check *check)
{
    double severity = check->comparison ? comparison_severity(check->comparison) : 0;
    return check->verdict == VERDICT_IMPROVED ? -severity : severity;
}

static bool outranks(const struct check *a, const struct check *b)
{
    return rank_of(a) != rank_of(b) ? rank_of(a) > rank_of(b) : weight_of(a) > weight_of(b);
}

/* There is always a check: without a comparison, one that says so. */
static const struct check *find_lead(const struct check_results *results)
{
    const struct check *lead = results->checks.items;
    for (uint32_t i = 1; i < results->checks.count; i++)
        lead = outranks(&results->checks.items[i], lead) ? &results->checks.items[i] : lead;
    return lead;
}

bool results_outrank(const struct check_results *a, const struct check_results *b)
{
    return outranks(find_lead(a), find_lead(b));
}

static void put_change(struct output *text, const struct check *check, const char *method)
{
    const struct comparison *comparison = check->comparison;
    bool is_whole =
        slice_is(check->name, PROCESS_BENCHMARK) || slice_is(check->name, ALLOCATION_TRACE_NAME);
    bool is_up = comparison->run.median > comparison->base.median;
    is_up = isnan(comparison->change) ? is_up : comparison->change >= 0;
    output_slice(text, is_whole ? SLICE("the new side") : check->name);
    if (slice_is(check->metric, "time")) {
        output_format(text, " is %.1f%% %s", fabs(comparison->change) * 100,
                      is_up ? "slower" : "faster");
    } else {
        if (isnan(comparison->change))
            output_format(text, " goes from 0 to %s ",
                          format_measurement(comparison->run.median, comparison->unit).text);
        else
            output_format(text, " has %.1f%% %s ", fabs(comparison->change) * 100,
                          is_up ? "more" : "fewer");
        output_slice(text, check->metric);
    }
    output_text(text, " (");
    if (!isnan(comparison->change_low))
        output_format(text, "95%% interval %s to %s; ", format_change(comparison->change_low).text,
                      format_change(comparison->change_high).text);
    output_format(text, "%u %s%s", comparison->run.count,
                  !comparison->is_timed         ? "counted pair"
                  : strcmp(method, "duet") == 0 ? "duet"
                                                : "interleaved pair",
                  comparison->run.count == 1 ? ")" : "s)");
}

static void put_place(struct output *text, const struct check_results *results,
                      const struct comparison *lead)
{
    enum allocation_metric metric;
    if (slice_is(lead->metric, "time") && lead->cpu_change < lead->change / 4) {
        output_format(text, ", mostly by waiting, since CPU time changed by %s",
                      format_change(lead->cpu_change).text);
        return;
    }
    ARRAY_EACH (growth, results->growth) {
        const struct function_change *function = growth->functions.items;
        if (is_heap_type(growth->sample_type) != allocation_metric_find(lead->metric, &metric))
            continue;
        output_text(text, ", most of all in ");
        output_slice(text, function->name);
        if (function->file.length > 0) {
            output_text(text, " at ");
            output_slice(text, function->file);
            output_format(text, ":%d", function->line);
        }
        return;
    }
    output_text(text, ", and no function stands out");
}

enum status headline_write(struct arena *arena, struct check_results *results)
{
    const struct check *lead = find_lead(results);
    const struct comparison *comparison = lead->comparison;
    struct output text;
    output_init_memory(&text, arena);
    if (!comparison || isnan(comparison->p)) {
        output_text(&text, lead->is_failure ? "Failed: " : "Passed: ");
        output_slice(&text, lead->name);
        output_text(&text, ": ");
        output_text(&text, lead->message);
    } else {
        output_text(&text, lead->verdict == VERDICT_REGRESSED      ? "Regressed: "
                           : lead->verdict == VERDICT_IMPROVED     ? "Improved: "
                           : lead->verdict == VERDICT_INCONCLUSIVE ? "Inconclusive: "
                           : comparison_is_suspect(comparison)     ? "Suspect: "
                                                                   : "Unchanged: ");
        put_change(&text, lead, results->method);
        if (lead->verdict == VERDICT_REGRESSED)
            put_place(&text, results, comparison);
        else if (comparison->direction == 0 && lead->verdict == VERDICT_INCONCLUSIVE)
            output_text(&text, ", which may hide a regression; give more --max-time or --runs");
        else if (comparison->direction != 0 && lead->verdict != VERDICT_IMPROVED)
            output_text(&text, ", which may be noise; more --max-time or --runs would tell");
        else if (lead->verdict == VERDICT_UNCHANGED)
            output_format(&text, ", within the threshold of %g%%%s", comparison->threshold * 100,
                          comparison->change_high > comparison->threshold
                              ? ", though the interval reaches past it"
                              : "");
    }
    output_char(&text, '.');
    struct slice contents;
    TRY(output_contents(&text, &contents));
    results->headline = contents.data;
    return STATUS_OK;
}
