#include "cli/selection.h"
#include "cli/sides.h"
#include "cli/workload.h"
#include "write/checks.h"

static const struct printers printers = {checks_write_text, checks_write_json};

struct sides {
    struct side run;
    text_array baseline_paths;
    struct side *baselines; /* one for each path */
};

/* A later rule for the same glob and metric replaces the earlier, so flags override the catalog. */
static enum status add_bounds(struct arena *arena, const text_array *texts, const char *origin,
                              struct check_rules *rules)
{
    ARRAY_EACH (text, *texts) {
        struct bound bound;
        TRY(bound_parse(arena, *text, origin, &bound));
        uint32_t at = 0;
        while (at < rules->bounds.count &&
               !(slice_equal(rules->bounds.items[at].metric, bound.metric) &&
                 slice_equal(slice_of(rules->bounds.items[at].glob), slice_of(bound.glob))))
            at++;
        if (at < rules->bounds.count)
            rules->bounds.items[at] = bound;
        else
            TRY(ARRAY_PUSH(arena, rules->bounds, bound));
    }
    return STATUS_OK;
}

static enum status add_rules(struct arena *arena, const struct workload *settings,
                             const char *origin, struct check_rules *rules)
{
    const char *limit = settings->max_allocated_bytes;
    if (limit && !parse_quantity(slice_of(limit), DIMENSION_BYTES, &rules->max_allocated_bytes))
        return FAIL(STATUS_USAGE, "%s: '%s' is no limit on allocated bytes; give one such as 4KiB",
                    origin, limit);
    rules->bounds_witness |= limit != NULL;
    rules->requires_witness |= settings->requires_witness;
    TRY(thresholds_parse(arena, &settings->thresholds, origin, &rules->thresholds));
    return add_bounds(arena, &settings->bounds, origin, rules);
}

static enum status gather_rules(struct invocation *invocation, const struct dataset *run,
                                struct check_rules *rules)
{
    struct arena *arena = &invocation->arena;
    struct catalog catalog;
    const char *name;
    const struct workload *workload;
    TRY(catalog_load(arena, flag_value(invocation, "config"), &catalog));
    TRY(workload_of_run(invocation, &catalog, run, &name, &workload));
    if (workload) {
        enum status status = add_rules(arena, workload, catalog.path, rules);
        TRY(status == STATUS_USAGE ? STATUS_INPUT : status);
    }
    struct workload flags = {.max_allocated_bytes = flag_value(invocation, "max-allocated-bytes"),
                             .requires_witness = flag_given(invocation, "require-witness")};
    TRY(flag_values(invocation, "max", &flags.bounds));
    TRY(flag_values(invocation, "threshold", &flags.thresholds));
    TRY(add_rules(arena, &flags, "check", rules));
    rules->allows_inconclusive = flag_given(invocation, "allow-inconclusive");
    rules->allows_missing = flag_given(invocation, "allow-missing");
    static const char *const comparing[] = {"threshold", "base-where", "base-since", "base-until"};
    for (size_t i = 0; i < COUNT_OF(comparing) && rules->baselines.count == 0; i++)
        if (flag_given(invocation, comparing[i]))
            return FAIL(STATUS_USAGE, "check: --%s needs --baseline RUN to compare with",
                        comparing[i]);
    if (rules->bounds_witness || rules->requires_witness || rules->bounds.count > 0 ||
        rules->baselines.count > 0)
        return STATUS_OK;
    return FAIL(STATUS_USAGE,
                "check: no rule to hold; give --baseline, --max-allocated-bytes, --require-witness "
                "or --max, or describe the workload '%s' in profctl.json",
                name);
}

/* Profiles serve only to explain a failure against a baseline, and only when the run has one. */
static enum status load_sides(struct invocation *invocation, struct sides *sides,
                              struct check_rules *rules)
{
    struct read_options options;
    TRY(read_options_from_flags(invocation, &options));
    if (sides->baseline_paths.count == 0)
        options.skips_profiles = options.symbolize.is_disabled = true;
    TRY(side_load(&sides->run, invocation, options, "", invocation->operands.items,
                  invocation->operands.count));
    options.skips_profiles = true;
    ARRAY_EACH (source, sides->run.loaded.dataset.sources)
        options.skips_profiles &= !(*source)->profile;
    for (uint32_t i = 0; i < sides->baseline_paths.count; i++) {
        struct side *side = &sides->baselines[i];
        TRY(side_load(side, invocation, options, "base-", &sides->baseline_paths.items[i], 1));
        TRY(ARRAY_PUSH(&invocation->arena, rules->baselines, &side->loaded.dataset));
    }
    return STATUS_OK;
}

