#include "analyze/naming.h"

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
        const struct entity *known = &naming->entities.items[id];
        if (slice_equal(known->name, entity.name) &&
            known->symbol_address == entity.symbol_address &&
            (!is_per_object || slice_equal(known->object, entity.object)))
            return ARRAY_PUSH(arena, naming->ids, id);
    }
    uint32_t id = naming->entities.count;
    TRY(ARRAY_PUSH(arena, naming->entities, entity));
    TRY(index_add(arena, &naming->index, probe, id));
    return ARRAY_PUSH(arena, naming->ids, id);
}

static enum status name_location(struct naming *naming, struct arena *arena,
                                 const struct profile *profile, const struct location *location,
                                 const struct naming_options *options)
{
    struct entity entity = {.object = profile_object_name(profile, location)};
    if (!location_is_named(location)) {
        entity.name = SLICE("?");
        entity.is_unresolved = true;
        return add_entity(naming, arena, entity, true);
    }
    bool is_module = options->sums_modules && location->jit_module != 0;
    if (is_module || location->frame == 0 || (location->symbol != 0 && !options->splits_inlines)) {
        entity.name = profile_text(profile, is_module ? location->jit_module : location->symbol);
        entity.symbol_address = options->joins_homonyms ? 0 : location->symbol_address;
        return add_entity(naming, arena, entity, true);
    }
    for (uint32_t id = location->frame; id != 0; id = profile->frames.items[id].caller) {
        const struct function *function =
            &profile->functions.items[profile->frames.items[id].function];
        entity.name = profile_text(profile, function->name);
        TRY(add_entity(naming, arena, entity, location->symbol != 0));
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
    for (uint32_t id = 0; id < profile->locations.count; id++) {
        TRY(name_location(naming, arena, profile, &profile->locations.items[id], &settled));
        naming->first[id + 1] = naming->ids.count;
    }
    return STATUS_OK;
}
