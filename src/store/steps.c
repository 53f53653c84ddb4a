#include "store/steps.h"

#include <math.h>

#include "base/median.h"

enum {
    /* A level needs this many runs in a row. The first and the last may not have had the time. */
    LEVEL_RUNS = 3,
    END_LEVEL_RUNS = 2,
    /* With fewer differences, their upper tail may be the steps themselves. */
    TAIL_DIFFERENCES = 20,
};

/* In deviations: a value farther than this from its neighbours or its level says no more for it. */
#define STRAY_DEVIATIONS 3.0
/* In a noisy series, a smaller step is the machine's drift as often as not. */
#define LEAST_FRACTION 0.01

struct finder {
    uint32_t count;
    double *values; /* logarithms, when all are positive, since noise goes with the level */
    double *sums;   /* of the values before each position, with strays replaced */
    bool is_relative;
    bool is_exact;     /* it has no noise */
    double deviation;  /* of the noise */
    double least_gain; /* by which a cut must lower the sum of squares */
    index_array cuts;  /* in order, with 0 first and `count` last */
};

/* From the differences between neighbours, of which steps and strays touch only a few. The median
 * gives a first guess, and the differences within its reach a closer one. */
static double estimate_deviation(const struct finder *finder, double *scratch)
{
    uint32_t count = finder->count - 1, kept = 0;
    for (uint32_t i = 0; i < count; i++)
        scratch[i] = fabs(finder->values[i + 1] - finder->values[i]);
    double rough = select_rank(scratch, count, count / 2) / 0.6745, squares = 0;
    /* A coarse clock repeats most values, and is noisy all the same. */
    if (rough == 0 && count >= TAIL_DIFFERENCES)
        rough = select_rank(scratch, count, count - count / 5) / 1.2816;
    for (uint32_t i = 0; i < count; i++) {
        if (scratch[i] <= STRAY_DEVIATIONS * rough) {
            squares += scratch[i] * scratch[i];
            kept++;
        }
    }
    return sqrt(squares / (2 * MAX(kept, 1)));
}

static double median_of_three(double a, double b, double c)
{
    return MAX(MIN(a, b), MIN(MAX(a, b), c));
}

/* A running median keeps the edge of a step, and passes over one or two strays. */
static double running_median(const struct finder *finder, uint32_t at)
{
    const double *v = finder->values;
    if (at < 2 || at + 2 >= finder->count) {
        v += at < 2 ? 0 : finder->count - 3;
        return median_of_three(v[0], v[1], v[2]);
    }
    v += at - 2;
    return median_of_three(v[2], MAX(MIN(v[0], v[1]), MIN(v[3], v[4])),
                           MIN(MAX(v[0], v[1]), MAX(v[3], v[4])));
}

static double mean(const struct finder *finder, uint32_t first, uint32_t end)
{
    return (finder->sums[end] - finder->sums[first]) / (end - first);
}

/* By how much a cut lowers the sum of squares. It is a fraction, since most are only compared. */
struct gain {
    double above, below;
};

static inline struct gain gain_of(const struct finder *finder, uint32_t first, uint32_t cut,
                                  uint32_t end)
{
    double left = cut - first, right = end - cut;
    double excess = (finder->sums[cut] - finder->sums[first]) * right -
                    (finder->sums[end] - finder->sums[cut]) * left;
    return (struct gain){excess * excess, left * right * (end - first)};
}

static double gain(const struct finder *finder, uint32_t first, uint32_t cut, uint32_t end)
{
    struct gain gained = gain_of(finder, first, cut, end);
    return gained.above / gained.below;
}

/* Marks the best cut of each of many overlapping stretches, of every size, so that a short level
 * is found in a long series too. */
static void propose(const struct finder *finder, bool *is_cut)
{
    uint32_t count = finder->count;
    for (uint32_t width = count; width >= 2 * END_LEVEL_RUNS; width /= 2) {
        for (uint32_t start = 0; start + width / 2 < count; start += width / 2) {
            uint32_t first = MIN(start, count - width), end = first + width, best = 0;
            double most = finder->least_gain;
            for (uint32_t cut = first + END_LEVEL_RUNS; cut + END_LEVEL_RUNS <= end; cut++) {
                struct gain gained = gain_of(finder, first, cut, end);
                if (gained.above > most * gained.below) {
                    best = cut;
                    most = gained.above / gained.below;
                }
            }
            is_cut[best] = true;
        }
    }
}

/* Whether enough runs in a row are nearer to their own level than to the `other`. */
static bool is_level(const struct finder *finder, uint32_t first, uint32_t end, double other)
{
    double own = mean(finder, first, end);
    uint32_t needed = first == 0 || end == finder->count ? END_LEVEL_RUNS : LEVEL_RUNS, streak = 0;
    for (uint32_t i = first; i < end && streak < needed; i++)
        streak = fabs(finder->values[i] - own) < fabs(finder->values[i] - other) ? streak + 1 : 0;
    return streak >= needed;
}

