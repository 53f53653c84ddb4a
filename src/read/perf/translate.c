#include "read/perf/translate.h"

#include "model/calls.h"

static const struct {
    const char *name;
    enum meaning meaning;
} known_tracepoints[] = {
    {"sched:sched_switch", MEANS_SWITCH},
    {"sched:sched_process_fork", MEANS_FORK},
    {"sched:sched_process_exit", MEANS_EXIT},
    {"exceptions:page_fault_user", MEANS_FAULT},
    {"exceptions:page_fault_kernel", MEANS_FAULT},
    {"raw_syscalls:sys_enter", MEANS_ANY_CALL_ENTER},
    {"raw_syscalls:sys_exit", MEANS_ANY_CALL_EXIT},
    {"io_uring:io_uring_submit_req", MEANS_RING_SUBMIT},
    {"io_uring:io_uring_submit_sqe", MEANS_RING_SUBMIT},
    {"io_uring:io_uring_complete", MEANS_RING_COMPLETE},
};

static bool has(const struct translator *translator, enum meaning meaning)
{
    return translator->meanings >> meaning & 1;
}

static void classify_tracepoint(struct translator *translator, struct translation *translation)
{
    struct slice name = translation->tracepoint->name;
    for (size_t i = 0; i < COUNT_OF(known_tracepoints); i++)
        if (slice_is(name, known_tracepoints[i].name))
            translation->meaning = known_tracepoints[i].meaning;
    if (translation->meaning == MEANS_RING_COMPLETE)
        translator->knows_requests = tracepoint_find_field(translation->tracepoint, "req") != NULL;
    bool is_enter = slice_take(&name, "syscalls:sys_enter_");
    if (!is_enter && !slice_take(&name, "syscalls:sys_exit_"))
        return;
    for (enum traced_call call = 0; call < CALL_COUNT; call++) {
        if (!slice_is(name, traced_call_name(call)))
            continue;
        translation->meaning = is_enter ? MEANS_CALL_ENTER : MEANS_CALL_EXIT;
        translation->call = call;
        *(is_enter ? &translator->entered_calls : &translator->exited_calls) |= 1U << call;
    }
}

enum status translator_add_event(struct translator *translator, const struct perf_event_attr *attr,
                                 struct slice name, const struct tracepoint *tracepoint,
                                 bool is_cpu, struct translation *translation)
{
    *translation = (struct translation){.tracepoint = tracepoint};
    bool is_software = attr->type == PERF_TYPE_SOFTWARE;
    if (is_cpu)
        translation->meaning = MEANS_CPU;
    else if (is_software && attr->config == PERF_COUNT_SW_CONTEXT_SWITCHES)
        translation->meaning = MEANS_SWITCH_COUNTER;
    else if (is_software && attr->config == PERF_COUNT_SW_PAGE_FAULTS)
        translation->meaning = MEANS_FAULT_COUNTER;
    else if (tracepoint)
        classify_tracepoint(translator, translation);
    translator->meanings |= 1U << translation->meaning;
    translator->has_switch_records |= attr->context_switch;
    return profile_intern(translator->tasks->profile, name, &translation->name);
}

struct event event_from_sample(const struct perf_sample *sample, const struct thread *thread)
{
    return (struct event){.ts_ns = sample->time_ns,
                          .pid = thread->tid,
                          .tgid = thread->process->pid,
                          .process_name = thread->name,
                          .cpu = (uint8_t)MIN(sample->cpu, EVENT_CPU_UNKNOWN)};
}

static enum status emit(const struct translator *translator, struct event *event, uint8_t type)
{
    event->type = type;
    return event_sink_put(translator->sink, event);
}

/* A tracepoint's sample, for COPY_FIELD(). */
struct payload {
    const struct tracepoint *tracepoint;
    struct slice raw;
};

static bool read_field(const struct payload *payload, const char *name, uint64_t *value)
{
    return tracepoint_read(payload->tracepoint, payload->raw, name, value);
}

#define COPY_FIELD(payload, name, event, field)                                                    \
    do {                                                                                           \
        uint64_t value_;                                                                           \
        if (read_field(payload, name, &value_))                                                    \
            EVENT_SET(event, field, (__typeof__((event)->field))value_);                           \
    } while (0)

