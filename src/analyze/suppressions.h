/* Leaks that the user has accepted, in LeakSanitizer's format: lines of `leak:PATTERN`. A stack is
 * suppressed when a pattern matches the function, source file or binary of any of its frames. It
 * then holds nothing at the end: no inuse, lost or mapped space. The caller's arena owns them. */
#pragma once

#include "model/run.h"

struct suppressions {
    ARRAY(struct slice) patterns;
};

/* Adds a file's patterns. */
enum status suppressions_read(struct arena *arena, const char *path,
                              struct diagnostics *diagnostics, struct suppressions *suppressions);

/* Takes what is suppressed out of a heap profile, whose frames are named, and out of the totals of
 * the same run. A note about `place` says how much that was. */
enum status suppress_heap(const struct suppressions *suppressions, struct profile *profile,
                          struct allocation_totals *totals, const char *place,
                          struct diagnostics *diagnostics);
/* The same for every heap of a run that was just read. Warns of totals that have no stacks. */
enum status suppress_run(const struct suppressions *suppressions, struct run *run,
                         struct diagnostics *diagnostics);
