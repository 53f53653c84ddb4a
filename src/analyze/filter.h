/* From a dataset to the one profile that a command shows or writes. Profiles change in place. */
#pragma once

#include "analyze/naming.h"
#include "model/dataset.h"
#include "model/selection.h"

/* Applies `selection` (which may be null) and each profile's own drop_frames, offers `samples`
 * where the period allows, and merges. `*profile` is null when no source has one. */
enum status dataset_select_profile(struct dataset *dataset, const struct selection *selection,
                                   struct diagnostics *diagnostics, struct profile **profile);

/* Replaces `*profile` by a copy in which equal samples are one, and nothing is unused. */
enum status dataset_compact_profile(struct dataset *dataset, struct profile **profile);

/* A zeroed value changes nothing. The steps run in this order. */
struct filter {
    /* As in pprof, each is searched in the names of functions, of their files and of binaries. */
    struct regex *focus, *ignore, *hide;
    struct slice call_site; /* names from the root, separated by ';' */
    uint64_t leaf_frames;
    bool aggregates_callees;
    uint64_t max_nodes;
    struct naming_options naming; /* what counts as one frame, for `hide` and `max_nodes` */
    struct diagnostics *diagnostics;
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
/* `sample_type` is a position: the values that `totals` sums and that `max_nodes` ranks by. */
enum status filter_apply(const struct filter *filter, struct profile *profile, uint32_t sample_type,
                         struct totals *totals);
