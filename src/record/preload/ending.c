#include "record/preload/ending.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/time.h"
#include "record/preload/account.h"

#define CXX_RELEASE_NAME "_ZN9__gnu_cxx9__freeresEv"

enum {
    /* Freeing takes far less, unless it needs a lock that a stopped thread holds. */
    RELEASE_PATIENCE_SECONDS = 5,
    POLL_NS = 1000000,
    EXIT_CODE_BYTES = 64, /* libc's exit is one call of the function that does its work */
#ifdef __x86_64__
    /* What a function saves of its caller's registers, at the top of its frame. */
    SAVED_REGISTERS_BYTES = 5 * 8,
#else
    SAVED_REGISTERS_BYTES = 0, /* they lie above the frame pointer */
#endif
};

/* What glibc and libstdc++ offer to memory checkers. */
void release_c_buffers(void) __asm__("__libc_freeres");
void release_cxx_buffers(void) __asm__(CXX_RELEASE_NAME) __attribute__((weak));

bool is_ending_copy;
static void (*next_exit)(int);

static void leave_copy(int signal_number)
{
    syscall(SYS_exit_group, signal_number);
}

/* The copy must not run the program's handlers, dump core, or touch the program's files. */
static bool isolate_copy(void)
{
    static const int fatal[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP, SIGSYS, SIGALRM};
    sigset_t signals;
    sigemptyset(&signals);
    for (size_t i = 0; i < COUNT_OF(fatal); i++) {
        sigaction(fatal[i], &(struct sigaction){.sa_handler = leave_copy}, NULL);
        sigaddset(&signals, fatal[i]);
    }
    sigprocmask(SIG_UNBLOCK, &signals, NULL);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    is_ending_copy = true;
    return close_range(0, ~0U, 0) == 0 || each_number_in("/proc/self/fd", own_close);
}

/* A C program's plug-in may have brought the C++ library in, out of the search order. */
static void release_buffers(void)
{
    void (*release_cxx)(void) = release_cxx_buffers;
    for (const struct link_map *map = _r_debug.r_map; map && !release_cxx; map = map->l_next) {
        void *library = strstr(map->l_name, "/libstdc++.so")
                            ? dlopen(map->l_name, RTLD_LAZY | RTLD_NOLOAD)
                            : NULL;
        release_cxx = library ? (void (*)(void))dlsym(library, CXX_RELEASE_NAME) : NULL;
    }
    if (release_cxx)
        release_cxx();
    release_c_buffers();
}

static void examine(struct ledger_heap *totals, uint64_t stack)
{
    const struct stopped_thread *threads = NULL;
    size_t thread_count;
    struct thread_roots own = {stack, (uint64_t)pthread_self(), gettid() == getpid()};
    bool can_search = heap_knows_every_block();
    totals->ending = LEDGER_THREADS_RUNNING;
    if (!threads_stop(&threads, &thread_count))
        return;
    totals->ending = LEDGER_NOT_SEARCHED;
    heap_stop();
    /* No handler runs for this fork, and no signal tells of its end. */
    long copy = syscall(SYS_clone, (long)CLONE_UNTRACED, 0L, 0L, 0L, 0L);
    if (copy != 0) {
        while (copy > 0 && syscall(SYS_wait4, copy, NULL, __WALL, NULL) < 0 && errno == EINTR)
            ;
        return;
    }
    if (isolate_copy()) {
        if (can_search && find_lost_blocks(&own, threads, thread_count))
            totals->ending = LEDGER_SEARCHED;
        alarm(RELEASE_PATIENCE_SECONDS);
        release_buffers();
        totals->has_released_buffers = true;
    }
    leave_copy(0);
}

/* The calling thread's pointers are all at `stack` or above. */
static void end_process(uint64_t stack)
{
    struct ledger_heap *totals = account_if_open();
    if (!totals || !heap_is_of_this_process())
        return;
    if (heap_thread.is_busy || heap_thread.is_resizing) {
        totals->ending = LEDGER_NOT_SEARCHED; /* a signal handler interrupted the library */
        return;
    }
    /* Of two threads that exit at once, the second waits here to be stopped. */
    if (atomic_exchange(&totals->end_ns, clock_ns(CLOCK_MONOTONIC)) != 0) {
        while (heap_is_of_this_process())
            sleep_ns(POLL_NS);
        return;
    }
    sigset_t all, former;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &former);
    heap_thread.is_busy = true;
    if (totals->live_bytes > 0)
        examine(totals, stack);
    else
        totals->ending = LEDGER_SEARCHED;
    heap_stop();
    threads_release();
    pthread_sigmask(SIG_SETMASK, &former, NULL);
}

/* Below what libc's exit saved of its caller's registers, the stack holds only leftovers of calls
 * that have returned, and those would keep lost blocks reachable. */
static uint64_t find_stack_in_use(void *frame)
{
#ifdef __x86_64__
    struct registers at = caller_of(frame);
    if (unwind_one_frame(&at) && at.pc - (uint64_t)exit < EXIT_CODE_BYTES)
        return at.stack - 2 * sizeof(void *) - SAVED_REGISTERS_BYTES;
#endif
    return (uint64_t)frame - SAVED_REGISTERS_BYTES;
}

static void on_program_exit(int status, void *unused)
{
    (void)status, (void)unused;
    __builtin_unwind_init();
    end_process(find_stack_in_use(__builtin_frame_address(0)));
    __asm__ volatile("" ::: "memory"); /* no tail call, which would give this frame up */
}

EXPORT void _exit(int status)
{
    __builtin_unwind_init();
    end_process((uint64_t)__builtin_frame_address(0) - SAVED_REGISTERS_BYTES);
    if (next_exit)
        next_exit(status);
    for (;;)
        syscall(SYS_exit_group, status);
}

EXPORT void _Exit(int status)
{
    _exit(status);
}

static void on_quick_exit(void)
{
    on_program_exit(0, NULL);
}

/* The loader's handler, which runs the destructors, is registered later and so runs earlier. */
void ending_start(void)
{
    next_exit = (void (*)(int))dlsym(RTLD_NEXT, "_exit");
    if (!heap_is_of_this_process())
        return;
    on_exit(on_program_exit, NULL);
    at_quick_exit(on_quick_exit);
}

void ending_by_exec(bool is_under_way)
{
    struct ledger_heap *totals = account_if_open();
    if (!totals || !heap_is_of_this_process())
        return;
    totals->ending = is_under_way ? LEDGER_REPLACED : LEDGER_NO_EXIT;
    totals->end_ns = is_under_way ? clock_ns(CLOCK_MONOTONIC) : 0;
}
