/* Rank statistics, which assume nothing about how timings are distributed. */
#pragma once

#include "base/array.h"

#define SIGNIFICANCE 0.05

struct estimate {
    uint32_t count; /* 0 when there is no sample; the rest is then NaN */
    double median;
    double low, high; /* holds the true median at least 95% of the time; NaN below 6 samples */
};

void sort_samples(double_array *samples);
struct estimate estimate_median(const double_array *sorted);
/* The farther end of the interval, as a fraction of the median; NaN without an interval. */
double estimate_reach(const struct estimate *estimate);

/* The two-sided p-value of the Mann-Whitney U test, for sorted samples. For small ones it is exact,
 * ties included; for large ones it is the normal approximation, corrected for ties and continuity.
 */
enum status mann_whitney(const double_array *a, const double_array *b, double *p);
/* The lowest p-value that samples of these sizes can give. */
double lowest_p(uint32_t a_count, uint32_t b_count);
/* The size of two equal samples that can reach `level`. */
uint32_t samples_to_reach(double level);

/* Holm's step-down method: of `p_values`, which it sorts, those up to the result are significant.
 */
double holm_level(double_array *p_values);
