/* One process's live blocks and allocation sites. */
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

#include "base/hash.h"
#include "record/preload/account.h"
#include "record/preload/ending.h"
#include "record/preload/python.h"
#include "record/preload/table.h"

enum {
    BLOCK_SHARD_BITS = 5,
    REGION_BITS = 20,
    SITE_SHARDS = 16,
    /* The most frames between malloc and the operator new that the program called. */
    OPERATOR_DEPTH_MAX = 8,
};

struct shard {
    _Alignas(128) struct lock lock;
    struct table table;
};

/* Threads mostly allocate from regions of their own, and so seldom meet at these locks. A forked
 * child keeps its parent's blocks: it does not count them, but they may point to its own. */
static struct shard blocks[1 << BLOCK_SHARD_BITS]; /* by region of memory */
static struct shard sites[SITE_SHARDS];            /* by thread; the key is a stack's hash */

/* The kernel zeroes this in a forked child, which so notices even a fork that runs no handlers. */
static struct process {
    pid_t id;
    bool knows_every_block;
} * process;

static _Atomic bool is_counting;
static _Atomic uint32_t thread_count;

_Thread_local struct heap_thread heap_thread;
static _Thread_local bool is_forking;
static _Thread_local struct process forking_process;

static void start_child(bool keeps_blocks)
{
    for (struct shard *shard = blocks; shard < blocks + COUNT_OF(blocks); shard++)
        *shard = (struct shard){.table = keeps_blocks ? shard->table : (struct table){0}};
    memset(sites, 0, sizeof sites);
    python_reader_count = 0;
    account_forget();
    mappings_start_child(keeps_blocks);
    *process = (struct process){getpid(), keeps_blocks && process->knows_every_block};
}

bool heap_enter(void)
{
    if (!is_counting || heap_thread.is_busy)
        return false;
    heap_thread.is_busy = true;
    atomic_signal_fence(memory_order_seq_cst);
    if (__builtin_expect(process->id == 0, 0))
        start_child(false);
    if (__builtin_expect(python_reader_count != 0, 0))
        python_await_readers();
    return true;
}

void heap_leave(void)
{
    atomic_signal_fence(memory_order_seq_cst);
    heap_thread.is_busy = false;
}

static void before_fork(void)
{
    if (!(is_forking = heap_enter()))
        return;
    forking_process = *process;
    mappings_lock();
    for (size_t i = 0; i < COUNT_OF(blocks); i++)
        lock_take(&blocks[i].lock);
}

static void after_fork_in_parent(void)
{
    if (!is_forking)
        return;
    for (size_t i = 0; i < COUNT_OF(blocks); i++)
        lock_release(&blocks[i].lock);
    mappings_unlock();
    heap_leave();
}

static void after_fork_in_child(void)
{
    if (!is_forking)
        return;
    *process = forking_process;
    start_child(true);
    heap_leave();
}

void heap_start(void)
{
    if (!(process = private_memory(sizeof *process))) {
        ledger->is_incomplete = true;
        return;
    }
    *process = (struct process){getpid(), true};
    is_counting = true;
    pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}

bool heap_is_of_this_process(void)
{
    return is_counting && process->id == getpid();
}

bool heap_knows_every_block(void)
{
    return process->knows_every_block;
}

void heap_stop(void)
{
    is_counting = false;
}

size_t heap_copy_blocks(struct block *copies)
{
    size_t count = 0;
    for (const struct shard *shard = blocks; shard < blocks + COUNT_OF(blocks); shard++) {
        const struct table *table = &shard->table;
        count += copies ? 0 : table->count;
        for (size_t i = 0; copies && table->slots && i <= table->mask; i++)
            if (table->slots[i].address != 0)
                copies[count++] = table->slots[i];
    }
    return count;
}

static struct shard *shard_of(uint64_t address)
{
    return &blocks[hash_integer(address >> REGION_BITS) >> (64 - BLOCK_SHARD_BITS)];
}

