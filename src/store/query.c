/* Each partition is summed on a thread, by its own ids, so that a symbol or a stack is looked up
 * once for a partition and not once for each profile. */
#include "store/query.h"

#include "base/parallel.h"
#include "model/import.h"
#include "model/merge.h"
#include "store/partition.h"

/* The sum of a partition's profiles of one shape. It borrows the partition's tables;
 * its own arena holds only its types and samples. */
struct sum {
    const struct entry *first;
    struct profile profile;
    bool is_merged;
};

struct job {
    const struct query *query;
    struct block *block;
    uint32_t number;
    struct partition partition;
    ARRAY(struct sum) sums;
    const char *damage;  /* its sums are then left out */
    const char *failure; /* of summing, which is no fault of the block */
};

struct query {
    const struct selection *selection;
    const struct selection *label_filter; /* null to keep all of a run's labels */
    ARRAY(struct job) jobs;
    /* The merged profile's start. The caller selects again by it, so it lies within the range. */
    int64_t start_ns;
    /* A bound such as +1s counts from each profile's own start, so times stay as they are. */
    bool keeps_offsets;
};

static bool has_sample_type(const struct entry *entry, struct slice name)
{
    uint32_t position;
    return entry_find_sample_type(entry, name, &position);
}

/* Profiles that later stages treat alike, so that their sum can stand for them. */
static bool has_same_shape(const struct entry *a_entry, const struct entry *b_entry)
{
    const struct profile_header *a = &a_entry->profile, *b = &b_entry->profile;
    if (a->sample_types.count != b->sample_types.count || a->is_histogram != b->is_histogram ||
        !drop_same_frames(a, b))
        return false;
    /* Their counts of samples will be derived from the period. */
    if (a->period != b->period && has_sample_type(a_entry, SLICE("cpu")) &&
        !has_sample_type(a_entry, SLICE("samples")))
        return false;
    for (uint32_t i = 0; i < a->sample_types.count; i++)
        if (!slice_equal(a->sample_types.items[i].key, b->sample_types.items[i].key) ||
            !slice_equal(a->sample_types.items[i].value, b->sample_types.items[i].value))
            return false;
    return true;
}

/* Texts go to `tables`. */
static enum status describe(struct profile *profile, struct profile *tables,
                            const struct profile_header *header)
{
    ARRAY_EACH (pair, header->sample_types) {
        struct value_type type;
        TRY(profile_intern(tables, pair->key, &type.type));
        TRY(profile_intern(tables, pair->value, &type.unit));
        TRY(ARRAY_PUSH(&profile->arena, profile->sample_types, type));
    }
    profile->period = header->period;
    profile->is_histogram = header->is_histogram;
    TRY(profile_intern(tables, header->period_type.key, &profile->period_type.type));
    TRY(profile_intern(tables, header->period_type.value, &profile->period_type.unit));
    return profile_intern(tables, header->default_sample_type, &profile->default_sample_type);
}

static enum status find_sum(struct job *job, const struct entry *entry, struct profile **profile)
{
    struct profile *tables = &job->partition.tables;
    ARRAY_EACH (sum, job->sums) {
        *profile = &sum->profile;
        if (has_same_shape(sum->first, entry))
            return STATUS_OK;
    }
    TRY(ARRAY_PUSH(&tables->arena, job->sums, (struct sum){entry}));
    *profile = &job->sums.items[job->sums.count - 1].profile;
    return describe(*profile, tables, &entry->profile);
}

static enum status add_member(struct job *job, struct member *member)
{
    const struct query *query = job->query;
    const struct entry *entry = member->entry;
    const struct profile_header *header = &entry->profile;
    struct profile *sum;
    TRY(partition_apply_labels(&job->partition, member, query->label_filter));
    TRY(find_sum(job, entry, &sum));
    TRY(add_exactly(&sum->duration_ns, header->duration_ns));
    TRY(add_exactly(&sum->declared_total, header->declared_total));
    int64_t shift_ns =
        query->keeps_offsets ? 0 : (int64_t)((uint64_t)entry->time_ns - (uint64_t)query->start_ns);
    for (uint32_t i = 0; i < header->sample_count; i++) {
        struct sample sample = member->samples[i];
        if (header->is_timed &&
            !selection_admits_time(query->selection, entry->time_ns, sample.time_ns))
            continue;
        /* Without times, equal stacks become one sample. */
        if (query->label_filter && selection_is_empty(query->selection))
            sample.time_ns = SAMPLE_UNTIMED;
        if (sample.time_ns != SAMPLE_UNTIMED)
            TRY(add_exactly(&sample.time_ns, shift_ns));
        TRY(profile_accumulate_sample(
            sum, sample, member->values + (size_t)i * header->sample_types.count, NULL));
    }
    return STATUS_OK;
}

