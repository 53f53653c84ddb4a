#include "base/map.h"

#include "base/hash.h"

static size_t home_of(const struct map *map, uint64_t key)
{
    return (hash_integer(key) >> 24) & (map->capacity - 1);
}

/* The key's entry, or the free one where it belongs. */
static struct map_entry *locate(const struct map *map, uint64_t key)
{
    size_t position = home_of(map, key);
    while (map->entries[position].key != key && map->entries[position].key != 0)
        position = (position + 1) & (map->capacity - 1);
    return &map->entries[position];
}

bool map_get(const struct map *map, uint64_t key, uint64_t *value)
{
    const struct map_entry *entry = key != 0 && map->count > 0 ? locate(map, key) : NULL;
    if (entry ? entry->key == 0 : key != 0 || !map->has_zero)
        return false;
    *value = entry ? entry->value : map->zero_value;
    return true;
}

void map_prefetch(const struct map *map, uint64_t key)
{
    if (map->count > 0)
        __builtin_prefetch(&map->entries[home_of(map, key)]);
}

static enum status grow(struct arena *arena, struct map *map)
{
    struct map grown = *map;
    grown.capacity = MAX(map->capacity * 2, 16);
    TRY(ARENA_NEW(arena, grown.entries, grown.capacity));
    for (size_t i = 0; i < map->capacity; i++)
        if (map->entries[i].key != 0)
            *locate(&grown, map->entries[i].key) = map->entries[i];
    arena_release(arena, map->entries, map->capacity * sizeof *map->entries);
    *map = grown;
    return STATUS_OK;
}

enum status map_put(struct arena *arena, struct map *map, uint64_t key, uint64_t value)
{
    if (key == 0) {
        map->has_zero = true;
        map->zero_value = value;
        return STATUS_OK;
    }
    /* In a fuller table, a heap trace takes a twentieth longer or more. */
    if (map->count * 2 >= map->capacity)
        TRY(grow(arena, map));
    struct map_entry *entry = locate(map, key);
    map->count += entry->key == 0;
    *entry = (struct map_entry){key, value};
    return STATUS_OK;
}

bool map_remove(struct map *map, uint64_t key, uint64_t *value)
{
    if (key == 0 || map->count == 0) {
        bool is_found = map_get(map, key, value);
        map->has_zero &= key != 0;
        return is_found;
    }
    const struct map_entry *found = locate(map, key);
    if (found->key == 0)
        return false;
    *value = found->value;
    /* Later entries of the run move back, so that no probe meets a gap before its key. */
    size_t mask = map->capacity - 1;
    size_t gap = (size_t)(found - map->entries);
    for (size_t next = (gap + 1) & mask; map->entries[next].key != 0; next = (next + 1) & mask) {
        if (((next - home_of(map, map->entries[next].key)) & mask) >= ((next - gap) & mask)) {
            map->entries[gap] = map->entries[next];
            gap = next;
        }
    }
    map->entries[gap].key = 0;
    map->count--;
    return true;
}
