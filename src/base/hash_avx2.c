#include "base/hash.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

void hash_update_avx2(void *state, const void *data, size_t length)
{
    XXH3_64bits_update(state, data, length);
}
