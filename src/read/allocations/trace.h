/* An allocation trace: one alloc, resize or free on each line. */
#pragma once

#include "read/reader.h"

bool allocation_trace_detect(const struct probe *probe);
enum status allocation_trace_read(struct reading *reading);