static enum status visit_member(void *context, struct member *member)
{
    struct job *job = context;
    enum status status = job->failure ? STATUS_OK : add_member(job, member);
    if (status != STATUS_INPUT)
        return status;
    return arena_format(&job->partition.tables.arena, &job->failure, "%s", failure_message());
}

static void drop_sums(struct job *job)
{
    ARRAY_EACH (sum, job->sums)
        arena_deinit(&sum->profile.arena);
    job->sums.count = 0;
}

static enum status run_job(void *context, size_t position, unsigned worker)
{
    (void)worker;
    const struct query *query = context;
    struct job *job = &query->jobs.items[position];
    const struct profile *tables = &job->partition.tables;
    enum status status =
        partition_stream(job->block, job->number, &job->partition, visit_member, job);
    if (status == STATUS_INPUT) {
        drop_sums(job);
        return arena_format(&job->partition.tables.arena, &job->damage, "%s", failure_message());
    }
    TRY(status);
    if (job->failure)
        return FAIL(STATUS_INPUT, "%s: %s", job->block->path, job->failure);
    TRY(partition_place(&job->partition));
    ARRAY_EACH (sum, job->sums) {
        sum->profile.strings = tables->strings;
        sum->profile.mappings = tables->mappings;
        sum->profile.functions = tables->functions;
        sum->profile.frames = tables->frames;
        sum->profile.locations = tables->locations;
        sum->profile.stacks = tables->stacks;
        sum->profile.labels = tables->labels;
    }
    return STATUS_OK;
}

/* Before any other mapping, since pprof takes the first for the main binary. */
static enum status copy_mappings(struct arena *scratch, struct profile *merged,
                                 const struct sum *sum)
{
    struct import import;
    TRY(import_init(&import, scratch, &sum->profile, merged));
    ARRAY_EACH (placement, sum->first->profile.placements)
        TRY(import_mapping(&import, &(uint32_t){placement->mapping}));
    return STATUS_OK;
}

/* As pprof merges them: each comment once, the longest period, and the first of the rest. */
static enum status merge_header(struct arena *scratch, struct map *comments, struct profile *merged,
                                const struct profile_header *header)
{
    merged->period = MAX(merged->period, header->period);
    ARRAY_EACH (comment, header->comments) {
        uint32_t id;
        TRY(profile_intern(merged, *comment, &id));
        if (map_get(comments, id, &(uint64_t){0}))
            continue;
        TRY(map_put(scratch, comments, id, 1));
        TRY(ARRAY_PUSH(&merged->arena, merged->comments, id));
    }
    return merged->doc_url == 0 ? profile_intern(merged, header->doc_url, &merged->doc_url)
                                : STATUS_OK;
}

/* Fills `source` with the sums of `lead`'s shape. */
static enum status merge_shape(const struct query *query, struct reading *reading,
                               const struct sum *lead, struct source *source)
{
    struct arena *scratch = reading->scratch;
    ARRAY(const struct profile *) profiles = {0};
    struct map comments = {0};
    TRY(run_new_profile(reading->run, &source->profile));
    struct profile *merged = source->profile;
    TRY(copy_mappings(scratch, merged, lead));
    ARRAY_EACH (job, query->jobs) {
        ARRAY_EACH (sum, job->sums) {
            if (!has_same_shape(lead->first, sum->first))
                continue;
            sum->is_merged = true;
            TRY(ARRAY_PUSH(scratch, profiles, &sum->profile));
        }
    }
    TRY(profile_merge(merged, profiles.items, profiles.count));
    merged->time_ns = query->start_ns;
    TRY(profile_intern(merged, lead->first->profile.drop_frames, &merged->drop_frames));
    TRY(profile_intern(merged, lead->first->profile.keep_frames, &merged->keep_frames));
    uint32_t count = 0, type;
    ARRAY_EACH (job, query->jobs) {
        ARRAY_EACH (member, job->partition.members) {
            if (job->damage || !has_same_shape(lead->first, member->entry))
                continue;
            source->hash = hash_integer(source->hash) ^ member->entry->hash;
            count++;
            source->summed_count += header_run_count(&member->entry->profile);
            TRY(merge_header(scratch, &comments, merged, &member->entry->profile));
        }
    }
    /* Or the sides of a diff would seem comparable when they are not. */
    if (count > 1 && entry_find_sample_type(lead->first, SLICE(""), &type))
        note(reading->options->diagnostics, "%s: %u profiles of %s are summed", source->path, count,
             lead->first->profile.sample_types.items[type].key.data);
    return STATUS_OK;
}

