/* Tells what the machine lacks from what is wrong with an input. STATUS_INPUT lets a caller skip a
 * file, and lets a repair set a block aside, so a want of memory must never be reported as it. */
#pragma once

#include <errno.h>
#include <string.h>

#include "base/status.h"

/* For a call that failed with this errno value: STATUS_LIMIT when memory or descriptors ran out,
 * and otherwise STATUS_INPUT. */
static inline enum status status_of_error(int error)
{
    return error == ENOMEM || error == EMFILE || error == ENFILE ? STATUS_LIMIT : STATUS_INPUT;
}

/* Fails with "PATH: cannot ACTION: cause", by errno. */
static inline enum status fail_to(const char *action, const char *path)
{
    int error = errno;
    return FAIL(status_of_error(error), "%s: cannot %s: %s", path, action, strerror(error));
}

/* STATUS_LIMIT, for an allocation that failed inside a library. */
static inline enum status fail_for_memory(const char *library)
{
    return FAIL(STATUS_LIMIT,
                "out of memory: the system refused %s more; raise its limit, or give less input",
                library);
}

/* Fails when a zstd function gave this result for want of memory. */
enum status zstd_require_memory(size_t result);

/* A detector answers only yes or no. It hands the status of its work to shortage_note(), and
 * whoever asked calls shortage_take(), which fails once if that thread has noted a STATUS_LIMIT. */
void shortage_note(enum status status);
enum status shortage_take(void);
