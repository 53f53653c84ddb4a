/* One run of one program, with all that watches it. */
#pragma once

#include "record/preloading.h"
#include "record/record.h"
#include "record/sampler.h"
#include "record/spawn.h"

/* What the runs share. */
struct capture_tools {
    const struct record_options *options;
    struct arena arena;
    struct relay relay;
    struct child spawner;
    struct preload preload;
    /* Repeated runs must all get the same input: a file from this offset, else nothing. */
    bool is_repeated;
    int64_t input_offset;
};

/* Runs the program to its end, and adds the run to the recording and to its directory. */
enum status capture_run(struct capture_tools *tools, struct recording *recording);
