/* Nodes are stored depth first. A call site nearly always leads to one of the few locations that
 * it led to before, so a node's location is stored as a rank among those. */
#include "store/stacks.h"

#include "base/sort.h"

enum {
    NODE_CLIMB = 1,
    NODE_RANK = 2,
    NODE_LOCATION = 3,
};

enum {
    RANK_MAX = 100
};

/* For each location, those seen under it, the latest first. */
struct callees {
    uint32_t *heads;
    ARRAY(struct callee {
        uint32_t location;
        uint32_t next;
    })
    links;
};

static enum status callees_init(struct callees *callees, struct arena *arena, uint32_t locations)
{
    *callees = (struct callees){0};
    TRY(ARENA_NEW(arena, callees->heads, locations));
    return ARRAY_PUSH(arena, callees->links, (struct callee){0});
}

/* What a location without a rank is counted from. */
static uint32_t callees_guess(const struct callees *callees, uint32_t caller)
{
    uint32_t head = callees->heads[caller];
    return head ? callees->links.items[head].location : caller;
}

static enum status callees_add(struct callees *callees, struct arena *arena, uint32_t caller,
                               uint32_t location)
{
    TRY(ARRAY_PUSH(arena, callees->links, (struct callee){location, callees->heads[caller]}));
    callees->heads[caller] = callees->links.count - 1;
    return STATUS_OK;
}

/* From 1; 0 when the location has none. */
static uint32_t callees_rank(const struct callees *callees, uint32_t caller, uint32_t location)
{
    uint32_t at = callees->heads[caller];
    for (uint32_t rank = 1; at != 0 && rank <= RANK_MAX; rank++, at = callees->links.items[at].next)
        if (callees->links.items[at].location == location)
            return rank;
    return 0;
}

/* Moves the callee of that rank to the front. False when there is none. */
static bool callees_promote(struct callees *callees, uint32_t caller, uint32_t rank)
{
    uint32_t *slot = &callees->heads[caller];
    for (; rank > 1 && *slot != 0; rank--)
        slot = &callees->links.items[*slot].next;
    uint32_t found = *slot;
    if (found == 0)
        return false;
    *slot = callees->links.items[found].next;
    callees->links.items[found].next = callees->heads[caller];
    callees->heads[caller] = found;
    return true;
}

struct cut_node {
    uint32_t first_child;
    uint32_t next_sibling;
    uint32_t number;
    bool is_marked;
    bool is_sampled;
};

enum status tree_cutter_init(struct tree_cutter *cutter, struct arena *arena,
                             const struct profile *tables, const uint32_t *location_numbers)
{
    *cutter = (struct tree_cutter){tables, location_numbers, arena};
    return ARENA_NEW(arena, cutter->nodes, tables->stacks.count);
}

enum status tree_cutter_mark(struct tree_cutter *cutter, uint32_t stack)
{
    for (uint32_t at = stack; at != 0 && !cutter->nodes[at].is_marked;
         at = cutter->tables->stacks.items[at].parent) {
        cutter->nodes[at] = (struct cut_node){.is_marked = true};
        TRY(ARRAY_PUSH(cutter->arena, cutter->marked, at));
    }
    cutter->nodes[stack].is_sampled = true;
    return STATUS_OK;
}

uint32_t tree_cutter_number(const struct tree_cutter *cutter, uint32_t stack)
{
    return cutter->nodes[stack].number;
}

static uint32_t location_of(const struct tree_cutter *cutter, uint32_t node)
{
    return cutter->location_numbers[cutter->tables->stacks.items[node].location];
}

