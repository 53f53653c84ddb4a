/* Snappy, loaded when a page first needs it: it brings libstdc++, which would slow every start. */
#pragma once

#include <snappy-c.h>

#include "base/status.h"

struct snappy {
    __typeof__(snappy_max_compressed_length) *max_compressed_length;
    __typeof__(snappy_compress) *compress;
    __typeof__(snappy_uncompress) *uncompress;
};

enum status snappy_load(const struct snappy **snappy);
