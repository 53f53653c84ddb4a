/* Makes the sides of a diff comparable when their profiles sum different numbers of runs. */
#pragma once

#include "analyze/growth.h"

/* What each side's values of `sample_type` must be divided by: its count of runs. Both are 1 when
 * the counts agree, or when neither side holds a recording of several runs. */
void per_run_divisors(const struct run *const sides[2], struct slice sample_type,
                      double divisors[2]);

void per_run_divide_diff(struct profile_diff *diff, const double divisors[2]);
/* Divides every sample type of that side's profile. Samples are rounded so that their total stays
 * right. */
void per_run_divide_profile(struct profile *profile, const struct run *const sides[2], size_t side);
