/* Names generated code by time, for runtimes that move it or use its addresses again. */
#pragma once

#include "read/perf/session.h"
#include "read/perf/tally.h"
#include "read/perf/tasks.h"

/* After the last sample, and before tasks_finish() turns to perf maps. The names come from the
 * jitdump files that the processes mapped, and from `options->runtimes`. Where the code at an
 * address changed, each timed row of `tally` gets what was there at its time, and the others get no
 * name. `is_monotonic` says that the samples have the clock that jitdump files have. */
enum status generated_code_name(struct tasks *tasks, struct tally *tally,
                                const struct perf_session_options *options, bool is_monotonic);
