/* Parquet's DELTA_BINARY_PACKED integers: a first value, then blocks of differences. A block is its
 * least difference and several miniblocks, each packed to a width of its own. The two delta
 * encodings of text keep their lengths this way too. */
#pragma once

#include "base/cursor.h"

/* Borrows the page. Damage, or asking for more values than there are, fails `cursor`. */
struct deltas {
    struct cursor cursor;
    uint64_t miniblocks_per_block, values_per_miniblock;
    uint64_t left, left_in_miniblock; /* values */
    uint64_t value;                   /* the latest; sums wrap around, as the writer's did */
    uint64_t least;
    struct cursor widths; /* of the block's miniblocks that are still to come */
    struct cursor packed; /* the rest of the miniblock */
    unsigned width_bits, bit_count;
    __extension__ unsigned __int128 bits;
    bool has_begun;
};

/* Starts on the integers at `*page`, and moves `*page` past all of them. */
struct deltas deltas_take(struct cursor *page);
uint64_t deltas_next(struct deltas *deltas);
