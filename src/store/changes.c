#include "store/changes.h"

#include <math.h>

#include "analyze/naming.h"
#include "base/sort.h"
#include "store/identity.h"
#include "store/partition.h"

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

/* One profile's flat values of one sample type. */
struct tally {
    struct entry *entry;
    uint32_t type;
    bool is_read;
    ARRAY(struct flat {
        uint32_t name;
        double value;
    })
    flats;
};

/* The profiles of some runs on one side of a step. */
struct side {
    index_array tallies;
    uint32_t run_count;
};

struct explainer {
    const struct trends *trends;
    struct arena *arena;
    struct map companions; /* by companion_key(): a run that has a profile */
    struct map tally_ids;  /* by tally_key() */
    ARRAY(struct tally) tallies;
    struct strings names;
};

static uint64_t tally_key(const struct entry *entry, uint32_t type)
{
    return run_id_of((uintptr_t)entry, type);
}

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

/* The sample type that divides the trend's metric among functions. */
static bool find_type(const struct trend *trend, const struct entry *entry, uint32_t *type)
{
    enum allocation_metric metric;
    if (allocation_metric_find(trend->series.metric, &metric)) {
        const char *name = allocation_metric_sample_type(metric);
        return name && entry_find_sample_type(entry, slice_of(name), type);
    }
    return entry_find_sample_type(entry, SLICE("cpu"), type) ||
           entry_find_sample_type(entry, SLICE("samples"), type) ||
           entry_find_sample_type(entry, SLICE("cycles"), type);
}

/* The first profile that is met decides the change's sample type. */
static enum status add_run(struct explainer *explainer, struct change *change, uint64_t run,
                           struct side *side)
{
    const place_array *places = &explainer->trends->places;
    uint32_t first = explainer->trends->runs.items[run], type;
    for (uint32_t i = first, end = run_end(places, first); i < end; i++) {
        struct entry *entry = places->items[i].entry;
        if (!find_type(change->trend, entry, &type))
            continue;
        struct text_pair found = entry->profile.sample_types.items[type];
        if (change->growth.sample_type.length == 0)
            change->growth = (struct profile_diff){found.key, found.value};
        if (!slice_equal(found.key, change->growth.sample_type) ||
            !slice_equal(found.value, change->growth.unit))
            continue;
        uint64_t id;
        if (!map_get(&explainer->tally_ids, tally_key(entry, type), &id)) {
            id = explainer->tallies.count;
            TRY(map_put(explainer->arena, &explainer->tally_ids, tally_key(entry, type), id));
            TRY(ARRAY_PUSH(explainer->arena, explainer->tallies, (struct tally){entry, type}));
        }
        TRY(ARRAY_PUSH(explainer->arena, side->tallies, (uint32_t)id));
    }
    return STATUS_OK;
}

/* Goes from the step through its level, to `end`, which is left out. */
static enum status choose_side(struct explainer *explainer, struct change *change, int64_t at,
                               int64_t end, struct side *side)
{
    for (; at != end && side->run_count < SIDE_RUNS; at += at < end ? 1 : -1) {
        uint64_t run = change->trend->points.items[at].run;
        const struct entry *entry = trends_run(explainer->trends, run);
        uint32_t earlier = side->tallies.count;
        TRY(add_run(explainer, change, run, side));
        for (unsigned which = 0; which < COMPANION_KEYS && side->tallies.count == earlier; which++)
            for (uint64_t key = companion_key(entry, which);
                 side->tallies.count == earlier && map_get(&explainer->companions, key, &run);
                 key = run_id_of(key, 0))
                TRY(add_run(explainer, change, run, side));
        side->run_count += side->tallies.count > earlier;
    }
    return STATUS_OK;
}

static enum status choose_sides(struct explainer *explainer, struct change *change,
                                struct side sides[2])
{
    const step_array *steps = &change->trend->steps;
    const struct step *step = change->step;
    int64_t first = step > steps->items ? step[-1].position : 0;
    int64_t end =
        step + 1 < steps->items + steps->count ? step[1].position : change->trend->points.count;
    TRY(choose_side(explainer, change, step->position, end, &sides[1]));
    return choose_side(explainer, change, (int64_t)step->position - 1, first - 1, &sides[0]);
}

