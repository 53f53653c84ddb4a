#include "cli/workload.h"

#include "base/path.h"
#include "read/rows.h"
#include "run/load.h"

/* A directory's structured.jsonl is not loaded when its artifacts are there. */
static enum status read_ingested_name(struct arena *arena, const char *directory, const char **name)
{
    const char *path;
    struct json envelope;
    struct slice text;
    *name = NULL;
    TRY(path_join(arena, slice_of(directory), SLICE(STRUCTURED_FILE_NAME), &path));
    TRY(read_first_row(arena, path, &envelope));
    TRY(json_text(arena, json_member(envelope, "workload"), &text));
    return text.length > 0 ? arena_format(arena, name, "%.*s", SLICE_FORMAT(text)) : STATUS_OK;
}

static enum status list_names(struct invocation *invocation, const struct catalog *catalog,
                              const struct run *run, text_array *names)
{
    struct arena *arena = &invocation->arena;
    bool is_described = false;
    ARRAY_EACH (source, run->sources) {
        if (!(*source)->workload)
            continue;
        is_described |= catalog_find(catalog, (*source)->workload) != NULL;
        TRY(ARRAY_PUSH(arena, *names, (*source)->workload));
    }
    if (is_described && invocation->operands.count == 1)
        return STATUS_OK;
    ARRAY_EACH (operand, invocation->operands) {
        const char *name;
        TRY(read_ingested_name(arena, *operand, &name));
        if (!name || !catalog_find(catalog, name))
            TRY(default_workload(arena, *operand, &name));
        TRY(ARRAY_PUSH(arena, *names, name));
    }
    return STATUS_OK;
}

enum status workload_of_run(struct invocation *invocation, const struct catalog *catalog,
                            bool is_catalog_named, const struct run *run, const char **name,
                            const struct workload **workload)
{
    if (*name) {
        *workload = catalog_find(catalog, *name);
        if (!catalog->path)
            note(invocation->diagnostics,
                 "--workload: there is no profctl.json here or above, so only the flags' rules "
                 "hold; give --config FILE");
        return *workload || !catalog->path ? STATUS_OK : catalog_fail_unknown(catalog, *name);
    }
    text_array names = {0};
    TRY(list_names(invocation, catalog, run, &names));
    *workload = NULL;
    ARRAY_EACH (candidate, names) {
        const struct workload *found = catalog_find(catalog, *candidate);
        if (found && *workload && found != *workload)
            return FAIL(STATUS_USAGE,
                        "check: the run is of both '%s' and '%s' of %s; check each on its own, or "
                        "choose with --workload",
                        (*workload)->name, found->name, catalog->path);
        *workload = found ? found : *workload;
        *name = *name ? *name : *candidate;
    }
    if (!*workload && (catalog->defaults.name ? is_catalog_named && catalog->workloads.count > 0
                                              : catalog->path != NULL))
        note(invocation->diagnostics,
             "%s: has no workload '%s', so no workload's rules hold; name one with --workload",
             catalog->path, *name);
    return STATUS_OK;
}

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
                             const char *bare_metric, const char *origin, struct check_rules *rules)
{
    const char *limit = settings->max_allocated_bytes;
    if (limit && !parse_quantity(slice_of(limit), DIMENSION_BYTES, &rules->max_allocated_bytes))
        return FAIL(STATUS_USAGE, "%s: '%s' is no limit on allocated bytes; give one such as 4KiB",
                    origin, limit);
    rules->bounds_witness |= limit != NULL;
    if (settings->requires_witness)
        rules->requires_witness = settings->requires_witness == SETTING_ON;
    if (settings->allows_empty_baseline)
        rules->allows_empty_baseline = settings->allows_empty_baseline == SETTING_ON;
    ARRAY_EACH (glob, settings->skips)
        TRY(ARRAY_PUSH(arena, rules->gate.skips, *glob));
    TRY(gate_add_thresholds(arena, &rules->gate, &settings->thresholds, bare_metric, origin));
    return add_bounds(arena, &settings->bounds, origin, rules);
}

enum status rules_gather(struct invocation *invocation, const struct catalog *catalog,
                         const struct workload *workload, const struct workload *given,
                         const char *bare_metric, struct check_rules *rules)
{
    struct arena *arena = &invocation->arena;
    rules->gate.diagnostics = invocation->diagnostics;
    enum status status = add_rules(arena, &catalog->defaults, bare_metric, catalog->path, rules);
    /* The defaults are for every run, and not every run has every metric. */
    ARRAY_EACH (threshold, rules->gate.thresholds)
        threshold->is_named = false;
    if (workload && status == STATUS_OK)
        status = add_rules(arena, workload, bare_metric, catalog->path, rules);
    TRY(status == STATUS_USAGE ? STATUS_INPUT : status);
    return add_rules(arena, given, bare_metric, invocation->command->name, rules);
}
