#include "store/changes.h"

#include <math.h>

#include "analyze/growth.h"
#include "analyze/query.h"
#include "base/sort.h"
#include "store/identity.h"
#include "store/query.h"

enum {
    SIDE_RUNS = 5, /* with profiles, on each side of a step */
};

static int compare_changes(const void *a_item, const void *b_item)
{
    const struct change *a = a_item, *b = b_item;
    int order = ORDER(b->after_run, a->after_run);
    order = order ? order : ORDER(fabs(step_change(b->step)), fabs(step_change(a->step)));
    return order ? order : series_compare(&a->trend->series, &b->trend->series);
}

enum status changes_list(const struct trends *trends, change_array *changes)
{
    *changes = (change_array){0};
    for (uint32_t i = 0; i < trends->all.count; i++) {
        const struct trend *trend = trends->all.items[i];
        ARRAY_EACH (step, trend->steps) {
            const struct trend_point *after = &trend->points.items[step->position];
            TRY(ARRAY_PUSH(
                &trends->store->arena, *changes,
                (struct change){trend, step, after[-1].run, after->run,
                                (step->after > step->before) != trend->series.is_higher_better}));
        }
    }
    ARRAY_SORT(*changes, compare_changes);
    return STATUS_OK;
}

/* The profiles of some runs on one side of a step. */
typedef ARRAY(struct entry *) side_array;

struct explainer {
    const struct trends *trends;
    struct arena *arena;
    struct damage *damage;
    struct map companions; /* by companion_key(): a run that has a profile */
    /* Many changes have the same two sides. By a hash of those, a position in `findings`. */
    struct map known;
    ARRAY(growth_array) findings;
};

enum {
    COMPANION_KEYS = 2
};

/* Profiles and results are often added as separate runs. Those of one `db add` go together, and so
 * do those of one commit, or else of one time, whose labels are the same. */
static uint64_t companion_key(const struct entry *entry, unsigned which)
{
    bool is_time = entry->origin.added_ns > UINT32_MAX;
    if (which == 0)
        return is_time ? entry->origin.added_ns : entry->origin.id;
    uint64_t key = entry_label(entry, SLICE("commit")) ? 0 : (uint64_t)entry->time_ns;
    ARRAY_EACH (label, entry->labels)
        key = run_id_of(key, hash_bytes(label->value.data, label->value.length));
    return key;
}

/* The heap's sample type that divides the trend's metric among functions; empty for CPU time. */
static struct slice heap_type_of(const struct trend *trend)
{
    enum allocation_metric metric;
    if (!allocation_metric_find(trend->series.metric, &metric))
        return SLICE("");
    return slice_is(trend->series.unit, "bytes") ? SLICE("alloc_space") : SLICE("alloc_objects");
}

static bool can_explain(const struct entry *entry, const struct trend *trend)
{
    struct slice heap_type = heap_type_of(trend);
    uint32_t type;
    if (heap_type.length > 0)
        return entry_find_sample_type(entry, heap_type, &type);
    return entry_find_sample_type(entry, SLICE("cpu"), &type) ||
           entry_find_sample_type(entry, SLICE("samples"), &type) ||
           entry_find_sample_type(entry, SLICE("cycles"), &type);
}

static enum status add_run(struct explainer *explainer, const struct trend *trend, uint64_t run,
                           side_array *side)
{
    const place_array *places = &explainer->trends->places;
    uint32_t first = explainer->trends->runs.items[run];
    for (uint32_t i = first, end = run_end(places, first); i < end; i++)
        if (can_explain(places->items[i].entry, trend))
            TRY(ARRAY_PUSH(explainer->arena, *side, places->items[i].entry));
    return STATUS_OK;
}

/* Goes from the step through its level, to `end`, which is left out. */
static enum status choose_side(struct explainer *explainer, const struct trend *trend, int64_t at,
                               int64_t end, side_array *side)
{
    for (uint32_t runs = 0; at != end && runs < SIDE_RUNS; at += at < end ? 1 : -1) {
        uint64_t run = trend->points.items[at].run;
        const struct entry *entry = trends_run(explainer->trends, run);
        uint32_t earlier = side->count;
        TRY(add_run(explainer, trend, run, side));
        for (unsigned which = 0; which < COMPANION_KEYS && side->count == earlier; which++)
            for (uint64_t key = companion_key(entry, which);
                 side->count == earlier && map_get(&explainer->companions, key, &run);
                 key = run_id_of(key, 0))
                TRY(add_run(explainer, trend, run, side));
        runs += side->count > earlier;
    }
    return STATUS_OK;
}

