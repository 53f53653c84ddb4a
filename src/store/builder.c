#include "store/builder.h"

#include "analyze/growth.h"
#include "base/path.h"
#include "base/sort.h"
#include "model/import.h"
#include "store/identity.h"
#include "store/results.h"

enum {
    MAPPING_FIELD_BYTES = offsetof(struct mapping, has_inline_frames) + sizeof(bool)
};

static enum status find_partition(struct builder *builder, struct profile_header *header,
                                  struct partition **found)
{
    uint32_t id;
    TRY(strings_intern(&builder->arena, &builder->partition_names, header->partition_name, &id));
    while (builder->partitions.count <= id)
        TRY(ARRAY_PUSH(&builder->arena, builder->partitions, NULL));
    struct partition **slot = &builder->partitions.items[id];
    if (!*slot) {
        TRY(ARENA_NEW(&builder->arena, *slot, 1));
        TRY(profile_init(&(*slot)->tables));
    }
    header->partition_name = strings_text(&builder->partition_names, id);
    header->partition = id + 1;
    *found = *slot;
    return STATUS_OK;
}

/* Unlike import_mapping(), this tells mappings apart by every field. */
static enum status import_whole_mapping(struct import *import, uint32_t *id)
{
    struct profile *to = import->to;
    struct mapping mapping = import->from->mappings.items[*id];
    TRY(import_mapping_texts(import, &mapping));
    uint32_t *copy = &import->mappings[*id];
    TRY(INTERN(&to->arena, &to->mapping_index, to->mappings, &mapping, MAPPING_FIELD_BYTES, copy));
    *id = *copy;
    return STATUS_OK;
}

/* Copies `from`, whose ids are those of the import's source, as the member of `entry`. */
static enum status absorb(struct partition *partition, struct import *import,
                          const struct member *from, struct entry *entry)
{
    struct arena *arena = &partition->tables.arena;
    struct profile_header *header = &entry->profile;
    __typeof__(header->placements) placements = {0};
    ARRAY_EACH (original, header->placements) {
        struct placement placement = *original;
        TRY(import_whole_mapping(import, &placement.mapping));
        TRY(ARRAY_PUSH(arena, placements, placement));
    }
    header->placements = placements;
    struct member member = {entry};
    size_t value_count = (size_t)header->sample_count * header->sample_types.count;
    TRY(ARENA_NEW(arena, member.samples, header->sample_count));
    TRY(ARENA_NEW(arena, member.values, value_count));
    if (value_count > 0)
        memcpy(member.values, from->values, value_count * sizeof *member.values);
    for (uint32_t i = 0; i < header->sample_count; i++) {
        member.samples[i] = from->samples[i];
        TRY(import_stack(import, &member.samples[i].stack));
        TRY(import_labels(import, &member.samples[i].labels));
    }
    return ARRAY_PUSH(arena, partition->members, member);
}

static enum status add_entry(struct builder *builder, struct entry like, struct entry **entry)
{
    TRY(ARENA_NEW(&builder->arena, *entry, 1));
    **entry = like;
    return ARRAY_PUSH(&builder->arena, builder->entries, *entry);
}

/* `*shared` borrows from `profile`, but for mappings and locations, which are in shared form. */
static enum status share(struct arena *scratch, const struct profile *profile,
                         struct profile *shared, struct profile_header *header)
{
    *shared = *profile;
    TRY(ARENA_NEW(scratch, shared->mappings.items, profile->mappings.count));
    TRY(ARENA_NEW(scratch, shared->locations.items, profile->locations.count));
    ARRAY(struct mapping) distinct = {0};
    struct index index = {0};
    uint32_t *repeats;
    TRY(ARENA_NEW(scratch, repeats, profile->mappings.count));
    for (uint32_t id = 1; id < profile->mappings.count; id++) {
        struct mapping mapping = profile->mappings.items[id];
        TRY(ARRAY_PUSH(scratch, header->placements,
                       (struct placement){id, mapping.start, mapping.inode, mapping.recorded_ns}));
        mapping.limit -= mapping.start;
        mapping.start = 0;
        mapping.recorded_ns = 0;
        /* With no names and no build id, only the inode keeps two builds' addresses apart. */
        if (mapping.has_functions || mapping.build_id != 0)
            mapping.inode = 0;
        uint32_t kind;
        TRY(INTERN(scratch, &index, distinct, &mapping, MAPPING_FIELD_BYTES, &kind));
        mapping.start = repeats[kind]++;
        shared->mappings.items[id] = mapping;
    }
    for (uint32_t id = 1; id < profile->locations.count; id++) {
        struct location location = profile->locations.items[id];
        location.address -= profile->mappings.items[location.mapping].start;
        shared->locations.items[id] = location;
    }
    return STATUS_OK;
}

