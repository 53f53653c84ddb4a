/* Looks at a running program through /proc, to learn whether it is one busy thread. A thread that
 * waits for a processor counts as running, so a loaded machine gives the same answer as an idle
 * one. Nothing here allocates. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

enum {
    WRITTEN_FILES_MAX = 16
};

/* A zeroed value has seen nothing. */
struct conduct {
    uint64_t look_count, last_look_ns;
    uint64_t seen_ns;     /* from the first look to the last */
    uint64_t asleep_ns;   /* with no thread running */
    uint64_t parallel_ns; /* with several running */
    bool has_threads;
    /* Hashes of the paths of files that it had open for writing, other than its output. */
    uint64_t written_files[WRITTEN_FILES_MAX];
    uint32_t written_file_count;
};

/* Takes one look at a process and its descendants. */
void observe(pid_t process, struct conduct *conduct);
/* Waits until a process that was just forked has gone to sleep, or gone, for a second at most. */
void await_sleep(pid_t process);
bool write_same_file(const struct conduct *a, const struct conduct *b);

/* Of a process's first thread; zero where the kernel keeps no account. */
struct schedule {
    uint64_t running_ns;
    uint64_t delay_ns; /* ready to run, and waiting for a processor */
};

struct schedule observe_schedule(pid_t process);