/* The arguments are the fields after the call's number, or the items of one array. */
static enum status translate_call(const struct translator *translator, enum traced_call call,
                                  bool is_enter, const struct payload *payload, struct event *event)
{
    if (!is_enter) {
        COPY_FIELD(payload, "ret", event, ret);
        return emit(translator, event, EVENT_SYSCALL_EXIT(call));
    }
    uint64_t arguments[CALL_ARGUMENTS] = {0};
    const struct tracepoint *tracepoint = payload->tracepoint;
    size_t count = 0;
    struct cursor cursor = cursor_over(payload->raw);
    for (uint32_t i = 1; i < tracepoint->fields.count; i++) {
        const struct tracepoint_field *field = &tracepoint->fields.items[i];
        size_t items = slice_is(field->name, "args") ? CALL_ARGUMENTS : 1;
        cursor_seek(&cursor, field->offset);
        for (size_t item = 0; item < items && count < CALL_ARGUMENTS; item++)
            arguments[count++] = cursor_uint(&cursor, field->size_bytes / items);
    }
    if (count > 0 && !cursor.failed)
        event_set_arguments(event, call, arguments);
    return emit(translator, event, EVENT_SYSCALL_ENTER(call));
}

/* The traced call that a raw_syscalls sample is about, or CALL_COUNT. */
static enum traced_call numbered_call(const struct translator *translator,
                                      const struct payload *payload)
{
    bool is_x86 = slice_is(translator->machine_name, "x86_64");
    uint64_t number;
    if (!read_field(payload, "id", &number) ||
        (!is_x86 && !slice_is(translator->machine_name, "aarch64")))
        return CALL_COUNT;
    return traced_call_find(number, is_x86);
}

/* Older kernels' completions name only the ring and the program's own tag. */
static uint64_t request_key(const struct translator *translator, const struct payload *payload)
{
    uint64_t request = 0, tag = 0;
    read_field(payload, translator->knows_requests ? "req" : "ctx", &request);
    if (!translator->knows_requests)
        read_field(payload, "user_data", &tag);
    return request ^ hash_integer(tag);
}

static enum status remember_submission(struct translator *translator, const struct payload *payload,
                                       uint64_t time_ns)
{
    uint64_t key = request_key(translator, payload), opcode;
    struct arena *arena = translator->tasks->arena;
    if (read_field(payload, "opcode", &opcode))
        TRY(map_put(arena, &translator->submit_opcodes, key, opcode));
    return map_put(arena, &translator->submit_times, key, time_ns);
}

static enum status translate_completion(struct translator *translator,
                                        const struct payload *payload, struct event *event)
{
    const uint64_t more_will_follow = 2; /* IORING_CQE_F_MORE */
    uint64_t key = request_key(translator, payload), value, flags = 0;
    if (map_get(&translator->submit_times, key, &value))
        EVENT_SET(event, submit_ts_ns, value);
    if (map_get(&translator->submit_opcodes, key, &value))
        EVENT_SET(event, io_uring_opcode, (uint8_t)value);
    read_field(payload, "cflags", &flags);
    if (!(flags & more_will_follow)) {
        map_remove(&translator->submit_times, key, &value);
        map_remove(&translator->submit_opcodes, key, &value);
    }
    COPY_FIELD(payload, "res", event, io_uring_res);
    return emit(translator, event, EVENT_IO_URING_COMPLETE);
}

static enum status translate_switch(const struct translator *translator,
                                    const struct payload *payload, struct thread *thread,
                                    struct event *event)
{
    COPY_FIELD(payload, "prev_pid", event, prev_pid);
    COPY_FIELD(payload, "next_pid", event, next_pid);
    COPY_FIELD(payload, "prev_state", event, prev_state);
    struct thread *next = tasks_find_thread(translator->tasks, event->next_pid);
    thread->is_switched_in = false;
    if (next)
        next->is_switched_in = true;
    return emit(translator, event, EVENT_SCHED_SWITCH);
}

static enum status count_switch(const struct translator *translator, struct thread *thread,
                                struct event *event)
{
    if (translator->has_switch_records || has(translator, MEANS_SWITCH)) {
        thread->switch_stack = event->stack;
        thread->switch_kernel_depth = event->kernel_depth;
        return STATUS_OK;
    }
    EVENT_SET(event, prev_pid, event->pid);
    return emit(translator, event, EVENT_SCHED_SWITCH);
}

static enum status translate_any_call(const struct translator *translator, bool is_enter,
                                      const struct payload *payload, struct event *event)
{
    enum traced_call call = numbered_call(translator, payload);
    if (call == CALL_COUNT)
        return emit(translator, event, EVENT_FOREIGN);
    if ((is_enter ? translator->entered_calls : translator->exited_calls) >> call & 1)
        return STATUS_OK;
    return translate_call(translator, call, is_enter, payload, event);
}

