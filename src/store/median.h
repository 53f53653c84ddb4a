/* Order statistics in linear time, for the millions of rows of a store. They reorder the values. */
#pragma once

#include <stdint.h>

/* The value with `wanted` smaller ones. It ends up at that position, with those before it. */
double select_rank(double *values, uint32_t count, uint32_t wanted);
/* The same as median_of(). */
double median_in_place(double *values, uint32_t count);
