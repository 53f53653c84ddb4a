/* Several profiles as one. */
#pragma once

#include "model/profile.h"

/* Fills `merged`, which is freshly initialized. Its sample types are those of all the profiles,
 * each in the finest unit that any of them uses; a profile counts 0 toward a type that it lacks.
 * The default type is a CPU profile's, when there is one. */
enum status profile_merge(struct profile *merged, struct profile *const *profiles, size_t count);
