/* Medians and other order statistics, in linear time. Nothing here allocates. */
#pragma once

#include "base/array.h"

/* Leaves the values as they are. NaN when there are none. */
double median_of(double_array values);

/* The rest need one value at least. */
static inline double median_of_sorted(double_array sorted)
{
    return sorted.items[(sorted.count - 1) / 2] / 2 + sorted.items[sorted.count / 2] / 2;
}

/* Reorders the values, which is quicker when they are many. */
double median_in_place(double *values, uint32_t count);
/* The value with `wanted` smaller ones. It ends up at that position, with those before it. */
double select_rank(double *values, uint32_t count, uint32_t wanted);
