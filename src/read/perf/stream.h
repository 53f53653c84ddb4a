/* The records of a perf.data file, one at a time, with those of `perf record -z` unpacked. */
#pragma once

#include "base/hash.h"
#include "io/input.h"

/* The records that perf adds to the kernel's. */
enum file_record_type {
    FILE_RECORD_FIRST = 64,
    FILE_RECORD_ATTR = 64,
    FILE_RECORD_TRACING_DATA = 66,
    FILE_RECORD_BUILD_ID = 67,
    FILE_RECORD_FINISHED_ROUND = 68,
    FILE_RECORD_AUXTRACE = 71,
    FILE_RECORD_EVENT_UPDATE = 78,
    FILE_RECORD_FEATURE = 80,
    FILE_RECORD_COMPRESSED = 81,
    FILE_RECORD_COMPRESSED_PADDED = 83,
};

/* `offset` is the record's in the file, or that of the compressed record around it. */
typedef enum status record_handler(void *context, struct slice record, uint64_t offset);

/* Hands over the records from `start` up to `end`, which may lie beyond the file. Where the file is
 * cut or corrupt it tells `damage` and stops. It hashes the whole input on the way. */
enum status stream_records(struct input *input, uint64_t start, uint64_t end, struct damage *damage,
                           record_handler *handle, void *context);
