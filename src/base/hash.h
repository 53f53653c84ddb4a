/* XXH3, 64 bits. Hashes are stored in files, so the function can never change. */
#pragma once

#include "base/slice.h"

uint64_t hash_bytes(const void *data, size_t length);

/* For hash tables only: spreads an integer over the high bits. */
static inline uint64_t hash_integer(uint64_t value)
{
    value = (value ^ value >> 32) * 0x9e3779b97f4a7c15U;
    return (value ^ value >> 29) * 0xbf58476d1ce4e5b9U;
}

/* The same hash over pieces. Allocates nothing. */
struct hasher {
    char state[704];
};

/* hasher_add()'s faster path, from a file of its own that is compiled for AVX2. */
void hash_update_avx2(void *state, const void *data, size_t length);

void hasher_init(struct hasher *hasher);
void hasher_add(struct hasher *hasher, const void *data, size_t length);
uint64_t hasher_value(struct hasher *hasher);
