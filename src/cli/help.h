/* --help, from the command table. */
#pragma once

#include "cli/command.h"

/* "-o, --output FILE", or with four spaces in place of a missing letter. */
struct flag_spelling {
    char text[120];
};

struct flag_spelling flag_spelling(const struct flag *flag);

/* Lists the commands whose name starts with `prefix`. */
void help_overview(struct output *output, const char *prefix);
void help_command(struct output *output, const struct command *command);
