/* Tells what the machine lacks from what is wrong with an input. STATUS_INPUT lets a caller skip a
 * file, and lets a repair set a block aside, so a want of memory must never be reported as it. */
#pragma once

#include <stddef.h>

#include "base/status.h"

/* For a call that failed with this errno value: STATUS_LIMIT when memory or descriptors ran out,
 * and otherwise STATUS_INPUT. */
enum status status_of_error(int error);
/* Fails with "PATH: cannot ACTION: cause", by errno. */
enum status fail_to(const char *action, const char *path);
/* STATUS_LIMIT, for an allocation that failed inside a library. */
enum status fail_for_memory(const char *library);
/* Fails when a zstd function gave this result for want of memory. */
enum status zstd_require_memory(size_t result);

/* A detector answers only yes or no. It hands the status of its work to shortage_note(), and
 * whoever asked calls shortage_take(), which fails once if that thread has noted a STATUS_LIMIT. */
void shortage_note(enum status status);
enum status shortage_take(void);
