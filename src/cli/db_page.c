#include "cli/db_page.h"

#include "cli/db.h"
#include "cli/inputs.h"
#include "cli/terminal.h"
#include "io/replace.h"
#include "store/identity.h"

extern const char chart_css[];

enum status require_page_flags(const struct invocation *invocation, const char *commit_url)
{
    struct slice path = slice_of(invocation->flags.output), url = slice_of(commit_url);
    TRY(require_free_output(invocation));
    if (invocation->flags.output && !slice_is(path, "-") && !slice_ends_with(path, ".html"))
        return FAIL(STATUS_USAGE, "-o: a history is written as .html; for data, use --json");
    if (commit_url && !slice_starts_with(url, "https://") && !slice_starts_with(url, "http://"))
        return FAIL(STATUS_USAGE,
                    "--commit-url: '%s' is no web address; give one such as "
                    "https://github.com/OWNER/NAME/commit/",
                    commit_url);
    return STATUS_OK;
}

enum status save_chart_page(struct invocation *invocation, struct slice title, struct panel panel,
                            void *context)
{
    char buffer[64 * 1024];
    struct replacement replacement;
    TRY(arena_format(&invocation->arena, &panel.style, "%s%s", chart_css, panel.style));
    TRY(replacement_begin(&replacement, invocation->flags.output, buffer, sizeof buffer));
    return replacement_end(
        &replacement, page_write(&replacement.output, &invocation->arena, title, &panel, context));
}

void unit_write_json(struct json_writer *json, struct slice unit)
{
    uint64_t scale;
    bool is_rate = slice_ends_with(unit, "/s");
    unit.length -= is_rate ? strlen("/s") : 0;
    enum dimension dimension = unit_lookup(unit, &scale);
    json_put_text(json, "dimension",
                  dimension == DIMENSION_TIME    ? "time"
                  : dimension == DIMENSION_BYTES ? "bytes"
                                                 : "count");
    json_put_unsigned(json, "scale", scale);
    json_put_bool(json, "rate", is_rate);
}

void series_write_json(struct json_writer *json, const struct benchmark *series)
{
    json_put_string(json, "name", series->name);
    json_put_nonempty(json, "package", series->package);
    json_put_string(json, "metric", series->metric);
    json_put_string(json, "unit", series->unit);
    json_put_text(json, "better", series->is_higher_better ? "higher" : "lower");
}

void change_write_json_cause(struct json_writer *json, const struct change *change)
{
    json_put_text(json, "verdict", change->is_worse ? "regressed" : "improved");
    functions_put_json(json, &change->growth, "sample_unit", 0);
}

enum status changes_load(struct invocation *invocation, struct damage *damage, uint32_t limit,
                         struct trends *trends, change_array *changes)
{
    struct store *store = trends->store;
    TRY(store_identify(store, damage));
    TRY(trends_load(trends, store, 0, damage));
    TRY(changes_list(trends, changes));
    TRY(changes_explain(trends, &(change_array){changes->items, MIN(changes->count, limit)},
                        damage));
    terminal_clear_progress();
    bool has_points = false;
    ARRAY_EACH (trend, trends->all)
        has_points |= (*trend)->points.count > 0;
    if (!has_points)
        warning(
            invocation->diagnostics,
            "%s: no selected run has a benchmark or an allocation metric; see `profctl db list`",
            store->path);
    ARRAY_EACH (place, trends->places)
        if (place->entry->damage.length > 0 && entry_has_measurements(place->entry))
            warning(invocation->diagnostics, "%s: %s of run %s was damaged when it was added: %s",
                    store->path, place->entry->name.data, run_id_text(place->entry->origin.id).text,
                    place->entry->damage.data);
    return invocation_require_clean(invocation);
}
