#include "analyze/peek.h"

#include "analyze/tree.h"
#include "base/sort.h"

struct call {
    uint32_t caller, callee; /* entities; they identify the call */
    int64_t value;
    uint32_t outermost; /* the latest node that counted; calls below it do not */
};

struct peeker {
    struct arena *arena;
    struct call_tree tree;
    struct peeked **by_entity; /* null for what is not looked at */
    ARRAY(struct call) calls;
    struct index index;
};

static enum status count_calls(struct peeker *peeker, const struct node_values *values)
{
    const struct call_tree *tree = &peeker->tree;
    const struct call_node *nodes = tree->nodes.items;
    uint32_t *path; /* by depth */
    TRY(ARENA_NEW(peeker->arena, path, tree->nodes.count));
    for (uint32_t node = 0; (node = call_tree_next(tree, node, true)) != 0;) {
        struct call key = {.caller = nodes[nodes[node].parent].entity,
                           .callee = nodes[node].entity};
        path[nodes[node].depth] = node;
        if (nodes[node].parent == 0 || key.caller == key.callee ||
            !(peeker->by_entity[key.caller] || peeker->by_entity[key.callee]))
            continue;
        uint32_t id;
        TRY(INTERN(peeker->arena, &peeker->index, peeker->calls, &key, offsetof(struct call, value),
                   &id));
        struct call *call = &peeker->calls.items[id];
        uint32_t depth = nodes[call->outermost].depth;
        if (call->outermost != 0 && depth < nodes[node].depth && path[depth] == call->outermost)
            continue;
        call->outermost = node;
        call->value += values[node].cum;
    }
    return STATUS_OK;
}

static int compare_neighbors(const void *a_neighbor, const void *b_neighbor)
{
    const struct neighbor *a = a_neighbor, *b = b_neighbor;
    int order = ORDER(llabs(b->value), llabs(a->value));
    return order ? order : entity_compare(a->entity, b->entity);
}

static enum status list_neighbors(struct peeker *peeker)
{
    const struct entity *entities = peeker->tree.naming.entities.items;
    ARRAY_EACH (call, peeker->calls) {
        struct peeked *caller = peeker->by_entity[call->caller];
        struct peeked *callee = peeker->by_entity[call->callee];
        if (caller && call->value != 0)
            TRY(ARRAY_PUSH(peeker->arena, caller->callees,
                           (struct neighbor){&entities[call->callee], call->value}));
        if (callee && call->value != 0)
            TRY(ARRAY_PUSH(peeker->arena, callee->callers,
                           (struct neighbor){&entities[call->caller], call->value}));
    }
    return STATUS_OK;
}

enum status peek_build(peeked_array *functions, struct arena *arena, const struct profile *profile,
                       const struct table_options *options, struct regex *regex)
{
    struct table table;
    TRY(table_build(&table, arena, profile, options));
    ARRAY_EACH (row, table.rows) {
        bool is_found;
        TRY(regex_search(regex, row->entity.label, &is_found));
        if (is_found)
            TRY(ARRAY_PUSH(arena, *functions, (struct peeked){.row = row}));
    }
    struct peeker peeker = {.arena = arena};
    struct node_values *values;
    TRY(call_tree_build(&peeker.tree, arena, profile, &options->naming));
    TRY(call_tree_sum(&peeker.tree, arena, profile, options->sample_type, &values));
    TRY(call_tree_order(&peeker.tree, arena));
    TRY(ARENA_NEW(arena, peeker.by_entity, peeker.tree.naming.entities.count));
    ARRAY_EACH (function, *functions)
        peeker.by_entity[function->row->entity_id] = function;
    TRY(count_calls(&peeker, values));
    TRY(list_neighbors(&peeker));
    ARRAY_EACH (function, *functions) {
        ARRAY_SORT(function->callers, compare_neighbors);
        ARRAY_SORT(function->callees, compare_neighbors);
    }
    return STATUS_OK;
}
