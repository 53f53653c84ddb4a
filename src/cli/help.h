/* --help, from the command table. */
#pragma once

#include "cli/command.h"

/* Lists the commands whose name starts with `prefix`. */
void help_overview(struct output *output, const char *prefix);
void help_command(struct output *output, const struct command *command);
