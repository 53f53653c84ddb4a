/* Several profiles as one. The result copies all that it needs, and the inputs do not change. */
#pragma once

#include "model/profile.h"

/* Fills `merged`, which is freshly initialized. Its sample types are those of all the profiles,
 * each in the finest unit that any of them uses; a profile counts 0 toward a type that it lacks.
 * The default type is a CPU profile's, when there is one. */
enum status profile_merge(struct profile *merged, const struct profile *const *profiles,
                          size_t count);

/* The same for two profiles that are to be compared. Each sample type is there twice: the first
 * half of them holds the values of `first`, and the second half those of `second`. */
enum status profile_pair(struct profile *paired, const struct profile *first,
                         const struct profile *second);
