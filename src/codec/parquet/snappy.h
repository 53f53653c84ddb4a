/* Snappy, loaded when a page first needs it: it brings libstdc++, which would slow every start. */
#pragma once

#include <snappy-c.h>

#include "base/slice.h"
#include "base/status.h"

struct snappy {
    __typeof__(snappy_max_compressed_length) *max_compressed_length;
    __typeof__(snappy_uncompress) *uncompress;
};

enum status snappy_load(const struct snappy **snappy);
/* After snappy_load(), and on one thread at a time. `packed` has room for max_compressed_length(),
 * which `*packed_bytes` says at first. */
enum status snappy_pack(struct slice plain, char *packed, size_t *packed_bytes);
