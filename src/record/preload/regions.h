/* The readable memory of this process, for the search for lost blocks. It is loaded once, in a
 * process that maps nothing else meanwhile, and never freed. */
#pragma once

#include "record/preload/preload.h"

struct region {
    uint64_t start, limit;
    bool is_writable, is_shared, is_file;
};

struct regions {
    struct region *items; /* in order of address */
    size_t count;
    int page_map; /* /proc/self/pagemap, or -1 */
};

bool regions_load(struct regions *regions);
/* Null when the address cannot be read. */
const struct region *regions_find(const struct regions *regions, uint64_t address);
/* Visits the parts of `range` that can be read, and leaves out long stretches that were never
 * written, so that a large reservation costs nothing. */
void regions_visit(const struct regions *regions, struct ledger_range range,
                   void (*visit)(struct ledger_range));
