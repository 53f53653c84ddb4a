#include "model/dataset.h"

#include "model/merge.h"

enum status dataset_add_source(struct dataset *dataset, struct slice name, const char *path,
                               struct diagnostics *diagnostics, struct source **source)
{
    struct arena *arena = &dataset->arena;
    struct source *added;
    struct slice own_path;
    TRY(ARENA_NEW(arena, added, 1));
    TRY(arena_copy(arena, name, &name));
    TRY(arena_copy(arena, slice_of(path), &own_path));
    added->name = name.data;
    added->path = own_path.data;
    added->format = "";
    added->damage = (struct damage){.diagnostics = diagnostics, .path = added->path};
    *source = added;
    return ARRAY_PUSH(arena, dataset->sources, added);
}

enum status dataset_new_profile(struct dataset *dataset, struct profile **profile)
{
    TRY(ARENA_NEW(&dataset->arena, *profile, 1));
    TRY(ARRAY_PUSH(&dataset->arena, dataset->owned_profiles, *profile));
    return profile_init(*profile);
}

enum status dataset_merge_profiles(struct dataset *dataset, struct profile **merged)
{
    ARRAY(struct profile *) profiles = {0};
    ARRAY_EACH (source, dataset->sources)
        if ((*source)->profile)
            TRY(ARRAY_PUSH(&dataset->arena, profiles, (*source)->profile));
    if (profiles.count <= 1) {
        *merged = profiles.count ? profiles.items[0] : NULL;
        return STATUS_OK;
    }
    TRY(dataset_new_profile(dataset, merged));
    return profile_merge(*merged, profiles.items, profiles.count);
}

void dataset_deinit(struct dataset *dataset)
{
    ARRAY_EACH (profile, dataset->owned_profiles)
        profile_deinit(*profile);
    arena_deinit(&dataset->arena);
    *dataset = (struct dataset){0};
}

void witness_offer(struct witness *witness, struct number bytes, uint64_t line)
{
    if (!witness->is_known || number_compare(bytes, witness->bytes) > 0)
        *witness = (struct witness){true, bytes, line};
}

static struct witness source_witness(const struct source *source)
{
    struct witness witness = source->row_witness;
    ARRAY_EACH (series, source->benchmarks.series)
        if (slice_is(series->metric, "allocated_bytes") && series->samples.count > 0)
            witness_offer(&witness,
                          number_from_real(median_of(series->samples.items, series->samples.count)),
                          0);
    return witness;
}

struct witness dataset_witness(const struct dataset *dataset, const struct source **source)
{
    struct witness largest = {0};
    *source = NULL;
    ARRAY_EACH (candidate, dataset->sources) {
        struct witness witness = source_witness(*candidate);
        /* The results in record.jsonl are the console's. */
        if ((*candidate)->is_console || strcmp((*candidate)->name, RECORD_FILE_NAME) == 0 ||
            !witness.is_known ||
            (largest.is_known && number_compare(witness.bytes, largest.bytes) <= 0))
            continue;
        largest = witness;
        *source = *candidate;
    }
    return largest;
}
