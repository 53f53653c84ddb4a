#include "write/diff.h"

#include "cli/selection.h"
#include "cli/sides.h"

enum {
    DEFAULT_FUNCTIONS = 40
};

static const struct printers printers = {diff_write_text, diff_write_json};

static enum status choose_sample_type(struct invocation *invocation, const struct profile *base,
                                      const struct profile *run, struct slice *name)
{
    uint32_t position;
    *name = slice_of(flag_value(invocation, "sample-type"));
    if (name->length > 0) {
        bool is_in_base = profile_find_sample_type(base, *name, &position);
        if (is_in_base != profile_find_sample_type(run, *name, &position))
            return FAIL(STATUS_USAGE,
                        "--sample-type: %s has no '%s'; choose one that both sides have",
                        invocation->operands.items[is_in_base], name->data);
        return sample_type_from_flags(invocation, run, false, &position);
    }
    if (find_common_sample_type(base, run, name))
        return STATUS_OK;
    *name = SLICE("");
    warning(invocation->diagnostics,
            "the profiles have no sample type in common, so they are not compared");
    return STATUS_OK;
}

static enum status compare_profiles(struct invocation *invocation, struct side sides[2],
                                    struct filter *filter, struct diff *diff,
                                    struct writing *writing)
{
    struct profile *profiles[2];
    TRY(side_profile(&sides[0], invocation, &profiles[0]));
    TRY(side_profile(&sides[1], invocation, &profiles[1]));
    if (!profiles[0] != !profiles[1])
        note(invocation->diagnostics, "%s holds no profile, so functions are not compared",
             invocation->operands.items[profiles[0] != NULL]);
    if (!profiles[0] && !profiles[1] &&
        (flag_given(invocation, "sample-type") || !filter_is_empty(filter)))
        note(invocation->diagnostics, "--sample-type and the filters of stacks apply to profiles, "
                                      "and neither side holds one");
    struct slice type = {0};
    if (profiles[0] && profiles[1])
        TRY(choose_sample_type(invocation, profiles[0], profiles[1], &type));
    if (type.length == 0)
        return STATUS_OK;
    if (!filter->naming.splits_inlines && profiles_count_apart(profiles[0], profiles[1], type)) {
        note(invocation->diagnostics, "one profile names inlined functions, so --inline applies");
        filter->naming.splits_inlines = true;
    }
    for (size_t i = 0; i < 2; i++) {
        struct totals totals;
        profile_find_sample_type(profiles[i], type, &writing->view.sample_type);
        TRY(filter_apply(filter, profiles[i], writing->view.sample_type, &totals));
    }
    writing->base_profile = profiles[0];
    writing->profile = profiles[1];
    writing->view.naming = filter->naming;
    return profile_diff_build(&diff->profiles, &invocation->arena, profiles[0], profiles[1], type,
                              filter->naming, 1);
}

static enum status compare_benchmarks(struct invocation *invocation, struct side sides[2],
                                      const threshold_array *thresholds, struct diff *diff)
{
    dataset_array baselines = {0};
    TRY(ARRAY_PUSH(&invocation->arena, baselines, &sides[0].loaded.dataset));
    TRY(compare_runs(&invocation->arena, &baselines, &sides[1].loaded.dataset, thresholds,
                     &diff->comparisons));
    ARRAY_EACH (threshold, *thresholds) {
        bool is_used = false;
        ARRAY_EACH (comparison, diff->comparisons)
            is_used |= slice_equal(comparison->metric, threshold->metric);
        if (!is_used)
            note(invocation->diagnostics, "--threshold: no benchmark has the metric '%.*s'",
                 SLICE_FORMAT(threshold->metric));
    }
    return STATUS_OK;
}

static enum status compare(struct invocation *invocation, struct side sides[2])
{
    struct format own;
    const struct format *format;
    struct read_options options;
    struct filter filter;
    text_array texts = {0};
    threshold_array thresholds = {0};
    TRY(outcome_format(invocation, &printers, (const char *const[]){"markdown", "html", NULL}, &own,
                       &format));
    bool is_json = flag_given(invocation, "json") || (format && format->write == printers.json);
    struct diff diff = {.function_limit = is_json ? 0 : DEFAULT_FUNCTIONS};
    TRY(flag_count(invocation, "top", &diff.function_limit));
    TRY(flag_values(invocation, "threshold", &texts));
    TRY(thresholds_parse(&invocation->arena, &texts, "--threshold", &thresholds));
    TRY(filter_from_flags(invocation, &filter));
    filter.naming.joins_homonyms = true;
    TRY(read_options_from_flags(invocation, &options));
    const char *const *paths = invocation->operands.items;
    TRY(side_load(&sides[0], invocation, options, "base-", &paths[0], 1));
    TRY(side_load(&sides[1], invocation, options, "", &paths[1], 1));

    struct writing writing = {.diff = &diff};
    TRY(compare_profiles(invocation, sides, &filter, &diff, &writing));
    TRY(compare_benchmarks(invocation, sides, &thresholds, &diff));
    if (diff.comparisons.count == 0 && !writing.profile)
        return FAIL(STATUS_INPUT,
                    "%s and %s hold nothing to compare; diff takes benchmark results, allocation "
                    "traces, or two profiles of one kind",
                    paths[0], paths[1]);
    if (format && format->needs_profile && !writing.profile)
        return FAIL(STATUS_INPUT, "a page compares two profiles; for benchmarks write .md");
    return outcome_write(invocation, &printers, format, writing);
}

static enum status run(struct invocation *invocation)
{
    struct side sides[2] = {0};
    enum status status = compare(invocation, sides);
    loaded_deinit(&sides[0].loaded);
    loaded_deinit(&sides[1].loaded);
    return status;
}

static const struct flag_group own_flags = {
    "Comparing",
    (const struct flag[]){
        {"threshold", 0, "[METRIC=]PCT", "the least change to name (default: time=10%, counts 1%)"},
        {"top", 0, "N", "show N functions (default 40, and all in JSON; 0 shows all)"},
        {"sample-type", 0, "TYPE", "the profiles' value to compare, e.g. alloc_space"},
        {"inline", 0, NULL, "count inlined functions apart from their symbol"},
        {0},
    },
};

const struct command diff_command = {
    .name = "diff",
    .operands = "BASE NEW",
    .summary = "compare two runs: benchmarks, allocation metrics and profiles",
    .description = "Shows each benchmark's medians with their 95% intervals, the change and its\n"
                   "p-value, and the functions that changed most. Exits 0 whatever it finds.",
    .groups = (const struct flag_group *const[]){&own_flags, &filter_flags, &selection_flags,
                                                 &base_selection_flags, &output_flags, &input_flags,
                                                 &binary_flags, NULL},
    .examples =
        (const struct example[]){
            {"profctl diff old.txt new.txt", "two outputs of a benchmark harness"},
            {"profctl diff old/ new/ -o diff.html", "a flame graph of what grew and shrank"},
            {0},
        },
    .operands_min = 2,
    .operands_max = 2,
    .run = run,
};
