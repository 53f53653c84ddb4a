#include "analyze/naming.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/map.h"
#include "symbolize/short_name.h"

struct namer {
    struct naming *naming;
    struct arena *arena;
    const struct profile *profile;
    struct naming_options options;
    struct slice *short_names; /* by string, once each is needed */
    uint32_t *by_name;         /* by string: the entity, plus one, of a name that the input gave */
    struct map rebuilt;        /* the objects of which there are several builds */
};

struct slice stripped_label(const struct profile *profile, const struct location *location,
                            struct stripped_label *storage)
{
    if (location_is_named(location) || location->symbol_address == 0)
        return SLICE("");
    snprintf(storage->text, sizeof storage->text, "%.*s+0x%" PRIx64,
             SLICE_FORMAT(slice_head(profile_object_name(profile, location), NAME_MAX)),
             location->symbol_address);
    return slice_of(storage->text);
}

/* Names that the input gave are one function wherever they are, as in pprof. A symbol that we found
 * belongs to its object, as in perf. */
static enum status add_entity(struct namer *namer, struct entity entity, bool is_per_object)
{
    struct naming *naming = namer->naming;
    struct arena *arena = namer->arena;
    uint64_t hash = hash_bytes(entity.name.data, entity.name.length) + hash_integer(entity.start);
    if (is_per_object)
        hash += hash_bytes(entity.object.data, entity.object.length);
    struct index_probe probe = index_probe(hash);
    for (uint32_t id; index_next(&naming->index, &probe, &id);) {
        struct entity *known = &naming->entities.items[id];
        if (slice_equal(known->name, entity.name) &&
            known->symbol_address == entity.symbol_address && known->start == entity.start &&
            (!is_per_object || slice_equal(known->object, entity.object))) {
            known->is_spread |= !slice_equal(known->object, entity.object);
            return ARRAY_PUSH(arena, naming->ids, id);
        }
    }
    uint32_t id = naming->entities.count;
    if (entity.label.length > 0) {
        TRY(arena_copy(arena, entity.label, &entity.label));
    } else if (entity.is_unresolved && slice_is(entity.name, "?")) {
        const char *label;
        TRY(arena_format(arena, &label, "%.*s:?", SLICE_FORMAT(entity.object)));
        entity.label = slice_of(label);
    } else {
        entity.label = entity.name;
    }
    TRY(ARRAY_PUSH(arena, naming->entities, entity));
    TRY(index_add(arena, &naming->index, probe, id));
    return ARRAY_PUSH(arena, naming->ids, id);
}

/* The same for a function that is one row wherever it is. Equal names are one string of the
 * profile, so none is hashed or compared. */
static enum status add_by_name(struct namer *namer, struct entity entity, uint32_t text)
{
    struct naming *naming = namer->naming;
    if (namer->by_name[text] == 0) {
        entity.label = entity.name;
        TRY(ARRAY_PUSH(namer->arena, naming->entities, entity));
        namer->by_name[text] = naming->entities.count;
    }
    struct entity *known = &naming->entities.items[namer->by_name[text] - 1];
    known->is_spread |=
        known->object.data != entity.object.data && !slice_equal(known->object, entity.object);
    return ARRAY_PUSH(namer->arena, naming->ids, namer->by_name[text] - 1);
}

static enum status function_name(struct namer *namer, uint32_t text, struct slice *name)
{
    *name = profile_text(namer->profile, text);
    if (!namer->options.shortens || text == 0)
        return STATUS_OK;
    if (!namer->short_names[text].data)
        TRY(short_name(namer->arena, *name, &namer->short_names[text]));
    *name = namer->short_names[text];
    return STATUS_OK;
}

static enum status name_frame(struct namer *namer, struct entity *entity)
{
    const struct profile *profile = namer->profile;
    enum grouping grouping = namer->options.grouping;
    const struct frame *frame = &profile->frames.items[entity->frame];
    const struct function *function = &profile->functions.items[frame->function];
    struct slice file = profile_text(profile, function->file);
    TRY(function_name(namer, grouping == BY_FILE ? 0 : function->name, &entity->function));
    entity->name = grouping == BY_FILE ? file : entity->function;
    entity->is_unresolved = entity->name.length == 0;
    if (entity->is_unresolved)
        entity->name = SLICE("?");
    if (grouping == BY_FUNCTION || grouping == BY_FILE || (file.length == 0 && frame->line == 0))
        return STATUS_OK;
    const char *name;
    TRY(arena_format(namer->arena, &name, "%.*s %.*s:%d", SLICE_FORMAT(entity->name),
                     SLICE_FORMAT(file), grouping == BY_LINE ? frame->line : 0));
    entity->name = slice_of(name);
    entity->function = slice_head(entity->name, entity->function.length);
    return STATUS_OK;
}

/* Empty where the object's unnamed code stays one row. */
static struct slice label_by_start(const struct namer *namer, const struct location *location,
                                   struct stripped_label *storage)
{
    uint32_t object = namer->profile->mappings.items[location->mapping].object;
    return namer->options.joins_stripped || map_get(&namer->rebuilt, object, &(uint64_t){0})
               ? SLICE("")
               : stripped_label(namer->profile, location, storage);
}

