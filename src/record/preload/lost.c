/* Finds the blocks that no chain of pointers reaches, as a garbage collector would. Any aligned
 * word that points into a block counts, so what is left is valgrind's definitely and indirectly
 * lost. This runs once, in the copy of a process that is ending, and frees nothing. */
#include <dlfcn.h>
#include <sys/auxv.h>

#include "base/sort.h"
#include "record/preload/account.h"
#include "record/preload/ending.h"
#include "record/preload/regions.h"

enum {
    RADIX_BITS = 11,
    ALIGNMENT_BITS = 3,
    /* Pointers into one stretch of memory share a hint, from which their blocks are a few steps. */
    STRETCH_BITS = 9,
    HINT_STEPS_MAX = 16,
    HINTED_BYTES = 8192,
};

extern void *first_stack_top __asm__("__libc_stack_end");

/* This is a root like all static data, so it holds no address within a block. */
static struct {
    struct regions regions;
    struct block *blocks; /* in order of address */
    size_t count;
    uint32_t *hints; /* by stretch: near what count_starting_up_to() gives there, or 0 */
    size_t hint_mask;
    bool *is_reached;
    size_t *pending; /* reached, but not yet searched */
    size_t pending_count;
    bool is_in_allocator;
} search;

static struct block *sort_blocks(struct block *blocks, struct block *spare, size_t count)
{
    static size_t starts[1 << RADIX_BITS];
    uint64_t differing = 0;
    for (size_t i = 0; i < count; i++)
        differing |= blocks[i].address ^ blocks[0].address;
    for (unsigned shift = ALIGNMENT_BITS; shift < 64 && differing >> shift; shift += RADIX_BITS) {
        memset(starts, 0, sizeof starts);
        for (size_t i = 0; i < count; i++)
            starts[(blocks[i].address >> shift) % COUNT_OF(starts)]++;
        for (size_t digit = 0, total = 0; digit < COUNT_OF(starts); digit++) {
            total += starts[digit];
            starts[digit] = total - starts[digit];
        }
        for (size_t i = 0; i < count; i++)
            spare[starts[(blocks[i].address >> shift) % COUNT_OF(starts)]++] = blocks[i];
        struct block *sorted = spare;
        spare = blocks;
        blocks = sorted;
    }
    return blocks;
}

static uint32_t *hint_of(uint64_t address)
{
    return &search.hints[address >> STRETCH_BITS & search.hint_mask];
}

/* The far parts of a large block get theirs when something points there. */
static void leave_hints(void)
{
    for (size_t i = 0; i < search.count; i++) {
        const struct block *block = &search.blocks[i];
        for (uint64_t at = 0; at <= MIN(block->size_bytes, HINTED_BYTES); at += 1 << STRETCH_BITS)
            *hint_of(block->address + at) = (uint32_t)i + 1;
    }
}

static bool prepare(void)
{
    size_t count = search.count = heap_copy_blocks(NULL);
    struct block *blocks = private_memory(2 * count * sizeof *blocks);
    search.is_reached = private_memory(count * sizeof *search.is_reached);
    while (search.hint_mask < count)
        search.hint_mask = 2 * search.hint_mask + 1;
    search.hints = private_memory((search.hint_mask + 1) * sizeof *search.hints);
    if (!blocks || !search.is_reached || !search.hints || !regions_load(&search.regions))
        return false;
    fill_memory(blocks, 2 * count * sizeof *blocks);
    heap_copy_blocks(blocks);
    search.blocks = sort_blocks(blocks, blocks + count, count);
    search.pending = (size_t *)(search.blocks == blocks ? blocks + count : blocks);
    leave_hints();
    return true;
}

static size_t count_starting_up_to(uint64_t address)
{
    uint32_t *hint = hint_of(address);
    size_t after = *hint;
    for (int step = 0; after > 0 && step <= HINT_STEPS_MAX; step++) {
        if (search.blocks[after - 1].address > address)
            after--;
        else if (after < search.count && search.blocks[after].address <= address)
            after++;
        else
            return after;
    }
    after = count_keys_up_to(search.blocks, search.count, sizeof *search.blocks, address);
    *hint = (uint32_t)after;
    return after;
}

/* The position of the block that holds `address`, or the number of blocks. */
static size_t find_block(uint64_t address)
{
    size_t after = count_starting_up_to(address);
    const struct block *block = &search.blocks[after - (after > 0)];
    return address - block->address < MAX(block->size_bytes, 1) ? after - 1 : search.count;
}

static void reach(size_t position)
{
    if (position < search.count && !search.is_reached[position]) {
        search.is_reached[position] = true;
        search.pending[search.pending_count++] = position;
    }
}

