/* The page for a profile. */
#include "write/flame.h"
#include "write/page.h"
#include "write/timeline/timeline.h"

extern const char flame_html[], flame_css[], flame_model_js[], flame_graph_js[], flame_table_js[],
    flame_js[];

static enum status put_flame_data(void *writing, struct json_writer *json)
{
    return flame_put_json(writing, json);
}

static const struct panel flame_panel = {
    .id = "flame",
    .title = "Flame graph",
    .markup = flame_html,
    .style = flame_css,
    .scripts =
        (const char *const[]){flame_model_js, flame_graph_js, flame_table_js, flame_js, NULL},
    .put_data = put_flame_data,
};

/* Each panel's context is the `struct writing`. */
static const struct panel *const panels[] = {
    &flame_panel,
    &timeline_panel,
};

enum status html_write(struct writing *writing)
{
    return page_write(writing->output, writing->scratch, flame_title(writing), panels,
                      COUNT_OF(panels), writing);
}
