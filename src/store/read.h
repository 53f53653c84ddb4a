/* A store as an input. The selected profiles are summed by kind, with each entry's labels on its
 * samples. Each run's measurements become a source of their own. */
#pragma once

#include "read/reader.h"
#include "store/manifest.h"

enum status store_read(struct reading *reading);
