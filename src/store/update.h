/* The ways to change a store. Each happens whole or not at all, whenever the process is killed. */
#pragma once

#include "store/store.h"

/* Fails unless `path` is a store, or a place where one may be made. */
enum status store_require_usable(const char *path);

enum addition {
    ADDITION_MADE,
    ADDITION_REPEATED, /* the store has the key */
    ADDITION_GONE,     /* it had the key, whose run was removed or has expired */
};

/* Adds a block, making the store when there is none, and then merges a few of the latest. With a
 * `key`, which may be empty, only when the store has never had that. */
enum status store_add(const char *path, struct slice block_bytes, struct slice key,
                      struct diagnostics *diagnostics, enum addition *outcome);

struct compaction {
    bool expires;
    int64_t oldest_ns; /* earlier entries expire */
    bool repairs;      /* set damaged blocks aside, and replace a damaged manifest */

    /* Results. */
    uint64_t blocks_before, blocks_after, bytes_before, bytes_after, kept, expired;
};

enum status store_compact(const char *path, struct compaction *compaction,
                          struct diagnostics *diagnostics);

/* Counts of runs. */
struct merging {
    uint64_t added;      /* that only the others had */
    uint64_t removed;    /* from the store, since another had removed them */
    uint64_t relabelled; /* by an edit in another */
    uint64_t replaced;   /* by an earlier addition of the same key in another */
    uint64_t superseded; /* of the others', by an earlier addition of the same key */
    uint64_t refused;    /* of the others', since they were removed or have expired */
    uint64_t total;      /* afterwards */
};

/* Brings in what the stores at `others` hold, making the store when there is none. */
enum status store_merge(const char *path, const text_array *others, struct diagnostics *diagnostics,
                        struct merging *merging);

/* Removes or labels the runs that have a selected entry. */
struct edit {
    const struct selection *selection;
    text_array ids;    /* any of them, each a run's id or a key; none for all */
    pair_array labels; /* to set; with none the runs are removed */
    bool is_dry;
    /* Is shown the first entry of each run that changes, as it was, before anything is written. */
    enum status (*report)(void *context, const struct entry *entry);
    void *context;

    /* Results. */
    uint64_t selected, changed;
};

enum status store_edit(const char *path, struct edit *edit, struct diagnostics *diagnostics);
