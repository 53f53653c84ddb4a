/* The steps that search frames with a regular expression. They follow pprof's rules. */
#include "analyze/stacks.h"
#include "model/samples.h"

enum verdict_cache {
    NOT_SEARCHED,
    NOT_FOUND,
    FOUND,
};

/* Searches each of the profile's strings at most once. The first failure sticks. */
struct matcher {
    const struct profile *profile;
    struct regex *regex;
    uint8_t *verdicts; /* by string */
    enum status status;
};

static enum status matcher_init(struct matcher *matcher, const struct profile *profile,
                                struct arena *scratch, struct regex *regex)
{
    *matcher = (struct matcher){.profile = profile, .regex = regex};
    return ARENA_NEW(scratch, matcher->verdicts, profile->strings.texts.count);
}

static bool text_matches(struct matcher *matcher, uint32_t text)
{
    if (text != 0 && matcher->verdicts[text] == NOT_SEARCHED && matcher->status == STATUS_OK) {
        bool is_found;
        matcher->status =
            regex_search(matcher->regex, profile_text(matcher->profile, text), &is_found);
        matcher->verdicts[text] = is_found ? FOUND : NOT_FOUND;
    }
    return matcher->verdicts[text] == FOUND;
}

static const struct function *function_of(const struct profile *profile, uint32_t frame)
{
    return &profile->functions.items[profile->frames.items[frame].function];
}

static bool frame_matches(struct matcher *matcher, uint32_t frame)
{
    const struct function *function = function_of(matcher->profile, frame);
    return text_matches(matcher, function->name) || text_matches(matcher, function->file);
}

static bool binary_matches(struct matcher *matcher, const struct location *location)
{
    return text_matches(matcher, matcher->profile->mappings.items[location->mapping].path);
}

static bool start_matches(struct matcher *matcher, const struct location *location)
{
    struct stripped_label storage;
    struct slice label = stripped_label(matcher->profile, location, &storage);
    bool is_found = false;
    if (label.length > 0 && matcher->status == STATUS_OK)
        matcher->status = regex_search(matcher->regex, label, &is_found);
    return is_found;
}

static bool location_matches(struct matcher *matcher, const struct location *location)
{
    for (uint32_t id = location->frame; id != 0; id = matcher->profile->frames.items[id].caller)
        if (frame_matches(matcher, id))
            return true;
    return text_matches(matcher, location->symbol) || binary_matches(matcher, location) ||
           start_matches(matcher, location);
}

enum status stacks_replace(struct profile *profile, const uint32_t *replacements)
{
    ARRAY_EACH (sample, profile->samples)
        sample->stack = replacements[sample->stack];
    return profile_sweep_samples(profile);
}

enum status stacks_keep_matching(struct profile *profile, struct arena *scratch,
                                 struct regex *regex, bool keeps_matches)
{
    struct matcher matcher;
    bool *locations, *stacks;
    TRY(matcher_init(&matcher, profile, scratch, regex));
    TRY(ARENA_NEW(scratch, locations, profile->locations.count));
    TRY(ARENA_NEW(scratch, stacks, profile->stacks.count));
    for (uint32_t id = 1; id < profile->locations.count; id++)
        locations[id] = location_matches(&matcher, &profile->locations.items[id]);
    TRY(matcher.status);
    for (uint32_t id = 1; id < profile->stacks.count; id++) {
        struct stack_node node = profile->stacks.items[id];
        stacks[id] = stacks[node.parent] || locations[node.location];
    }
    ARRAY_EACH (sample, profile->samples)
        if (stacks[sample->stack] != keeps_matches)
            sample->stack = STACK_DROPPED;
    return profile_sweep_samples(profile);
}

/* `*id` becomes the location without its matching frames, or 0 when nothing is left of it. */
static enum status hide_in_location(struct profile *profile, struct arena *scratch,
                                    struct matcher *matcher, const struct naming_options *naming,
                                    uint32_t *id)
{
    struct location location = profile->locations.items[*id];
    if (!location_matches(matcher, &location))
        return STATUS_OK;
    bool hides_symbol = text_matches(matcher, location.symbol);
    bool hides_outermost = false;
    index_array kept = {0};
    for (uint32_t at = location.frame; at != 0; at = profile->frames.items[at].caller) {
        bool is_outermost = profile->frames.items[at].caller == 0;
        if (!frame_matches(matcher, at) && !(is_outermost && hides_symbol))
            TRY(ARRAY_PUSH(scratch, kept, at));
        else
            hides_outermost = is_outermost;
    }
    bool is_one_row = counts_as_symbol(&location, naming);
    *id = 0;
    if (kept.count == 0 || binary_matches(matcher, &location) || (is_one_row && hides_outermost))
        return STATUS_OK;
    for (location.frame = 0; kept.count > 0;) {
        struct frame frame = profile->frames.items[kept.items[--kept.count]];
        frame.caller = location.frame;
        TRY(profile_add_frame(profile, frame, &location.frame));
    }
    if (hides_outermost && location.symbol != 0) {
        uint32_t outermost = location.frame;
        while (profile->frames.items[outermost].caller != 0)
            outermost = profile->frames.items[outermost].caller;
        location.symbol = function_of(profile, outermost)->name;
        location.symbol_address = 0;
    }
    return profile_add_location(profile, location, id);
}

