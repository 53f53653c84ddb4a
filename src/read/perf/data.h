/* perf.data, as `perf record` writes it to a file or to a pipe. */
#pragma once

#include "read/reader.h"

bool perf_data_detect(const struct probe *probe);
enum status perf_data_read(struct reading *reading);
