/* A chunk's stack tree: the part of a partition's tree that some consecutive profiles use. */
#pragma once

#include "store/block.h"

/* Cuts chunks out of one tree, one after the other. */
struct tree_cutter {
    const struct profile *tables;
    const uint32_t *location_numbers;
    struct arena *arena;
    struct cut_node *nodes; /* by node */
    index_array marked;     /* the nodes of the current chunk */
};

enum status tree_cutter_init(struct tree_cutter *cutter, struct arena *arena,
                             const struct profile *tables, const uint32_t *location_numbers);
/* Puts a sample's stack into the current chunk. */
enum status tree_cutter_mark(struct tree_cutter *cutter, uint32_t stack);
/* Writes the chunk, and starts the next. */
enum status tree_cutter_encode(struct tree_cutter *cutter, struct arena *scratch,
                               struct columns_out *out);
/* The stored id of a stack in the chunk that was written last. */
uint32_t tree_cutter_number(const struct tree_cutter *cutter, uint32_t stack);

/* Appends the chunk's nodes to `tables->stacks`. `stacks` yields the node of each stored id. */
enum status stacks_decode(struct block *block, struct section_key key, struct profile *tables,
                          struct arena *scratch, index_array *stacks);
