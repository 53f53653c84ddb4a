#include <math.h>

#include "analyze/compare.h"
#include "store/views/views.h"
#include "write/grid.h"
#include "write/words.h"

enum {
    SPARKLINE_WIDTH = 72
};

static void put_point_json(struct json_writer *json, const struct history *history,
                           const struct history_point *point)
{
    json_open(json, NULL, '{');
    entry_write_json_place(json, point->entry);
    json_put_nonempty(json, "error", point->error);
    if (point->error.length > 0)
        json_put_null(json, "value");
    else
        json_put_number(json, "value", point->value);
    if (point->sample_count > 0) {
        json_put_double(json, "min", point->low);
        json_put_double(json, "max", point->high);
        json_put_unsigned(json, "samples", point->sample_count);
    }
    if (history->kind == HISTORY_FUNCTION) {
        json_put_signed(json, "flat", point->flat);
        json_put_signed(json, "cum", point->cum);
        json_put_signed(json, "total", point->total);
    }
    if (point->is_step) {
        json_open(json, "step", '{');
        json_put_double(json, "before", point->before);
        json_put_double(json, "after", point->after);
        json_close(json, '}');
    }
    json_close(json, '}');
}

void history_put_json(struct json_writer *json, const struct history *history)
{
    static const char *const kinds[] = {[HISTORY_BENCHMARK] = "benchmark",
                                        [HISTORY_ALLOCATIONS] = "allocations",
                                        [HISTORY_FUNCTION] = "function"};
    json_open(json, NULL, '{');
    json_put_string(json, "name", history->name);
    json_put_text(json, "kind", kinds[history->kind]);
    json_put_string(json, "metric", history->metric);
    json_put_string(json, "unit", history->unit);
    json_put_text(json, "better", history->is_higher_better ? "higher" : "lower");
    json_open(json, "points", '[');
    ARRAY_EACH (point, history->points)
        put_point_json(json, history, point);
    json_close(json, ']');
    json_close(json, '}');
}

static void put_quantity(struct output *output, double value, struct slice unit)
{
    output_printable(output, slice_of(format_measurement(value, unit).text));
}

/* With more runs than places, a place shows the largest of its runs, so that no spike is lost. */
static void put_sparkline(struct output *output, const struct history *history)
{
    static const char *const bars[] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    double low = INFINITY, high = -INFINITY, places[SPARKLINE_WIDTH];
    size_t count = history->points.count, width = MIN(count, SPARKLINE_WIDTH);
    for (size_t place = 0; place < width; place++)
        places[place] = NAN;
    for (size_t i = 0; i < count; i++) {
        const struct history_point *point = &history->points.items[i];
        if (point->error.length > 0)
            continue;
        low = fmin(low, point->value.real);
        high = fmax(high, point->value.real);
        places[i * width / count] = fmax(places[i * width / count], point->value.real);
    }
    for (size_t place = 0; place < width; place++) {
        double height = fmin(fmax(7 * (places[place] - low) / (high - low), 0), 7);
        output_text(output, isnan(places[place]) ? "x" : bars[lround(height)]);
    }
    if (low <= high) {
        output_text(output, "  ");
        put_quantity(output, low, history->unit);
        output_text(output, " to ");
        put_quantity(output, high, history->unit);
    }
    output_text(output, "\n\n");
}

static enum status add_quantity(struct grid *grid, double value, struct slice unit)
{
    return grid_add(grid, slice_of(format_measurement(value, unit).text));
}

static enum status add_share(struct grid *grid, struct output *cell, int64_t value, int64_t total,
                             struct slice unit)
{
    TRY(add_quantity(grid, (double)value, unit));
    output_format(cell, "%.2f%%", total ? 100 * (double)value / (double)total : 0);
    return grid_take(grid, cell);
}

static enum status add_row(struct grid *grid, struct output *cell, const struct history *history,
                           const struct history_point *point, double previous)
{
    bool has_failed = point->error.length > 0;
    TRY(grid_add(grid, slice_of(time_to_second(point->entry->time_ns).text)));
    if (history->kind == HISTORY_FUNCTION) {
        TRY(add_share(grid, cell, point->flat, point->total, history->unit));
        TRY(add_share(grid, cell, point->cum, point->total, history->unit));
    } else {
        TRY(has_failed ? grid_add(grid, SLICE("failed"))
                       : add_quantity(grid, point->value.real, history->unit));
    }
    if (previous != 0 && !has_failed)
        output_format(cell, "%+.1f%%", 100 * (point->value.real - previous) / fabs(previous));
    output_text(cell, point->is_step ? " step" : "");
    TRY(grid_take(grid, cell));
    labels_write_text(cell, &point->entry->labels);
    return grid_take(grid, cell);
}

enum status history_write_text(struct output *output, const struct history *history)
{
    static const char *const headings[][7] = {
        [HISTORY_BENCHMARK] = {"time", "median", "change", "labels"},
        [HISTORY_ALLOCATIONS] = {"time", "value", "change", "labels"},
        [HISTORY_FUNCTION] = {"time", "flat", "flat%", "cum", "cum%", "change", "labels"},
    };
    SCRATCH_ARENA(scratch);
    struct output cell;
    bool is_function = history->kind == HISTORY_FUNCTION;
    struct grid grid = {&scratch, is_function ? "lrrrrrl" : "lrrl"};
    output_init_memory(&cell, grid.arena);
    TRY(grid_add_row(&grid, headings[history->kind]));
    double previous = 0;
    ARRAY_EACH (point, history->points) {
        TRY(add_row(&grid, &cell, history, point, previous));
        previous = point->error.length > 0 ? previous : point->value.real;
    }
    output_printable(output, history->name);
    if (history->kind != HISTORY_ALLOCATIONS) {
        output_text(output, !is_function ? ": " : history->is_cumulative ? ": cum " : ": flat ");
        output_printable(output, history->metric);
    }
    output_format(output, " in %u %s%s\n", history->points.count, is_function ? "profile" : "run",
                  plural(history->points.count));
    put_sparkline(output, history);
    grid_write(output, &grid, false);
    return STATUS_OK;
}
