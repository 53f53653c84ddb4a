#include "read/callgrind/graph.h"

enum {
    /* A share below this part of the total is not split further, which bounds the number of stacks.
     */
    FINEST_SHARE = 5000
};

/* Cost that reaches a function by one stack. */
struct arrival {
    uint32_t stack;
    int64_t amount;
};

struct function_flow {
    int64_t stated_in,
        stated_back; /* by the calls to it that are kept, and by those that close a cycle */
    int64_t inclusive, unclaimed;
    ARRAY(struct arrival) arrivals;
};

struct flows {
    struct cost_graph *graph;
    uint32_t *first,
        *by_function;  /* function F has the costs by_function[first[F]] up to first[F + 1] */
    index_array order; /* callees before their callers */
    uint32_t *rank;    /* 1 + the position in `order` */
    /* For the sample type in hand. */
    uint32_t type;
    struct function_flow *functions;
    int64_t *amounts, *left; /* by cost */
    int64_t *row;
    int64_t finest;
};

enum status cost_graph_add(struct cost_graph *graph, struct graph_cost cost, const int64_t *values)
{
    uint32_t id, type_count = graph->profile->sample_types.count;
    TRY(INTERN(graph->arena, &graph->index, graph->costs, &cost, sizeof cost, &id));
    while (graph->values.count < (uint64_t)graph->costs.count * type_count)
        TRY(ARRAY_PUSH(graph->arena, graph->values, 0));
    for (uint32_t type = 0; type < type_count; type++)
        TRY(add_exactly(&graph->values.items[(size_t)id * type_count + type], values[type]));
    return STATUS_OK;
}

static enum status group_by_function(struct flows *flows)
{
    const struct cost_graph *graph = flows->graph;
    TRY(ARENA_NEW(graph->arena, flows->first, (size_t)graph->function_count + 2));
    TRY(ARENA_NEW(graph->arena, flows->by_function, graph->costs.count));
    ARRAY_EACH (cost, graph->costs)
        flows->first[cost->function + 2]++;
    for (uint32_t i = 0; i < graph->function_count; i++)
        flows->first[i + 2] += flows->first[i + 1];
    for (uint32_t id = 0; id < graph->costs.count; id++)
        flows->by_function[flows->first[graph->costs.items[id].function + 1]++] = id;
    return STATUS_OK;
}

/* Depth first. `visits[F]` is 0 before F is met, and then 1 + how many of its costs were seen. */
static enum status order_from(struct flows *flows, uint32_t root, uint32_t *visits,
                              index_array *path)
{
    struct cost_graph *graph = flows->graph;
    visits[root] = 1;
    TRY(ARRAY_PUSH(graph->arena, *path, root));
    while (path->count > 0) {
        uint32_t function = path->items[path->count - 1];
        uint32_t at = flows->first[function] + visits[function]++ - 1;
        if (at == flows->first[function + 1]) {
            TRY(ARRAY_PUSH(graph->arena, flows->order, path->items[--path->count]));
            flows->rank[function] = flows->order.count;
            continue;
        }
        uint32_t callee = graph->costs.items[flows->by_function[at]].callee;
        if (callee != NO_CALLEE && visits[callee] == 0) {
            visits[callee] = 1;
            TRY(ARRAY_PUSH(graph->arena, *path, callee));
        }
    }
    return STATUS_OK;
}

/* Starts where nothing calls, so that a cycle is cut at the call that returns to its entrance. */
static enum status order_functions(struct flows *flows)
{
    struct cost_graph *graph = flows->graph;
    index_array path = {0};
    uint32_t *visits;
    bool *is_called;
    TRY(ARENA_NEW(graph->arena, visits, graph->function_count));
    TRY(ARENA_NEW(graph->arena, is_called, graph->function_count));
    TRY(ARENA_NEW(graph->arena, flows->rank, graph->function_count));
    ARRAY_EACH (cost, graph->costs)
        if (cost->callee != NO_CALLEE && cost->callee != cost->function)
            is_called[cost->callee] = true;
    for (int pass = 0; pass < 2; pass++)
        for (uint32_t function = 0; function < graph->function_count; function++)
            if (visits[function] == 0 && (pass == 1 || !is_called[function]))
                TRY(order_from(flows, function, visits, &path));
    return STATUS_OK;
}

static int64_t stated(const struct flows *flows, uint32_t cost)
{
    return flows->graph->values
        .items[(size_t)cost * flows->graph->profile->sample_types.count + flows->type];
}

static bool closes_cycle(const struct flows *flows, const struct graph_cost *cost)
{
    return flows->rank[cost->callee] >= flows->rank[cost->function];
}

/* Rounded down; `part` is at most `whole`. */
static int64_t share_of(int64_t amount, int64_t part, int64_t whole)
{
    return part == 0 ? 0 : (int64_t)(__extension__(__int128) amount * part / whole);
}

static enum status sum_calls(struct flows *flows)
{
    const struct cost_graph *graph = flows->graph;
    for (uint32_t id = 0; id < graph->costs.count; id++) {
        const struct graph_cost *cost = &graph->costs.items[id];
        if (cost->callee == NO_CALLEE || cost->callee == cost->function)
            continue;
        struct function_flow *callee = &flows->functions[cost->callee];
        TRY(add_exactly(closes_cycle(flows, cost) ? &callee->stated_back : &callee->stated_in,
                        stated(flows, id)));
    }
    return STATUS_OK;
}

