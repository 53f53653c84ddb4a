#include "store/baseline.h"

#include "base/sort.h"
#include "base/time.h"
#include "store/trends.h"

enum {
    SEARCHED_RUNS = 100, /* for a step */
    BASELINE_RUNS = 20,
};

struct gathering {
    struct trends trends;
    ARRAY(const struct trend *) by_key;
    ARRAY(struct result_row) rows;
};

/* Sets where each trend's baseline starts, and says which were cut short by a step. */
static void choose_runs(struct trends *trends, struct diagnostics *diagnostics, int64_t *step_ns)
{
    const struct trend *latest = NULL;
    uint32_t stepped = 0;
    ARRAY_EACH (item, trends->all) {
        struct trend *trend = *item;
        uint32_t count = trend->points.count, first = count - MIN(count, BASELINE_RUNS);
        uint32_t step =
            trend->steps.count ? trend->steps.items[trend->steps.count - 1].position : 0;
        trend->first_needed = count > 0 ? trend->points.items[MAX(first, step)].run : UINT64_MAX;
        if (step > first) {
            stepped++;
            latest = !latest || trend->first_needed > latest->first_needed ? trend : latest;
        }
    }
    if (!latest)
        return;
    *step_ns = trends_run(trends, latest->first_needed)->time_ns;
    note(diagnostics,
         "%s: %u measurement%s compared with the runs since a step; the latest is in %s %s, at %s; "
         "see `profctl db changes`",
         trends->store->path, stepped, stepped == 1 ? " is" : "s are", latest->series.name.data,
         latest->series.metric.data, time_format(*step_ns).text);
}

static enum status choose(void *context, const struct benchmark *series, uint32_t *key)
{
    struct gathering *gathering = context;
    const struct trend *trend = trends_find(&gathering->trends, series);
    *key = trend ? gathering->by_key.count : KEY_UNWANTED;
    return ARRAY_PUSH(&gathering->trends.store->arena, gathering->by_key, trend);
}

static bool needs(void *context, uint32_t key, uint32_t last_run)
{
    return last_run >= ((struct gathering *)context)->by_key.items[key]->first_needed;
}

static enum status keep(void *context, const struct result_row *row)
{
    struct gathering *gathering = context;
    struct arena *arena = &gathering->trends.store->arena;
    if (!needs(context, row->key, row->entry->order))
        return STATUS_OK;
    struct result_row kept = *row;
    TRY(result_keep_samples(arena, &kept.result));
    return ARRAY_PUSH(arena, gathering->rows, kept);
}

static int compare_positions(const void *a, const void *b)
{
    return ORDER(((const struct result_row *)a)->position,
                 ((const struct result_row *)b)->position);
}

static void drop_old_allocations(const struct trends *trends, struct entry *entry)
{
    for (enum allocation_metric metric = 0; metric < ALLOCATION_METRIC_COUNT; metric++) {
        if (!allocation_metric_is_known(&entry->allocations, metric))
            continue;
        struct benchmark series = allocation_series(metric);
        if (entry->order < trends_find(trends, &series)->first_needed)
            entry->allocations.known &= ~(1U << metric);
    }
}

enum status baseline_load_results(struct store *store, struct damage *damage, int64_t *step_ns)
{
    struct gathering gathering = {0};
    TRY(trends_load(&gathering.trends, store, SEARCHED_RUNS, damage));
    choose_runs(&gathering.trends, damage->diagnostics, step_ns);
    const struct result_scan scan = {&gathering, choose, needs, keep, .wants_samples = true};
    ARRAY_EACH (block, store->blocks) {
        gathering.by_key.count = gathering.rows.count = 0;
        TRY(store_tolerate(damage, block_scan_results(block, &scan)));
        ARRAY_SORT(gathering.rows, compare_positions);
        ARRAY_EACH (row, gathering.rows)
            TRY(ARRAY_PUSH(&store->arena, row->entry->results, row->result));
    }
    ARRAY_EACH (place, gathering.trends.places) {
        struct entry *entry = place->entry;
        drop_old_allocations(&gathering.trends, entry);
        entry->is_selected = entry->results.count > 0 || entry->allocations.known != 0;
    }
    return STATUS_OK;
}

enum status baseline_narrow_profiles(struct store *store, int64_t step_ns)
{
    place_array places;
    struct map counts = {0};
    TRY(store_selected(store, &places));
    for (uint32_t i = places.count; i-- > 0;) {
        struct entry *entry = places.items[i].entry;
        const struct profile_header *header = &entry->profile;
        uint64_t kind = hash_bytes(header->partition_name.data, header->partition_name.length);
        uint64_t later = 0;
        ARRAY_EACH (type, header->sample_types)
            kind = hash_integer(kind) ^ hash_bytes(type->key.data, type->key.length);
        bool is_latest = !map_get(&counts, kind, &later);
        entry->is_selected = is_latest || (later < BASELINE_RUNS && entry->time_ns >= step_ns);
        TRY(map_put(&store->arena, &counts, kind, later + 1));
    }
    return STATUS_OK;
}
