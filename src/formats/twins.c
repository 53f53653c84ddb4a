#include "formats/twins.h"

#include <math.h>
#include <stdlib.h>

#include "base/path.h"
#include "base/sort.h"
#include "model/events.h"

enum relation {
    SEPARATE,
    SAME,
    UNCERTAIN
};

/* What can be compared between profiles of different formats. */
struct summary {
    struct source *source;
    int64_t *totals;    /* by sample type */
    double whole_share; /* of its value, what has a named leaf and its callers */
    int rank;
    bool is_dropped;
};

typedef ARRAY(struct summary) summary_array;

struct resolver {
    struct dataset *dataset;
    struct diagnostics *diagnostics;
    struct arena scratch;
};

static bool is_format(const struct source *source, const char *name)
{
    return strcmp(source->format, name) == 0;
}

/* A recording outranks what was derived from it. */
static int rank_of(const struct source *source)
{
    static const char *const derived[] = {"folded", "perf-script", "pprof"};
    size_t rank = 0;
    while (rank < COUNT_OF(derived) && !is_format(source, derived[rank]))
        rank++;
    return source->origins.count > 0 ? 2 * (int)rank - 3 : 2 * (int)rank;
}

/* Folded stacks have a word for each frame: our "app:?" and "other", and other tools' "[app]" or
 * "[unknown]". */
static bool has_real_name(const struct profile *profile, const struct location *location)
{
    if (location->symbol != 0 || location->frame == 0)
        return location->symbol != 0;
    uint32_t function = profile->frames.items[location->frame].function;
    struct slice name = profile_text(profile, profile->functions.items[function].name);
    return !slice_ends_with(name, ":?") && !slice_is(name, "other") &&
           !(slice_starts_with(name, "[") && slice_ends_with(name, "]"));
}

static double named_share_of(const struct profile *profile, uint32_t type)
{
    double named = 0, total = 0;
    for (uint32_t i = 0; i < profile->samples.count; i++) {
        uint32_t leaf = profile->stacks.items[profile->samples.items[i].stack].location;
        double value = fabs((double)profile_values(profile, i)[type]);
        total += value;
        named += has_real_name(profile, &profile->locations.items[leaf]) ? value : 0;
    }
    return total > 0 ? named / total : 0;
}

/* By value, since each form merges its samples differently; and of the best type, since folded
 * stacks may hold any. */
static double named_share(const struct profile *profile)
{
    double share = 0;
    for (uint32_t type = 0; type < profile->sample_types.count; type++)
        share = fmax(share, named_share_of(profile, type));
    return share;
}

static enum status summarize(struct arena *scratch, struct source *source, struct summary *summary)
{
    const struct profile *profile = source->profile;
    *summary = (struct summary){.source = source,
                                .whole_share = named_share(profile) * (1 - source->lost_share),
                                .rank = rank_of(source)};
    TRY(ARENA_NEW(scratch, summary->totals, profile->sample_types.count));
    for (uint32_t i = 0; i < profile->samples.count; i++)
        for (uint32_t type = 0; type < profile->sample_types.count; type++)
            summary->totals[type] = (int64_t)((uint64_t)summary->totals[type] +
                                              (uint64_t)profile_values(profile, i)[type]);
    return STATUS_OK;
}

static bool has_origin(const struct source *source, uint64_t hash)
{
    ARRAY_EACH (origin, source->origins)
        if (*origin == hash)
            return true;
    return false;
}

/* From `other`, or from all that `other` was converted from. */
static bool was_converted_from(const struct source *source, const struct source *other)
{
    bool has_all = other->origins.count > 0;
    ARRAY_EACH (origin, other->origins)
        has_all = has_all && has_origin(source, *origin);
    return has_all || has_origin(source, other->hash);
}

/* gperftools numbers the dumps of one process, PREFIX.0001.heap on, and each holds all before it.
 */
static bool are_dumps_of_one_process(const struct source *a, const struct source *b)
{
    struct slice prefixes[2], dropped;
    for (int i = 0; i < 2; i++) {
        slice_cut_last(slice_of((i ? b : a)->name), '.', &prefixes[i], &dropped);
        if (!slice_cut_last(prefixes[i], '.', &prefixes[i], &dropped) || dropped.length != 4 ||
            !slice_to_decimal(dropped, &(uint64_t){0}))
            return false;
    }
    return is_format(a, "gperftools-heap") && is_format(b, "gperftools-heap") &&
           slice_equal(prefixes[0], prefixes[1]);
}

