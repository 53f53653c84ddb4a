#include "base/array.h"

enum status array_grow(struct arena *arena, void *items, uint32_t *capacity, uint64_t needed,
                       size_t item_bytes)
{
    if (needed >= UINT32_MAX)
        return FAIL(STATUS_LIMIT, "a table outgrew its 32-bit indices; give less input");
    uint64_t grown = MIN(MAX(needed, MAX(8, (uint64_t)*capacity * 2)), UINT32_MAX - 1);
    void *storage;
    memcpy(&storage, items, sizeof storage);
    storage = arena_resize(arena, storage, *capacity * item_bytes, grown * item_bytes);
    if (!storage)
        return STATUS_LIMIT;
    memcpy(items, &storage, sizeof storage);
    *capacity = (uint32_t)grown;
    return STATUS_OK;
}
