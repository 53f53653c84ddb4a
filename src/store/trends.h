/* Every benchmark and allocation metric of a store's selected runs, as a value for each run, with
 * the steps in it. It is read from the medians alone, and lives in the store's arena. */
#pragma once

#include "store/result_columns.h"
#include "store/steps.h"
#include "store/store.h"

struct trend_point {
    uint64_t run;   /* a position in `trends.runs` */
    double value;   /* the median; NaN where the benchmark failed */
    float down, up; /* how far its samples reach below and above it */
};

struct trend {
    /* Its unit is "ns" or "bytes" where that applies. A benchmark's failures are a trend of their
     * own, without a metric. */
    struct benchmark series;
    bool is_allocation;               /* one of a run's allocation metrics */
    ARRAY(struct trend_point) points; /* oldest first, one for each run that has it */
    step_array steps;                 /* at positions in `points` */
    uint64_t first_needed;            /* with a limit, the earliest run that may still matter */
};

struct trends {
    struct store *store;
    uint32_t limit;     /* when not 0, only this many of each trend's latest points are kept */
    place_array places; /* the selected entries, by run; each one's `order` is its run */
    index_array runs;   /* for each run, oldest first, its first position in `places` */
    ARRAY(struct trend *) all;
    struct series_table table; /* has the same positions */
};

enum status trends_load(struct trends *trends, struct store *store, uint32_t limit,
                        struct damage *damage);
/* The trend of a stored series, or null. */
struct trend *trends_find(const struct trends *trends, const struct benchmark *series);
/* By package and name, with time as the first metric. */
int series_compare(const struct benchmark *a, const struct benchmark *b);
/* The series that stands for an allocation metric, as `check` names it. */
struct benchmark allocation_series(enum allocation_metric metric);

static inline const struct entry *trends_run(const struct trends *trends, uint64_t run)
{
    return trends->places.items[trends->runs.items[run]].entry;
}

static inline bool trend_is_failures(const struct trend *trend)
{
    return trend->series.metric.length == 0;
}
