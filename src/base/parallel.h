/* Independent jobs over a few threads. */
#pragma once

#include <stddef.h>

#include "base/status.h"

enum {
    THREADS_MAX = 64
};

/* `worker` is below the thread count: use it to pick an arena that no other thread touches. */
typedef enum status parallel_job(void *context, size_t job, unsigned worker);

/* The number of threads to use when --threads is `requested`; 0 asks for one for each core. */
unsigned thread_count(unsigned requested);

/* Runs jobs 0 to `count` - 1, the caller working too. After a failure no new job starts, and the
 * earliest failed job's status and message are returned. */
enum status parallel_for(unsigned threads, size_t count, parallel_job *run, void *context);
