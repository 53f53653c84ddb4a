#include <math.h>

#include "analyze/compare.h"
#include "cli/db.h"
#include "cli/db_page.h"
#include "cli/query.h"

static enum status add_levels(struct grid *grid, double before, double after, struct slice unit)
{
    TRY(grid_add(grid, slice_of(format_measurement(before, unit).text)));
    return grid_add(grid, slice_of(format_measurement(after, unit).text));
}

static enum status add_change(struct grid *grid, struct output *cell, const struct change *change)
{
    const struct benchmark *series = &change->trend->series;
    double fraction = step_change(change->step);
    TRY(grid_add(grid, slice_of(change->is_worse ? "  regressed" : "  improved")));
    if (isfinite(fraction))
        output_format(cell, fabs(fraction) < 0.001 ? "%+.2g%%" : "%+.1f%%", 100 * fraction);
    TRY(grid_take(grid, cell));
    TRY(add_levels(grid, change->step->before, change->step->after, series->unit));
    output_format(cell, "%s%s", series->package.data, series->package.length > 0 ? " " : "");
    output_format(cell, "%s: %s", series->name.data, series->metric.data);
    TRY(grid_take(grid, cell));
    ARRAY_EACH (function, change->growth.functions) {
        TRY(grid_add(grid, SLICE("")));
        TRY(grid_add(grid, SLICE("")));
        TRY(add_levels(grid, (double)function->base, (double)function->run, change->growth.unit));
        output_format(cell, "  %.*s: %s", SLICE_FORMAT(function->name),
                      change->growth.sample_type.data);
        if (function->file.length > 0)
            output_format(cell, " at %s:%d", function->file.data, function->line);
        TRY(grid_take(grid, cell));
    }
    return STATUS_OK;
}

static void put_run(struct output *output, const char *word, const struct entry *run)
{
    output_format(output, "%s %s%s", word, time_to_second(run->time_ns).text,
                  run->labels.count > 0 ? "  " : "");
    labels_write_text(output, &run->labels);
    output_char(output, '\n');
}

/* The changes between the same two runs go under one heading. */
static enum status put_text(struct invocation *invocation, const struct trends *trends,
                            const change_array *changes)
{
    struct output *output = invocation->output, cell;
    output_init_memory(&cell, &invocation->arena);
    for (const struct change *first = changes->items, *change = first;
         change && first < changes->items + changes->count; first = change) {
        struct grid grid = {&invocation->arena, "lrrrl"};
        TRY(grid_add_row(&grid, (const char *const[]){"", "change", "before", "after", "name"}));
        for (; change < changes->items + changes->count && change->after_run == first->after_run &&
               change->before_run == first->before_run;
             change++)
            TRY(add_change(&grid, &cell, change));
        put_run(output, "at   ", trends_run(trends, first->after_run));
        put_run(output, "since", trends_run(trends, first->before_run));
        grid_write(output, &grid, false);
        output_char(output, '\n');
    }
    uint32_t count = 0;
    ARRAY_EACH (trend, trends->all)
        count += (*trend)->points.count > 0 && !trend_is_failures(*trend);
    output_format(output, "%u change%s in %u measurement%s over %u run%s\n", changes->count,
                  plural(changes->count), count, plural(count), trends->runs.count,
                  plural(trends->runs.count));
    return STATUS_OK;
}

static void put_side(struct json_writer *json, const char *key, const struct entry *run,
                     double level)
{
    json_open(json, key, '{');
    entry_write_json_run(json, run);
    json_put_double(json, "level", level);
    json_close(json, '}');
}

static void put_json(struct output *output, const struct trends *trends,
                     const change_array *changes)
{
    struct json_writer json = json_begin(output);
    json_put_unsigned(&json, "runs", trends->runs.count);
    json_open(&json, "changes", '[');
    ARRAY_EACH (change, *changes) {
        json_open(&json, NULL, '{');
        series_write_json(&json, &change->trend->series);
        json_put_double(&json, "change", step_change(change->step));
        put_side(&json, "before", trends_run(trends, change->before_run), change->step->before);
        put_side(&json, "after", trends_run(trends, change->after_run), change->step->after);
        change_write_json_cause(&json, change);
        json_close(&json, '}');
    }
    json_close(&json, ']');
    json_end(&json);
}

static enum status show(struct invocation *invocation, struct store *store, struct damage *damage)
{
    struct trends trends = {store};
    change_array changes;
    TRY(changes_load(invocation, damage, UINT32_MAX, &trends, &changes));
    uint32_t longest = 0;
    ARRAY_EACH (trend, trends.all)
        longest = MAX(longest, (*trend)->points.count);
    if (longest > 0 && longest < STEP_LEAST_RUNS)
        note(invocation->diagnostics,
             "%s: a step takes %d runs of a benchmark, and none has as many", store->path,
             STEP_LEAST_RUNS);
    if (!invocation->flags.json)
        return put_text(invocation, &trends, &changes);
    put_json(invocation->output, &trends, &changes);
    return STATUS_OK;
}

static enum status run(struct invocation *invocation)
{
    return with_store(invocation, show);
}

const struct command db_changes_command = {
    .name = "db changes",
    .operands = "STORE",
    .summary = "find the runs at which benchmarks changed",
    .description = "Finds the steps in every benchmark and allocation metric, the latest first, "
                   "with the functions that moved where profiles are stored. One stray run is no "
                   "step. Select the runs of one branch and one kind of machine.",
    .groups = GROUPS(&selection_flags),
    .examples = EXAMPLES({"profctl db changes profiles --where branch=main", "when main changed"}),
    .operands_min = 1,
    .operands_max = 1,
    .run = run,
};
