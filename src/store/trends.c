#include "store/trends.h"

#include <math.h>

#include "analyze/pairing.h"
#include "base/sort.h"

enum {
    POINTS_GROWTH = 32
};

struct loader {
    struct trends *trends;
    /* By the key of a block's series. */
    ARRAY(struct feed {
        struct trend *trend;
        double scale;
    })
    feeds;
};

static struct benchmark normalize(const struct benchmark *series, double *scale)
{
    uint64_t factor;
    struct benchmark like = *series;
    enum dimension dimension = unit_lookup(series->unit, &factor);
    if (dimension != DIMENSION_NONE)
        like.unit = dimension == DIMENSION_TIME ? SLICE("ns") : SLICE("bytes");
    like.error = SLICE("");
    *scale = (double)factor;
    return like;
}

/* Nearly every series is in its trend's unit already, which spares looking that up. */
static struct trend *find_exactly(const struct trends *trends, const struct benchmark *series)
{
    uint32_t id = series_table_find(&trends->table, series);
    return id < trends->all.count ? trends->all.items[id] : NULL;
}

struct trend *trends_find(const struct trends *trends, const struct benchmark *series)
{
    struct trend *trend = find_exactly(trends, series);
    if (trend)
        return trend;
    struct benchmark like = normalize(series, &(double){0});
    return find_exactly(trends, &like);
}

struct benchmark allocation_series(enum allocation_metric metric)
{
    return (struct benchmark){.package = SLICE(""),
                              .name = SLICE(ALLOCATION_TRACE_NAME),
                              .metric = slice_of(allocation_metric_name(metric)),
                              .unit = slice_of(allocation_metric_unit(metric))};
}

static enum status find_feed(struct trends *trends, const struct benchmark *series,
                             struct feed *feed)
{
    struct arena *arena = &trends->store->arena;
    *feed = (struct feed){find_exactly(trends, series), 1};
    if (feed->trend)
        return STATUS_OK;
    struct benchmark like = normalize(series, &feed->scale);
    feed->trend = find_exactly(trends, &like);
    if (feed->trend)
        return STATUS_OK;
    TRY(ARENA_NEW(arena, feed->trend, 1));
    feed->trend->series = like;
    TRY(series_table_add(arena, &trends->table, &feed->trend->series));
    return ARRAY_PUSH(arena, trends->all, feed->trend);
}

/* Sorts the points, and keeps the latest. Several of one run count as their mean. */
static enum status settle(const struct trends *trends, struct trend *trend)
{
    struct trend_point *points = trend->points.items;
    uint32_t count = trend->points.count, kept = 0, at = 1;
    while (at < count && points[at - 1].run <= points[at].run)
        at++;
    SCRATCH_ARENA(scratch);
    if (at < count)
        TRY(ARRAY_SORT_BY_KEY(&scratch, trend->points));
    for (uint32_t first = 0, end = 0; first < count; first = end) {
        if (first + 1 == count || points[first + 1].run != points[first].run) {
            points[kept++] = points[end++];
            continue;
        }
        double sum = 0, low = INFINITY, high = -INFINITY;
        for (; end < count && points[end].run == points[first].run; end++) {
            sum += points[end].value / 2;
            low = MIN(low, points[end].value - points[end].down);
            high = MAX(high, points[end].value + points[end].up);
        }
        double value = sum / (end - first) * 2;
        points[kept++] = (struct trend_point){points[first].run, value, (float)(value - low),
                                              (float)(high - value)};
    }
    trend->points.count = kept;
    if (trends->limit > 0 && kept >= trends->limit) {
        memmove(points, points + kept - trends->limit, trends->limit * sizeof *points);
        trend->points.count = trends->limit;
        trend->first_needed = points[0].run;
    }
    return STATUS_OK;
}

