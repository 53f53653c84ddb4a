/* Lines up the measurements of baselines with those of a run. */
#pragma once

#include "model/run.h"

/* The benchmark that stands for a run's allocation metrics. */
#define ALLOCATION_TRACE_NAME "allocations"

typedef ARRAY(const struct run *) run_array;

/* A series has the same key in each table: the run's name for it, if the run has it. Samples are in
 * nanoseconds or bytes where that applies. */
struct pairing {
    struct benchmarks base;         /* all baselines' samples together */
    struct benchmarks base_medians; /* one for each source that holds the series */
    struct benchmarks newest;       /* the series of the newest baseline */
    struct benchmarks run;
    struct benchmarks run_medians;
    struct benchmarks run_names; /* a series without a metric for each benchmark of the run */
};

enum status pairing_build(struct pairing *pairing, struct arena *arena, const run_array *baselines,
                          const struct run *run);

/* A Go benchmark's name without its "-N", the number of processors. Any other name stays. */
struct slice without_processor_count(struct slice name);

/* Separate traces add up, but their peaks need not coincide, so the highest stands. So does the
 * highest of a store's runs. `*place` names the sources, and is null when none has the metric. */
enum status total_allocation_metric(struct arena *arena, const struct run *whole,
                                    enum allocation_metric metric, uint64_t *total,
                                    const char **place);
