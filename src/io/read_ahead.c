#include "io/read_ahead.h"

#include <stdio.h>

struct text_marks text_marks_of(const char *text, size_t length)
{
    return (struct text_marks){memchr(text, '\033', length) || memchr(text, '\0', length),
                               memchr(text, '\r', length)};
}

static void read_block(void *context, uint64_t job)
{
    struct read_ahead *ahead = context;
    struct ahead_block *block = &ahead->blocks[job % AHEAD_BLOCK_COUNT];
    uint64_t offset = job * AHEAD_BLOCK_BYTES;
    block->length = MIN(AHEAD_BLOCK_BYTES, ahead->input->size_bytes - offset);
    block->status = input_read(ahead->input, offset, block->data, block->length);
    if (block->status == STATUS_OK) {
        hasher_add(&ahead->hasher, block->data, block->length);
        block->marks = text_marks_of(block->data, block->length);
    } else if (ahead->message[0] == '\0') {
        snprintf(ahead->message, sizeof ahead->message, "%s", failure_message());
    }
}

bool read_ahead_start(struct read_ahead *ahead, struct input *input)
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
    hasher_init(&ahead->hasher);
    if (!background_start(&ahead->thread, read_block, ahead))
        return false;
    for (size_t i = 1; i < AHEAD_BLOCK_COUNT; i++)
        read_ahead_advance(ahead);
    return true;
}

enum status read_ahead_take(struct read_ahead *ahead, const struct ahead_block **block)
{
    struct background *background = &ahead->thread;
    *block = &ahead->blocks[background->awaited_count % AHEAD_BLOCK_COUNT];
    background_wait(background, background->asked_count - background->awaited_count - 1);
    return (*block)->status == STATUS_OK ? STATUS_OK : FAIL((*block)->status, "%s", ahead->message);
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
