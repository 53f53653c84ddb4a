/* The anonymous memory that the program maps for itself. The C library's own mappings, such as
 * thread stacks and malloc's arenas, never come through here. */
#include <dlfcn.h>
#include <errno.h>
#include <stdarg.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/sort.h"
#include "record/preload/account.h"
#include "record/preload/ending.h"
#include "record/preload/table.h"

enum {
    FIRST_CAPACITY = 128
};

static struct {
    __typeof__(mmap) *mmap;
    __typeof__(munmap) *munmap;
    __typeof__(mremap) *mremap;
} next;

/* In order of address, in whole pages, and never overlapping. */
static struct {
    struct block *items;
    size_t count, capacity;
} mappings;
static struct lock lock;

void mappings_start(void)
{
    next.mmap = (__typeof__(next.mmap))dlsym(RTLD_NEXT, "mmap");
    next.munmap = (__typeof__(next.munmap))dlsym(RTLD_NEXT, "munmap");
    next.mremap = (__typeof__(next.mremap))dlsym(RTLD_NEXT, "mremap");
}

void mappings_lock(void)
{
    lock_take(&lock);
}

void mappings_unlock(void)
{
    lock_release(&lock);
}

void mappings_start_child(bool keeps_them)
{
    lock = (struct lock){0};
    if (!keeps_them)
        memset(&mappings, 0, sizeof mappings);
}

size_t mappings_list(const struct block **items)
{
    *items = mappings.items;
    return mappings.count;
}

static bool make_room(void)
{
    if (mappings.count < mappings.capacity)
        return true;
    size_t capacity = MAX(2 * mappings.capacity, FIRST_CAPACITY);
    struct block *larger = inherited_memory(capacity * sizeof *larger);
    if (!larger) {
        ledger->is_incomplete = true;
        return false;
    }
    if (mappings.items) {
        memcpy(larger, mappings.items, mappings.count * sizeof *larger);
        private_memory_free(mappings.items, mappings.capacity * sizeof *larger);
    }
    mappings.items = larger;
    mappings.capacity = capacity;
    return true;
}

static size_t count_starting_up_to(uint64_t address)
{
    return count_keys_up_to(mappings.items, mappings.count, sizeof *mappings.items, address);
}

static void insert(struct block mapping)
{
    if (mapping.size_bytes == 0 || !make_room())
        return;
    size_t at = count_starting_up_to(mapping.address);
    memmove(mappings.items + at + 1, mappings.items + at, (mappings.count++ - at) * sizeof mapping);
    mappings.items[at] = mapping;
    if (account_owns(mapping.site))
        mapping.site->site.mapped_bytes += mapping.size_bytes;
}

static uint64_t whole_pages(size_t size_bytes)
{
    uint64_t page_bytes = (uint64_t)getpagesize();
    return (size_bytes + page_bytes - 1) & -page_bytes;
}

/* Whatever lay in the range is gone. */
static void cut(const void *address, size_t size_bytes)
{
    uint64_t start = (uint64_t)address, limit = start + whole_pages(size_bytes);
    for (size_t after; start < limit && (after = count_starting_up_to(limit - 1)) > 0;) {
        struct block old = mappings.items[after - 1];
        uint64_t old_limit = old.address + old.size_bytes;
        if (old_limit <= start)
            break;
        memmove(mappings.items + after - 1, mappings.items + after,
                (mappings.count-- - after) * sizeof old);
        if (account_owns(old.site))
            old.site->site.mapped_bytes -= old.size_bytes;
        insert((struct block){old.address, start - MIN(start, old.address), old.site});
        insert((struct block){limit, old_limit - MIN(old_limit, limit), old.site});
    }
}

static bool is_known(const void *address)
{
    size_t after = count_starting_up_to((uint64_t)address);
    const struct block *mapping = after > 0 ? &mappings.items[after - 1] : NULL;
    return mapping && (uint64_t)address - mapping->address < mapping->size_bytes;
}

static void add(const void *address, size_t size_bytes, struct ledger_stack *site)
{
    if (site)
        insert((struct block){(uint64_t)address, whole_pages(size_bytes), site});
}

/* What an allocator maps is counted when it is handed out. */
static bool enter_for(void *frame)
{
    allocator_start();
    return !is_in_allocator(caller_of(frame).pc) && heap_enter();
}

/* The plain system calls serve while dlsym() is still looking for the functions. */
EXPORT void *mmap(void *hint, size_t size_bytes, int protection, int flags, int descriptor,
                  off_t offset)
{
    allocator_start();
    void *address = next.mmap ? next.mmap(hint, size_bytes, protection, flags, descriptor, offset)
                              : (void *)syscall(SYS_mmap, hint, size_bytes, (long)protection,
                                                (long)flags, (long)descriptor, offset);
    if (address == MAP_FAILED || !enter_for(__builtin_frame_address(0)))
        return address;
    int error = errno;
    struct ledger_stack *site =
        flags & MAP_ANONYMOUS ? heap_site_of(__builtin_frame_address(0)) : NULL;
    mappings_lock();
    cut(address, size_bytes);
    add(address, size_bytes, site);
    mappings_unlock();
    heap_leave();
    errno = error;
    return address;
}

EXPORT __typeof__(mmap64) mmap64 __attribute__((alias("mmap")));

/* These two hold the lock through the call: after it, another thread may get the address. */
EXPORT int munmap(void *address, size_t size_bytes)
{
    bool is_counted = enter_for(__builtin_frame_address(0));
    if (is_counted)
        mappings_lock();
    int result = next.munmap ? next.munmap(address, size_bytes)
                             : (int)syscall(SYS_munmap, address, size_bytes);
    if (!is_counted)
        return result;
    if (result == 0)
        cut(address, size_bytes);
    mappings_unlock();
    heap_leave();
    return result;
}

EXPORT void *mremap(void *old, size_t old_bytes, size_t size_bytes, int flags, ...)
{
    va_list list;
    va_start(list, flags);
    void *wanted = flags & (MREMAP_FIXED | MREMAP_DONTUNMAP) ? va_arg(list, void *) : NULL;
    va_end(list);
    bool is_counted = enter_for(__builtin_frame_address(0));
    if (is_counted)
        mappings_lock();
    void *address =
        next.mremap ? next.mremap(old, old_bytes, size_bytes, flags, wanted)
                    : (void *)syscall(SYS_mremap, old, old_bytes, size_bytes, (long)flags, wanted);
    if (!is_counted)
        return address;
    int error = errno;
    if (address != MAP_FAILED) {
        struct ledger_stack *site = is_known(old) ? heap_site_of(__builtin_frame_address(0)) : NULL;
        cut(old, flags & MREMAP_DONTUNMAP ? 0 : old_bytes);
        cut(address, size_bytes);
        add(address, size_bytes, site);
    }
    mappings_unlock();
    heap_leave();
    errno = error;
    return address;
}
