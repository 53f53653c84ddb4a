/* What query_trace() and query_events() share. */
#pragma once

#include "analyze/query.h"

/* Sets `answer->trace`. Unless that is a source's own trace or null, it is also `*merged`: a new
 * trace with the facts of all, for the caller to give events to. */
enum status query_start_merging(const struct query *query, const struct run *run,
                                struct answer *answer, struct trace **merged);
