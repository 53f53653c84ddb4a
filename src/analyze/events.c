#include "analyze/events.h"

#include "analyze/events_processes.h"
#include "base/sort.h"
#include "model/calls.h"

enum {
    ERRNO_MAX = 4095,
    STATE_ASLEEP_MASK = 0xff, /* the kernel marks a preempted task with a higher bit */
    STATE_DEAD_MASK = 0x30,
};

struct summarizer {
    struct event_summary *summary;
    bool keeps_waits;
    struct roster roster;
    uint64_t start_ns;
    uint64_t type_counts[EVENT_FOREIGN + 1];
    struct map foreign_counts; /* by name */
    struct index descriptor_index;
    bool marks_preemption;
};

static enum status add_up(uint64_t *sum, uint64_t value)
{
    if (value > INT64_MAX / 2 || (*sum += value) > INT64_MAX / 2)
        return FAIL(STATUS_INPUT, "a sum of the trace's times or bytes overflows");
    return STATUS_OK;
}

static int compare_types(const void *left, const void *right)
{
    const struct type_count *a = left, *b = right;
    return a->count != b->count ? ORDER(b->count, a->count) : slice_compare(a->name, b->name);
}

static enum status list_types(const struct summarizer *summarizer)
{
    struct event_summary *summary = summarizer->summary;
    const struct profile *profile = summary->trace->profile;
    uint64_t count;
    for (enum event_type type = 0; type < EVENT_FOREIGN; type++)
        if ((count = summarizer->type_counts[type]) > 0)
            TRY(ARRAY_PUSH(&summary->arena, summary->types,
                           (struct type_count){slice_of(event_type_name(type)), count}));
    for (uint32_t name = 0; name < profile->strings.texts.count; name++)
        if (map_get(&summarizer->foreign_counts, name, &count))
            TRY(ARRAY_PUSH(&summary->arena, summary->types,
                           (struct type_count){profile_text(profile, name), count}));
    ARRAY_SORT(summary->types, compare_types);
    return STATUS_OK;
}

static enum status count_foreign(struct summarizer *summarizer, const struct event *event)
{
    uint64_t count = 0;
    map_get(&summarizer->foreign_counts, event->foreign_type, &count);
    return map_put(&summarizer->summary->arena, &summarizer->foreign_counts, event->foreign_type,
                   count + 1);
}

static bool is_preemption(const struct event *event)
{
    return EVENT_HAS(event, prev_state) & !(event->prev_state & STATE_ASLEEP_MASK);
}

static enum status resume(struct summarizer *summarizer, struct thread_state *thread,
                          uint64_t ts_ns)
{
    struct event_summary *summary = summarizer->summary;
    if (thread->wait == WAIT_NONE)
        return STATUS_OK;
    thread->waited_ns[thread->wait] += ts_ns - thread->switched_out_ns;
    thread->shown.off_cpu.switches++;
    thread->wait = WAIT_NONE;
    if (!summarizer->keeps_waits)
        return STATUS_OK;
    return ARRAY_PUSH(&summary->arena, summary->waits,
                      (struct wait){thread->shown.pid, NO_PROCESS,
                                    thread->switched_out_ns - summarizer->start_ns,
                                    ts_ns - summarizer->start_ns});
}

/* Two switches out in a row, with the switch in lost, tell nothing about the time between. */
static enum status see_switch(struct summarizer *summarizer, const struct event *event)
{
    struct thread_state *thread;
    if (EVENT_HAS(event, next_pid)) {
        TRY(roster_find_thread(&summarizer->roster, event->next_pid, &thread));
        TRY(resume(summarizer, thread, event->ts_ns));
    }
    if (!EVENT_HAS(event, prev_pid) ||
        (EVENT_HAS(event, next_pid) && event->next_pid == event->prev_pid))
        return STATUS_OK;
    TRY(roster_find_thread(&summarizer->roster, event->prev_pid, &thread));
    thread->unfinished_waits += thread->wait != WAIT_NONE;
    thread->switched_out_ns = event->ts_ns;
    thread->wait = event->prev_state & STATE_DEAD_MASK ? WAIT_NONE
                   : is_preemption(event)              ? WAIT_PREEMPTED
                   : EVENT_HAS(event, prev_state)      ? WAIT_BLOCKED
                                                       : WAIT_STATELESS;
    return STATUS_OK;
}

