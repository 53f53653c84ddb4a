/* Moments as people type and read them. A moment is nanoseconds since 1970, in UTC. */
#pragma once

#include <sys/time.h>
#include <time.h>

#include "base/slice.h"

#define NANOSECONDS_PER_SECOND 1000000000LL

static inline uint64_t timeval_ns(struct timeval time)
{
    return (uint64_t)time.tv_sec * NANOSECONDS_PER_SECOND + (uint64_t)time.tv_usec * 1000;
}

/* Wraps around, since a file may carry any date. */
static inline uint64_t timespec_ns(struct timespec time)
{
    return (uint64_t)time.tv_sec * NANOSECONDS_PER_SECOND + (uint64_t)time.tv_nsec;
}

static inline uint64_t clock_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return timespec_ns(now);
}

int64_t time_now_ns(void);

/* Parses RFC 3339 ("2026-01-05T10:00:00.5+01:00"), a date ("2026-01-05"), "now", or an age before
 * `now_ns` ("7d", "90m"). Seconds may be left out; without a zone the time is UTC. */
bool time_parse(struct slice text, int64_t now_ns, int64_t *time_ns);
/* Parses "1.5s" or "7d". The unit is required. */
bool time_parse_duration(struct slice text, int64_t *duration_ns);

/* Returned by value, for use in a printf call. */
struct time_text {
    char text[48];
};

/* RFC 3339 in UTC, with a fraction only when there is one. */
struct time_text time_format(int64_t time_ns);
