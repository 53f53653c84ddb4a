/* The ids and layouts of the running kernel's tracepoints. */
#pragma once

#include "read/perf/tracepoints.h"

/* Yields null when the kernel lacks it, or this user may not read it. */
enum status tracefs_find(struct arena *arena, const char *system, const char *name,
                         struct tracepoint **tracepoint);
