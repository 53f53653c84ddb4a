#pragma once

#include "base/slice.h"
#include "base/status.h"

/* Makes the store "input" from a fuzzer's bytes, with right checksums. */
enum status store_from_fuzz(struct slice bytes);
