/* Goes through the call tree depth first without building it. A node is the set of stacks whose
 * frames have the same names, and its children are found when it is entered. That takes 16 bytes
 * for each of the profile's stack nodes, far less than a `struct call_tree` does.
 * Only tree_walk_init() allocates, so a writer cannot fail halfway. */
#pragma once

#include "analyze/tree.h"

enum walk_order {
    WALK_LARGEST_FIRST,
    WALK_BY_NAME,
};

/* One stack's share in a node. */
struct node_part {
    int64_t node_cum; /* of all the node's parts */
    uint32_t stack;
    uint32_t frame; /* of the stack's last location: a position in the naming's `ids` */
    uint32_t rank;  /* of that frame's name */
    uint32_t depth;
};

struct tree_walk {
    /* The node in hand. The root is no frame, and has depth 0. */
    const struct entity *entity;
    uint32_t depth;
    struct node_values values; /* `flat` is set by tree_walk_enter() */
    const struct node_part *parts;
    uint32_t part_count;

    const struct profile *profile;
    struct naming naming;
    enum walk_order order;
    uint32_t *ranks; /* by entity */
    struct stack_links {
        int64_t cum;
        uint32_t first_child, next_sibling;
    } * stacks;
    struct node_part *pending; /* the nodes to come, the next one last */
    size_t pending_count;
};

/* With `sums_magnitudes`, negative values count as positive. */
enum status tree_walk_init(struct tree_walk *walk, struct arena *arena,
                           const struct profile *profile, const struct naming_options *options,
                           uint32_t sample_type, bool sums_magnitudes);
/* Enters the root. */
void tree_walk_start(struct tree_walk *walk, enum walk_order order);
/* False at the end. The children of a node that was not entered are passed over. */
bool tree_walk_next(struct tree_walk *walk);
/* Makes the node's children come next. Its `parts` are gone afterwards. */
void tree_walk_enter(struct tree_walk *walk);
/* After tree_walk_enter(): the `cum` of the first child, or 0 when there is none. */
int64_t tree_walk_first_child_cum(const struct tree_walk *walk);
/* Takes tree_walk_enter() back. */
void tree_walk_leave(struct tree_walk *walk);
