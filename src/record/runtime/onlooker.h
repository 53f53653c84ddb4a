/* Takes snapshots of frames that are not on the copied stack, before they can change.
 *
 * Each CPU has a thread that is pinned to it, and that the kernel signals at each sample there. It
 * takes the CPU from the sampled thread, which so stands still where it was sampled, with no signal
 * and no ptrace. The scheduler may let that thread run on instead. So a snapshot is kept only when
 * the kernel's switch records show that the thread lost the CPU at once and did not get it back,
 * and its stack still equals the copy. */
#pragma once

#include "record/runtime/runtimes.h"
#include "record/runtime/tap.h"

/* A zeroed value has none. */
struct onlookers {
    struct arena arena;
    const struct rings *rings; /* null until they start */
    ARRAY(struct onlooker *) threads;
};

/* A CPU that profctl may not use gets none. */
enum status onlookers_start(struct onlookers *onlookers, struct runtimes *runtimes,
                            const struct rings *rings);
/* Yields the first failure of any. */
enum status onlookers_stop(struct onlookers *onlookers);
