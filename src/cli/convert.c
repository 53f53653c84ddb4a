#include "cli/inputs.h"

static enum status convert(struct invocation *invocation, struct loaded *loaded)
{
    const struct format *format;
    struct profile *profile;
    TRY(output_format_from_flags(invocation, &format));
    TRY(dataset_merge_profiles(&loaded->dataset, &profile));
    return save_output(invocation, format,
                       (struct writing){
                           .dataset = &loaded->dataset,
                           .profile = profile,
                           .view.sample_type = profile ? profile_default_sample_type(profile) : 0,
                       });
}

static enum status run(struct invocation *invocation)
{
    const struct format *format;
    TRY(output_format_from_flags(invocation, &format));
    if (!format)
        return FAIL(STATUS_USAGE, "convert needs -o FILE, or --to FORMAT for standard output");
    struct read_options options;
    TRY(read_options_from_flags(invocation, &options));
    options.keeps_rows = format->carriage == CARRY_ENVELOPES;
    return with_loaded_operands(invocation, &options, convert);
}

const struct command convert_command = {
    .name = "convert",
    .operands = "INPUT... -o OUT",
    .summary = "merge and symbolize inputs into one file of another format",
    .description = "Merges the inputs, adds files, lines and inlined frames, and writes one file.",
    .groups = (const struct flag_group *const[]){&output_flags, &input_flags, &binary_flags, NULL},
    .examples =
        (const struct example[]){
            {"profctl convert run/cpu.hist -o cpu.pb.gz", "a histogram as a symbolized pprof"},
            {0},
        },
    .operands_min = 1,
    .operands_max = OPERANDS_ANY,
    .run = run,
};
