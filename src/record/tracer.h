/* Follows a process tree with ptrace, for what perf_event_open tells only to root: exit codes and
 * system calls. A seccomp filter makes only the calls that a trace holds stop. */
#pragma once

#include <sys/types.h>

#include "base/map.h"
#include "record/record.h"

/* Set the first two fields and zero the rest. A failure ends the trace, and the threads are still
 * served after it. */
struct tracer {
    struct arena *arena;
    struct recording *recording;
    struct map threads; /* the live ones */
};

/* These two return 0 or an errno value. The second is for the child to call. */
int tracer_attach(struct tracer *tracer, pid_t child, bool is_filtered);
int tracer_install_filter(void);

/* Records what wait(2) said of a thread, and lets the thread go on. */
void tracer_handle(struct tracer *tracer, pid_t id, int wait_status);
void tracer_end_all(const struct tracer *tracer);
void tracer_detach_all(struct tracer *tracer);
