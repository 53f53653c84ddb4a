/* The records that say who runs what: mappings, names and forks. */
#pragma once

#include "read/perf/records.h"
#include "read/perf/tasks.h"

/* Ignores records of other types. `*is_whole` is cleared when the record is too short. */
enum status sideband_apply(struct tasks *tasks, struct slice record, bool *is_whole);