static struct block take_block(uint64_t address)
{
    struct shard *shard = shard_of(address);
    lock_take(&shard->lock);
    struct block block = table_take(&shard->table, address);
    lock_release(&shard->lock);
    return block;
}

static void keep_block(const struct block *block)
{
    struct shard *shard = shard_of(block->address);
    lock_take(&shard->lock);
    if (table_make_room(&shard->table)) {
        struct block *slot = table_find(&shard->table, block->address);
        if (slot->address != 0)
            account_free(slot, false); /* it was freed in some way that we do not see */
        else
            shard->table.count++;
        *slot = *block;
    }
    lock_release(&shard->lock);
}

static uint64_t hash_stack(const uint64_t *addresses, uint32_t depth)
{
    uint64_t hash = code_generation;
    for (uint32_t i = 0; i < depth; i++)
        hash = (hash << 23 | hash >> 41) * 5 + addresses[i];
    return hash_integer(hash) | 1;
}

static struct ledger_stack *find_site(struct table *table, const uint64_t *addresses,
                                      uint32_t depth)
{
    const struct ledger_heap *totals = account_open();
    if (!totals || !table_make_room(table))
        return NULL;
    uint64_t hash = hash_stack(addresses, depth);
    struct block *slot;
    for (; (slot = table_find(table, hash))->address != 0; hash += 2)
        if (slot->site->depth == depth &&
            memcmp(slot->site->addresses, addresses, depth * sizeof *addresses) == 0)
            return slot->site;
    struct ledger_stack *site = ledger_append_stack(addresses, depth);
    if (site) {
        site->site.heap_offset = ledger_offset(totals);
        site->entry.kind = LEDGER_SITE;
        *slot = (struct block){.address = hash, .site = site};
        table->count++;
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

struct ledger_stack *heap_site_of(void *frame)
{
    uint64_t addresses[LEDGER_DEPTH_MAX];
    uint32_t depth = unwind_with_python(caller_of(frame), true, addresses);
    uint32_t skipped = count_operator_frames(addresses, depth);
    if (heap_thread.number == 0)
        heap_thread.number = ++thread_count;
    struct shard *shard = &sites[heap_thread.number % SITE_SHARDS];
    lock_take(&shard->lock);
    struct ledger_stack *site = find_site(&shard->table, addresses + skipped, depth - skipped);
    lock_release(&shard->lock);
    return site;
}

/* Tells blocks apart without being a pointer, which would keep a lost block reachable. */
static uint64_t fingerprint_of(const struct block *block)
{
    return ~block->address ^ (uint64_t)block->site << 16;
}

void heap_add(void *address, size_t size_bytes, const struct block *old, void *frame)
{
    heap_thread.calls++;
    if (!address || !heap_enter())
        return;
    int error = errno;
    table_prefetch(&shard_of((uint64_t)address)->table, (uint64_t)address);
    struct block block = {(uint64_t)address, size_bytes, heap_site_of(frame)};
    if (block.site) {
        keep_block(&block);
        account_allocation(&block, old);
        heap_thread.latest_block = fingerprint_of(&block);
    }
    heap_leave();
    errno = error;
}

static void count_free(const struct block *block)
{
    account_free(block, fingerprint_of(block) == heap_thread.latest_block);
}

void heap_remove(void *address)
{
    if (!address || !heap_enter())
        return;
    struct block block = take_block((uint64_t)address);
    count_free(&block);
    heap_leave();
}

void heap_remove_alone(void *address)
{
    if (!address)
        return;
    struct block block = table_take(&shard_of((uint64_t)address)->table, (uint64_t)address);
    account_free(&block, false);
}

struct block heap_detach(void *address)
{
    if (!address || !heap_enter())
        return (struct block){0};
    struct block block = take_block((uint64_t)address);
    heap_leave();
    return block;
}

void heap_restore(const struct block *block)
{
    if (!block->site || !heap_enter())
        return;
    keep_block(block);
    heap_leave();
}

void heap_discard(const struct block *block)
{
    if (!block->site || !heap_enter())
        return;
    count_free(block);
    heap_leave();
}
