#include "store/history.h"

#include <math.h>

#include "analyze/naming.h"
#include "analyze/pairing.h"
#include "base/map.h"
#include "base/sort.h"
#include "base/suggest.h"
#include "store/partition.h"
#include "store/results.h"
#include "store/steps.h"

struct search {
    struct store *store;
    const struct history_query *query;
    struct history *history;
    place_array places;
    struct suggestion suggestion;
    struct map points; /* by entry: a position in `found` */
    ARRAY(struct history_point) found;
    struct strings programs; /* the partitions in which the function occurs */
    bool is_in_unnamed;
    ARRAY(struct result_row) rows; /* of the benchmark */
};

static enum status offer(struct search *search, struct slice name)
{
    const char *best = search->suggestion.best;
    suggestion_offer(&search->suggestion, name.data);
    if (search->suggestion.best == best)
        return STATUS_OK;
    return arena_format(&search->store->arena, &search->suggestion.best, "%s", name.data);
}

/* Go ends a name in the number of cores, which differs between machines. */
static bool is_wanted_benchmark(const struct history_query *query, const struct benchmark *series)
{
    return (query->package.length == 0 || slice_equal(query->package, series->package)) &&
           (slice_equal(query->name, series->name) ||
            slice_equal(query->name, without_processor_count(series->name)));
}

static enum status choose_series(void *context, const struct benchmark *series, uint32_t *key)
{
    struct search *search = context;
    *key = is_wanted_benchmark(search->query, series) ? 0 : KEY_UNWANTED;
    return offer(search, series->name);
}

static enum status keep_row(void *context, const struct result_row *row)
{
    struct search *search = context;
    return ARRAY_PUSH(&search->store->arena, search->rows, *row);
}

static int compare_rows(const void *a_row, const void *b_row)
{
    const struct result_row *a = a_row, *b = b_row;
    int order = ORDER(a->entry->order, b->entry->order);
    return order ? order : ORDER(a->position, b->position);
}

/* Time when there is one, else the first. */
static enum status choose_metric(struct search *search)
{
    struct history *history = search->history;
    const struct history_query *query = search->query;
    const struct benchmark *first = NULL;
    ARRAY_EACH (row, search->rows) {
        const struct benchmark *series = row->result.series;
        first = first ? first : series;
        if (!slice_equal(first->package, series->package))
            return FAIL(STATUS_USAGE, "'%s' is in '%s' and in '%s'; choose with --package",
                        series->name.data, first->package.data, series->package.data);
        if (query->metric.length > 0
                ? slice_equal(series->metric, query->metric)
                : !history->metric.length || slice_is(series->metric, "time")) {
            history->metric = series->metric;
            history->unit = series->unit;
            history->is_higher_better = series->is_higher_better;
        }
    }
    if (first && query->metric.length > 0 && history->metric.length == 0)
        return FAIL(STATUS_USAGE, "--metric: '%s' has no '%.*s'; it has '%s', for one",
                    first->name.data, SLICE_FORMAT(query->metric), first->metric.data);
    return STATUS_OK;
}

/* The row as a point in the history's unit. */
static enum status make_point(const struct search *search, const struct result_row *row,
                              struct history_point *point)
{
    const struct benchmark *series = row->result.series;
    struct slice unit = search->history->unit;
    uint64_t from = 1, to = 1;
    if (row->result.count > 0 && series->error.length == 0 && !slice_equal(series->unit, unit)) {
        enum dimension dimension = unit_lookup(series->unit, &from);
        if (dimension == DIMENSION_NONE || dimension != unit_lookup(unit, &to))
            return FAIL(STATUS_INPUT,
                        "%s: '%s' is in '%s' in one run and in '%s' in another; select with "
                        "--where or --since",
                        search->store->path, series->metric.data, series->unit.data, unit.data);
    }
    double median = row->result.count > 0 ? row->median * (double)from / (double)to : 0;
    *point = (struct history_point){row->entry,
                                    number_from_real(median),
                                    series->error,
                                    row->low * (double)from / (double)to,
                                    row->high * (double)from / (double)to,
                                    row->result.count};
    return STATUS_OK;
}

static enum status find_benchmark(struct search *search, struct damage *damage)
{
    struct history *history = search->history;
    const struct result_scan scan = {search, choose_series, .visit = keep_row};
    for (uint32_t i = 0; i < search->places.count; i++)
        search->places.items[i].entry->order = i;
    ARRAY_EACH (block, search->store->blocks)
        TRY(store_tolerate(damage, block_scan_results(block, &scan)));
    ARRAY_SORT(search->rows, compare_rows);
    TRY(choose_metric(search));
    history->kind = HISTORY_BENCHMARK;
    const struct result_row *earlier = NULL;
    ARRAY_EACH (row, search->rows) {
        const struct benchmark *series = row->result.series;
        if (series->error.length == 0 && !slice_equal(series->metric, history->metric))
            continue;
        if (earlier && earlier->entry == row->entry &&
            !slice_equal(earlier->result.series->name, series->name))
            return FAIL(STATUS_USAGE, "one run has both '%s' and '%s'; give the whole name",
                        earlier->result.series->name.data, series->name.data);
        earlier = row;
        struct history_point point;
        TRY(make_point(search, row, &point));
        TRY(ARRAY_PUSH(&search->store->arena, history->points, point));
    }
    return STATUS_OK;
}

