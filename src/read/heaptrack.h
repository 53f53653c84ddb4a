/* heaptrack's interpreted data file, versions 1 to 3: a heap profile and the five metrics. */
#pragma once

#include "read/reader.h"

bool heaptrack_detect(const struct probe *probe);
enum status heaptrack_read(struct reading *reading);
