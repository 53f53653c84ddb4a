/* What a format's writer is given. A writer is one function, named in formats/table.c. Commands set
 * `run` and `query`, and format_write() fills in the profile, the trace and the view from them.
 * Everything here is borrowed. */
#pragma once

#include "analyze/query.h"
#include "analyze/table.h"
#include "io/output.h"
#include "model/run.h"

/* What a page says of how it was made. A zeroed value is the default. */
struct page_options {
    struct slice base_name, new_name; /* the sides of a comparison */
    text_array filters;               /* each flag that narrowed the profile, with its value */
    bool embeds_source;
    text_array source_directories;
};

struct writing {
    struct output *output; /* flushed by the caller */
    struct arena *scratch;
    const struct run *run;         /* null when there is only a profile */
    const struct query *query;     /* null asks for everything */
    struct answer *answer;         /* set by a caller that has run the query already */
    const struct profile *profile; /* the run's profiles as one; may be null */
    const struct trace *trace;     /* the run's traces as one; may be null */
    /* What `profile` is compared with, or null. Flame graphs are then coloured by change. */
    const struct profile *base_profile;
    const char *workload;               /* for sources that name none */
    struct table_options view;          /* for formats that show one sample type by name */
    const struct check_results *checks; /* from `check` or `compare`, else null */
    const struct diff *diff;            /* from `diff`, else null */
    const struct table *table;          /* from `report`, with its totals and limit; else null */
    const struct view *table_view;
    struct page_options page;
    struct diagnostics *diagnostics;
    bool is_from_ingest;
};

/* The writers that need no header of their own. */
enum status callgrind_write(struct writing *writing);
enum status chrome_write(struct writing *writing);
enum status csv_write(struct writing *writing);
enum status folded_write(struct writing *writing);
enum status json_table_write(struct writing *writing);
enum status pprof_write(struct writing *writing);
enum status speedscope_write(struct writing *writing);
