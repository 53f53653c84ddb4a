/* Judges each measurement of a run against its baselines. `diff` and `check` share the verdicts. */
#pragma once

#include "analyze/gate.h"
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

/* What does not apply is NaN. */
struct comparison {
    struct slice package, name;
    struct slice metric; /* empty for a benchmark that failed */
    struct slice unit;
    struct slice error;
    bool is_higher_better;
    bool is_gated;
    bool is_timed;      /* noisy, so that a change needs significance too */
    bool is_varying;    /* timed, or a count whose samples differ: it is tested too */
    bool is_single_run; /* on each side, so that nothing shows how runs differ */
    struct estimate base, run;
    double change; /* of the median, as a fraction */
    double p;
    double threshold;
    double limit; /* the worst usual baseline's median, and the threshold */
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
    double luck;             /* the deviation between runs, as a fraction, where that decided */

    /* For samples that were taken in pairs. `change` and `p` are then those of the pairs. */
    bool is_paired;
    bool is_clear;                  /* more pairs would not change the verdict */
    bool is_excused;                /* a harness set this time, so it is not gated */
    double change_low, change_high; /* a 95% interval */
};

/* Worse by more than the threshold, but not proven. */
static inline bool comparison_is_suspect(const struct comparison *comparison)
{
    return comparison->direction > 0 && comparison->verdict != VERDICT_REGRESSED &&
           !comparison->is_excused;
}

typedef ARRAY(struct comparison) comparison_array;

/* In the run's order, then what only the baselines have. */
enum status compare_runs(struct arena *arena, const run_array *baselines, const struct run *run,
                         const struct gate *gate, comparison_array *comparisons);

/* Steps of compare_runs(). For the first, the samples are still in the order they were taken. */
enum status judge_pairs(struct arena *arena, const struct pairing *pairing, const struct gate *gate,
                        comparison_array *comparisons);
enum status allow_for_luck(struct arena *arena, const struct pairing *pairing,
                           comparison_array *comparisons);
void note_sides(const run_array *baselines, const struct run *run, const struct gate *gate,
                comparison_array *comparisons);
/* The medians of a side's runs, without the few that had far worse or better luck than the rest. */
double_array usual_medians(const double_array *sorted, double threshold);

/* For putting the worst first: how much worse it got, as a fraction. */
double comparison_severity(const struct comparison *comparison);

/* "+19.4%", or "from 0". */
struct quantity_text format_change(double fraction);
/* "p=0.012", or "p<0.001". */
struct quantity_text format_p(double p);
/* As format_quantity(), and rates too: "1.20GiB/s". */
struct quantity_text format_measurement(double value, struct slice unit);
/* One sentence on how the verdict came about. */
enum status comparison_explain(struct arena *arena, const struct comparison *comparison,
                               const char **text);
