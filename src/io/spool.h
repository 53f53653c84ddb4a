/* Collects a stream so that it can be read twice: in memory while small, then in a scratch file. */
#pragma once

#include "io/input.h"

/* No input may be larger once decompressed. */
#define DECODED_MAX_BYTES (64ULL << 30)

struct spool {
    const char *path;
    struct arena arena;
    char *memory;
    size_t capacity_bytes;
    int descriptor; /* -1 until the bytes outgrow memory */
    uint64_t size_bytes;
    uint64_t limit_bytes;
};

enum status spool_write(struct spool *spool, const void *data, size_t length);

/* Runs `produce`, and makes what it wrote the bytes of `input`. */
enum status spool_replace(struct input *input,
                          enum status (*produce)(struct input *input, struct spool *spool));
