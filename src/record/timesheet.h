/* Divides the life of each thread into spans of running and of waiting. The kernel's switch records
 * give the exact lengths, and samples give the stacks:
 *
 * - A CPU sample stands for the thread's running since the sample before, and for its share of the
 *   time that the thread was ready but had no CPU.
 * - A wait that was looked at has its own stack. One that was over before the next look counts
 * toward a wait of the same thread, of a like length, that was seen.
 * - Time that has neither is a span without a stack. Nothing is dropped. */
#pragma once

#include "base/map.h"
#include "read/perf/session.h"

enum {
    /* In place of a system call's number. */
    SPAN_NO_CALL = -1, /* blocked outside any, as in a page fault or while stopped */
    SPAN_RUNNING = -2,
    SPAN_UNSEEN = -3,
    SPAN_FOREIGN_CALL = -4, /* of a 32-bit program */
};

struct wall_span {
    uint64_t time_ns, length_ns;
    uint32_t stack, labels; /* of the sampler's profile */
    int32_t call;
};

/* Set the first four fields and zero the rest. */
struct timesheet {
    struct arena *arena;
    struct tasks *tasks;
    uint64_t period_ns; /* of the CPU samples */
    bool sees_kernel;

    ARRAY(struct wall_span) spans;
    ARRAY(struct timed_thread) threads; /* the live ones */
    struct map position_by_thread;
};

struct perf_listener timesheet_listener(struct timesheet *sheet);
/* A thread that was there before the records began. */
enum status timesheet_add_thread(struct timesheet *sheet, uint32_t process_id, uint32_t thread_id,
                                 bool is_running, uint64_t time_ns);
/* Ends the threads that are still there. */
enum status timesheet_close(struct timesheet *sheet, uint64_t time_ns);
