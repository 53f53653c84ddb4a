/* Files from the servers of $DEBUGINFOD_URLS, through libdebuginfod and its cache. The library
 * takes long to load, so that happens only here. */
#pragma once

#include "base/arena.h"
#include "base/diagnostics.h"

enum served_file {
    SERVED_DEBUG_FILE,
    SERVED_EXECUTABLE,
};

/* `*path` is null when no server is named or has the file. One that fails is a warning. */
enum status debuginfod_fetch(struct arena *arena, enum served_file kind, struct slice build_id,
                             struct diagnostics *diagnostics, const char **path);
