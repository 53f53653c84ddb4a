/* /proc tells only the stack pointer and the pc of a blocked thread. A caller that keeps its frame
 * in x86-64's rbp cannot be left without that register, unless a callee happened to save it. Here
 * it is worked out from the caller's own code. */
#pragma once

#include "read/perf/stacks.h"

/* Sets the machine's frame pointer, if `rule` at `location` needs it and it can be found. */
enum status frame_pointer_recover(struct stacks *stacks, const struct process *process,
                                  uint32_t location, const struct frame_rule *rule,
                                  struct machine *machine);
