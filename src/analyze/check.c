#include "analyze/check.h"

#include <inttypes.h>

#include "base/median.h"
#include "base/suggest.h"

struct checker {
    struct arena *arena;
    const struct run *run;
    const struct gate *gate;
    struct check_results *results;
};

static enum dimension dimension_of(struct slice metric)
{
    if (slice_is(metric, "time") || slice_ends_with(metric, "_time") ||
        slice_contains(metric, "-clock"))
        return DIMENSION_TIME;
    return slice_contains(metric, "byte") || slice_contains(metric, "memory") ? DIMENSION_BYTES
                                                                              : DIMENSION_NONE;
}

enum status bound_parse(struct arena *arena, const char *text, const char *origin,
                        struct bound *bound)
{
    *bound = (struct bound){0};
    struct slice subject, value, glob;
    if (!slice_cut_last(slice_of(text), '=', &subject, &value))
        return FAIL(STATUS_USAGE, "%s: '%s' is not [GLOB:]METRIC=VALUE", origin, text);
    enum allocation_metric metric;
    if (slice_cut_last(subject, ':', &glob, &bound->metric)) {
        TRY(arena_copy(arena, glob, &glob));
        bound->glob = glob.data;
    } else if (!allocation_metric_find(bound->metric = subject, &metric)) {
        for (metric = 0; metric < ALLOCATION_METRIC_COUNT; metric++) {
            const char *type = allocation_metric_sample_type(metric);
            if (type && slice_is(subject, type))
                return FAIL(STATUS_USAGE, "%s: '%s' is a profile's sample type; its metric is %s",
                            origin, type, allocation_metric_name(metric));
        }
        struct suggestion suggestion = {.word = subject};
        for (metric = 0; metric < ALLOCATION_METRIC_COUNT; metric++)
            suggestion_offer(&suggestion, allocation_metric_name(metric));
        return FAIL(
            STATUS_USAGE, "%s: '%.*s' is not an allocation metric; %s", origin,
            SLICE_FORMAT(subject),
            suggestion_text(&suggestion, "", "for a benchmark's metric, write GLOB:METRIC=VALUE"));
    }
    if (!parse_quantity(value, dimension_of(bound->metric), &bound->limit))
        return FAIL(STATUS_USAGE,
                    "%s: '%.*s' is no value for %.*s; give a number such as 12, 4KiB or 2ms",
                    origin, SLICE_FORMAT(value), SLICE_FORMAT(bound->metric));
    return STATUS_OK;
}

enum status check_add(struct arena *arena, struct check_results *results, struct check check)
{
    check.is_failure |= check.verdict == VERDICT_FAILED;
    results->failure_count += check.is_failure;
    return ARRAY_PUSH(arena, results->checks, check);
}

static enum status add_check(struct checker *checker, struct check check)
{
    return check_add(checker->arena, checker->results, check);
}

/* Judges `check`, which has its value and limit, and says so. */
static enum status add_bounded(struct checker *checker, struct check check, const char *unit,
                               const char *place)
{
    bool is_over = number_compare(check.value, check.limit) > 0;
    check.has_value = check.has_limit = true;
    check.verdict = is_over ? VERDICT_FAILED : VERDICT_PASSED;
    TRY(arena_format(checker->arena, &check.message, "%s%s%s in %s, %s the limit of %s",
                     format_number(check.value).text, *unit ? " " : "", unit, place,
                     is_over ? "over" : "within", format_number(check.limit).text));
    return add_check(checker, check);
}

/* A recording that has every metric but lost_bytes; else null. */
static const struct source *find_unsearched(const struct run *run)
{
    ARRAY_EACH (source, run->sources)
        if (allocation_metric_is_known(&(*source)->allocations, METRIC_MAPPED_BYTES) &&
            !allocation_metric_is_known(&(*source)->allocations, METRIC_LOST_BYTES))
            return *source;
    return NULL;
}

static enum status check_metric(struct checker *checker, const struct bound *bound)
{
    struct check check = {
        .name = SLICE(ALLOCATION_TRACE_NAME), .metric = bound->metric, .limit = bound->limit};
    enum allocation_metric metric;
    allocation_metric_find(bound->metric, &metric);
    uint64_t total;
    const char *place;
    TRY(total_allocation_metric(checker->arena, checker->run, metric, &total, &place));
    check.value = number_from_integer(total);
    const struct source *unsearched =
        metric == METRIC_LOST_BYTES ? find_unsearched(checker->run) : NULL;
    if (place && !unsearched)
        return add_bounded(checker, check, dimension_of(bound->metric) ? "bytes" : "", place);
    check.has_limit = true;
    check.verdict = VERDICT_FAILED;
    if (unsearched) {
        TRY(arena_format(checker->arena, &check.message,
                         "not known in %s, since a process was killed or could not be searched at "
                         "its exit; let it exit, or bound leaked_bytes",
                         unsearched->path));
        return add_check(checker, check);
    }
    if (!(ALL_ALLOCATION_METRICS >> metric & 1)) {
        check.message = "the run does not hold this metric; `profctl record --alloc` measures it";
        return add_check(checker, check);
    }
    TRY(arena_format(checker->arena, &check.message,
                     "no allocation trace holds this metric; to bound benchmarks, write --max "
                     "'*:%.*s=%s'",
                     SLICE_FORMAT(bound->metric), format_number(bound->limit).text));
    return add_check(checker, check);
}

