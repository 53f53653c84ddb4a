/* A process's mappings, for readers of raw addresses. A mapping joins the profile when an address
 * first falls in it. */
#pragma once

#include "base/map.h"
#include "model/profile.h"

struct region {
    struct mapping mapping;
    uint32_t id; /* in the profile; 0 until used */
};

/* Set `profile` and `arena`, and zero the rest. */
struct address_space {
    struct profile *profile;
    struct arena *arena;
    ARRAY(struct region) regions;
    bool is_sorted;
    struct map locations[2]; /* by address: pcs, and return addresses */
};

/* Mappings must not overlap, and all are added before the first address. */
enum status address_space_add(struct address_space *space, struct mapping mapping);
enum status address_space_locate(struct address_space *space, uint64_t address,
                                 bool is_return_address, uint32_t *location);
