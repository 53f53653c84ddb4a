/* What a format's writer is given. A writer is one function, named in formats/table.c. */
#pragma once

#include "analyze/table.h"
#include "io/output.h"
#include "model/dataset.h"

struct writing {
    struct output *output; /* flushed by the caller */
    struct arena *scratch;
    const struct dataset *dataset; /* null when there is only a profile */
    const struct profile *profile; /* the dataset's profiles as one; may be null */
    const struct trace *trace;     /* the dataset's traces as one; may be null */
    /* What `profile` is compared with, or null. Flame graphs are then coloured by change. */
    const struct profile *base_profile;
    const char *workload;               /* for sources that name none */
    struct table_options view;          /* for formats that show one sample type by name */
    const struct check_results *checks; /* from `check`, else null */
    const struct diff *diff;            /* from `diff`, else null */
    struct diagnostics *diagnostics;
    bool is_from_ingest;
    bool is_altered; /* by filters, so that it cannot stand in for its sources */
};
