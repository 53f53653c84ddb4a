#include <math.h>
#include <sys/stat.h>

#include "cli/query.h"
#include "cli/sides.h"
#include "cli/workload.h"
#include "write/checks.h"

static const struct printers printers = {checks_write_text, checks_write_json};

struct flags {
    text_array baseline, threshold, max, skip;
    const char *max_allocated_bytes, *workload, *config;
    bool allow_inconclusive, allow_missing, allow_empty_baseline, require_witness;
};

static enum status gather_rules(struct invocation *invocation, const struct run *run,
                                struct check_rules *rules)
{
    const struct flags *flags = OWN_FLAGS(invocation);
    struct arena *arena = &invocation->arena;
    struct catalog catalog;
    const char *name = flags->workload;
    const struct workload *workload;
    TRY(catalog_load(arena, flags->config, &catalog));
    TRY(workload_of_run(invocation, &catalog, flags->config != NULL, run, &name, &workload));
    struct workload given = {
        .max_allocated_bytes = flags->max_allocated_bytes,
        .requires_witness = flags->require_witness ? SETTING_ON : SETTING_UNSET,
        .allows_empty_baseline = flags->allow_empty_baseline ? SETTING_ON : SETTING_UNSET,
        .bounds = flags->max,
        .thresholds = flags->threshold,
        .skips = flags->skip};
    TRY(rules_gather(invocation, &catalog, workload, &given, "time", rules));
    rules->allows_inconclusive = flags->allow_inconclusive;
    rules->allows_missing = flags->allow_missing;
    const struct selection_flags *base = &invocation->flags.base_selection;
    const char *comparing = flags->threshold.count        ? "threshold"
                            : flags->allow_empty_baseline ? "allow-empty-baseline"
                            : base->where.count           ? "base-where"
                            : base->since                 ? "base-since"
                            : base->until                 ? "base-until"
                                                          : NULL;
    if (comparing && rules->baselines.count == 0)
        return FAIL(STATUS_USAGE, "check: --%s needs --baseline RUN to compare with", comparing);
    if (rules->bounds_witness || rules->requires_witness || rules->bounds.count > 0 ||
        rules->baselines.count > 0)
        return STATUS_OK;
    return FAIL(STATUS_USAGE,
                "check: no rule to hold; give --baseline, --max-allocated-bytes, --require-witness "
                "or --max, or describe the workload '%s' in profctl.json",
                name);
}

/* `sides` are the run and then each baseline. Profiles serve only to explain a failure against a
 * baseline, and only when the run has one. */
static enum status load_sides(struct invocation *invocation, struct loaded *sides,
                              struct check_rules *rules)
{
    text_array paths = OWN_FLAGS(invocation)->baseline;
    struct read_options options;
    TRY(read_options_from_flags(invocation, &options));
    if (paths.count == 0 && invocation->flags.suppress.count == 0)
        options.skips_profiles = options.symbolize.is_disabled = true;
    TRY(side_load(invocation, options, &invocation->query, invocation->operands, sides));
    options.skips_profiles = invocation->flags.suppress.count == 0;
    ARRAY_EACH (source, sides->run.sources)
        options.skips_profiles &= !(*source)->profile;
    options.is_baseline = true;
    ARRAY_EACH (path, paths) {
        TRY(side_load(invocation, options, &invocation->base_query, (text_array){path, 1},
                      ++sides));
        TRY(ARRAY_PUSH(&invocation->arena, rules->baselines, &sides->run));
    }
    return STATUS_OK;
}

/* Bounds are judged without building a profile from a trace or from stored rows. One that has
 * failed is worth a second reading, into `again`, where the input can be read twice. */
static enum status explain_bounds(struct invocation *invocation, const struct loaded *side,
                                  struct loaded *again, struct check_results *results)
{
    bool lacks_stacks;
    struct read_options options;
    TRY(check_find_holders(&invocation->arena, &side->run, results, &lacks_stacks));
    ARRAY_EACH (path, invocation->operands) {
        struct stat state;
        lacks_stacks &=
            stat(*path, &state) == 0 && (S_ISREG(state.st_mode) || S_ISDIR(state.st_mode));
    }
    ARRAY_EACH (source, side->run.sources)
        lacks_stacks &= !(*source)->is_stored;
    if (!lacks_stacks || invocation->flags.suppress.count > 0)
        return STATUS_OK;
    TRY(read_options_from_flags(invocation, &options));
    options.diagnostics = options.symbolize.diagnostics = NULL;
    options.skips_labels = true;
    if (load_inputs(again, &options, invocation->operands.items, invocation->operands.count) ==
        STATUS_OK)
        return check_find_holders(&invocation->arena, &again->run, results, &lacks_stacks);
    note(invocation->diagnostics, "the stacks cannot be shown: %s", failure_message());
    return STATUS_OK;
}

