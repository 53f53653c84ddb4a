#include "analyze/per_run.h"

#include <math.h>

#include "base/sort.h"

static bool sums_a_recording(const struct source *source, double runs)
{
    ARRAY_EACH (comment, source->profile->comments)
        if (slice_starts_with(profile_text(source->profile, *comment), RUN_COUNT_COMMENT))
            return true;
    return runs > 1 && source->summed_count == 0;
}

/* Several files of a side are parts of one run, such as its processes, so the largest counts. */
void per_run_divisors(const struct run *const sides[2], struct slice sample_type,
                      double divisors[2])
{
    bool is_repeated = false;
    for (size_t side = 0; side < 2; side++) {
        divisors[side] = 1;
        ARRAY_EACH (source, sides[side]->sources) {
            const struct profile *profile = (*source)->profile;
            uint32_t type;
            if (!profile || !profile_find_sample_type(profile, sample_type, &type))
                continue;
            double runs = runs_in_source(sides[side], *source, is_heap_type(sample_type));
            is_repeated |= sums_a_recording(*source, runs);
            divisors[side] = fmax(divisors[side], runs);
        }
    }
    if (!is_repeated || divisors[0] == divisors[1])
        divisors[0] = divisors[1] = 1;
}

static int64_t divided(int64_t value, double divisor)
{
    return divisor == 1 ? value : (int64_t)round((double)value / divisor);
}

static int compare_sizes(const void *a_change, const void *b_change)
{
    const struct function_change *a = a_change, *b = b_change;
    int order = ORDER(llabs(b->delta), llabs(a->delta));
    return order ? order : slice_compare(a->name, b->name);
}

void per_run_divide_diff(struct profile_diff *diff, const double divisors[2])
{
    diff->base_total = divided(diff->base_total, divisors[0]);
    diff->run_total = divided(diff->run_total, divisors[1]);
    ARRAY_EACH (function, diff->functions) {
        function->base = divided(function->base, divisors[0]);
        function->run = divided(function->run, divisors[1]);
        function->delta = function->run - function->base;
    }
    ARRAY_SORT(diff->functions, compare_sizes);
}

void per_run_divide_profile(struct profile *profile, const struct run *const sides[2], size_t side)
{
    for (uint32_t type = 0; type < profile->sample_types.count; type++) {
        double divisors[2], left = 0;
        per_run_divisors(sides, profile_text(profile, profile->sample_types.items[type].type),
                         divisors);
        for (uint32_t i = 0; divisors[side] > 1 && i < profile->samples.count; i++) {
            int64_t *value = &profile_values(profile, i)[type];
            left += (double)*value / divisors[side];
            *value = (int64_t)round(left);
            left -= (double)*value;
        }
    }
}
