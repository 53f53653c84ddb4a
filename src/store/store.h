/* A store as it was at one moment. Its blocks stay open, so writers need not wait for readers. */
#pragma once

#include "model/selection.h"
#include "store/manifest.h"

struct store {
    const char *path;
    struct arena arena;
    struct manifest manifest;
    ARRAY(struct block) blocks; /* open; empty until store_load() */
    bool is_identified;
};

/* Needs store_close() always. */
enum status store_open(struct store *store, const char *path);
/* Opens the blocks that `store->manifest` lists. */
enum status store_open_blocks(struct store *store);
void store_close(struct store *store);
/* Opens the file that `listing` names. One that is missing fails later, in block_load(). */
enum status store_open_block(struct arena *arena, const char *directory, struct listing listing,
                             struct block *block);

/* Turns a failure to read a block into a warning, since the other blocks still count. */
enum status store_tolerate(struct damage *damage, enum status status);
/* Warns if the artifact was damaged when it was added. */
void store_warn_if_damaged(const struct store *store, const struct entry *entry,
                           struct diagnostics *diagnostics);
/* Loads every block; a damaged one is tolerated, unless it leaves nothing. In a union of
 * stores, each run then counts once. */
enum status store_load(struct store *store, struct damage *damage);

enum selecting {
    SELECT_ENTRIES, /* by their own labels and time */
    SELECT_SAMPLES, /* the entries that may hold a selected sample */
};

/* Sets each entry's `is_selected`. */
enum status store_select(struct store *store, const struct selection *selection,
                         enum selecting selecting);

struct entry_place {
    struct entry *entry;
    uint32_t block; /* a position */
};

typedef ARRAY(struct entry_place) place_array;

/* The selected entries, oldest first. */
enum status store_selected(struct store *store, place_array *places);
/* The same, with the entries of a run next to each other. */
enum status store_selected_by_run(struct store *store, place_array *places);

static inline bool is_same_run(const struct entry_place *a, const struct entry_place *b)
{
    return a->block == b->block && a->entry->run == b->entry->run;
}

/* The position after the last entry of the run that starts at `first`. */
static inline uint32_t run_end(const place_array *places, uint32_t first)
{
    uint32_t end = first + 1;
    while (end < places->count && is_same_run(&places->items[first], &places->items[end]))
        end++;
    return end;
}

/* A run's traces add up, but the highest peak stands. */
enum status run_add_allocations(const struct store *store, const place_array *places,
                                uint32_t first, struct allocation_totals *sums);

struct partition;
typedef enum status partition_visitor(void *context, struct partition *partition);

/* Loads, one at a time, each partition that has selected entries, with their stacks as `report`
 * counts them. Damage is tolerated when `damage` is not null. */
enum status store_visit(struct store *store, struct diagnostics *diagnostics, struct damage *damage,
                        partition_visitor *visit, void *context);
