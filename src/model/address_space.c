#include "model/address_space.h"

#include "base/sort.h"

enum status address_space_add(struct address_space *space, struct mapping mapping)
{
    space->is_sorted = false;
    return ARRAY_PUSH(space->arena, space->regions, (struct region){mapping, 0});
}

static enum status use_region(struct address_space *space, struct region *region)
{
    return region->id ? STATUS_OK
                      : profile_add_mapping(space->profile, region->mapping, &region->id);
}

/* The main binary, which is mapped lowest, must be the profile's first mapping. */
static enum status prepare(struct address_space *space)
{
    TRY(ARRAY_SORT_BY_KEY(space->arena, space->regions));
    space->is_sorted = true;
    ARRAY_EACH (region, space->regions)
        if (slice_starts_with(profile_text(space->profile, region->mapping.path), "/") &&
            slice_contains(profile_text(space->profile, region->mapping.permissions), "x"))
            return use_region(space, region);
    return STATUS_OK;
}

enum status address_space_locate(struct address_space *space, uint64_t address,
                                 bool is_return_address, uint32_t *location)
{
    struct map *known = &space->locations[is_return_address];
    uint64_t found;
    if (map_get(known, address, &found)) {
        *location = (uint32_t)found;
        return STATUS_OK;
    }
    if (!space->is_sorted)
        TRY(prepare(space));
    struct location added = {.address = address,
                             .flags = is_return_address ? LOCATION_RETURN_ADDRESS : 0};
    uint64_t pc = address - is_return_address;
    size_t after = ARRAY_COUNT_UP_TO(space->regions, pc);
    if (after > 0 && pc < space->regions.items[after - 1].mapping.limit) {
        TRY(use_region(space, &space->regions.items[after - 1]));
        added.mapping = space->regions.items[after - 1].id;
    }
    TRY(profile_add_location(space->profile, added, location));
    return map_put(space->arena, known, address, *location);
}
