#include "record/timesheet.h"

#include "read/perf/records.h"
#include "read/perf/tasks.h"
#include "record/streams.h"

enum {
    /* Waits are alike within a factor of four: under 16 us, under 64 us, and so on to 268 ms. */
    SHORTEST_CLASS_BITS = 14,
    WAIT_CLASS_COUNT = 8,
    /* Running that goes on for this many periods without a sample is no part of the next one. */
    UNSAMPLED_PERIODS = 4,
    UNSAMPLED_PERIODS_WITH_KERNEL = 50,
    LAST_PERIODS = 2,
};

enum activity {
    ON_CPU,
    READY,
    WAITING,
};

/* Time that has no stack yet. `last` is the latest span that took such time, plus one. */
struct balance {
    uint64_t since_ns, length_ns;
    uint32_t last;
};

struct timed_thread {
    struct thread *task;
    uint32_t process_id;
    enum activity activity;
    uint64_t since_ns;
    struct balance running; /* on a CPU */
    uint64_t ready_ns;
    struct balance unseen[WAIT_CLASS_COUNT];
    uint32_t wait_stack;
    int32_t wait_call; /* SPAN_UNSEEN until the present wait has been looked at */
};

static enum status add_span(struct timesheet *sheet, struct timed_thread *thread,
                            struct wall_span span)
{
    TRY(tasks_labels(sheet->tasks, thread->task, &span.labels));
    return ARRAY_PUSH(sheet->arena, sheet->spans, span);
}

static void owe(struct balance *balance, uint64_t since_ns, uint64_t length_ns)
{
    balance->since_ns = balance->length_ns == 0 ? since_ns : balance->since_ns;
    balance->length_ns += length_ns;
}

/* Gives `stack` that much of the thread's time on a CPU, and as large a part of its time in line.
 */
static enum status settle_running(struct timesheet *sheet, struct timed_thread *thread,
                                  uint64_t on_cpu_ns, uint32_t stack)
{
    struct balance *running = &thread->running;
    uint64_t ready_ns =
        on_cpu_ns == running->length_ns
            ? thread->ready_ns
            : (uint64_t)((double)thread->ready_ns * (double)on_cpu_ns / (double)running->length_ns);
    uint64_t length_ns = on_cpu_ns + ready_ns;
    running->length_ns -= on_cpu_ns;
    thread->ready_ns -= ready_ns;
    if (length_ns == 0)
        return STATUS_OK;
    /* It ends where the time that is still owed would begin. */
    uint64_t end_ns = thread->since_ns - running->length_ns - thread->ready_ns;
    running->last = stack != 0 ? sheet->spans.count + 1 : running->last;
    return add_span(sheet, thread,
                    (struct wall_span){end_ns - length_ns, length_ns, stack, .call = SPAN_RUNNING});
}

static enum status settle_wait(struct timesheet *sheet, struct timed_thread *thread,
                               uint64_t length_ns)
{
    struct wall_span span = {thread->since_ns, length_ns, thread->wait_stack,
                             .call = thread->wait_call};
    unsigned class = 0;
    while (class < WAIT_CLASS_COUNT && length_ns >> (SHORTEST_CLASS_BITS + 2 * class) != 0)
        class ++;
    thread->wait_stack = 0;
    thread->wait_call = SPAN_UNSEEN;
    if (class == WAIT_CLASS_COUNT)
        return add_span(sheet, thread, span);
    struct balance *unseen = &thread->unseen[class];
    owe(unseen, span.time_ns, length_ns);
    if (span.call == SPAN_UNSEEN)
        return STATUS_OK;
    span.time_ns -= unseen->length_ns - length_ns;
    span.length_ns = unseen->length_ns;
    *unseen = (struct balance){.last = sheet->spans.count + 1};
    return add_span(sheet, thread, span);
}

/* Books the time since the thread's last change. */
static enum status change(struct timesheet *sheet, struct timed_thread *thread,
                          enum activity activity, uint64_t time_ns)
{
    uint64_t length_ns = time_ns - MIN(time_ns, thread->since_ns);
    if (thread->activity == WAITING)
        TRY(settle_wait(sheet, thread, length_ns));
    else
        *(thread->activity == READY ? &thread->ready_ns : &thread->running.length_ns) += length_ns;
    thread->activity = activity;
    thread->since_ns += length_ns;
    uint64_t periods = sheet->sees_kernel ? UNSAMPLED_PERIODS_WITH_KERNEL : UNSAMPLED_PERIODS;
    return thread->running.length_ns > periods * sheet->period_ns
               ? settle_running(sheet, thread, thread->running.length_ns - sheet->period_ns, 0)
               : STATUS_OK;
}

/* The last seen wait of that class, or of one beside it, plus one. */
static uint32_t like_wait(const struct timed_thread *thread, unsigned class)
{
    const struct balance *unseen = thread->unseen;
    return unseen[class].last                                       ? unseen[class].last
           : class + 1 < WAIT_CLASS_COUNT && unseen[class + 1].last ? unseen[class + 1].last
           : class > 0                                              ? unseen[class - 1].last
                                                                    : 0;
}

