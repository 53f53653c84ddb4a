#include "cli/inputs.h"
#include "cli/selection.h"
#include "codec/json_write.h"

/* A merged profile has one drop_frames, so those of several inputs are applied first. */
static bool must_drop_frames(const struct dataset *dataset)
{
    uint32_t count = 0;
    bool has_patterns = false;
    ARRAY_EACH (source, dataset->sources) {
        count += (*source)->profile != NULL;
        has_patterns |= (*source)->profile && (*source)->profile->drop_frames != 0;
    }
    return has_patterns && count > 1;
}

/* Formats with one value for each stack get the profile as `report` would show it. The others keep
 * it as it was read, unless a flag asks for less. */
static enum status prepare_profile(struct invocation *invocation, struct dataset *dataset,
                                   const struct format *format, struct writing *writing)
{
    const struct selection *selection;
    struct filter filter;
    struct profile *profile;
    TRY(selection_from_flags(invocation, "", &selection));
    TRY(filter_from_flags(invocation, &filter));
    filter.naming.splits_inlines = true;
    bool is_narrowed = selection || !filter_is_empty(&filter);
    if (is_narrowed || format->shows_one_type || flag_given(invocation, "sample-type") ||
        must_drop_frames(dataset))
        TRY(dataset_select_profile(dataset, selection, invocation->diagnostics, &profile));
    else
        TRY(dataset_merge_profiles(dataset, &profile));
    if (!profile)
        return STATUS_OK;
    uint32_t type;
    struct totals totals;
    TRY(sample_type_from_flags(invocation, profile, false, &type));
    if (flag_given(invocation, "sample-type"))
        profile->default_sample_type = profile->sample_types.items[type].type;
    if (is_narrowed) {
        TRY(filter_apply(&filter, profile, type, &totals));
        TRY(dataset_compact_profile(dataset, &profile));
    }
    writing->profile = profile;
    writing->view = (struct table_options){.naming = filter.naming, .sample_type = type};
    return STATUS_OK;
}

static enum status convert(struct invocation *invocation, struct loaded *loaded)
{
    const struct format *format;
    struct writing writing = {.dataset = &loaded->dataset};
    TRY(output_format_from_flags(invocation, &format));
    TRY(prepare_profile(invocation, &loaded->dataset, format, &writing));
    TRY(save_output(invocation, format, writing));
    if (!flag_given(invocation, "json"))
        return STATUS_OK;
    struct json_writer json = {.output = invocation->output};
    json_open(&json, NULL, '{');
    json_put_text(&json, "output", flag_value(invocation, "output"));
    json_put_text(&json, "format", format->name);
    json_close(&json, '}');
    output_char(json.output, '\n');
    return STATUS_OK;
}

static enum status run(struct invocation *invocation)
{
    const struct format *format;
    TRY(profile_format_from_flags(invocation, &format));
    if (!format)
        return FAIL(STATUS_USAGE, "convert needs -o FILE, or --to FORMAT for standard output");
    struct filter checked_early;
    struct read_options options;
    TRY(filter_from_flags(invocation, &checked_early));
    TRY(read_options_from_flags(invocation, &options));
    TRY(selection_from_flags(invocation, "", &options.selection));
    options.keeps_rows = format->carriage == CARRY_ENVELOPES;
    return with_loaded_operands(invocation, &options, convert);
}

static const struct flag_group own_flags = {
    "Converting",
    (const struct flag[]){
        {"sample-type", 0, "TYPE", "the value to write, or to make the default"},
        {"leaf-frames", 0, "N", "keep each stack's N innermost locations, for Go's PGO"},
        {"aggregate-callees", 0, NULL, "drop the line of each leaf, so that more samples merge"},
        {0},
    },
};

const struct command convert_command = {
    .name = "convert",
    .operands = "INPUT... -o OUT",
    .summary = "merge, filter and symbolize inputs into one file of another format",
    .description = "Merges the inputs, adds files, lines and inlined frames, applies the filters, "
                   "and writes one file.",
    .groups = (const struct flag_group *const[]){&output_flags, &own_flags, &selection_flags,
                                                 &filter_flags, &input_flags, &binary_flags, NULL},
    .examples =
        (const struct example[]){
            {"profctl convert run/cpu.hist -o cpu.pb.gz", "a histogram as a symbolized pprof"},
            {"profctl convert perf.data -o stacks.folded", "folded stacks, for other tools"},
            {"profctl convert *.pb.gz --leaf-frames 5 --to pprof -o default.pgo",
             "a small profile for go build -pgo"},
            {0},
        },
    .operands_min = 1,
    .operands_max = OPERANDS_ANY,
    .run = run,
};
