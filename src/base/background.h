/* A second thread that does one kind of job, such as reading or writing a block, while the first
 * goes on. Jobs are numbered from 0 and done in order. Only background_start() allocates. */
#pragma once

#include <pthread.h>
#include <semaphore.h>
#include <stdbool.h>
#include <stdint.h>

/* A zeroed value is stopped. It must not move while it runs. */
struct background {
    void (*run)(void *context, uint64_t job);
    void *context;
    uint64_t asked_count, awaited_count;
    bool is_running, is_stopping;
    pthread_t thread;
    sem_t asked, done;
};

/* False when there is no thread to be had; the caller then works alone. */
bool background_start(struct background *background, void (*run)(void *context, uint64_t job),
                      void *context);
void background_ask(struct background *background);
/* Waits until at most `count` of the jobs that were asked for are not done. */
void background_wait(struct background *background, uint64_t count);
/* Lets the jobs finish first. */
void background_stop(struct background *background);
