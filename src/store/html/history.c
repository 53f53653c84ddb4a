#include "store/html/history.h"

#include "store/views/views.h"

extern const char history_css[], history_js[];

/* The page gets the JSON of --json, and how to show it. */
static enum status put_data(void *context, struct json_writer *json)
{
    const struct history_page *page = context;
    json_open(json, NULL, '{');
    unit_write_json(json, page->history->unit);
    json_put_bool(json, "cumulative", page->history->is_cumulative);
    json_put_nonempty(json, "commitUrl", slice_of(page->commit_url));
    json_put_key(json, SLICE("history"));
    history_put_json(json, page->history);
    json_close(json, '}');
    return STATUS_OK;
}

const struct panel history_panel = {"history",
                                    "History",
                                    NULL,
                                    history_css,
                                    (const char *const[]){runs_js, chart_js, history_js, NULL},
                                    put_data};