enum status stacks_hide(struct profile *profile, struct arena *scratch, struct regex *regex,
                        const struct naming_options *naming)
{
    struct matcher matcher;
    uint32_t *locations, *stacks;
    uint32_t location_count = profile->locations.count, stack_count = profile->stacks.count;
    TRY(matcher_init(&matcher, profile, scratch, regex));
    TRY(ARENA_NEW(scratch, locations, location_count));
    TRY(ARENA_NEW(scratch, stacks, stack_count));
    for (uint32_t id = 1; id < location_count; id++) {
        locations[id] = id;
        TRY(hide_in_location(profile, scratch, &matcher, naming, &locations[id]));
    }
    TRY(matcher.status);
    for (uint32_t id = 1; id < stack_count; id++) {
        struct stack_node node = profile->stacks.items[id];
        stacks[id] = stacks[node.parent];
        if (locations[node.location] != 0)
            TRY(profile_add_stack(profile, stacks[id], locations[node.location], &stacks[id]));
    }
    for (uint32_t id = 1; id < stack_count; id++)
        stacks[id] = stacks[id] == 0 ? STACK_DROPPED : stacks[id];
    return stacks_replace(profile, stacks);
}

/* drop_frames is matched against a name without its arguments. */
static struct slice without_arguments(struct slice name)
{
    slice_take(&name, ".");
    struct slice rest = name;
    while (rest.length > 0) {
        if (slice_take(&rest, "operator()") || slice_take(&rest, "(anonymous namespace)"))
            continue;
        if (rest.data[0] == '(')
            break;
        rest = slice_skip(rest, 1);
    }
    return slice_head(name, name.length - rest.length);
}

struct dropping {
    struct profile *profile;
    struct regex *drop, *keep;
    uint8_t *verdicts; /* by string */
};

static enum status is_dropped(struct dropping *dropping, uint32_t name, bool *result)
{
    if (name != 0 && dropping->verdicts[name] == NOT_SEARCHED) {
        struct slice text = without_arguments(profile_text(dropping->profile, name));
        bool is_kept = false;
        TRY(regex_search(dropping->drop, text, result));
        if (*result && dropping->keep)
            TRY(regex_search(dropping->keep, text, &is_kept));
        dropping->verdicts[name] = *result && !is_kept ? FOUND : NOT_FOUND;
    }
    *result = dropping->verdicts[name] == FOUND;
    return STATUS_OK;
}

struct cut {
    bool is_cut;       /* a frame of the location is dropped, with all that it calls */
    bool is_whole;     /* that frame is the outermost */
    uint32_t location; /* what is left, where the location stays */
};

static enum status cut_location(struct dropping *dropping, uint32_t id, struct cut *cut)
{
    struct profile *profile = dropping->profile;
    struct location location = profile->locations.items[id];
    *cut = (struct cut){.location = id};
    uint32_t remainder = 0;
    if (location.frame == 0)
        TRY(is_dropped(dropping, location.symbol, &cut->is_cut));
    for (uint32_t at = location.frame; at != 0; at = profile->frames.items[at].caller) {
        bool matches;
        TRY(is_dropped(dropping, function_of(profile, at)->name, &matches));
        cut->is_cut |= matches;
        remainder = matches ? profile->frames.items[at].caller : remainder;
    }
    cut->is_whole = cut->is_cut && remainder == 0;
    location.frame = remainder;
    return remainder ? profile_add_location(profile, location, &cut->location) : STATUS_OK;
}

/* Frames are dropped only below one that stays, so that no stack is left empty. */
static enum status cut_stacks(struct profile *profile, struct arena *scratch,
                              const struct cut *cuts)
{
    enum {
        ABOVE_FIRST_KEPT,
        OPEN,
        ENDED
    };
    uint32_t *stacks, count = profile->stacks.count;
    uint8_t *states;
    TRY(ARENA_NEW(scratch, stacks, count));
    TRY(ARENA_NEW(scratch, states, count));
    for (uint32_t id = 1; id < count; id++) {
        struct stack_node node = profile->stacks.items[id];
        struct cut cut = cuts[node.location];
        uint8_t above = states[node.parent];
        bool ends = above == ENDED || (above == OPEN && cut.is_cut);
        states[id] = ends ? ENDED : cut.is_cut ? ABOVE_FIRST_KEPT : OPEN;
        stacks[id] = stacks[node.parent];
        if (above != ENDED && !(ends && cut.is_whole))
            TRY(profile_add_stack(profile, stacks[id], cut.location, &stacks[id]));
    }
    return stacks_replace(profile, stacks);
}

static enum status compile_whole(const struct profile *profile, struct arena *scratch,
                                 uint32_t pattern, const char *origin, struct regex **regex)
{
    const char *anchored;
    if (pattern == 0)
        return STATUS_OK;
    TRY(arena_format(scratch, &anchored, "^(%s)$", profile_text(profile, pattern).data));
    return regex_compile(scratch, slice_of(anchored), origin, regex);
}

enum status stacks_drop_frames(struct profile *profile, struct arena *scratch, const char *path,
                               struct diagnostics *diagnostics)
{
    if (profile->drop_frames == 0)
        return STATUS_OK;
    struct dropping dropping = {.profile = profile};
    enum status status =
        compile_whole(profile, scratch, profile->drop_frames, "drop_frames", &dropping.drop);
    if (status == STATUS_OK)
        status =
            compile_whole(profile, scratch, profile->keep_frames, "keep_frames", &dropping.keep);
    profile->drop_frames = profile->keep_frames = 0;
    if (status == STATUS_USAGE) {
        warning(diagnostics, "%s: %s; no frame is dropped", path, failure_message());
        return STATUS_OK;
    }
    TRY(status);
    struct cut *cuts;
    uint32_t count = profile->locations.count;
    TRY(ARENA_NEW(scratch, dropping.verdicts, profile->strings.texts.count));
    TRY(ARENA_NEW(scratch, cuts, count));
    for (uint32_t id = 1; id < count; id++)
        TRY(cut_location(&dropping, id, &cuts[id]));
    return cut_stacks(profile, scratch, cuts);
}
