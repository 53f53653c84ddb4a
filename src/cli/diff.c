#include "write/diff.h"

#include "analyze/per_run.h"
#include "analyze/sample_types.h"
#include "cli/open.h"
#include "cli/query.h"
#include "cli/sides.h"
#include "cli/workload.h"

enum {
    DEFAULT_FUNCTIONS = 40
};

struct flags {
    text_array threshold, skip;
    const char *workload, *config;
};

static const struct printers printers = {diff_write_text, diff_write_json};

static enum status choose_sample_type(struct invocation *invocation, struct answer *const sides[2],
                                      struct slice *name)
{
    const char *wanted = invocation->query.sample_type, *types;
    *name = slice_of(wanted);
    if (!wanted && !find_common_sample_type(sides[0]->profile, sides[1]->profile, name)) {
        *name = SLICE("");
        warning(invocation->diagnostics,
                "the profiles have no sample type in common, so they are not compared");
        return STATUS_OK;
    }
    for (size_t i = 0; i < 2; i++) {
        if (profile_find_sample_type(sides[i]->profile, *name, &sides[i]->sample_type))
            continue;
        TRY(refuse_allocation_metric(sides[i]->profile, name->data));
        TRY(answer_list_types(sides[i], UINT32_MAX, &types));
        return FAIL(STATUS_USAGE, "--sample-type: %s has no '%s'; it has %s",
                    invocation->operands.items[i], name->data, types);
    }
    return STATUS_OK;
}

static enum status compare_profiles(struct invocation *invocation, struct answer *base,
                                    struct answer *new, struct diff *diff, struct writing *writing)
{
    struct query *query = &invocation->query;
    struct naming_options *naming = &query->filter.naming;
    if (!base->profile != !new->profile)
        note(invocation->diagnostics, "%s holds no profile, so functions are not compared",
             invocation->operands.items[base->profile != NULL]);
    if (!base->profile && !new->profile && (query->sample_type || !filter_is_empty(&query->filter)))
        note(invocation->diagnostics, "--sample-type and the filters of stacks apply to profiles, "
                                      "and neither side holds one");
    struct slice type = {0};
    if (base->profile && new->profile)
        TRY(choose_sample_type(invocation, (struct answer *[]){base, new}, &type));
    if (type.length == 0)
        return STATUS_OK;
    if (!naming->splits_inlines && !naming->joins_inlines &&
        profiles_count_apart(base->profile, new->profile, type)) {
        note(invocation->diagnostics, "one profile names inlined functions, so --inline applies");
        naming->splits_inlines = true;
    }
    for (size_t i = 0; i < 2; i++)
        if ((i ? new : base)->profile->samples.count == 0 &&
            !selection_is_empty(i ? &query->selection : &invocation->base_query.selection))
            warning(invocation->diagnostics,
                    "%s: no sample is selected for the %s side, so the changes mean nothing",
                    invocation->operands.items[i], i ? "new" : "base");
    naming->joins_homonyms = true;
    TRY(query_filter(query, base));
    TRY(query_filter(query, new));
    writing->base_profile = base->profile;
    writing->profile = new->profile;
    writing->view = (struct table_options){*naming, new->sample_type};
    return profile_diff_build(&diff->profiles, &invocation->arena, base->profile, new->profile,
                              type, *naming);
}

static enum status allow_for_runs(struct invocation *invocation, const struct run *const runs[2],
                                  struct answer *const sides[2], struct diff *diff,
                                  struct writing *writing)
{
    double divisors[2];
    per_run_divisors(runs, diff->profiles.sample_type, divisors);
    if (divisors[0] == divisors[1])
        return STATUS_OK;
    note(invocation->diagnostics,
         "the profiles sum %.0f and %.0f runs, so their values are shown for one run", divisors[0],
         divisors[1]);
    per_run_divide_diff(&diff->profiles, divisors);
    /* A page shows every sample type, and draws from the profiles themselves. */
    for (size_t side = 0; side < 2; side++) {
        TRY(answer_edit(sides[side]));
        per_run_divide_profile(sides[side]->editable, runs, side);
    }
    writing->base_profile = sides[0]->profile;
    writing->profile = sides[1]->profile;
    return STATUS_OK;
}

/* The sides may be of two workloads, so none is inferred. `*unused` is the path of a catalog that
 * gave no rules, or null. */
static enum status choose_gate(struct invocation *invocation, const struct run *new,
                               struct gate *gate, const char **unused)
{
    const struct flags *flags = OWN_FLAGS(invocation);
    struct catalog catalog;
    struct check_rules rules = {0};
    const struct workload *workload = NULL;
    const char *name = flags->workload;
    enum status status = catalog_load(&invocation->arena, flags->config, &catalog);
    if (status == STATUS_INPUT && !flags->config && !name) {
        warning(invocation->diagnostics, "%s; its rules are not used", failure_message());
        catalog = (struct catalog){0};
    } else {
        TRY(status);
    }
    TRY(name ? workload_of_run(invocation, &catalog, true, new, &name, &workload) : STATUS_OK);
    struct workload given = {.thresholds = flags->threshold, .skips = flags->skip};
    TRY(rules_gather(invocation, &catalog, workload, &given, "time", &rules));
    *gate = rules.gate;
    *unused = workload || catalog.defaults.name ? NULL : catalog.path;
    return STATUS_OK;
}

