/* What is asked of perf_event_open, and the layout of the samples that come back. */
#pragma once

#include <linux/perf_event.h>
#include <sys/types.h>

#include "read/perf/tracepoints.h"
#include "record/record.h"

/* A stream's id in the records is its number plus one, whatever the run, the thread and the CPU. */
enum stream {
    STREAM_CPU,
    STREAM_TASKS,    /* no samples: mappings, names, forks and exits */
    STREAM_SWITCHES, /* no samples: each thread's leaving a CPU and coming back */
    STREAM_SWITCH_STACKS,
    STREAM_FAULTS,
    STREAM_KERNEL_FAULTS,
    STREAM_IO_SUBMISSIONS,
    STREAM_IO_COMPLETIONS,
    STREAM_STOPPED, /* not the kernel's: made by stream_sample_stopped() */
    /* From here on, samples are for a capture's listener alone. */
    STREAM_CALL_ENTRIES,
    STREAM_CALL_EXITS,
    STREAM_CALL_STACKS,
    STREAM_WAITS, /* not the kernel's: made by stream_sample_waiting() */
    /* The switches once more, beside the CPU samples, for runtime/onlooker.h alone. */
    STREAM_HANDOVERS,
    STREAM_COUNT,
};

/* Each CPU has a ring of each kind that is used, so a flood of one kind costs no record of another.
 */
enum ring_kind {
    RING_NONE,  /* the stream is not opened */
    RING_TASKS, /* wakes its reader at once, while a new process can still be looked at */
    RING_CPU,
    RING_FACTS, /* small records, without stacks */
    RING_SWITCH_STACKS,
    RING_FAULTS,
    RING_CALL_STACKS,
    RING_KIND_COUNT,
};

struct stream_plan {
    struct perf_event_attr attr;
    enum ring_kind ring;
    struct tracepoint *tracepoint; /* or null */
    const char *filter;            /* of a tracepoint, or null */
};

struct record_buffer {
    uint64_t words[(UINT16_MAX + 1) / 8];
};

/* 0 when this user may sample that process, or with 0 any of our own; else an errno value. */
int streams_probe(pid_t process);
/* Finds what this user may open here: sets `uses_timer` and `uses_ptrace` where there is no better
 * way, and fails where there is none. */
enum status streams_settle(struct record_options *options, bool is_attach);
/* Fills all of `streams`, in `arena`. They are disabled; a command's start with its exec. */
enum status streams_choose(struct arena *arena, const struct record_options *options,
                           bool is_attach, struct stream_plan streams[STREAM_COUNT]);
/* An event of ours that does nothing but own a ring. */
struct perf_event_attr stream_ring_owner(void);

/* The kernel's id for the event of a record. */
uint64_t stream_record_id(struct slice record);
/* Copies the kernel's record to `copy`, which has room for it, with the stream's id and without the
 * unused end of its stack. Returns the copy's length. */
size_t stream_copy_record(const struct perf_event_attr *attr, enum stream stream,
                          struct slice record, void *copy);
/* A sample of a thread that ptrace holds stopped. It sets the event's time, once that work is done.
 */
struct slice stream_sample_stopped(struct event *event, uint32_t stack_bytes,
                                   struct record_buffer *buffer);

/* A thread that /proc showed to be blocked. */
struct blocked_thread {
    pid_t process_id, thread_id;
    int64_t call; /* its system call's number, or -1 outside one */
    uint64_t first_argument, stack_pointer, pc;
    uint64_t seen_ns; /* just before /proc was read */
};

/* A sample of it, which stops nothing. The sample's time is when the copy was done, its address is
 * `seen_ns`, and its cpu is `call`. */
struct slice stream_sample_waiting(const struct blocked_thread *thread, uint32_t stack_bytes,
                                   struct record_buffer *buffer);
