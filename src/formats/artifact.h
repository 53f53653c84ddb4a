/* An artifact is one input file, or a directory that is a format, such as a store. Reading it adds
 * one source to a run, or several when it is a container of many. */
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

/* Set the first three fields, and zero the rest. */
struct artifact {
    const char *path;
    bool is_operand;        /* named by the user, so an unknown format is an error */
    uint64_t outdated_hash; /* with this hash it is left over from an earlier run; or 0 */

    const struct format *format; /* null when the file is no artifact */
    const char *row_kind;
    struct source *source;
    struct row_stream stream;
    /* Stays open only when it is to be read again. Its fingerprint is always valid. */
    struct input input;
};

/* Adds the artifact's sources to `run`, not yet symbolized. Needs artifact_close() always. */
enum status artifact_read(struct artifact *artifact, const struct read_options *options,
                          struct run *run);
/* Only finds the format, and the hash of a file that has one. */
enum status artifact_identify(struct artifact *artifact, uint64_t *hash);
void artifact_close(struct artifact *artifact);
