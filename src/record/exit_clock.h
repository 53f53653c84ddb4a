/* Notes the moment that a process ends. The main thread may be busy unwinding then, and what it
 * takes to notice is no part of the program's time. */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* A zeroed value is stopped. It must not move while it runs. */
struct exit_clock {
    pthread_t thread;
    int descriptor;
    bool is_running;
    uint64_t end_ns;
};

/* Where no thread or descriptor can be had, it stays stopped. */
void exit_clock_start(struct exit_clock *clock, pid_t process);
/* Once the process has ended: when that was on the monotonic clock, and at the latest now. */
uint64_t exit_clock_stop(struct exit_clock *clock);
