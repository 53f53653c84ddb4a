/* The step that keeps the largest nodes of the call tree. */
#include "analyze/stacks.h"
#include "analyze/tree_walk.h"
#include "base/sort.h"

/* The weight of the lightest node that is kept, and how many nodes of just that weight are. */
struct cutoff {
    int64_t weight;
    uint64_t ties;
};

/* Leaves `ties` 0 when the tree has no more than `count` nodes. */
static enum status find_cutoff(struct tree_walk *walk, struct arena *scratch, uint64_t count,
                               struct cutoff *cutoff)
{
    ARRAY(uint64_t) heaviest = {0}; /* complemented, so that they sort first */
    *cutoff = (struct cutoff){-1};
    tree_walk_start(walk, WALK_LARGEST_FIRST);
    while (tree_walk_next(walk)) {
        if (walk->values.cum <= cutoff->weight)
            continue;
        TRY(ARRAY_PUSH(scratch, heaviest, ~(uint64_t)walk->values.cum));
        tree_walk_enter(walk);
        if (heaviest.count / 2 < MAX(count, 2048))
            continue;
        TRY(ARRAY_SORT_BY_KEY(scratch, heaviest));
        heaviest.count = (uint32_t)count + 1;
        cutoff->weight = (int64_t)~heaviest.items[count];
    }
    if (heaviest.count <= count)
        return STATUS_OK;
    TRY(ARRAY_SORT_BY_KEY(scratch, heaviest));
    cutoff->weight = (int64_t)~heaviest.items[count - 1];
    for (uint64_t i = 0; i < count; i++)
        cutoff->ties += heaviest.items[i] == heaviest.items[count - 1];
    return STATUS_OK;
}

/* Ties go by name, depth first, so the order of the inputs does not matter. A parent weighs at
 * least as much as its child and comes first in a tie, so what is chosen is a tree. */
enum status stacks_choose_nodes(const struct profile *profile, struct arena *arena,
                                const struct naming_options *naming, uint32_t sample_type,
                                uint64_t count, kept_stack_array *kept)
{
    SCRATCH_ARENA(scratch);
    struct tree_walk walk;
    struct cutoff cutoff;
    *kept = (kept_stack_array){0};
    TRY(tree_walk_init(&walk, &scratch, profile, naming, sample_type, true));
    TRY(find_cutoff(&walk, &scratch, count, &cutoff));
    if (cutoff.ties == 0)
        return STATUS_OK;
    tree_walk_start(&walk, WALK_BY_NAME);
    while (tree_walk_next(&walk)) {
        if (walk.values.cum < cutoff.weight + (cutoff.ties == 0))
            continue;
        cutoff.ties -= walk.values.cum == cutoff.weight;
        for (const struct node_part *part = walk.parts; part < walk.parts + walk.part_count;
             part++) {
            uint32_t innermost = walk.naming.first[profile->stacks.items[part->stack].location];
            TRY(ARRAY_PUSH(arena, *kept,
                           (struct kept_stack){part->stack, part->frame - innermost}));
        }
        tree_walk_enter(&walk);
    }
    return STATUS_OK;
}

/* Adds what is kept of a location, its outer frames, to `*stack`. */
static enum status add_outer_frames(struct profile *profile, uint32_t id, uint32_t lost_frames,
                                    uint32_t *stack)
{
    struct location location = profile->locations.items[id];
    for (uint32_t i = 0; i < lost_frames; i++)
        location.frame = profile->frames.items[location.frame].caller;
    if (lost_frames > 0)
        TRY(profile_add_location(profile, location, &id));
    return profile_add_stack(profile, *stack, id, stack);
}

enum status stacks_cut(struct profile *profile, struct arena *scratch, const struct profile *from,
                       const kept_stack_array *kept)
{
    uint32_t other, count = from->stacks.count;
    uint32_t *stacks; /* until a stack is replaced, 1 + the frames that it loses, or 0 for all */
    bool *is_whole;
    TRY(ARENA_NEW(scratch, stacks, count));
    TRY(ARENA_NEW(scratch, is_whole, count));
    TRY(profile_add_named_location(profile, SLICE("other"), &other));
    ARRAY_EACH (entry, *kept)
        stacks[entry->stack] = entry->lost_frames + 1;
    is_whole[0] = true;
    for (uint32_t id = 1; id < count; id++) {
        struct stack_node node = from->stacks.items[id];
        uint32_t mark = stacks[id];
        is_whole[id] = mark == 1;
        stacks[id] = stacks[node.parent];
        if (mark != 0)
            TRY(add_outer_frames(profile, node.location, mark - 1, &stacks[id]));
        if (is_whole[node.parent] && !is_whole[id])
            TRY(profile_add_stack(profile, stacks[id], other, &stacks[id]));
    }
    return stacks_replace(profile, stacks);
}
