/* From the tables of a Firefox profile to stacks. A frame that was never symbolized keeps its
 * address and library, so that profctl names it. */
#pragma once

#include "model/address_space.h"
#include "read/viewer/firefox_tables.h"

struct firefox_library {
    struct mapping mapping; /* without bounds: its addresses are as linked */
    uint64_t base;          /* the linked address that a frame's address counts from */
    bool is_used;
};

/* Set the first three, and zero the rest. The file's scratch arena owns all of it. */
struct firefox_stacks {
    struct json_file *file;
    const struct firefox_tables *thread, *shared;
    ARRAY(struct firefox_library) libraries;
    struct address_space space;
    uint32_t *locations; /* by frame; 0 until needed */
    index_array stacks;  /* by row */
};

/* Converts the table of stacks. `libraries` serves where the thread has none of its own. */
enum status firefox_stacks_init(struct firefox_stacks *stacks, struct json libraries);
/* The stack of a sample that names `row`. */
enum status firefox_stack(struct firefox_stacks *stacks, int64_t row, uint32_t *stack);
