/* Reading and changing a profile's samples as a whole. */
#pragma once

#include "model/profile.h"

/* As a sample's stack, marks it for profile_sweep_samples(). */
#define STACK_DROPPED UINT32_MAX

/* Removes the marked samples. What only they used stays in the tables. */
enum status profile_sweep_samples(struct profile *profile);

/* The sum of one type's magnitudes, which is what pprof calls the total. It bounds every other sum
 * of those values, so after it they need no check for overflow. */
enum status profile_sum_magnitudes(const struct profile *profile, uint32_t sample_type,
                                   int64_t *sum);

/* What shares are of. It is that sum, but in a difference that `pprof -diff_base` wrote, the
 * base's. */
enum status profile_total(const struct profile *profile, uint32_t sample_type, int64_t *total);

/* Whether there are samples, and the type at `position` is 0 in each. */
bool profile_type_is_empty(const struct profile *profile, uint32_t position);
void profile_clear_type(struct profile *profile, uint32_t position);

/* The period of a profile that has `cpu` in whole periods and lacks `samples`; else 0. */
int64_t profile_countable_period(const struct profile *profile);
/* Adds the type `samples` to such a profile. */
enum status profile_count_samples(struct profile *profile, int64_t period);

struct label_digits {
    char text[24];
};

/* The label's text, or else its number, written in `digits`. */
struct slice label_value(const struct profile *profile, const struct label *label,
                         struct label_digits *digits);
/* The first label of the set `labels` under `key`, or null. */
const struct label *label_find(const struct profile *profile, uint32_t labels, struct slice key);
