#include "store/stats.h"

#include "base/map.h"
#include "base/sort.h"

static enum status add_block(struct arena *arena, const struct block *block, struct strings *names,
                             struct store_stats *stats)
{
    struct map ids = {0}; /* of the block's partitions */
    stats->bytes += block->listing.size_bytes;
    ARRAY_EACH (entry, block->entries) {
        stats->benchmarks += entry->is_gone ? 0 : entry->benchmark_count;
        if (!entry_has_profile(entry) || entry->is_gone)
            continue;
        uint32_t id;
        TRY(strings_intern(arena, names, entry->profile.partition_name, &id));
        TRY(map_put(arena, &ids, entry->profile.partition, id));
        while (stats->partitions.count <= id)
            TRY(ARRAY_PUSH(arena, stats->partitions, (struct partition_stats){0}));
        stats->partitions.items[id].name = entry->profile.partition_name;
        stats->partitions.items[id].profiles++;
        stats->profiles++;
    }
    ARRAY_EACH (section, block->sections) {
        uint64_t id;
        if (section->key.kind > SECTION_SAMPLES || !map_get(&ids, section->key.partition, &id))
            continue;
        struct partition_stats *partition = &stats->partitions.items[id];
        partition->blocks += section->key.kind == SECTION_STRINGS;
        partition->chunks += section->key.kind == SECTION_STACKS;
        partition->sections[section->key.kind].count += section->rows;
        partition->sections[section->key.kind].bytes += section->size_bytes;
    }
    return STATUS_OK;
}

enum status store_stats(struct store *store, struct store_stats *stats)
{
    struct strings names = {0};
    *stats = (struct store_stats){0};
    ARRAY_EACH (block, store->blocks)
        TRY(add_block(&store->arena, block, &names, stats));
    uint32_t kept = 0;
    ARRAY_EACH (partition, stats->partitions)
        if (partition->profiles > 0)
            stats->partitions.items[kept++] = *partition;
    stats->partitions.count = kept;
    ARRAY_SORT(stats->partitions, compare_leading_slices);
    return STATUS_OK;
}
