#include "model/benchmarks.h"

struct benchmark benchmark_like(struct slice name, struct slice metric)
{
    struct benchmark like = {.name = name, .metric = metric, .unit = SLICE("")};
    like.is_higher_better = slice_contains(metric, "per_sec") || slice_ends_with(metric, "/s") ||
                            slice_ends_with(metric, "/sec");
    if (slice_is(metric, "time") || slice_is(metric, "cpu_time"))
        like.unit = SLICE("ns");
    else if (like.is_higher_better)
        like.unit = slice_contains(metric, "bytes") ? SLICE("bytes/s") : SLICE("1/s");
    else if (slice_contains(metric, "byte"))
        like.unit = SLICE("bytes");
    else if (slice_is(metric, "allocations"))
        like.unit = SLICE("count");
    return like;
}

static struct index_probe probe_for(const struct benchmark *like)
{
    return index_probe(hash_bytes(like->name.data, like->name.length) +
                       3 * hash_bytes(like->metric.data, like->metric.length) +
                       5 * hash_bytes(like->package.data, like->package.length));
}

struct benchmark *benchmarks_find(const struct benchmarks *benchmarks, const struct benchmark *like)
{
    struct index_probe probe = probe_for(like);
    for (uint32_t id; index_next(&benchmarks->index, &probe, &id);) {
        struct benchmark *found = &benchmarks->series.items[id];
        if (slice_equal(found->name, like->name) && slice_equal(found->metric, like->metric) &&
            slice_equal(found->package, like->package))
            return found;
    }
    return NULL;
}

static enum status find_or_add(struct arena *arena, struct benchmarks *benchmarks,
                               const struct benchmark *like, struct benchmark **series)
{
    if ((*series = benchmarks_find(benchmarks, like)))
        return STATUS_OK;
    struct benchmark added = {.is_higher_better = like->is_higher_better};
    TRY(arena_copy(arena, like->package, &added.package));
    TRY(arena_copy(arena, like->name, &added.name));
    TRY(arena_copy(arena, like->metric, &added.metric));
    TRY(arena_copy(arena, like->unit, &added.unit));
    TRY(arena_copy(arena, like->error, &added.error));
    TRY(ARRAY_PUSH(arena, benchmarks->series, added));
    *series = &benchmarks->series.items[benchmarks->series.count - 1];
    return index_add(arena, &benchmarks->index, probe_for(&added), benchmarks->series.count - 1);
}

enum status benchmarks_add_sample(struct arena *arena, struct benchmarks *benchmarks,
                                  const struct benchmark *like, double sample)
{
    struct benchmark *series;
    TRY(find_or_add(arena, benchmarks, like, &series));
    series->slack = MAX(series->slack, like->slack);
    return ARRAY_PUSH(arena, series->samples, sample);
}

enum status benchmarks_add_failure(struct arena *arena, struct benchmarks *benchmarks,
                                   struct slice package, struct slice name, struct slice error)
{
    struct benchmark failed = {
        .package = package, .name = name, .error = error.length ? error : SLICE("failed")};
    struct benchmark *series;
    return find_or_add(arena, benchmarks, &failed, &series);
}

enum status benchmarks_add_series(struct arena *arena, struct benchmarks *benchmarks,
                                  const struct benchmark *series)
{
    if (series->samples.count == 0)
        return benchmarks_add_failure(arena, benchmarks, series->package, series->name,
                                      series->error);
    struct benchmark *own;
    TRY(find_or_add(arena, benchmarks, series, &own));
    own->slack = MAX(own->slack, series->slack);
    ARRAY_EACH (sample, series->samples)
        TRY(ARRAY_PUSH(arena, own->samples, *sample));
    return STATUS_OK;
}
