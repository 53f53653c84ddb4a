/* A target is what a trial watches: a command that profctl starts, or processes that it attaches
 * to.
 *
 *     check, then for each run { hold, release or cancel, is_over..., finish } */
#pragma once

#include "record/trial.h"

struct target {
    /* Refuses what cannot be run or reached, before any file is touched. */
    enum status (*check)(const struct record_options *options, struct recording *recording);
    /* Sets `trial->processes`. A command waits before its exec, so that nothing of it is missed. */
    enum status (*hold)(struct trial *trial);
    void (*release)(struct trial *trial);
    void (*cancel)(struct trial *trial);
    /* Takes the signals and the exits of one turn. */
    bool (*is_over)(struct trial *trial);
    /* Completes the recording's `last_run`, and adds to its `cpu_use`. */
    enum status (*finish)(struct trial *trial);
};

extern const struct target command_target, attach_target;

static inline const struct target *target_of(const struct recording *recording)
{
    return is_attached(recording) ? &attach_target : &command_target;
}
