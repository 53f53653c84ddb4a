/* The data that dashboard.js draws. To keep the page under 10 MB, earlier runs are drawn in groups,
 * and earlier changes go without their functions. */
#pragma once

#include "base/map.h"
#include "store/html/chart.h"
#include "store/json.h"

enum {
    EXPLAINED_CHANGES = 1000
};

struct dashboard {
    struct trends trends;
    change_array changes;
    const char *commit_url;
    struct map positions; /* of each trend in the page's list */
};

/* For chart_page_write(), with a `struct dashboard` as its context. */
extern const struct panel dashboard_panel;