static enum status add_latency(struct arena *arena, struct latencies *latencies,
                               uint64_t latency_ns, bool is_error)
{
    latencies->errors += is_error;
    TRY(add_up(&latencies->total_ns, latency_ns));
    return percentiles_add(arena, &latencies->ns, latency_ns);
}

static enum status add_traffic(struct summarizer *summarizer, const struct call_entry *enter,
                               bool is_read, uint64_t bytes)
{
    struct event_summary *summary = summarizer->summary;
    struct index_probe probe =
        index_probe(hash_integer((uint64_t)enter->fd + ((uint64_t)enter->tgid << 32)));
    struct descriptor_traffic *traffic = NULL;
    for (uint32_t id; !traffic && index_next(&summarizer->descriptor_index, &probe, &id);)
        if (summary->descriptors.items[id].fd == enter->fd &&
            summary->descriptors.items[id].tgid == enter->tgid)
            traffic = &summary->descriptors.items[id];
    if (!traffic) {
        uint32_t id = summary->descriptors.count;
        TRY(ARRAY_PUSH(&summary->arena, summary->descriptors,
                       (struct descriptor_traffic){enter->fd, enter->tgid}));
        TRY(index_add(&summary->arena, &summarizer->descriptor_index, probe, id));
        traffic = &summary->descriptors.items[id];
    }
    ++*(is_read ? &traffic->reads : &traffic->writes);
    return add_up(is_read ? &traffic->read_bytes : &traffic->written_bytes, bytes);
}

static enum status add_memory(struct mapped_memory *memory, enum traced_call call, uint64_t bytes,
                              int64_t heap_growth_bytes)
{
    TRY(add_up(call == CALL_MMAP ? &memory->mapped_bytes : &memory->unmapped_bytes, bytes));
    TRY(add_exactly(&memory->heap_growth_bytes, heap_growth_bytes));
    int64_t net_bytes = (int64_t)memory->mapped_bytes - (int64_t)memory->unmapped_bytes;
    TRY(add_exactly(&net_bytes, memory->heap_growth_bytes));
    memory->peak_bytes = MAX(memory->peak_bytes, net_bytes);
    return STATUS_OK;
}

/* brk(0) only asks where the heap ends, which after an exec is somewhere else. */
static int64_t move_heap_end(struct traced_process *process, const struct call_entry *enter,
                             uint64_t heap_end)
{
    bool is_query = enter->is_address_zero;
    int64_t growth =
        is_query || process->heap_end == 0 ? 0 : (int64_t)(heap_end - process->heap_end);
    process->heap_end = heap_end;
    return growth;
}

static enum status see_call(struct summarizer *summarizer, struct traced_process *process,
                            const struct call_entry *enter, const struct event *exit)
{
    struct event_summary *summary = summarizer->summary;
    enum traced_call call = event_type_call(exit->type);
    bool is_error = exit->ret < 0 && exit->ret >= -ERRNO_MAX;
    TRY(add_latency(&summary->arena, &summary->calls[call], exit->ts_ns - enter->ts_ns, is_error));
    if (is_error || !EVENT_HAS(exit, ret))
        return STATUS_OK;
    enum call_flow flow = traced_call_flow(call);
    if (flow != FLOW_NONE && enter->has_fd && exit->ret >= 0)
        return add_traffic(summarizer, enter, flow == FLOW_IN, (uint64_t)exit->ret);
    if (call != CALL_MMAP && call != CALL_MUNMAP && call != CALL_BRK)
        return STATUS_OK;
    uint64_t bytes = call == CALL_BRK ? 0 : enter->count;
    int64_t growth = call == CALL_BRK ? move_heap_end(process, enter, (uint64_t)exit->ret) : 0;
    TRY(add_memory(&process->memory, call, bytes, growth));
    return add_memory(&summary->memory, call, bytes, growth);
}

