/* Saved DWARF indexes: $XDG_CACHE_HOME/profctl/BUILD_ID.index. An entry is replaced by renaming,
 * so runs need no lock. The cache only saves time: no failure here is the caller's. */
#pragma once

#include "io/mapped.h"
#include "symbolize/dwarf/dwarf.h"

/* A zeroed value is a cache that holds and keeps nothing. */
struct cache_entry {
    const char *path;
    uint64_t fingerprint;
    struct mapped_file file;
    struct slice saved; /* for dwarf_open_source() */
};

/* `fingerprint` stands for the debug files in use: an entry made from others counts as absent. */
enum status cache_open(struct cache_entry *entry, struct arena *arena, struct slice build_id,
                       uint64_t fingerprint);
/* Writes the entry, then drops those that were used longest ago until the cache fits its size. */
void cache_store(const struct cache_entry *entry, struct dwarf *dwarf);
void cache_close(struct cache_entry *entry);
