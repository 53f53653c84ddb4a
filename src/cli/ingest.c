#include "ingest/ingest.h"

#include <inttypes.h>

#include "cli/inputs.h"
#include "codec/json_write.h"
#include "write/words.h"

struct flags {
    const char *workload;
    bool no_samples;
};

static void put_json(struct output *output, const struct profctl_ingest *ingest,
                     size_t working_bytes)
{
    struct json_writer json = json_begin(output);
    json_put_unsigned(&json, "rows", profctl_ingest_count(ingest, PROFCTL_INGEST_ROWS));
    json_put_unsigned(&json, "parse_errors",
                      profctl_ingest_count(ingest, PROFCTL_INGEST_PARSE_ERRORS));
    json_put_unsigned(&json, "sources", profctl_ingest_count(ingest, PROFCTL_INGEST_SOURCES));
    if (ingest->witness.is_known)
        json_put_number(&json, "max_benchmark_allocated_bytes", ingest->witness.bytes);
    else
        json_put_null(&json, "max_benchmark_allocated_bytes");
    json_put_unsigned(&json, "working_bytes", working_bytes);
    json_end(&json);
}

static void put_count(struct output *output, const struct profctl_ingest *ingest,
                      enum profctl_ingest_count which, const char *noun)
{
    uint64_t count = profctl_ingest_count(ingest, which);
    output_format(output, "%" PRIu64 " %s%s, ", count, noun, plural(count));
}

static void put_line(struct output *output, const struct profctl_ingest *ingest)
{
    output_printable(output, slice_of(ingest->output_path));
    output_text(output, ": ");
    if (!ingest->is_encoded)
        put_count(output, ingest, PROFCTL_INGEST_ROWS, "row");
    put_count(output, ingest, PROFCTL_INGEST_SOURCES, "source");
    put_count(output, ingest, PROFCTL_INGEST_PARSE_ERRORS, "parse error");
    if (ingest->witness.is_known)
        output_format(output, "witness %s bytes\n", format_number(ingest->witness.bytes).text);
    else
        output_text(output, "no witness\n");
}

static enum status run(struct invocation *invocation)
{
    SCOPED(ingest_release) struct profctl_ingest *ingest = NULL;
    TRY((enum status)profctl_ingest_create(&ingest));
    TRY(read_options_from_flags(invocation, &ingest->options));
    ingest->inputs = invocation->operands;
    ingest->workload = OWN_FLAGS(invocation)->workload;
    if (ingest->workload && !*ingest->workload)
        return FAIL(STATUS_USAGE, "--workload: the name is empty");
    ingest->output_path = invocation->flags.output;
    ingest->output_format = invocation->flags.to;
    struct slice path = slice_of(ingest->output_path);
    bool uses_stdout = slice_is(path, "-") || slice_is(path, "/dev/stdout");
    ingest->omits_samples = OWN_FLAGS(invocation)->no_samples;
    TRY(ingest->output_path ? require_free_output(invocation) : STATUS_OK);
    TRY(ingest_run(ingest, invocation->flags.strict));
    size_t working_bytes;
    TRY((enum status)profctl_ingest_derive_capacity(ingest, &working_bytes));
    if (invocation->flags.json)
        put_json(invocation->output, ingest, working_bytes);
    else if (!uses_stdout)
        put_line(invocation->output, ingest);
    return STATUS_OK;
}

static const struct flag_group own_flags = FLAG_GROUP(
    "Ingesting",
    {"workload", 0, "NAME", "the name in every row (default: the directory's)", OWN(workload)},
    {"no-samples", 0, NULL, "leave the sample and event rows out of structured.jsonl",
     OWN(no_samples)});

const struct command ingest_command = {
    .name = "ingest",
    .operands = "DIR|FILE...",
    .summary = "turn a run's artifacts into structured JSONL or pprof",
    .description =
        "Reads a run's artifacts, symbolizes its profiles, and writes DIR/structured.jsonl\n"
        "(./structured.jsonl for files). The result outlives the profiled binary.",
    .groups = GROUPS(&own_flags, &output_flags, &input_flags, &binary_flags),
    .examples = EXAMPLES(
        {"profctl ingest run/", "write run/structured.jsonl"},
        {"profctl ingest run/ --strict --json", "fail on any damage; print the summary as JSON"},
        {"profctl ingest run/ -o run.pb.gz", "write the run's profiles as one pprof"}),
    .operands_min = 1,
    .operands_max = OPERANDS_ANY,
    .flags_bytes = sizeof(struct flags),
    .run = run,
};
