#include "base/index.h"

static void place(struct index *index, struct index_slot slot)
{
    uint32_t mask = index->capacity - 1;
    uint32_t position = slot.hash & mask;
    while (index->slots[position].id_plus_one != 0)
        position = (position + 1) & mask;
    index->slots[position] = slot;
}

enum status index_reserve(struct arena *arena, struct index *index, uint64_t extra)
{
    uint64_t needed = (index->count + MIN(extra, UINT32_MAX)) * 3 / 2 + 1;
    if (needed <= index->capacity)
        return STATUS_OK;
    if (needed > 1U << 31)
        return FAIL(STATUS_LIMIT, "an index outgrew its 32-bit slots; give less input");
    struct index grown = {.capacity = MAX(index->capacity, 16), .count = index->count};
    while (grown.capacity < needed)
        grown.capacity *= 2;
    TRY(ARENA_NEW(arena, grown.slots, grown.capacity));
    for (uint32_t i = 0; i < index->capacity; i++)
        if (index->slots[i].id_plus_one != 0)
            place(&grown, index->slots[i]);
    arena_release(arena, index->slots, index->capacity * sizeof *index->slots);
    *index = grown;
    return STATUS_OK;
}

enum status index_add(struct arena *arena, struct index *index, struct index_probe probe,
                      uint32_t id)
{
    TRY(index_reserve(arena, index, 1));
    place(index, (struct index_slot){probe.hash, id + 1});
    index->count++;
    return STATUS_OK;
}

static bool find_text(const struct strings *strings, struct slice text, struct index_probe *probe,
                      uint32_t *id)
{
    *id = 0;
    if (text.length == 0)
        return true;
    *probe = index_probe(hash_bytes(text.data, text.length));
    while (index_next(&strings->index, probe, id))
        if (slice_equal(strings->texts.items[*id], text))
            return true;
    return false;
}

bool strings_find(const struct strings *strings, struct slice text, uint32_t *id)
{
    struct index_probe probe;
    return find_text(strings, text, &probe, id);
}

enum status strings_intern(struct arena *arena, struct strings *strings, struct slice text,
                           uint32_t *id)
{
    if (strings->texts.count == 0)
        TRY(ARRAY_PUSH(arena, strings->texts, SLICE("")));
    struct index_probe probe;
    if (find_text(strings, text, &probe, id))
        return STATUS_OK;
    TRY(arena_copy(arena, text, &text));
    *id = strings->texts.count;
    TRY(ARRAY_PUSH(arena, strings->texts, text));
    return index_add(arena, &strings->index, probe, *id);
}
