/* From a command's operands to a symbolized dataset. */
#pragma once

#include "formats/artifact.h"

/* A zeroed value is empty. */
struct loaded {
    struct dataset dataset;
    ARRAY(struct artifact *) artifacts; /* in the order read */
};

/* Reads files, and directories as the artifacts in them. Needs loaded_deinit() always. */
enum status load_inputs(struct loaded *loaded, const struct read_options *options,
                        const char *const *paths, size_t count);
void loaded_deinit(struct loaded *loaded);

/* The name of the directory that `path` is, or is in. */
enum status default_workload(struct arena *arena, const char *path, const char **workload);
