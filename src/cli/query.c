#include "cli/query.h"

#include "base/time.h"

const struct flag_group selection_flags = FLAG_GROUP(
    "Selecting samples",
    {"where", 0, "KEY=VALUE", "by label; also A,B for either, != and =~REGEX; repeatable",
     SHARED(selection.where)},
    {"since", 0, "TIME", "from TIME on: RFC 3339, a date, an age (7d) or an offset (+1.5s)",
     SHARED(selection.since)},
    {"until", 0, "TIME", "before TIME", SHARED(selection.until)});

const struct flag_group base_selection_flags = FLAG_GROUP(
    "Selecting the baseline",
    {"base-where", 0, "KEY=VALUE", "as --where, for the baseline", SHARED(base_selection.where)},
    {"base-since", 0, "TIME", "as --since, for the baseline", SHARED(base_selection.since)},
    {"base-until", 0, "TIME", "as --until, for the baseline", SHARED(base_selection.until)});

const struct flag_group filter_flags = FLAG_GROUP(
    "Filtering stacks",
    {"focus", 0, "REGEX", "keep the stacks with a matching function, file or binary",
     SHARED(focus)},
    {"ignore", 0, "REGEX", "drop those stacks", SHARED(ignore)},
    {"hide", 0, "REGEX", "take the matching frames out of the stacks", SHARED(hide)},
    {"native", 0, NULL, "keep the interpreter's own frames among the Python ones", SHARED(native)},
    {"call-site", 0, "'A;B;C'", "keep the stacks that start with exactly these functions",
     SHARED(call_site)},
    {"max-nodes", 0, "N", "keep the call tree's N largest nodes; fold the rest into 'other'",
     SHARED(max_nodes)});

const struct flag_group naming_flags = FLAG_GROUP(
    "Naming frames",
    {"inline", 0, NULL, "count inlined functions apart from their symbol", SHARED(splits_inlines)},
    {"no-inline", 0, NULL, "count them as the function that they were inlined into",
     SHARED(no_inline)},
    {"names", 0, "short|full", "drop template arguments and parameters, or never shorten a name",
     SHARED(names)});

/* `names` are those of the three flags, for messages. */
static enum status parse_selection(struct arena *arena, const struct selection_flags *flags,
                                   const char *const names[3], int64_t now_ns,
                                   struct selection *selection)
{
    ARRAY_EACH (condition, flags->where)
        TRY(selection_add_condition(selection, arena, slice_of(*condition), names[0]));
    if (flags->since)
        TRY(moment_parse(slice_of(flags->since), now_ns, names[1], &selection->since));
    if (flags->until)
        TRY(moment_parse(slice_of(flags->until), now_ns, names[2], &selection->until));
    if (flags->since && selection->since.kind == selection->until.kind &&
        selection->since.ns > selection->until.ns)
        return FAIL(STATUS_USAGE, "%s is later than %s; swap them", names[1], names[2]);
    return STATUS_OK;
}

/* A flag that is given again adds an alternative. */
static enum status parse_patterns(struct arena *arena, const text_array *patterns, const char *flag,
                                  struct regex **regex)
{
    const char *joined = NULL;
    ARRAY_EACH (pattern, *patterns) {
        if (**pattern != '\0' && joined)
            TRY(arena_format(arena, &joined, "(?:%s)|(?:%s)", joined, *pattern));
        else if (**pattern != '\0')
            joined = *pattern;
    }
    return joined ? regex_compile(arena, slice_of(joined), flag, regex) : STATUS_OK;
}

static enum status parse_grouping(const char *text, struct query *query)
{
    static const char *const choices[] = {"function", "line",   "file",      "object",
                                          "address",  "thread", "label:KEY", NULL};
    struct slice key = slice_of(text);
    unsigned choice = BY_FUNCTION;
    if (slice_take(&key, "label:") && key.length > 0)
        query->label_key = key;
    else
        TRY(flag_choose("--by", text, choices, &choice));
    query->is_by_label = query->label_key.length > 0 || choice > BY_ADDRESS;
    query->filter.naming.grouping = query->is_by_label ? BY_FUNCTION : (enum grouping)choice;
    return STATUS_OK;
}

enum status query_from_flags(struct invocation *invocation)
{
    const struct shared_flags *flags = &invocation->flags;
    struct arena *arena = &invocation->arena;
    struct query *query = &invocation->query;
    if (flags->splits_inlines && flags->no_inline)
        return FAIL(STATUS_USAGE, "--inline and --no-inline contradict each other; choose one");
    unsigned length = 1;
    TRY(flag_choose("--names", flags->names, (const char *const[]){"short", "full", NULL},
                    &length));
    *query = (struct query){.filter = {.call_site = slice_of(flags->call_site),
                                       .leaf_frames = flags->leaf_frames.value,
                                       .aggregates_callees = flags->aggregate_callees,
                                       .max_nodes = flags->max_nodes.value,
                                       .naming = {.splits_inlines = flags->splits_inlines,
                                                  .joins_inlines = flags->no_inline,
                                                  .shortens = length == 0,
                                                  .sums_modules = flags->modules}},
                            .sample_type = flags->sample_type,
                            .shows_native = flags->native,
                            .diagnostics = invocation->diagnostics};
    TRY(parse_patterns(arena, &flags->focus, "--focus", &query->filter.focus));
    TRY(parse_patterns(arena, &flags->ignore, "--ignore", &query->filter.ignore));
    TRY(parse_patterns(arena, &flags->hide, "--hide", &query->filter.hide));
    TRY(parse_grouping(flags->by, query));
    invocation->base_query = *query;
    int64_t now_ns = time_now_ns();
    TRY(parse_selection(arena, &flags->selection, (const char *[]){"--where", "--since", "--until"},
                        now_ns, &query->selection));
    return parse_selection(arena, &flags->base_selection,
                           (const char *[]){"--base-where", "--base-since", "--base-until"}, now_ns,
                           &invocation->base_query.selection);
}
