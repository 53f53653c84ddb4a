/* One process's numbers in the ledger: its totals, each site's share of them, and its curve. They
 * change together under one lock, so that the sites' shares of the peak add up to it exactly.
 * Call these only between heap_enter() and heap_leave(). */
#pragma once

#include "record/preload/preload.h"

/* Null when the ledger is full. It is made at the first call in each process. */
struct ledger_heap *account_open(void);
/* Null while this process has counted nothing. */
struct ledger_heap *account_if_open(void);
/* For the child of a fork, which counts for itself. */
void account_forget(void);
/* False for a site of the process that this one was forked from, and for null. */
bool account_owns(const struct ledger_stack *site);

/* `old` is the block that `block` was resized from, or null. */
void account_allocation(const struct block *block, const struct block *old);
void account_free(const struct block *block, bool is_temporary);
