/* The invariants that all code may assume of a profile. Test builds hold every reader to them. */
#include "model/profile.h"

#define REQUIRE(condition)                                                                         \
    if (!(condition))                                                                              \
    return #condition

const char *profile_find_fault(const struct profile *profile)
{
    uint32_t strings = profile->strings.texts.count;
    ARRAY_EACH (type, profile->sample_types)
        REQUIRE(MAX(type->type, type->unit) < strings);
    ARRAY_EACH (mapping, profile->mappings)
        REQUIRE(MAX(MAX(mapping->path, mapping->object), mapping->build_id) < strings);
    ARRAY_EACH (function, profile->functions)
        REQUIRE(MAX(MAX(function->name, function->linkage_name), function->file) < strings);
    /* A chain leads to smaller ids, so it ends. */
    ARRAY_EACH (frame, profile->frames)
        REQUIRE(frame->function < profile->functions.count &&
                frame->caller < MAX(frame - profile->frames.items, 1));
    ARRAY_EACH (node, profile->stacks)
        REQUIRE(node->location < profile->locations.count &&
                node->parent < MAX(node - profile->stacks.items, 1));
    ARRAY_EACH (label, profile->labels)
        REQUIRE(MAX(MAX(label->key, label->text), label->unit) < strings &&
                label->next < MAX(label - profile->labels.items, 1));
    ARRAY_EACH (location, profile->locations)
        REQUIRE(location->mapping < profile->mappings.count &&
                location->frame < profile->frames.count &&
                MAX(location->symbol, location->jit_module) < strings &&
                location->reason < UNRESOLVED_COUNT);
    ARRAY_EACH (sample, profile->samples)
        REQUIRE(sample->stack < profile->stacks.count && sample->labels < profile->labels.count);
    REQUIRE(profile->values.count ==
            (uint64_t)profile->samples.count * profile->sample_types.count);
    return NULL;
}
