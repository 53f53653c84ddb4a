#include "base/sort.h"

static uint64_t key_at(const char *items, size_t position, size_t item_bytes)
{
    uint64_t key;
    memcpy(&key, items + position * item_bytes, sizeof key);
    return key;
}

static inline __attribute__((always_inline)) void
distribute_sized(const char *from, char *to, size_t count, size_t item_bytes, unsigned shift)
{
    size_t next[256] = {0};
    for (size_t i = 0; i < count; i++)
        next[key_at(from, i, item_bytes) >> shift & 255]++;
    for (size_t digit = 0, start = 0; digit < 256; digit++) {
        start += next[digit];
        next[digit] = start - next[digit];
    }
    for (size_t i = 0; i < count; i++)
        memcpy(to + next[key_at(from, i, item_bytes) >> shift & 255]++ * item_bytes,
               from + i * item_bytes, item_bytes);
}

/* The usual sizes get a loop of their own, in which an item is moved without a call. */
static void distribute(const char *from, char *to, size_t count, size_t item_bytes, unsigned shift)
{
    if (item_bytes == 8)
        distribute_sized(from, to, count, 8, shift);
    else if (item_bytes == 16)
        distribute_sized(from, to, count, 16, shift);
    else if (item_bytes == 24)
        distribute_sized(from, to, count, 24, shift);
    else
        distribute_sized(from, to, count, item_bytes, shift);
}

enum status sort_by_key(struct arena *arena, void *items, size_t count, size_t item_bytes)
{
    uint64_t varying_bits = 0;
    bool is_sorted = true;
    for (size_t i = 1; i < count; i++) {
        uint64_t previous = key_at(items, i - 1, item_bytes);
        uint64_t key = key_at(items, i, item_bytes);
        varying_bits |= previous ^ key;
        is_sorted &= previous <= key;
    }
    if (is_sorted)
        return STATUS_OK;
    char *scratch = arena_allocate(arena, count, item_bytes);
    if (!scratch)
        return STATUS_LIMIT;
    char *from = items;
    for (unsigned shift = 0; shift < 64; shift += 8) {
        if ((varying_bits >> shift & 255) == 0)
            continue;
        char *to = from == scratch ? items : scratch;
        distribute(from, to, count, item_bytes, shift);
        from = to;
    }
    if (from == scratch)
        memcpy(items, scratch, count * item_bytes);
    arena_release(arena, scratch, count * item_bytes);
    return STATUS_OK;
}
