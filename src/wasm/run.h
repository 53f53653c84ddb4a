/* Runs a rewritten module under Node.js, with our own standard streams. */
#pragma once

#include "wasm/job.h"

struct guest_outcome {
    int status;            /* as a shell would give it */
    const char *trap;      /* what stopped the guest, or null */
    struct slice snapshot; /* for snapshot_to_run() */
};

/* Fails, naming what is missing, unless the module is a command that WASI alone can run. */
enum status guest_check(const struct wasm_module *module);
/* A trap or a signal is an outcome, not a failure. `outcome->status` is set after a failure too. */
enum status guest_run(struct arena *arena, const struct plan *plan, struct slice rewritten,
                      const struct guest_options *options, struct guest_outcome *outcome);
