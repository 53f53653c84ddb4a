#include "base/arena.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#if defined(__has_feature)
#if __has_feature(address_sanitizer)
#define ADDRESS_SANITIZER 1
#endif
#endif

/* Larger requests get a block of their own. Under ASan all do, so that it sees every bound. */
#if defined(__SANITIZE_ADDRESS__) || defined(ADDRESS_SANITIZER)
enum {
    SHARED_MAX_BYTES = 0
};
#else
enum {
    SHARED_MAX_BYTES = 16 * 1024
};
#endif
enum {
    CHUNK_MIN_BYTES = 4 * 1024,
    CHUNK_MAX_BYTES = 1024 * 1024
};

struct arena_block {
    struct arena_block *next;
    struct arena_block *previous;
    size_t bytes;
    _Alignas(16) char data[];
};

static _Atomic uint64_t capacity_bytes;
static _Atomic uint64_t used_bytes;

void memory_set_capacity(uint64_t bytes)
{
    capacity_bytes = bytes;
}

uint64_t memory_capacity(void)
{
    if (capacity_bytes == 0)
        capacity_bytes = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
    return capacity_bytes;
}

static bool charge(size_t bytes)
{
    uint64_t capacity = memory_capacity();
    if (bytes <= MIN(capacity, (uint64_t)PTRDIFF_MAX / 2)) {
        if (atomic_fetch_add(&used_bytes, bytes) + bytes <= capacity)
            return true;
        used_bytes -= bytes;
    }
    failure_set("out of memory: the work needs more than %" PRIu64
                " bytes; raise --max-memory, or give less input",
                capacity);
    return false;
}

static void *refused(size_t bytes)
{
    used_bytes -= bytes;
    failure_set("out of memory: the system refused %zu more bytes; raise its limit, or give less "
                "input",
                bytes);
    return NULL;
}

static struct arena_block *block_of(void *memory)
{
    return (void *)((char *)memory - offsetof(struct arena_block, data));
}

/* Points the neighbours of `block` at `before` (from its previous) and `after` (from its next). */
static void relink(struct arena *arena, const struct arena_block *block, struct arena_block *before,
                   struct arena_block *after)
{
    *(block->previous ? &block->previous->next : &arena->blocks) = before;
    if (block->next)
        block->next->previous = after;
}

static void *add_block(struct arena *arena, size_t bytes, bool is_zeroed)
{
    if (!charge(bytes))
        return NULL;
    struct arena_block *block =
        is_zeroed ? calloc(1, sizeof *block + bytes) : malloc(sizeof *block + bytes);
    if (!block)
        return refused(bytes);
    block->next = arena->blocks;
    block->previous = NULL;
    block->bytes = bytes;
    relink(arena, block, block, block);
    return block->data;
}

void *arena_allocate(struct arena *arena, size_t count, size_t item_bytes)
{
    size_t bytes;
    if (__builtin_mul_overflow(count, item_bytes, &bytes))
        bytes = SIZE_MAX;
    if (bytes > SHARED_MAX_BYTES)
        return add_block(arena, bytes, true);
    bytes = (bytes + 7) & ~(size_t)7;
    if (bytes > arena->left_bytes || !arena->at) {
        size_t chunk_bytes = MIN(MAX(arena->chunk_bytes * 2, CHUNK_MIN_BYTES), CHUNK_MAX_BYTES);
        chunk_bytes = MAX(chunk_bytes, bytes);
        char *chunk = add_block(arena, chunk_bytes, true);
        if (!chunk)
            return NULL;
        arena->at = chunk;
        arena->left_bytes = arena->chunk_bytes = chunk_bytes;
    }
    arena->at += bytes;
    arena->left_bytes -= bytes;
    return arena->at - bytes;
}

void *arena_resize(struct arena *arena, void *old, size_t old_bytes, size_t new_bytes)
{
    if (old && new_bytes <= old_bytes)
        return old;
    if (!old || old_bytes <= SHARED_MAX_BYTES) {
        void *grown = new_bytes > SHARED_MAX_BYTES ? add_block(arena, new_bytes, false)
                                                   : arena_allocate(arena, new_bytes, 1);
        if (grown && old)
            memcpy(grown, old, old_bytes);
        return grown;
    }
    struct arena_block *block = block_of(old);
    size_t added_bytes = new_bytes - MIN(block->bytes, new_bytes);
    if (!charge(added_bytes))
        return NULL;
    block = realloc(block, sizeof *block + block->bytes + added_bytes);
    if (!block)
        return refused(added_bytes);
    block->bytes += added_bytes;
    relink(arena, block, block, block);
    return block->data;
}

void arena_release(struct arena *arena, void *memory, size_t bytes)
{
    if (!memory || bytes <= SHARED_MAX_BYTES)
        return;
    struct arena_block *block = block_of(memory);
    relink(arena, block, block->next, block->previous);
    used_bytes -= block->bytes;
    free(block);
}

void arena_deinit(struct arena *arena)
{
    /* The arena may live in one of its own blocks. */
    struct arena_block *block = arena->blocks;
    *arena = (struct arena){0};
    while (block) {
        struct arena_block *next = block->next;
        used_bytes -= block->bytes;
        free(block);
        block = next;
    }
}

enum status arena_copy(struct arena *arena, struct slice text, struct slice *copy)
{
    char *data;
    TRY(ARENA_NEW(arena, data, text.length + 1));
    if (text.length > 0)
        memcpy(data, text.data, text.length);
    *copy = (struct slice){data, text.length};
    return STATUS_OK;
}

enum status arena_format_list(struct arena *arena, const char **text, const char *format,
                              va_list arguments)
{
    va_list copy;
    va_copy(copy, arguments);
    int length = vsnprintf(NULL, 0, format, copy);
    va_end(copy);
    size_t bytes = (size_t)MAX(length, 0) + 1;
    char *data;
    TRY(ARENA_NEW(arena, data, bytes));
    vsnprintf(data, bytes, format, arguments);
    *text = data;
    return STATUS_OK;
}

enum status arena_format(struct arena *arena, const char **text, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    enum status status = arena_format_list(arena, text, format, arguments);
    va_end(arguments);
    return status;
}
