/* From the host's copy of the calling-context tree (host/snapshot.js) to a profile. */
#pragma once

#include "model/run.h"
#include "wasm/plan.h"

enum guest_profile {
    GUEST_PROFILE_CPU,
    GUEST_PROFILE_ALLOCATIONS,
    GUEST_PROFILE_HEAP, /* the same, but it shows what is in use first, when that is known */
};

/* Adds the profile to `run` as a source. `*is_folded` says whether some recursion was folded. */
enum status snapshot_to_run(const struct plan *plan, struct slice snapshot, enum guest_profile kind,
                            struct run *run, bool *is_folded);
