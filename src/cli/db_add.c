#include <inttypes.h>

#include "base/time.h"
#include "cli/db.h"
#include "cli/db_git.h"
#include "cli/inputs.h"
#include "cli/terminal.h"
#include "store/builder.h"
#include "store/identity.h"
#include "store/update.h"

struct flags {
    text_array label;
    const char *time, *id;
    bool git;
};

/* What a flag says stands. */
static enum status add_label(struct arena *arena, text_array *texts, const char *prefix,
                             const char *value)
{
    ARRAY_EACH (text, *texts)
        if (slice_starts_with(slice_of(*text), prefix))
            return STATUS_OK;
    if (!value)
        return FAIL(STATUS_USAGE, "--git: HEAD is on no branch; give --label branch=NAME");
    const char *text;
    TRY(arena_format(arena, &text, "%s%s", prefix, value));
    return ARRAY_PUSH(arena, *texts, text);
}

static enum status describe_checkout(struct invocation *invocation, text_array *labels,
                                     struct run_description *run)
{
    struct checkout checkout;
    TRY(checkout_read(&invocation->arena, &checkout));
    TRY(add_label(&invocation->arena, labels, "commit=", checkout.commit));
    enum status status = add_label(&invocation->arena, labels, "branch=", checkout.branch);
    if (status == STATUS_USAGE)
        warning(invocation->diagnostics, "%s", failure_message());
    else
        TRY(status);
    if (checkout.is_modified)
        note(invocation->diagnostics, "--git: tracked files differ from commit %.12s",
             checkout.commit);
    run->time_ns = run->has_time ? run->time_ns : checkout.time_ns;
    run->has_time = true;
    return STATUS_OK;
}

static enum status describe_run(struct invocation *invocation, struct run_description *run)
{
    const struct flags *flags = OWN_FLAGS(invocation);
    const char *time = flags->time;
    *run = (struct run_description){
        .has_time = time != NULL, .time_ns = time_now_ns(), .key = slice_of(flags->id)};
    run->added_ns = (uint64_t)run->time_ns;
    if (flags->id && run->key.length == 0)
        return FAIL(STATUS_USAGE, "--id: the key is empty; is a variable unset?");
    if (time && !time_parse(slice_of(time), run->time_ns, &run->time_ns))
        return FAIL(STATUS_USAGE,
                    "--time: '%s' is not a time; write 2026-01-05T10:00:00Z, 2026-01-05, or an age "
                    "such as 2h",
                    time);
    text_array labels = {0};
    ARRAY_EACH (text, flags->label)
        TRY(ARRAY_PUSH(&invocation->arena, labels, *text));
    if (flags->git)
        TRY(describe_checkout(invocation, &labels, run));
    return labels_parse(&invocation->arena, &labels, &run->labels);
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

static bool is_first_of_run(const struct builder *builder, struct entry *const *entry)
{
    for (struct entry *const *earlier = entry; earlier > builder->entries.items;)
        if ((*--earlier)->run == (*entry)->run)
            return false;
    return true;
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
        json_open(&json, "ids", '[');
        ARRAY_EACH (entry, builder->entries)
            if (is_first_of_run(builder, entry))
                json_put_text(&json, NULL, run_id_text((*entry)->origin.id).text);
        json_close(&json, ']');
        json_end(&json);
    } else {
        output_format(output, "added %u run%s: %" PRIu64 " profile%s, %" PRIu64 " benchmark row%s",
                      builder->run_count, plural(builder->run_count), profiles, plural(profiles),
                      benchmarks, plural(benchmarks));
        output_format(output, "%s, %s\n", traces > 0 ? ", allocation metrics" : "",
                      format_quantity((double)bytes, SLICE("bytes")).text);
    }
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
    enum addition outcome;
    TRY(store_add(operands->items[0], bytes, run.key, invocation->diagnostics, &outcome));
    terminal_clear_progress();
    if (outcome == ADDITION_MADE)
        summarize(invocation, &builder, bytes.length);
    else if (invocation->flags.json)
        summarize(invocation, &(struct builder){0}, 0);
    else
        output_text(invocation->output, "added nothing: the key was added before\n");
    if (outcome == ADDITION_GONE)
        note(invocation->diagnostics,
             "%s: the run with the key '%s' was removed or has expired; give another --id to add "
             "this one",
             operands->items[0], run.key.data);
    return STATUS_OK;
}

static const struct flag_group own_flags = FLAG_GROUP(
    "Describing",
    {"label", 0, "KEY=VALUE", "a label to select by later, e.g. branch=main; repeatable",
     OWN(label)},
    {"time", 0, "T", "when it ran (default: the profile's own time, else now)", OWN(time)},
    {"git", 0, NULL, "label it with HEAD's commit and branch, and take the commit's time",
     OWN(git)},
    {"id", 0, "KEY", "add nothing if KEY was added before, so that a retry is safe", OWN(id)});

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
