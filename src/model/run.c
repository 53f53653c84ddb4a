#include "model/run.h"
#include "base/median.h"

enum status run_add_source(struct run *run, struct slice name, const char *path,
                           struct diagnostics *diagnostics, struct source **source)
{
    struct arena *arena = &run->arena;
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
    return ARRAY_PUSH(arena, run->sources, added);
}

enum status run_new_profile(struct run *run, struct profile **profile)
{
    TRY(ARENA_NEW(&run->arena, *profile, 1));
    TRY(ARRAY_PUSH(&run->arena, run->owned_profiles, *profile));
    return profile_init(*profile);
}

void run_warn_of_omissions(const struct run *run, struct diagnostics *diagnostics)
{
    ARRAY_EACH (source, run->sources)
        if ((*source)->lacks_samples)
            warning(diagnostics,
                    "%s: its samples were left out by --no-samples; name the run's directory, or "
                    "ingest it again without that flag",
                    (*source)->path);
}

void run_deinit(struct run *run)
{
    ARRAY_EACH (profile, run->owned_profiles)
        profile_deinit(*profile);
    arena_deinit(&run->arena);
    *run = (struct run){0};
}

void witness_offer(struct witness *witness, struct number bytes, uint64_t line)
{
    if (!witness->is_known || number_compare(bytes, witness->bytes) > 0)
        *witness = (struct witness){true, bytes, line};
}

static struct witness source_witness(const struct source *source)
{
    struct witness witness = source->row_witness;
    if (strcmp(source->name, RECORD_FILE_NAME) == 0)
        return witness; /* its results may be the console's */
    ARRAY_EACH (series, source->benchmarks.series)
        if (slice_is(series->metric, "allocated_bytes") && series->samples.count > 0)
            witness_offer(&witness, number_from_real(median_of(series->samples)), 0);
    return witness;
}

struct witness run_witness(const struct run *run, const struct source **source)
{
    struct witness largest = {0};
    *source = NULL;
    ARRAY_EACH (candidate, run->sources) {
        struct witness witness = source_witness(*candidate);
        if ((*candidate)->is_console || !witness.is_known ||
            (largest.is_known && number_compare(witness.bytes, largest.bytes) <= 0))
            continue;
        largest = witness;
        *source = *candidate;
    }
    return largest;
}
