#include <math.h>

#include "analyze/compare.h"
#include "store/views/views.h"
#include "write/grid.h"
#include "write/words.h"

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
enum status changes_write_text(struct output *output, const struct trends *trends,
                               const change_array *changes)
{
    SCRATCH_ARENA(scratch);
    struct output cell;
    output_init_memory(&cell, &scratch);
    for (const struct change *first = changes->items, *change = first;
         change && first < changes->items + changes->count; first = change) {
        struct grid grid = {&scratch, "lrrrl"};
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

void changes_write_json(struct output *output, const struct trends *trends,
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
