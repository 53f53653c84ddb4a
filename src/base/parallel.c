#include "base/parallel.h"

#include <pthread.h>
#include <sched.h>
#include <stdint.h>
#include <stdio.h>

struct pool {
    parallel_job *run;
    void *context;
    size_t count;
    _Atomic size_t next_job;
    _Atomic unsigned next_worker;
    pthread_mutex_t lock;
    size_t failed_job;
    enum status status;
    char message[MESSAGE_BYTES];
};

unsigned thread_count(unsigned requested)
{
    cpu_set_t cores;
    if (requested == 0 && sched_getaffinity(0, sizeof cores, &cores) == 0)
        requested = (unsigned)CPU_COUNT(&cores);
    return MIN(MAX(requested, 1), THREADS_MAX);
}

static void *work(void *argument)
{
    struct pool *pool = argument;
    unsigned worker = pool->next_worker++;
    for (size_t job; (job = pool->next_job++) < pool->count;) {
        enum status status = pool->run(pool->context, job, worker);
        if (status == STATUS_OK)
            continue;
        pool->next_job = pool->count;
        pthread_mutex_lock(&pool->lock);
        if (job < pool->failed_job) {
            pool->failed_job = job;
            pool->status = status;
            snprintf(pool->message, sizeof pool->message, "%s", failure_message());
        }
        pthread_mutex_unlock(&pool->lock);
    }
    return NULL;
}

enum status parallel_for(unsigned threads, size_t count, parallel_job *run, void *context)
{
    struct pool pool = {.run = run,
                        .context = context,
                        .count = count,
                        .lock = PTHREAD_MUTEX_INITIALIZER,
                        .failed_job = SIZE_MAX};
    pthread_t started[THREADS_MAX];
    size_t wanted = MIN(thread_count(threads), count);
    size_t running = 0;
    while (running + 1 < wanted && pthread_create(&started[running], NULL, work, &pool) == 0)
        running++;
    work(&pool);
    while (running > 0)
        pthread_join(started[--running], NULL);
    return pool.status == STATUS_OK ? STATUS_OK : FAIL(pool.status, "%s", pool.message);
}
