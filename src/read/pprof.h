/* pprof's protobuf, without loss: samples and locations keep their order and their duplicates. */
#pragma once

#include "read/reader.h"

bool pprof_detect(const struct probe *probe);
enum status pprof_read(struct reading *reading);
