#include "analyze/effect.h"

#include <math.h>

#include "analyze/statistics.h"
#include "base/median.h"

#define STRAY_SHARE_MAX 0.3
#define STRAY_DEVIATIONS 5
/* A normal distribution's standard deviation, in median absolute deviations. */
#define DEVIATION_PER_MEDIAN 1.4826

enum {
    FRACTION_TERMS = 200,
    BISECTIONS = 50,
};

/* The regularized incomplete beta function, from its continued fraction (DLMF 8.17.22). */
static double incomplete_beta(double x, double a, double b)
{
    bool is_mirrored = x > (a + 1) / (a + b + 2);
    if (is_mirrored) {
        double first = a;
        x = 1 - x, a = b, b = first;
    }
    double fraction = 1;
    for (int m = FRACTION_TERMS; m >= 0; m--) {
        double even = (m + 1) * (b - m - 1) * x / ((a + 2 * m + 1) * (a + 2 * m + 2));
        double odd = -(a + m) * (a + b + m) * x / ((a + 2 * m) * (a + 2 * m + 1));
        fraction = 1 + odd / (1 + even / fraction);
    }
    double front = exp(a * log(x) + b * log1p(-x) + lgamma(a + b) - lgamma(a) - lgamma(b));
    return is_mirrored ? 1 - front / (a * fraction) : front / (a * fraction);
}

double student_p(double t, double freedom)
{
    return isnan(t) ? 1 : incomplete_beta(freedom / (freedom + t * t), freedom / 2, 0.5);
}

double student_t(double p, double freedom)
{
    double low = 1e-3, high = 1e12;
    for (int i = 0; i < BISECTIONS; i++) {
        double middle = sqrt(low * high);
        *(student_p(middle, freedom) > p ? &low : &high) = middle;
    }
    return high;
}

struct moments log_moments(const double_array *samples)
{
    struct moments moments = {.count = samples->count};
    ARRAY_EACH (sample, *samples)
        moments.mean += log(*sample) / samples->count;
    ARRAY_EACH (sample, *samples)
        moments.variance += pow(log(*sample) - moments.mean, 2) / MAX(samples->count - 1, 1);
    return moments;
}

double_array without_strays(const double_array *sorted, double reach)
{
    double median = median_of_sorted(*sorted);
    double_array kept = {sorted->items, sorted->count, 0};
    while (kept.count > 1 && log(median / kept.items[0]) > reach)
        kept.items++, kept.count--;
    while (kept.count > 1 && log(kept.items[kept.count - 1] / median) > reach)
        kept.count--;
    return sorted->count - kept.count <= sorted->count * STRAY_SHARE_MAX + 1e-9 ? kept : *sorted;
}

/* The median distance from the median: the least reach that covers more than half the samples. */
static double median_deviation(const double_array *sorted)
{
    double median = median_of_sorted(*sorted), least = INFINITY;
    uint32_t span = sorted->count / 2;
    for (uint32_t first = 0; first + span < sorted->count; first++)
        least =
            fmin(least, fmax(median / sorted->items[first], sorted->items[first + span] / median));
    return log(least);
}

double stray_reach(const double_array *a_sorted, const double_array *b_sorted)
{
    double a = median_deviation(a_sorted), b = b_sorted->count ? median_deviation(b_sorted) : a;
    return STRAY_DEVIATIONS * DEVIATION_PER_MEDIAN * (a + b) / 2;
}

double excess_p(const double_array *a_sorted, const double_array *b_sorted, double threshold)
{
    uint32_t fewer = MIN(a_sorted->count, b_sorted->count);
    if (fewer < 3 || a_sorted->items[0] <= 0 || b_sorted->items[0] <= 0)
        return 1;
    double reach = stray_reach(a_sorted, b_sorted);
    double_array a_kept = without_strays(a_sorted, reach), b_kept = without_strays(b_sorted, reach);
    struct moments a = log_moments(&a_kept), b = log_moments(&b_kept);
    double excess = fabs(a.mean - b.mean) - log1p(threshold);
    if (excess <= 0)
        return 1;
    double t = excess / sqrt(a.variance / a.count + b.variance / b.count);
    /* Choosing which samples to leave out is a freedom that has its price. */
    double strays = (double)(a_sorted->count - a.count) + (b_sorted->count - b.count);
    return fmin(1, student_p(t, MIN(a.count, b.count) - 1) * fmax(1, strays * fewer));
}

struct trimmed_mean trimmed_mean_of(const double_array *sorted)
{
    uint32_t count = sorted->count, cut = (count - 1) / 5, kept = count - 2 * cut;
    const double *middle = sorted->items + cut;
    double sum = 0, squares = 0;
    for (uint32_t i = 0; i < kept; i++)
        sum += middle[i];
    /* For the error, each value that was cut counts as the nearest that was kept. */
    double centre = (sum + cut * (middle[0] + middle[kept - 1])) / count;
    ARRAY_EACH (value, *sorted)
        squares += pow(fmin(fmax(*value, middle[0]), middle[kept - 1]) - centre, 2);
    return (struct trimmed_mean){sum / kept, kept > 1 ? sqrt(squares / kept / (kept - 1)) : NAN,
                                 kept - 1};
}