static enum status fail_without_witness(struct checker *checker, struct check check)
{
    uint64_t total;
    const char *trace;
    TRY(total_allocation_metric(checker->arena, checker->run, METRIC_ALLOCATED_BYTES, &total,
                                &trace));
    check.verdict = VERDICT_FAILED;
    check.message = "no witness: no alloc_bytes or allocated_bytes in bench.jsonl or a result file";
    if (trace)
        TRY(arena_format(checker->arena, &check.message,
                         "%s; to bound the %" PRIu64 " bytes in %s, use --max allocated_bytes=%s",
                         check.message, total, trace,
                         check.has_limit ? format_number(check.limit).text : "N"));
    return add_check(checker, check);
}

static enum status require_witness(struct checker *checker, struct check check, const char *place)
{
    uint64_t traced;
    const char *trace;
    TRY(total_allocation_metric(checker->arena, checker->run, METRIC_ALLOCATED_BYTES, &traced,
                                &trace));
    check.has_value = true;
    check.has_limit = trace != NULL;
    check.limit = number_from_integer(traced);
    bool is_unseen = trace && number_compare(check.value, check.limit) > 0;
    check.verdict = check.value.real <= 0 || is_unseen ? VERDICT_FAILED : VERDICT_PASSED;
    TRY(arena_format(checker->arena, &check.message, "%s bytes in %s%s",
                     format_number(check.value).text, place,
                     check.value.real > 0 ? "" : ", but the witness must be positive"));
    if (trace)
        TRY(arena_format(checker->arena, &check.message, "%s; %s saw %s%" PRIu64, check.message,
                         trace, is_unseen ? "only " : "", traced));
    return add_check(checker, check);
}

static enum status check_witness(struct checker *checker, const struct check_rules *rules)
{
    const struct source *source;
    struct witness witness = run_witness(checker->run, &source);
    const char *place = source ? source->path : "";
    if (witness.line > 0)
        TRY(arena_format(checker->arena, &place, "%s:%" PRIu64, place, witness.line));
    struct check check = {.name = SLICE("witness"), .value = witness.bytes};
    if (rules->requires_witness) {
        check.metric = SLICE("require_witness");
        TRY(witness.is_known ? require_witness(checker, check, place)
                             : fail_without_witness(checker, check));
    }
    if (!rules->bounds_witness)
        return STATUS_OK;
    check.metric = SLICE("max_benchmark_allocated_bytes");
    check.has_limit = true;
    check.limit = rules->max_allocated_bytes;
    return witness.is_known ? add_bounded(checker, check, "bytes", place)
                            : fail_without_witness(checker, check);
}

/* The samples that a bound is about. `places` has, for each series, the position of each source. */
struct matches {
    struct benchmarks samples, places;
};

static enum status gather_matches(const struct checker *checker, const struct bound *bound,
                                  const struct benchmarks *benchmarks, uint32_t position,
                                  struct matches *matches)
{
    struct arena *arena = checker->arena;
    ARRAY_EACH (series, benchmarks->series) {
        if (!slice_equal(series->metric, bound->metric) ||
            !benchmark_matches(slice_of(bound->glob), series->name) ||
            gate_skips(checker->gate, series->name))
            continue;
        TRY(benchmarks_add_sample(arena, &matches->places, series, position));
        TRY(benchmarks_add_series(arena, &matches->samples, series));
    }
    return STATUS_OK;
}