static enum status copy_text(struct arena *arena, const struct profile *profile, uint32_t id,
                             struct slice *copy)
{
    return arena_copy(arena, profile_text(profile, id), copy);
}

static enum status copy_type(struct arena *arena, const struct profile *profile,
                             struct value_type type, struct text_pair *copy)
{
    TRY(copy_text(arena, profile, type.type, &copy->key));
    return copy_text(arena, profile, type.unit, &copy->value);
}

static enum status copy_lists(struct arena *arena, struct arena *scratch,
                              const struct profile *profile, struct profile_header *header)
{
    struct slice text;
    ARRAY_EACH (type, profile->sample_types) {
        struct text_pair pair;
        TRY(copy_type(arena, profile, *type, &pair));
        TRY(ARRAY_PUSH(arena, header->sample_types, pair));
    }
    ARRAY_EACH (comment, profile->comments) {
        TRY(copy_text(arena, profile, *comment, &text));
        TRY(ARRAY_PUSH(arena, header->comments, text));
    }
    bool *is_listed;
    TRY(ARENA_NEW(scratch, is_listed, profile->strings.texts.count));
    for (uint32_t id = 1; id < profile->labels.count; id++) {
        uint32_t key = profile->labels.items[id].key;
        if (is_listed[key])
            continue;
        is_listed[key] = true;
        TRY(copy_text(arena, profile, key, &text));
        TRY(ARRAY_PUSH(arena, header->label_keys, text));
    }
    return STATUS_OK;
}

static enum status copy_header(struct arena *arena, struct arena *scratch,
                               const struct profile *profile, struct profile_header *header)
{
    *header = (struct profile_header){.sample_count = profile->samples.count,
                                      .period = profile->period,
                                      .time_ns = profile->time_ns,
                                      .duration_ns = profile->duration_ns,
                                      .declared_total = profile->declared_total,
                                      .is_histogram = profile->is_histogram};
    uint32_t type = profile_default_sample_type(profile);
    for (uint32_t i = 0; i < profile->samples.count; i++) {
        TRY(add_exactly(&header->total, profile_values(profile, i)[type]));
        int64_t time_ns = profile->samples.items[i].time_ns;
        if (time_ns == SAMPLE_UNTIMED)
            continue;
        header->first_ns = header->is_timed ? MIN(header->first_ns, time_ns) : time_ns;
        header->last_ns = header->is_timed ? MAX(header->last_ns, time_ns) : time_ns;
        header->is_timed = true;
    }
    TRY(copy_type(arena, profile, profile->period_type, &header->period_type));
    TRY(copy_text(arena, profile, profile->default_sample_type, &header->default_sample_type));
    TRY(copy_text(arena, profile, profile->drop_frames, &header->drop_frames));
    TRY(copy_text(arena, profile, profile->keep_frames, &header->keep_frames));
    TRY(copy_text(arena, profile, profile->doc_url, &header->doc_url));
    return copy_lists(arena, scratch, profile, header);
}

/* The base name, since builds of one program lie in changing directories and share most names. */
static struct slice choose_partition(const struct profile *profile, const struct entry *entry)
{
    if (profile->mappings.count > 1) {
        struct slice path = profile_text(profile, profile->mappings.items[1].path);
        if (path.length > 0 && path.data[0] != '[')
            return path_base(path);
    }
    const struct slice *service = entry_label(entry, SLICE("service"));
    return service ? *service : SLICE("");
}

