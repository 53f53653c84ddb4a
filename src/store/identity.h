/* Which runs are the same. Two stores that hold a run hold it under one id, so a union of their
 * blocks can be reduced to each run once, with the same outcome in whatever order they come. */
#pragma once

#include "store/store.h"

/* Gives the runs of version 1 blocks ids, which follow from their contents and so agree between
 * copies of a store. That reads their benchmarks. Damage is tolerated when `damage` is not null. */
enum status store_identify(struct store *store, struct damage *damage);

/* Marks as gone each entry that has a tombstone, and all but one copy of each run: the one that was
 * added first, or else the first listed. That one gets each label's latest edit. */
enum status store_reconcile(struct store *store);

/* Sets a label of an entry in `block`, unless that has a later edit. `label` is borrowed. */
enum status entry_edit_label(struct block *block, struct entry *entry, struct text_pair label,
                             uint64_t edited_ns);
/* When the label was last edited; 0 when it is as it was added, or missing. */
uint64_t entry_label_edited_ns(const struct entry *entry, struct slice key);

/* The id of the run that is operand `part`, from 0, of the addition with this seed. */
uint64_t run_id_of(uint64_t seed, uint64_t part);

/* Returned by value, for use in a printf call. */
struct id_text {
    char text[17];
};

struct id_text run_id_text(uint64_t id);
