#include "store/read.h"

#include "base/time.h"
#include "store/baseline.h"
#include "store/query.h"
#include "store/results.h"

static enum status add_run_source(struct reading *reading, const struct entry *entry,
                                  struct source **source)
{
    struct run *run = reading->run;
    const char *path;
    TRY(arena_format(reading->scratch, &path, "%s@%s", reading->source->path,
                     time_format(entry->time_ns).text));
    TRY(run_add_source(run, entry->name, path, reading->options->diagnostics, source));
    (*source)->format = reading->source->format;
    (*source)->is_stored = true;
    if (entry->workload.length > 0)
        TRY(arena_format(&run->arena, &(*source)->workload, "%s", entry->workload.data));
    return STATUS_OK;
}

static enum status copy_measurements(struct arena *arena, const struct entry *entry,
                                     struct source *source)
{
    if (!entry_add_allocations(entry, &source->allocations))
        return FAIL(STATUS_INPUT, "%s: a sum of allocations overflows 64 bits", source->path);
    if (entry->witness.is_known)
        witness_offer(&source->row_witness, entry->witness.bytes, 0);
    if (entry->damage.length > 0)
        damage_flaw(&source->damage, 0, "%s was damaged when it was added: %s", entry->name.data,
                    entry->damage.data);
    ARRAY_EACH (result, entry->results) {
        struct benchmark series = *result->series;
        series.samples = (double_array){(double *)result->samples, result->count};
        TRY(benchmarks_add_series(arena, &source->benchmarks, &series));
    }
    return STATUS_OK;
}

static enum status read_measurements(struct reading *reading, struct store *store)
{
    place_array places;
    TRY(store_selected_by_run(store, &places));
    struct source *source = NULL;
    const struct entry_place *last = NULL;
    ARRAY_EACH (place, places) {
        const struct entry *entry = place->entry;
        if (!entry_has_measurements(entry))
            continue;
        if (!last || !is_same_run(last, place))
            TRY(add_run_source(reading, entry, &source));
        TRY(copy_measurements(&reading->run->arena, entry, source));
        last = place;
    }
    return STATUS_OK;
}

/* A caller without a use for measurements still learns that there are some, and of their damage. */
static enum status load_results(struct store *store, struct reading *reading)
{
    bool has_one = false;
    ARRAY_EACH (block, store->blocks) {
        ARRAY_EACH (entry, block->entries) {
            if (reading->options->skips_measurements && has_one && entry->damage.length == 0)
                entry->is_selected = false;
            has_one |= entry->is_selected && entry_has_measurements(entry);
        }
        TRY(store_tolerate(&reading->source->damage, block_load_results(block)));
    }
    return STATUS_OK;
}

static bool has_selected_entry(const struct store *store)
{
    ARRAY_EACH (block, store->blocks)
        ARRAY_EACH (entry, block->entries)
            if (entry->is_selected)
                return true;
    return false;
}

enum status store_read(struct reading *reading)
{
    if (reading->input)
        return FAIL(STATUS_INPUT, "%s: a store is a directory; give that, not a file in it",
                    reading->source->path);
    SCOPED(store_close) struct store store = {0};
    reading->source->is_stored = true;
    TRY(store_open(&store, reading->source->path));
    const struct read_options *options = reading->options;
    TRY(store_load(&store, &reading->source->damage));
    TRY(store_select(&store, options->selection, SELECT_ENTRIES));
    bool has_selected = has_selected_entry(&store);
    int64_t step_ns = INT64_MIN;
    if (options->is_baseline)
        TRY(baseline_load_results(&store, &reading->source->damage, &step_ns));
    else
        TRY(load_results(&store, reading));
    TRY(read_measurements(reading, &store));
    if (!options->skips_profiles) {
        TRY(store_select(&store, options->selection, SELECT_SAMPLES));
        has_selected = has_selected_entry(&store);
        if (options->is_baseline)
            TRY(baseline_narrow_profiles(&store, step_ns));
        TRY(store_query(&store, reading));
    }
    if (!has_selected)
        warning(options->diagnostics, "%s: %s; see `profctl db list`", store.path,
                store.blocks.count > 0 ? "nothing stored is selected" : "the store is empty");
    return STATUS_OK;
}
