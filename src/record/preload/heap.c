/* One process's live blocks and allocation sites. */
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/mman.h>

#include "base/hash.h"
#include "base/status.h"
#include "record/preload/preload.h"

enum {
    FIRST_CAPACITY = 1024,
    BLOCK_SHARD_BITS = 5,
    REGION_BITS = 20,
    SITE_SHARDS = 16,
    /* The most frames between malloc and the operator new that the program called. */
    OPERATOR_DEPTH_MAX = 8,
};

/* Open addressing; the key 0 marks a free slot. The table of sites is keyed by a stack's hash. */
struct table {
    struct block *slots;
    size_t mask;
    size_t count;
};

struct shard {
    _Alignas(128) pthread_mutex_t lock;
    struct table table;
};

/* Threads mostly allocate from regions of their own, and so seldom meet at a lock. Only the totals
 * are shared by all, since an exact peak needs one count.
 * All zeros in a forked child, which so starts with open locks and a heap of its own. */
static struct heap {
    struct shard blocks[1 << BLOCK_SHARD_BITS]; /* by region of memory */
    struct shard sites[SITE_SHARDS];            /* by thread */
    struct ledger_heap *_Atomic totals;
    pthread_mutex_t totals_lock; /* for making them */
} * heap;

static _Atomic uint32_t thread_count;

_Thread_local struct heap_thread heap_thread;

static void wipe(void)
{
    *heap = (struct heap){0};
}

void heap_start(void)
{
    if ((heap = private_memory(sizeof *heap)))
        pthread_atfork(NULL, NULL, wipe); /* for kernels that do not wipe it themselves */
    else
        ledger->is_incomplete = true;
}

static size_t home_of(const struct table *table, uint64_t key)
{
    return (key * 0x9e3779b97f4a7c15U >> 32) & table->mask;
}

/* The slot that holds `key`, or the free one where it belongs. */
static struct block *table_find(const struct table *table, uint64_t key)
{
    size_t at = home_of(table, key);
    while (table->slots[at].address != key && table->slots[at].address != 0)
        at = (at + 1) & table->mask;
    return &table->slots[at];
}

static bool table_grow(struct table *table)
{
    size_t capacity = table->slots ? 2 * (table->mask + 1) : FIRST_CAPACITY;
    struct table larger = {private_memory(capacity * sizeof(struct block)), capacity - 1,
                           table->count};
    if (!larger.slots) {
        ledger->is_incomplete = true;
        return false;
    }
    madvise(larger.slots, capacity * sizeof(struct block), MADV_HUGEPAGE);
    for (size_t i = 0; table->slots && i <= table->mask; i++)
        if (table->slots[i].address != 0)
            *table_find(&larger, table->slots[i].address) = table->slots[i];
    if (table->slots)
        private_memory_free(table->slots, (table->mask + 1) * sizeof(struct block));
    *table = larger;
    return true;
}

static bool table_make_room(struct table *table)
{
    return 2 * table->count < table->mask || table_grow(table);
}

static struct block table_take(struct table *table, uint64_t key)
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

static bool enter(void)
{
    if (!heap || heap_thread.is_busy)
        return false;
    heap_thread.is_busy = true;
    return true;
}

static void leave(void)
{
    heap_thread.is_busy = false;
}

static struct shard *lock_blocks(uint64_t address)
{
    struct shard *shard =
        &heap->blocks[hash_integer(address >> REGION_BITS) >> (64 - BLOCK_SHARD_BITS)];
    pthread_mutex_lock(&shard->lock);
    return shard;
}

static struct block take_block(uint64_t address)
{
    struct shard *shard = lock_blocks(address);
    struct block block = table_take(&shard->table, address);
    pthread_mutex_unlock(&shard->lock);
    return block;
}

static void leave_site(const struct block *block)
{
    block->site->site.live_blocks--;
    block->site->site.live_bytes -= block->size_bytes;
}

void heap_discard(const struct block *block)
{
    if (!block->site)
        return;
    leave_site(block);
    heap->totals->frees++;
    heap->totals->live_bytes -= block->size_bytes;
}

static void keep_block(const struct block *block)
{
    struct shard *shard = lock_blocks(block->address);
    if (table_make_room(&shard->table)) {
        struct block *slot = table_find(&shard->table, block->address);
        if (slot->address != 0)
            heap_discard(slot); /* it was freed in some way that we do not see */
        else
            shard->table.count++;
        *slot = *block;
    }
    pthread_mutex_unlock(&shard->lock);
}