static enum status end_thread(struct timesheet *sheet, uint32_t position, uint64_t time_ns)
{
    struct timed_thread *thread = &sheet->threads.items[position];
    TRY(change(sheet, thread, ON_CPU, time_ns));
    if (thread->running.last != 0 && thread->running.length_ns <= LAST_PERIODS * sheet->period_ns)
        sheet->spans.items[thread->running.last - 1].length_ns +=
            thread->running.length_ns + thread->ready_ns;
    else
        TRY(settle_running(sheet, thread, thread->running.length_ns, 0));
    for (unsigned class = 0; class < WAIT_CLASS_COUNT; class ++) {
        const struct balance *unseen = &thread->unseen[class];
        uint32_t like = like_wait(thread, class);
        if (like != 0)
            sheet->spans.items[like - 1].length_ns += unseen->length_ns;
        else if (unseen->length_ns > 0)
            TRY(add_span(
                sheet, thread,
                (struct wall_span){unseen->since_ns, unseen->length_ns, .call = SPAN_UNSEEN}));
    }
    map_remove(&sheet->position_by_thread, thread->task->tid, &(uint64_t){0});
    if (position == --sheet->threads.count)
        return STATUS_OK;
    *thread = sheet->threads.items[sheet->threads.count];
    return map_put(sheet->arena, &sheet->position_by_thread, thread->task->tid, position);
}

static struct timed_thread *find_thread(const struct timesheet *sheet, uint32_t id)
{
    uint64_t position;
    return map_get(&sheet->position_by_thread, id, &position) ? &sheet->threads.items[position]
                                                              : NULL;
}

enum status timesheet_add_thread(struct timesheet *sheet, uint32_t process_id, uint32_t thread_id,
                                 bool is_running, uint64_t time_ns)
{
    struct timed_thread thread = {.process_id = process_id,
                                  .activity = is_running ? READY : WAITING,
                                  .since_ns = time_ns,
                                  .wait_call = SPAN_UNSEEN};
    if (find_thread(sheet, thread_id))
        return STATUS_OK;
    TRY(tasks_thread(sheet->tasks, process_id, thread_id, &thread.task));
    TRY(map_put(sheet->arena, &sheet->position_by_thread, thread_id, sheet->threads.count));
    return ARRAY_PUSH(sheet->arena, sheet->threads, thread);
}

static enum status hear_sample(void *context, const struct heard_sample *heard)
{
    struct timesheet *sheet = context;
    const struct perf_sample *sample = heard->sample;
    struct timed_thread *thread = find_thread(sheet, sample->tid);
    /* The stack is the wait's only if the thread had blocked before /proc was read, and still is.
     */
    if (thread && heard->event == STREAM_WAITS && thread->activity == WAITING &&
        thread->since_ns <= sample->address) {
        int32_t call = MAX((int32_t)sample->cpu, SPAN_NO_CALL);
        thread->wait_stack = heard->stack;
        thread->wait_call = call >= 0 && sample->registers_abi == PERF_SAMPLE_REGS_ABI_32
                                ? SPAN_FOREIGN_CALL
                                : call;
    }
    if (!thread || heard->event != STREAM_CPU)
        return STATUS_OK;
    TRY(change(sheet, thread, ON_CPU, sample->time_ns));
    uint64_t owed_ns = thread->running.length_ns;
    return settle_running(
        sheet, thread, sheet->sees_kernel ? owed_ns : MIN(owed_ns, sheet->period_ns), heard->stack);
}

/* A thread that calls exec takes over its leader's id, and no record ends its own. */
static enum status end_siblings(struct timesheet *sheet, const struct perf_sample *trailer)
{
    for (uint32_t i = sheet->threads.count; i-- > 0;) {
        const struct timed_thread *thread = &sheet->threads.items[i];
        if (thread->process_id == trailer->pid && thread->task->tid != trailer->pid)
            TRY(end_thread(sheet, i, trailer->time_ns));
    }
    return STATUS_OK;
}

static enum status hear_record(void *context, struct slice record,
                               const struct perf_sample *trailer)
{
    struct timesheet *sheet = context;
    struct perf_event_header header = record_header(record);
    struct task_change task = record_task_change(record);
    bool is_exec = header.type == PERF_RECORD_COMM && header.misc & PERF_RECORD_MISC_COMM_EXEC;
    if (header.type == PERF_RECORD_FORK)
        return timesheet_add_thread(sheet, task.pid, task.tid, true, trailer->time_ns);
    if (header.type == PERF_RECORD_EXIT) {
        const struct timed_thread *thread = find_thread(sheet, task.tid);
        return thread
                   ? end_thread(sheet, (uint32_t)(thread - sheet->threads.items), trailer->time_ns)
                   : STATUS_OK;
    }
    if (is_exec) {
        TRY(end_siblings(sheet, trailer));
        TRY(timesheet_add_thread(sheet, trailer->pid, trailer->tid, true, trailer->time_ns));
    }
    struct timed_thread *thread = find_thread(sheet, trailer->tid);
    if (!thread || (header.type != PERF_RECORD_SWITCH && !is_exec))
        return STATUS_OK;
    return change(sheet, thread,
                  is_exec || !(header.misc & PERF_RECORD_MISC_SWITCH_OUT) ? ON_CPU
                  : header.misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT     ? READY
                                                                          : WAITING,
                  trailer->time_ns);
}

struct perf_listener timesheet_listener(struct timesheet *sheet)
{
    return (struct perf_listener){sheet, hear_sample, hear_record};
}

enum status timesheet_close(struct timesheet *sheet, uint64_t time_ns)
{
    while (sheet->threads.count > 0)
        TRY(end_thread(sheet, sheet->threads.count - 1, time_ns));
    return STATUS_OK;
}
