/* A trial is one run of one target, with all the captures that watch it. Its arena owns what lasts
 * no longer than that. */
#pragma once

#include "record/family.h"
#include "record/preloading.h"
#include "record/record.h"
#include "record/spawn.h"

enum {
    TRIAL_TURN_MS = 50
};

/* What the trials share. */
struct trial_tools {
    const struct record_options *options;
    struct arena arena;
    struct relay relay;
    struct family family;
    struct preload preload;
    bool has_survivors; /* some trial left a process running */
    /* Repeated runs must all get the same input: a file from this offset, else nothing. */
    bool is_repeated;
    int64_t input_offset;
};

/* What one of several runs printed, and wrote into its folder. */
struct run_results {
    const char *folder;
    struct benchmarks printed, written;
    struct witness witness;
    const char *damage; /* of the first file that has some, or null */
};

struct trial {
    struct trial_tools *tools;
    const struct record_options *options;
    struct recording *recording;
    bool is_warmup;
    struct arena arena;

    struct spawn_plan plan;    /* for a command */
    pid_array processes;       /* the command's one, or those that are attached */
    uint64_t start_ns, end_ns; /* on the monotonic clock */
    /* A new turn starts as soon as one of these is readable; -1 for none. */
    int sampler_descriptor, target_descriptor;
    bool is_busy; /* it starts at once */
    void *target_state;

    /* The captures' own. */
    struct shared_ledger ledger;
    struct tracer *tracer; /* null unless ptrace follows the command */
    struct console *console;
    struct run_results results;
    uint64_t queued_ns; /* that the command's first thread spent waiting for a CPU */
};

/* Runs the target to its end. Unless it is a warm-up that went well, adds the run to the recording
 * and to its directory. The failure of a capture is kept in the recording. */
enum status trial_run(struct trial_tools *tools, struct recording *recording, bool is_warmup);
/* Has the command load profctl's library, once however often it is called. */
enum status trial_preload(struct trial *trial);
/* After the run: fails when the library's numbers would be wrong. `*is_counted` is false, with a
 * warning, when a signal came before the library did. */
enum status trial_check_ledger(struct trial *trial, bool *is_counted);
