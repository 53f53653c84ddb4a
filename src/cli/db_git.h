/* What git says of the working directory's HEAD, for `db add --git`. Text lives in the arena. */
#pragma once

#include "base/arena.h"

struct checkout {
    const char *commit;
    const char *branch; /* from git, else from a CI service's variables, else null */
    /* The committer's, plus a nanosecond for each ancestor of the same second, as after a rebase.
     */
    int64_t time_ns;
    bool is_modified;
};

enum status checkout_read(struct arena *arena, struct checkout *checkout);
