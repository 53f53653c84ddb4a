/* What the captures share when they write their profiles. */
#pragma once

#include "record/record.h"

/* Names the profile's addresses, the kernel's too, and warns of binaries that are missing. */
enum status recording_symbolize(const struct record_options *options, struct recording *recording,
                                struct profile *profile);
/* Writes `profile` as the file `name` of the run directory. */
enum status recording_save_profile(const struct record_options *options,
                                   struct recording *recording, const struct profile *profile,
                                   const char *name);
