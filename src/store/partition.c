#include "store/partition.h"

#include "analyze/stacks.h"
#include "base/map.h"
#include "model/samples.h"
#include "store/stacks.h"
#include "store/symbols.h"

/* A chunk ends with the profile that takes it past one of these. */
enum {
    CHUNK_NODES = 64 * 1024,
    CHUNK_SAMPLES = 128 * 1024,
};

static enum status encode_chunk(struct block_writer *writer, struct section_key key,
                                struct tree_cutter *cutter, const struct member *members,
                                size_t count, struct arena *scratch)
{
    struct columns_out out;
    columns_out_init(&out, scratch);
    TRY(tree_cutter_encode(cutter, scratch, &out));
    key.kind = SECTION_STACKS;
    TRY(block_put_section(writer, key, &out));
    columns_out_init(&out, scratch);
    for (const struct member *member = members; member < members + count; member++) {
        member->entry->profile.chunk = key.chunk;
        for (uint32_t i = 0; i < member->entry->profile.sample_count; i++)
            member->samples[i].stack = tree_cutter_number(cutter, member->samples[i].stack);
        TRY(samples_encode(&out, scratch, member));
    }
    key.kind = SECTION_SAMPLES;
    return block_put_section(writer, key, &out);
}

enum status partition_encode(struct block_writer *writer, uint32_t number,
                             struct partition *partition)
{
    struct profile *tables = &partition->tables;
    uint32_t *location_numbers;
    struct tree_cutter cutter;
    TRY(symbols_encode(writer, number, tables, &tables->arena, &location_numbers));
    TRY(tree_cutter_init(&cutter, &tables->arena, tables, location_numbers));
    struct section_key key = {.partition = number, .chunk = 1};
    for (uint32_t first = 0, end = 0; first < partition->members.count; first = end, key.chunk++) {
        for (uint64_t samples = 0; end < partition->members.count && samples < CHUNK_SAMPLES &&
                                   cutter.marked.count < CHUNK_NODES;
             end++) {
            const struct member *member = &partition->members.items[end];
            for (uint32_t i = 0; i < member->entry->profile.sample_count; i++, samples++)
                TRY(tree_cutter_mark(&cutter, member->samples[i].stack));
        }
        SCRATCH_ARENA(scratch);
        TRY(encode_chunk(writer, key, &cutter, partition->members.items + first, end - first,
                         &scratch));
    }
    return STATUS_OK;
}

enum status block_selected_partitions(const struct block *block, struct arena *arena,
                                      index_array *numbers)
{
    struct map seen = {0};
    *numbers = (index_array){0};
    ARRAY_EACH (entry, block->entries) {
        uint64_t ignored;
        if (!entry->is_selected || !entry_has_profile(entry) ||
            map_get(&seen, entry->profile.partition, &ignored))
            continue;
        TRY(map_put(arena, &seen, entry->profile.partition, 1));
        TRY(ARRAY_PUSH(arena, *numbers, entry->profile.partition));
    }
    return STATUS_OK;
}

struct chunk_reader {
    struct block *block;
    struct section_key key;
    struct partition *partition;
    member_visitor *visit; /* or null */
    void *context;
    struct arena *scratch;
    index_array stacks;
};

/* Samples that are not kept go to `passing`. */
static enum status get_member(struct columns_in *in, struct chunk_reader *reader,
                              struct entry *entry, struct arena *passing)
{
    struct partition *partition = reader->partition;
    struct arena *arena = &partition->tables.arena;
    struct member member = {entry};
    TRY(samples_decode(in, entry->is_selected && !reader->visit ? arena : passing, &reader->stacks,
                       partition->extensions.count, &member));
    if (!entry->is_selected)
        return STATUS_OK;
    if (!reader->visit)
        return ARRAY_PUSH(arena, partition->members, member);
    TRY(reader->visit(reader->context, &member));
    return ARRAY_PUSH(arena, partition->members, (struct member){entry});
}

static enum status get_members(struct columns_in *in, void *context, unsigned *last_column)
{
    struct chunk_reader *reader = context;
    struct profile *tables = &reader->partition->tables;
    *last_column = SAMPLES_LAST_COLUMN;
    ARRAY_EACH (entry, reader->block->entries) {
        if (entry->profile.partition != reader->key.partition ||
            entry->profile.chunk != reader->key.chunk)
            continue;
        ARRAY_EACH (placement, entry->profile.placements)
            if (placement->mapping == 0 || placement->mapping >= tables->mappings.count)
                return FAIL(STATUS_INPUT, "an entry names a mapping that the partition lacks");
        SCRATCH_ARENA(passing);
        TRY(get_member(in, reader, entry, &passing));
    }
    return STATUS_OK;
}

static enum status load_chunk(struct chunk_reader *reader)
{
    reader->key.kind = SECTION_STACKS;
    TRY(stacks_decode(reader->block, reader->key, &reader->partition->tables, reader->scratch,
                      &reader->stacks));
    reader->key.kind = SECTION_SAMPLES;
    return block_decode(reader->block, reader->key, reader->scratch, get_members, reader);
}

