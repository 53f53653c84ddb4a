#include "symbolize/slab.h"

#include <sys/mman.h>

void *slab_take(struct slab *slab, size_t bytes)
{
    if (slab->step_bytes < HUGE_PAGE_BYTES)
        return arena_allocate(slab->arena, bytes, 1);
    bytes += -bytes % SLAB_ALIGNMENT;
    if (bytes > slab->left_bytes || !slab->at) {
        size_t block_bytes = MAX(bytes, slab->step_bytes);
        char *block = arena_allocate(slab->arena, block_bytes + HUGE_PAGE_BYTES, 1);
        if (!block)
            return NULL;
        slab->at = block + -(uintptr_t)block % HUGE_PAGE_BYTES;
        slab->left_bytes = block_bytes;
        madvise(slab->at, block_bytes - block_bytes % HUGE_PAGE_BYTES, MADV_HUGEPAGE);
    }
    slab->at += bytes;
    slab->left_bytes -= bytes;
    return slab->at - bytes;
}
