/* `report` for inputs that hold Coz's experiments. */
#pragma once

#include "analyze/causal.h"
#include "cli/command.h"

enum status report_causal(struct invocation *invocation, const struct dataset *dataset);
