#include "record/runtime/onlooker.h"

#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "record/priority.h"
#include "record/proc.h"

enum {
    /* From a sample to the onlooker's start, when the kernel goes straight from one to the other,
     * takes up to a few times as long as the quickest quarter do on this machine. */
    HANDOVER_SPREAD = 3,
    HANDOVER_STEP_NS = 250,
    HANDOVER_NS_MIN = 30 * 1000,
    HANDOVER_NS_MAX = 150 * 1000,
    /* The kernel may first finish what it was doing, and put a call's result on the stack. */
    KERNEL_WORK_NS_MAX = 1000 * 1000,
    CALL_RESULT_BYTES_MAX = 256,
    WAITING_SAMPLES_MAX = 16,
};

struct onlooker {
    struct runtimes *runtimes;
    const struct perf_event_attr *attr;
    const struct rings *rings;
    struct tap tap;
    struct snapshot_tools *tools;
    uint64_t quick_ns;
    uint64_t other_heads; /* their sum, before the sample in hand */
    pid_t latest_thread;
    int stat_descriptor; /* of that thread */
    pthread_t thread;
    _Atomic bool is_stopping;
    enum status status;
    char failure[MESSAGE_BYTES];
    struct record_buffer spare;
};

/* A sample whose thread has not come back to this CPU since. */
struct waiting_sample {
    uint64_t position; /* in the ring */
    uint32_t tid;
    uint64_t left_ns; /* when the thread lost the CPU; 0 until then */
};

struct waiting_samples {
    struct waiting_sample items[WAITING_SAMPLES_MAX];
    uint32_t count;
};

static void take_record(const struct perf_event_attr *attr, struct slice record, uint64_t position,
                        struct waiting_samples *waiting)
{
    struct perf_event_header header = record_header(record);
    struct perf_sample sample;
    if (header.type == PERF_RECORD_SWITCH)
        sample = record_parse_trailer(attr, record);
    else if (header.type != PERF_RECORD_SAMPLE || !record_parse_sample(attr, record, &sample))
        return;
    uint32_t at = 0;
    while (at < waiting->count && waiting->items[at].tid != sample.tid)
        at++;
    if (header.type == PERF_RECORD_SAMPLE && at < WAITING_SAMPLES_MAX) {
        waiting->items[at] = (struct waiting_sample){position, sample.tid};
        waiting->count = MAX(waiting->count, at + 1);
    } else if (at < waiting->count && (header.misc & PERF_RECORD_MISC_SWITCH_OUT)) {
        waiting->items[at].left_ns = sample.time_ns;
    } else if (at < waiting->count) {
        waiting->items[at] = waiting->items[--waiting->count];
    }
}

static uint64_t sum_other_heads(const struct onlooker *onlooker)
{
    uint64_t sum = 0;
    ARRAY_EACH (ring, onlooker->rings->rings)
        if (ring->kind == RING_CPU && ring->cpu != onlooker->tap.cpu)
            sum += __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
    return sum;
}

/* Whether the thread still waits for this CPU. An idle one may have taken it over, and would have
 * left a record of that. */
static bool has_stayed(struct onlooker *onlooker, const struct sampled_thread *thread)
{
    char text[1024];
    if (sum_other_heads(onlooker) == onlooker->other_heads)
        return true;
    if (onlooker->latest_thread != thread->tid) {
        if (onlooker->stat_descriptor >= 0)
            close(onlooker->stat_descriptor);
        snprintf(text, sizeof text, "/proc/%d/task/%d/stat", thread->pid, thread->tid);
        onlooker->stat_descriptor = open(text, O_RDONLY | O_CLOEXEC);
    }
    ssize_t length = pread(onlooker->stat_descriptor, text, sizeof text, 0);
    onlooker->latest_thread = length > 0 ? thread->tid : 0;
    struct process_state state;
    return length > 0 && proc_parse_state((struct slice){text, (size_t)length}, &state) &&
           state.processor == (int)onlooker->tap.cpu;
}

/* Moves `quick_ns` toward the delay that a quarter of the handovers stay below. */
static bool is_prompt_handover(struct onlooker *onlooker, uint64_t delay_ns)
{
    if (delay_ns > onlooker->quick_ns)
        onlooker->quick_ns =
            MIN(onlooker->quick_ns + HANDOVER_STEP_NS, HANDOVER_NS_MAX / HANDOVER_SPREAD);
    else if (onlooker->quick_ns > HANDOVER_NS_MIN / HANDOVER_SPREAD)
        onlooker->quick_ns -= 3UL * HANDOVER_STEP_NS;
    return delay_ns <= HANDOVER_SPREAD * onlooker->quick_ns;
}

/* Yields null unless the thread stood at its sample while it was read. */
static enum status read_thread(struct onlooker *onlooker, const struct sampled_thread *thread,
                               uint64_t left_ns, const void **snapshot)
{
    uint64_t delay_ns = left_ns - thread->time_ns;
    bool is_prompt = is_prompt_handover(onlooker, delay_ns);
    const struct instance *instance = runtimes_find_snapshotter(onlooker->runtimes, thread->pid);
    if (!instance || !(is_prompt || (thread->is_in_kernel && delay_ns <= KERNEL_WORK_NS_MAX)))
        return STATUS_OK;
    TRY(instance->runtime->snapshot(instance, onlooker->tools, thread, snapshot));
    if (remote_changed_bytes(thread->tid, thread->stack_pointer, thread->stack) >
            (thread->is_in_kernel && is_prompt ? CALL_RESULT_BYTES_MAX : 0) ||
        !has_stayed(onlooker, thread))
        *snapshot = NULL;
    return STATUS_OK;
}

