/* What profctl's preloaded library costs the program, as one row of its profiles. */
#pragma once

#include "model/profile.h"

#define OVERHEAD_NAME "[profctl overhead]"

/* In a symbolized profile, ends each stack that is at work for the library with OVERHEAD_NAME,
 * under the function that called into it. A call that it passes on, as to the real malloc, stays.
 */
enum status overhead_fold(struct profile *profile);
