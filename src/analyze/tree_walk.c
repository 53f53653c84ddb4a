#include "analyze/tree_walk.h"

#include <stdlib.h>

#include "model/samples.h"

enum status tree_walk_init(struct tree_walk *walk, struct arena *arena,
                           const struct profile *profile, const struct naming_options *options,
                           uint32_t sample_type, bool sums_magnitudes)
{
    int64_t bound;
    *walk = (struct tree_walk){.profile = profile};
    TRY(profile_sum_magnitudes(profile, sample_type, &bound));
    TRY(naming_init(&walk->naming, arena, profile, options));
    TRY(rank_entities(&walk->naming, arena, &walk->ranks));
    TRY(ARENA_NEW(arena, walk->stacks, profile->stacks.count));
    struct stack_links *stacks = walk->stacks;
    /* Until a stack is linked, its sibling only marks that it has samples. */
    for (uint32_t i = 0; i < profile->samples.count; i++) {
        int64_t value = profile_values(profile, i)[sample_type];
        struct stack_links *stack = &stacks[profile->samples.items[i].stack];
        stack->cum += sums_magnitudes ? llabs(value) : value;
        stack->next_sibling = 1;
    }
    size_t leaf_count = 0;
    for (uint32_t id = profile->stacks.count - 1; id > 0; id--) {
        if (stacks[id].first_child == 0 && stacks[id].next_sibling == 0)
            continue;
        struct stack_links *parent = &stacks[profile->stacks.items[id].parent];
        leaf_count += stacks[id].first_child == 0;
        stacks[id].next_sibling = parent->first_child;
        parent->first_child = id;
        parent->cum += stacks[id].cum;
    }
    /* No pending part lies below another, so each has a leaf of its own. So have the parts of the
     * node in hand, which stay until its children are listed. */
    return ARENA_NEW(arena, walk->pending, 2 * leaf_count + 1);
}

static void add_part(struct tree_walk *walk, size_t *end, uint32_t stack, uint32_t frame)
{
    walk->values.flat -= walk->stacks[stack].cum;
    walk->pending[(*end)++] =
        (struct node_part){walk->stacks[stack].cum, stack, frame,
                           walk->ranks[walk->naming.ids.items[frame]], walk->depth + 1};
}

static void add_callees(struct tree_walk *walk, size_t *end, uint32_t stack)
{
    for (uint32_t id = walk->stacks[stack].first_child; id != 0; id = walk->stacks[id].next_sibling)
        add_part(walk, end, id,
                 walk->naming.first[walk->profile->stacks.items[id].location + 1] - 1);
}

static int compare_names(const void *left, const void *right)
{
    const struct node_part *a = left, *b = right;
    return ORDER(b->rank, a->rank);
}

static int compare_sizes(const void *left, const void *right)
{
    const struct node_part *a = left, *b = right;
    int order = ORDER(llabs(a->node_cum), llabs(b->node_cum));
    return order ? order : compare_names(a, b);
}

/* Gathers the parts of each child, and puts the first child last. */
static void order_children(struct node_part *parts, size_t count, enum walk_order order)
{
    if (count < 2)
        return;
    qsort(parts, count, sizeof *parts, compare_names);
    for (size_t start = 0, end = 0; start < count;) {
        int64_t cum = 0;
        for (; end < count && parts[end].rank == parts[start].rank; end++)
            cum += parts[end].node_cum;
        for (; start < end; start++)
            parts[start].node_cum = cum;
    }
    if (order == WALK_LARGEST_FIRST)
        qsort(parts, count, sizeof *parts, compare_sizes);
}

void tree_walk_start(struct tree_walk *walk, enum walk_order order)
{
    walk->order = order;
    walk->entity = &walk->naming.entities.items[0];
    walk->depth = walk->part_count = 0;
    walk->pending_count = 0;
    walk->values = (struct node_values){walk->stacks[0].cum, walk->stacks[0].cum};
    add_callees(walk, &walk->pending_count, 0);
    order_children(walk->pending, walk->pending_count, order);
}

bool tree_walk_next(struct tree_walk *walk)
{
    size_t end = walk->pending_count, start = end;
    if (end == 0)
        return false;
    const struct node_part *last = &walk->pending[end - 1];
    while (start > 0 && walk->pending[start - 1].rank == last->rank &&
           walk->pending[start - 1].depth == last->depth)
        start--;
    walk->entity = &walk->naming.entities.items[walk->naming.ids.items[last->frame]];
    walk->depth = last->depth;
    walk->values = (struct node_values){last->node_cum, last->node_cum};
    walk->parts = &walk->pending[start];
    walk->part_count = (uint32_t)(end - start);
    walk->pending_count = start;
    return true;
}

void tree_walk_enter(struct tree_walk *walk)
{
    size_t start = walk->pending_count + walk->part_count, end = start;
    for (uint32_t i = 0; i < walk->part_count; i++) {
        struct node_part part = walk->parts[i];
        if (part.frame > walk->naming.first[walk->profile->stacks.items[part.stack].location])
            add_part(walk, &end, part.stack, part.frame - 1);
        else
            add_callees(walk, &end, part.stack);
    }
    struct node_part *children = &walk->pending[walk->pending_count];
    memmove(children, &walk->pending[start], (end - start) * sizeof *children);
    order_children(children, end - start, walk->order);
    walk->pending_count += end - start;
    walk->part_count = 0;
}

static bool is_child_next(const struct tree_walk *walk)
{
    return walk->pending_count > 0 && walk->pending[walk->pending_count - 1].depth > walk->depth;
}

int64_t tree_walk_first_child_cum(const struct tree_walk *walk)
{
    return is_child_next(walk) ? walk->pending[walk->pending_count - 1].node_cum : 0;
}

void tree_walk_leave(struct tree_walk *walk)
{
    while (is_child_next(walk))
        walk->pending_count--;
}