/* Siblings go by location. */
static enum status link_children(struct tree_cutter *cutter, struct arena *scratch)
{
    ARRAY(uint64_t) order = {0};
    ARRAY_EACH (node, cutter->marked)
        TRY(ARRAY_PUSH(scratch, order, (uint64_t)location_of(cutter, *node) << 32 | *node));
    TRY(ARRAY_SORT_BY_KEY(scratch, order));
    cutter->nodes[0].first_child = 0;
    while (order.count > 0) {
        uint32_t node = (uint32_t)order.items[--order.count];
        struct cut_node *parent = &cutter->nodes[cutter->tables->stacks.items[node].parent];
        cutter->nodes[node].next_sibling = parent->first_child;
        parent->first_child = node;
    }
    return STATUS_OK;
}

static enum status put_location(struct columns_out *out, struct callees *callees,
                                struct arena *scratch, uint32_t caller, uint32_t location)
{
    uint32_t rank = callees_rank(callees, caller, location);
    column_put(out, NODE_RANK, rank);
    if (rank != 0 && callees_promote(callees, caller, rank))
        return STATUS_OK;
    column_put_signed(out, NODE_LOCATION, (int64_t)location - callees_guess(callees, caller));
    return callees_add(callees, scratch, caller, location);
}

enum status tree_cutter_encode(struct tree_cutter *cutter, struct arena *scratch,
                               struct columns_out *out)
{
    const struct stack_node *stacks = cutter->tables->stacks.items;
    struct callees callees;
    TRY(callees_init(&callees, scratch, cutter->tables->locations.count));
    TRY(link_children(cutter, scratch));
    uint32_t sampled = 0;
    uint64_t climb = 0;
    for (uint32_t id = cutter->nodes[0].first_child; id != 0;) {
        struct cut_node *node = &cutter->nodes[id];
        node->is_marked = false;
        node->number = node->is_sampled ? ++sampled : 0;
        out->rows++;
        column_put(out, NODE_CLIMB, climb << 1 | node->is_sampled);
        TRY(put_location(out, &callees, scratch, location_of(cutter, stacks[id].parent),
                         location_of(cutter, id)));
        uint32_t next = node->first_child;
        for (climb = 0; next == 0 && id != 0; id = stacks[id].parent, climb++)
            next = cutter->nodes[id].next_sibling;
        id = next;
    }
    cutter->marked.count = 0;
    return STATUS_OK;
}

struct decoder {
    struct profile *tables;
    struct arena *scratch;
    index_array *stacks;
};

static enum status get_nodes(struct columns_in *in, void *context, unsigned *last_column)
{
    const struct decoder *decoder = context;
    struct profile *tables = decoder->tables;
    struct callees callees;
    *last_column = NODE_LOCATION;
    TRY(callees_init(&callees, decoder->scratch, tables->locations.count));
    TRY(ARRAY_PUSH(decoder->scratch, *decoder->stacks, 0));
    for (uint32_t node = 0; columns_have_row(in);) {
        uint64_t code = column_get(in, NODE_CLIMB), climb = code >> 1;
        for (; climb > 0 && node != 0; climb--)
            node = tables->stacks.items[node].parent;
        uint32_t caller = tables->stacks.items[node].location;
        uint32_t rank = column_get_below(in, NODE_RANK, RANK_MAX + 1);
        if (rank == 0) {
            uint64_t location =
                callees_guess(&callees, caller) + (uint64_t)column_get_signed(in, NODE_LOCATION);
            TRY(callees_add(&callees, decoder->scratch, caller,
                            columns_bound(in, location, tables->locations.count)));
        }
        if (climb > 0 || (rank > 0 && !callees_promote(&callees, caller, rank)))
            columns_fail(in);
        TRY(ARRAY_PUSH(&tables->arena, tables->stacks,
                       (struct stack_node){node, callees_guess(&callees, caller)}));
        node = tables->stacks.count - 1;
        if (code & 1)
            TRY(ARRAY_PUSH(decoder->scratch, *decoder->stacks, node));
    }
    return STATUS_OK;
}

enum status stacks_decode(struct block *block, struct section_key key, struct profile *tables,
                          struct arena *scratch, index_array *stacks)
{
    return block_decode(block, key, scratch, get_nodes, &(struct decoder){tables, scratch, stacks});
}