/* Against the last baseline that has a profile. */
static enum status explain_failure(struct invocation *invocation, struct sides *sides,
                                   struct check_results *results)
{
    struct profile *run, *base = NULL;
    TRY(side_profile(&sides->run, invocation, &run));
    uint32_t at = sides->baseline_paths.count;
    while (run && !base && at > 0)
        TRY(side_profile(&sides->baselines[--at], invocation, &base));
    if (!base)
        return STATUS_OK;
    return check_find_growth(&invocation->arena,
                             &(struct profiled){&sides->baselines[at].loaded.dataset, base},
                             &(struct profiled){&sides->run.loaded.dataset, run}, results);
}

static enum status check(struct invocation *invocation, struct sides *sides)
{
    struct check_rules rules = {0};
    struct check_results results = {0};
    struct format own;
    const struct format *format;
    TRY(outcome_format(invocation, &printers, (const char *const[]){"markdown", "junit", NULL},
                       &own, &format));
    TRY(load_sides(invocation, sides, &rules));
    TRY(gather_rules(invocation, &sides->run.loaded.dataset, &rules));
    TRY(check_run(&invocation->arena, &sides->run.loaded.dataset, &rules, &results));
    if (results.failure_count > 0 && rules.baselines.count > 0)
        TRY(explain_failure(invocation, sides, &results));
    enum status status =
        outcome_write(invocation, &printers, format, (struct writing){.checks = &results});
    /* A reader that left early must not turn a failed gate into a quiet success. */
    TRY(status == STATUS_CLOSED ? STATUS_OK : status);
    return results.failure_count > 0 ? STATUS_CHECK_FAILED : STATUS_OK;
}

static enum status run(struct invocation *invocation)
{
    struct sides sides = {0};
    TRY(flag_values(invocation, "baseline", &sides.baseline_paths));
    TRY(ARENA_NEW(&invocation->arena, sides.baselines, sides.baseline_paths.count + 1));
    enum status status = check(invocation, &sides);
    loaded_deinit(&sides.run.loaded);
    for (uint32_t i = 0; i < sides.baseline_paths.count; i++)
        loaded_deinit(&sides.baselines[i].loaded);
    return status;
}

static const struct flag_group own_flags = {
    "Rules",
    (const struct flag[]){
        {"baseline", 0, "RUN", "fail on a regression since RUN; repeat it to allow for drift"},
        {"threshold", 0, "[METRIC=]PCT", "the change to allow (default: time=10%, counts 1%)"},
        {"allow-inconclusive", 0, NULL, "pass a change that has too few samples to judge"},
        {"allow-missing", 0, NULL, "pass a benchmark that vanished since the baseline"},
        {"max-allocated-bytes", 0, "N", "hold the allocation witness to N bytes or less"},
        {"require-witness", 0, NULL, "need a positive witness, which any trace must cover"},
        {"max", 0, "[GLOB:]METRIC=VALUE", "bound an allocation metric, or matching benchmarks"},
        {"workload", 0, "NAME", "take rules from this workload (default: the run's name)"},
        {"config", 0, "FILE", "the catalog (default: profctl.json here or above)"},
        {0},
    },
};

const struct command check_command = {
    .name = "check",
    .operands = "RUN...",
    .summary = "hold a run to its budgets and its baseline; exit 1 when it fails",
    .description = "Holds a run against rules from flags and from profctl.json. A rule without\n"
                   "evidence fails, and so does a failed benchmark or a damaged or empty source.",
    .groups =
        (const struct flag_group *const[]){&own_flags, &selection_flags, &base_selection_flags,
                                           &output_flags, &input_flags, &binary_flags, NULL},
    .examples =
        (const struct example[]){
            {"profctl check new.txt --baseline old.txt -o report.xml",
             "fail on a regression, and write JUnit XML"},
            {"profctl check run/ --max-allocated-bytes 8MiB --require-witness",
             "hold what the benchmark says it allocated"},
            {"profctl check run/ --max leaked_bytes=0", "fail on a leak in the allocation trace"},
            {0},
        },
    .operands_min = 1,
    .operands_max = OPERANDS_ANY,
    .run = run,
};
