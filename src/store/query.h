/* Merges a store's selected profiles. */
#pragma once

#include "read/reader.h"
#include "store/store.h"

/* Sums the profiles of each kind: the first into `reading->source`, the others into new sources. */
enum status store_query(struct store *store, struct reading *reading);
