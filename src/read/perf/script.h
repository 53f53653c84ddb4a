/* The text that `perf script` prints, with any choice of fields. */
#pragma once

#include "read/reader.h"

bool perf_script_detect(const struct probe *probe);
enum status perf_script_read(struct reading *reading);
