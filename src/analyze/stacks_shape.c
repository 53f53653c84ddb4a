/* The steps that cut stacks by their shape. */
#include "analyze/stacks.h"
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
