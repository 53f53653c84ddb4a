/* From operands to a run. This is the one place that decides what a directory stands for: which
 * files are read, in what order, and which of them count. The result owns the run and the open
 * files. */
#pragma once

#include "formats/artifact.h"

/* A zeroed value is empty. */
struct loaded {
    struct run run;
    ARRAY(struct artifact *) artifacts; /* in the order read */
};

/* Reads files, and directories as the artifacts in them. Needs loaded_deinit() always. */
enum status load_inputs(struct loaded *loaded, const struct read_options *options,
                        const char *const *paths, size_t count);
void loaded_deinit(struct loaded *loaded);
/* Declares an empty value that is freed when it goes out of scope. */
#define SCRATCH_LOADED(name) SCOPED(loaded_deinit) struct loaded name = {0}

/* The name of the directory that `path` is, or is in. */
enum status default_workload(struct arena *arena, const char *path, const char **workload);