static uint64_t ring_head(const struct onlooker *onlooker)
{
    return __atomic_load_n(&onlooker->tap.control->data_head, __ATOMIC_ACQUIRE);
}

static enum status look(struct onlooker *onlooker)
{
    struct waiting_samples waiting = {0};
    for (struct slice record; (record = tap_next(&onlooker->tap, &onlooker->spare)).length > 0;)
        take_record(onlooker->attr, record, onlooker->tap.position - record.length, &waiting);
    for (uint32_t i = 0; i < waiting.count; i++) {
        struct tap again = onlooker->tap;
        struct sampled_thread thread;
        const void *snapshot = NULL;
        again.position = waiting.items[i].position;
        struct slice record = tap_next(&again, &onlooker->spare);
        if (record.length > 0 && waiting.items[i].left_ns != 0 &&
            tap_parse_sample(onlooker->attr, record, &thread))
            TRY(read_thread(onlooker, &thread, waiting.items[i].left_ns, &snapshot));
        /* A thread that had this CPU in the meantime has left a record of that. */
        if (snapshot && ring_head(onlooker) == onlooker->tap.position)
            TRY(runtimes_keep_snapshot(onlooker->runtimes, &thread, snapshot));
    }
    onlooker->other_heads = sum_other_heads(onlooker);
    return STATUS_OK;
}

static void *look_on(void *context)
{
    struct onlooker *onlooker = context;
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGIO);
    /* A real-time thread always takes the CPU as it wakes. Without that right, one with a short
     * slice does on Linux 6.12 and later; before 6.6, any thread that has slept does. */
    if (!priority_become_real_time())
        priority_shorten_slice();
    struct f_owner_ex owner = {F_OWNER_TID, gettid()};
    ARRAY_EACH (event, onlooker->rings->events) {
        if (event->cpu == onlooker->tap.cpu && event->stream == STREAM_HANDOVERS)
            ioctl(event->descriptor, PERF_EVENT_IOC_ENABLE, 0);
        if (event->cpu == onlooker->tap.cpu && event->stream == STREAM_CPU &&
            fcntl(event->descriptor, F_SETOWN_EX, &owner) == 0)
            fcntl(event->descriptor, F_SETFL, O_ASYNC);
    }
    while (!onlooker->is_stopping && onlooker->status == STATUS_OK)
        if (sigwaitinfo(&signals, NULL) == SIGIO)
            onlooker->status = look(onlooker);
    if (onlooker->stat_descriptor >= 0)
        close(onlooker->stat_descriptor);
    snprintf(onlooker->failure, sizeof onlooker->failure, "%s", failure_message());
    return NULL;
}

static bool start_thread(struct onlooker *onlooker)
{
    pthread_attr_t attributes;
    sigset_t signals, usual;
    cpu_set_t cpus;
    CPU_ZERO(&cpus);
    CPU_SET((size_t)onlooker->tap.cpu, &cpus);
    /* The thread inherits this mask. A sanitizer would override one given as an attribute. */
    sigfillset(&signals);
    pthread_sigmask(SIG_SETMASK, &signals, &usual);
    pthread_attr_init(&attributes);
    bool is_started = pthread_attr_setaffinity_np(&attributes, sizeof cpus, &cpus) == 0 &&
                      pthread_create(&onlooker->thread, &attributes, look_on, onlooker) == 0;
    pthread_attr_destroy(&attributes);
    pthread_sigmask(SIG_SETMASK, &usual, NULL);
    return is_started;
}

enum status onlookers_start(struct onlookers *onlookers, struct runtimes *runtimes,
                            const struct rings *rings)
{
    onlookers->rings = rings;
    TRY(ARRAY_RESERVE(&onlookers->arena, onlookers->threads, rings->rings.count));
    ARRAY_EACH (ring, rings->rings) {
        struct onlooker *onlooker;
        if (ring->kind != RING_CPU)
            continue;
        TRY(ARENA_NEW(&onlookers->arena, onlooker, 1));
        onlooker->runtimes = runtimes;
        onlooker->rings = rings;
        onlooker->attr = &rings->streams[STREAM_CPU].attr;
        onlooker->quick_ns = HANDOVER_NS_MAX / HANDOVER_SPREAD;
        onlooker->stat_descriptor = -1;
        onlooker->tap = (struct tap){ring->cpu, ring->control};
        onlooker->tap.position = ring_head(onlooker);
        TRY(runtimes_tools(runtimes, ring->cpu, &onlooker->tools));
        if (start_thread(onlooker))
            onlookers->threads.items[onlookers->threads.count++] = onlooker;
    }
    return STATUS_OK;
}

enum status onlookers_stop(struct onlookers *onlookers)
{
    enum status status = STATUS_OK;
    ARRAY_EACH (each, onlookers->threads) {
        (*each)->is_stopping = true;
        pthread_kill((*each)->thread, SIGIO);
        pthread_join((*each)->thread, NULL);
        if (status == STATUS_OK && (*each)->status != STATUS_OK)
            status = FAIL((*each)->status, "%s", (*each)->failure);
    }
    arena_deinit(&onlookers->arena);
    *onlookers = (struct onlookers){0};
    return status;
}
