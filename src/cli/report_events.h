/* The view of `report --events`. */
#pragma once

#include "cli/command.h"
#include "formats/load.h"

void prepare_events(const struct invocation *invocation, struct read_options *options);
enum status show_events(struct invocation *invocation, struct loaded *loaded);
