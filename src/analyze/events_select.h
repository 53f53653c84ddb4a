/* From a dataset to the one trace that a command shows or writes. */
#pragma once

#include "analyze/filter.h"
#include "model/events.h"

/* Merges the sources' traces, keeping the events that `selection` and `filter` would keep as
 * samples; either may be null. `*trace` is null when no source has one. It may live in `storage`,
 * which starts zeroed and needs profile_deinit() in any case. */
enum status dataset_select_trace(const struct dataset *dataset, const struct selection *selection,
                                 const struct filter *filter, struct diagnostics *diagnostics,
                                 struct profile *storage, const struct trace **trace);

/* For --since and --until: a trace takes its CPU samples back from the profile of the same
 * recording, which has no times and is dropped. */
void dataset_prefer_timed_samples(struct dataset *dataset);