enum status partition_stream(struct block *block, uint32_t number, struct partition *partition,
                             member_visitor *visit, void *context)
{
    *partition = (struct partition){0};
    TRY(profile_init(&partition->tables));
    TRY(symbols_decode(block, number, &partition->tables));
    partition->extensions.count = partition->tables.labels.count;
    TRY(ARENA_NEW(&partition->tables.arena, partition->extensions.items,
                  partition->extensions.count));
    uint32_t loaded = 0;
    ARRAY_EACH (entry, block->entries) {
        uint32_t chunk = entry->profile.chunk;
        if (!entry->is_selected || entry->profile.partition != number)
            continue;
        if (chunk < loaded || chunk == 0)
            return FAIL(STATUS_INPUT, "%s: section 'entries': the chunks are out of order",
                        block->path);
        if (chunk == loaded)
            continue;
        SCRATCH_ARENA(scratch);
        TRY(load_chunk(&(struct chunk_reader){
            block, {.partition = number, .chunk = chunk}, partition, visit, context, &scratch}));
        loaded = chunk;
    }
    return STATUS_OK;
}

enum status partition_load(struct block *block, uint32_t number, struct partition *partition)
{
    return partition_stream(block, number, partition, NULL, NULL);
}

enum status partition_place(struct partition *partition)
{
    struct profile *tables = &partition->tables;
    bool *is_placed;
    TRY(ARENA_NEW(&tables->arena, is_placed, tables->mappings.count));
    ARRAY_EACH (member, partition->members) {
        ARRAY_EACH (placement, member->entry->profile.placements) {
            struct mapping *mapping = &tables->mappings.items[placement->mapping];
            if (is_placed[placement->mapping])
                continue;
            is_placed[placement->mapping] = true;
            mapping->start = placement->start;
            mapping->limit += placement->start;
            mapping->inode = placement->inode;
            mapping->recorded_ns = placement->recorded_ns;
        }
    }
    ARRAY_EACH (location, tables->locations)
        location->address += tables->mappings.items[location->mapping].start;
    return STATUS_OK;
}

static bool selects_by(const struct selection *selection, struct slice key)
{
    ARRAY_EACH (condition, selection->conditions)
        if (slice_equal(condition->key, key))
            return true;
    return false;
}

static enum status extend_labels(struct profile *tables, const pair_array *added,
                                 const struct selection *only, uint32_t *labels)
{
    uint32_t own = *labels;
    for (uint32_t i = added->count; i-- > 0;) {
        struct slice key = added->items[i].key;
        if (label_find(tables, own, key) || (only && !selects_by(only, key)))
            continue;
        struct label label = {.next = *labels};
        TRY(profile_intern(tables, key, &label.key));
        TRY(profile_intern(tables, added->items[i].value, &label.text));
        TRY(profile_add_label(tables, label, labels));
    }
    return STATUS_OK;
}

enum status partition_apply_labels(struct partition *partition, struct member *member,
                                   const struct selection *only)
{
    const struct entry *entry = member->entry;
    for (uint32_t i = 0; i < entry->profile.sample_count && entry->labels.count > 0; i++) {
        uint32_t *labels = &member->samples[i].labels;
        struct extension *extension = &partition->extensions.items[*labels];
        if (extension->entry != entry) {
            *extension = (struct extension){entry, *labels};
            TRY(extend_labels(&partition->tables, &entry->labels, only, &extension->labels));
        }
        *labels = extension->labels;
    }
    return STATUS_OK;
}

/* The tables have no samples or sample types of their own, so they can hold these for a while. */
static enum status drop_frames_like(struct partition *partition, const struct profile_header *like,
                                    bool *is_done, const char *path,
                                    struct diagnostics *diagnostics)
{
    struct profile *tables = &partition->tables;
    ARRAY(struct sample *) originals = {0};
    for (uint32_t i = 0; i < partition->members.count; i++) {
        const struct member *member = &partition->members.items[i];
        if (!drop_same_frames(&member->entry->profile, like))
            continue;
        is_done[i] = true;
        for (uint32_t j = 0; j < member->entry->profile.sample_count; j++) {
            TRY(ARRAY_PUSH(&tables->arena, tables->samples, member->samples[j]));
            TRY(ARRAY_PUSH(&tables->arena, originals, &member->samples[j]));
        }
    }
    TRY(profile_intern(tables, like->drop_frames, &tables->drop_frames));
    TRY(profile_intern(tables, like->keep_frames, &tables->keep_frames));
    TRY(stacks_drop_frames(tables, &tables->arena, path, diagnostics));
    for (uint32_t i = 0; i < originals.count; i++)
        *originals.items[i] = tables->samples.items[i];
    tables->samples.count = 0;
    return STATUS_OK;
}

enum status partition_drop_frames(struct partition *partition, const char *path,
                                  struct diagnostics *diagnostics)
{
    bool *is_done;
    TRY(ARENA_NEW(&partition->tables.arena, is_done, partition->members.count));
    for (uint32_t i = 0; i < partition->members.count; i++) {
        const struct profile_header *header = &partition->members.items[i].entry->profile;
        if (!is_done[i] && header->drop_frames.length > 0)
            TRY(drop_frames_like(partition, header, is_done, path, diagnostics));
    }
    return STATUS_OK;
}

void partition_deinit(struct partition *partition)
{
    profile_deinit(&partition->tables);
    *partition = (struct partition){0};
}
