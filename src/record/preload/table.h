/* The library's hash table and its lock. Open addressing; the key 0 marks a free slot. The memory
 * is mapped, and a forked child gets a copy. The caller holds the lock. */
#pragma once

#include <pthread.h>
#include <sys/single_threaded.h>

#include "record/preload/preload.h"

struct table {
    struct block *slots;
    size_t mask;
    size_t count;
};

/* The slot that holds `key`, or the free one where it belongs. */
struct block *table_find(const struct table *table, uint64_t key);
/* For one more key. False when memory ran out, which the ledger is told. */
bool table_make_room(struct table *table);
/* Zeros when the key is absent. */
struct block table_take(struct table *table, uint64_t key);

/* A zeroed lock is open. It is held so briefly that waiting for it seldom pays for a sleep. No
 * thread is born while one is held, so a program's only thread need not take it. */
struct lock {
    pthread_mutex_t mutex;
};

void lock_among_threads(struct lock *lock);

static inline void lock_take(struct lock *lock)
{
    if (!__libc_single_threaded)
        lock_among_threads(lock);
}

static inline void lock_release(struct lock *lock)
{
    if (!__libc_single_threaded)
        pthread_mutex_unlock(&lock->mutex);
}
