/* Brings processes that are already running under the sampler. */
#pragma once

#include "record/rings.h"
#include "record/trial.h"

/* Opens and enables events on every thread of the trial's processes, sets the trial's start, and
 * tells the sampler of the threads and mappings that are there. `*may_double` is set when a thread
 * that was born meanwhile may have inherited events as well. */
enum status attach_events(struct trial *trial, struct rings *rings, bool *may_double);
