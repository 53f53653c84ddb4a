#include "write/diff.h"

#include <math.h>
#include <stdio.h>

#include "write/grid.h"

enum status qualified_name(struct arena *arena, struct slice package, struct slice name,
                           bool shows_package, struct slice *text)
{
    *text = name;
    if (!shows_package || package.length == 0)
        return STATUS_OK;
    TRY(arena_format(arena, &text->data, "%.*s.%.*s", SLICE_FORMAT(package), SLICE_FORMAT(name)));
    text->length = strlen(text->data);
    return STATUS_OK;
}

static struct quantity_text format_median(const struct estimate *estimate, struct slice unit)
{
    return estimate->count > 0 ? format_measurement(estimate->median, unit)
                               : (struct quantity_text){"-"};
}

/* The farther end of the interval. Below six samples there is none. */
static struct quantity_text format_interval(const struct estimate *estimate, bool is_timed)
{
    struct quantity_text result = {""};
    double percent = 100 * estimate_reach(estimate);
    if (percent < 1000)
        snprintf(result.text, sizeof result.text, "\xc2\xb1%.0f%%", percent);
    else if (estimate->count > 0 && (is_timed || !isnan(percent)))
        snprintf(result.text, sizeof result.text, "\xc2\xb1?");
    return result;
}

static enum status describe_verdict(struct arena *arena, const struct comparison *comparison,
                                    const char **text)
{
    *text = comparison->verdict == VERDICT_UNCHANGED ? "~" : verdict_name(comparison->verdict);
    if (comparison->verdict == VERDICT_UNCHANGED && comparison_is_suspect(comparison))
        *text = "~ (suspect)";
    if (comparison->verdict == VERDICT_INCONCLUSIVE)
        TRY(arena_format(arena, text, "%s: needs %u runs", *text, comparison->samples_needed));
    if (comparison->direction == 0 && !comparison->is_judged_by_cpu &&
        fabs(comparison->change) > comparison->threshold * 1.001)
        TRY(arena_format(arena, text, "%s (within the drift of the base runs)", *text));
    if (comparison->is_judged_by_cpu)
        TRY(arena_format(arena, text, "%s (busy machine: by CPU time, %s)", *text,
                         format_change(comparison->cpu_change).text));
    return STATUS_OK;
}

static enum status add_comparison(struct grid *grid, const struct comparison *comparison,
                                  bool shows_packages)
{
    const struct estimate *base = &comparison->base, *run = &comparison->run;
    struct slice name;
    const char *verdict, *test = "";
    bool is_paired = !isnan(comparison->p);
    TRY(qualified_name(grid->arena, comparison->package, comparison->name, shows_packages, &name));
    TRY(describe_verdict(grid->arena, comparison, &verdict));
    if (is_paired && (comparison->is_timed || base->count + run->count > 2))
        TRY(arena_format(grid->arena, &test, "%s n=%u+%u", format_p(comparison->p).text,
                         base->count, run->count));
    double change = base->median == run->median ? 0 : comparison->change;
    return grid_add_row(
        grid, (const char *[]){name.data, format_median(base, comparison->unit).text,
                               format_interval(base, comparison->is_timed).text,
                               format_median(run, comparison->unit).text,
                               format_interval(run, comparison->is_timed).text,
                               is_paired ? format_change(change).text : "", test, verdict});
}

/* Over the benchmarks that are above zero on both sides. */
struct geometric_mean {
    uint32_t count;
    double base, run;
};

static struct geometric_mean geometric_mean_of(const comparison_array *comparisons,
                                               struct slice metric)
{
    struct geometric_mean mean = {0};
    ARRAY_EACH (comparison, *comparisons) {
        if (!slice_equal(comparison->metric, metric) || !(comparison->base.median > 0) ||
            !(comparison->run.median > 0) || slice_is(comparison->name, ALLOCATION_TRACE_NAME))
            continue;
        mean.count++;
        mean.base += log(comparison->base.median);
        mean.run += log(comparison->run.median);
    }
    mean.base = exp(mean.base / MAX(mean.count, 1));
    mean.run = exp(mean.run / MAX(mean.count, 1));
    return mean;
}

