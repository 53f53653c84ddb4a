#include "cli/selection.h"

#include "base/time.h"

const struct flag_group selection_flags = {
    "Selecting samples",
    (const struct flag[]){
        {"where", 0, "KEY=VALUE", "by label; also A,B for either, != and =~REGEX; repeatable"},
        {"since", 0, "TIME", "from TIME on: RFC 3339, a date, an age (7d) or an offset (+1.5s)"},
        {"until", 0, "TIME", "before TIME"},
        {0},
    },
};

const struct flag_group base_selection_flags = {
    "Selecting the baseline",
    (const struct flag[]){
        {"base-where", 0, "KEY=VALUE", "as --where, for the baseline"},
        {"base-since", 0, "TIME", "as --since, for the baseline"},
        {"base-until", 0, "TIME", "as --until, for the baseline"},
        {0},
    },
};

const struct flag_group filter_flags = {
    "Filtering stacks",
    (const struct flag[]){
        {"focus", 0, "REGEX", "keep the stacks with a matching function, file or binary"},
        {"ignore", 0, "REGEX", "drop those stacks"},
        {"hide", 0, "REGEX", "take the matching frames out of the stacks"},
        {"call-site", 0, "'A;B;C'", "keep the stacks that start with exactly these functions"},
        {"max-nodes", 0, "N", "keep the call tree's N largest nodes; fold the rest into 'other'"},
        {0},
    },
};

/* Ages count from one moment, however often the flags are read. */
static int64_t start_of_run_ns(void)
{
    static int64_t start_ns;
    if (start_ns == 0)
        start_ns = time_now_ns();
    return start_ns;
}

static enum status moment_from_flag(struct invocation *invocation, const char *prefix,
                                    const char *name, struct moment *moment)
{
    const char *flag;
    TRY(arena_format(&invocation->arena, &flag, "--%s%s", prefix, name));
    const char *text = flag_value(invocation, flag + 2);
    return text ? moment_parse(slice_of(text), start_of_run_ns(), flag, moment) : STATUS_OK;
}

enum status selection_from_flags(struct invocation *invocation, const char *prefix,
                                 const struct selection **selection)
{
    struct selection *made;
    const char *flag;
    text_array conditions = {0};
    TRY(ARENA_NEW(&invocation->arena, made, 1));
    TRY(arena_format(&invocation->arena, &flag, "--%swhere", prefix));
    TRY(flag_values(invocation, flag + 2, &conditions));
    ARRAY_EACH (condition, conditions)
        TRY(selection_add_condition(made, &invocation->arena, slice_of(*condition), flag));
    TRY(moment_from_flag(invocation, prefix, "since", &made->since));
    TRY(moment_from_flag(invocation, prefix, "until", &made->until));
    if (made->since.kind != MOMENT_NONE && made->since.kind == made->until.kind &&
        made->since.ns > made->until.ns)
        return FAIL(STATUS_USAGE, "--%ssince is later than --%suntil; swap them", prefix, prefix);
    *selection = selection_is_empty(made) ? NULL : made;
    return STATUS_OK;
}

/* A flag that is given again adds an alternative. */
static enum status regex_from_flag(struct invocation *invocation, const char *flag,
                                   struct regex **regex)
{
    struct arena *arena = &invocation->arena;
    text_array patterns = {0};
    const char *joined = NULL;
    TRY(flag_values(invocation, flag + 2, &patterns));
    ARRAY_EACH (pattern, patterns) {
        if (**pattern == '\0')
            continue;
        if (joined)
            TRY(arena_format(arena, &joined, "(?:%s)|(?:%s)", joined, *pattern));
        else
            joined = *pattern;
    }
    return joined ? regex_compile(arena, slice_of(joined), flag, regex) : STATUS_OK;
}

enum status filter_from_flags(struct invocation *invocation, struct filter *filter)
{
    *filter = (struct filter){.call_site = slice_of(flag_value(invocation, "call-site")),
                              .aggregates_callees = flag_given(invocation, "aggregate-callees"),
                              .naming = {.splits_inlines = flag_given(invocation, "inline"),
                                         .sums_modules = flag_given(invocation, "modules")},
                              .diagnostics = invocation->diagnostics};
    TRY(regex_from_flag(invocation, "--focus", &filter->focus));
    TRY(regex_from_flag(invocation, "--ignore", &filter->ignore));
    TRY(regex_from_flag(invocation, "--hide", &filter->hide));
    TRY(flag_count(invocation, "leaf-frames", &filter->leaf_frames));
    return flag_count(invocation, "max-nodes", &filter->max_nodes);
}

static enum status list_other_types(struct arena *arena, const struct profile *profile,
                                    uint32_t left_out, const char **list)
{
    *list = "";
    for (uint32_t i = 0; i < profile->sample_types.count; i++)
        if (i != left_out)
            TRY(arena_format(arena, list, "%s%s%s", *list, **list ? ", " : "",
                             profile_text(profile, profile->sample_types.items[i].type).data));
    return STATUS_OK;
}

enum status sample_type_from_flags(struct invocation *invocation, const struct profile *profile,
                                   bool names_others, uint32_t *position)
{
    const char *wanted = flag_value(invocation, "sample-type");
    if (wanted && profile_find_sample_type(profile, slice_of(wanted), position))
        return STATUS_OK;
    *position = profile_default_sample_type(profile);
    if (!wanted && !names_others)
        return STATUS_OK;
    const char *others;
    TRY(list_other_types(&invocation->arena, profile, wanted ? UINT32_MAX : *position, &others));
    if (wanted)
        return FAIL(STATUS_USAGE, "--sample-type: the input has no '%s'; it has %s", wanted,
                    others);
    if (*others)
        note(invocation->diagnostics, "showing %s; --sample-type can choose %s",
             profile_text(profile, profile->sample_types.items[*position].type).data, others);
    return STATUS_OK;
}
