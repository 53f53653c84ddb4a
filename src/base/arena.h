/* Arenas own every model. They draw on one capacity, fixed before work starts (--max-memory);
 * running out is STATUS_LIMIT. An arena belongs to one thread at a time. */
#pragma once

#include <stdarg.h>

#include "base/slice.h"
#include "base/status.h"

/* A zeroed value is an empty arena. */
struct arena {
    struct arena_block *blocks;
    char *at;
    size_t left_bytes;
    size_t chunk_bytes;
};

/* The capacity that all arenas share. Until it is set, it is the machine's memory. */
void memory_set_capacity(uint64_t bytes);
uint64_t memory_capacity(void);

/* Zeroed, 8-byte aligned, and never moved. Null, with the failure recorded, when out of memory. */
void *arena_allocate(struct arena *arena, size_t count, size_t item_bytes);
/* Storage for a table that grows: the contents are kept, the rest is undefined, and the old
 * pointer is dead. `old_bytes` must be the size last asked for. Null when out of memory. */
void *arena_resize(struct arena *arena, void *old, size_t old_bytes, size_t new_bytes);
/* Gives a large allocation back early. `bytes` must be the size last asked for. */
void arena_release(struct arena *arena, void *memory, size_t bytes);
/* Frees everything; the arena can be used again. */
void arena_deinit(struct arena *arena);

/* Declares an empty arena that is freed when it goes out of scope, however that happens. */
#define SCRATCH_ARENA(name) SCOPED(arena_deinit) struct arena name = {0}

/* TRY(ARENA_NEW(arena, pointer, count)) sets `pointer` to `count` zeroed items. */
#define ARENA_NEW(arena, pointer, count)                                                           \
    (((pointer) = arena_allocate(arena, count, sizeof(__typeof__(*(pointer))))) ? STATUS_OK        \
                                                                                : STATUS_LIMIT)

/* Copies end in a zero byte, so `copy->data` is also a C string. */
enum status arena_copy(struct arena *arena, struct slice text, struct slice *copy);
enum status arena_format(struct arena *arena, const char **text, const char *format, ...)
    PRINTF_LIKE(3);
enum status arena_format_list(struct arena *arena, const char **text, const char *format,
                              va_list arguments) __attribute__((format(printf, 3, 0)));
