#include "cli/inputs.h"
#include "read/config.h"
#include "write/checks.h"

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
    return add_bounds(arena, &settings->bounds, origin, rules);
}

static enum status name_workload(struct invocation *invocation, const struct dataset *run,
                                 const char **name)
{
    *name = flag_value(invocation, "workload");
    ARRAY_EACH (source, run->sources)
        *name = *name ? *name : (*source)->workload;
    return *name ? STATUS_OK
                 : default_workload(&invocation->arena, invocation->operands.items[0], name);
}

static enum status gather_rules(struct invocation *invocation, const struct dataset *run,
                                struct check_rules *rules)
{
    struct arena *arena = &invocation->arena;
    struct catalog catalog;
    const char *name;
    TRY(catalog_load(arena, flag_value(invocation, "config"), &catalog));
    TRY(name_workload(invocation, run, &name));
    const struct workload *workload = catalog_find(&catalog, name);
    if (!workload && catalog.path && flag_given(invocation, "workload"))
        return catalog_fail_unknown(&catalog, name);
    if (workload) {
        enum status status = add_rules(arena, workload, catalog.path, rules);
        TRY(status == STATUS_USAGE ? STATUS_INPUT : status);
    }
    struct workload flags = {.max_allocated_bytes = flag_value(invocation, "max-allocated-bytes"),
                             .requires_witness = flag_given(invocation, "require-witness")};
    TRY(flag_values(invocation, "max", &flags.bounds));
    TRY(add_rules(arena, &flags, "check", rules));
    if (rules->bounds_witness || rules->requires_witness || rules->bounds.count > 0)
        return STATUS_OK;
    return FAIL(
        STATUS_USAGE,
        "check: no rule to hold; give --max-allocated-bytes, --require-witness or --max, or "
        "describe the workload '%s' in profctl.json",
        name);
}

static enum status check(struct invocation *invocation, struct loaded *loaded)
{
    struct check_rules rules = {0};
    struct check_results results = {0};
    TRY(gather_rules(invocation, &loaded->dataset, &rules));
    TRY(check_run(&invocation->arena, &loaded->dataset, &rules, &results));
    (flag_given(invocation, "json") ? checks_write_json : checks_write_text)(invocation->output,
                                                                             &results);
    return results.failure_count > 0 ? STATUS_CHECK_FAILED : STATUS_OK;
}

static enum status run(struct invocation *invocation)
{
    struct read_options options;
    TRY(read_options_from_flags(invocation, &options));
    options.skips_profiles = options.symbolize.is_disabled = true;
    return with_loaded_operands(invocation, &options, check);
}

static const struct flag_group own_flags = {
    "Rules",
    (const struct flag[]){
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
    .summary = "hold a run to its budgets; exit 1 when it breaks one",
    .description = "Holds a run against rules from flags and from profctl.json. A rule without\n"
                   "evidence fails, and so does a damaged or empty source.",
    .groups = (const struct flag_group *const[]){&own_flags, &input_flags, &binary_flags, NULL},
    .examples =
        (const struct example[]){
            {"profctl check run/ --max-allocated-bytes 8MiB --require-witness",
             "hold what the benchmark says it allocated"},
            {"profctl check run/ --max leaked_bytes=0", "fail on a leak in the allocation trace"},
            {0},
        },
    .operands_min = 1,
    .operands_max = OPERANDS_ANY,
    .run = run,
};