static enum status see_syscall(struct summarizer *summarizer, struct thread_state *thread,
                               const struct event *event)
{
    struct event_summary *summary = summarizer->summary;
    struct call_entry *enter = &thread->entered;
    summary->unpaired_events++;
    if (!event_type_is_exit(event->type)) {
        *enter =
            (struct call_entry){.ts_ns = event->ts_ns,
                                .fd = event->fd,
                                .count = event->count,
                                .tgid = event->tgid,
                                .exit_type = event->type + 1,
                                .has_fd = EVENT_HAS(event, fd),
                                .is_address_zero = EVENT_HAS(event, address) & !event->address};
        return STATUS_OK;
    }
    bool is_pair = enter->exit_type == event->type;
    enter->exit_type = 0;
    if (!is_pair)
        return STATUS_OK;
    summary->unpaired_events -= 2;
    return see_call(summarizer, &summary->processes.items[thread->shown.process], enter, event);
}

static enum status see_completion(struct summarizer *summarizer, const struct event *event)
{
    struct event_summary *summary = summarizer->summary;
    if (event->submit_ts_ns == 0 || event->submit_ts_ns > event->ts_ns) {
        summary->unpaired_events++;
        return STATUS_OK;
    }
    unsigned opcode =
        EVENT_HAS(event, io_uring_opcode) ? event->io_uring_opcode : IO_URING_OPCODE_UNKNOWN;
    return add_latency(&summary->arena, &summary->io_uring[opcode],
                       event->ts_ns - event->submit_ts_ns, event->io_uring_res < 0);
}

static enum status see_event(struct summarizer *summarizer, const struct event *event)
{
    struct event_summary *summary = summarizer->summary;
    uint64_t time_ns = event->ts_ns - summarizer->start_ns;
    struct thread_state *thread;
    summarizer->type_counts[event->type]++;
    summarizer->marks_preemption |= is_preemption(event);
    TRY(roster_meet(&summarizer->roster, event, time_ns, &thread));
    if (event->type == EVENT_SCHED_SWITCH)
        return see_switch(summarizer, event);
    /* A completion is put down to its submitter, who need not be running. */
    if (event->type == EVENT_IO_URING_COMPLETE)
        return see_completion(summarizer, event);
    if (event->type == EVENT_FOREIGN)
        return count_foreign(summarizer, event);
    TRY(resume(summarizer, thread, event->ts_ns));
    if (event->type == EVENT_PROCESS_FORK)
        return roster_note_fork(&summarizer->roster, event, time_ns);
    bool is_fault = event->type == EVENT_PAGE_FAULT, is_call = event->type >= EVENT_FIRST_SYSCALL;
    summary->memory.page_faults += is_fault;
    if (event_lacks_thread(event)) {
        summary->unpaired_events += is_call;
        return STATUS_OK;
    }
    if (is_call)
        return see_syscall(summarizer, thread, event);
    summary->processes.items[thread->shown.process].memory.page_faults += is_fault;
    return STATUS_OK;
}

static enum status see_events(void *context, struct event *events, size_t count)
{
    struct summarizer *summarizer = context;
    struct event_summary *summary = summarizer->summary;
    if (summary->event_count == 0)
        summarizer->start_ns = events[0].ts_ns;
    summary->event_count += count;
    summary->duration_ns = events[count - 1].ts_ns - summarizer->start_ns;
    for (size_t i = 0; i < count; i++)
        TRY(see_event(summarizer, &events[i]));
    return STATUS_OK;
}

static void forget_events(void *context)
{
    struct summarizer *summarizer = context;
    struct event_summary *summary = summarizer->summary;
    arena_deinit(&summary->arena);
    *summary = (struct event_summary){.trace = summary->trace};
    *summarizer = (struct summarizer){summary, summarizer->keeps_waits, {summary}};
}

/* Without tracepoints the kernel tells only whether a thread was preempted, and an old kernel not
 * even that. So a switch with no state is a block in a trace that marks preemptions. */
