/* Carries names and stacks from a stored copy of a profile over to a fresh reading of its source.
 */
#include "base/map.h"
#include "model/events.h"
#include "model/import.h"
#include "symbolize/symbolize.h"

/* Processes may have different code at one address, so a known mapping must agree. */
static bool is_same_place(const struct profile *profile, const struct location *location,
                          const struct profile *stored, const struct location *candidate)
{
    if (location->address != candidate->address ||
        ((location->flags ^ candidate->flags) & LOCATION_RETURN_ADDRESS))
        return false;
    const struct mapping *ours = &profile->mappings.items[location->mapping];
    const struct mapping *theirs = &stored->mappings.items[candidate->mapping];
    return location->mapping == 0 ||
           (ours->start == theirs->start &&
            slice_equal(profile_text(profile, ours->path), profile_text(stored, theirs->path)));
}

/* The stored mapping replaces ours, with whatever was wrong with it then. */
static enum status adopt(struct import *import, struct location *location, struct location stored,
                         uint32_t *adopted_mappings)
{
    struct profile *profile = import->to;
    TRY(import_frame(import, &stored.frame));
    TRY(import_string(import, &stored.symbol));
    TRY(import_string(import, &stored.jit_module));
    if (location->mapping == 0) {
        TRY(import_mapping(import, &stored.mapping));
    } else {
        if (profile->mappings.items[location->mapping].problem != UNRESOLVED_NONE)
            adopted_mappings[location->mapping] = stored.mapping;
        stored.mapping = location->mapping;
    }
    *location = stored;
    return STATUS_OK;
}

static enum status replace_mappings(struct import *import, const uint32_t *adopted, uint32_t count)
{
    for (uint32_t id = 1; id < count; id++) {
        if (adopted[id] == 0)
            continue;
        struct mapping mapping = import->from->mappings.items[adopted[id]];
        struct mapping *ours = &import->to->mappings.items[id];
        mapping.path = ours->path;
        mapping.permissions = ours->permissions;
        mapping.object = ours->object;
        TRY(import_string(import, &mapping.build_id));
        TRY(import_string(import, &mapping.problem_text));
        *ours = mapping;
    }
    return STATUS_OK;
}

/* The stored copy was made with more at hand, and what it lacked was said then. */
static void forget_caveats(struct source *source)
{
    source->caveats.count = 0;
    source->lost_share = 0;
}

static enum status carry_names(struct import *import, struct source *source)
{
    struct arena *scratch = import->scratch;
    struct profile *profile = import->to;
    const struct profile *stored = import->from;
    struct index by_address = {0};
    for (uint32_t id = 1; id < stored->locations.count; id++)
        TRY(index_add(scratch, &by_address,
                      index_probe(hash_integer(stored->locations.items[id].address)), id));
    uint32_t mapping_count = profile->mappings.count;
    uint32_t *adopted;
    TRY(ARENA_NEW(scratch, adopted, mapping_count));
    for (uint32_t id = 1; id < profile->locations.count; id++) {
        struct location *location = &profile->locations.items[id];
        bool is_doubtful = profile->mappings.items[location->mapping].problem != UNRESOLVED_NONE;
        if (location_is_named(location) && !is_doubtful)
            continue;
        struct index_probe probe = index_probe(hash_integer(location->address));
        for (uint32_t match; index_next(&by_address, &probe, &match);) {
            const struct location *candidate = &stored->locations.items[match];
            bool was_looked_up = candidate->reason > UNRESOLVED_BINARY_UNREADABLE;
            if (is_same_place(profile, location, stored, candidate) &&
                (location_is_named(candidate) || was_looked_up)) {
                if (is_doubtful || (location->mapping == 0 && candidate->mapping != 0))
                    forget_caveats(source);
                TRY(adopt(import, location, *candidate, adopted));
                break;
            }
        }
    }
    return replace_mappings(import, adopted, mapping_count);
}

/* The mark at the root of a stack that was cut is no frame. */
static uint32_t depth_of(const struct profile *profile, uint32_t stack)
{
    uint32_t depth = 0;
    for (; stack != 0; stack = profile->stacks.items[stack].parent)
        depth += profile->locations.items[profile->stacks.items[stack].location].address != 0;
    return depth;
}

/* What a sample and its event have in common. */
static uint64_t moment_key(uint64_t offset_ns, uint32_t stack)
{
    return hash_integer(offset_ns) + stack;
}

/* Two readings of one recording have the same samples in the same order. */
static enum status carry_stacks(struct import *import, struct source *source)
{
    struct profile *profile = import->to;
    const struct profile *stored = import->from;
    struct map deepened = {0};
    if (stored->samples.count != profile->samples.count)
        return STATUS_OK;
    for (uint32_t i = 0; i < profile->samples.count; i++) {
        struct sample *ours = &profile->samples.items[i], theirs = stored->samples.items[i];
        if (ours->time_ns != theirs.time_ns ||
            depth_of(stored, theirs.stack) <= depth_of(profile, ours->stack))
            continue;
        TRY(import_stack(import, &theirs.stack));
        TRY(map_put(import->scratch, &deepened, moment_key((uint64_t)ours->time_ns, ours->stack),
                    theirs.stack));
        ours->stack = theirs.stack;
        forget_caveats(source);
    }
    for (uint32_t i = 0; source->trace && i < source->trace->events.count; i++) {
        struct event *event = &source->trace->events.items[i];
        uint64_t stack;
        if (map_get(&deepened, moment_key(event->ts_ns - source->first_sample_ns, event->stack),
                    &stack))
            event->stack = (uint32_t)stack;
    }
    return STATUS_OK;
}

enum status symbolize_from_stored(struct source *source, const struct profile *stored)
{
    SCRATCH_ARENA(scratch);
    struct import import;
    TRY(import_init(&import, &scratch, stored, source->profile));
    TRY(carry_names(&import, source));
    return carry_stacks(&import, source);
}
