/* The views of `report`. Each is a line of the table in report.c. */
#pragma once

#include "cli/command.h"
#include "formats/load.h"
#include "write/view.h"

/* The inputs as one profile, selected and filtered, and how the flags want it shown. */
struct report {
    struct invocation *invocation;
    struct dataset *dataset;
    struct profile *profile;
    const struct selection *selection;
    struct filter filter;
    bool is_by_label;
    struct slice label_key; /* empty for the thread */
    struct table_options options;
    struct view view;
};

struct report_view {
    const char *flag; /* that chooses it; may be null */
    /* A view has one of these two: it shows the profile, or something else that the inputs hold. */
    enum status (*show)(struct report *report);
    enum status (*show_inputs)(struct invocation *invocation, struct loaded *loaded);
    /* Optional: changes how the inputs are read. */
    void (*prepare)(const struct invocation *invocation, struct read_options *options);
    bool needs_frames; /* files, lines and inlined functions, and not only symbols */
};

enum status show_table(struct report *report);
enum status show_in_file(struct report *report);
enum status show_tree(struct report *report);
enum status show_peek(struct report *report);
enum status show_listing(struct report *report);
enum status show_stacks(struct report *report);
enum status show_tags(struct report *report);