static enum status list_thread(const struct summarizer *summarizer,
                               const struct thread_state *state)
{
    struct event_summary *summary = summarizer->summary;
    struct traced_thread thread = state->shown;
    struct off_cpu *own = &thread.off_cpu, *all = &summary->off_cpu;
    const uint64_t *waited_ns = state->waited_ns;
    own->total_ns = waited_ns[WAIT_PREEMPTED] + waited_ns[WAIT_BLOCKED] + waited_ns[WAIT_STATELESS];
    own->preempted_ns = waited_ns[WAIT_PREEMPTED];
    own->blocked_ns =
        waited_ns[WAIT_BLOCKED] + (summarizer->marks_preemption ? waited_ns[WAIT_STATELESS] : 0);
    TRY(add_up(&all->total_ns, own->total_ns));
    all->preempted_ns += own->preempted_ns;
    all->blocked_ns += own->blocked_ns;
    all->switches += own->switches;
    summary->processes.items[thread.process].off_cpu_ns += own->total_ns;
    summary->unfinished_waits += state->unfinished_waits + (state->wait != WAIT_NONE);
    return ARRAY_PUSH(&summary->arena, summary->threads, thread);
}

static int compare_threads(const void *left, const void *right)
{
    const struct traced_thread *a = left, *b = right;
    int order = ORDER(b->off_cpu.total_ns, a->off_cpu.total_ns);
    return order ? order : ORDER(a->pid, b->pid);
}

static int compare_descriptors(const void *left, const void *right)
{
    const struct descriptor_traffic *a = left, *b = right;
    int order = ORDER(b->read_bytes + b->written_bytes, a->read_bytes + a->written_bytes);
    order = order ? order : ORDER(a->tgid, b->tgid);
    return order ? order : ORDER(a->fd, b->fd);
}

enum status events_summarize(struct event_summary *summary, const struct trace *trace,
                             bool keeps_waits)
{
    struct summarizer summarizer = {summary, keeps_waits, {summary}};
    *summary = (struct event_summary){.trace = trace};
    TRY(trace_visit(trace, &(struct event_visitor){see_events, forget_events, &summarizer}));
    TRY(list_types(&summarizer));
    TRY(roster_finish(&summarizer.roster));
    ARRAY_EACH (thread, summarizer.roster.threads)
        TRY(thread_is_met(thread) ? list_thread(&summarizer, thread) : STATUS_OK);
    uint32_t wait_count = 0;
    ARRAY_EACH (wait, summary->waits) {
        const struct thread_state *thread = roster_find_met(&summarizer.roster, wait->pid);
        if (!thread)
            continue;
        wait->process = thread->shown.process;
        summary->waits.items[wait_count++] = *wait;
    }
    summary->waits.count = wait_count;
    ARRAY_SORT(summary->threads, compare_threads);
    ARRAY_SORT(summary->descriptors, compare_descriptors);
    return STATUS_OK;
}

void event_summary_deinit(struct event_summary *summary)
{
    arena_deinit(&summary->arena);
}

const char *io_uring_opcode_name(unsigned opcode)
{
    static const char *const names[] = {"NOP",
                                        "READV",
                                        "WRITEV",
                                        "FSYNC",
                                        "READ_FIXED",
                                        "WRITE_FIXED",
                                        "POLL_ADD",
                                        "POLL_REMOVE",
                                        "SYNC_FILE_RANGE",
                                        "SENDMSG",
                                        "RECVMSG",
                                        "TIMEOUT",
                                        "TIMEOUT_REMOVE",
                                        "ACCEPT",
                                        "ASYNC_CANCEL",
                                        "LINK_TIMEOUT",
                                        "CONNECT",
                                        "FALLOCATE",
                                        "OPENAT",
                                        "CLOSE",
                                        "FILES_UPDATE",
                                        "STATX",
                                        "READ",
                                        "WRITE",
                                        "FADVISE",
                                        "MADVISE",
                                        "SEND",
                                        "RECV",
                                        "OPENAT2",
                                        "EPOLL_CTL",
                                        "SPLICE",
                                        "PROVIDE_BUFFERS",
                                        "REMOVE_BUFFERS",
                                        "TEE",
                                        "SHUTDOWN",
                                        "RENAMEAT",
                                        "UNLINKAT",
                                        "MKDIRAT",
                                        "SYMLINKAT",
                                        "LINKAT",
                                        "MSG_RING",
                                        "FSETXATTR",
                                        "SETXATTR",
                                        "FGETXATTR",
                                        "GETXATTR",
                                        "SOCKET",
                                        "URING_CMD",
                                        "SEND_ZC",
                                        "SENDMSG_ZC"};
    return opcode < COUNT_OF(names) ? names[opcode] : NULL;
}
