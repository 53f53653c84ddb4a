/* The command line of each process, for the label `command`. It is read from /proc as soon as the
 * kernel reports an exec. A process that was gone by then has only its program's name. */
#pragma once

#include "record/record.h"

/* Labels each timed sample that has a `pid` with what that process was running at the time. */
enum status commands_label(const struct recording *recording, struct profile *profile);
