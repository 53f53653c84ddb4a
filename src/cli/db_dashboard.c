#include "base/sort.h"
#include "cli/db.h"
#include "cli/db_page.h"
#include "cli/open.h"
#include "cli/query.h"
#include "store/html/dashboard.h"

struct flags {
    const char *commit_url, *title;
};

static int compare_trends(const void *a, const void *b)
{
    return series_compare(&(*(struct trend *const *)a)->series,
                          &(*(struct trend *const *)b)->series);
}

static enum status show(struct invocation *invocation, struct store *store, struct damage *damage)
{
    const struct flags *flags = OWN_FLAGS(invocation);
    struct dashboard dashboard = {{store}, .commit_url = flags->commit_url};
    TRY(changes_load(invocation, damage, EXPLAINED_CHANGES, &dashboard.trends, &dashboard.changes));
    ARRAY_SORT(dashboard.trends.all, compare_trends);
    TRY(save_chart_page(invocation, slice_of(flags->title ? flags->title : "Benchmarks"),
                        &dashboard_panel, &dashboard));
    if (invocation->flags.json) {
        struct json_writer json = json_begin(invocation->output);
        json_put_unsigned(&json, "runs", dashboard.trends.runs.count);
        json_put_unsigned(&json, "changes", dashboard.changes.count);
        json_end(&json);
    }
    return STATUS_OK;
}

static enum status run(struct invocation *invocation)
{
    if (!invocation->flags.output)
        return FAIL(STATUS_USAGE, "db dashboard needs -o FILE.html, or --open");
    TRY(require_page_flags(invocation, OWN_FLAGS(invocation)->commit_url));
    return with_store(invocation, show);
}

static const struct flag_group own_flags = FLAG_GROUP(
    "Showing", {"output", 'o', "FILE.html", "the page to write; - is stdout", SHARED(output)},
    COMMIT_URL_FLAG, {"title", 0, "TEXT", "its heading (default: Benchmarks)", OWN(title)});

const struct command db_dashboard_command = {
    .name = "db dashboard",
    .operands = "STORE",
    .summary = "write one page of every benchmark's history",
    .description = "Writes a page that needs no server: the latest changes, every benchmark with "
                   "its trend, and a chart by commit with the spread and the steps.",
    .groups = GROUPS(&own_flags, &open_flags, &selection_flags),
    .examples = EXAMPLES(
        {"profctl db dashboard profiles --where branch=main -o index.html", "a page to publish"}),
    .operands_min = 1,
    .operands_max = 1,
    .flags_bytes = sizeof(struct flags),
    .run = run,
};
