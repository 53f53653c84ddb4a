/* What a guest is run with, and the document that tells the host script of it (host/job.d.ts). */
#pragma once

#include "wasm/plan.h"

struct mount {
    struct slice host, guest;
};

struct guest_options {
    text_array arguments;   /* from the program's name on */
    text_array environment; /* "NAME=VALUE" */
    ARRAY(struct mount) mounts;
    struct measures measures;
    bool prints_to_stderr; /* in place of standard output */
    bool counts_waiting;
    const char *listen_host; /* null when nothing is served */
    uint16_t listen_port;
    struct diagnostics *diagnostics;
};

/* The script that Node.js is started with. Its argument is a descriptor of the job. */
extern const char wasm_host_loader[];

/* `module` and `channel` are descriptors that the host inherits. */
enum status job_describe(struct arena *arena, const struct plan *plan,
                         const struct guest_options *options, int module, int channel,
                         struct slice *job);
