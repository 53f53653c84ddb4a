/* Profiles for property tests: their functions are the letters a to f. */
#pragma once

#include "model/profile.h"

void fill_random_profile(struct profile *profile, uint64_t *state);
/* Leaf first, and valid until the next call. */
const char *stack_letters(const struct profile *profile, uint32_t stack);
/* A sum over samples of their stack, thread, time and value: that of a merge is the sum of its
 * parts'. It also asserts the model's invariants. */
uint64_t profile_digest(const struct profile *profile);
