/* Finds the benchmark results and allocation metrics that repeat others. */
#include <math.h>

#include "base/median.h"
#include "run/repeats.h"

/* Figures that agree have the same logarithm to this base, rounded down, or the next one. */
#define STEP_RATIO 1.02

/* A table keeps three significant digits at least, or whole nanoseconds; a console says how much
 * more it may be off. */
static bool agree(double a, double b, double slack, bool is_exact)
{
    double rounding = MAX(0.006 * fabs(a), fabs(a) < 100 ? 0 : 0.5);
    return is_exact ? a == b : fabs(a - b) <= rounding + slack;
}

static bool series_agree(const struct benchmark *a, const struct benchmark *b, bool is_exact)
{
    double slack = a->slack + b->slack;
    if (a->samples.count != b->samples.count)
        return !is_exact && MIN(a->samples.count, b->samples.count) == 1 &&
               agree(median_of(a->samples), median_of(b->samples), slack, false);
    for (uint32_t i = 0; i < a->samples.count; i++)
        if (!agree(a->samples.items[i], b->samples.items[i], slack, is_exact))
            return false;
    return true;
}

enum agreement {
    AGREEMENT_NONE,
    AGREEMENT_IN_TIMES,
    AGREEMENT_WHOLE,
};

/* One result in two forms has the same times throughout, and two runs do not. Counts repeat from
 * run to run, so they prove nothing when they agree, but they rule it out when they differ. */
static enum agreement find_agreement(const struct benchmarks *a, const struct benchmarks *b,
                                     bool is_exact)
{
    bool shares_time = false, differs = false;
    ARRAY_EACH (series, a->series) {
        const struct benchmark *other = benchmarks_find(b, series);
        bool is_time = slice_is(series->metric, "time");
        bool agrees = !other || series_agree(series, other, is_exact);
        if (is_time && !agrees)
            return AGREEMENT_NONE;
        shares_time |= is_time && other;
        differs |= !agrees;
    }
    return !shares_time ? AGREEMENT_NONE : differs ? AGREEMENT_IN_TIMES : AGREEMENT_WHOLE;
}

/* More timings are richer, and of as many the unrounded ones. */
static uint64_t richness(const struct benchmarks *benchmarks)
{
    uint64_t count = 0;
    bool is_rounded = false;
    ARRAY_EACH (series, benchmarks->series) {
        count += slice_is(series->metric, "time") ? series->samples.count : 0;
        is_rounded |= series->slack > 0;
    }
    return 2 * count + !is_rounded;
}

static enum status remove_series(struct arena *arena, struct benchmarks *from,
                                 const struct benchmarks *kept)
{
    struct benchmarks rest = {0};
    ARRAY_EACH (series, from->series)
        if (!benchmarks_find(kept, series))
            TRY(benchmarks_add_series(arena, &rest, series));
    *from = rest;
    return STATUS_OK;
}

static struct benchmarks *table_of(struct source *source, bool are_rows)
{
    return are_rows ? &source->row_benchmarks : &source->benchmarks;
}

/* Two files of one kind round alike, so they must agree to the last digit. */
static uint64_t kind_of(const struct source *source, bool are_rows)
{
    return are_rows ? 0 : text_key(slice_of(source->format)) + source->is_console;
}

static enum status resolve_pair(const struct neighbours *neighbours, struct source *a,
                                struct source *b, bool are_rows, const struct source **doubted)
{
    struct benchmarks *left = table_of(a, are_rows), *right = table_of(b, are_rows);
    enum agreement agreement =
        find_agreement(left, right, kind_of(a, are_rows) == kind_of(b, are_rows));
    *doubted = agreement == AGREEMENT_IN_TIMES ? a : *doubted;
    if (agreement != AGREEMENT_WHOLE)
        return STATUS_OK;
    bool keeps_left =
        a->is_console != b->is_console ? b->is_console : richness(left) >= richness(right);
    mark_repeated(neighbours, keeps_left ? b : a, keeps_left ? a : b, "every metric agrees");
    return remove_series(neighbours->arena, keeps_left ? right : left, keeps_left ? left : right);
}

struct series_keys {
    uint64_t name, samples, step;
};

