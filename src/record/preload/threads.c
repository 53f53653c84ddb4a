/* Stops the other threads of a process that is exiting. */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/single_threaded.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

#include "base/time.h"
#include "record/preload/ending.h"

enum {
    /* glibc keeps this signal for setuid(), and lets no program block it. */
    STOP_SIGNAL = 33,
    THREADS_MAX = 1 << 17,
    PATIENCE_SECONDS = 10,
    POLL_NS = 100000,
    RED_ZONE_BYTES = 128,
};

/* As the kernel has it, since sigaction() refuses the signal. */
struct kernel_action {
    void (*handler)(int, siginfo_t *, void *);
    unsigned long flags;
    void (*restorer)(void);
    uint64_t mask;
};

static struct stopped_thread *threads;
static _Atomic size_t thread_count;
static _Atomic bool is_released;
static struct kernel_action former_action;

static struct stopped_thread *find_thread(pid_t id)
{
    for (size_t i = thread_count; i-- > 0;)
        if (threads[i].id == id)
            return &threads[i];
    return NULL;
}

static void on_signal(int number, siginfo_t *information, void *context)
{
    struct stopped_thread *thread = find_thread(gettid());
    if (!thread || thread->state != THREAD_SIGNALLED) {
        former_action.handler(number, information, context);
        return;
    }
    if (heap_thread.is_busy || heap_thread.is_resizing || is_released) {
        thread->state = THREAD_RUNNING; /* it will be asked again */
        return;
    }
    int error = errno;
    const mcontext_t *machine = &((const ucontext_t *)context)->uc_mcontext;
    thread->roots = (struct thread_roots){registers_of_context(context).stack - RED_ZONE_BYTES,
                                          (uint64_t)pthread_self(),
                                          thread->id == getpid(),
                                          {(uint64_t)machine, (uint64_t)(machine + 1)}};
    thread->state = THREAD_STOPPED;
    /* Going on at once would let the program see its interrupted call fail. */
    for (bool is_last = false; !is_last;) {
        is_last = is_released;
        sleep_ns(NANOSECONDS_PER_SECOND);
    }
    errno = error;
}

/* A main thread that has ended stays listed, and io_uring's workers are the kernel's. */
static bool runs_no_code(pid_t id)
{
    char path[48], text[128] = "";
    snprintf(path, sizeof path, "/proc/self/task/%d/stat", id);
    int descriptor = own_open(path, O_RDONLY);
    own_read(descriptor, text, sizeof text - 1);
    own_close(descriptor);
    const char *name_end = strrchr(text, ')');
    return name_end && (name_end[2] == 'Z' || strstr(text, " (iou-"));
}

static bool is_listed, has_news;

static void note_thread(int id)
{
    is_listed |= id == gettid();
    if (id == gettid() || find_thread(id))
        return;
    has_news = true;
    if (thread_count < THREADS_MAX) {
        threads[thread_count].id = id;
        thread_count++;
    }
}

/* Returns whether the thread has yet to stop. */
static bool urge(struct stopped_thread *thread)
{
    if (thread->state == THREAD_STOPPED || thread->state == THREAD_GONE)
        return false;
    bool is_asked = thread->state != THREAD_RUNNING;
    if (!is_asked)
        thread->state = THREAD_SIGNALLED;
    if (tgkill(getpid(), thread->id, is_asked ? 0 : STOP_SIGNAL) != 0 ? errno == ESRCH
                                                                      : runs_no_code(thread->id))
        thread->state = THREAD_GONE;
    return true;
}

static bool install_handler(void)
{
    if (syscall(SYS_rt_sigaction, STOP_SIGNAL, NULL, &former_action, sizeof(uint64_t)) != 0 ||
        !(former_action.flags & SA_SIGINFO))
        return false;
    struct kernel_action action = former_action;
    action.handler = on_signal;
    action.mask = UINT64_MAX;
    return syscall(SYS_rt_sigaction, STOP_SIGNAL, &action, NULL, sizeof(uint64_t)) == 0;
}

bool threads_stop(const struct stopped_thread **stopped, size_t *count)
{
    *count = 0;
    if (__libc_single_threaded)
        return true;
    if (!(threads = inherited_memory(THREADS_MAX * sizeof *threads)) || !install_handler())
        return false;
    uint64_t deadline_ns =
        clock_ns(CLOCK_MONOTONIC) + PATIENCE_SECONDS * (uint64_t)NANOSECONDS_PER_SECOND;
    /* A running thread may start another, so the last look comes when all have stopped. */
    for (bool is_waiting = true; is_waiting;) {
        has_news = false;
        if (!each_number_in("/proc/self/task", note_thread) || !is_listed ||
            clock_ns(CLOCK_MONOTONIC) > deadline_ns)
            return false;
        is_waiting = has_news;
        for (size_t i = 0; i < thread_count; i++) {
            is_waiting |= urge(&threads[i]) || !threads[i].was_seen_still;
            threads[i].was_seen_still = threads[i].state >= THREAD_STOPPED;
        }
        if (is_waiting)
            sleep_ns(POLL_NS);
    }
    *stopped = threads;
    *count = thread_count;
    return true;
}

void threads_release(void)
{
    is_released = true;
}
