/* A pc histogram: "pid N", "samples N", then "HEXPC COUNT" lines. */
#pragma once

#include "read/reader.h"

bool histogram_detect(const struct probe *probe);
enum status histogram_read(struct reading *reading);
