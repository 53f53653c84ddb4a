/* Users' text inside Markdown, as GitHub and GitLab render it. */
#pragma once

#include "io/output.h"

/* Safe in a table's cell: it makes no markup, link or mention, and stays on one line. */
void markdown_put_text(struct output *output, struct slice text);
