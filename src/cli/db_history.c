#include "cli/db.h"
#include "cli/db_page.h"
#include "cli/open.h"
#include "cli/query.h"
#include "store/html/history.h"
#include "store/views/views.h"

struct flags {
    const char *metric, *package, *commit_url;
    bool cum;
};

static enum status show(struct invocation *invocation, struct store *store, struct damage *damage)
{
    struct history_query query = {.name = slice_of(invocation->operands.items[1]),
                                  .package = slice_of(OWN_FLAGS(invocation)->package),
                                  .metric = slice_of(OWN_FLAGS(invocation)->metric),
                                  .sample_type = slice_of(invocation->flags.sample_type),
                                  .is_cumulative = OWN_FLAGS(invocation)->cum,
                                  .splits_inlines = invocation->flags.splits_inlines};
    struct history history;
    TRY(store_history(store, &query, damage, &history));
    TRY(invocation_require_clean(invocation));
    const char *path = invocation->flags.output;
    if (path)
        TRY(save_chart_page(invocation, history.name, &history_panel,
                            &(struct history_page){&history, OWN_FLAGS(invocation)->commit_url}));
    if (!invocation->flags.json)
        return path ? STATUS_OK : history_write_text(invocation->output, &history);
    history_put_json(&(struct json_writer){.output = invocation->output}, &history);
    output_char(invocation->output, '\n');
    return STATUS_OK;
}

static enum status run(struct invocation *invocation)
{
    TRY(require_page_flags(invocation, OWN_FLAGS(invocation)->commit_url));
    return with_store(invocation, show);
}

static const struct flag_group own_flags = FLAG_GROUP(
    "Showing", {"metric", 0, "METRIC", "a benchmark's metric (default time)", OWN(metric)},
    {"package", 0, "PACKAGE", "a Go benchmark's package, when two have the name", OWN(package)},
    {"sample-type", 0, "TYPE", "a function's value, e.g. alloc_space (default: CPU)",
     SHARED(sample_type)},
    {"cum", 0, NULL, "follow a function's cumulative value, not its flat one", OWN(cum)},
    {"inline", 0, NULL, "count inlined functions apart from their symbol", SHARED(splits_inlines)},
    COMMIT_URL_FLAG, {"output", 'o', "FILE.html", "write a chart; - is stdout", SHARED(output)});

const struct command db_history_command = {
    .name = "db history",
    .operands = "STORE NAME",
    .summary = "show a benchmark or a function over time",
    .description = "NAME is a benchmark, an allocation metric, or a function as "
                   "report names it. Shows a sparkline and a row for each run, or writes a chart.",
    .groups = GROUPS(&own_flags, &open_flags, &selection_flags),
    .examples = EXAMPLES(
        {"profctl db history profiles BenchmarkParse --where branch=main", "its median time"},
        {"profctl db history profiles main.parse --cum -o parse.html", "a function's chart"}),
    .operands_min = 2,
    .operands_max = 2,
    .flags_bytes = sizeof(struct flags),
    .run = run,
};
