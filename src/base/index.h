/* A hash index over a table that someone else owns: it maps a hash to candidate ids, and the
 * caller compares the items. Interning is built on it. */
#pragma once

#include "base/array.h"
#include "base/hash.h"

/* A zeroed value is empty. */
struct index {
    struct index_slot {
        uint32_t hash;
        uint32_t id_plus_one;
    } * slots;
    uint32_t capacity; /* a power of two */
    uint32_t count;
};

struct index_probe {
    uint32_t hash;
    uint32_t position;
};

static inline struct index_probe index_probe(uint64_t hash)
{
    return (struct index_probe){(uint32_t)(hash >> 32), (uint32_t)(hash >> 32)};
}

/* Yields each id that was added under the probe's hash. */
static inline bool index_next(const struct index *index, struct index_probe *probe, uint32_t *id)
{
    while (index->capacity > 0) {
        struct index_slot slot = index->slots[probe->position++ & (index->capacity - 1)];
        if (slot.id_plus_one == 0)
            break;
        if (slot.hash == probe->hash) {
            *id = slot.id_plus_one - 1;
            return true;
        }
    }
    return false;
}

/* Makes room for `extra` more ids, so that adding them does not rehash. */
enum status index_reserve(struct arena *arena, struct index *index, uint64_t extra);
enum status index_add(struct arena *arena, struct index *index, struct index_probe probe,
                      uint32_t id);

/* Finds the item among `items` whose first `key_bytes` equal `key`'s, which hold no padding. */
static inline bool index_find_record(const struct index *index, struct index_probe *probe,
                                     const void *items, size_t item_bytes, const void *key,
                                     size_t key_bytes, uint32_t *id)
{
    *probe = index_probe(hash_bytes(key, key_bytes));
    while (index_next(index, probe, id))
        if (memcmp((const char *)items + *id * item_bytes, key, key_bytes) == 0)
            return true;
    return false;
}

/* TRY(INTERN(…)) sets `*id` to the item of `array` that starts like `*record`, or appends it. */
#define INTERN(arena, index, array, record, key_bytes, id)                                         \
    __extension__({                                                                                \
        struct index_probe probe_;                                                                 \
        index_find_record(index, &probe_, (array).items, sizeof *(record), record, key_bytes, id)  \
            ? STATUS_OK                                                                            \
        : ARRAY_PUSH(arena, array, *(record)) == STATUS_OK                                         \
            ? index_add(arena, index, probe_, *(id) = (array).count - 1)                           \
            : STATUS_LIMIT;                                                                        \
    })

/* Each distinct string once, under a dense id. Id 0 is the empty string. A zeroed value is empty.
 */
struct strings {
    ARRAY(struct slice) texts; /* each followed by a zero byte; the bytes never move */
    struct index index;
};

enum status strings_intern(struct arena *arena, struct strings *strings, struct slice text,
                           uint32_t *id);
bool strings_find(const struct strings *strings, struct slice text, uint32_t *id);

static inline struct slice strings_text(const struct strings *strings, uint32_t id)
{
    return id == 0 ? SLICE("") : strings->texts.items[id];
}
