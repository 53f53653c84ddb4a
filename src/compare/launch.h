/* Runs one program, or two at once, to the end, and measures each. A launcher also catches the
 * signals that would end profctl, from launcher_open() to launcher_close(): they stop the programs,
 * and come back as STATUS_CLOSED, so that every caller cleans up on its way out. */
#pragma once

#include "compare/observe.h"
#include "read/record.h"
#include "record/spawn.h"

struct launcher {
    struct relay relay;
    struct child spawner; /* its id is 0 while there is none */
    struct sigaction earlier_actions[COUNT_OF(stop_signals)];
};

enum status launcher_open(struct launcher *launcher);
void launcher_close(struct launcher *launcher);
/* Makes a small process that forks the launches with `is_measured`, whose words must exist by now.
 */
enum status launcher_renew_spawner(struct launcher *launcher);
/* Around code that has a relay of its own. */
void launcher_pause(struct launcher *launcher);
enum status launcher_resume(struct launcher *launcher);
/* The signal that asked to stop, or 0. */
int launcher_stop_signal(const struct launcher *launcher);

struct launch {
    const char *path;
    text_array arguments;
    const char *working_directory; /* absolute, or null for ours */
    const char *output_paths[2];   /* standard output and error, which may be one file */
    const char *results_directory; /* its $PROFCTL_RUN_DIR, empty for each run; or null */
    bool is_measured;              /* it shares our input, if that is a file */
    bool is_younger_than_spawner;  /* so a measured launch is forked here after all */
    bool counts_instructions;      /* with a hardware counter */
    struct conduct *conduct;       /* to be filled by looking at it as it runs; or null */

    int wait_status;
    uint64_t exceeded_limit_ns; /* the limit at which it was killed, or 0 */
    uint64_t metrics[PROCESS_METRIC_COUNT];
    uint64_t instructions;
    uint64_t wait_count; /* how often it gave up the processor of its own accord */
    /* For a program that ran as one thread: how long that waited for a processor. Else -1. */
    int64_t delay_ns;
};

/* Runs `count` launches, 1 or 2. Two start at the same moment, on one processor. They are killed
 * after `limit_ns`, unless that is 0. A program that fails is no failure here. */
enum status launch_all(struct launcher *launcher, struct launch *const *launches, size_t count,
                       uint64_t limit_ns);
/* STATUS_INPUT, unless it exited with 0: "`what` exited with status 2", and its last output. */
enum status launch_require_success(const struct launch *launch, const char *what);

/* Whether this machine lets us count a program's instructions. */
bool has_instruction_counter(void);
