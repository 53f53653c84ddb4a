#include "analyze/statistics.h"

#include <math.h>

#include "base/median.h"
#include "base/sort.h"

enum {
    /* The smaller sample times both: the exact test's work grows with the square of this. */
    EXACT_SIZE_MAX = 1250
};

static int compare_doubles(const void *a, const void *b)
{
    return ORDER(*(const double *)a, *(const double *)b);
}

void sort_samples(double_array *samples)
{
    ARRAY_SORT(*samples, compare_doubles);
}

struct estimate estimate_median(const double_array *sorted)
{
    uint32_t count = sorted->count;
    struct estimate estimate = {count, NAN, NAN, NAN};
    if (count == 0)
        return estimate;
    estimate.median = median_of_sorted(*sorted);
    /* How many samples fall below the true median is binomial. */
    double log_chance = -(double)count * M_LN2, tail = 0;
    for (uint32_t below = 0; (tail += exp(log_chance)) <= SIGNIFICANCE / 2; below++) {
        estimate.low = sorted->items[below];
        estimate.high = sorted->items[count - 1 - below];
        log_chance += log((double)(count - below) / (below + 1));
    }
    return estimate;
}

double estimate_reach(const struct estimate *estimate)
{
    double reach = MAX(estimate->high - estimate->median, estimate->median - estimate->low);
    return reach == 0 ? 0 : reach / fabs(estimate->median);
}

static bool is_exact(uint32_t a_count, uint32_t b_count)
{
    return MIN(a_count, b_count) * ((double)a_count + b_count) <= (double)EXACT_SIZE_MAX;
}

/* Ranks are doubled, so that the middle rank of a tie is whole. */
struct ranking {
    uint64_t a_sum;
    double tie_term;                /* the sum of t^3 - t over the ties */
    uint32_t ranks[EXACT_SIZE_MAX]; /* the first ones, ascending */
};

static void rank_samples(const double_array *a, const double_array *b, struct ranking *ranking)
{
    ranking->a_sum = 0;
    ranking->tie_term = 0;
    for (uint64_t i = 0, j = 0; i < a->count || j < b->count;) {
        bool is_a = j == b->count || (i < a->count && a->items[i] < b->items[j]);
        double value = is_a ? a->items[i] : b->items[j];
        uint64_t first = i + j, first_of_a = i;
        while (i < a->count && a->items[i] == value)
            i++;
        while (j < b->count && b->items[j] == value)
            j++;
        uint64_t rank = first + 1 + i + j;
        double tied = (double)(i + j - first);
        ranking->a_sum += rank * (i - first_of_a);
        ranking->tie_term += tied * tied * tied - tied;
        for (uint64_t at = first; at < MIN(i + j, EXACT_SIZE_MAX); at++)
            ranking->ranks[at] = (uint32_t)rank;
    }
}

static double ways_to_choose(uint32_t chosen, uint32_t others)
{
    double ways = 1;
    for (uint32_t i = 1; i <= chosen; i++)
        ways = ways * ((double)others + i) / i;
    return ways;
}

/* Counts the ways to choose `chosen` of the ranks by their sum, up to the sum that was seen. */
static enum status exact_p(const struct ranking *ranking, uint32_t chosen, uint32_t others,
                           double *p)
{
    SCRATCH_ARENA(arena);
    size_t width = ranking->a_sum + 1;
    double *ways;
    TRY(ARENA_NEW(&arena, ways, (chosen + 1) * width));
    ways[0] = 1;
    for (uint32_t i = 0; i < chosen + others; i++) {
        size_t rank = ranking->ranks[i];
        for (size_t size = MIN(i + 1, chosen); size > (i > others ? i - others : 0); size--) {
            double *row = ways + size * width;
            const double *smaller = row - width;
            /* Each rank that is still to be chosen adds at least this one. */
            size_t end = MIN(width - MIN(width, (chosen - size) * rank), size * rank + 1);
            for (size_t sum = rank + size * (size - 1); sum < end; sum++)
                row[sum] += smaller[sum - rank];
        }
    }
    double below = 0, equal = ways[chosen * width + ranking->a_sum];
    for (size_t sum = 0; sum < ranking->a_sum; sum++)
        below += ways[chosen * width + sum];
    double all = ways_to_choose(chosen, others);
    *p = MIN(1, 2 * MIN(below + equal, MAX(round(all) - below, equal)) / all);
    return STATUS_OK;
}

static double normal_p(double distance, double a_count, double b_count, double tie_term)
{
    double count = a_count + b_count;
    double variance = a_count * b_count / 12 * (count + 1 - tie_term / (count * (count - 1)));
    return variance > 0 ? MIN(1, erfc((fabs(distance) - 0.5) / sqrt(2 * variance))) : 1;
}

static bool all_equal(const double_array *samples, double value)
{
    ARRAY_EACH (sample, *samples)
        if (*sample != value)
            return false;
    return true;
}

enum status mann_whitney(const double_array *a, const double_array *b, double *p)
{
    /* As most counts of allocations are. */
    *p = 1;
    if (a->count > 0 && all_equal(a, a->items[0]) && all_equal(b, a->items[0]))
        return STATUS_OK;
    const double_array *small = a->count <= b->count ? a : b, *large = small == a ? b : a;
    struct ranking ranking;
    rank_samples(small, large, &ranking);
    if (is_exact(a->count, b->count))
        return exact_p(&ranking, small->count, large->count, p);
    double expected = small->count * ((double)a->count + b->count + 1);
    *p = normal_p(((double)ranking.a_sum - expected) / 2, a->count, b->count, ranking.tie_term);
    return STATUS_OK;
}

double lowest_p(uint32_t a_count, uint32_t b_count)
{
    if (!is_exact(a_count, b_count))
        return normal_p((double)a_count * b_count / 2, a_count, b_count, 0);
    return MIN(1, 2 / ways_to_choose(MIN(a_count, b_count), MAX(a_count, b_count)));
}

uint32_t samples_to_reach(double level)
{
    uint32_t count = 1;
    while (lowest_p(count, count) > level)
        count++;
    return count;
}

double holm_level(double_array *p_values)
{
    sort_samples(p_values);
    uint32_t left = p_values->count;
    while (left > 1 && p_values->items[p_values->count - left] <= SIGNIFICANCE / left)
        left--;
    return SIGNIFICANCE / MAX(left, 1);
}