static bool holds(const struct finder *finder, uint32_t first, uint32_t cut, uint32_t end)
{
    double before = mean(finder, first, cut), after = mean(finder, cut, end);
    double least = LEAST_FRACTION * (finder->is_relative ? 1 : fabs(before));
    return gain(finder, first, cut, end) > finder->least_gain &&
           (finder->is_exact || fabs(after - before) >= MAX(least, finder->deviation)) &&
           is_level(finder, first, cut, after) && is_level(finder, cut, end, before);
}

/* Drops the cuts that do not hold between their neighbours. Of adjacent ones only the weakest goes
 * in a round, since the others may hold without it. */
static void prune(struct finder *finder, double *weakness)
{
    uint32_t *cuts = finder->cuts.items;
    for (uint32_t count = 0; count != finder->cuts.count;) {
        count = finder->cuts.count;
        weakness[0] = weakness[count - 1] = INFINITY;
        for (uint32_t i = 1; i + 1 < count; i++)
            weakness[i] = holds(finder, cuts[i - 1], cuts[i], cuts[i + 1])
                              ? INFINITY
                              : gain(finder, cuts[i - 1], cuts[i], cuts[i + 1]);
        finder->cuts.count = 1;
        for (uint32_t i = 1; i < count; i++)
            if (i + 1 == count ||
                !(weakness[i] < weakness[i - 1] && weakness[i] <= weakness[i + 1]))
                cuts[finder->cuts.count++] = cuts[i];
    }
}

static double misfit(const struct finder *finder, uint32_t at, double level)
{
    return MIN(fabs(finder->values[at] - level), STRAY_DEVIATIONS * finder->deviation);
}

/* Moves each cut to where the values themselves fit its two levels best. */
static void place(struct finder *finder)
{
    uint32_t *cuts = finder->cuts.items;
    for (uint32_t i = 1; i + 1 < finder->cuts.count; i++) {
        double before = mean(finder, cuts[i - 1], cuts[i]);
        double after = mean(finder, cuts[i], cuts[i + 1]), cost = 0, least = INFINITY;
        for (uint32_t cut = cuts[i - 1] + 1; cut < cuts[i + 1]; cut++) {
            double early = misfit(finder, cut - 1, before), late = misfit(finder, cut - 1, after);
            cost += early * early - late * late;
            cuts[i] = cost < least ? cut : cuts[i];
            least = MIN(least, cost);
        }
    }
}

/* False when the values are all the same. */
static bool prepare(struct finder *finder, const double *values)
{
    double low = values[0], high = values[0];
    uint32_t count = finder->count;
    for (uint32_t i = 0; i < count; i++) {
        low = MIN(low, values[i]);
        high = MAX(high, values[i]);
    }
    if (low == high)
        return false;
    finder->is_relative = low > 0;
    double log_low = low > 0 ? log(low) : 0;
    for (uint32_t i = 0; i < count; i++)
        finder->values[i] = low > 0 ? log(values[i]) - log_low : values[i] / MAX(high, -low);
    finder->deviation = estimate_deviation(finder, finder->sums);
    finder->is_exact = finder->deviation == 0;
    /* Above what rounding adds to the sums. */
    finder->deviation = MAX(finder->deviation, 1e-9);
    /* A long series offers more places for chance, and a short one says little of its noise. */
    double squares = (2 * log(count) + 9) * (1 + 16.0 / count);
    finder->least_gain = squares * finder->deviation * finder->deviation;
    finder->sums[0] = 0;
    for (uint32_t i = 0; i < count; i++) {
        double value = finder->values[i], usual = running_median(finder, i);
        bool is_stray = fabs(value - usual) > STRAY_DEVIATIONS * finder->deviation;
        finder->sums[i + 1] = finder->sums[i] + (is_stray ? usual : value);
    }
    return true;
}

enum status steps_find(struct arena *arena, const double_array *values, step_array *steps)
{
    SCRATCH_ARENA(scratch);
    struct finder finder = {values->count};
    bool *is_cut;
    double *weakness;
    if (finder.count < STEP_LEAST_RUNS)
        return STATUS_OK;
    TRY(ARENA_NEW(&scratch, finder.values, finder.count));
    TRY(ARENA_NEW(&scratch, finder.sums, finder.count + 1));
    if (!prepare(&finder, values->items))
        return STATUS_OK;
    TRY(ARENA_NEW(&scratch, is_cut, finder.count + 1));
    is_cut[0] = is_cut[finder.count] = true;
    propose(&finder, is_cut);
    for (uint32_t i = 0; i <= finder.count; i++)
        if (is_cut[i])
            TRY(ARRAY_PUSH(&scratch, finder.cuts, i));
    TRY(ARENA_NEW(&scratch, weakness, finder.cuts.count));
    for (unsigned round = 0; round < 2; round++) {
        prune(&finder, weakness);
        place(&finder);
    }
    prune(&finder, weakness);
    const uint32_t *cuts = finder.cuts.items;
    memcpy(finder.values, values->items, finder.count * sizeof *finder.values);
    struct step step = {.after = median_in_place(finder.values, cuts[1])};
    for (uint32_t i = 1; i + 1 < finder.cuts.count; i++) {
        step = (struct step){cuts[i], step.after,
                             median_in_place(finder.values + cuts[i], cuts[i + 1] - cuts[i])};
        if (step.before != step.after)
            TRY(ARRAY_PUSH(arena, *steps, step));
    }
    return STATUS_OK;
}
