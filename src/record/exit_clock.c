#include "record/exit_clock.h"

#include <errno.h>
#include <poll.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/status.h"
#include "base/time.h"

static void *await_end(void *context)
{
    struct exit_clock *clock = context;
    int count;
    do
        count = poll(&(struct pollfd){clock->descriptor, POLLIN, 0}, 1, -1);
    while (count < 0 && errno == EINTR);
    clock->end_ns = count == 1 ? clock_ns(CLOCK_MONOTONIC) : UINT64_MAX;
    return NULL;
}

void exit_clock_start(struct exit_clock *clock, pid_t process)
{
    if ((clock->descriptor = (int)syscall(SYS_pidfd_open, process, 0)) < 0)
        return;
    clock->is_running = pthread_create(&clock->thread, NULL, await_end, clock) == 0;
    if (!clock->is_running)
        close(clock->descriptor);
}

uint64_t exit_clock_stop(struct exit_clock *clock)
{
    uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    if (!clock->is_running)
        return now_ns;
    pthread_join(clock->thread, NULL);
    close(clock->descriptor);
    clock->is_running = false;
    return MIN(now_ns, clock->end_ns);
}