/* "0x1139 function", or for want of a name "0x1139 object+0x1130" or "0x1139 object:?". */
static enum status name_address(struct namer *namer, const struct location *location,
                                struct entity *entity)
{
    const struct profile *profile = namer->profile;
    const struct frame *frame = &profile->frames.items[entity->frame];
    bool takes_symbol = location->frame == 0 || counts_as_symbol(location, &namer->options);
    struct stripped_label storage;
    struct slice function, stripped = label_by_start(namer, location, &storage);
    TRY(function_name(
        namer, takes_symbol ? location->symbol : profile->functions.items[frame->function].name,
        &function));
    entity->is_unresolved = function.length == 0;
    entity->start = stripped.length > 0 ? location->symbol_address : 0;
    struct slice shown = !entity->is_unresolved ? function
                         : entity->start        ? stripped
                                                : entity->object;
    const char *name;
    TRY(arena_format(namer->arena, &name, "0x%" PRIx64 " %.*s%s", location_stable_address(location),
                     SLICE_FORMAT(shown), entity->is_unresolved && !entity->start ? ":?" : ""));
    entity->name = slice_of(name);
    entity->function = slice_skip(entity->name, entity->name.length - function.length);
    return STATUS_OK;
}

static enum status add_unnamed(struct namer *namer, const struct location *location,
                               struct entity entity)
{
    struct stripped_label storage;
    entity.name = SLICE("?");
    entity.is_unresolved = true;
    if (namer->options.grouping != BY_FILE)
        entity.label = label_by_start(namer, location, &storage);
    entity.start = entity.label.length > 0 ? location->symbol_address : 0;
    return add_entity(namer, entity, true);
}

static enum status add_symbol(struct namer *namer, const struct location *location, bool is_module,
                              struct entity entity)
{
    const struct profile *profile = namer->profile;
    TRY(function_name(namer, is_module ? 0 : location->symbol, &entity.function));
    entity.name = is_module ? profile_text(profile, location->jit_module) : entity.function;
    entity.symbol_address = namer->options.joins_homonyms ? 0 : location->symbol_address;
    while (profile->frames.items[entity.frame].caller != 0)
        entity.frame = profile->frames.items[entity.frame].caller;
    return add_entity(namer, entity, true);
}

static enum status name_location(struct namer *namer, const struct location *location)
{
    const struct profile *profile = namer->profile;
    const struct naming_options *options = &namer->options;
    struct entity entity = {.object = profile_object_name(profile, location),
                            .frame = location->frame};
    enum grouping grouping = options->grouping;
    while (options->joins_inlines && profile->frames.items[entity.frame].caller != 0)
        entity.frame = profile->frames.items[entity.frame].caller;
    if (grouping == BY_OBJECT) {
        entity.name = entity.object;
        entity.is_unresolved = slice_is(entity.name, "?");
        return add_entity(namer, entity, true);
    }
    if (grouping == BY_ADDRESS) {
        TRY(name_address(namer, location, &entity));
        return add_entity(namer, entity, true);
    }
    if (!location_is_named(location) || (grouping == BY_FILE && location->frame == 0))
        return add_unnamed(namer, location, entity);
    bool is_module = options->sums_modules && location->jit_module != 0;
    if (is_module || location->frame == 0 ||
        (grouping == BY_FUNCTION && counts_as_symbol(location, options)))
        return add_symbol(namer, location, is_module, entity);
    for (; entity.frame != 0; entity.frame = profile->frames.items[entity.frame].caller) {
        TRY(name_frame(namer, &entity));
        bool is_per_object = entity.is_unresolved || options->splits_objects ||
                             (location_prefers_symbol(location) && grouping != BY_FILE);
        uint32_t function = profile->frames.items[entity.frame].function;
        TRY(namer->by_name && !is_per_object
                ? add_by_name(namer, entity, profile->functions.items[function].name)
                : add_entity(namer, entity, is_per_object));
    }
    return STATUS_OK;
}

/* In a comparison, only equal build ids show that an object is the same on both sides. */
static enum status find_rebuilt(struct namer *namer)
{
    const struct profile *profile = namer->profile, *other = namer->options.counterpart;
    struct map builds = {0};
    uint64_t known;
    ARRAY_EACH (mapping, profile->mappings) {
        if (mapping->build_id == 0)
            continue;
        if (map_get(&builds, mapping->object, &known) && known != mapping->build_id)
            TRY(map_put(namer->arena, &namer->rebuilt, mapping->object, true));
        TRY(map_put(namer->arena, &builds, mapping->object, mapping->build_id));
    }
    for (uint32_t id = 1, object; other && id < other->mappings.count; id++) {
        const struct mapping *mapping = &other->mappings.items[id];
        if (mapping->has_functions &&
            strings_find(&profile->strings, profile_text(other, mapping->object), &object) &&
            (!map_get(&builds, object, &known) ||
             !slice_equal(profile_text(profile, (uint32_t)known),
                          profile_text(other, mapping->build_id))))
            TRY(map_put(namer->arena, &namer->rebuilt, object, true));
    }
    return STATUS_OK;
}

enum status naming_init(struct naming *naming, struct arena *arena, const struct profile *profile,
                        const struct naming_options *options)
{
    *naming = (struct naming){0};
    struct namer namer = {naming, arena, profile, *options};
    TRY(find_rebuilt(&namer));
    namer.options.joins_homonyms |= options->shortens || namer.rebuilt.count > 0;
    if (options->shortens)
        TRY(ARENA_NEW(arena, namer.short_names, profile->strings.texts.count));
    TRY(ARENA_NEW(arena, naming->first, profile->locations.count + 1UL));
    if (options->grouping == BY_FUNCTION && !options->shortens)
        TRY(ARENA_NEW(arena, namer.by_name, profile->strings.texts.count));
    else
        TRY(index_reserve(arena, &naming->index, profile->functions.count));
    TRY(ARRAY_RESERVE(arena, naming->entities, profile->functions.count));
    for (uint32_t id = 0; id < profile->locations.count; id++) {
        TRY(name_location(&namer, &profile->locations.items[id]));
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
    order = order ? order : ORDER(a->start, b->start);
    return order ? order : ORDER(a->symbol_address, b->symbol_address);
}