/* `change_bytes` wraps around for a block that shrinks. */
static void change_live_bytes(uint64_t change_bytes)
{
    struct ledger_heap *totals = heap->totals;
    uint64_t live_bytes = atomic_fetch_add(&totals->live_bytes, change_bytes) + change_bytes;
    for (uint64_t peak = totals->peak_live_bytes; peak < live_bytes;)
        if (atomic_compare_exchange_weak(&totals->peak_live_bytes, &peak, live_bytes))
            break;
}

static bool make_totals(void)
{
    pthread_mutex_lock(&heap->totals_lock);
    struct ledger_heap *made = heap->totals ? NULL : ledger_append(sizeof *made);
    if (made) {
        made->entry.kind = LEDGER_HEAP;
        heap->totals = made;
    }
    pthread_mutex_unlock(&heap->totals_lock);
    return heap->totals != NULL;
}

static uint64_t hash_stack(const uint64_t *addresses, uint32_t depth)
{
    uint64_t hash = code_generation;
    for (uint32_t i = 0; i < depth; i++)
        hash = (hash << 23 | hash >> 41) * 5 + addresses[i];
    return hash_integer(hash) | 1;
}

static struct ledger_stack *find_site(struct table *sites, const uint64_t *addresses,
                                      uint32_t depth)
{
    if (!(heap->totals || make_totals()) || !table_make_room(sites))
        return NULL;
    uint64_t hash = hash_stack(addresses, depth);
    struct block *slot;
    for (; (slot = table_find(sites, hash))->address != 0; hash += 2)
        if (slot->site->depth == depth &&
            memcmp(slot->site->addresses, addresses, depth * sizeof *addresses) == 0)
            return slot->site;
    struct ledger_stack *site = ledger_append_stack(addresses, depth);
    if (site) {
        site->entry.kind = LEDGER_SITE;
        *slot = (struct block){.address = hash, .site = site};
        sites->count++;
    }
    return site;
}

/* Yields the site that counted it, or null when memory ran out. */
static struct ledger_stack *count_allocation(const uint64_t *addresses, uint32_t depth,
                                             uint64_t growth_bytes)
{
    if (heap_thread.number == 0)
        heap_thread.number = ++thread_count;
    struct shard *shard = &heap->sites[heap_thread.number % SITE_SHARDS];
    pthread_mutex_lock(&shard->lock);
    struct ledger_stack *site = find_site(&shard->table, addresses, depth);
    if (site) {
        site->site.allocations++;
        site->site.allocated_bytes += growth_bytes;
    }
    pthread_mutex_unlock(&shard->lock);
    return site;
}

/* A stack starts where the program said `new`, not in the C++ library's call of malloc. */
static uint32_t count_operator_frames(const uint64_t *addresses, uint32_t depth)
{
    uint32_t count = MIN(depth, OPERATOR_DEPTH_MAX);
    while (count > 0 && !is_in_operator_new(addresses[count - 1]))
        count--;
    return count;
}

/* The registers as they will be when the function that owns `frame` has returned. */
static struct registers caller_of(void *frame)
{
#ifdef __x86_64__
    const uint64_t *saved = frame;
    return (struct registers){.pc = saved[1], .stack = (uint64_t)(saved + 2), .frame = saved[0]};
#else
    /* The frame record says nothing of the stack pointer, so frame pointers lead the way. */
    const uint64_t *saved = frame;
    return (struct registers){.pc = saved[1], .frame = saved[0]};
#endif
}

void heap_add(void *address, size_t size_bytes, const struct block *old, void *frame)
{
    heap_thread.calls++;
    if (!address || !enter())
        return;
    int error = errno;
    uint64_t addresses[LEDGER_DEPTH_MAX];
    uint32_t depth = unwind(caller_of(frame), true, addresses);
    uint32_t skipped = count_operator_frames(addresses, depth);
    uint64_t old_bytes = old && old->site ? old->size_bytes : 0;
    struct ledger_stack *site = count_allocation(addresses + skipped, depth - skipped,
                                                 size_bytes - MIN(old_bytes, size_bytes));
    if (site) {
        if (old && old->site)
            leave_site(old);
        site->site.live_blocks++;
        site->site.live_bytes += size_bytes;
        keep_block(&(struct block){(uint64_t)address, size_bytes, site});
        change_live_bytes(size_bytes - old_bytes);
    }
    leave();
    errno = error;
}

void heap_remove(void *address)
{
    struct block block = heap_detach(address);
    heap_discard(&block);
}

struct block heap_detach(void *address)
{
    if (!address || !enter())
        return (struct block){0};
    struct block block = take_block((uint64_t)address);
    leave();
    return block;
}

void heap_restore(const struct block *block)
{
    if (!block->site || !enter())
        return;
    keep_block(block);
    leave();
}
