#include "analyze/pairing.h"
#include "base/median.h"

/* The benchmarks of one side. Each sample is a position in `names`. */
struct roster {
    struct benchmarks names;
    struct benchmarks stems; /* of the names that have a processor count */
};

struct slice without_processor_count(struct slice name)
{
    struct slice stem, suffix;
    uint64_t count;
    bool has_count = slice_starts_with(name, "Benchmark") &&
                     slice_cut_last(name, '-', &stem, &suffix) && slice_to_decimal(suffix, &count);
    return has_count ? stem : name;
}

/* Sources that are one run: each of a store's stands alone, and the others go together. */
struct run_sources {
    uint32_t first, end;
};

static bool take_run(const struct run *whole, struct run_sources *run)
{
    run->first = run->end++;
    while (run->end < whole->sources.count && !whole->sources.items[run->first]->is_stored &&
           !whole->sources.items[run->end]->is_stored)
        run->end++;
    return run->first < whole->sources.count;
}

static enum status total_of_run(struct arena *arena, const struct run *whole,
                                struct run_sources run, enum allocation_metric metric,
                                uint64_t *total, const char **place)
{
    *total = 0;
    *place = NULL;
    uint32_t count = 0;
    for (uint32_t i = run.first; i < run.end; i++) {
        const struct source *source = whole->sources.items[i];
        if (!allocation_metric_is_known(&source->allocations, metric))
            continue;
        uint64_t value = source->allocations.values[metric];
        if (metric == METRIC_PEAK_LIVE_BYTES)
            *total = MAX(*total, value);
        else if (__builtin_add_overflow(*total, value, total))
            return FAIL(STATUS_INPUT, "%s: the sum of %s overflows 64 bits", source->path,
                        allocation_metric_name(metric));
        if (++count <= 2)
            TRY(arena_format(arena, place, "%s%s%s", *place ? *place : "", *place ? " and " : "",
                             source->path));
    }
    return count > 2 ? arena_format(arena, place, "%s and %u more", *place, count - 2) : STATUS_OK;
}

enum status total_allocation_metric(struct arena *arena, const struct run *whole,
                                    enum allocation_metric metric, uint64_t *total,
                                    const char **place)
{
    *total = 0;
    *place = NULL;
    for (struct run_sources run = {0}; take_run(whole, &run);) {
        uint64_t run_total;
        const char *run_place;
        TRY(total_of_run(arena, whole, run, metric, &run_total, &run_place));
        if (run_place && (!*place || run_total > *total)) {
            *total = run_total;
            *place = run_place;
        }
    }
    return STATUS_OK;
}

static enum status list_allocation_metrics(struct arena *arena, const struct run *whole,
                                           struct run_sources run, struct benchmarks *table)
{
    for (enum allocation_metric metric = 0; metric < ALLOCATION_METRIC_COUNT; metric++) {
        uint64_t total;
        const char *place;
        TRY(total_of_run(arena, whole, run, metric, &total, &place));
        struct benchmark like = {.name = SLICE(ALLOCATION_TRACE_NAME),
                                 .metric = slice_of(allocation_metric_name(metric)),
                                 .unit = slice_of(allocation_metric_unit(metric))};
        if (place)
            TRY(benchmarks_add_sample(arena, table, &like, (double)total));
    }
    return STATUS_OK;
}

/* Adds `values` of `series` to `table`, under `name` and in the base unit. */
static enum status add_values(struct arena *arena, struct benchmarks *table,
                              const struct benchmark *series, struct slice name,
                              double_array values)
{
    if (series->samples.count == 0)
        return benchmarks_add_failure(arena, table, series->package, name, series->error);
    uint64_t scale;
    enum dimension dimension = unit_lookup(series->unit, &scale);
    struct benchmark like = *series;
    like.name = name;
    if (dimension != DIMENSION_NONE)
        like.unit = dimension == DIMENSION_TIME ? SLICE("ns") : SLICE("bytes");
    like.samples = values;
    if (scale == 1)
        return benchmarks_add_series(arena, table, &like);
    ARRAY_EACH (value, values)
        TRY(benchmarks_add_sample(arena, table, &like, *value * (double)scale));
    return STATUS_OK;
}

static enum status add_median(struct arena *arena, struct benchmarks *table,
                              const struct benchmark *series, struct slice name)
{
    double median = median_of(series->samples);
    return add_values(arena, table, series, name, (double_array){&median, 1});
}

static enum status add_to_run(struct pairing *pairing, struct arena *arena,
                              const struct benchmarks *table)
{
    ARRAY_EACH (series, table->series) {
        TRY(add_values(arena, &pairing->run, series, series->name, series->samples));
        TRY(add_median(arena, &pairing->run_medians, series, series->name));
    }
    return STATUS_OK;
}