static enum status check(struct invocation *invocation, struct loaded *sides)
{
    SCRATCH_LOADED(again);
    SCRATCH_ANSWER(base);
    SCRATCH_ANSWER(new);
    struct check_rules rules = {0};
    struct check_results results = {0};
    struct format own;
    const struct format *format;
    TRY(outcome_format(invocation, &printers, (const char *const[]){"markdown", "junit", NULL},
                       &own, &format));
    TRY(load_sides(invocation, sides, &rules));
    TRY(gather_rules(invocation, &sides->run, &rules));
    TRY(check_run(&invocation->arena, &sides->run, &rules, &results));
    TRY(explain_bounds(invocation, sides, &again, &results));
    /* A failure is explained against the last baseline that has a profile. */
    if (results.failure_count > 0 && rules.baselines.count > 0)
        TRY(side_select(invocation->query, sides, &new));
    for (uint32_t at = rules.baselines.count; new.profile && !base.profile &&at > 0; at--) {
        TRY(side_select(invocation->base_query, &sides[at], &base));
        if (base.profile)
            TRY(growth_find(&invocation->arena, &(struct profiled){&sides[at].run, base.profile},
                            &(struct profiled){&sides->run, new.profile}, NAN, &results.growth));
    }
    return verdict_write(invocation, &printers, format, (struct writing){.checks = &results});
}

static enum status run(struct invocation *invocation)
{
    struct loaded *sides;
    uint32_t count = OWN_FLAGS(invocation)->baseline.count + 1;
    TRY(ARENA_NEW(&invocation->arena, sides, count));
    enum status status = check(invocation, sides);
    while (count > 0)
        loaded_deinit(&sides[--count]);
    return status;
}

static const struct flag_group own_flags = FLAG_GROUP(
    "Rules",
    {"baseline", 0, "RUN", "fail on a regression since RUN; repeat it to allow for drift",
     OWN(baseline)},
    {"threshold", 0, "[[GLOB:]METRIC=]PCT", "the change to allow (default: time=10%, counts 1%)",
     OWN(threshold)},
    {"allow-inconclusive", 0, NULL, "pass a change that has too few samples to judge",
     OWN(allow_inconclusive)},
    {"allow-missing", 0, NULL, "pass a benchmark that vanished since the baseline",
     OWN(allow_missing)},
    {"allow-empty-baseline", 0, NULL, "pass a baseline that holds no results yet",
     OWN(allow_empty_baseline)},
    {"skip", 0, "GLOB", "leave matching benchmarks out; repeatable", OWN(skip)},
    {"max-allocated-bytes", 0, "N", "hold the allocation witness to N bytes or less",
     OWN(max_allocated_bytes)},
    {"require-witness", 0, NULL, "need a positive witness, which any trace must cover",
     OWN(require_witness)},
    {"max", 0, "[GLOB:]METRIC=VALUE", "bound an allocation metric, or matching benchmarks",
     OWN(max)},
    {"workload", 0, "NAME", "take rules from this workload (default: the run's name)",
     OWN(workload)},
    {"config", 0, "FILE", "the catalog (default: profctl.json here or above)", OWN(config)});

const struct command check_command = {
    .name = "check",
    .operands = "RUN...",
    .summary = "hold a run to its budgets and its baseline; exit 1 when it fails",
    .description = "Holds a run against rules from flags and from profctl.json. A rule without\n"
                   "evidence fails, and so does a failed benchmark or a damaged or empty source.",
    .groups = GROUPS(&own_flags, &selection_flags, &base_selection_flags, &leak_flags,
                     &output_flags, &input_flags, &binary_flags),
    .examples = EXAMPLES(
        {"profctl check new.txt --baseline old.txt -o report.xml",
         "fail on a regression, and write JUnit XML"},
        {"profctl check run/ --max-allocated-bytes 8MiB --require-witness",
         "hold what the benchmark says it allocated"},
        {"profctl check run/ --max leaked_bytes=0", "fail on a leak in the allocation trace"}),
    .operands_min = 1,
    .operands_max = OPERANDS_ANY,
    .flags_bytes = sizeof(struct flags),
    .run = run,
};
