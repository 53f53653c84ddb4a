/* Why CPU time that the kernel counted has no samples. */
#pragma once

#include "record/record.h"

/* The cause that explains the most of `missing_ns`, and its remedy. */
const char *explain_missing_time(const struct record_options *options,
                                 const struct recording *recording, uint64_t missing_ns);