static enum status add_point(struct trends *trends, struct trend *trend, struct trend_point point)
{
    if (point.run < trend->first_needed || (!isfinite(point.value) && !trend_is_failures(trend)))
        return STATUS_OK;
    struct arena *arena = &trends->store->arena;
    uint64_t count = trend->points.count;
    /* A quarter more than the limit, so that sorting is rare. */
    uint32_t most = trends->limit > 0 ? trends->limit + trends->limit / 4 : trends->runs.count;
    /* A trend that goes on is likely in every run, and doubling would leave many copies behind. */
    if (count == trend->points.capacity && count < most)
        TRY(ARRAY_RESERVE(arena, trend->points, MIN(count * POINTS_GROWTH, most) - count));
    TRY(ARRAY_PUSH(arena, trend->points, point));
    return trends->limit > 0 && count + 1 >= most ? settle(trends, trend) : STATUS_OK;
}

static enum status choose(void *context, const struct benchmark *series, uint32_t *key)
{
    struct loader *loader = context;
    struct feed feed;
    TRY(find_feed(loader->trends, series, &feed));
    *key = loader->feeds.count;
    return ARRAY_PUSH(&loader->trends->store->arena, loader->feeds, feed);
}

static bool needs(void *context, uint32_t key, uint32_t last_run)
{
    return last_run >= ((struct loader *)context)->feeds.items[key].trend->first_needed;
}

static enum status visit(void *context, const struct result_row *row)
{
    struct loader *loader = context;
    struct feed feed = loader->feeds.items[row->key];
    return add_point(loader->trends, feed.trend,
                     (struct trend_point){row->entry->order, row->median * feed.scale,
                                          (float)((row->median - row->low) * feed.scale),
                                          (float)((row->high - row->median) * feed.scale)});
}

static enum status add_run(struct trends *trends, uint32_t first)
{
    struct allocation_totals sums = {0};
    uint32_t run = trends->runs.count;
    TRY(ARRAY_PUSH(&trends->store->arena, trends->runs, first));
    for (uint32_t i = first, end = run_end(&trends->places, first); i < end; i++)
        trends->places.items[i].entry->order = run;
    TRY(run_add_allocations(trends->store, &trends->places, first, &sums));
    for (enum allocation_metric metric = 0; metric < ALLOCATION_METRIC_COUNT; metric++) {
        if (!allocation_metric_is_known(&sums, metric))
            continue;
        struct feed feed;
        struct benchmark series = allocation_series(metric);
        TRY(find_feed(trends, &series, &feed));
        feed.trend->is_allocation = true;
        TRY(add_point(trends, feed.trend, (struct trend_point){run, (double)sums.values[metric]}));
    }
    return STATUS_OK;
}

static enum status find_steps(struct trends *trends, struct trend *trend, double_array *values)
{
    struct arena *arena = &trends->store->arena;
    TRY(settle(trends, trend));
    values->count = 0;
    ARRAY_EACH (point, trend->points)
        TRY(ARRAY_PUSH(arena, *values, point->value));
    return trend_is_failures(trend) ? STATUS_OK : steps_find(arena, values, &trend->steps);
}

enum status trends_load(struct trends *trends, struct store *store, uint32_t limit,
                        struct damage *damage)
{
    *trends = (struct trends){store, limit};
    TRY(store_selected_by_run(store, &trends->places));
    for (uint32_t first = 0; first < trends->places.count; first = run_end(&trends->places, first))
        TRY(add_run(trends, first));
    struct loader loader = {trends};
    const struct result_scan scan = {&loader, choose, needs, visit, .goes_backward = limit > 0};
    for (uint32_t i = 0, count = store->blocks.count; i < count; i++) {
        struct block *block = &store->blocks.items[scan.goes_backward ? count - 1 - i : i];
        loader.feeds.count = 0;
        TRY(store_tolerate(damage, block_scan_results(block, &scan)));
    }
    double_array values = {0};
    ARRAY_EACH (trend, trends->all)
        TRY(find_steps(trends, *trend, &values));
    return STATUS_OK;
}

int series_compare(const struct benchmark *a, const struct benchmark *b)
{
    int order = slice_compare(a->package, b->package);
    order = order ? order : slice_compare(a->name, b->name);
    order = order ? order : ORDER(slice_is(b->metric, "time"), slice_is(a->metric, "time"));
    order = order ? order : slice_compare(a->metric, b->metric);
    order = order ? order : slice_compare(a->unit, b->unit);
    return order ? order : ORDER(a->is_higher_better, b->is_higher_better);
}
