#include "record/preload/table.h"

enum {
    FIRST_CAPACITY = 1024,
    LOCK_TRIES = 4,
    PAUSES_PER_TRY = 64,
    FIRST_SLEEP_NS = 50000,
    SLEEP_DOUBLINGS = 5,
};

static size_t home_of(const struct table *table, uint64_t key)
{
    return (key * 0x9e3779b97f4a7c15U >> 32) & table->mask;
}

struct block *table_find(const struct table *table, uint64_t key)
{
    size_t at = home_of(table, key);
    while (table->slots[at].address != key && table->slots[at].address != 0)
        at = (at + 1) & table->mask;
    return &table->slots[at];
}

void table_prefetch(const struct table *table, uint64_t key)
{
    struct table glimpse = {__atomic_load_n(&table->slots, __ATOMIC_RELAXED),
                            __atomic_load_n(&table->mask, __ATOMIC_RELAXED)};
    if (!glimpse.slots)
        return;
    const struct block *home = glimpse.slots + home_of(&glimpse, key);
    __builtin_prefetch(home, 1);
    __builtin_prefetch(home + 2, 1);
}

static bool table_grow(struct table *table)
{
    size_t capacity = table->slots ? 2 * (table->mask + 1) : FIRST_CAPACITY;
    struct table larger = {inherited_memory(capacity * sizeof(struct block)), capacity - 1,
                           table->count};
    if (!larger.slots) {
        ledger->is_incomplete = true;
        return false;
    }
    if (table->slots)
        fill_memory(larger.slots, capacity * sizeof(struct block));
    for (size_t i = 0; table->slots && i <= table->mask; i++)
        if (table->slots[i].address != 0)
            *table_find(&larger, table->slots[i].address) = table->slots[i];
    if (table->slots)
        private_memory_free(table->slots, (table->mask + 1) * sizeof(struct block));
    *table = larger;
    return true;
}

bool table_make_room(struct table *table)
{
    return 4 * table->count < 3 * table->mask || table_grow(table);
}

struct block table_take(struct table *table, uint64_t key)
{
    struct block *slot = table->slots ? table_find(table, key) : NULL;
    if (!slot || slot->address == 0)
        return (struct block){0};
    struct block taken = *slot;
    size_t hole = (size_t)(slot - table->slots);
    for (size_t at = (hole + 1) & table->mask; table->slots[at].address != 0;
         at = (at + 1) & table->mask) {
        size_t distance = (at - home_of(table, table->slots[at].address)) & table->mask;
        if (distance >= ((at - hole) & table->mask)) {
            table->slots[hole] = table->slots[at];
            hole = at;
        }
    }
    table->slots[hole].address = 0;
    table->count--;
    return taken;
}

/* A holder that is slow has lost its processor, and may need ours. */
void lock_wait(struct lock *lock)
{
    for (unsigned try = 1; atomic_load_explicit(&lock->is_taken, memory_order_relaxed) ||
                           atomic_exchange_explicit(&lock->is_taken, true, memory_order_acquire);
         try++) {
        if (try > LOCK_TRIES)
            sleep_ns((uint64_t)FIRST_SLEEP_NS << MIN(try - LOCK_TRIES - 1, SLEEP_DOUBLINGS));
        for (int i = 0; try <= LOCK_TRIES && i < PAUSES_PER_TRY; i++)
#ifdef __x86_64__
            __builtin_ia32_pause();
#else
            __asm__ volatile("yield");
#endif
    }
}