static enum status add_profile(struct builder *builder, const struct profile *profile,
                               struct entry *entry)
{
    SCRATCH_ARENA(scratch);
    struct profile shared;
    struct partition *partition;
    struct import import;
    TRY(copy_header(&builder->arena, &scratch, profile, &entry->profile));
    entry->profile.partition_name = choose_partition(profile, entry);
    TRY(find_partition(builder, &entry->profile, &partition));
    TRY(share(&scratch, profile, &shared, &entry->profile));
    TRY(import_init(&import, &scratch, &shared, &partition->tables));
    return absorb(partition, &import,
                  &(struct member){entry, profile->samples.items, profile->values.items}, entry);
}

static enum status copy_benchmarks(struct arena *arena, const struct benchmarks *benchmarks,
                                   struct entry *entry)
{
    ARRAY_EACH (series, benchmarks->series) {
        struct result result = {NULL, series->samples.items, series->samples.count};
        TRY(series_copy(arena, series, &result.series));
        TRY(result_keep_samples(arena, &result));
        TRY(ARRAY_PUSH(arena, entry->results, result));
    }
    entry->benchmark_count = entry->results.count;
    return STATUS_OK;
}

/* A recording of several runs says so only beside its profile. */
static enum status keep_run_count(struct arena *arena, double count, struct profile_header *header)
{
    const char *comment;
    if (count <= 1 || header_run_count(header) > 1)
        return STATUS_OK;
    TRY(arena_format(arena, &comment, RUN_COUNT_COMMENT "%.0f", count));
    return ARRAY_PUSH(arena, header->comments, slice_of(comment));
}

static enum status add_source(struct builder *builder, const struct run *whole,
                              const struct source *source, struct entry like)
{
    struct arena *arena = &builder->arena;
    like.hash = source->hash;
    like.allocations = source->allocations;
    if (!source->is_console) {
        like.witness = source->row_witness;
        TRY(arena_copy(arena, slice_of(source->damage.first), &like.damage));
    }
    TRY(arena_copy(arena, slice_of(source->name), &like.name));
    TRY(arena_copy(arena, slice_of(source->format), &like.format));
    TRY(arena_copy(arena, slice_of(source->workload), &like.workload));
    TRY(copy_benchmarks(arena, &source->benchmarks, &like));
    TRY(copy_benchmarks(arena, &source->row_benchmarks, &like));
    bool has_profile = source->profile && source->profile->sample_types.count > 0;
    if (!has_profile && !entry_has_measurements(&like))
        return STATUS_OK;
    struct entry *entry;
    TRY(add_entry(builder, like, &entry));
    enum status status = has_profile ? add_profile(builder, source->profile, entry) : STATUS_OK;
    if (has_profile && status == STATUS_OK)
        return keep_run_count(arena, runs_in_source(whole, source, false), &entry->profile);
    return status == STATUS_INPUT ? FAIL(status, "%s: %s", source->path, failure_message())
                                  : status;
}

static int64_t own_time_ns(const struct source *source)
{
    return source->profile ? source->profile->time_ns : 0;
}

enum status builder_add_run(struct builder *builder, struct source *const *sources, size_t count,
                            const struct run_description *run)
{
    uint64_t seed = run->key.length ? hash_bytes(run->key.data, run->key.length) : store_random();
    struct origin origin = {run_id_of(seed, builder->run_count), run->added_ns, builder->run_count,
                            run->key};
    const struct run whole = {.sources = {(struct source **)sources, (uint32_t)count}};
    int64_t run_time_ns = run->time_ns;
    for (size_t i = count; i-- > 0 && !run->has_time;)
        run_time_ns = own_time_ns(sources[i]) ? own_time_ns(sources[i]) : run_time_ns;
    for (size_t i = 0; i < count; i++) {
        int64_t own_ns = run->has_time ? 0 : own_time_ns(sources[i]);
        TRY(add_source(builder, &whole, sources[i],
                       (struct entry){.time_ns = own_ns ? own_ns : run_time_ns,
                                      .run = builder->run_count,
                                      .origin = origin,
                                      .labels = run->labels}));
    }
    builder->run_count++;
    return STATUS_OK;
}