static enum status compare_benchmarks(struct invocation *invocation, const struct run *base,
                                      const struct run *new, struct diff *diff)
{
    struct gate gate;
    const char *unused;
    TRY(choose_gate(invocation, new, &gate, &unused));
    TRY(compare_runs(&invocation->arena, &(run_array){&base, 1}, new, &gate, &diff->comparisons));
    if (unused && diff->comparisons.count > 0)
        note(invocation->diagnostics,
             "%s: is not used, since it has no \"defaults\"; name a workload with --workload",
             unused);
    /* The flags' thresholds come after the catalog's. */
    for (uint32_t left = OWN_FLAGS(invocation)->threshold.count; left > 0; left--) {
        const struct threshold *threshold = &gate.thresholds.items[gate.thresholds.count - left];
        bool is_used = false;
        ARRAY_EACH (comparison, diff->comparisons)
            is_used |= threshold_fit(threshold, comparison->name, comparison->metric) != FITS_NOT;
        if (!is_used)
            note(invocation->diagnostics, "--threshold: no benchmark has the metric '%.*s'",
                 SLICE_FORMAT(threshold->subject));
    }
    return STATUS_OK;
}

static enum status run(struct invocation *invocation)
{
    SCRATCH_LOADED(base);
    SCRATCH_LOADED(new);
    SCRATCH_ANSWER(base_answer);
    SCRATCH_ANSWER(new_answer);
    struct format own;
    const struct format *format;
    struct read_options options;
    TRY(outcome_format(invocation, &printers,
                       (const char *const[]){"markdown", "html", "csv", NULL}, &own, &format));
    bool is_data =
        invocation->flags.json || (format && (format->write == printers.json || format->is_table));
    struct diff diff = {.function_limit =
                            count_or(invocation->flags.top, is_data ? 0 : DEFAULT_FUNCTIONS)};
    TRY(read_options_from_flags(invocation, &options));
    const char **paths = invocation->operands.items;
    TRY(side_load(invocation, options, &invocation->base_query, (text_array){paths, 1}, &base));
    TRY(side_load(invocation, options, &invocation->query, (text_array){paths + 1, 1}, &new));
    TRY(side_select(invocation->base_query, &base, &base_answer));
    TRY(side_select(invocation->query, &new, &new_answer));

    struct writing writing = {.diff = &diff};
    TRY(compare_profiles(invocation, &base_answer, &new_answer, &diff, &writing));
    if (writing.profile)
        TRY(allow_for_runs(invocation, (const struct run *[]){&base.run, &new.run},
                           (struct answer *[]){&base_answer, &new_answer}, &diff, &writing));
    TRY(compare_benchmarks(invocation, &base.run, &new.run, &diff));
    if (diff.comparisons.count == 0 && !writing.profile)
        return FAIL(STATUS_INPUT,
                    "%s and %s hold nothing to compare; diff takes benchmark results, allocation "
                    "traces, or two profiles of one kind",
                    paths[0], paths[1]);
    if (format && format->needs_profile && !writing.profile)
        return FAIL(STATUS_INPUT, "a page compares two profiles; for benchmarks write .md");
    return outcome_write(invocation, &printers, format, writing);
}

static const struct flag_group own_flags = FLAG_GROUP(
    "Comparing",
    {"threshold", 0, "[[GLOB:]METRIC=]PCT",
     "the least change to name (default: time=10%, counts 1%)", OWN(threshold)},
    {"skip", 0, "GLOB", "leave matching benchmarks out; repeatable", OWN(skip)},
    {"workload", 0, "NAME", "take thresholds and skips from this workload", OWN(workload)},
    {"config", 0, "FILE", "the catalog (default: profctl.json here or above)", OWN(config)},
    {"top", 0, "N", "show N functions (default 40, and all in JSON; 0 shows all)", SHARED(top)},
    {"sample-type", 0, "TYPE", "the profiles' value to compare, e.g. alloc_space",
     SHARED(sample_type)});

const struct command diff_command = {
    .name = "diff",
    .operands = "BASE NEW",
    .summary = "compare two runs: benchmarks, allocation metrics and profiles",
    .description = "Shows each benchmark's medians with their 95% intervals, the change and its\n"
                   "p-value, and the functions that changed most. Exits 0 whatever it finds.",
    .groups =
        GROUPS(&own_flags, &naming_flags, &filter_flags, &selection_flags, &base_selection_flags,
               &output_flags, &page_flags, &leak_flags, &input_flags, &binary_flags),
    .examples =
        EXAMPLES({"profctl diff old.txt new.txt", "two outputs of a benchmark harness"},
                 {"profctl diff old/ new/ -o diff.html", "a flame graph of what grew and shrank"}),
    .operands_min = 2,
    .operands_max = 2,
    .flags_bytes = sizeof(struct flags),
    .run = run,
};
