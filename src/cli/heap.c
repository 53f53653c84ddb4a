#include "cli/heap.h"

#include <malloc.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "symbolize/slab.h"

enum {
    PREPARED_BYTES = 24 * 1024 * 1024,
    SMALL_BYTES = 256 * 1024,
    HEADERS_BYTES = 256,
    MAPPED_MIN_BYTES = 1024 * 1024
};

static bool is_limited(__rlimit_resource_t resource)
{
    struct rlimit limit;
    return getrlimit(resource, &limit) != 0 || limit.rlim_cur != RLIM_INFINITY;
}

/* glibc serves a request of any size from free heap before it maps memory. So this grows the heap
 * once, marks that part, and keeps it. */
void heap_prefer_huge_pages(void)
{
#ifdef __GLIBC__
    if (is_limited(RLIMIT_AS) || is_limited(RLIMIT_DATA) ||
        !mallopt(M_MMAP_THRESHOLD, PREPARED_BYTES + HUGE_PAGE_BYTES))
        return;
    mallopt(M_TRIM_THRESHOLD, PREPARED_BYTES + HUGE_PAGE_BYTES);
    mallopt(M_ARENA_MAX, 1); /* for other threads too */
    /* The gap is never used. It ends just before a huge page, which malloc's header would spoil. */
    static void *volatile gap;
    char *small = malloc(SMALL_BYTES);
    gap = malloc(-((uintptr_t)small + SMALL_BYTES + HEADERS_BYTES) % HUGE_PAGE_BYTES);
    char *large = malloc(PREPARED_BYTES);
    if (gap && large) {
        size_t lead_bytes = -(uintptr_t)large % HUGE_PAGE_BYTES;
        madvise(large + lead_bytes, PREPARED_BYTES - lead_bytes, MADV_HUGEPAGE);
    }
    free(small);
    free(large);
    mallopt(M_MMAP_THRESHOLD, MAPPED_MIN_BYTES);
#endif
}
