#include "model/address_space.h"

#include "base/sort.h"

enum status address_space_map(struct address_space *space, struct region region)
{
    TRY(ARRAY_RESERVE(space->arena, space->regions, 2));
    struct region *regions = space->regions.items, pieces[3];
    uint32_t first = (uint32_t)ARRAY_COUNT_UP_TO(space->regions, region.start), count = 0;
    uint32_t end = (uint32_t)ARRAY_COUNT_UP_TO(space->regions, region.limit - 1);
    first -= first > 0 && regions[first - 1].limit > region.start;
    if (first < end && regions[first].start < region.start)
        pieces[count++] =
            (struct region){regions[first].start, region.start, regions[first].announced};
    if (region.announced)
        pieces[count++] = region;
    if (first < end && regions[end - 1].limit > region.limit)
        pieces[count++] =
            (struct region){region.limit, regions[end - 1].limit, regions[end - 1].announced};
    memmove(regions + first + count, regions + end, (space->regions.count - end) * sizeof *regions);
    memcpy(regions + first, pieces, count * sizeof *regions);
    space->regions.count = space->regions.count - (end - first) + count;
    return STATUS_OK;
}

struct announced_mapping *address_space_find(const struct address_space *space, uint64_t address)
{
    size_t after = ARRAY_COUNT_UP_TO(space->regions, address);
    bool is_mapped = after > 0 && address < space->regions.items[after - 1].limit;
    return is_mapped ? space->regions.items[after - 1].announced : NULL;
}

enum status announced_mapping_use(struct announced_mapping *announced, struct profile *profile)
{
    return announced->id ? STATUS_OK
                         : profile_add_mapping(profile, announced->mapping, &announced->id);
}

/* The main binary, which is mapped lowest, must be the profile's first mapping. */
static enum status use_program(struct address_space *space)
{
    ARRAY_EACH (region, space->regions) {
        const struct mapping *mapping = &region->announced->mapping;
        if (slice_starts_with(profile_text(space->profile, mapping->path), "/") &&
            slice_contains(profile_text(space->profile, mapping->permissions), "x"))
            return announced_mapping_use(region->announced, space->profile);
    }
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
    if (known->count == 0)
        TRY(use_program(space));
    struct announced_mapping *announced = address_space_find(space, address - is_return_address);
    if (announced)
        TRY(announced_mapping_use(announced, space->profile));
    struct location added = {address, .mapping = announced ? announced->id : 0,
                             .flags = is_return_address ? LOCATION_RETURN_ADDRESS : 0};
    TRY(profile_add_location(space->profile, added, location));
    return map_put(space->arena, known, address, *location);
}
