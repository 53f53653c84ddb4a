#include "cli/inputs.h"
#include "cli/open.h"
#include "cli/query.h"
#include "codec/json_write.h"

static enum status run(struct invocation *invocation)
{
    SCRATCH_LOADED(loaded);
    const struct format *format;
    struct read_options options;
    TRY(output_format_from_flags(invocation, &format));
    TRY(require_free_output(invocation));
    if (!format)
        return FAIL(STATUS_USAGE, "convert needs -o FILE, or --to FORMAT for standard output");
    TRY(read_options_from_flags(invocation, &options));
    options.keeps_rows = format->content == CONTENT_ENVELOPES;
    options.skips_measurements = format->needs_profile;
    invocation->query.filter.naming.splits_inlines = true;
    TRY(load_for_query(invocation, options, &invocation->query, invocation->operands, &loaded));
    TRY(save_output(invocation, format, (struct writing){.run = &loaded.run}));
    if (!invocation->flags.json)
        return STATUS_OK;
    struct json_writer json = json_begin(invocation->output);
    json_put_text(&json, "output", invocation->flags.output);
    json_put_text(&json, "format", format->name);
    json_end(&json);
    return STATUS_OK;
}

static const struct flag_group own_flags = FLAG_GROUP(
    "Converting",
    {"sample-type", 0, "TYPE", "the value to write, or to make the default", SHARED(sample_type)},
    {"leaf-frames", 0, "N", "keep each stack's N innermost locations, for Go's PGO",
     SHARED(leaf_frames)},
    {"aggregate-callees", 0, NULL, "drop the line of each leaf, so that more samples merge",
     SHARED(aggregate_callees)});

const struct command convert_command = {
    .name = "convert",
    .operands = "INPUT... -o OUT",
    .summary = "merge, filter and symbolize inputs into one file of another format",
    .description = "Merges the inputs, adds files, lines and inlined frames, applies the filters, "
                   "and writes one file.",
    .groups = GROUPS(&output_flags, &page_flags, &own_flags, &selection_flags, &filter_flags,
                     &leak_flags, &input_flags, &binary_flags),
    .examples =
        EXAMPLES({"profctl convert run/cpu.hist -o cpu.pb.gz", "a histogram as a symbolized pprof"},
                 {"profctl convert perf.data -o stacks.folded", "folded stacks, for other tools"},
                 {"profctl convert *.pb.gz --leaf-frames 5 --to pprof -o default.pgo",
                  "a small profile for go build -pgo"}),
    .operands_min = 1,
    .operands_max = OPERANDS_ANY,
    .writes_all_it_reads = true,
    .run = run,
};
