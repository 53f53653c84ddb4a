#include "cli/db_page.h"

#include "cli/db.h"
#include "cli/inputs.h"
#include "cli/terminal.h"
#include "io/replace.h"
#include "store/identity.h"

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

enum status save_chart_page(struct invocation *invocation, struct slice title,
                            const struct panel *panel, void *context)
{
    char buffer[64 * 1024];
    struct replacement replacement;
    TRY(replacement_begin(&replacement, invocation->flags.output, buffer, sizeof buffer));
    return replacement_end(&replacement, chart_page_write(&replacement.output, &invocation->arena,
                                                          title, panel, context));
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
