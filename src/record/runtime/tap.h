/* Reads the records of a ring without taking them, so the sampler still gets them all. */
#pragma once

#include "record/rings.h"
#include "record/runtime/runtime.h"

struct tap {
    int cpu;
    const struct perf_event_mmap_page *control;
    uint64_t position;
};

/* The next record, or nothing. It borrows from the ring, or where that wraps from `spare`. A reader
 * that has fallen far behind skips what it missed. */
struct slice tap_next(struct tap *tap, struct record_buffer *spare);
/* False for a record that is no sample with a stack. */
bool tap_parse_sample(const struct perf_event_attr *attr, struct slice record,
                      struct sampled_thread *thread);
