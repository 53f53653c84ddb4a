/* The library's hash table and its lock. Open addressing; the key 0 marks a free slot. The memory
 * is mapped, and a forked child gets a copy. The caller holds the lock. */
#pragma once

#include <stdatomic.h>
#include <sys/single_threaded.h>

#include "record/preload/preload.h"

struct table {
    struct block *slots;
    size_t mask;
    size_t count;
};

/* The slot that holds `key`, or the free one where it belongs. */
struct block *table_find(const struct table *table, uint64_t key);
/* Starts to bring that slot into the cache. It alone needs no lock: a wrong guess does no harm. */
void table_prefetch(const struct table *table, uint64_t key);
/* For one more key. False when memory ran out, which the ledger is told. */
bool table_make_room(struct table *table);
/* Zeros when the key is absent. */
struct block table_take(struct table *table, uint64_t key);

/* A lock is held so briefly that nobody is woken: a waiter looks again. No thread is born while one
 * is held, so a program's only thread need not take it. */
void lock_wait(struct lock *lock);

static inline void lock_take(struct lock *lock)
{
    if (!__libc_single_threaded &&
        atomic_exchange_explicit(&lock->is_taken, true, memory_order_acquire))
        lock_wait(lock);
}

static inline void lock_release(struct lock *lock)
{
    atomic_store_explicit(&lock->is_taken, false, memory_order_release);
}
