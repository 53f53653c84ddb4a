/* Judges each measurement of a run against its baselines. `diff` and `check` share the verdicts. */
#pragma once

#include "analyze/pairing.h"
#include "analyze/statistics.h"

enum verdict {
    VERDICT_PASSED,
    VERDICT_FAILED,
    VERDICT_UNCHANGED,
    VERDICT_REGRESSED,
    VERDICT_IMPROVED,
    VERDICT_INCONCLUSIVE,
    VERDICT_ADDED,
    VERDICT_REMOVED,
};

const char *verdict_name(enum verdict verdict);

/* --threshold [METRIC=]PCT. Without a metric it is for time. */
struct threshold {
    struct slice metric;
    double fraction;
    bool is_named; /* the metric was spelled out, so it must exist */
};

typedef ARRAY(struct threshold) threshold_array;

/* Appends each of `texts`; the last one for a metric holds. A bad one is STATUS_USAGE, and `origin`
 * (a flag or a file) starts the message. */
enum status thresholds_parse(struct arena *arena, const text_array *texts, const char *origin,
                             threshold_array *thresholds);

/* What does not apply is NaN. */
struct comparison {
    struct slice package, name;
    struct slice metric; /* empty for a benchmark that failed */
    struct slice unit;
    struct slice error;
    bool is_higher_better;
    bool is_gated;
    bool is_timed; /* noisy, so that a change needs significance too */
    struct estimate base, run;
    double change; /* of the median, as a fraction */
    double p;
    double threshold;
    double limit; /* the worst baseline's median, and the threshold */
    double drift; /* how far the worst baseline is from all of them together, as a fraction */
    enum verdict verdict;

    /* Set when the machine was busy, so that `cpu_time` decided in place of wall time. */
    bool is_judged_by_cpu;
    double cpu_change;
    /* What decided: of wall time, or of CPU time. */
    int direction; /* past the threshold: 1 for worse, -1 for better; else 0 */
    double deciding_p;
    double level;            /* that `deciding_p` had to reach */
    uint32_t samples_needed; /* on each side, when inconclusive */
};

typedef ARRAY(struct comparison) comparison_array;

/* In the run's order, then what only the baselines have. */
enum status compare_runs(struct arena *arena, const run_array *baselines, const struct run *run,
                         const threshold_array *thresholds, comparison_array *comparisons);

/* "+19.4%", or "from 0". */
struct quantity_text format_change(double fraction);
/* "p=0.012", or "p<0.001". */
struct quantity_text format_p(double p);
/* As format_quantity(), and rates too: "1.20GiB/s". */
struct quantity_text format_measurement(double value, struct slice unit);
/* One sentence on how the verdict came about. */
enum status comparison_explain(struct arena *arena, const struct comparison *comparison,
                               const char **text);
