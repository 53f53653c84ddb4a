#include <math.h>

#include "analyze/compare.h"
#include "cli/db.h"
#include "cli/db_page.h"
#include "cli/inputs.h"
#include "cli/open.h"
#include "cli/query.h"
#include "store/history.h"
#include "write/page.h"

enum {
    SPARKLINE_WIDTH = 72
};

struct flags {
    const char *metric, *package, *commit_url;
    bool cum;
};

extern const char history_css[], history_js[];

struct shown {
    const struct history *history;
    const char *commit_url;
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

static void put_json(const struct history *history, struct json_writer *json)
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

/* The page gets the same JSON, and how to show it. */
static enum status put_page_data(void *context, struct json_writer *json)
{
    const struct shown *shown = context;
    json_open(json, NULL, '{');
    unit_write_json(json, shown->history->unit);
    json_put_bool(json, "cumulative", shown->history->is_cumulative);
    json_put_nonempty(json, "commitUrl", slice_of(shown->commit_url));
    json_put_key(json, SLICE("history"));
    put_json(shown->history, json);
    json_close(json, '}');
    return STATUS_OK;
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

static enum status put_text(struct invocation *invocation, const struct history *history)
{
    static const char *const headings[][7] = {
        [HISTORY_BENCHMARK] = {"time", "median", "change", "labels"},
        [HISTORY_ALLOCATIONS] = {"time", "value", "change", "labels"},
        [HISTORY_FUNCTION] = {"time", "flat", "flat%", "cum", "cum%", "change", "labels"},
    };
    struct output *output = invocation->output, cell;
    bool is_function = history->kind == HISTORY_FUNCTION;
    struct grid grid = {&invocation->arena, is_function ? "lrrrrrl" : "lrrl"};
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

static enum status show(struct invocation *invocation, struct store *store, struct damage *damage)
{
    struct history_query query = {.name = slice_of(invocation->operands.items[1]),
                                  .package = slice_of(OWN_FLAGS(invocation)->package),
                                  .metric = slice_of(OWN_FLAGS(invocation)->metric),
                                  .sample_type = slice_of(invocation->flags.sample_type),
                                  .is_cumulative = OWN_FLAGS(invocation)->cum,
                                  .splits_inlines = invocation->flags.splits_inlines};
    struct history history;
    TRY(store_history(store, &query, damage, &history));
    TRY(invocation_require_clean(invocation));
    const char *path = invocation->flags.output;
    if (path)
        TRY(save_chart_page(
            invocation, history.name,
            (struct panel){"history", "History", NULL, history_css,
                           (const char *const[]){runs_js, chart_js, history_js, NULL},
                           put_page_data},
            &(struct shown){&history, OWN_FLAGS(invocation)->commit_url}));
    if (!invocation->flags.json)
        return path ? STATUS_OK : put_text(invocation, &history);
    put_json(&history, &(struct json_writer){.output = invocation->output});
    output_char(invocation->output, '\n');
    return STATUS_OK;
}

static enum status run(struct invocation *invocation)
{
    TRY(require_page_flags(invocation, OWN_FLAGS(invocation)->commit_url));
    return with_store(invocation, show);
}

static const struct flag_group own_flags = FLAG_GROUP(
    "Showing", {"metric", 0, "METRIC", "a benchmark's metric (default time)", OWN(metric)},
    {"package", 0, "PACKAGE", "a Go benchmark's package, when two have the name", OWN(package)},
    {"sample-type", 0, "TYPE", "a function's value, e.g. alloc_space (default: CPU)",
     SHARED(sample_type)},
    {"cum", 0, NULL, "follow a function's cumulative value, not its flat one", OWN(cum)},
    {"inline", 0, NULL, "count inlined functions apart from their symbol", SHARED(splits_inlines)},
    COMMIT_URL_FLAG, {"output", 'o', "FILE.html", "write a chart; - is stdout", SHARED(output)});

const struct command db_history_command = {
    .name = "db history",
    .operands = "STORE NAME",
    .summary = "show a benchmark or a function over time",
    .description = "NAME is a benchmark, an allocation metric, or a function as "
                   "report names it. Shows a sparkline and a row for each run, or writes a chart.",
    .groups = GROUPS(&own_flags, &open_flags, &selection_flags),
    .examples = EXAMPLES(
        {"profctl db history profiles BenchmarkParse --where branch=main", "its median time"},
        {"profctl db history profiles main.parse --cum -o parse.html", "a function's chart"}),
    .operands_min = 2,
    .operands_max = 2,
    .flags_bytes = sizeof(struct flags),
    .run = run,
};
