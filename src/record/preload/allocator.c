/* The malloc family. Each function calls the one that it hides, which may be another allocator's.
 */
#include <dlfcn.h>
#include <errno.h>
#include <gnu/libc-version.h>
#include <malloc.h>
#include <stdint.h>

#include "record/preload/ending.h"

enum {
    CLEARED_MAX_BYTES = 16 * 1024
};

static struct {
    void *(*malloc)(size_t);
    void *(*calloc)(size_t, size_t);
    void *(*realloc)(void *, size_t);
    void (*free)(void *);
    int (*posix_memalign)(void **, size_t, size_t);
    void *(*aligned_alloc)(size_t, size_t);
    void *(*memalign)(size_t, size_t);
    void *(*valloc)(size_t);
    void *(*pvalloc)(size_t);
} next;

static bool is_started;
static bool is_glibc_counted; /* allocations are counted, and the allocator is glibc's */

#define FIND(name) (next.name = (__typeof__(next.name))dlsym(RTLD_NEXT, #name))
#define NEXT(name) (__builtin_expect(is_started, 1) ? (void)0 : allocator_start(), next.name)

bool is_in_allocator(uint64_t address)
{
    struct dl_find_object object, allocator;
    return _dl_find_object((void *)address, &object) == 0 &&
           _dl_find_object((void *)next.malloc, &allocator) == 0 &&
           object.dlfo_link_map == allocator.dlfo_link_map;
}

size_t allocator_usable_bytes(uint64_t address)
{
    return is_glibc_counted ? malloc_usable_size((void *)address) : 0;
}

/* Runs before there is a second thread, since making one allocates. */
void allocator_start(void)
{
    if (is_started || heap_thread.is_busy)
        return;
    int error = errno;
    heap_thread.is_busy = true;
    FIND(malloc), FIND(calloc), FIND(realloc), FIND(free), FIND(posix_memalign);
    FIND(aligned_alloc), FIND(memalign), FIND(valloc), FIND(pvalloc);
    mappings_start();
    is_started = ledger_attach();
    if (ledger && ledger->counts_allocations) {
        heap_start();
        is_glibc_counted = is_in_allocator((uint64_t)gnu_get_libc_version());
    }
    heap_thread.is_busy = false;
    errno = error;
}

bool allocator_is_reached(void)
{
    void *(*allocate)(size_t) = (void *(*)(size_t))dlsym(RTLD_DEFAULT, "malloc");
    void (*release)(void *) = (void (*)(void *))dlsym(RTLD_DEFAULT, "free");
    uint64_t calls = heap_thread.calls;
    heap_thread.is_busy = true;
    release(allocate(1));
    heap_thread.is_busy = false;
    return heap_thread.calls != calls;
}

/* What an earlier owner left in a new block would pass for pointers, and hide lost blocks. Large
 * blocks are mostly fresh pages, which must not be touched. */
static void *cleared(char *block, size_t kept_bytes, size_t size_bytes)
{
    if (!block || !ledger || !ledger->counts_allocations)
        return block;
    size_t usable_bytes = MAX(size_bytes, allocator_usable_bytes((uint64_t)block));
    if (usable_bytes > kept_bytes)
        memset(block + kept_bytes, 0, MIN(usable_bytes - kept_bytes, CLEARED_MAX_BYTES));
    return block;
}

/* Inlined, so that the frame is that of the function which the program called. */
static inline __attribute__((always_inline)) void *counted(void *block, size_t size_bytes)
{
    heap_add(block, size_bytes, NULL, __builtin_frame_address(0));
    return block;
}

static inline __attribute__((always_inline)) void *resize(void *block, size_t size_bytes)
{
    /* A program may have used more than it asked for, and only glibc is asked how much. */
    size_t kept_bytes =
        is_glibc_counted || !block ? allocator_usable_bytes((uint64_t)block) : SIZE_MAX;
    heap_thread.is_resizing = true;
    struct block old = heap_detach(block);
    void *resized = cleared(NEXT(realloc)(block, size_bytes), kept_bytes, size_bytes);
    if (resized)
        heap_add(resized, size_bytes, &old, __builtin_frame_address(0));
    else if (size_bytes == 0)
        heap_discard(&old);
    else
        heap_restore(&old);
    heap_thread.is_resizing = false;
    return resized;
}

EXPORT void *malloc(size_t size_bytes)
{
    return counted(cleared(NEXT(malloc)(size_bytes), 0, size_bytes), size_bytes);
}

EXPORT void *calloc(size_t count, size_t item_bytes)
{
    return counted(NEXT(calloc)(count, item_bytes), count * item_bytes);
}

EXPORT void *realloc(void *block, size_t size_bytes)
{
    return resize(block, size_bytes);
}

EXPORT void *reallocarray(void *block, size_t count, size_t item_bytes)
{
    size_t size_bytes;
    if (!__builtin_mul_overflow(count, item_bytes, &size_bytes))
        return resize(block, size_bytes);
    errno = ENOMEM;
    return NULL;
}

EXPORT void free(void *block)
{
    if (__builtin_expect(is_ending_copy, 0)) {
        heap_remove_alone(block); /* a stopped thread may hold the allocator's lock */
        return;
    }
    heap_remove(block);
    NEXT(free)(block);
}

EXPORT int posix_memalign(void **block, size_t alignment, size_t size_bytes)
{
    int error = NEXT(posix_memalign)(block, alignment, size_bytes);
    counted(cleared(error == 0 ? *block : NULL, 0, size_bytes), size_bytes);
    return error;
}

EXPORT void *aligned_alloc(size_t alignment, size_t size_bytes)
{
    return counted(cleared(NEXT(aligned_alloc)(alignment, size_bytes), 0, size_bytes), size_bytes);
}

EXPORT void *memalign(size_t alignment, size_t size_bytes)
{
    return counted(cleared(NEXT(memalign)(alignment, size_bytes), 0, size_bytes), size_bytes);
}

EXPORT void *valloc(size_t size_bytes)
{
    return counted(NEXT(valloc)(size_bytes), size_bytes);
}

EXPORT void *pvalloc(size_t size_bytes)
{
    return counted(NEXT(pvalloc)(size_bytes), size_bytes);
}
