/* The threads and processes of a trace as its events pass, and who started whom. */
#pragma once

#include "analyze/events.h"

enum wait_kind {
    WAIT_NONE,
    WAIT_PREEMPTED,
    WAIT_BLOCKED,
    WAIT_STATELESS,
    WAIT_KIND_COUNT,
};

/* A call that has not returned. */
struct call_entry {
    uint64_t ts_ns;
    int64_t fd;
    uint64_t count;
    uint32_t tgid;
    uint8_t exit_type; /* 0 when there is no such call */
    bool has_fd, is_address_zero;
};

/* A switch may name a thread before its first event, or one that never has any. So each that is
 * named has a state, and only those that were met count in the end. */
struct thread_state {
    struct traced_thread shown;
    struct {
        uint32_t tgid, name, process;
    } latest; /* of its latest event */
    enum wait_kind wait;
    uint64_t switched_out_ns, waited_ns[WAIT_KIND_COUNT], unfinished_waits;
    struct call_entry entered;
};

static inline bool thread_is_met(const struct thread_state *thread)
{
    return thread->shown.process != NO_PROCESS;
}

/* Id 0 is every idle CPU, and every task outside the recorder's pid namespace. */
static inline bool event_lacks_thread(const struct event *event)
{
    return event->pid == 0 && event->tgid == 0;
}

struct fork {
    uint64_t time_ns;
    uint32_t parent_pid, child_pid;
};

/* Set `summary`, whose `processes` and `tree` it fills, and zero the rest. */
struct roster {
    struct event_summary *summary;
    ARRAY(struct thread_state) threads;
    struct map positions;  /* by pid */
    uint32_t recent[1024]; /* guesses at those, by the pid's low bits */
    ARRAY(struct fork) forks;
};

enum status roster_add_thread(struct roster *roster, uint32_t pid, uint32_t *position);
enum status roster_introduce(struct roster *roster, struct thread_state *thread,
                             const struct event *event, uint64_t time_ns);
enum status roster_note_fork(struct roster *roster, const struct event *fork, uint64_t time_ns);
/* Null for a thread that has had no event. */
const struct thread_state *roster_find_met(const struct roster *roster, uint32_t pid);
/* After the last event. */
enum status roster_finish(struct roster *roster);

/* `*thread` lasts until the next call. */
static inline enum status roster_find_thread(struct roster *roster, uint32_t pid,
                                             struct thread_state **thread)
{
    uint32_t *position = &roster->recent[pid % COUNT_OF(roster->recent)];
    if (roster->threads.count == 0 || roster->threads.items[*position].shown.pid != pid)
        TRY(roster_add_thread(roster, pid, position));
    *thread = &roster->threads.items[*position];
    return STATUS_OK;
}

/* Counts the event for its process, and finds its thread. `time_ns` is after the first event. */
static inline enum status roster_meet(struct roster *roster, const struct event *event,
                                      uint64_t time_ns, struct thread_state **found)
{
    TRY(roster_find_thread(roster, event->pid, found));
    struct thread_state *thread = *found;
    if (event_lacks_thread(event))
        return STATUS_OK;
    if (!thread_is_met(thread) || thread->latest.tgid != event->tgid ||
        thread->latest.name != event->process_name)
        TRY(roster_introduce(roster, thread, event, time_ns));
    struct traced_process *process = &roster->summary->processes.items[thread->latest.process];
    process->last_ns = time_ns;
    process->event_count++;
    process->cpu_samples += event->type == EVENT_CPU_SAMPLE;
    if (event->type == EVENT_PROCESS_EXIT && event->pid == event->tgid &&
        EVENT_HAS(event, exit_code)) {
        process->has_exit_code = true;
        process->exit_code = event->exit_code;
    }
    return STATUS_OK;
}