/* Leaves the answer without a profile when a damaged block took some of the side. */
static enum status load_side(struct explainer *explainer, const side_array *side, struct run *run,
                             struct answer *answer)
{
    SCRATCH_ARENA(scratch);
    struct store *store = explainer->trends->store;
    const struct read_options options = {.skips_labels = true, .symbolize.threads = 1};
    struct reading reading = {NULL, &options, run, .scratch = &scratch};
    TRY(run_add_source(run, SLICE(""), store->path, explainer->damage->diagnostics,
                       &reading.source));
    ARRAY_EACH (entry, *side)
        (*entry)->is_selected = true;
    enum status status = store_query(store, &reading);
    ARRAY_EACH (entry, *side)
        (*entry)->is_selected = false;
    if (status != STATUS_OK || is_damaged(&reading.source->damage))
        return store_tolerate(explainer->damage, status);
    return query_select(&(struct query){0}, run, answer);
}

/* What grew from `lesser` to `greater`. */
static enum status find_growth(struct explainer *explainer, const side_array *lesser,
                               const side_array *greater, growth_array *growth)
{
    SCRATCH_RUN(base_run);
    SCRATCH_RUN(new_run);
    SCRATCH_ANSWER(base);
    SCRATCH_ANSWER(new);
    TRY(load_side(explainer, lesser, &base_run, &base));
    TRY(load_side(explainer, greater, &new_run, &new));
    if (!base.profile || !new.profile)
        return STATUS_OK;
    return growth_find(&explainer->trends->store->arena,
                       &(struct profiled){&base_run, base.profile},
                       &(struct profiled){&new_run, new.profile}, NAN, growth);
}

/* What shrank is what grew with the sides swapped. */
static void swap_sides(const growth_array *growth)
{
    ARRAY_EACH (table, *growth) {
        ARRAY_EACH (function, table->functions) {
            function->base = function->run;
            function->run -= function->delta;
            function->delta = -function->delta;
        }
    }
}

static uint64_t hash_side(const side_array *side)
{
    return hash_bytes(side->items, side->count * sizeof(struct entry *));
}

static enum status explain(struct explainer *explainer, struct change *change)
{
    const struct trend *trend = change->trend;
    const struct step *step = change->step, *steps = trend->steps.items;
    int64_t first = step > steps ? step[-1].position : 0;
    int64_t end = step + 1 < steps + trend->steps.count ? step[1].position : trend->points.count;
    side_array before = {0}, after = {0};
    TRY(choose_side(explainer, trend, (int64_t)step->position - 1, first - 1, &before));
    TRY(choose_side(explainer, trend, step->position, end, &after));
    if (before.count == 0 || after.count == 0)
        return STATUS_OK;
    uint64_t key = run_id_of(hash_side(&before), hash_side(&after) + change->is_worse), position;
    if (!map_get(&explainer->known, key, &position)) {
        growth_array growth = {0};
        TRY(find_growth(explainer, change->is_worse ? &before : &after,
                        change->is_worse ? &after : &before, &growth));
        if (!change->is_worse)
            swap_sides(&growth);
        TRY(map_put(explainer->arena, &explainer->known, key,
                    position = explainer->findings.count));
        TRY(ARRAY_PUSH(explainer->arena, explainer->findings, growth));
    }
    struct slice heap_type = heap_type_of(trend);
    ARRAY_EACH (table, explainer->findings.items[position])
        if (heap_type.length > 0 ? slice_equal(table->sample_type, heap_type)
                                 : !is_heap_type(table->sample_type))
            change->growth = *table;
    return STATUS_OK;
}

/* Several runs under one key take the keys that follow from it in turn. */
static enum status list_companions(struct explainer *explainer)
{
    struct map lasts = {0};
    ARRAY_EACH (place, explainer->trends->places) {
        place->entry->is_selected = false;
        for (unsigned which = 0; which < COMPANION_KEYS && entry_has_profile(place->entry);
             which++) {
            uint64_t first = companion_key(place->entry, which), key;
            key = map_get(&lasts, first, &key) ? run_id_of(key, 0) : first;
            TRY(map_put(explainer->arena, &lasts, first, key));
            TRY(map_put(explainer->arena, &explainer->companions, key, place->entry->order));
        }
    }
    return STATUS_OK;
}

enum status changes_explain(const struct trends *trends, const change_array *changes,
                            struct damage *damage)
{
    SCRATCH_ARENA(arena);
    struct explainer explainer = {trends, &arena, damage};
    TRY(list_companions(&explainer));
    if (explainer.companions.count == 0)
        return STATUS_OK;
    for (uint32_t i = 0; i < changes->count; i++) {
        progress(damage->diagnostics, "reading profiles", i, changes->count);
        TRY(explain(&explainer, &changes->items[i]));
    }
    return STATUS_OK;
}