static enum status find_allocation_metric(struct search *search)
{
    struct history *history = search->history;
    enum allocation_metric metric;
    if (!allocation_metric_find(history->name, &metric))
        return STATUS_OK;
    history->kind = HISTORY_ALLOCATIONS;
    history->metric = history->name;
    history->unit = slice_of(allocation_metric_unit(metric));
    place_array places;
    TRY(store_selected_by_run(search->store, &places));
    for (uint32_t first = 0; first < places.count; first = run_end(&places, first)) {
        struct allocation_totals sums = {0};
        TRY(run_add_allocations(search->store, &places, first, &sums));
        if (allocation_metric_is_known(&sums, metric))
            TRY(ARRAY_PUSH(&search->store->arena, history->points,
                           (struct history_point){places.items[first].entry,
                                                  number_from_integer(sums.values[metric])}));
    }
    return STATUS_OK;
}

enum {
    IS_LEAF = 1,
    IS_ON_STACK = 2,
};

/* For each node, where the function is on its stack. */
static enum status mark_nodes(struct search *search, struct profile *tables, uint8_t *marks)
{
    struct naming naming;
    uint8_t *location_marks;
    TRY(naming_init(&naming, &tables->arena, tables,
                    &(struct naming_options){.splits_inlines = search->query->splits_inlines}));
    TRY(ARENA_NEW(&tables->arena, location_marks, tables->locations.count));
    ARRAY_EACH (entity, naming.entities)
        TRY(offer(search, entity->label));
    for (uint32_t id = 0; id < tables->locations.count; id++)
        for (uint32_t i = naming.first[id]; i < naming.first[id + 1]; i++)
            if (slice_equal(naming.entities.items[naming.ids.items[i]].label, search->query->name))
                location_marks[id] |= i == naming.first[id] ? IS_LEAF | IS_ON_STACK : IS_ON_STACK;
    for (uint32_t id = 1; id < tables->stacks.count; id++) {
        struct stack_node node = tables->stacks.items[id];
        marks[id] = location_marks[node.location] | (marks[node.parent] & IS_ON_STACK);
    }
    return STATUS_OK;
}

static enum status measure(struct search *search, const struct member *member, const uint8_t *marks)
{
    const struct entry *entry = member->entry;
    uint32_t type;
    entry_find_sample_type(entry, search->history->metric, &type);
    struct history_point point = {entry};
    for (uint32_t i = 0; i < entry->profile.sample_count; i++) {
        int64_t value = member->values[(size_t)i * entry->profile.sample_types.count + type];
        uint8_t mark = marks[member->samples[i].stack];
        TRY(add_exactly(&point.total, value));
        TRY(add_exactly(&point.flat, mark & IS_LEAF ? value : 0));
        TRY(add_exactly(&point.cum, mark & IS_ON_STACK ? value : 0));
    }
    uint32_t runs = header_run_count(&entry->profile);
    point.total /= runs;
    point.flat /= runs;
    point.cum /= runs;
    int64_t value = search->query->is_cumulative ? point.cum : point.flat;
    point.value =
        value < 0 ? number_from_real((double)value) : number_from_integer((uint64_t)value);
    struct arena *arena = &search->store->arena;
    TRY(map_put(arena, &search->points, (uintptr_t)entry, search->found.count));
    return ARRAY_PUSH(arena, search->found, point);
}

static enum status measure_partition(void *context, struct partition *partition)
{
    struct search *search = context;
    uint8_t *marks;
    TRY(ARENA_NEW(&partition->tables.arena, marks, partition->tables.stacks.count));
    TRY(mark_nodes(search, &partition->tables, marks));
    ARRAY_EACH (member, partition->members) {
        TRY(measure(search, member, marks));
        uint32_t id = 1;
        if (search->found.items[search->found.count - 1].cum != 0)
            TRY(strings_intern(&search->store->arena, &search->programs,
                               member->entry->profile.partition_name, &id));
        search->is_in_unnamed |= id == 0;
    }
    return STATUS_OK;
}

