/* Event traces: Parquet files in the schema of the probex profiler, finished or not. */
#pragma once

#include "read/reader.h"

bool trace_detect(const struct probe *probe);
enum status trace_read(struct reading *reading);
