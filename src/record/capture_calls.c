/* System calls from tracepoints, which stop nothing. A call is three samples: its entry, its stack,
 * and its exit. The stack is large and has a ring of its own, so a flood costs stacks, not calls.
 */
#include <inttypes.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "model/calls.h"
#include "read/perf/translate.h"
#include "record/capture.h"
#include "record/preload/ledger.h"
#include "record/registers.h"
#include "record/sampler.h"

enum {
    BARE_CALLS_WARNING_PERCENT = 5
};

struct calling_thread {
    struct event entry;    /* waits here for its stack, which may come just before or after it */
    enum traced_call call; /* CALL_COUNT outside one */
    uint32_t stack;
    bool has_exit_code;
    int32_t exit_code;
};

struct calls {
    struct recording *recording;
    const struct tracepoint *entry_format, *exit_format;
    const struct tracepoint_field *arguments;
    ARRAY(struct calling_thread) threads;
    struct map position_by_thread, exit_code_by_process;
    pid_t command;
    ARRAY(struct event) command_exits; /* wait for the status that only its parent learns */
    uint64_t call_count, bare_count, foreign_count;
};

static bool is_wanted(const struct record_options *options, const struct recording *recording)
{
    (void)recording;
    return options->wants_syscalls && !options->uses_ptrace;
}

static enum status find_thread(struct calls *calls, uint32_t id, struct calling_thread **thread)
{
    uint64_t position = calls->threads.count;
    struct arena *arena = &calls->recording->arena;
    if (!map_get(&calls->position_by_thread, id, &position)) {
        TRY(ARRAY_PUSH(arena, calls->threads, (struct calling_thread){.call = CALL_COUNT}));
        TRY(map_put(arena, &calls->position_by_thread, id, position));
    }
    *thread = &calls->threads.items[position];
    return STATUS_OK;
}

static enum status put_entry(struct calls *calls, struct calling_thread *thread)
{
    if (thread->call == CALL_COUNT)
        return STATUS_OK;
    thread->entry.stack = thread->stack;
    calls->call_count++;
    calls->bare_count += thread->stack == 0;
    thread->call = CALL_COUNT;
    thread->stack = 0;
    return recording_put_event(calls->recording, &thread->entry);
}

static enum status hear_entry(struct calls *calls, struct calling_thread *thread,
                              const struct heard_sample *heard)
{
    const struct perf_sample *sample = heard->sample;
    uint64_t number = UINT64_MAX, arguments[CALL_ARGUMENTS];
    struct cursor cursor = cursor_over(slice_skip(sample->raw, calls->arguments->offset));
    for (size_t i = 0; i < CALL_ARGUMENTS; i++)
        arguments[i] = cursor_u64(&cursor);
    tracepoint_read(calls->entry_format, sample->raw, "id", &number);
    TRY(put_entry(calls, thread)); /* one whose exit was lost */
    if (sample->registers_abi == PERF_SAMPLE_REGS_ABI_32) {
        calls->foreign_count++;
    } else if (number == SYS_exit_group) {
        TRY(map_put(&calls->recording->arena, &calls->exit_code_by_process, sample->pid,
                    arguments[0] & 255));
    } else if (number == SYS_exit) {
        thread->has_exit_code = true;
        thread->exit_code = (int32_t)(arguments[0] & 255);
    } else if (arguments[4] >> 32 != OWN_CALL_MARK) {
        thread->call = traced_call_find(number, HOST_IS_X86_64);
        thread->entry = event_from_sample(sample, heard->thread);
        thread->entry.type = EVENT_SYSCALL_ENTER(thread->call);
        if (thread->call != CALL_COUNT)
            event_set_arguments(&thread->entry, thread->call, arguments);
    }
    return STATUS_OK;
}

static enum status hear_exit(struct calls *calls, struct calling_thread *thread,
                             const struct heard_sample *heard)
{
    struct event event = event_from_sample(heard->sample, heard->thread);
    uint64_t number = UINT64_MAX, result = 0;
    tracepoint_read(calls->exit_format, heard->sample->raw, "id", &number);
    tracepoint_read(calls->exit_format, heard->sample->raw, "ret", &result);
    bool is_paired =
        thread->call != CALL_COUNT && thread->call == traced_call_find(number, HOST_IS_X86_64);
    event.type = EVENT_SYSCALL_EXIT(thread->call);
    EVENT_SET(&event, ret, (int64_t)result);
    TRY(put_entry(calls, thread));
    thread->stack = 0;
    return is_paired ? recording_put_event(calls->recording, &event) : STATUS_OK;
}