static enum status write_metric(struct writing *writing, struct slice metric, bool shows_packages,
                                bool is_markdown)
{
    const comparison_array *comparisons = &writing->diff->comparisons;
    struct grid grid = {.arena = writing->scratch, .alignment = "lrlrlrll"};
    struct slice unit = {0};
    TRY(grid_add_row(&grid,
                     (const char *[]){metric.data, "base", "", "new", "", "change", "", ""}));
    ARRAY_EACH (comparison, *comparisons) {
        if (!slice_equal(comparison->metric, metric))
            continue;
        unit = comparison->unit;
        TRY(add_comparison(&grid, comparison, shows_packages));
    }
    struct geometric_mean mean = geometric_mean_of(comparisons, metric);
    if (mean.count > 1 && !writing->diff->is_abridged)
        TRY(grid_add_row(&grid,
                         (const char *[]){"geomean", format_measurement(mean.base, unit).text, "",
                                          format_measurement(mean.run, unit).text, "",
                                          format_change(mean.run / mean.base - 1).text, "", ""}));
    grid_write(writing->output, &grid, is_markdown);
    return STATUS_OK;
}

static enum status write_failures(struct writing *writing, bool shows_packages, bool is_markdown)
{
    struct grid grid = {.arena = writing->scratch, .alignment = "lll"};
    TRY(grid_add_row(&grid, (const char *[]){"without a result", "", ""}));
    ARRAY_EACH (comparison, writing->diff->comparisons) {
        struct slice name;
        if (comparison->metric.length > 0)
            continue;
        TRY(qualified_name(grid.arena, comparison->package, comparison->name, shows_packages,
                           &name));
        TRY(grid_add_row(&grid, (const char *[]){name.data, verdict_name(comparison->verdict),
                                                 comparison->error.data}));
    }
    grid_write(writing->output, &grid, is_markdown);
    return STATUS_OK;
}

static enum status add_function(struct grid *grid, struct function_change function,
                                struct slice unit)
{
    const char *delta;
    double difference = (double)function.run - (double)function.base;
    TRY(arena_format(grid->arena, &delta, "%s%s", difference > 0 ? "+" : "",
                     format_quantity(difference, unit).text));
    const char *name = function.name.data;
    if (function.file.length > 0)
        TRY(arena_format(grid->arena, &name, "%s (%s:%d)", name, function.file.data,
                         function.line));
    double change = function.base ? difference / fabs((double)function.base) : NAN;
    bool is_empty = function.base == 0 && function.run == 0;
    return grid_add_row(
        grid,
        (const char *[]){format_quantity((double)function.base, unit).text,
                         format_quantity((double)function.run, unit).text, delta,
                         is_empty ? "-" : format_change(difference != 0 ? change : 0).text, name});
}

enum status functions_write(struct writing *writing, const struct profile_diff *diff,
                            uint64_t limit, bool is_markdown)
{
    struct grid grid = {.arena = writing->scratch, .alignment = "rrrrl"};
    const char *title;
    TRY(arena_format(grid.arena, &title, "flat %.*s", SLICE_FORMAT(diff->sample_type)));
    TRY(grid_add_row(&grid, (const char *[]){"base", "new", "delta", "change", title}));
    for (uint32_t i = 0; i < rows_within(diff->functions.count, limit); i++)
        TRY(add_function(&grid, diff->functions.items[i], diff->unit));
    struct function_change total = {
        .name = SLICE("(total)"), .base = diff->base_total, .run = diff->run_total};
    TRY(add_function(&grid, total, diff->unit));
    grid_write(writing->output, &grid, is_markdown);
    return STATUS_OK;
}

/* In order of first appearance. */
static enum status list_metrics(struct writing *writing, struct strings *metrics)
{
    uint32_t id;
    ARRAY_EACH (comparison, writing->diff->comparisons)
        TRY(strings_intern(writing->scratch, metrics, comparison->metric, &id));
    return STATUS_OK;
}

