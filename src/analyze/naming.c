#include "analyze/naming.h"

#include <inttypes.h>

#include "base/map.h"

/* Names that the input gave are one function wherever they are, as in pprof. A symbol that we found
 * belongs to its object, as in perf. */
static enum status add_entity(struct naming *naming, struct arena *arena, struct entity entity,
                              bool is_per_object)
{
    uint64_t hash = hash_bytes(entity.name.data, entity.name.length);
    if (is_per_object)
        hash += hash_bytes(entity.object.data, entity.object.length);
    struct index_probe probe = index_probe(hash);
    for (uint32_t id; index_next(&naming->index, &probe, &id);) {
        struct entity *known = &naming->entities.items[id];
        if (slice_equal(known->name, entity.name) &&
            known->symbol_address == entity.symbol_address &&
            (!is_per_object || slice_equal(known->object, entity.object))) {
            known->is_spread |= !slice_equal(known->object, entity.object);
            return ARRAY_PUSH(arena, naming->ids, id);
        }
    }
    uint32_t id = naming->entities.count;
    entity.label = entity.name;
    if (entity.is_unresolved && slice_is(entity.name, "?")) {
        const char *label;
        TRY(arena_format(arena, &label, "%.*s:?", SLICE_FORMAT(entity.object)));
        entity.label = slice_of(label);
    }
    TRY(ARRAY_PUSH(arena, naming->entities, entity));
    TRY(index_add(arena, &naming->index, probe, id));
    return ARRAY_PUSH(arena, naming->ids, id);
}

static enum status name_frame(struct arena *arena, const struct profile *profile,
                              enum grouping grouping, struct entity *entity)
{
    const struct frame *frame = &profile->frames.items[entity->frame];
    const struct function *function = &profile->functions.items[frame->function];
    struct slice file = profile_text(profile, function->file);
    entity->name = grouping == BY_FILE ? file : profile_text(profile, function->name);
    entity->is_unresolved = entity->name.length == 0;
    if (entity->is_unresolved)
        entity->name = SLICE("?");
    if (grouping == BY_FUNCTION || grouping == BY_FILE || (file.length == 0 && frame->line == 0))
        return STATUS_OK;
    const char *name;
    TRY(arena_format(arena, &name, "%.*s %.*s:%d", SLICE_FORMAT(entity->name), SLICE_FORMAT(file),
                     grouping == BY_LINE ? frame->line : 0));
    entity->name = slice_of(name);
    return STATUS_OK;
}

/* "0x1139 function", or for want of a name "0x1139 object:?". */
static enum status name_address(struct arena *arena, const struct profile *profile,
                                const struct location *location,
                                const struct naming_options *options, struct entity *entity)
{
    const struct frame *frame = &profile->frames.items[entity->frame];
    bool takes_symbol = location->frame == 0 || counts_as_symbol(location, options);
    struct slice function = profile_text(
        profile, takes_symbol ? location->symbol : profile->functions.items[frame->function].name);
    entity->is_unresolved = function.length == 0;
    function = entity->is_unresolved ? entity->object : function;
    const char *name;
    TRY(arena_format(arena, &name, "0x%" PRIx64 " %.*s%s", location_stable_address(location),
                     SLICE_FORMAT(function), entity->is_unresolved ? ":?" : ""));
    entity->name = slice_of(name);
    return STATUS_OK;
}

static enum status name_location(struct naming *naming, struct arena *arena,
                                 const struct profile *profile, const struct location *location,
                                 const struct naming_options *options)
{
    struct entity entity = {.object = profile_object_name(profile, location),
                            .frame = location->frame};
    enum grouping grouping = options->grouping;
    while (options->joins_inlines && profile->frames.items[entity.frame].caller != 0)
        entity.frame = profile->frames.items[entity.frame].caller;
    if (grouping == BY_OBJECT) {
        entity.name = entity.object;
        entity.is_unresolved = slice_is(entity.name, "?");
        return add_entity(naming, arena, entity, true);
    }
    if (grouping == BY_ADDRESS) {
        TRY(name_address(arena, profile, location, options, &entity));
        return add_entity(naming, arena, entity, true);
    }
    if (!location_is_named(location) || (grouping == BY_FILE && location->frame == 0)) {
        entity.name = SLICE("?");
        entity.is_unresolved = true;
        return add_entity(naming, arena, entity, true);
    }
    bool is_module = options->sums_modules && location->jit_module != 0;
    if (is_module || location->frame == 0 ||
        (grouping == BY_FUNCTION && counts_as_symbol(location, options))) {
        entity.name = profile_text(profile, is_module ? location->jit_module : location->symbol);
        entity.symbol_address = options->joins_homonyms ? 0 : location->symbol_address;
        while (profile->frames.items[entity.frame].caller != 0)
            entity.frame = profile->frames.items[entity.frame].caller;
        return add_entity(naming, arena, entity, true);
    }
    for (; entity.frame != 0; entity.frame = profile->frames.items[entity.frame].caller) {
        TRY(name_frame(arena, profile, grouping, &entity));
        TRY(add_entity(naming, arena, entity,
                       entity.is_unresolved || options->splits_objects ||
                           (location_prefers_symbol(location) && grouping != BY_FILE)));
    }
    return STATUS_OK;
}

static enum status has_several_builds(struct arena *arena, const struct profile *profile,
                                      bool *result)
{
    struct map builds = {0};
    ARRAY_EACH (mapping, profile->mappings) {
        uint64_t known;
        if (mapping->build_id == 0)
            continue;
        *result |= map_get(&builds, mapping->object, &known) && known != mapping->build_id;
        TRY(map_put(arena, &builds, mapping->object, mapping->build_id));
    }
    return STATUS_OK;
}

enum status naming_init(struct naming *naming, struct arena *arena, const struct profile *profile,
                        const struct naming_options *options)
{
    *naming = (struct naming){0};
    struct naming_options settled = *options;
    TRY(has_several_builds(arena, profile, &settled.joins_homonyms));
    TRY(ARENA_NEW(arena, naming->first, profile->locations.count + 1UL));
    TRY(index_reserve(arena, &naming->index, profile->functions.count));
    for (uint32_t id = 0; id < profile->locations.count; id++) {
        TRY(name_location(naming, arena, profile, &profile->locations.items[id], &settled));
        naming->first[id + 1] = naming->ids.count;
    }
    return STATUS_OK;
}

unsigned naming_leaf_kinds(const struct profile *profile, uint32_t sample_type)
{
    unsigned kinds = 0;
    for (uint32_t i = 0; i < profile->samples.count; i++) {
        uint32_t id = profile->stacks.items[profile->samples.items[i].stack].location;
        const struct location *leaf = &profile->locations.items[id];
        if (profile_values(profile, i)[sample_type] == 0 || (leaf->flags & LOCATION_JIT))
            continue;
        if (location_prefers_symbol(leaf))
            kinds |= LEAF_SYMBOL;
        else if (profile->frames.items[leaf->frame].caller != 0)
            kinds |= LEAF_INLINED;
    }
    return kinds;
}

int entity_compare(const struct entity *a, const struct entity *b)
{
    int order = slice_compare(a->name, b->name);
    order = order ? order : slice_compare(a->object, b->object);
    return order ? order : ORDER(a->symbol_address, b->symbol_address);
}
