#include "store/html/dashboard.h"

#include <math.h>

#include "base/median.h"

extern const char dashboard_css[], dashboard_js[];

enum {
    PAGE_POINTS = 360000,
    TREND_LEAST_POINTS = 32,
};

/* A run, or some consecutive runs of one level. */
struct group {
    uint64_t run; /* the first */
    uint32_t count;
    double value, low, high;
};

typedef ARRAY(struct group) group_array;

/* The latest runs take half of the points, one each, and the earlier ones share the other half. */
static enum status make_groups(struct arena *arena, const struct trend *trend, uint32_t budget,
                               group_array *groups)
{
    uint32_t count = trend->points.count, early = count > budget ? count - budget / 2 : 0;
    uint32_t width = early / (budget / 2) + 1, step = 0;
    double *values;
    TRY(ARENA_NEW(arena, values, width));
    for (uint32_t first = 0, end; first < count; first = end) {
        end = first < early ? MIN(first + width, early) : first + 1;
        if (step < trend->steps.count && trend->steps.items[step].position <= end)
            end = trend->steps.items[step++].position;
        const struct trend_point *points = trend->points.items + first;
        struct group group = {points->run, end - first, .low = INFINITY, .high = -INFINITY};
        for (uint32_t i = 0; i < group.count; i++) {
            values[i] = points[i].value;
            group.low = MIN(group.low, values[i] - points[i].down);
            group.high = MAX(group.high, values[i] + points[i].up);
        }
        group.value = median_in_place(values, group.count);
        TRY(ARRAY_PUSH(arena, *groups, group));
    }
    return STATUS_OK;
}

/* The power of ten in which values are written: they keep four digits, and a count keeps all. */
static double choose_grain(const struct trend *trend, const group_array *groups)
{
    double least = INFINITY;
    bool is_count = !slice_is(trend->series.unit, "ns") && !trend->series.is_higher_better;
    ARRAY_EACH (group, *groups) {
        least = group->value != 0 ? MIN(least, fabs(group->value)) : least;
        is_count &= group->count > 1 || group->value == floor(group->value);
    }
    return is_count || isinf(least) ? 1 : pow(10, MAX(floor(log10(least)) - 3, -300));
}

static void put_columns(struct json_writer *json, const group_array *groups, double grain)
{
    static const char *const names[] = {"gaps", "counts", "values", "downs", "ups"};
    for (size_t column = 0; column < COUNT_OF(names); column++) {
        json_open(json, names[column], '[');
        ARRAY_EACH (group, *groups) {
            uint64_t previous = group > groups->items ? group[-1].run : 0;
            const double cells[] = {(double)(group->run - previous), group->count,
                                    group->value / grain, (group->value - group->low) / grain,
                                    (group->high - group->value) / grain};
            if (fabs(cells[column]) < 0x1p53)
                json_put_signed(json, NULL, llround(cells[column]));
            else
                json_put_double(json, NULL, cells[column]);
        }
        json_close(json, ']');
    }
}

static enum status put_trend(struct json_writer *json, const struct trend *trend, uint32_t budget)
{
    SCRATCH_ARENA(scratch);
    group_array groups = {0};
    TRY(make_groups(&scratch, trend, budget, &groups));
    double grain = choose_grain(trend, &groups);
    unit_write_json(json, trend->series.unit);
    json_put_double(json, "grain", grain);
    put_columns(json, &groups, grain);
    return STATUS_OK;
}

static void put_failures(struct json_writer *json, const struct trend *trend)
{
    json_open(json, "runs", '[');
    ARRAY_EACH (point, trend->points)
        json_put_unsigned(json, NULL, point->run);
    json_close(json, ']');
}

static bool is_constant(const struct trend *trend)
{
    ARRAY_EACH (point, trend->points)
        if (point->value != trend->points.items[0].value)
            return false;
    return true;
}

/* When not all fit, the trends that move share the points. */
static uint32_t budget_of(const struct trends *trends, bool *is_tight)
{
    uint64_t points = 0;
    uint32_t moving = 0;
    ARRAY_EACH (trend, trends->all) {
        points += (*trend)->points.count;
        moving += !is_constant(*trend);
    }
    *is_tight = points > PAGE_POINTS;
    return *is_tight ? MAX(PAGE_POINTS / MAX(moving, 1), TREND_LEAST_POINTS) : PAGE_POINTS;
}

static enum status put_trends(struct json_writer *json, struct dashboard *dashboard, bool failures)
{
    const struct trends *trends = &dashboard->trends;
    bool is_tight;
    uint32_t budget = budget_of(trends, &is_tight);
    json_open(json, failures ? "failures" : "trends", '[');
    ARRAY_EACH (trend, trends->all) {
        if ((*trend)->points.count == 0 || trend_is_failures(*trend) != failures)
            continue;
        json_open(json, NULL, '{');
        series_write_json(json, &(*trend)->series);
        TRY(map_put(&trends->store->arena, &dashboard->positions, (uintptr_t)*trend,
                    dashboard->positions.count));
        if (failures)
            put_failures(json, *trend);
        else
            TRY(put_trend(json, *trend,
                          is_tight && is_constant(*trend) ? TREND_LEAST_POINTS : budget));
        json_close(json, '}');
    }
    json_close(json, ']');
    return STATUS_OK;
}

static void put_changes(struct json_writer *json, const struct dashboard *dashboard)
{
    json_open(json, "changes", '[');
    ARRAY_EACH (change, dashboard->changes) {
        uint64_t position = 0;
        map_get(&dashboard->positions, (uintptr_t)change->trend, &position);
        json_open(json, NULL, '{');
        json_put_unsigned(json, "trend", position);
        json_put_unsigned(json, "before", change->before_run);
        json_put_unsigned(json, "after", change->after_run);
        json_open(json, "step", '{');
        json_put_double(json, "before", change->step->before);
        json_put_double(json, "after", change->step->after);
        json_close(json, '}');
        if (change - dashboard->changes.items >= EXPLAINED_CHANGES)
            json_put_bool(json, "unexplained", true);
        if (change->growth.functions.count > 0)
            unit_write_json(json, change->growth.unit);
        change_write_json_cause(json, change);
        json_close(json, '}');
    }
    json_close(json, ']');
}

static enum status put_data(void *context, struct json_writer *json)
{
    struct dashboard *dashboard = context;
    const struct trends *trends = &dashboard->trends;
    json_open(json, NULL, '{');
    json_put_nonempty(json, "commitUrl", slice_of(dashboard->commit_url));
    json_open(json, "runs", '[');
    for (uint32_t run = 0; run < trends->runs.count; run++) {
        json_open(json, NULL, '{');
        entry_write_json_run(json, trends_run(trends, run));
        json_close(json, '}');
    }
    json_close(json, ']');
    TRY(put_trends(json, dashboard, false));
    TRY(put_trends(json, dashboard, true));
    put_changes(json, dashboard);
    json_close(json, '}');
    return STATUS_OK;
}

const struct panel dashboard_panel = {"dashboard",
                                      "Dashboard",
                                      NULL,
                                      dashboard_css,
                                      (const char *const[]){runs_js, chart_js, dashboard_js, NULL},
                                      put_data};
