/* What every change to a store goes through. Writers take turns under a lock; each change is new
 * blocks, then a new manifest, and only then the removal of what that no longer lists. */
#pragma once

#include "store/store.h"
#include "store/update.h"

/* Set `path`, `diagnostics` and a `lock` of -1. Needs writer_finish() always. */
struct writer {
    const char *path;
    struct diagnostics *diagnostics;
    int lock;
    struct arena arena;
    struct manifest manifest; /* as it will be committed */
};

enum status writer_lock(struct writer *writer);
/* Locks the store, which `may_make` makes when there is none, and settles it. */
enum status writer_begin(struct writer *writer, bool may_make);
/* Brings a store of version 1, or a union of several, to one manifest of this version. */
enum status writer_settle(struct writer *writer);
/* Clears up, unlocks, and passes `status` on. */
enum status writer_finish(struct writer *writer, enum status status);

/* Loads the blocks of the writer's manifest. Damage is a failure. Needs store_close() always. */
enum status writer_load(const struct writer *writer, struct store *store);
enum status writer_append(struct writer *writer, struct slice bytes, uint64_t additions);
/* Makes the manifest list what `store` holds now: without the entries that are gone, with the
 * labels that were edited, and with copies of the blocks that lie in other stores. */
enum status writer_adopt(struct writer *writer, struct store *store);
/* Appends the one block, if any, that stands for `listings`, less what `compaction` expires. */
enum status writer_join(struct writer *writer, const struct listing *listings, uint32_t count,
                        struct compaction *compaction);
enum status writer_commit(struct writer *writer);
/* Joins a few of the latest blocks. What was committed stands, so a failure is only a note. */
void writer_tidy(struct writer *writer);