/* Sums the function from its own costs and its parts of its callees. Stated inclusive costs only
 * set the proportions, since in a cycle they count the same cost again. What no call accounts for
 * makes the function a root. */
static enum status sum_function(struct flows *flows, uint32_t position, struct arena *arena)
{
    struct function_flow *function = &flows->functions[position];
    for (uint32_t at = flows->first[position]; at < flows->first[position + 1]; at++) {
        uint32_t id = flows->by_function[at];
        const struct graph_cost *cost = &flows->graph->costs.items[id];
        int64_t amount = cost->callee == NO_CALLEE ? stated(flows, id) : 0;
        if (cost->callee != NO_CALLEE && !closes_cycle(flows, cost)) {
            struct function_flow *callee = &flows->functions[cost->callee];
            amount = share_of(callee->unclaimed, stated(flows, id), callee->stated_in);
            callee->unclaimed -= amount;
            callee->stated_in -= stated(flows, id);
        }
        flows->amounts[id] = flows->left[id] = amount;
        TRY(add_exactly(&function->inclusive, amount));
    }
    int64_t uncalled = MAX(function->inclusive - function->stated_in, 0);
    uncalled = function->stated_in > 0 ? MAX(uncalled - function->stated_back, 0) : uncalled;
    function->unclaimed = function->inclusive - uncalled;
    return uncalled > 0 ? ARRAY_PUSH(arena, function->arrivals, (struct arrival){0, uncalled})
                        : STATUS_OK;
}

static enum status pass_on(struct flows *flows, struct arena *arena, uint32_t stack, uint32_t id,
                           int64_t amount)
{
    struct profile *profile = flows->graph->profile;
    const struct graph_cost *cost = &flows->graph->costs.items[id];
    flows->left[id] -= amount;
    TRY(profile_add_stack(profile, stack, cost->location, &stack));
    if (cost->callee != NO_CALLEE)
        return ARRAY_PUSH(arena, flows->functions[cost->callee].arrivals,
                          (struct arrival){stack, amount});
    flows->row[flows->type] = amount;
    return profile_accumulate_sample(profile, (struct sample){stack, 0, SAMPLE_UNTIMED}, flows->row,
                                     NULL);
}

/* Large shares go in proportion. The crumbs that remain then fill what each cost still lacks. */
static enum status spread_function(struct flows *flows, uint32_t position, struct arena *arena)
{
    struct function_flow *function = &flows->functions[position];
    const uint32_t *first = flows->by_function + flows->first[position];
    const uint32_t *end = flows->by_function + flows->first[position + 1];
    ARRAY_EACH (arrival, function->arrivals) {
        int64_t whole = arrival->amount;
        for (const uint32_t *id = first; whole >= flows->finest && id < end; id++) {
            int64_t share = flows->amounts[*id] < flows->finest
                                ? 0
                                : share_of(whole, flows->amounts[*id], function->inclusive);
            if (share < flows->finest)
                continue;
            arrival->amount -= share;
            TRY(pass_on(flows, arena, arrival->stack, *id, share));
        }
    }
    ARRAY_EACH (arrival, function->arrivals)
        while (arrival->amount > 0 && first < end) {
            int64_t crumb = MIN(arrival->amount, flows->left[*first]);
            arrival->amount -= crumb;
            TRY(crumb > 0 ? pass_on(flows, arena, arrival->stack, *first, crumb) : STATUS_OK);
            first += flows->left[*first] == 0;
        }
    return STATUS_OK;
}

static enum status spread_type(struct flows *flows)
{
    SCRATCH_ARENA(arena);
    const struct cost_graph *graph = flows->graph;
    int64_t total = 0;
    for (uint32_t id = 0; id < graph->costs.count; id++)
        TRY(add_exactly(&total,
                        graph->costs.items[id].callee == NO_CALLEE ? stated(flows, id) : 0));
    flows->finest = MAX(total / FINEST_SHARE, 1);
    TRY(ARENA_NEW(&arena, flows->functions, graph->function_count));
    TRY(ARENA_NEW(&arena, flows->amounts, graph->costs.count));
    TRY(ARENA_NEW(&arena, flows->left, graph->costs.count));
    TRY(ARENA_NEW(&arena, flows->row, graph->profile->sample_types.count));
    TRY(sum_calls(flows));
    ARRAY_EACH (function, flows->order)
        TRY(sum_function(flows, *function, &arena));
    for (uint32_t i = flows->order.count; i-- > 0;)
        TRY(spread_function(flows, flows->order.items[i], &arena));
    return STATUS_OK;
}

enum status cost_graph_make_samples(struct cost_graph *graph)
{
    struct flows flows = {graph};
    TRY(group_by_function(&flows));
    TRY(order_functions(&flows));
    for (; flows.type < graph->profile->sample_types.count; flows.type++)
        TRY(spread_type(&flows));
    return STATUS_OK;
}