static enum status merge_sums(const struct query *query, struct reading *reading)
{
    struct source *own = reading->source;
    ARRAY_EACH (job, query->jobs) {
        ARRAY_EACH (sum, job->sums) {
            struct source *source = own;
            if (sum->is_merged)
                continue;
            if (own->profile)
                TRY(run_add_source(reading->run, slice_of(own->name), own->path,
                                   reading->options->diagnostics, &source));
            source->format = own->format;
            source->is_stored = true;
            TRY(merge_shape(query, reading, sum, source));
        }
    }
    ARRAY_EACH (job, query->jobs)
        if (job->damage)
            TRY(store_tolerate(own->profile ? &own->damage : NULL,
                               FAIL(STATUS_INPUT, "%s", job->damage)));
    return STATUS_OK;
}

/* With nothing selected, the profile is empty, and of the latest one's sample types. */
static enum status make_empty(const struct store *store, struct reading *reading)
{
    const struct entry *latest = NULL;
    ARRAY_EACH (block, store->blocks)
        ARRAY_EACH (entry, block->entries)
            latest = entry_has_profile(entry) ? entry : latest;
    if (!latest)
        return STATUS_OK;
    struct profile *profile;
    TRY(reading_new_profile(reading, &profile));
    TRY(describe(profile, profile, &latest->profile));
    uint32_t position;
    ARRAY_EACH (block, store->blocks)
        ARRAY_EACH (entry, block->entries)
            ARRAY_EACH (type, entry->profile.sample_types)
                if (!profile_find_sample_type(profile, type->key, &position))
                    TRY(profile_add_sample_type(profile, type->key, type->value));
    if (profile_find_sample_type(profile, SLICE("cpu"), &position))
        profile->default_sample_type = profile->sample_types.items[position].type;
    return STATUS_OK;
}

static enum status plan(struct query *query, struct store *store, struct reading *reading,
                        const place_array *places)
{
    query->start_ns = INT64_MAX;
    ARRAY_EACH (place, *places) {
        const struct entry *entry = place->entry;
        if (!entry_has_profile(entry))
            continue;
        query->start_ns = MIN(query->start_ns, entry->time_ns);
        if (!entry_has_measurements(entry))
            store_warn_if_damaged(store, entry, reading->options->diagnostics);
    }
    const struct selection *selection = query->selection;
    if (selection && selection->since.kind == MOMENT_ABSOLUTE)
        query->start_ns = MAX(query->start_ns, selection->since.ns);
    query->keeps_offsets = selection && (selection->since.kind == MOMENT_OFFSET ||
                                         selection->until.kind == MOMENT_OFFSET);
    ARRAY_EACH (block, store->blocks) {
        index_array numbers;
        TRY(block_selected_partitions(block, reading->scratch, &numbers));
        ARRAY_EACH (number, numbers)
            TRY(ARRAY_PUSH(reading->scratch, query->jobs, (struct job){query, block, *number}));
    }
    return STATUS_OK;
}

enum status store_query(struct store *store, struct reading *reading)
{
    struct query query = {reading->options->selection};
    static const struct selection everything;
    if (reading->options->skips_labels)
        query.label_filter = query.selection ? query.selection : &everything;
    place_array places;
    TRY(store_selected(store, &places));
    TRY(plan(&query, store, reading, &places));
    if (query.jobs.count == 0)
        return make_empty(store, reading);
    enum status status =
        parallel_for(reading->options->symbolize.threads, query.jobs.count, run_job, &query);
    if (status == STATUS_OK)
        status = merge_sums(&query, reading);
    ARRAY_EACH (job, query.jobs) {
        drop_sums(job);
        partition_deinit(&job->partition);
    }
    return status;
}