static enum status tally_member(struct explainer *explainer, struct profile *tables,
                                const struct naming *naming, const struct member *member,
                                struct tally *tally)
{
    const struct profile_header *header = &member->entry->profile;
    SCRATCH_ARENA(scratch);
    double *sums;
    TRY(ARENA_NEW(&scratch, sums, naming->entities.count));
    for (uint32_t i = 0; i < header->sample_count; i++) {
        uint32_t location = tables->stacks.items[member->samples[i].stack].location;
        sums[naming->ids.items[naming->first[location]]] +=
            (double)member->values[(size_t)i * header->sample_types.count + tally->type];
    }
    for (uint32_t id = 0; id < naming->entities.count; id++) {
        struct flat flat = {.value = sums[id]};
        if (flat.value == 0)
            continue;
        TRY(strings_intern(&explainer->trends->store->arena, &explainer->names,
                           naming->entities.items[id].label, &flat.name));
        TRY(ARRAY_PUSH(explainer->arena, tally->flats, flat));
    }
    tally->is_read = true;
    return STATUS_OK;
}

static enum status tally_partition(void *context, struct partition *partition)
{
    struct explainer *explainer = context;
    struct profile *tables = &partition->tables;
    struct naming naming;
    uint64_t id;
    TRY(naming_init(&naming, &tables->arena, tables, &(struct naming_options){0}));
    ARRAY_EACH (member, partition->members)
        for (uint32_t type = 0; type < member->entry->profile.sample_types.count; type++)
            if (map_get(&explainer->tally_ids, tally_key(member->entry, type), &id))
                TRY(tally_member(explainer, tables, &naming, member,
                                 &explainer->tallies.items[id]));
    return STATUS_OK;
}

static int compare_deltas(const void *a_item, const void *b_item)
{
    const struct function_change *a = a_item, *b = b_item;
    int order = ORDER(llabs(b->delta), llabs(a->delta));
    return order ? order : slice_compare(a->name, b->name);
}

static enum status explain(const struct explainer *explainer, struct change *change,
                           const struct side sides[2])
{
    SCRATCH_ARENA(scratch);
    uint32_t count = explainer->names.texts.count;
    double(*sums)[2];
    TRY(ARENA_NEW(&scratch, sums, count));
    bool is_whole = sides[0].run_count > 0 && sides[1].run_count > 0;
    for (unsigned which = 0; which < 2; which++) {
        ARRAY_EACH (id, sides[which].tallies) {
            is_whole &= explainer->tallies.items[*id].is_read;
            ARRAY_EACH (flat, explainer->tallies.items[*id].flats)
                sums[flat->name][which] += flat->value / sides[which].run_count;
        }
    }
    for (uint32_t name = 1; name < count && is_whole; name++) {
        struct function_change moved = {strings_text(&explainer->names, name),
                                        llround(sums[name][0]), llround(sums[name][1])};
        moved.delta = moved.run - moved.base;
        if (change->is_worse ? moved.delta > 0 : moved.delta < 0)
            TRY(ARRAY_PUSH(&explainer->trends->store->arena, change->growth.functions, moved));
    }
    ARRAY_SORT(change->growth.functions, compare_deltas);
    change->growth.functions.count = MIN(change->growth.functions.count, SIDE_RUNS);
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
    struct explainer explainer = {trends, &arena};
    TRY(list_companions(&explainer));
    if (explainer.companions.count == 0)
        return STATUS_OK;
    struct side(*sides)[2];
    TRY(ARENA_NEW(&arena, sides, changes->count));
    for (uint32_t i = 0; i < changes->count; i++)
        TRY(choose_sides(&explainer, &changes->items[i], sides[i]));
    ARRAY_EACH (tally, explainer.tallies)
        tally->entry->is_selected = true;
    TRY(store_visit(trends->store, damage->diagnostics, damage, tally_partition, &explainer));
    for (uint32_t i = 0; i < changes->count; i++)
        TRY(explain(&explainer, &changes->items[i], sides[i]));
    return STATUS_OK;
}
