/* Changing a store. Writers take turns under a lock; each change is new blocks, then the manifest,
 * and only then the removal of what the manifest no longer lists. */
#pragma once

#include "store/manifest.h"

/* Fails unless `path` is a store, or a place where one may be made. */
enum status store_require_usable(const char *path);

/* Adds a block, making the store when there is none, and then merges a few of the latest. */
enum status store_add(const char *path, struct slice block_bytes, struct diagnostics *diagnostics);

struct compaction {
    bool expires;
    int64_t oldest_ns; /* earlier entries expire */
    bool repairs;      /* set damaged blocks aside, and replace a damaged manifest */

    /* Results. */
    uint64_t blocks_before, blocks_after, bytes_before, bytes_after, kept, expired;
};

enum status store_compact(const char *path, struct compaction *compaction,
                          struct diagnostics *diagnostics);
