/* The views of `report`. Each builds what it shows from the query's answer, and hands that to a
 * writer. What they build lives in the invocation's arena. */
#pragma once

#include "cli/inputs.h"
#include "write/view.h"

struct flags {
    const char *sort, *cats, *peek, *list, *disasm;
    text_array source_dir;
    bool tree, traces, tags, events;
};

struct report {
    struct invocation *invocation;
    const struct run *run;
    struct answer *answer;
    struct table_options options;
    struct view view;
};

typedef enum status report_view(struct report *report);

/* These show the answer's profile. */
report_view show_table, show_in_file, show_tree, show_peek, show_listing, show_disassembly,
    show_stacks, show_tags;
/* These show what else the run holds. */
report_view show_events, show_causal;

void note_no_match(const struct report *report, const char *flag, const char *pattern);