/* Folded stacks do not say what they count, so they are compared with every type. */
static void compare_totals(const struct summary *a, const struct summary *b, bool *shares_type,
                           bool *shares_total)
{
    const struct profile *left = a->source->profile, *right = b->source->profile;
    bool is_untyped = is_format(a->source, "folded") || is_format(b->source, "folded");
    for (uint32_t i = 0; i < left->sample_types.count; i++) {
        for (uint32_t j = 0; j < right->sample_types.count; j++) {
            bool is_same_type = slice_equal(profile_text(left, left->sample_types.items[i].type),
                                            profile_text(right, right->sample_types.items[j].type));
            *shares_type |= is_same_type && a->totals[i] != 0 && b->totals[j] != 0;
            *shares_total |=
                (is_same_type || is_untyped) && a->totals[i] == b->totals[j] && a->totals[i] != 0;
        }
    }
}

/* Equal totals can be chance, so perf's clock decides. Its text has microseconds, and may hold a
 * part of a recording; two recordings may be made at once. */
static enum relation relate_by_clock(const struct source *left, const struct source *right,
                                     bool shares_total)
{
    uint64_t first_us[2], last_us[2];
    for (int i = 0; i < 2; i++) {
        const struct source *source = i ? right : left;
        first_us[i] = source->first_sample_ns / 1000;
        last_us[i] = (source->first_sample_ns + (uint64_t)source->profile->duration_ns) / 1000;
    }
    if (shares_total && first_us[0] == first_us[1] && last_us[0] == last_us[1])
        return SAME;
    bool overlaps = first_us[0] <= last_us[1] && first_us[1] <= last_us[0];
    return overlaps && !(is_format(left, "perf") && is_format(right, "perf")) ? UNCERTAIN
                                                                              : SEPARATE;
}

static bool has_event(const struct trace *trace, const struct event *wanted)
{
    const struct event *events = trace->events.items;
    for (size_t end = ARRAY_COUNT_UP_TO(trace->events, wanted->ts_ns);
         end > 0 && events[end - 1].ts_ns == wanted->ts_ns; end--)
        if (events[end - 1].pid == wanted->pid)
            return true;
    return false;
}

/* Two recordings hardly have events of one thread in the same nanosecond at both ends. */
static bool is_part_of(const struct trace *part, const struct trace *whole)
{
    return part && whole && part->events.count > 0 && has_event(whole, &part->events.items[0]) &&
           has_event(whole, &part->events.items[part->events.count - 1]);
}

static enum relation relate(const struct summary *a, const struct summary *b)
{
    const struct source *left = a->source, *right = b->source;
    if (left->hash == right->hash || was_converted_from(left, right) ||
        was_converted_from(right, left) || are_dumps_of_one_process(left, right) ||
        is_part_of(left->trace, right->trace) || is_part_of(right->trace, left->trace))
        return SAME;
    bool shares_type = false, shares_total = false;
    compare_totals(a, b, &shares_type, &shares_total);
    if (left->first_sample_ns != 0 && right->first_sample_ns != 0)
        return relate_by_clock(left, right, shares_total);
    if (shares_total && is_format(left, "perf-script") && is_format(right, "perf-script"))
        return UNCERTAIN;
    int64_t left_ns = left->profile->time_ns, right_ns = right->profile->time_ns;
    bool have_times = left_ns != 0 && right_ns != 0;
    if (is_format(left, right->format) && (!have_times || left_ns != right_ns))
        return SEPARATE;
    if (shares_total || (have_times && left_ns == right_ns && (left->trace || right->trace)))
        return SAME;
    return !shares_type || (have_times && llabs(left_ns / 2 - right_ns / 2) > 500000000)
               ? SEPARATE
               : UNCERTAIN;
}

static bool counts_events(const struct profile *profile)
{
    ARRAY_EACH (type, profile->sample_types)
        if (event_type_find(profile_text(profile, type->type)) != EVENT_FOREIGN)
            return true;
    return false;
}

/* Names and callers come first: a recording whose binary is gone says less than the text made from
 * it. A trace yields, since it then keeps all but the samples that it repeats; but not to a profile
 * that was made from its events. */
static bool is_richer(const struct summary *a, const struct summary *b)
{
    if (are_dumps_of_one_process(a->source, b->source))
        return strcmp(a->source->name, b->source->name) > 0;
    if (a->source->is_altered != b->source->is_altered)
        return b->source->is_altered;
    if (a->source->trace && b->source->trace &&
        a->source->trace->events.count != b->source->trace->events.count)
        return a->source->trace->events.count > b->source->trace->events.count;
    if (is_format(a->source, "trace") != is_format(b->source, "trace"))
        return is_format(a->source, "trace") ? counts_events(b->source->profile)
                                             : !counts_events(a->source->profile);
    if (a->source->origins.count > 1 || b->source->origins.count > 1)
        return a->source->origins.count < b->source->origins.count;
    if (fabs(a->whole_share - b->whole_share) > 0.25)
        return a->whole_share > b->whole_share;
    return a->rank >= b->rank;
}

