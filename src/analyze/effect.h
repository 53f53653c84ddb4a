/* Tests on the size of a change, whose power grows with it; a rank test's does not. They work on
 * logarithms, so that a change is a ratio, and they set stray samples aside. Nothing allocates. */
#pragma once

#include "base/array.h"

/* The two-sided tail of Student's t, and the t whose tail is `p`. */
double student_p(double t, double freedom);
double student_t(double p, double freedom);

/* Of logarithms. */
struct moments {
    uint32_t count;
    double mean, variance;
};

/* Of samples that are all above zero. */
struct moments log_moments(const double_array *samples);

/* The part of `sorted` that is left without its strays: samples that lie more than `reach`, a
 * logarithm, from the median. When over 30% do, they are no strays, and all stay. */
double_array without_strays(const double_array *sorted, double reach);
/* How far from its median a sample of either side must lie to be a stray. `b` may be empty. */
double stray_reach(const double_array *a_sorted, const double_array *b_sorted);

/* The p-value of "the sides differ by no more than the factor 1 + `threshold`": Welch's test
 * without the strays. It is 1 unless all samples are above zero. */
double excess_p(const double_array *a_sorted, const double_array *b_sorted, double threshold);

/* The mean of the middle 60% of some values, and its standard error, after Tukey and McLaughlin. */
struct trimmed_mean {
    double mean;
    double error; /* NaN for a single value */
    double freedom;
};

struct trimmed_mean trimmed_mean_of(const double_array *sorted);
