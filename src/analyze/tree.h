/* The call tree: stacks merged by the names of their frames. Flame graphs, --peek and --traces
 * are read from it. What needs each node only once uses analyze/tree_walk.h. */
#pragma once

#include "analyze/naming.h"

/* Node 0 is the root, which is no frame. A parent precedes its children. */
struct call_node {
    uint32_t parent;
    uint32_t entity;
    uint32_t depth;
    uint32_t first_child; /* these two are set by call_tree_order() */
    uint32_t next_sibling;
};

struct call_tree {
    struct naming naming;
    ARRAY(struct call_node) nodes;
    /* By stack. An empty stack is the root's, as is one that no sample reaches. */
    uint32_t *node_of_stack;
};

struct node_values {
    int64_t flat;
    int64_t cum;
};

enum status call_tree_build(struct call_tree *tree, struct arena *arena,
                            const struct profile *profile, const struct naming_options *options);

/* The same for a tree that has only its `naming`. */
enum status call_tree_grow(struct call_tree *tree, struct arena *arena,
                           const struct profile *profile);

/* Sums one type into `*values`, which has an item for each node. */
enum status call_tree_sum(const struct call_tree *tree, struct arena *arena,
                          const struct profile *profile, uint32_t sample_type,
                          struct node_values **values);

/* Each entity's position in the order of names. */
enum status rank_entities(const struct naming *naming, struct arena *arena, uint32_t **ranks);
/* Links each node's children, by name. */
enum status call_tree_order(struct call_tree *tree, struct arena *arena);

/* The node after `node` in depth-first order, or 0 at the end. The tree must be ordered. */
uint32_t call_tree_next(const struct call_tree *tree, uint32_t node, bool enters_children);

static inline const struct entity *call_tree_entity(const struct call_tree *tree, uint32_t node)
{
    return &tree->naming.entities.items[tree->nodes.items[node].entity];
}
