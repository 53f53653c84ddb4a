/* The malloc family. Each function calls the one that it hides, which may be another allocator's.
 */
#include <dlfcn.h>
#include <errno.h>
#include <stdint.h>

#include "record/preload/preload.h"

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

#define FIND(name) (next.name = (__typeof__(next.name))dlsym(RTLD_NEXT, #name))
#define NEXT(name) (__builtin_expect(is_started, 1) ? (void)0 : allocator_start(), next.name)

/* Runs before there is a second thread, since making one allocates. */
void allocator_start(void)
{
    if (is_started || heap_thread.is_busy)
        return;
    int error = errno;
    heap_thread.is_busy = true;
    FIND(malloc), FIND(calloc), FIND(realloc), FIND(free), FIND(posix_memalign);
    FIND(aligned_alloc), FIND(memalign), FIND(valloc), FIND(pvalloc);
    is_started = ledger_attach();
    if (ledger && ledger->counts_allocations)
        heap_start();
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

/* Inlined, so that the frame is that of the function which the program called. */
static inline __attribute__((always_inline)) void *counted(void *block, size_t size_bytes)
{
    heap_add(block, size_bytes, NULL, __builtin_frame_address(0));
    return block;
}

static inline __attribute__((always_inline)) void *resize(void *block, size_t size_bytes)
{
    struct block old = heap_detach(block);
    void *resized = NEXT(realloc)(block, size_bytes);
    if (resized)
        heap_add(resized, size_bytes, &old, __builtin_frame_address(0));
    else if (size_bytes == 0)
        heap_discard(&old);
    else
        heap_restore(&old);
    return resized;
}

EXPORT void *malloc(size_t size_bytes)
{
    return counted(NEXT(malloc)(size_bytes), size_bytes);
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
    heap_remove(block);
    NEXT(free)(block);
}

EXPORT int posix_memalign(void **block, size_t alignment, size_t size_bytes)
{
    int error = NEXT(posix_memalign)(block, alignment, size_bytes);
    counted(error == 0 ? *block : NULL, size_bytes);
    return error;
}

EXPORT void *aligned_alloc(size_t alignment, size_t size_bytes)
{
    return counted(NEXT(aligned_alloc)(alignment, size_bytes), size_bytes);
}

EXPORT void *memalign(size_t alignment, size_t size_bytes)
{
    return counted(NEXT(memalign)(alignment, size_bytes), size_bytes);
}

EXPORT void *valloc(size_t size_bytes)
{
    return counted(NEXT(valloc)(size_bytes), size_bytes);
}

EXPORT void *pvalloc(size_t size_bytes)
{
    return counted(NEXT(pvalloc)(size_bytes), size_bytes);
}
