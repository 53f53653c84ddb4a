/* Typed tables in an arena. Growth may move the items: hold indices, not pointers, across it. */
#pragma once

#include "base/arena.h"

/* A zeroed value is empty. */
#define ARRAY(type)                                                                                \
    struct {                                                                                       \
        type *items;                                                                               \
        uint32_t count;                                                                            \
        uint32_t capacity;                                                                         \
    }

typedef ARRAY(uint32_t) index_array;
typedef ARRAY(double) double_array;
typedef ARRAY(const char *) text_array;

/* `items` is the address of the array's pointer. */
enum status array_grow(struct arena *arena, void *items, uint32_t *capacity, uint64_t needed,
                       size_t item_bytes);

/* Makes room for `extra` more items. */
#define ARRAY_RESERVE(arena, array, extra)                                                         \
    ((uint64_t)(extra) <= (array).capacity - (array).count                                         \
         ? STATUS_OK                                                                               \
         : array_grow(arena, &(array).items, &(array).capacity, (array).count + (uint64_t)(extra), \
                      sizeof(__typeof__(*(array).items))))

/* TRY(ARRAY_PUSH(arena, array, item)). The item is evaluated after any growth. */
#define ARRAY_PUSH(arena, array, ...)                                                              \
    ((enum status)(                                                                                \
        ARRAY_RESERVE(arena, array, 1) == STATUS_OK                                                \
            ? ((array).items[(array).count] = (__VA_ARGS__), (array).count++, STATUS_OK)           \
            : STATUS_LIMIT))

/* Visits a pointer to each item. The array must not grow meanwhile. */
#define ARRAY_EACH(item, array)                                                                    \
    for (__typeof__(*(array).items) *item = (array).items;                                         \
         item && item < (array).items + (array).count; item++)
