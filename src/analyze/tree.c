#include "analyze/tree.h"

#include "base/sort.h"
#include "model/samples.h"

static enum status add_child(struct call_tree *tree, struct arena *arena, struct index *index,
                             uint32_t entity, uint32_t *node)
{
    uint32_t parent = *node;
    struct index_probe probe = index_probe(hash_integer((uint64_t)parent << 32 | entity));
    while (index_next(index, &probe, node))
        if (tree->nodes.items[*node].parent == parent && tree->nodes.items[*node].entity == entity)
            return STATUS_OK;
    struct call_node child = {
        .parent = parent, .entity = entity, .depth = tree->nodes.items[parent].depth + 1};
    *node = tree->nodes.count;
    TRY(ARRAY_PUSH(arena, tree->nodes, child));
    return index_add(arena, index, probe, *node);
}

enum status call_tree_build(struct call_tree *tree, struct arena *arena,
                            const struct profile *profile, const struct naming_options *options)
{
    *tree = (struct call_tree){0};
    TRY(naming_init(&tree->naming, arena, profile, options));
    return call_tree_grow(tree, arena, profile);
}

enum status call_tree_grow(struct call_tree *tree, struct arena *arena,
                           const struct profile *profile)
{
    const struct stack_node *stacks = profile->stacks.items;
    const struct naming *naming = &tree->naming;
    bool *is_used;
    TRY(ARENA_NEW(arena, tree->node_of_stack, profile->stacks.count));
    TRY(ARENA_NEW(arena, is_used, profile->stacks.count));
    TRY(ARRAY_PUSH(arena, tree->nodes, (struct call_node){0}));
    ARRAY_EACH (sample, profile->samples)
        for (uint32_t id = sample->stack; !is_used[id]; id = stacks[id].parent)
            is_used[id] = true;
    struct index index = {0};
    for (uint32_t id = 1; id < profile->stacks.count; id++) {
        if (!is_used[id])
            continue;
        uint32_t location = stacks[id].location, node = tree->node_of_stack[stacks[id].parent];
        for (uint32_t i = naming->first[location + 1]; i-- > naming->first[location];)
            TRY(add_child(tree, arena, &index, naming->ids.items[i], &node));
        tree->node_of_stack[id] = node;
    }
    return STATUS_OK;
}

enum status call_tree_sum(const struct call_tree *tree, struct arena *arena,
                          const struct profile *profile, uint32_t sample_type,
                          struct node_values **values)
{
    int64_t bound;
    struct node_values *sums;
    TRY(profile_sum_magnitudes(profile, sample_type, &bound));
    TRY(ARENA_NEW(arena, sums, tree->nodes.count));
    for (uint32_t i = 0; i < profile->samples.count; i++)
        sums[tree->node_of_stack[profile->samples.items[i].stack]].flat +=
            profile_values(profile, i)[sample_type];
    for (uint32_t node = tree->nodes.count; node-- > 0;) {
        sums[node].cum += sums[node].flat;
        if (node > 0)
            sums[tree->nodes.items[node].parent].cum += sums[node].cum;
    }
    *values = sums;
    return STATUS_OK;
}

static int compare_entities(const void *a, const void *b)
{
    return entity_compare(*(const struct entity *const *)a, *(const struct entity *const *)b);
}

enum status rank_entities(const struct naming *naming, struct arena *arena, uint32_t **ranks)
{
    ARRAY(const struct entity *) sorted = {0};
    ARRAY_EACH (entity, naming->entities)
        TRY(ARRAY_PUSH(arena, sorted, entity));
    ARRAY_SORT(sorted, compare_entities);
    TRY(ARENA_NEW(arena, *ranks, sorted.count));
    for (uint32_t i = 0; i < sorted.count; i++)
        (*ranks)[sorted.items[i] - naming->entities.items] = i;
    return STATUS_OK;
}

enum status call_tree_order(struct call_tree *tree, struct arena *arena)
{
    struct {
        uint64_t key;
        uint32_t node;
    } * order;
    struct call_node *nodes = tree->nodes.items;
    uint32_t *ranks, count = tree->nodes.count - 1;
    TRY(rank_entities(&tree->naming, arena, &ranks));
    TRY(ARENA_NEW(arena, order, count));
    for (uint32_t i = 0; i < count; i++) {
        order[i].node = i + 1;
        order[i].key = ranks[nodes[i + 1].entity];
        nodes[nodes[i + 1].parent].first_child = 0;
    }
    TRY(sort_by_key(arena, order, count, sizeof *order));
    for (uint32_t i = count; i-- > 0;) {
        struct call_node *node = &nodes[order[i].node];
        node->next_sibling = nodes[node->parent].first_child;
        nodes[node->parent].first_child = order[i].node;
    }
    return STATUS_OK;
}

uint32_t call_tree_next(const struct call_tree *tree, uint32_t node, bool enters_children)
{
    const struct call_node *nodes = tree->nodes.items;
    if (enters_children && nodes[node].first_child != 0)
        return nodes[node].first_child;
    while (node != 0 && nodes[node].next_sibling == 0)
        node = nodes[node].parent;
    return nodes[node].next_sibling;
}
