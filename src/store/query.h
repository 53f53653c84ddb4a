/* Merges a store's selected profiles. */
#pragma once

#include "read/reader.h"
#include "store/store.h"

/* Gives `reading->source` the profile, when the store holds any. */
enum status store_query(struct store *store, struct reading *reading);
