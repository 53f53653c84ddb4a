#include "base/hash.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

static XXH3_state_t *state_of(struct hasher *hasher)
{
    _Static_assert(sizeof(XXH3_state_t) + 64 <= sizeof hasher->state, "room to align the state");
    return (void *)(hasher->state + (-(uintptr_t)hasher->state & 63));
}

uint64_t hash_bytes(const void *data, size_t length)
{
    return XXH3_64bits(data, length);
}

void hasher_init(struct hasher *hasher)
{
    *hasher = (struct hasher){0};
    XXH3_64bits_reset(state_of(hasher));
}

void hasher_add(struct hasher *hasher, const void *data, size_t length)
{
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2")) {
        hash_update_avx2(state_of(hasher), data, length);
        return;
    }
#endif
    XXH3_64bits_update(state_of(hasher), data, length);
}

uint64_t hasher_value(struct hasher *hasher)
{
    return XXH3_64bits_digest(state_of(hasher));
}
