#include "cli/views.h"

#include "analyze/stacks.h"
#include "cli/inputs.h"

enum {
    DEFAULT_TABLE_ROWS = 40,
    DEFAULT_TREE_NODES = 100,
};

enum status show_table(struct report *report)
{
    struct arena *arena = &report->invocation->arena;
    struct table table, parts;
    if (!flag_given(report->invocation, "top"))
        report->view.limit = DEFAULT_TABLE_ROWS;
    report->options.sorted_count = report->view.limit;
    TRY(table_build(&table, arena, report->profile, &report->options));
    const char *categories = flag_value(report->invocation, "cats");
    if (categories || report->view.is_json)
        TRY(table_settle_objects(&table, arena, report->profile, report->options, &parts));
    if (categories) {
        category_rule_array rules = {0};
        TRY(categories_load(arena, categories, &rules));
        TRY(table_categorize(&table, arena, &parts, &rules, categories));
    }
    table.is_histogram &= !report->is_by_label;
    view_write_table(&report->view, &table);
    return STATUS_OK;
}

enum status show_in_file(struct report *report)
{
    const struct format *format;
    TRY(output_format_from_flags(report->invocation, &format));
    if (report->selection || !filter_is_empty(&report->filter) || report->is_by_label)
        TRY(dataset_compact_profile(report->dataset, &report->profile));
    struct writing writing = {
        .dataset = report->dataset, .profile = report->profile, .view = report->options};
    TRY(save_output(report->invocation, format, writing));
    return report->view.is_json ? show_table(report) : STATUS_OK;
}

enum status show_tree(struct report *report)
{
    struct invocation *invocation = report->invocation;
    const struct table_options *options = &report->options;
    uint64_t limit = report->view.limit;
    if (!flag_given(invocation, "top") && !flag_given(invocation, "max-nodes") &&
        !report->view.is_json)
        limit = DEFAULT_TREE_NODES;
    if (limit > 0)
        TRY(stacks_limit_nodes(report->profile, &invocation->arena, &options->naming,
                               options->sample_type, limit));
    struct call_tree tree;
    struct node_values *values;
    TRY(call_tree_build(&tree, &invocation->arena, report->profile, &options->naming));
    TRY(call_tree_sum(&tree, &invocation->arena, report->profile, options->sample_type, &values));
    TRY(call_tree_order(&tree, &invocation->arena, values));
    view_write_tree(&report->view, &tree, values);
    return STATUS_OK;
}

static enum status compile_flag(struct invocation *invocation, const char *flag,
                                struct regex **regex)
{
    return regex_compile(&invocation->arena, slice_of(flag_value(invocation, flag + 2)), flag,
                         regex);
}

static void note_no_match(const struct invocation *invocation, const char *flag)
{
    note(invocation->diagnostics, "%s: no function with samples matches '%s'", flag,
         flag_value(invocation, flag + 2));
}

enum status show_peek(struct report *report)
{
    struct regex *regex;
    peeked_array functions = {0};
    TRY(compile_flag(report->invocation, "--peek", &regex));
    TRY(peek_build(&functions, &report->invocation->arena, report->profile, &report->options,
                   regex));
    if (functions.count == 0)
        note_no_match(report->invocation, "--peek");
    view_write_peek(&report->view, &functions);
    return STATUS_OK;
}

enum status show_listing(struct report *report)
{
    struct invocation *invocation = report->invocation;
    struct listing_options options = {.limit = report->view.limit,
                                      .diagnostics = invocation->diagnostics};
    listing functions = {0};
    TRY(compile_flag(invocation, "--list", &options.regex));
    TRY(flag_values(invocation, "source-dir", &options.source_directories));
    TRY(listing_build(&functions, &invocation->arena, report->profile, &report->options, &options));
    TRY(invocation_require_clean(invocation));
    if (functions.count == 0)
        note_no_match(invocation, "--list");
    view_write_listing(&report->view, &functions);
    return STATUS_OK;
}

enum status show_stacks(struct report *report)
{
    struct stack_sums sums;
    TRY(stack_sums_build(&sums, &report->invocation->arena, report->profile, &report->options));
    view_write_stacks(&report->view, report->profile, &sums);
    return STATUS_OK;
}

enum status show_tags(struct report *report)
{
    tag_array tags = {0};
    TRY(tags_build(&tags, &report->invocation->arena, report->profile,
                   report->options.sample_type));
    view_write_tags(&report->view, report->profile, &tags);
    return STATUS_OK;
}
