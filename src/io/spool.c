#include "io/spool.h"

#include <inttypes.h>
#include <unistd.h>

#include "io/file.h"

enum {
    MEMORY_MAX_BYTES = 8 * 1024 * 1024
};

static size_t memory_limit(void)
{
    return MIN(MEMORY_MAX_BYTES, memory_capacity() / 4);
}

static enum status write_scratch(struct spool *spool, const void *data, size_t length)
{
    int error = file_write_all(spool->descriptor, data, length);
    if (error == 0)
        return STATUS_OK;
    return FAIL(STATUS_LIMIT, "%s: cannot keep a temporary copy: %s; free space or set TMPDIR",
                spool->path, strerror(error));
}

static enum status reserve(struct spool *spool, size_t needed)
{
    if (needed <= spool->capacity_bytes)
        return STATUS_OK;
    size_t grown = MIN(MAX(needed, spool->capacity_bytes * 2), memory_limit());
    char *memory = arena_resize(&spool->arena, spool->memory, spool->capacity_bytes, grown);
    if (!memory)
        return STATUS_LIMIT;
    spool->memory = memory;
    spool->capacity_bytes = grown;
    return STATUS_OK;
}

enum status spool_write(struct spool *spool, const void *data, size_t length)
{
    uint64_t size_bytes = spool->size_bytes + length;
    if (size_bytes > spool->limit_bytes)
        return FAIL(STATUS_LIMIT,
                    "%s: expands to more than the limit of %" PRIu64
                    " bytes; decompress it first, or raise --max-memory",
                    spool->path, spool->limit_bytes);
    if (spool->descriptor < 0 && size_bytes > memory_limit()) {
        TRY(file_open_scratch(&spool->descriptor));
        TRY(write_scratch(spool, spool->memory, spool->size_bytes));
        arena_deinit(&spool->arena);
        spool->memory = NULL;
    }
    if (spool->descriptor >= 0) {
        TRY(write_scratch(spool, data, length));
    } else if (length > 0) {
        TRY(reserve(spool, size_bytes));
        memcpy(spool->memory + spool->size_bytes, data, length);
    }
    spool->size_bytes = size_bytes;
    return STATUS_OK;
}

enum status spool_replace(struct input *input,
                          enum status (*produce)(struct input *input, struct spool *spool))
{
    struct spool spool = {.path = input->path, .descriptor = -1, .limit_bytes = DECODED_MAX_BYTES};
    enum status status = produce(input, &spool);
    input_close(input);
    input->arena = spool.arena;
    input->descriptor = spool.descriptor;
    if (spool.descriptor < 0)
        input->memory = spool.memory ? spool.memory : "";
    input->size_bytes = spool.size_bytes;
    input->has_hash = false;
    return status;
}