static struct series_keys keys_of(const struct benchmark *series)
{
    uint64_t name = join_keys(text_key(series->package), text_key(series->name));
    double median = median_of(series->samples);
    return (struct series_keys){
        name,
        join_keys(name, hash_bytes(series->samples.items, series->samples.count * sizeof(double))),
        name + 1 + (uint64_t)(log(fmin(fmax(median, 1), 1e30)) / log(STEP_RATIO))};
}

static enum status resolve_tables(const struct neighbours *neighbours, bool are_rows)
{
    SCRATCH_ARENA(scratch);
    struct candidates candidates = {&scratch};
    ARRAY(uint64_t) kinds = {0};
    struct index kind_index = {0};
    for (uint32_t id = 0, position; id < neighbours->count; id++) {
        struct source *source = neighbours->sources[id];
        const struct source *doubted = NULL;
        uint64_t own = kind_of(source, are_rows);
        TRY(INTERN(&scratch, &kind_index, kinds, &own, sizeof own, &position));
        candidates.found.count = 0;
        ARRAY_EACH (series, table_of(source, are_rows)->series) {
            if (!slice_is(series->metric, "time"))
                continue;
            struct series_keys keys = keys_of(series);
            uint64_t near[] = {keys.name, keys.step - 1, keys.step, keys.step + 1};
            TRY(candidates_gather(&candidates, keys.samples, id));
            ARRAY_EACH (kind, kinds)
                for (size_t i = 0; i < COUNT_OF(near) && *kind != own; i++)
                    TRY(candidates_gather(&candidates, join_keys(near[i], *kind), id));
            TRY(candidates_file(&candidates, join_keys(keys.name, own), id));
            TRY(candidates_file(&candidates, join_keys(keys.step, own), id));
        }
        ARRAY_EACH (earlier, candidates.found)
            TRY(resolve_pair(neighbours, neighbours->sources[*earlier], source, are_rows,
                             &doubted));
        ARRAY_EACH (series, table_of(source, are_rows)->series)
            if (slice_is(series->metric, "time"))
                TRY(candidates_file(&candidates, keys_of(series).samples, id));
        if (doubted && source->role == ROLE_COUNTED)
            warn_of_doubt(neighbours, source, doubted);
    }
    return STATUS_OK;
}

/* Where both sources have a profile, that has decided already. */
static enum status resolve_metrics(const struct neighbours *neighbours)
{
    SCRATCH_ARENA(scratch);
    struct map first_by_values = {0};
    for (uint32_t id = 0; id < neighbours->count; id++) {
        struct source *source = neighbours->sources[id];
        uint64_t key = hash_bytes(source->allocations.values, sizeof source->allocations.values) +
                       source->allocations.known,
                 first;
        if (!map_get(&first_by_values, key, &first)) {
            TRY(map_put(&scratch, &first_by_values, key, id));
        } else if (source->allocations.known &&
                   !(source->profile && neighbours->sources[first]->profile)) {
            mark_repeated(neighbours, source, neighbours->sources[first], "every metric agrees");
            source->allocations.known = 0;
        }
    }
    return STATUS_OK;
}

enum status resolve_repeated_results(const struct neighbours *neighbours)
{
    TRY(resolve_tables(neighbours, false));
    TRY(resolve_tables(neighbours, true));
    return resolve_metrics(neighbours);
}

enum status resolve_echoes(const struct neighbours *neighbours, bool is_directory)
{
    struct neighbours quiet = *neighbours;
    quiet.diagnostics = NULL;
    for (uint32_t i = 0; i < neighbours->count; i++) {
        struct source *console = neighbours->sources[i];
        for (uint32_t j = i + 1; console->is_console && j < neighbours->count; j++) {
            struct source *source = neighbours->sources[j];
            if (!slice_equal(slice_of(console->workload), slice_of(source->workload)))
                continue;
            if (strcmp(source->name, RECORD_FILE_NAME) == 0) {
                TRY(remove_series(quiet.arena, &console->benchmarks, &source->benchmarks));
                TRY(remove_series(quiet.arena, &console->row_benchmarks, &source->benchmarks));
            } else if (!is_directory) {
                TRY(resolve_pair(&quiet, console, source, true, &(const struct source *){0}));
            }
        }
    }
    return STATUS_OK;
}
