/* Replaces a file whole or not at all: write beside it, sync, rename. Allocates nothing. */
#pragma once

#include <limits.h>

#include "io/output.h"

struct replacement {
    struct output output;
    bool is_direct;           /* standard output, a pipe or a device: written in place */
    char target[PATH_MAX];    /* with symbolic links followed */
    char temporary[PATH_MAX]; /* empty while the new file has no name */
};

/* "-" is standard output. `path` and `buffer` must outlive the replacement. */
enum status replacement_begin(struct replacement *replacement, const char *path, char *buffer,
                              size_t buffer_bytes);
/* Ends the replacement: installs the new file when `status` and every write were good, and
 * otherwise discards it and returns the failure. */
enum status replacement_end(struct replacement *replacement, enum status status);
