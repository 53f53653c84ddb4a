/* Small pieces of the text that people read. */
#pragma once

#include "base/time.h"

static inline struct time_text time_to_second(int64_t time_ns)
{
    return time_format(time_ns - time_ns % NANOSECONDS_PER_SECOND);
}

static inline const char *plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}
