#include "model/events.h"

#include "base/sort.h"

#define CALL_TYPES(call) "syscall_" call "_enter", "syscall_" call "_exit"

static const char *const type_names[EVENT_FOREIGN + 1] = {
    "cpu_sample",
    "sched_switch",
    "process_fork",
    "process_exit",
    "page_fault",
    "io_uring_complete",
    CALL_TYPES("read"),
    CALL_TYPES("write"),
    CALL_TYPES("mmap"),
    CALL_TYPES("munmap"),
    CALL_TYPES("brk"),
    CALL_TYPES("fsync"),
    CALL_TYPES("fdatasync"),
    CALL_TYPES("io_uring_setup"),
    CALL_TYPES("io_uring_enter"),
    CALL_TYPES("io_uring_register"),
    CALL_TYPES("pread64"),
    CALL_TYPES("pwrite64"),
    CALL_TYPES("readv"),
    CALL_TYPES("writev"),
    CALL_TYPES("recvfrom"),
    CALL_TYPES("sendto"),
};

const char *event_type_name(enum event_type type)
{
    return type_names[type];
}

enum event_type event_type_find(struct slice name)
{
    enum event_type type = 0;
    while (type < EVENT_FOREIGN && !slice_is(name, type_names[type]))
        type++;
    return type;
}

struct slice event_name(const struct profile *profile, const struct event *event)
{
    return event->type == EVENT_FOREIGN ? profile_text(profile, event->foreign_type)
                                        : slice_of(type_names[event->type]);
}

const char *traced_call_name(enum traced_call call)
{
    static const char *const names[CALL_COUNT] = {
        "read",    "write",     "mmap",           "munmap",         "brk",
        "fsync",   "fdatasync", "io_uring_setup", "io_uring_enter", "io_uring_register",
        "pread64", "pwrite64",  "readv",          "writev",         "recvfrom",
        "sendto"};
    return names[call];
}

enum status trace_new(struct profile *profile, struct trace **trace)
{
    TRY(ARENA_NEW(&profile->arena, *trace, 1));
    (*trace)->profile = profile;
    return STATUS_OK;
}

static enum status keep_event(void *context, const struct event *event)
{
    struct trace *trace = context;
    return ARRAY_PUSH(&trace->profile->arena, trace->events, *event);
}

struct event_sink trace_sink(struct trace *trace)
{
    return (struct event_sink){keep_event, trace};
}

enum status trace_sort(struct trace *trace)
{
    return ARRAY_SORT_BY_KEY(&trace->profile->arena, trace->events);
}
