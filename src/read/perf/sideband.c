#include "read/perf/sideband.h"

#include <sys/mman.h>

static enum status apply_mapping(struct tasks *tasks, struct perf_event_header header,
                                 struct cursor *body)
{
    uint32_t pid = cursor_u32(body), tid = cursor_u32(body);
    struct map_event event = {.start = cursor_u64(body)};
    event.length = cursor_u64(body);
    event.file_offset = cursor_u64(body);
    uint32_t protection = header.misc & PERF_RECORD_MISC_MMAP_DATA ? 0 : PROT_READ | PROT_EXEC;
    uint32_t flags = MAP_PRIVATE;
    if (header.type == PERF_RECORD_MMAP2) {
        struct cursor identity = cursor_part(body, 24);
        if (header.misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
            size_t length = cursor_u32(&identity) & 255;
            event.build_id = cursor_bytes(&identity, length);
        } else {
            cursor_skip(&identity, 8);
            event.inode = cursor_u64(&identity);
        }
        protection = cursor_u32(body);
        flags = cursor_u32(body);
    }
    event.path = cursor_string(body);
    const char permissions[] = {protection & PROT_READ ? 'r' : '-',
                                protection & PROT_WRITE ? 'w' : '-',
                                protection & PROT_EXEC ? 'x' : '-', flags & MAP_SHARED ? 's' : 'p'};
    event.permissions = (struct slice){permissions, sizeof permissions};
    unsigned mode = header.misc & PERF_RECORD_MISC_CPUMODE_MASK;
    if (body->failed || mode > PERF_RECORD_MISC_USER)
        return STATUS_OK;
    if (mode == PERF_RECORD_MISC_KERNEL) {
        event.permissions = SLICE("x");
        return tasks_map(tasks, &tasks->kernel, &event);
    }
    struct thread *thread;
    TRY(tasks_thread(tasks, pid, tid, &thread));
    return tasks_map(tasks, thread->process, &event);
}

static enum status apply_name(struct tasks *tasks, uint16_t misc, struct cursor *body)
{
    uint32_t pid = cursor_u32(body), tid = cursor_u32(body);
    struct slice name = cursor_string(body);
    if (body->failed)
        return STATUS_OK;
    struct thread *thread;
    TRY(tasks_thread(tasks, pid, tid, &thread));
    if (misc & PERF_RECORD_MISC_COMM_EXEC)
        tasks_exec(tasks, thread->process);
    return tasks_rename(tasks, thread, name);
}

static enum status apply_fork(struct tasks *tasks, uint16_t misc, struct cursor *body)
{
    uint32_t pid = cursor_u32(body), parent_pid = cursor_u32(body);
    uint32_t tid = cursor_u32(body), parent_tid = cursor_u32(body);
    /* perf makes these up for running processes, and then lists their own mappings. */
    if (body->failed || (misc & PERF_RECORD_MISC_FORK_EXEC))
        return STATUS_OK;
    struct thread *parent, *child;
    TRY(tasks_thread(tasks, parent_pid, parent_tid, &parent));
    TRY(tasks_thread(tasks, pid, tid, &child));
    return tasks_fork(tasks, parent, child);
}

static enum status apply_kernel_symbol(struct tasks *tasks, struct cursor *body)
{
    struct map_event event = {.start = cursor_u64(body), .permissions = SLICE("x")};
    event.length = cursor_u32(body);
    event.path =
        cursor_u16(body) == PERF_RECORD_KSYMBOL_TYPE_BPF ? SLICE("[bpf]") : SLICE("[trampoline]");
    if (cursor_u16(body) & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER)
        event.permissions = SLICE("");
    event.symbol = cursor_string(body);
    return body->failed ? STATUS_OK : tasks_map(tasks, &tasks->kernel, &event);
}

enum status sideband_apply(struct tasks *tasks, struct slice record, bool *is_whole)
{
    struct perf_event_header header = record_header(record);
    struct cursor body = record_body(record);
    if (header.type == PERF_RECORD_MMAP || header.type == PERF_RECORD_MMAP2)
        TRY(apply_mapping(tasks, header, &body));
    else if (header.type == PERF_RECORD_COMM)
        TRY(apply_name(tasks, header.misc, &body));
    else if (header.type == PERF_RECORD_FORK)
        TRY(apply_fork(tasks, header.misc, &body));
    else if (header.type == PERF_RECORD_KSYMBOL)
        TRY(apply_kernel_symbol(tasks, &body));
    *is_whole = !body.failed;
    return STATUS_OK;
}
