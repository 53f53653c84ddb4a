/* What a process has mapped at one moment, for readers of raw addresses: from a copy of
 * /proc/PID/maps, or from perf's records as they pass. It lives in the reader's scratch arena. A
 * mapping joins the profile only when an address falls in it, so unused ones cost nothing there. */
#pragma once

#include "base/map.h"
#include "model/profile.h"

/* A mapping as it was announced. Forked processes share it. */
struct announced_mapping {
    struct mapping mapping;
    uint32_t id;     /* in the profile; 0 until an address falls in it */
    uint32_t pid;    /* that mapped it, when known */
    uint32_t symbol; /* for kernel code that is one function */
    bool is_program, is_anonymous;
};

struct region {
    uint64_t start, limit; /* what later mappings have left of it */
    struct announced_mapping *announced;
};

/* Set `profile` and `arena`, and zero the rest. */
struct address_space {
    struct profile *profile;
    struct arena *arena;
    ARRAY(struct region) regions; /* sorted, and without overlaps */
    struct map locations[2];      /* by address: pcs, and return addresses */
};

/* Replaces whatever was mapped there; without `announced`, by nothing. */
enum status address_space_map(struct address_space *space, struct region region);
/* Null outside every mapping. */
struct announced_mapping *address_space_find(const struct address_space *space, uint64_t address);
/* Adds the mapping to the profile, unless it is there. */
enum status announced_mapping_use(struct announced_mapping *announced, struct profile *profile);
/* The location of an address. It is remembered, so all mappings must be there by now. */
enum status address_space_locate(struct address_space *space, uint64_t address,
                                 bool is_return_address, uint32_t *location);