static void follow_pointers(struct ledger_range range)
{
    const struct block *last = &search.blocks[search.count - 1];
    uint64_t lowest = search.blocks[0].address, span = last->address + last->size_bytes - lowest;
    for (uint64_t at = (range.start + 7) & ~(uint64_t)7; at + 8 <= range.limit; at += 8) {
        uint64_t word = *(const uint64_t *)at;
        size_t position = word - lowest <= span ? find_block(word) : search.count;
        if (position == search.count)
            continue;
        /* glibc points to free memory by its header, which overlaps the block before it. */
        const struct block *block = &search.blocks[position];
        if (!search.is_in_allocator || word == block->address || word % 16 != 0 ||
            word + 8 < block->address + block->size_bytes)
            reach(position);
    }
}

/* Blocks that lie within the range are no part of the root. */
static void search_root(uint64_t start, uint64_t limit)
{
    for (size_t next = count_starting_up_to(start); start < limit; next++) {
        const struct block *block = next < search.count ? &search.blocks[next] : NULL;
        regions_visit(&search.regions,
                      (struct ledger_range){start, block ? MIN(limit, block->address) : limit},
                      follow_pointers);
        start = block ? block->address + block->size_bytes : limit;
    }
}

/* A library's variables lie in its file's mapping, and in anonymous memory right after that. */
static void search_static_data(const struct region *region)
{
    struct dl_find_object object;
    if (!region->is_writable || region->is_shared)
        return;
    search.is_in_allocator = is_in_allocator(region->start);
    if (region->is_file)
        search_root(region->start, region->limit);
    else if (_dl_find_object((void *)region->start, &object) == 0)
        search_root(region->start, MIN(region->limit, (uint64_t)object.dlfo_map_end));
    search.is_in_allocator = false;
}

/* Searches the memory around `address`, which is a block or a mapping. Only the part from `stack`
 * on is in use, if that lies there too. */
static void search_around(uint64_t address, uint64_t stack)
{
    const struct region *region = regions_find(&search.regions, address);
    if (find_block(address) < search.count)
        reach(find_block(address));
    else if (region)
        search_root(stack >= region->start && stack <= address ? stack : region->start,
                    region->limit);
}

static void search_thread(const struct thread_roots *thread)
{
    search_around(thread->stack, thread->stack);
    search_around(thread->control, thread->stack);
    regions_visit(&search.regions, thread->registers, follow_pointers);
    /* The first thread's stack lies apart, and it may be running on another one. */
    if (thread->is_first)
        search_around((uint64_t)first_stack_top, thread->stack);
}

/* The loader keeps its pointers in memory that it took before there was a malloc, and in the stacks
 * of threads that have ended. */
static void reach_blocks_of_loader(void)
{
    struct dl_find_object loader;
    if (_dl_find_object((void *)getauxval(AT_BASE), &loader) != 0)
        return;
    for (size_t i = 0; i < search.count; i++) {
        const struct ledger_stack *site = search.blocks[i].site;
        if (site->depth > 0 && site->addresses[0] >= (uint64_t)loader.dlfo_map_start &&
            site->addresses[0] < (uint64_t)loader.dlfo_map_end)
            reach(i);
    }
}

static void search_roots(const struct thread_roots *own, const struct stopped_thread *threads,
                         size_t thread_count)
{
    for (size_t i = 0; i < search.regions.count; i++)
        search_static_data(&search.regions.items[i]);
    const struct block *mappings;
    for (size_t i = 0, count = mappings_list(&mappings); i < count; i++)
        search_root(mappings[i].address, mappings[i].address + mappings[i].size_bytes);
    search_around((uint64_t)first_stack_top, (uint64_t)first_stack_top); /* the environment */
    search_thread(own);
    for (size_t i = 0; i < thread_count; i++)
        if (threads[i].state == THREAD_STOPPED)
            search_thread(&threads[i].roots);
    reach_blocks_of_loader();
}

bool find_lost_blocks(const struct thread_roots *own, const struct stopped_thread *threads,
                      size_t thread_count)
{
    if (!prepare())
        return false;
    search_roots(own, threads, thread_count);
    while (search.pending_count > 0) {
        const struct block *block = &search.blocks[search.pending[--search.pending_count]];
        uint64_t size_bytes = MAX(block->size_bytes, allocator_usable_bytes(block->address));
        regions_visit(&search.regions,
                      (struct ledger_range){block->address, block->address + size_bytes},
                      follow_pointers);
    }
    for (size_t i = 0; i < search.count; i++) {
        const struct block *block = &search.blocks[i];
        if (!search.is_reached[i] && account_owns(block->site)) {
            block->site->site.lost_blocks++;
            block->site->site.lost_bytes += block->size_bytes;
        }
    }
    return true;
}
