/* gperftools' CPU profile (binary) and heap profile (text). Both end in a copy of the maps. */
#pragma once

#include "model/address_space.h"
#include "read/reader.h"

bool gperftools_cpu_detect(const struct probe *probe);
enum status gperftools_cpu_read(struct reading *reading);

bool gperftools_heap_detect(const struct probe *probe);
enum status gperftools_heap_read(struct reading *reading);

/* Adds the maps at the end of either format to `space`, and warns when they are missing or cut. */
enum status gperftools_read_maps(struct reading *reading, struct slice text,
                                 struct address_space *space);
