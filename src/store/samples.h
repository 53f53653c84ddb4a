/* One profile's samples, within a chunk's samples section. */
#pragma once

#include "store/entry.h"

/* A profile in a partition. Its samples hold ids of the partition's tables. */
struct member {
    struct entry *entry;
    struct sample *samples;
    int64_t *values; /* for each sample, one for each of the entry's sample types */
};

enum {
    SAMPLES_LAST_COLUMN = 15
};

/* The samples' stacks are stored ids already. Samples whose order means nothing go by stack. */
enum status samples_encode(struct columns_out *out, struct arena *scratch,
                           const struct member *member);
/* Fills the member of `member->entry` from `arena`, if that is selected. `stacks` has the node of
 * each stored id. */
enum status samples_decode(struct columns_in *in, struct arena *arena, const index_array *stacks,
                           uint32_t label_count, struct member *member);
