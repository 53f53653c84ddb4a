#include "io/read_ahead.h"

#include <stdatomic.h>
#include <stdio.h>

/* Does nothing when the other thread has begun that block. */
static void read_block(void *context, uint64_t job)
{
    struct read_ahead *ahead = context;
    if (!atomic_compare_exchange_strong(&ahead->begun_count, &(uint64_t){job}, job + 1))
        return;
    struct ahead_block *block = &ahead->blocks[job % AHEAD_BLOCK_COUNT];
    uint64_t offset = job * AHEAD_BLOCK_BYTES;
    block->length = MIN(AHEAD_BLOCK_BYTES, ahead->input->size_bytes - offset);
    block->status = input_read(ahead->input, offset, block->data, block->length);
    if (block->status == STATUS_OK)
        block->marks = examine_block((struct slice){block->data, block->length}, ahead->digester,
                                     &block->digest);
    else
        snprintf(block->message, sizeof block->message, "%s", failure_message());
    block->is_ready = true;
}

bool read_ahead_start(struct read_ahead *ahead, struct input *input, digest_function *digester)
{
    enum {
        STRIDE_BYTES = AHEAD_ROOM_BYTES + AHEAD_BLOCK_BYTES
    };
    if (ahead->input || input->memory || input->size_bytes < AHEAD_MIN_BYTES ||
        memory_capacity() < 8ULL * AHEAD_BLOCK_COUNT * STRIDE_BYTES)
        return false;
    char *memory = arena_allocate(&ahead->arena, AHEAD_BLOCK_COUNT, STRIDE_BYTES);
    if (!memory)
        return false;
    for (size_t i = 0; i < AHEAD_BLOCK_COUNT; i++)
        ahead->blocks[i].data = memory + i * STRIDE_BYTES + AHEAD_ROOM_BYTES;
    ahead->input = input;
    ahead->digester = digester;
    if (!background_start(&ahead->thread, read_block, ahead))
        return false;
    for (size_t i = 1; i < AHEAD_BLOCK_COUNT; i++)
        read_ahead_advance(ahead);
    return true;
}

enum status read_ahead_take(struct read_ahead *ahead, const struct ahead_block **taken)
{
    struct background *thread = &ahead->thread;
    struct ahead_block *block = &ahead->blocks[ahead->taken_count++ % AHEAD_BLOCK_COUNT];
    for (uint64_t next; !block->is_ready && (next = ahead->begun_count) < thread->asked_count;)
        read_block(ahead, next);
    if (!block->is_ready)
        background_wait(thread, thread->asked_count - ahead->taken_count);
    block->is_ready = false;
    *taken = block;
    return block->status == STATUS_OK ? STATUS_OK : FAIL(block->status, "%s", block->message);
}

void read_ahead_advance(struct read_ahead *ahead)
{
    if (ahead->thread.asked_count * AHEAD_BLOCK_BYTES < ahead->input->size_bytes)
        background_ask(&ahead->thread);
}

void read_ahead_close(struct read_ahead *ahead)
{
    background_stop(&ahead->thread);
    arena_deinit(&ahead->arena);
}
