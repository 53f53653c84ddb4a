/* The part of a query that keeps, drops and reshapes stacks. It changes a profile in place. */
#pragma once

#include "analyze/naming.h"
#include "base/diagnostics.h"
#include "base/regex.h"

/* A zeroed value changes nothing. The steps run in this order. */
struct filter {
    /* As in pprof, each is searched in the names of functions, of their files and of binaries. */
    struct regex *focus, *ignore, *hide;
    struct slice call_site; /* names from the root, separated by ';' */
    uint64_t leaf_frames;
    bool aggregates_callees;
    uint64_t max_nodes;
    struct naming_options naming; /* what counts as one frame, for `hide` and `max_nodes` */
};

/* With F the call site's last function. */
struct call_site_values {
    int64_t total;          /* stacks that start with the call site */
    int64_t flat;           /* those of them whose leaf is F */
    int64_t location_total; /* all stacks that hold F */
    int64_t location_flat;  /* all whose leaf is F */
};

/* What every view says first. Borrows from the profile. */
struct totals {
    struct slice sample_type;
    struct slice unit;
    int64_t total;  /* before the filter */
    int64_t shown;  /* after `focus`, `ignore` and `call_site` */
    int64_t hidden; /* the part of `shown` in which `hide` left no frame */
    bool has_call_site;
    struct call_site_values call_site;
};

bool filter_is_empty(const struct filter *filter);
/* The totals before any filter. `sample_type` is a position. */
enum status totals_init(struct totals *totals, const struct profile *profile, uint32_t sample_type);
/* Brings `totals` up to date. `max_nodes` ranks by `sample_type`. */
enum status filter_apply(const struct filter *filter, struct profile *profile, uint32_t sample_type,
                         struct totals *totals);
