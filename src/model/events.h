/* An event trace: what happened to each thread, and when. Its stacks and its text live in a
 * profile, so that they are interned and symbolized like any other. */
#pragma once

#include "model/profile.h"

enum traced_call {
    CALL_READ,
    CALL_WRITE,
    CALL_MMAP,
    CALL_MUNMAP,
    CALL_BRK,
    CALL_FSYNC,
    CALL_FDATASYNC,
    CALL_IO_URING_SETUP,
    CALL_IO_URING_ENTER,
    CALL_IO_URING_REGISTER,
    CALL_PREAD64,
    CALL_PWRITE64,
    CALL_READV,
    CALL_WRITEV,
    CALL_RECVFROM,
    CALL_SENDTO,
    CALL_COUNT,
};

enum event_type {
    EVENT_CPU_SAMPLE,
    EVENT_SCHED_SWITCH,
    EVENT_PROCESS_FORK,
    EVENT_PROCESS_EXIT,
    EVENT_PAGE_FAULT,
    EVENT_IO_URING_COMPLETE,
    EVENT_FIRST_SYSCALL, /* then each call's enter and exit */
    EVENT_FOREIGN = EVENT_FIRST_SYSCALL + 2 * CALL_COUNT,
};

#define EVENT_SYSCALL_ENTER(call) ((uint8_t)(EVENT_FIRST_SYSCALL + 2 * (call)))
#define EVENT_SYSCALL_EXIT(call) ((uint8_t)(EVENT_SYSCALL_ENTER(call) + 1))

static inline bool event_type_is_call(uint8_t type)
{
    return type >= EVENT_FIRST_SYSCALL && type < EVENT_FOREIGN;
}

/* These two are for a call's enter or exit. */
static inline enum traced_call event_type_call(uint8_t type)
{
    return (enum traced_call)((type - EVENT_FIRST_SYSCALL) / 2);
}

static inline bool event_type_is_exit(uint8_t type)
{
    return (type - EVENT_FIRST_SYSCALL) % 2 == 1;
}

enum stack_kind {
    STACK_KIND_NONE,
    STACK_KIND_USER,
    STACK_KIND_KERNEL,
    STACK_KIND_BOTH,
};

enum {
    EVENT_CPU_UNKNOWN = 255
};

/* Start from a zeroed value. Fields are named after the columns of a trace file. */
struct event {
    uint64_t ts_ns; /* on any one clock */

    /* These are null until EVENT_SET() gives them a value. */
    int64_t prev_state;
    uint64_t address, error_code;
    int64_t fd;
    uint64_t count;
    int64_t ret;
    uint64_t submit_ts_ns;
    int32_t stack_id, kernel_stack_id;
    uint32_t prev_pid, next_pid; /* a switch to or from an unknown thread leaves that side null */
    uint32_t parent_pid, child_pid;
    int32_t exit_code, io_uring_res;
    uint8_t io_uring_opcode;

    uint8_t type; /* of enum event_type */
    uint8_t cpu;
    uint8_t stack_kind;    /* may be left 0: a stack tells its own kind */
    uint32_t pid;          /* the thread */
    uint32_t tgid;         /* the process */
    uint32_t process_name; /* a string of the profile; 0 when unknown */
    uint32_t foreign_type; /* the name of an EVENT_FOREIGN, a string of the profile */
    uint32_t stack;        /* of the profile, user and kernel frames together; 0 for none */
    uint32_t kernel_depth; /* how many of the stack's innermost locations are the kernel's */
    uint32_t known;        /* of EVENT_BIT() */
};

_Static_assert(sizeof(struct event) <= 32 * 4, "`known` has a bit for each four bytes");
#define EVENT_BIT(field) (1U << offsetof(struct event, field) / 4)
#define EVENT_HAS(event, field) (((event)->known & EVENT_BIT(field)) != 0)
#define EVENT_SET(event, field, value)                                                             \
    ((event)->field = (value), (event)->known |= EVENT_BIT(field))

/* "cpu_sample", "syscall_read_enter". Null for EVENT_FOREIGN. */
const char *event_type_name(enum event_type type);
/* EVENT_FOREIGN for a name that is not ours. */
enum event_type event_type_find(struct slice name);
struct slice event_name(const struct profile *profile, const struct event *event);
const char *traced_call_name(enum traced_call call);

/* Where a producer puts events, in any order. */
struct event_sink {
    enum status (*put)(void *context, const struct event *event);
    void *context;
};

static inline enum status event_sink_put(const struct event_sink *sink, const struct event *event)
{
    return sink->put(sink->context, event);
}

/* What a trace says about itself. */
struct trace_facts {
    uint64_t sample_frequency_hz; /* 0 when unknown */
    uint64_t lost_events;
    bool has_ptrace_cost; /* syscalls were traced with ptrace, so their latencies include it */
};

/* Set `profile` and zero the rest. The profile's arena owns the events, and its `time_ns` is when
 * the recording began: a CPU profile with the same `time_ns` is taken to hold the same samples. */
struct trace {
    struct profile *profile;
    struct trace_facts facts;
    ARRAY(struct event) events;
    struct event_stream *stream; /* or null; it has the events instead: see model/events_stream.h */
    int64_t skipped_ns;          /* how much of the recording's start a selection left out */
    bool has_derived_samples;    /* the profile's samples are the events, one for one */
};

/* An empty trace that lives as long as `profile`. */
enum status trace_new(struct profile *profile, struct trace **trace);
/* Keeps events in the trace. Call trace_sort() after the last. */
struct event_sink trace_sink(struct trace *trace);
/* By time; events of one time keep their order. */
enum status trace_sort(struct trace *trace);
/* For a profile without sample types: sorts, and makes each event a timed sample of the type that
 * is named after it. A `cpu_sample` also counts as `samples`. */
enum status trace_derive_samples(struct trace *trace);
/* The same types for a trace that need not hold its events: each sample is the untimed sum of one
 * thread's events with one stack. */
enum status trace_sum_samples(struct trace *trace);
/* A directory's loader empties `samples` in a trace whose CPU samples another file holds. */
bool trace_has_yielded_samples(const struct trace *trace);

/* The time since the first event of a sorted trace. */
static inline int64_t trace_offset_ns(const struct trace *trace, const struct event *event)
{
    return (int64_t)MIN(event->ts_ns - trace->events.items[0].ts_ns, INT64_MAX);
}

/* The labels of an event's sample, kept while events come from one thread. Starts zeroed. */
struct event_labels {
    uint32_t id;
    uint32_t pid, tgid, process_name;
};

enum status event_labels_find(struct event_labels *labels, struct profile *profile,
                              const struct event *event);