/* A trace keeps its other events; only the types that `kept` has too are emptied. */
static void drop_profile(struct source *dropped, const struct source *kept)
{
    struct profile *profile = dropped->profile;
    if (kept->allocations.known != 0)
        dropped->allocations.known = 0;
    if (!dropped->trace || kept->trace) {
        dropped->trace = NULL;
        dropped->profile = NULL;
        return;
    }
    for (uint32_t type = 0, position; type < profile->sample_types.count; type++)
        if (profile_find_sample_type(kept->profile,
                                     profile_text(profile, profile->sample_types.items[type].type),
                                     &position))
            for (uint32_t i = 0; i < profile->samples.count; i++)
                profile_values(profile, i)[type] = 0;
}

static void note_twin(const struct resolver *resolver, const struct source *dropped,
                      const struct source *kept)
{
    note(resolver->diagnostics, "%s: repeats what %s holds, so it is counted once", dropped->path,
         kept->name);
}

/* Whether each source of a merged file is at hand, as it was or converted alone. */
static bool has_all_origins(const summary_array *summaries, const struct source *merged)
{
    ARRAY_EACH (origin, merged->origins) {
        bool is_found = false;
        ARRAY_EACH (summary, *summaries) {
            const struct source *other = summary->source;
            is_found |=
                other->hash == *origin || (other->origins.count == 1 && has_origin(other, *origin));
        }
        if (!is_found)
            return false;
    }
    return true;
}

static void drop_twin(const struct resolver *resolver, const summary_array *summaries,
                      struct summary *a, struct summary *b)
{
    struct summary *kept = is_richer(a, b) ? a : b, *dropped = kept == a ? b : a;
    if (dropped->source->origins.count > MAX(kept->source->origins.count, 1) &&
        !has_all_origins(summaries, dropped->source))
        warning(resolver->diagnostics,
                "%s: was merged from %s and from files that are not here, and is left out; name "
                "the files to read as operands",
                dropped->source->path, kept->source->name);
    else
        note_twin(resolver, dropped->source, kept->source);
    drop_profile(dropped->source, kept->source);
    dropped->is_dropped = true;
}

static void resolve_pairs(const struct resolver *resolver, const summary_array *summaries,
                          enum relation wanted, bool needs_traces)
{
    ARRAY_EACH (later, *summaries) {
        for (struct summary *earlier = summaries->items; earlier < later && !later->is_dropped;
             earlier++) {
            if (earlier->is_dropped ||
                (needs_traces && !(earlier->source->trace && later->source->trace)) ||
                relate(earlier, later) != wanted)
                continue;
            if (wanted == UNCERTAIN) {
                warning(resolver->diagnostics,
                        "%s: may or may not be the same recording as %s, and both are counted; "
                        "name the files to read as operands",
                        later->source->path, earlier->source->name);
                break;
            }
            drop_twin(resolver, summaries, earlier, later);
        }
    }
}

static enum status resolve_profiles(struct resolver *resolver, struct source **sources,
                                    size_t count)
{
    summary_array summaries = {0};
    for (size_t i = 0; i < count; i++) {
        struct summary summary;
        if (!sources[i]->profile)
            continue;
        TRY(summarize(&resolver->scratch, sources[i], &summary));
        TRY(ARRAY_PUSH(&resolver->scratch, summaries, summary));
    }
    /* Traces meet each other first, since one that yields to a profile still keeps its events.
     * Doubts come last, so that no warning is about a profile that is then dropped. */
    resolve_pairs(resolver, &summaries, SAME, true);
    resolve_pairs(resolver, &summaries, SAME, false);
    resolve_pairs(resolver, &summaries, UNCERTAIN, false);
    return STATUS_OK;
}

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
               agree(median_of(a->samples.items, a->samples.count),
                     median_of(b->samples.items, b->samples.count), slack, false);
    for (uint32_t i = 0; i < a->samples.count; i++)
        if (!agree(a->samples.items[i], b->samples.items[i], slack, is_exact))
            return false;
    return true;
}

/* One result in two forms has the same times throughout; two runs do not. Counted metrics repeat
 * from run to run, so they prove nothing. */
