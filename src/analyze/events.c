#include "analyze/events.h"

#include "base/sort.h"
#include "model/calls.h"

enum {
    ERRNO_MAX = 4095,
    STATE_ASLEEP_MASK = 0xff, /* the kernel marks a preempted task with a higher bit */
    STATE_DEAD_MASK = 0x30,
};

struct summarizer {
    struct event_summary *summary;
    struct arena *arena;
    struct map threads;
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

static enum status count_types(struct event_summary *summary, struct arena *arena)
{
    struct map positions = {0};
    ARRAY_EACH (event, summary->trace->events) {
        uint64_t key = (uint64_t)event->foreign_type << 8 | event->type, position;
        if (!map_get(&positions, key, &position)) {
            TRY(map_put(arena, &positions, key, position = summary->types.count));
            TRY(ARRAY_PUSH(arena, summary->types,
                           (struct type_count){event_name(summary->trace->profile, event)}));
        }
        summary->types.items[position].count++;
    }
    ARRAY_SORT(summary->types, compare_types);
    return STATUS_OK;
}

static struct traced_thread *find_thread(const struct summarizer *summarizer, uint32_t pid)
{
    uint64_t position;
    return map_get(&summarizer->threads, pid, &position)
               ? &summarizer->summary->threads.items[position]
               : NULL;
}

static bool is_preemption(const struct event *event)
{
    return EVENT_HAS(event, prev_state) && !(event->prev_state & STATE_ASLEEP_MASK);
}

/* Without tracepoints the kernel tells only whether a thread was preempted, and an old kernel not
 * even that. So a switch with no state is a block in a trace that marks preemptions. */
static enum status add_wait(const struct summarizer *summarizer, struct off_cpu *sums,
                            const struct event *out, uint64_t length_ns)
{
    if (is_preemption(out))
        sums->preempted_ns += length_ns;
    else if (EVENT_HAS(out, prev_state) || summarizer->marks_preemption)
        sums->blocked_ns += length_ns;
    sums->switches++;
    return add_up(&sums->total_ns, length_ns);
}

static enum status resume(struct summarizer *summarizer, struct traced_thread *thread,
                          uint64_t ts_ns)
{
    struct event_summary *summary = summarizer->summary;
    const struct event *out = thread ? thread->switched_out : NULL;
    if (!out)
        return STATUS_OK;
    thread->switched_out = NULL;
    TRY(add_wait(summarizer, &summary->off_cpu, out, ts_ns - out->ts_ns));
    TRY(add_wait(summarizer, &thread->off_cpu, out, ts_ns - out->ts_ns));
    summary->processes.items[thread->process].off_cpu_ns += ts_ns - out->ts_ns;
    uint64_t start_ns = summary->trace->events.items[0].ts_ns;
    return ARRAY_PUSH(
        summarizer->arena, summary->waits,
        (struct wait){thread->process, thread->pid, out->ts_ns - start_ns, ts_ns - start_ns});
}

/* Two switches out in a row, with the switch in lost, tell nothing about the time between. */
static enum status see_switch(struct summarizer *summarizer, const struct event *event)
{
    struct traced_thread *left =
        EVENT_HAS(event, prev_pid) ? find_thread(summarizer, event->prev_pid) : NULL;
    if (EVENT_HAS(event, next_pid))
        TRY(resume(summarizer, find_thread(summarizer, event->next_pid), event->ts_ns));
    if (!left || (EVENT_HAS(event, next_pid) && event->next_pid == event->prev_pid))
        return STATUS_OK;
    summarizer->summary->unfinished_waits += left->switched_out != NULL;
    left->switched_out = event->prev_state & STATE_DEAD_MASK ? NULL : event;
    return STATUS_OK;
}

static enum status add_latency(struct arena *arena, struct latencies *latencies,
                               uint64_t latency_ns, bool is_error)
{
    latencies->errors += is_error;
    TRY(add_up(&latencies->total_ns, latency_ns));
    return ARRAY_PUSH(arena, latencies->sorted_ns, latency_ns);
}

static enum status add_traffic(struct summarizer *summarizer, const struct event *enter,
                               bool is_read, uint64_t bytes)
{
    struct event_summary *summary = summarizer->summary;
    struct descriptor_traffic key = {enter->fd, enter->tgid};
    uint32_t id;
    TRY(INTERN(summarizer->arena, &summarizer->descriptor_index, summary->descriptors, &key,
               offsetof(struct descriptor_traffic, reads), &id));
    struct descriptor_traffic *traffic = &summary->descriptors.items[id];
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
static int64_t move_heap_end(struct traced_process *process, const struct event *enter,
                             uint64_t heap_end)
{
    bool is_query = EVENT_HAS(enter, address) && enter->address == 0;
    int64_t growth =
        is_query || process->heap_end == 0 ? 0 : (int64_t)(heap_end - process->heap_end);
    process->heap_end = heap_end;
    return growth;
}

static enum status see_call(struct summarizer *summarizer, struct traced_process *process,
                            const struct event *enter, const struct event *exit)
{
    struct event_summary *summary = summarizer->summary;
    enum traced_call call = (enum traced_call)((enter->type - EVENT_FIRST_SYSCALL) / 2);
    bool is_error = exit->ret < 0 && exit->ret >= -ERRNO_MAX;
    TRY(add_latency(summarizer->arena, &summary->calls[call], exit->ts_ns - enter->ts_ns,
                    is_error));
    if (is_error || !EVENT_HAS(exit, ret))
        return STATUS_OK;
    if (traced_call_flow(call) != FLOW_NONE && EVENT_HAS(enter, fd) && exit->ret >= 0)
        return add_traffic(summarizer, enter, traced_call_flow(call) == FLOW_IN,
                           (uint64_t)exit->ret);
    if (call != CALL_MMAP && call != CALL_MUNMAP && call != CALL_BRK)
        return STATUS_OK;
    uint64_t bytes = call == CALL_BRK ? 0 : enter->count;
    int64_t growth = call == CALL_BRK ? move_heap_end(process, enter, (uint64_t)exit->ret) : 0;
    TRY(add_memory(&process->memory, call, bytes, growth));
    return add_memory(&summary->memory, call, bytes, growth);
}

static enum status see_syscall(struct summarizer *summarizer, struct traced_thread *thread,
                               const struct event *event)
{
    struct event_summary *summary = summarizer->summary;
    const struct event *enter = thread->entered;
    bool is_enter = (event->type - EVENT_FIRST_SYSCALL) % 2 == 0;
    thread->entered = is_enter ? event : NULL;
    summary->unpaired_events++;
    if (is_enter || !enter || enter->type + 1 != event->type)
        return STATUS_OK;
    summary->unpaired_events -= 2;
    return see_call(summarizer, &summary->processes.items[thread->process], enter, event);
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
    return add_latency(summarizer->arena, &summary->io_uring[opcode],
                       event->ts_ns - event->submit_ts_ns, event->io_uring_res < 0);
}

static enum status see_event(struct summarizer *summarizer, const struct event *event)
{
    struct event_summary *summary = summarizer->summary;
    if (event->type == EVENT_SCHED_SWITCH)
        return see_switch(summarizer, event);
    /* A completion is put down to its submitter, who need not be running. */
    if (event->type == EVENT_IO_URING_COMPLETE)
        return see_completion(summarizer, event);
    struct traced_thread *thread = find_thread(summarizer, event->pid);
    if (!thread || event->type == EVENT_FOREIGN)
        return STATUS_OK;
    TRY(resume(summarizer, thread, event->ts_ns));
    summary->memory.page_faults += event->type == EVENT_PAGE_FAULT;
    summary->processes.items[thread->process].memory.page_faults += event->type == EVENT_PAGE_FAULT;
    return event->type >= EVENT_FIRST_SYSCALL ? see_syscall(summarizer, thread, event) : STATUS_OK;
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

enum status events_summarize(struct event_summary *summary, struct arena *arena,
                             const struct trace *trace)
{
    struct summarizer summarizer = {summary, arena};
    *summary = (struct event_summary){.trace = trace};
    TRY(count_types(summary, arena));
    TRY(events_find_processes(summary, arena, &summarizer.threads));
    ARRAY_EACH (event, trace->events)
        summarizer.marks_preemption |= is_preemption(event);
    ARRAY_EACH (event, trace->events) {
        summary->duration_ns = event->ts_ns - trace->events.items[0].ts_ns;
        TRY(see_event(&summarizer, event));
    }
    ARRAY_EACH (thread, summary->threads)
        summary->unfinished_waits += thread->switched_out != NULL;
    for (size_t i = 0; i < COUNT_OF(summary->calls); i++)
        TRY(ARRAY_SORT_BY_KEY(arena, summary->calls[i].sorted_ns));
    for (size_t i = 0; i < COUNT_OF(summary->io_uring); i++)
        TRY(ARRAY_SORT_BY_KEY(arena, summary->io_uring[i].sorted_ns));
    ARRAY_SORT(summary->threads, compare_threads);
    ARRAY_SORT(summary->descriptors, compare_descriptors);
    return STATUS_OK;
}

uint64_t latency_at(const struct latencies *latencies, unsigned percent)
{
    uint64_t rank = ((uint64_t)latencies->sorted_ns.count * percent + 99) / 100;
    return latencies->sorted_ns.items[rank > 0 ? rank - 1 : 0];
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