/* The latest CPU profile's default, else the latest profile's. */
static struct slice choose_sample_type(const place_array *places)
{
    struct slice chosen = SLICE("");
    bool has_cpu = false;
    ARRAY_EACH (place, *places) {
        uint32_t type;
        bool is_cpu = entry_find_sample_type(place->entry, SLICE("cpu"), &type) ||
                      entry_find_sample_type(place->entry, SLICE("samples"), &type);
        has_cpu |= is_cpu;
        if (is_cpu == has_cpu && entry_find_sample_type(place->entry, SLICE(""), &type))
            chosen = place->entry->profile.sample_types.items[type].key;
    }
    return chosen;
}

static void select_by_sample_type(struct search *search)
{
    struct history *history = search->history;
    history->metric = search->query->sample_type.length > 0 ? search->query->sample_type
                                                            : choose_sample_type(&search->places);
    ARRAY_EACH (place, search->places) {
        uint32_t type;
        place->entry->is_selected = entry_find_sample_type(place->entry, history->metric, &type);
    }
}

/* A profile without the function counts 0, unless its program never has it. */
static enum status find_function(struct search *search, struct damage *damage)
{
    struct history *history = search->history;
    history->kind = HISTORY_FUNCTION;
    select_by_sample_type(search);
    TRY(store_visit(search->store, damage->diagnostics, damage, measure_partition, search));
    ARRAY_EACH (place, search->places) {
        const struct profile_header *header = &place->entry->profile;
        uint64_t position;
        uint32_t id;
        if (!map_get(&search->points, (uintptr_t)place->entry, &position) ||
            !(header->partition_name.length > 0
                  ? strings_find(&search->programs, header->partition_name, &id)
                  : search->is_in_unnamed))
            continue;
        entry_find_sample_type(place->entry, history->metric, &id);
        struct slice unit = header->sample_types.items[id].value;
        if (history->points.count > 0 && !slice_equal(history->unit, unit))
            return FAIL(
                STATUS_INPUT,
                "%s: '%s' is in %s in one profile and in %s in another; select with --where",
                search->store->path, history->metric.data, history->unit.data, unit.data);
        history->unit = unit;
        TRY(ARRAY_PUSH(&search->store->arena, history->points, search->found.items[position]));
    }
    return STATUS_OK;
}

static enum status mark_steps(struct arena *arena, struct history *history)
{
    double_array values = {0};
    index_array positions = {0};
    step_array steps = {0};
    for (uint32_t i = 0; i < history->points.count; i++) {
        const struct history_point *point = &history->points.items[i];
        if (point->error.length > 0 || !isfinite(point->value.real))
            continue;
        TRY(ARRAY_PUSH(arena, values, point->value.real));
        TRY(ARRAY_PUSH(arena, positions, i));
    }
    TRY(steps_find(arena, &values, &steps));
    ARRAY_EACH (step, steps) {
        struct history_point *point = &history->points.items[positions.items[step->position]];
        point->is_step = true;
        point->before = step->before;
        point->after = step->after;
    }
    return STATUS_OK;
}

/* Also of the entries that gave no point, since that may be what they lost. */
static void warn_of_damage(const struct search *search, struct diagnostics *diagnostics)
{
    ARRAY_EACH (place, search->places)
        if (search->history->kind == HISTORY_FUNCTION ? place->entry->is_selected
                                                      : entry_has_measurements(place->entry))
            store_warn_if_damaged(search->store, place->entry, diagnostics);
}

enum status store_history(struct store *store, const struct history_query *query,
                          struct damage *damage, struct history *history)
{
    *history = (struct history){.name = query->name, .is_cumulative = query->is_cumulative};
    struct search search = {store, query, history, .suggestion = {.word = query->name}};
    TRY(store_selected(store, &search.places));
    bool wants_function =
        query->sample_type.length > 0 || query->is_cumulative || query->splits_inlines;
    bool wants_benchmark = query->metric.length > 0 || query->package.length > 0;
    if (wants_function && wants_benchmark)
        return FAIL(STATUS_USAGE, "--metric and --package are for a benchmark, and --sample-type, "
                                  "--cum and --inline for a function; give one kind");
    if (!wants_function) {
        TRY(find_benchmark(&search, damage));
        if (history->points.count == 0)
            TRY(find_allocation_metric(&search));
    }
    if (history->points.count == 0 && !wants_benchmark)
        TRY(find_function(&search, damage));
    if (history->points.count > 0) {
        warn_of_damage(&search, damage->diagnostics);
        return mark_steps(&store->arena, history);
    }
    if (search.suggestion.best && slice_is(query->name, search.suggestion.best))
        search.suggestion.best = NULL;
    return FAIL(STATUS_INPUT, "%s: no selected run has %s '%.*s'; %s", store->path,
                wants_function    ? "a function"
                : wants_benchmark ? "a benchmark"
                                  : "a benchmark or a function",
                SLICE_FORMAT(query->name),
                suggestion_text(&search.suggestion, "",
                                wants_benchmark
                                    ? "a function takes no --metric or --package"
                                    : "see `profctl db list`, or choose another --sample-type"));
}
