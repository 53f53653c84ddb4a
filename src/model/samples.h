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

/* Adds the type `samples` to a profile that has only `cpu`, if every value is a whole number of
 * periods. Any other profile stays as it is. */
enum status profile_offer_samples(struct profile *profile);

struct label_digits {
    char text[24];
};

/* The label's text, or else its number, written in `digits`. */
struct slice label_value(const struct profile *profile, const struct label *label,
                         struct label_digits *digits);
/* The first label of the set `labels` under `key`, or null. */
const struct label *label_find(const struct profile *profile, uint32_t labels, struct slice key);