static enum status check_benchmarks(struct checker *checker, const struct bound *bound)
{
    struct matches matches = {0};
    struct source *const *sources = checker->run->sources.items;
    for (uint32_t i = 0; i < checker->run->sources.count; i++) {
        TRY(gather_matches(checker, bound, &sources[i]->benchmarks, i, &matches));
        TRY(gather_matches(checker, bound, &sources[i]->row_benchmarks, i, &matches));
    }
    ARRAY_EACH (series, matches.samples.series) {
        double_array places = benchmarks_find(&matches.places, series)->samples;
        const char *place = sources[(uint32_t)places.items[0]]->path;
        struct check check = {.name = series->name,
                              .package = series->package,
                              .metric = series->metric,
                              .limit = bound->limit};
        check.value = number_from_real(median_of(series->samples));
        if (places.count > 1)
            TRY(arena_format(checker->arena, &place, "%s and %u more", place, places.count - 1));
        TRY(add_bounded(checker, check, series->unit.data, place));
    }
    if (matches.samples.series.count > 0)
        return STATUS_OK;
    return add_check(checker, (struct check){.name = slice_of(bound->glob),
                                             .metric = bound->metric,
                                             .has_limit = true,
                                             .limit = bound->limit,
                                             .verdict = VERDICT_FAILED,
                                             .message = "no benchmark matches with this metric"});
}

static enum status check_source(struct checker *checker, const struct source *source)
{
    if (source->is_console || !is_damaged(&source->damage))
        return STATUS_OK;
    struct check check = {.name = slice_of(source->name),
                          .metric = SLICE("parse_errors"),
                          .has_value = true,
                          .value = number_from_integer(source->damage.parse_errors),
                          .verdict = VERDICT_FAILED};
    TRY(arena_format(checker->arena, &check.message, "%s cannot be trusted: %s", source->path,
                     source->damage.first));
    return add_check(checker, check);
}

static enum status check_failures(struct checker *checker, const struct source *source)
{
    ARRAY_EACH (series, source->benchmarks.series) {
        struct check check = {.name = series->name,
                              .package = series->package,
                              .metric = SLICE("error"),
                              .verdict = VERDICT_FAILED};
        if (series->samples.count > 0 || gate_skips(checker->gate, series->name))
            continue;
        TRY(arena_format(checker->arena, &check.message, "failed in %s: %s", source->path,
                         series->error.data));
        TRY(add_check(checker, check));
    }
    return STATUS_OK;
}

static void note_skips(const struct checker *checker)
{
    ARRAY_EACH (glob, checker->gate->skips) {
        bool is_used = false;
        ARRAY_EACH (source, checker->run->sources) {
            ARRAY_EACH (series, (*source)->benchmarks.series)
                is_used |= benchmark_matches(slice_of(*glob), series->name);
            ARRAY_EACH (series, (*source)->row_benchmarks.series)
                is_used |= benchmark_matches(slice_of(*glob), series->name);
        }
        note(checker->gate->diagnostics,
             is_used ? "benchmarks that match '%s' are skipped"
                     : "'%s' is to be skipped, but matches no benchmark of the run",
             *glob);
    }
}

/* Whether it is a file with nothing in it, rather than one that could not be read. */
static bool is_empty(const struct source *source)
{
    return source->damage.parse_errors == 0 && !source->profile && !source->allocations.known &&
           source->benchmarks.series.count + source->row_benchmarks.series.count == 0;
}

enum status check_run(struct arena *arena, const struct run *run, const struct check_rules *rules,
                      struct check_results *results)
{
    struct checker checker = {arena, run, &rules->gate, results};
    note_skips(&checker);
    TRY(check_witness(&checker, rules));
    ARRAY_EACH (bound, rules->bounds)
        TRY(bound->glob ? check_benchmarks(&checker, bound) : check_metric(&checker, bound));
    if (rules->baselines.count > 0)
        TRY(check_against_baselines(arena, run, rules, results));
    ARRAY_EACH (source, run->sources) {
        TRY(check_failures(&checker, *source));
        TRY(check_source(&checker, *source));
    }
    ARRAY_EACH (baseline, rules->baselines)
        ARRAY_EACH (source, (*baseline)->sources)
            if (!rules->allows_empty_baseline || !is_empty(*source))
                TRY(check_source(&checker, *source));
    return STATUS_OK;
}

/* Against a baseline, what was allocated is explained by the sites that grew. */
enum status check_find_holders(struct arena *arena, const struct run *run,
                               struct check_results *results, bool *lacks_stacks)
{
    *lacks_stacks = false;
    ARRAY_EACH (check, results->checks) {
        enum allocation_metric metric;
        struct holders *holders;
        if (!check->is_failure || !check->has_value || check->holders ||
            !slice_is(check->name, ALLOCATION_TRACE_NAME) ||
            !allocation_metric_find(check->metric, &metric) ||
            !allocation_metric_sample_type(metric) ||
            (check->comparison && metric < METRIC_PEAK_LIVE_BYTES))
            continue;
        TRY(ARENA_NEW(arena, holders, 1));
        TRY(holders_find(arena, run, metric, holders));
        check->holders = holders->stacks.count > 0 ? holders : NULL;
        *lacks_stacks |= !check->holders;
    }
    return STATUS_OK;
}
