/* What `db history`, `db changes` and `db dashboard` share. */
#pragma once

#include "cli/command.h"
#include "store/changes.h"
#include "store/html/chart.h"

/* For a `struct flags` with a `commit_url`. */
#define COMMIT_URL_FLAG                                                                            \
    {                                                                                              \
        "commit-url", 0, "URL", "link to commits: URL with {commit} replaced, or followed by it",  \
            OWN(commit_url)                                                                        \
    }

/* Fails for an -o that is no page, or a URL that is not on the web. */
enum status require_page_flags(const struct invocation *invocation, const char *commit_url);
/* Writes the page to -o. */
enum status save_chart_page(struct invocation *invocation, struct slice title,
                            const struct panel *panel, void *context);

/* Loads the trends of `trends->store` and their changes, the latest `limit` with functions. */
enum status changes_load(struct invocation *invocation, struct damage *damage, uint32_t limit,
                         struct trends *trends, change_array *changes);