static struct benchmark *find_name(const struct benchmarks *table, struct slice package,
                                   struct slice name)
{
    return benchmarks_find(table, &(struct benchmark){.package = package, .name = name});
}

static enum status roster_build(struct roster *roster, struct arena *arena,
                                const struct benchmarks *table)
{
    *roster = (struct roster){0};
    ARRAY_EACH (series, table->series) {
        struct benchmark key = {.package = series->package, .name = series->name};
        uint32_t position = roster->names.series.count;
        if (benchmarks_find(&roster->names, &key))
            continue;
        TRY(benchmarks_add_sample(arena, &roster->names, &key, position));
        key.name = without_processor_count(key.name);
        if (key.name.length < series->name.length)
            TRY(benchmarks_add_sample(arena, &roster->stems, &key, position));
    }
    return STATUS_OK;
}

/* The only benchmark that is `stem` and a processor count, or null. */
static const struct benchmark *find_by_stem(const struct roster *roster, struct slice package,
                                            struct slice stem)
{
    const struct benchmark *found = find_name(&roster->stems, package, stem);
    if (!found || found->samples.count != 1)
        return NULL;
    return &roster->names.series.items[(size_t)found->samples.items[0]];
}

/* With one processor Go prints no count, so "size-10" and "size-20" are then two benchmarks. */
static bool has_uncounted_name(const struct benchmarks *table)
{
    ARRAY_EACH (series, table->series)
        if (series->samples.count > 0 && slice_starts_with(series->name, "Benchmark") &&
            without_processor_count(series->name).length == series->name.length)
            return true;
    return false;
}

static struct slice name_in_run(const struct roster *base, const struct roster *run,
                                const struct benchmark *series, bool may_both_have_counts)
{
    struct slice package = series->package, stem = without_processor_count(series->name);
    if (find_name(&run->names, package, series->name))
        return series->name;
    const struct benchmark *match = find_by_stem(run, package, series->name);
    if (!match && find_by_stem(base, package, stem) && !find_name(&base->names, package, stem)) {
        match = find_name(&run->names, package, stem);
        if (!match && may_both_have_counts)
            match = find_by_stem(run, package, stem);
    }
    return match && !find_name(&base->names, package, match->name) ? match->name : series->name;
}

static enum status add_baseline(struct pairing *pairing, struct arena *arena,
                                const struct roster *run, const struct benchmarks *table)
{
    struct roster base;
    TRY(roster_build(&base, arena, table));
    bool may_both_have_counts = !has_uncounted_name(table) || !has_uncounted_name(&pairing->run);
    ARRAY_EACH (series, table->series) {
        struct slice name = name_in_run(&base, run, series, may_both_have_counts);
        TRY(add_values(arena, &pairing->base, series, name, series->samples));
        TRY(add_median(arena, &pairing->base_medians, series, name));
        TRY(add_median(arena, &pairing->newest, series, name));
    }
    return STATUS_OK;
}

/* Baselines come oldest first. One that holds only profiles says nothing of what was removed. */
static enum status add_baseline_run(struct pairing *pairing, struct arena *arena,
                                    const struct roster *roster, const struct run *whole,
                                    struct run_sources sources)
{
    struct benchmarks metrics = {0}, earlier = pairing->newest;
    pairing->newest = (struct benchmarks){0};
    for (uint32_t i = sources.first; i < sources.end; i++) {
        TRY(add_baseline(pairing, arena, roster, &whole->sources.items[i]->benchmarks));
        TRY(add_baseline(pairing, arena, roster, &whole->sources.items[i]->row_benchmarks));
    }
    TRY(list_allocation_metrics(arena, whole, sources, &metrics));
    TRY(add_baseline(pairing, arena, roster, &metrics));
    if (pairing->newest.series.count == 0)
        pairing->newest = earlier;
    return STATUS_OK;
}

enum status pairing_build(struct pairing *pairing, struct arena *arena, const run_array *baselines,
                          const struct run *run)
{
    *pairing = (struct pairing){0};
    ARRAY_EACH (source, run->sources) {
        TRY(add_to_run(pairing, arena, &(*source)->benchmarks));
        TRY(add_to_run(pairing, arena, &(*source)->row_benchmarks));
    }
    for (struct run_sources sources = {0}; take_run(run, &sources);) {
        struct benchmarks metrics = {0};
        TRY(list_allocation_metrics(arena, run, sources, &metrics));
        TRY(add_to_run(pairing, arena, &metrics));
    }
    struct roster roster;
    TRY(roster_build(&roster, arena, &pairing->run));
    pairing->run_names = roster.names;
    ARRAY_EACH (baseline, *baselines)
        for (struct run_sources sources = {0}; take_run(*baseline, &sources);)
            TRY(add_baseline_run(pairing, arena, &roster, *baseline, sources));
    return STATUS_OK;
}
