/* Finds and reads source files, and warns of one that is not the one that was compiled. The arena
 * of `images` owns what is read. */
#pragma once

#include "symbolize/unwind/images.h"

struct source_file {
    const char *path; /* null when it cannot be read */
    ARRAY(struct slice) lines;
    const char *doubt;    /* why it may not be the file that was compiled, for a message; or null */
    bool has_ended_early; /* a warning has said so */
};

/* Set the first four fields and zero the rest. */
struct sources {
    const struct profile *profile;
    struct images *images;
    /* A file is looked for in each of these under every tail of its path, then where it was. */
    text_array directories;
    struct diagnostics *diagnostics;

    struct strings names;
    ARRAY(struct source_file *) files; /* by name */
};

/* `location` is one whose code was compiled from the file, or includes it. */
enum status sources_find(struct sources *sources, struct slice name,
                         const struct location *location, struct source_file **file);
/* Warns once that the file has fewer lines than the profile gives to `function`. */
void sources_warn_of_end(const struct sources *sources, struct source_file *file,
                         struct slice function);