static bool is_echo(const struct benchmarks *a, const struct benchmarks *b, bool is_exact)
{
    bool overlaps = false;
    ARRAY_EACH (series, a->series) {
        const struct benchmark *other = benchmarks_find(b, series);
        if (!other || !slice_is(series->metric, "time"))
            continue;
        if (!series_agree(series, other, is_exact))
            return false;
        overlaps = true;
    }
    return overlaps;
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
    ARRAY_EACH (series, from->series) {
        if (benchmarks_find(kept, series))
            continue;
        if (series->samples.count == 0)
            TRY(benchmarks_add_failure(arena, &rest, series->package, series->name, series->error));
        ARRAY_EACH (sample, series->samples)
            TRY(benchmarks_add_sample(arena, &rest, series, *sample));
    }
    *from = rest;
    return STATUS_OK;
}

static enum status resolve_results(struct resolver *resolver, struct source *a, struct source *b,
                                   bool are_rows)
{
    struct benchmarks *left = are_rows ? &a->row_benchmarks : &a->benchmarks;
    struct benchmarks *right = are_rows ? &b->row_benchmarks : &b->benchmarks;
    bool is_exact = are_rows || (is_format(a, b->format) && a->is_console == b->is_console);
    if (!is_echo(left, right, is_exact))
        return STATUS_OK;
    bool keeps_left =
        a->is_console != b->is_console ? b->is_console : richness(left) >= richness(right);
    note_twin(resolver, keeps_left ? b : a, keeps_left ? a : b);
    return remove_series(&resolver->dataset->arena, keeps_left ? right : left,
                         keeps_left ? left : right);
}

static void resolve_metrics(const struct resolver *resolver, const struct source *earlier,
                            struct source *later)
{
    const struct allocation_totals *left = &earlier->allocations, *right = &later->allocations;
    if (left->known == 0 || left->known != right->known || (earlier->profile && later->profile) ||
        memcmp(left->values, right->values, sizeof left->values) != 0)
        return;
    note_twin(resolver, later, earlier);
    later->allocations.known = 0;
}

static enum status resolve(struct resolver *resolver, struct source **sources, size_t count)
{
    /* What ingest wrote may be from an earlier run, so it counts only when nothing else is left. */
    bool has_original = false;
    for (size_t i = 0; i < count; i++)
        has_original |= sources[i]->profile && !sources[i]->is_from_ingest;
    for (size_t i = 0; i < count && has_original; i++) {
        if (sources[i]->is_from_ingest) {
            note(resolver->diagnostics, "%s: was written by ingest, so it is not counted",
                 sources[i]->path);
            sources[i]->profile = NULL;
        }
    }
    TRY(resolve_profiles(resolver, sources, count));
    for (size_t later = 1; later < count; later++) {
        for (size_t earlier = 0; earlier < later; earlier++) {
            TRY(resolve_results(resolver, sources[earlier], sources[later], false));
            TRY(resolve_results(resolver, sources[earlier], sources[later], true));
            resolve_metrics(resolver, sources[earlier], sources[later]);
        }
    }
    return STATUS_OK;
}

enum status twins_resolve(struct dataset *dataset, uint32_t first, struct diagnostics *diagnostics)
{
    struct resolver resolver = {dataset, diagnostics, {0}};
    size_t count = dataset->sources.count - first;
    enum status status =
        count > 1 ? resolve(&resolver, dataset->sources.items + first, count) : STATUS_OK;
    arena_deinit(&resolver.scratch);
    return status;
}

enum status twins_prefer_runs(struct dataset *dataset, uint32_t first)
{
    struct source **sources = dataset->sources.items;
    for (uint32_t i = first; i < dataset->sources.count; i++) {
        const struct source *runs = sources[i];
        if (strcmp(runs->name, RECORD_FILE_NAME) != 0)
            continue;
        for (uint32_t j = first; j < i; j++) {
            if (!sources[j]->is_console ||
                !slice_equal(slice_of(sources[j]->workload), slice_of(runs->workload)))
                continue;
            TRY(remove_series(&dataset->arena, &sources[j]->benchmarks, &runs->benchmarks));
            TRY(remove_series(&dataset->arena, &sources[j]->row_benchmarks, &runs->benchmarks));
        }
    }
    return STATUS_OK;
}

enum status twins_resolve_rows(struct dataset *dataset, uint32_t first)
{
    struct resolver resolver = {.dataset = dataset};
    struct source **sources = dataset->sources.items;
    for (uint32_t i = first; i < dataset->sources.count; i++) {
        if (sources[i]->row_benchmarks.series.count == 0 || !sources[i]->workload)
            continue;
        for (uint32_t j = first; j < i; j++)
            if (sources[j]->is_console &&
                slice_is(slice_of(sources[j]->workload), sources[i]->workload))
                TRY(resolve_results(&resolver, sources[j], sources[i], true));
    }
    return STATUS_OK;
}
