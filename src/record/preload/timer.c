/* CPU sampling without perf_event_open: each thread has a timer on its own CPU clock. */
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

#include "base/time.h"
#include "record/preload/python.h"

/* Ignored by default, so a program that resets its handlers loses samples rather than its life. */
#define TICK_SIGNAL SIGURG

static pthread_key_t cleanup_key;
static _Thread_local timer_t thread_timer;
static bool is_sampling;

static void on_tick(int number, siginfo_t *information, void *context)
{
    (void)number;
    if (information->si_code != SI_TIMER)
        return;
    int error = errno;
    uint64_t addresses[LEDGER_DEPTH_MAX];
    uint32_t depth = unwind_with_python(registers_of_context(context), false, addresses);
    struct ledger_stack *stack = ledger_append_stack(addresses, depth);
    if (stack) {
        stack->tick.time_ns = clock_ns(CLOCK_MONOTONIC);
        /* The kernel looks at CPU timers once a tick, and says how many periods it skipped. */
        stack->tick.periods = 1 + (uint64_t)information->si_overrun;
        stack->tick.thread_id = (uint64_t)gettid();
        prctl(PR_GET_NAME, stack->tick.thread_name);
        stack->entry.kind = LEDGER_TICK;
    }
    errno = error;
}

static void start_thread_timer(void)
{
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = TICK_SIGNAL};
    event._sigev_un._tid = gettid();
    if (timer_create(CLOCK_THREAD_CPUTIME_ID, &event, &thread_timer) != 0)
        return;
    pthread_setspecific(cleanup_key, &thread_timer);
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, TICK_SIGNAL);
    pthread_sigmask(SIG_UNBLOCK, &signals, NULL);
    struct timespec period = {(time_t)(ledger->timer_period_ns / NANOSECONDS_PER_SECOND),
                              (long)(ledger->timer_period_ns % NANOSECONDS_PER_SECOND)};
    timer_settime(thread_timer, 0, &(struct itimerspec){period, period}, NULL);
}

static void stop_thread_timer(void *timer)
{
    timer_delete(*(timer_t *)timer);
}

void timer_start(void)
{
    struct sigaction action = {.sa_sigaction = on_tick, .sa_flags = SA_SIGINFO | SA_RESTART};
    if (pthread_key_create(&cleanup_key, stop_thread_timer) != 0 ||
        sigaction(TICK_SIGNAL, &action, NULL) != 0)
        return;
    pthread_atfork(NULL, NULL, start_thread_timer);
    is_sampling = true;
    start_thread_timer();
}

struct thread_start {
    void *(*routine)(void *);
    void *argument;
};

static __attribute__((noinline)) struct thread_start begin_thread(struct thread_start *mapped)
{
    struct thread_start start = *mapped;
    private_memory_free(mapped, sizeof start);
    start_thread_timer();
    return start;
}

/* Ends in a tail call, and so is on no stack. */
static void *run_thread(void *mapped)
{
    struct thread_start start = begin_thread(mapped);
    return start.routine(start.argument);
}

EXPORT int pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                          void *(*routine)(void *), void *argument)
{
    static __typeof__(pthread_create) *_Atomic next;
    if (!next)
        next = (__typeof__(pthread_create) *)dlsym(RTLD_NEXT, "pthread_create");
    struct thread_start *start = is_sampling ? private_memory(sizeof *start) : NULL;
    if (!start)
        return next(thread, attributes, routine, argument);
    *start = (struct thread_start){routine, argument};
    int error = next(thread, attributes, run_thread, start);
    if (error != 0)
        private_memory_free(start, sizeof *start);
    return error;
}