enum status translate_sample(struct translator *translator, const struct translation *translation,
                             const struct perf_event_attr *attr, const struct perf_sample *sample,
                             struct thread *thread, struct event event)
{
    struct payload payload = {translation->tracepoint, sample->raw};
    enum meaning meaning = translation->meaning;
    event.foreign_type = translation->name;
    switch (meaning) {
    case MEANS_CPU:
        return emit(translator, &event, EVENT_CPU_SAMPLE);
    case MEANS_SWITCH_COUNTER:
        return count_switch(translator, thread, &event);
    case MEANS_SWITCH:
        return translate_switch(translator, &payload, thread, &event);
    case MEANS_FAULT_COUNTER:
        if (attr->sample_type & PERF_SAMPLE_ADDR)
            EVENT_SET(&event, address, sample->address);
        return has(translator, MEANS_FAULT) ? STATUS_OK
                                            : emit(translator, &event, EVENT_PAGE_FAULT);
    case MEANS_FAULT:
        COPY_FIELD(&payload, "address", &event, address);
        COPY_FIELD(&payload, "error_code", &event, error_code);
        return emit(translator, &event, EVENT_PAGE_FAULT);
    case MEANS_FORK:
        COPY_FIELD(&payload, "parent_pid", &event, parent_pid);
        COPY_FIELD(&payload, "child_pid", &event, child_pid);
        return emit(translator, &event, EVENT_PROCESS_FORK);
    case MEANS_EXIT:
        return emit(translator, &event, EVENT_PROCESS_EXIT);
    case MEANS_CALL_ENTER:
    case MEANS_CALL_EXIT:
        return translate_call(translator, translation->call, meaning == MEANS_CALL_ENTER, &payload,
                              &event);
    case MEANS_ANY_CALL_ENTER:
    case MEANS_ANY_CALL_EXIT:
        return translate_any_call(translator, meaning == MEANS_ANY_CALL_ENTER, &payload, &event);
    case MEANS_RING_SUBMIT:
        return remember_submission(translator, &payload, event.ts_ns);
    case MEANS_RING_COMPLETE:
        return translate_completion(translator, &payload, &event);
    default:
        return emit(translator, &event, EVENT_FOREIGN);
    }
}

/* A thread reports its own leaving and coming back. Only a record of a whole CPU knows the other
 * side, and there each switch is reported by both. */
static enum status translate_switch_record(const struct translator *translator,
                                           const struct perf_sample *trailer, struct slice record)
{
    bool is_wide = record_header(record).type == PERF_RECORD_SWITCH_CPU_WIDE;
    struct thread *thread;
    TRY(tasks_thread(translator->tasks, trailer->pid, trailer->tid, &thread));
    struct event event = event_from_sample(trailer, thread);
    if (!(trailer->misc & PERF_RECORD_MISC_SWITCH_OUT)) {
        EVENT_SET(&event, next_pid, thread->tid);
        return is_wide || thread->is_switched_in ? STATUS_OK
                                                 : emit(translator, &event, EVENT_SCHED_SWITCH);
    }
    if (has(translator, MEANS_SWITCH))
        return STATUS_OK;
    struct cursor body = record_body(record);
    cursor_u32(&body);
    EVENT_SET(&event, prev_pid, thread->tid);
    if (is_wide)
        EVENT_SET(&event, next_pid, cursor_u32(&body));
    if (trailer->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT)
        EVENT_SET(&event, prev_state, 0);
    event.stack = thread->switch_stack;
    event.kernel_depth = thread->switch_kernel_depth;
    thread->switch_stack = thread->switch_kernel_depth = 0;
    return emit(translator, &event, EVENT_SCHED_SWITCH);
}

enum status translate_record(struct translator *translator, const struct perf_event_attr *attr,
                             struct slice record)
{
    struct perf_sample trailer = record_parse_trailer(attr, record);
    uint32_t type = record_header(record).type;
    /* What has no time was made up by perf for the threads that were there before it. */
    if (trailer.time_ns == 0)
        return STATUS_OK;
    if (type != PERF_RECORD_FORK && type != PERF_RECORD_EXIT)
        return translate_switch_record(translator, &trailer, record);
    bool is_fork = type == PERF_RECORD_FORK;
    if (has(translator, is_fork ? MEANS_FORK : MEANS_EXIT))
        return STATUS_OK;
    struct task_change change = record_task_change(record);
    struct thread *thread;
    TRY(tasks_thread(translator->tasks, is_fork ? change.parent_pid : change.pid,
                     is_fork ? change.parent_tid : change.tid, &thread));
    struct event event = event_from_sample(&trailer, thread);
    if (is_fork) {
        EVENT_SET(&event, parent_pid, change.parent_tid);
        EVENT_SET(&event, child_pid, change.tid);
    }
    return emit(translator, &event, is_fork ? EVENT_PROCESS_FORK : EVENT_PROCESS_EXIT);
}
