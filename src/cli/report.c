#include "cli/inputs.h"
#include "write/table.h"

enum {
    DEFAULT_ROWS = 40
};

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

static enum status choose_sample_type(struct invocation *invocation, const struct profile *profile,
                                      bool is_merged, uint32_t *position)
{
    const char *wanted = flag_value(invocation, "sample-type");
    if (wanted && profile_find_sample_type(profile, slice_of(wanted), position))
        return STATUS_OK;
    *position = profile_default_sample_type(profile);
    const char *others;
    TRY(list_other_types(&invocation->arena, profile, wanted ? UINT32_MAX : *position, &others));
    if (wanted)
        return FAIL(STATUS_USAGE, "--sample-type: the input has no '%s'; it has %s", wanted,
                    others);
    if (is_merged && *others)
        note(invocation->diagnostics, "showing %s; --sample-type can choose %s",
             profile_text(profile, profile->sample_types.items[*position].type).data, others);
    return STATUS_OK;
}

static enum status report(struct invocation *invocation, struct loaded *loaded)
{
    struct arena *arena = &invocation->arena;
    struct profile *profile;
    uint32_t read_count = loaded->dataset.owned_profiles.count;
    TRY(dataset_merge_profiles(&loaded->dataset, &profile));
    if (!profile || profile->sample_types.count == 0)
        return FAIL(STATUS_INPUT, "%s: holds no profile; see `profctl formats`",
                    invocation->operands.items[0]);
    struct table_options view = {.naming = {.splits_inlines = flag_given(invocation, "inline"),
                                            .sums_modules = flag_given(invocation, "modules")}};
    TRY(choose_sample_type(invocation, profile, loaded->dataset.owned_profiles.count > read_count,
                           &view.sample_type));
    unsigned order = 0;
    uint64_t row_limit = DEFAULT_ROWS;
    TRY(flag_choice(invocation, "sort", (const char *const[]){"flat", "cum", NULL}, &order));
    TRY(flag_count(invocation, "top", &row_limit));
    view.sorts_by_cum = order == 1;
    const struct format *format;
    TRY(output_format_from_flags(invocation, &format));
    if (format)
        return save_output(
            invocation, format,
            (struct writing){.dataset = &loaded->dataset, .profile = profile, .view = view});
    struct table table;
    TRY(table_build(&table, arena, profile, &view));
    const char *categories = flag_value(invocation, "cats");
    if (categories) {
        category_rule_array rules = {0};
        TRY(categories_load(arena, categories, &rules));
        TRY(table_categorize(&table, arena, &rules, categories));
    }
    (flag_given(invocation, "json") ? table_write_json : table_write_text)(invocation->output,
                                                                           &table, row_limit);
    return STATUS_OK;
}

static enum status run(struct invocation *invocation)
{
    struct read_options options;
    TRY(read_options_from_flags(invocation, &options));
    options.symbolize.skips_frames = !flag_given(invocation, "inline") &&
                                     !flag_given(invocation, "output") &&
                                     !flag_given(invocation, "to");
    return with_loaded_operands(invocation, &options, report);
}

static const struct flag_group own_flags = {
    "Reporting",
    (const struct flag[]){
        {"top", 0, "N", "show N rows (default 40; 0 shows all)"},
        {"sample-type", 0, "TYPE", "the value to show, e.g. samples or alloc_space"},
        {"sort", 0, "flat|cum", "the column to sort by (default flat)"},
        {"inline", 0, NULL, "count inlined functions apart from their symbol"},
        {"modules", 0, NULL, "sum JIT code by WebAssembly module"},
        {"cats", 0, "FILE.json", "also sum rows by category: a list of [name, regex]"},
        {0},
    },
};

const struct command report_command = {
    .name = "report",
    .operands = "INPUT...",
    .summary = "show where the samples or the allocations are",
    .description = "Symbolizes and merges the inputs' profiles, and shows the largest symbols.",
    .groups = (const struct flag_group *const[]){&own_flags, &output_flags, &input_flags,
                                                 &binary_flags, NULL},
    .examples =
        (const struct example[]){
            {"profctl report run/ --top 10", "the ten hottest symbols"},
            {"profctl report run/ --sample-type alloc_space", "where the bytes were allocated"},
            {0},
        },
    .operands_min = 1,
    .operands_max = OPERANDS_ANY,
    .run = run,
};
