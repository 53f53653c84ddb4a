/* The steps that cut stacks by their shape. */
#include "analyze/stacks.h"
#include "analyze/tree.h"
#include "base/sort.h"
#include "model/samples.h"

#define OFF_CALL_SITE UINT32_MAX

/* How one stack stands to a call site. A name may hold ';' itself, so the call site is not split:
 * names are taken off its front. */
struct site_progress {
    uint32_t matched_bytes; /* past the length once all is matched, or OFF_CALL_SITE */
    bool holds_last;
    bool ends_in_last;
};

static bool site_continues_with(struct slice rest, struct slice name)
{
    return name.length > 0 && slice_equal(slice_head(rest, name.length), name) &&
           (rest.length == name.length || rest.data[name.length] == ';');
}

static bool site_ends_with(struct slice site, struct slice name)
{
    size_t start = site.length - name.length;
    return name.length > 0 && name.length <= site.length &&
           slice_equal(slice_skip(site, start), name) &&
           (start == 0 || site.data[start - 1] == ';');
}

/* `alias` is another name for the same frame, or empty. */
static void advance(struct site_progress *progress, struct slice site, struct slice name,
                    struct slice alias)
{
    progress->ends_in_last = site_ends_with(site, name) || site_ends_with(site, alias);
    progress->holds_last |= progress->ends_in_last;
    if (progress->matched_bytes > site.length)
        return;
    struct slice rest = slice_skip(site, progress->matched_bytes);
    name = site_continues_with(rest, name) ? name : alias;
    progress->matched_bytes = site_continues_with(rest, name)
                                  ? progress->matched_bytes + (uint32_t)name.length + 1
                                  : OFF_CALL_SITE;
}

enum status stacks_keep_call_site(struct profile *profile, struct arena *scratch,
                                  struct slice call_site, uint32_t sample_type,
                                  struct call_site_values *values)
{
    struct naming naming;
    struct site_progress *stacks;
    TRY(naming_init(&naming, scratch, profile, &(struct naming_options){.splits_inlines = true}));
    TRY(ARENA_NEW(scratch, stacks, profile->stacks.count));
    for (uint32_t id = 1; id < profile->stacks.count; id++) {
        struct stack_node node = profile->stacks.items[id];
        struct slice symbol = profile_text(profile, profile->locations.items[node.location].symbol);
        stacks[id] = stacks[node.parent];
        for (uint32_t i = naming.first[node.location + 1]; i-- > naming.first[node.location];) {
            advance(&stacks[id], call_site, naming.entities.items[naming.ids.items[i]].label,
                    symbol);
            symbol = SLICE("");
        }
    }
    for (uint32_t i = 0; i < profile->samples.count; i++) {
        struct site_progress stack = stacks[profile->samples.items[i].stack];
        int64_t value = profile_values(profile, i)[sample_type];
        bool is_kept = stack.matched_bytes == call_site.length + 1;
        values->total += is_kept ? value : 0;
        values->flat += is_kept && stack.ends_in_last ? value : 0;
        values->location_total += stack.holds_last ? value : 0;
        values->location_flat += stack.ends_in_last ? value : 0;
        if (!is_kept)
            profile->samples.items[i].stack = STACK_DROPPED;
    }
    return profile_sweep_samples(profile);
}

/* Appends up to `limit` of the stack's locations, leaf first. */
static enum status list_locations(const struct profile *profile, struct arena *scratch,
                                  uint32_t stack, uint64_t limit, index_array *locations)
{
    for (; stack != 0 && limit > 0; stack = profile->stacks.items[stack].parent, limit--)
        TRY(ARRAY_PUSH(scratch, *locations, profile->stacks.items[stack].location));
    return STATUS_OK;
}

enum status stacks_keep_leaves(struct profile *profile, struct arena *scratch, uint64_t count)
{
    index_array locations = {0};
    ARRAY_EACH (sample, profile->samples) {
        locations.count = 0;
        TRY(list_locations(profile, scratch, sample->stack, count, &locations));
        TRY(profile_add_stack_leaf_first(profile, locations.items, locations.count,
                                         &sample->stack));
        sample->time_ns = SAMPLE_UNTIMED; /* so that samples merge, which is what the cut is for */
    }
    return profile_sweep_samples(profile);
}

enum status stacks_drop_leaf_lines(struct profile *profile)
{
    ARRAY_EACH (sample, profile->samples) {
        struct stack_node node = profile->stacks.items[sample->stack];
        struct location leaf = profile->locations.items[node.location];
        if (leaf.frame == 0)
            continue;
        struct frame frame = profile->frames.items[leaf.frame];
        frame.line = frame.column = 0;
        leaf.address = leaf.object_address = 0;
        leaf.flags &= ~(uint32_t)LOCATION_RETURN_ADDRESS;
        TRY(profile_add_frame(profile, frame, &leaf.frame));
        TRY(profile_add_location(profile, leaf, &node.location));
        TRY(profile_add_stack(profile, node.parent, node.location, &sample->stack));
    }
    return profile_sweep_samples(profile);
}

/* Ties go by name, depth first, so the order of the inputs does not matter. A parent weighs at
 * least as much as its child and comes first in a tie, so what is chosen is a tree. */
