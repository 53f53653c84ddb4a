/* One file (or a directory that is a format), read into the model. */
#pragma once

#include "formats/table.h"

/* One of the seven file names that decide an artifact's format and kind. */
struct fixed_name {
    const char *name;
    const char *format;
    const char *row_kind;
    bool is_console;
};

extern const struct fixed_name fixed_names[7];

/* Null for any other name. */
const struct fixed_name *fixed_name_find(struct slice name);

/* Set `path` and `is_operand`, and zero the rest. */
struct artifact {
    const char *path;
    bool is_operand; /* named by the user, so an unknown format is an error */

    const struct format *format; /* null when the file is no artifact */
    const char *row_kind;
    struct source *source;
    struct row_stream stream;
    /* Stays open only when its lines are to be streamed. Its fingerprint is always valid. */
    struct input input;
};

/* Adds the artifact's sources to `dataset`, not yet symbolized. Needs artifact_close() always. */
enum status artifact_read(struct artifact *artifact, const struct read_options *options,
                          struct dataset *dataset);
void artifact_close(struct artifact *artifact);
