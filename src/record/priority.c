#include "record/priority.h"

#include <sched.h>
#include <stdint.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    REAL_TIME_PRIORITY = 2,
    SHORTEST_SLICE_NS = 100 * 1000,
};

/* The kernel's struct sched_attr, which glibc declares only from 2.41 on. */
struct scheduling {
    uint32_t size_bytes, policy;
    uint64_t flags;
    int32_t nice;
    uint32_t priority;
    uint64_t runtime_ns, deadline_ns, period_ns;
};

static bool ask_for(struct scheduling wish)
{
    wish.size_bytes = sizeof wish;
    return syscall(SYS_sched_setattr, 0, &wish, 0) == 0;
}

bool priority_become_real_time(void)
{
    return ask_for((struct scheduling){.policy = SCHED_FIFO, .priority = REAL_TIME_PRIORITY});
}

bool priority_shorten_slice(void)
{
    return ask_for((struct scheduling){.policy = SCHED_OTHER,
                                       .nice = getpriority(PRIO_PROCESS, (id_t)gettid()),
                                       .runtime_ns = SHORTEST_SLICE_NS});
}
