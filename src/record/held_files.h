/* The binaries of attached processes, held open from the moment that they are seen. So they can be
 * read though they lie under another root, were deleted or replaced, or their process has ended. */
#pragma once

#include "read/perf/tasks.h"
#include "record/record.h"

/* Holds the file of a mapping that `thread` has, and sets the mapping's build id, in `arena`. */
enum status held_files_add(struct held_files *files, struct arena *arena, pid_t thread,
                           struct map_event *mapping);