static enum status choose_nodes(struct call_tree *tree, const struct profile *profile,
                                struct arena *scratch, uint32_t sample_type, uint64_t count,
                                bool *is_kept)
{
    struct {
        uint64_t rank;
        uint32_t node;
    } * order;
    uint64_t *weights;
    TRY(ARENA_NEW(scratch, order, tree->nodes.count));
    TRY(ARENA_NEW(scratch, weights, tree->nodes.count));
    TRY(call_tree_order(tree, scratch, NULL));
    for (uint32_t i = 0; i < profile->samples.count; i++)
        weights[tree->node_of_stack[profile->samples.items[i].stack]] +=
            (uint64_t)llabs(profile_values(profile, i)[sample_type]);
    for (uint32_t node = tree->nodes.count - 1; node > 0; node--)
        weights[tree->nodes.items[node].parent] += weights[node];
    for (uint32_t i = 0, node = 0; i < tree->nodes.count; i++) {
        order[i].rank = ~weights[node];
        order[i].node = node;
        node = call_tree_next(tree, node, true);
    }
    TRY(sort_by_key(scratch, order, tree->nodes.count, sizeof *order));
    /* The root is first, and is no frame. */
    for (uint64_t i = 0; i < tree->nodes.count && i <= count; i++)
        is_kept[order[i].node] = true;
    return STATUS_OK;
}

/* For the first stack node on its path that is not kept whole: its parent, and those of its outer
 * frames that are kept. */
static enum status keep_outer_frames(struct profile *profile, const struct call_tree *tree,
                                     const bool *is_kept, uint32_t id, uint32_t *stack)
{
    struct stack_node node = profile->stacks.items[id];
    struct location location = profile->locations.items[node.location];
    uint32_t at = tree->node_of_stack[id];
    for (; !is_kept[at]; at = tree->nodes.items[at].parent)
        location.frame = profile->frames.items[location.frame].caller;
    *stack = node.parent;
    if (at == tree->node_of_stack[node.parent])
        return STATUS_OK;
    TRY(profile_add_location(profile, location, &node.location));
    return profile_add_stack(profile, node.parent, node.location, stack);
}

enum status stacks_limit_nodes(struct profile *profile, struct arena *scratch,
                               const struct naming_options *naming, uint32_t sample_type,
                               uint64_t count)
{
    struct call_tree tree;
    bool *is_kept;
    uint32_t *stacks, other, stack_count = profile->stacks.count;
    TRY(call_tree_build(&tree, scratch, profile, naming));
    if (tree.nodes.count - 1 <= count)
        return STATUS_OK;
    TRY(ARENA_NEW(scratch, is_kept, tree.nodes.count));
    TRY(ARENA_NEW(scratch, stacks, stack_count));
    TRY(choose_nodes(&tree, profile, scratch, sample_type, count, is_kept));
    TRY(profile_add_named_location(profile, SLICE("other"), &other));
    for (uint32_t id = 1; id < stack_count; id++) {
        uint32_t parent = profile->stacks.items[id].parent;
        if (is_kept[tree.node_of_stack[id]]) {
            stacks[id] = id;
        } else if (!is_kept[tree.node_of_stack[parent]]) {
            stacks[id] = stacks[parent];
        } else {
            TRY(keep_outer_frames(profile, &tree, is_kept, id, &stacks[id]));
            TRY(profile_add_stack(profile, stacks[id], other, &stacks[id]));
        }
    }
    return stacks_replace(profile, stacks);
}

static enum status name_group(const struct profile *profile, struct arena *scratch, uint32_t labels,
                              struct slice key, struct slice *name)
{
    struct label_digits digits, id_digits;
    const struct label *label =
        label_find(profile, labels, key.length ? key : SLICE(LABEL_THREAD_NAME));
    const struct label *id =
        key.length ? NULL : label_find(profile, labels, SLICE(LABEL_THREAD_ID));
    if (!label && !id)
        return arena_copy(scratch, SLICE("(none)"), name);
    if (!label || !id)
        return arena_copy(scratch, label_value(profile, label ? label : id, &digits), name);
    const char *both;
    TRY(arena_format(scratch, &both, "%s (%s)", label_value(profile, label, &digits).data,
                     label_value(profile, id, &id_digits).data));
    *name = slice_of(both);
    return STATUS_OK;
}

enum status stacks_root_at_label(struct profile *profile, struct arena *scratch, struct slice key,
                                 bool keeps_frames)
{
    uint32_t *roots; /* by set of labels */
    index_array locations = {0};
    TRY(ARENA_NEW(scratch, roots, profile->labels.count));
    ARRAY_EACH (sample, profile->samples) {
        if (roots[sample->labels] == 0) {
            struct slice name;
            TRY(name_group(profile, scratch, sample->labels, key, &name));
            TRY(profile_add_named_location(profile, name, &roots[sample->labels]));
        }
        locations.count = 0;
        TRY(list_locations(profile, scratch, sample->stack, keeps_frames ? UINT64_MAX : 0,
                           &locations));
        TRY(ARRAY_PUSH(scratch, locations, roots[sample->labels]));
        TRY(profile_add_stack_leaf_first(profile, locations.items, locations.count,
                                         &sample->stack));
    }
    return profile_sweep_samples(profile);
}
