/* What a trace's rows say but do not mean: the placeholders that probex records, and those that
 * `--to probex` writes for its viewer. Both are put right once all rows are read. */
#pragma once

#include "codec/parquet/reader.h"
#include "read/reader.h"

/* Leaves the events sorted. */
enum status probex_correct(struct reading *reading, const struct parquet_file *file,
                           struct trace *trace);
