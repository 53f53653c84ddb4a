#include <inttypes.h>

#include "base/sort.h"
#include "base/time.h"
#include "cli/db.h"
#include "cli/inputs.h"
#include "cli/terminal.h"
#include "store/builder.h"
#include "store/update.h"

struct flags {
    text_array label;
    const char *time;
};

static int compare_keys(const void *a, const void *b)
{
    return slice_compare(((const struct text_pair *)a)->key, ((const struct text_pair *)b)->key);
}

static enum status labels_from_flags(struct invocation *invocation, pair_array *labels)
{
    ARRAY_EACH (text, OWN_FLAGS(invocation)->label) {
        struct text_pair label;
        /* --where could not name a key that holds "!". */
        if (!slice_cut(slice_of(*text), '=', &label.key, &label.value) || label.key.length == 0 ||
            slice_contains(label.key, "!") || slice_trim(label.key).length < label.key.length)
            return FAIL(STATUS_USAGE, "--label: '%s' is not KEY=VALUE", *text);
        if (label.value.length == 0)
            return FAIL(STATUS_USAGE, "--label: '%s' has no value; is a variable unset?", *text);
        ARRAY_EACH (known, *labels)
            if (slice_equal(known->key, label.key))
                return FAIL(STATUS_USAGE, "--label: '%.*s' is given twice",
                            SLICE_FORMAT(label.key));
        TRY(ARRAY_PUSH(&invocation->arena, *labels, label));
    }
    ARRAY_SORT(*labels, compare_keys);
    return STATUS_OK;
}

static enum status describe_run(struct invocation *invocation, struct run_description *run)
{
    const char *time = OWN_FLAGS(invocation)->time;
    *run = (struct run_description){.has_time = time != NULL, .time_ns = time_now_ns()};
    if (time && !time_parse(slice_of(time), run->time_ns, &run->time_ns))
        return FAIL(STATUS_USAGE,
                    "--time: '%s' is not a time; write 2026-01-05T10:00:00Z, 2026-01-05, or an age "
                    "such as 2h",
                    time);
    return labels_from_flags(invocation, &run->labels);
}

static enum status add_loaded(struct builder *builder, const struct run *loaded, const char *path,
                              const struct run_description *run)
{
    ARRAY_EACH (source, loaded->sources)
        if ((*source)->is_stored)
            return FAIL(STATUS_USAGE,
                        "%s: is a store, whose runs would be added as one; give the artifacts "
                        "themselves",
                        (*source)->path);
    uint32_t earlier = builder->entries.count;
    TRY(builder_add_run(builder, loaded->sources.items, loaded->sources.count, run));
    if (builder->entries.count == earlier)
        return FAIL(STATUS_INPUT,
                    "%s: holds no profile, benchmark or allocation metric, so nothing was added",
                    path);
    return STATUS_OK;
}

static void summarize(struct invocation *invocation, const struct builder *builder, size_t bytes)
{
    uint64_t profiles = 0, benchmarks = 0, traces = 0;
    ARRAY_EACH (entry, builder->entries) {
        profiles += entry_has_profile(*entry);
        benchmarks += (*entry)->benchmark_count;
        traces += (*entry)->allocations.known != 0;
    }
    struct output *output = invocation->output;
    if (invocation->flags.json) {
        struct json_writer json = json_begin(output);
        json_put_unsigned(&json, "runs", builder->run_count);
        json_put_unsigned(&json, "profiles", profiles);
        json_put_unsigned(&json, "benchmarks", benchmarks);
        json_put_unsigned(&json, "allocation_traces", traces);
        json_put_unsigned(&json, "bytes", bytes);
        json_close(&json, '}');
    } else {
        output_format(output, "added %u run%s: %" PRIu64 " profile%s, %" PRIu64 " benchmark row%s",
                      builder->run_count, plural(builder->run_count), profiles, plural(profiles),
                      benchmarks, plural(benchmarks));
        output_format(output, "%s, %s", traces > 0 ? ", allocation metrics" : "",
                      format_quantity((double)bytes, SLICE("bytes")).text);
    }
    output_char(output, '\n');
}

static enum status run(struct invocation *invocation)
{
    SCOPED(builder_deinit) struct builder builder = {0};
    const text_array *operands = &invocation->operands;
    struct run_description run;
    struct read_options options;
    TRY(describe_run(invocation, &run));
    TRY(read_options_from_flags(invocation, &options));
    TRY(store_require_usable(operands->items[0]));
    for (uint32_t i = 1; i < operands->count; i++) {
        SCRATCH_LOADED(loaded);
        TRY(load_for_query(invocation, options, &invocation->query,
                           (text_array){&operands->items[i], 1}, &loaded));
        run_warn_of_omissions(&loaded.run, invocation->diagnostics);
        TRY(add_loaded(&builder, &loaded.run, operands->items[i], &run));
    }
    TRY(invocation_require_clean(invocation));
    struct slice bytes;
    TRY(builder_encode(&builder, &bytes));
    TRY(store_add(operands->items[0], bytes, invocation->diagnostics));
    terminal_clear_progress();
    summarize(invocation, &builder, bytes.length);
    return STATUS_OK;
}

static const struct flag_group own_flags = FLAG_GROUP(
    "Describing",
    {"label", 0, "KEY=VALUE", "a label to select by later, e.g. branch=main; repeatable",
     OWN(label)},
    {"time", 0, "T", "when it ran (default: the profile's own time, else now)", OWN(time)});

const struct command db_add_command = {
    .name = "db add",
    .operands = "STORE INPUT...",
    .summary = "keep profiles and results in a store",
    .description = "Symbolizes each input and keeps it as one run in STORE, a directory that is "
                   "made when missing. Either all inputs are added, or none. The store is then an "
                   "input to report, diff, convert and check.",
    .groups = GROUPS(&own_flags, &input_flags, &binary_flags),
    .examples = EXAMPLES(
        {"profctl db add profiles run/ --label branch=main", "keep a run"},
        {"profctl report profiles --where branch=main --since 7d", "last week's hot functions"}),
    .operands_min = 2,
    .operands_max = OPERANDS_ANY,
    .flags_bytes = sizeof(struct flags),
    .run = run,
};
