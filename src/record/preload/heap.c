/* One process's live blocks and allocation sites. */
#include <errno.h>
#include <pthread.h>
#include <sys/mman.h>

#include "base/hash.h"
#include "base/status.h"
#include "record/preload/preload.h"

enum {
    FIRST_CAPACITY = 1024,
    /* The most frames between malloc and the operator new that the program called. */
    OPERATOR_DEPTH_MAX = 8,
};

/* Open addressing; the key 0 marks a free slot. The table of sites is keyed by a stack's hash. */
struct table {
    struct block *slots;
    size_t mask;
    size_t count;
};

/* All zeros in a forked child, which so starts with an open lock and a heap of its own. */
static struct heap {
    pthread_mutex_t lock;
    struct ledger_heap *totals;
    struct table blocks;
    struct table sites;
} * heap;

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

static void lock(void)
{
    pthread_mutex_lock(&heap->lock);
}

static void unlock_and_leave(void)
{
    pthread_mutex_unlock(&heap->lock);
    heap_thread.is_busy = false;
}

static void end_block(const struct block *block, bool is_free)
{
    if (!block->site)
        return;
    block->site->site.live_blocks--;
    block->site->site.live_bytes -= block->size_bytes;
    heap->totals->live_bytes -= block->size_bytes;
    heap->totals->frees += is_free;
}

static void keep_block(const struct block *block)
{
    if (!table_make_room(&heap->blocks))
        return;
    struct block *slot = table_find(&heap->blocks, block->address);
    if (slot->address != 0)
        end_block(slot, true); /* it was freed in some way that we do not see */
    else
        heap->blocks.count++;
    *slot = *block;
}

static uint64_t hash_stack(const uint64_t *addresses, uint32_t depth)
{
    uint64_t hash = code_generation;
    for (uint32_t i = 0; i < depth; i++)
        hash = (hash << 23 | hash >> 41) * 5 + addresses[i];
    return hash_integer(hash) | 1;
}

static struct ledger_stack *find_site(const uint64_t *addresses, uint32_t depth, uint64_t hash)
{
    if (!heap->totals && (heap->totals = ledger_append(sizeof *heap->totals)))
        heap->totals->entry.kind = LEDGER_HEAP;
    if (!heap->totals || !table_make_room(&heap->sites))
        return NULL;
    struct block *slot;
    for (; (slot = table_find(&heap->sites, hash))->address != 0; hash += 2)
        if (slot->site->depth == depth &&
            memcmp(slot->site->addresses, addresses, depth * sizeof *addresses) == 0)
            return slot->site;
    struct ledger_stack *site = ledger_append_stack(addresses, depth);
    if (site) {
        site->entry.kind = LEDGER_SITE;
        *slot = (struct block){.address = hash, .site = site};
        heap->sites.count++;
    }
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
    uint64_t hash = hash_stack(addresses + skipped, depth - skipped);
    lock();
    struct ledger_stack *site = find_site(addresses + skipped, depth - skipped, hash);
    if (site) {
        if (old)
            end_block(old, false);
        keep_block(&(struct block){(uint64_t)address, size_bytes, site});
        site->site.allocations++;
        site->site.allocated_bytes += size_bytes - (old ? MIN(old->size_bytes, size_bytes) : 0);
        site->site.live_blocks++;
        site->site.live_bytes += size_bytes;
        struct ledger_heap *totals = heap->totals;
        totals->live_bytes += size_bytes;
        totals->peak_live_bytes = MAX(totals->peak_live_bytes, totals->live_bytes);
    }
    unlock_and_leave();
    errno = error;
}

void heap_remove(void *address)
{
    if (!address || !enter())
        return;
    lock();
    struct block block = table_take(&heap->blocks, (uint64_t)address);
    end_block(&block, true);
    unlock_and_leave();
}

struct block heap_detach(void *address)
{
    if (!address || !enter())
        return (struct block){0};
    lock();
    struct block block = table_take(&heap->blocks, (uint64_t)address);
    unlock_and_leave();
    return block;
}

void heap_restore(const struct block *block)
{
    if (!block->site || !enter())
        return;
    lock();
    keep_block(block);
    unlock_and_leave();
}

void heap_discard(const struct block *block)
{
    if (!block->site || !enter())
        return;
    lock();
    end_block(block, true);
    unlock_and_leave();
}