enum status diff_write_tables(struct writing *writing, bool is_markdown)
{
    const struct diff *diff = writing->diff;
    struct strings metrics = {0};
    TRY(list_metrics(writing, &metrics));
    bool shows_packages = false, has_failures = false;
    struct slice package = {0};
    ARRAY_EACH (comparison, diff->comparisons) {
        package = package.length ? package : comparison->package;
        shows_packages |= comparison->package.length && !slice_equal(comparison->package, package);
        has_failures |= comparison->metric.length == 0;
    }
    const char *gap = "";
    for (uint32_t id = 1; id < metrics.texts.count; id++, gap = "\n") {
        output_text(writing->output, gap);
        TRY(write_metric(writing, strings_text(&metrics, id), shows_packages, is_markdown));
    }
    if (has_failures) {
        output_text(writing->output, gap);
        TRY(write_failures(writing, shows_packages, is_markdown));
    }
    if (diff->profiles.sample_type.length == 0)
        return STATUS_OK;
    output_text(writing->output, diff->comparisons.count > 0 ? "\n" : "");
    return functions_write(writing, &diff->profiles, diff->function_limit, is_markdown);
}

enum status diff_write_text(struct writing *writing)
{
    return diff_write_tables(writing, false);
}

void functions_put_json(struct json_writer *json, const struct profile_diff *diff,
                        const char *unit_key, uint64_t limit)
{
    json_put_nonempty(json, "sample_type", diff->sample_type);
    json_put_nonempty(json, unit_key, diff->unit);
    json_open(json, "functions", '[');
    for (uint32_t i = 0; i < rows_within(diff->functions.count, limit); i++) {
        const struct function_change *function = &diff->functions.items[i];
        json_open(json, NULL, '{');
        json_put_string(json, "name", function->name);
        json_put_signed(json, "base", function->base);
        json_put_signed(json, "new", function->run);
        json_put_signed(json, "delta", function->delta);
        json_put_nonempty(json, "file", function->file);
        if (function->file.length > 0)
            json_put_signed(json, "line", function->line);
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void put_interval(struct json_writer *json, const char *key, double low, double high)
{
    if (isnan(low)) {
        json_put_null(json, key);
        return;
    }
    json_open(json, key, '[');
    json_put_double(json, NULL, low);
    json_put_double(json, NULL, high);
    json_close(json, ']');
}

void comparison_put_json(struct json_writer *json, const struct comparison *comparison)
{
    json_put_string(json, "unit", comparison->unit);
    json_put_double(json, "base", comparison->base.median);
    json_put_double(json, "new", comparison->run.median);
    json_put_double(json, "change", comparison->change);
    if (comparison->is_paired)
        put_interval(json, "change_interval", comparison->change_low, comparison->change_high);
    json_put_double(json, "p", comparison->p);
    put_interval(json, "base_interval", comparison->base.low, comparison->base.high);
    put_interval(json, "new_interval", comparison->run.low, comparison->run.high);
    json_put_unsigned(json, "base_samples", comparison->base.count);
    json_put_unsigned(json, "new_samples", comparison->run.count);
    if (comparison->samples_needed > 0)
        json_put_unsigned(json, "samples_needed", comparison->samples_needed);
    if (comparison_is_suspect(comparison))
        json_put_bool(json, "suspect", true);
    if (comparison->is_judged_by_cpu)
        json_put_text(json, "judged_by", "cpu_time");
    json_put_nonempty(json, "error", comparison->error);
}

enum status diff_write_json(struct writing *writing)
{
    const struct diff *diff = writing->diff;
    struct strings metrics = {0};
    TRY(list_metrics(writing, &metrics));
    struct json_writer json = json_begin(writing->output);
    json_open(&json, "benchmarks", '[');
    ARRAY_EACH (comparison, diff->comparisons) {
        json_open(&json, NULL, '{');
        json_put_string(&json, "name", comparison->name);
        json_put_nonempty(&json, "package", comparison->package);
        json_put_string(&json, "metric", comparison->metric);
        comparison_put_json(&json, comparison);
        json_put_text(&json, "verdict", verdict_name(comparison->verdict));
        json_close(&json, '}');
    }
    json_close(&json, ']');
    json_open(&json, "geomean_change", '{');
    for (uint32_t id = 1; id < metrics.texts.count; id++) {
        struct geometric_mean mean =
            geometric_mean_of(&diff->comparisons, strings_text(&metrics, id));
        if (mean.count == 0)
            continue;
        json_put_key(&json, strings_text(&metrics, id));
        json_put_double(&json, NULL, mean.run / mean.base - 1);
    }
    json_close(&json, '}');
    functions_put_json(&json, &diff->profiles, "unit", diff->function_limit);
    json_end(&json);
    return STATUS_OK;
}
