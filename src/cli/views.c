#include "cli/views.h"

#include "write/causal.h"
#include "write/events.h"

enum {
    DEFAULT_TABLE_ROWS = 40,
    DEFAULT_TREE_NODES = 100,
};

#define ALLOCATORS                                                                                 \
    "^(dl)?(m|c|re|aligned_)alloc$|^posix_memalign$|__r(ust|dl|g)_(re)?alloc|^runtime\\.("         \
    "mallocgc|alloc)$"

/* A heap profile whose stacks end in the allocator itself does not say who allocates. */
static enum status note_allocator(const struct report *report, const struct table *table)
{
    struct invocation *invocation = report->invocation;
    bool is_heap = slice_starts_with(table->sample_type, "alloc_") ||
                   slice_starts_with(table->sample_type, "inuse_");
    if (!is_heap || invocation->flags.hide.count > 0)
        return STATUS_OK;
    struct regex *allocators;
    double held = 0;
    TRY(regex_compile(&invocation->arena, SLICE(ALLOCATORS), "--hide", &allocators));
    ARRAY_EACH (row, table->rows) {
        bool is_allocator = false;
        TRY(row->flat != 0 ? regex_search(allocators, row->entity.name, &is_allocator) : STATUS_OK);
        held += is_allocator ? (double)row->flat : 0;
    }
    if (held > (double)table->total / 2)
        note(invocation->diagnostics,
             "the allocator holds the flat values; to see who calls it, add --hide '%s'",
             ALLOCATORS);
    return STATUS_OK;
}

static enum status build_table(struct report *report, uint64_t default_rows, bool needs_objects,
                               struct table *table)
{
    struct arena *arena = &report->invocation->arena;
    struct table parts;
    report->view.limit = count_or(report->invocation->flags.top, default_rows);
    report->options.sorted_count = report->view.limit;
    TRY(table_build(table, arena, report->answer->profile, &report->options));
    const char *categories = OWN_FLAGS(report->invocation)->cats;
    if (categories || needs_objects)
        TRY(table_settle_objects(table, arena, report->answer->profile, report->options, &parts));
    if (categories) {
        category_rule_array rules = {0};
        TRY(categories_load(arena, categories, &rules));
        TRY(table_categorize(table, arena, &parts, &rules, categories));
    }
    table->is_histogram &= !report->invocation->query.is_by_label;
    return STATUS_OK;
}

enum status show_table(struct report *report)
{
    struct table table;
    TRY(build_table(report, DEFAULT_TABLE_ROWS, report->view.is_json, &table));
    TRY(note_allocator(report, &table));
    view_write_table(&report->view, &table);
    return STATUS_OK;
}

enum status show_in_file(struct report *report)
{
    const struct format *format;
    struct table table;
    TRY(output_format_from_flags(report->invocation, &format));
    struct writing writing = {
        .run = report->run, .answer = report->answer, .view = report->options};
    if (format->is_table) {
        TRY(build_table(report, 0, true, &table));
        writing = (struct writing){.table = &table, .table_view = &report->view};
    }
    writing.page.source_directories = OWN_FLAGS(report->invocation)->source_dir;
    TRY(save_output(report->invocation, format, writing));
    return report->view.is_json ? show_table(report) : STATUS_OK;
}

enum status show_tree(struct report *report)
{
    struct invocation *invocation = report->invocation;
    const struct table_options *options = &report->options;
    uint64_t limit = report->view.limit;
    if (!invocation->flags.top.is_given && !invocation->flags.max_nodes.is_given &&
        !report->view.is_json)
        limit = DEFAULT_TREE_NODES;
    if (limit > 0)
        TRY(answer_limit_nodes(report->answer, &options->naming, limit));
    struct tree_walk walk;
    TRY(tree_walk_init(&walk, &invocation->arena, report->answer->profile, &options->naming,
                       options->sample_type, false));
    view_write_tree(&report->view, &walk);
    return STATUS_OK;
}

void note_no_match(const struct report *report, const char *flag, const char *pattern)
{
    note(report->invocation->diagnostics, "%s: no function with samples matches '%s'", flag,
         pattern);
}

enum status show_peek(struct report *report)
{
    struct regex *regex;
    peeked_array functions = {0};
    const char *pattern = OWN_FLAGS(report->invocation)->peek;
    TRY(regex_compile(&report->invocation->arena, slice_of(pattern), "--peek", &regex));
    TRY(peek_build(&functions, &report->invocation->arena, report->answer->profile,
                   &report->options, regex));
    if (functions.count == 0)
        note_no_match(report, "--peek", pattern);
    view_write_peek(&report->view, &functions);
    return STATUS_OK;
}

enum status show_stacks(struct report *report)
{
    struct stack_sums sums;
    TRY(stack_sums_build(&sums, &report->invocation->arena, report->answer->profile,
                         &report->options));
    view_write_stacks(&report->view, report->answer->profile, &sums);
    return STATUS_OK;
}

enum status show_tags(struct report *report)
{
    tag_array tags = {0};
    TRY(tags_build(&tags, &report->invocation->arena, report->answer->profile,
                   report->options.sample_type));
    view_write_tags(&report->view, report->answer->profile, &tags);
    return STATUS_OK;
}

enum status show_events(struct report *report)
{
    struct invocation *invocation = report->invocation;
    SCRATCH_EVENT_SUMMARY(summary);
    TRY(query_events(&invocation->query, report->run, report->answer));
    run_warn_of_omissions(report->run, invocation->diagnostics);
    if (!report->answer->trace)
        return FAIL(STATUS_INPUT,
                    "%s: holds no events; they come from `profctl record --events` or perf.data",
                    invocation->operands.items[0]);
    TRY(events_summarize(&summary, report->answer->trace, false));
    TRY(invocation_require_clean(invocation));
    if (!report->view.is_json)
        return events_write_text(invocation->output, &summary,
                                 count_or(invocation->flags.top, DEFAULT_TABLE_ROWS));
    events_write_json(invocation->output, &summary, report->view.limit);
    return STATUS_OK;
}

enum status show_causal(struct report *report)
{
    struct invocation *invocation = report->invocation;
    struct causal_profile profile;
    if (invocation->flags.output || invocation->flags.to)
        return FAIL(STATUS_USAGE, "Coz's experiments are shown as text or with --json; to keep "
                                  "them, use `profctl convert -o FILE.jsonl`");
    TRY(causal_build(&profile, &invocation->arena, report->run));
    if (profile.timeless_count > 0)
        warning(invocation->diagnostics,
                "%s: %llu of the experiments are left out: their delays took all the time that "
                "passed, so their duration is 0 or wrapped around",
                invocation->operands.items[0], (unsigned long long)profile.timeless_count);
    if (profile.experiment_count == 0)
        return FAIL(STATUS_INPUT,
                    "%s: holds no experiments; Coz needs debug information that it can read, a "
                    "progress point, and a longer run",
                    invocation->operands.items[0]);
    if (profile.lines.count == 0)
        warning(invocation->diagnostics,
                "no line can be judged: that takes a throughput point (COZ_PROGRESS), and "
                "experiments both at 0%% and above");
    else if (profile.unjudged_count > 0)
        note(invocation->diagnostics, "%u lines have too few experiments to be judged",
             profile.unjudged_count);
    TRY(invocation_require_clean(invocation));
    return (report->view.is_json ? causal_write_json : causal_write_text)(
        invocation->output, &profile, count_or(invocation->flags.top, DEFAULT_TABLE_ROWS));
}
