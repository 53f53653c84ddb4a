/* The rules by which a run is held to a baseline: which measurements count, and how much each may
 * change. A gate borrows its text, and its tables live in the caller's arena. */
#pragma once

#include "base/array.h"
#include "base/diagnostics.h"

/* The default thresholds. */
#define TIMED_THRESHOLD 0.10
#define PAIRED_THRESHOLD 0.03 /* two links of one source can differ by 2% */
#define COUNTED_THRESHOLD 0.01

/* --threshold [[GLOB:]METRIC=]PCT. A metric may hold a colon itself, as `instructions:u` does, so
 * the subject is split only when it meets a metric. */
struct threshold {
    struct slice subject;
    double fraction;
    bool is_named; /* it was spelled out for this run, so it must match something */
};

/* Says that the Nth samples of both sides were taken together, as `compare` takes them. */
struct paired_design {
    double level;      /* the chance of a false alarm that this look at the samples may spend */
    bool is_harnessed; /* a harness chose how long the process ran, which thus proves nothing */
};

/* A zeroed value has the default thresholds. */
struct gate {
    ARRAY(struct threshold) thresholds;
    text_array skips;                   /* globs */
    const struct paired_design *design; /* null for samples that were taken apart */
    struct diagnostics *diagnostics;    /* for notes; may be null */
};

/* Appends each of `texts`. One without a metric is for `bare_metric`. A bad one is STATUS_USAGE,
 * and `origin` (a flag or a file) starts the message. */
enum status gate_add_thresholds(struct arena *arena, struct gate *gate, const text_array *texts,
                                const char *bare_metric, const char *origin);

enum threshold_fit {
    FITS_NOT,
    FITS_METRIC,
    FITS_BENCHMARK, /* through a glob */
};

enum threshold_fit threshold_fit(const struct threshold *threshold, struct slice name,
                                 struct slice metric);
/* The last threshold among those that fit best, or null. */
const struct threshold *gate_find_threshold(const struct gate *gate, struct slice name,
                                            struct slice metric);
bool gate_skips(const struct gate *gate, struct slice name);

/* `*` matches any run of bytes, slashes too, and `?` any one. Go's "-N" may be left out. */
bool benchmark_matches(struct slice glob, struct slice name);
