/* What the pages with a chart of runs share. */
#pragma once

#include "write/page.h"

/* The scripts that a panel lists before its own. */
extern const char runs_js[], chart_js[];

/* page_write(), with the chart's style before the panel's. */
enum status chart_page_write(struct output *output, struct arena *scratch, struct slice title,
                             const struct panel *panel, void *context);