/* `copies` holds the builder's entry for each of the block's. */
static enum status absorb_partition(struct builder *builder, const struct block *block,
                                    struct partition *loaded, struct entry *const *copies)
{
    struct import import = {0};
    ARRAY_EACH (member, loaded->members) {
        struct entry *entry = copies[member->entry - block->entries.items];
        struct partition *partition;
        TRY(find_partition(builder, &entry->profile, &partition));
        if (import.to != &partition->tables)
            TRY(import_init(&import, &loaded->tables.arena, &loaded->tables, &partition->tables));
        TRY(absorb(partition, &import, member, entry));
    }
    return STATUS_OK;
}

enum status builder_add_block(struct builder *builder, struct block *block)
{
    struct entry **copies;
    TRY(block_load_results(block));
    TRY(ARENA_NEW(&builder->arena, copies, block->entries.count));
    for (uint32_t i = 0; i < block->entries.count; i++) {
        if (!block->entries.items[i].is_selected)
            continue;
        TRY(add_entry(builder, block->entries.items[i], &copies[i]));
        copies[i]->run += builder->run_count;
    }
    builder->run_count += block->entries.count;
    index_array numbers;
    TRY(block_selected_partitions(block, &builder->arena, &numbers));
    ARRAY_EACH (number, numbers) {
        SCOPED(partition_deinit) struct partition loaded = {0};
        TRY(partition_load(block, *number, &loaded));
        TRY(absorb_partition(builder, block, &loaded, copies));
    }
    return STATUS_OK;
}

/* Runs of one time keep their order, and so do the entries of a run. */
static int compare_entries(const struct entry *a, const struct entry *b)
{
    int order = entry_compare(a, b);
    return order ? order : ORDER(a->order, b->order);
}

static int compare_entry_pointers(const void *a, const void *b)
{
    return compare_entries(*(struct entry *const *)a, *(struct entry *const *)b);
}

static int compare_members(const void *a, const void *b)
{
    return compare_entries(((const struct member *)a)->entry, ((const struct member *)b)->entry);
}

static enum status encode_entries(struct builder *builder, struct block_writer *writer)
{
    struct columns_out entries;
    columns_out_init(&entries, &builder->arena);
    uint32_t *run_numbers, run_count = 0; /* plus one */
    TRY(ARENA_NEW(&builder->arena, run_numbers, builder->run_count));
    ARRAY_EACH (entry, builder->entries) {
        uint32_t *number = &run_numbers[(*entry)->run];
        *number = *number ? *number : ++run_count;
        (*entry)->run = *number - 1;
        entry_encode(&entries, *entry);
    }
    TRY(results_encode(writer, builder->entries.items, builder->entries.count));
    return block_put_section(writer, (struct section_key){SECTION_ENTRIES}, &entries);
}

enum status builder_encode(struct builder *builder, struct slice *bytes)
{
    for (uint32_t i = 0; i < builder->entries.count; i++)
        builder->entries.items[i]->order = i;
    ARRAY_SORT(builder->entries, compare_entry_pointers);
    struct block_writer writer;
    block_writer_init(&writer, &builder->arena);
    for (uint32_t id = 0; id < builder->partitions.count; id++) {
        struct partition *partition = builder->partitions.items[id];
        if (!partition)
            continue;
        ARRAY_SORT(partition->members, compare_members);
        TRY(partition_encode(&writer, id + 1, partition));
    }
    TRY(encode_entries(builder, &writer));
    return block_finish(&writer, bytes);
}

void builder_deinit(struct builder *builder)
{
    ARRAY_EACH (partition, builder->partitions)
        if (*partition)
            partition_deinit(*partition);
    arena_deinit(&builder->arena);
    *builder = (struct builder){0};
}