static enum status hear_sample(void *context, const struct heard_sample *heard)
{
    struct calling_thread *thread;
    if (heard->event < STREAM_CALL_ENTRIES || heard->event > STREAM_CALL_STACKS)
        return STATUS_OK;
    TRY(find_thread(context, heard->sample->tid, &thread));
    if (heard->event == STREAM_CALL_ENTRIES)
        return hear_entry(context, thread, heard);
    if (heard->event == STREAM_CALL_EXITS)
        return hear_exit(context, thread, heard);
    thread->stack = heard->stack;
    return STATUS_OK;
}

/* A thread's exit code is what it or its process gave to the call that ended it. */
static enum status hear_record(void *context, struct slice record,
                               const struct perf_sample *trailer)
{
    struct calls *calls = context;
    uint32_t type = record_header(record).type;
    if (type != PERF_RECORD_FORK && type != PERF_RECORD_EXIT)
        return STATUS_OK;
    struct task_change change = record_task_change(record);
    uint64_t code = 0;
    if (type == PERF_RECORD_FORK) {
        map_remove(&calls->exit_code_by_process, change.tid, &code);
        return STATUS_OK;
    }
    struct thread *task;
    struct calling_thread *thread;
    TRY(tasks_thread(sampler_tasks(calls->recording->sampler), change.pid, change.tid, &task));
    TRY(find_thread(calls, change.tid, &thread));
    TRY(put_entry(calls, thread));
    struct event event = event_from_sample(trailer, task);
    event.type = EVENT_PROCESS_EXIT;
    if (thread->has_exit_code || map_get(&calls->exit_code_by_process, change.pid, &code))
        EVENT_SET(&event, exit_code, thread->has_exit_code ? thread->exit_code : (int32_t)code);
    thread->has_exit_code = false;
    if (!EVENT_HAS(&event, exit_code) && change.pid == (uint32_t)calls->command)
        return ARRAY_PUSH(&calls->recording->arena, calls->command_exits, event);
    return recording_put_event(calls->recording, &event);
}

static enum status open_calls(const struct record_options *options, struct recording *recording)
{
    (void)options;
    TRY(ARENA_NEW(&recording->arena, recording->calls, 1));
    struct calls *calls = recording->calls;
    *calls = (struct calls){recording,
                            sampler_stream(recording->sampler, STREAM_CALL_ENTRIES)->tracepoint,
                            sampler_stream(recording->sampler, STREAM_CALL_EXITS)->tracepoint};
    if (!calls->entry_format || !calls->exit_format ||
        !(calls->arguments = tracepoint_find_field(calls->entry_format, "args")))
        return FAIL(STATUS_INPUT, "the kernel's raw_syscalls tracepoints cannot be read; give "
                                  "--ptrace, or raise ulimit -n");
    return sampler_add_listener(recording->sampler,
                                (struct perf_listener){calls, hear_sample, hear_record});
}

static enum status start(struct trial *trial)
{
    trial->recording->calls->command =
        is_attached(trial->recording) ? 0 : trial->processes.items[0];
    return STATUS_OK;
}

static enum status stop(struct trial *trial)
{
    struct recording *recording = trial->recording;
    struct calls *calls = recording->calls;
    ARRAY_EACH (thread, calls->threads)
        TRY(put_entry(calls, thread));
    ARRAY_EACH (event, calls->command_exits) {
        if (WIFSIGNALED(recording->last_run.wait_status))
            EVENT_SET(event, exit_code, spawn_exit_code(recording->last_run.wait_status));
        TRY(recording_put_event(recording, event));
    }
    calls->command_exits.count = 0;
    return STATUS_OK;
}

static enum status save(const struct record_options *options, struct recording *recording)
{
    const struct calls *calls = recording->calls;
    if (100 * calls->bare_count > BARE_CALLS_WARNING_PERCENT * calls->call_count)
        warning(options->read.diagnostics,
                "%s: %" PRIu64 " of %" PRIu64
                " system calls have no stack, as they came faster than "
                "stacks could be read; lower --stack-bytes, or give --ptrace",
                recording->directory, calls->bare_count, calls->call_count);
    if (calls->foreign_count > 0)
        warning(options->read.diagnostics,
                "%s: the system calls of 32-bit programs are not in the trace",
                recording->directory);
    return STATUS_OK;
}

const struct capture calls_capture = {is_wanted, .open = open_calls, .start = start, .stop = stop,
                                      .save = save};
