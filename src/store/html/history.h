/* The data that history.js draws. */
#pragma once

#include "store/history.h"
#include "store/html/chart.h"

struct history_page {
    const struct history *history;
    const char *commit_url;
};

/* For chart_page_write(), with a `struct history_page` as its context. */
extern const struct panel history_panel;
