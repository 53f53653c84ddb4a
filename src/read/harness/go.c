/* `go test -bench`: plain, -v, and -json, whose events carry the same text in pieces. */
#include <math.h>

#include "read/harness/scan.h"

/* One package's output. With -json several are interleaved. */
struct go_stream {
    struct slice package;
    const char *format;
    struct output running;    /* the benchmark whose name was printed, but not yet its numbers */
    struct output unfinished; /* with -json, the start of a line */
    /* Go names a package only once a benchmark of it has run, so these wait for the name. */
    struct benchmarks early_failures;
    bool is_package_named;
    bool is_benchmarking;
    bool has_failure;
};

struct go_streams {
    struct go_stream plain;
    struct strings packages;
    ARRAY(struct go_stream) streams; /* by id in `packages` */
    /* Packages that failed outside a benchmark. They count only in an output that has benchmarks.
     */
    struct benchmarks failed_packages;
    bool has_benchmarks;
    struct benchmarks directions; /* from "Unit" lines: a series for each metric that has one */
};

static void claim(struct harness_scan *scan, struct go_stream *stream)
{
    scan_claim(scan, stream->format);
    stream->is_benchmarking = scan->go->has_benchmarks = true;
}

static struct go_stream new_stream(struct harness_scan *scan, const char *format)
{
    struct go_stream stream = {.format = format};
    output_init_memory(&stream.running, scan->scratch);
    output_init_memory(&stream.unfinished, scan->scratch);
    return stream;
}

static enum status need_state(struct harness_scan *scan)
{
    if (scan->go)
        return STATUS_OK;
    TRY(ARENA_NEW(scan->scratch, scan->go, 1));
    scan->go->plain = new_stream(scan, "go-test");
    return STATUS_OK;
}

/* As in Go's own rule, "Benchmarking" is no name. */
static bool is_name(struct slice word)
{
    return slice_take(&word, "Benchmark") &&
           (word.length == 0 || word.data[0] < 'a' || word.data[0] > 'z');
}

static bool to_value(struct slice word, double *value)
{
    *value = NAN;
    return slice_to_double(word, value) || slice_is(word, "NaN") || slice_ends_with(word, "Inf");
}

/* "COUNT VALUE UNIT [VALUE UNIT]...". A cut line may end in half a unit. */
static bool is_measurement(struct slice text, bool may_be_cut)
{
    uint64_t iterations;
    double value;
    struct slice unit = {0};
    if (!slice_to_decimal(slice_take_word(&text), &iterations))
        return false;
    for (struct slice word; (word = slice_take_word(&text)).length > 0;)
        if (!to_value(word, &value) || (unit = slice_take_word(&text)).length == 0)
            return false;
    return may_be_cut ? slice_ends_with(unit, "/op") || slice_ends_with(unit, "/s")
                      : unit.length > 0;
}

static enum status release_failures(struct harness_scan *scan, struct go_stream *stream,
                                    struct slice package)
{
    ARRAY_EACH (failure, stream->early_failures.series)
        TRY(benchmarks_add_failure(&scan->reading->run->arena, &scan->source->benchmarks, package,
                                   failure->name, failure->error));
    stream->early_failures = (struct benchmarks){0};
    return STATUS_OK;
}

static enum status name_package(struct harness_scan *scan, struct go_stream *stream,
                                struct slice package)
{
    stream->package = package;
    stream->is_package_named = true;
    return release_failures(scan, stream, package);
}

static enum status add_measurement(struct harness_scan *scan, struct go_stream *stream,
                                   struct slice name, struct slice text)
{
    static const struct {
        const char *unit, *metric;
        double scale;
    } known[] = {{"ns/op", "time", 1},
                 {"sec/op", "time", 1e9},
                 {"B/op", "allocated_bytes", 1},
                 {"allocs/op", "allocations", 1},
                 {"MB/s", "bytes_per_second", 1e6}};
    claim(scan, stream);
    TRY(name_package(scan, stream, stream->package));
    /* A benchmark that panics may first be reported with no iterations. */
    if (slice_is(slice_take_word(&text), "0"))
        return STATUS_OK;
    for (double value; to_value(slice_take_word(&text), &value);) {
        struct slice unit = slice_take_word(&text);
        struct benchmark like = benchmark_like(name, unit);
        like.unit = unit;
        for (size_t i = 0; i < COUNT_OF(known); i++) {
            if (slice_is(unit, known[i].unit)) {
                like = benchmark_like(name, slice_of(known[i].metric));
                value *= known[i].scale;
            }
        }
        like.package = stream->package;
        TRY(scan_add_like(scan, like, value));
    }
    stream->running.length = 0;
    return STATUS_OK;
}

static enum status add_failure(struct harness_scan *scan, struct go_stream *stream,
                               struct slice name, struct slice error)
{
    claim(scan, stream);
    stream->has_failure = true;
    stream->running.length = 0;
    TRY(benchmarks_add_failure(scan->scratch, &stream->early_failures, SLICE(""), name, error));
    return stream->is_package_named ? release_failures(scan, stream, stream->package) : STATUS_OK;
}

static struct slice running_name(const struct go_stream *stream)
{
    return (struct slice){stream->running.buffer, stream->running.length};
}

static void set_running(struct go_stream *stream, struct slice name)
{
    stream->running.length = 0;
    output_slice(&stream->running, name);
}

/* The program's own output may come between a name and its numbers, with or without line ends. */
static enum status read_numbers(struct harness_scan *scan, struct go_stream *stream,
                                struct slice text, bool may_be_cut)
{
    struct slice before, numbers = text;
    if (!is_measurement(numbers, may_be_cut) ||
        !(slice_contains(text, "/") || slice_contains(text, "\t"))) {
        /* The count is the run of digits before the tab that precedes the first value. */
        const char *unit = memmem(text.data, text.length, " ns/op", strlen(" ns/op"));
        if (!unit || !slice_cut_last(slice_between(text.data, unit), '\t', &before, &numbers))
            return STATUS_OK;
        while (before.length > 0 && is_digit(before.data[before.length - 1]))
            before.length--;
        numbers = slice_skip(text, before.length);
    }
    if (!is_measurement(numbers, may_be_cut))
        return scan_reject(scan, "a benchmark's result");
    return add_measurement(scan, stream, running_name(stream), numbers);
}

static enum status read_named(struct harness_scan *scan, struct go_stream *stream,
                              struct slice text, bool may_be_cut)
{
    struct slice rest = text;
    struct slice name = slice_take_word(&rest);
    bool has_tab = slice_contains(rest, "\t");
    if (is_measurement(rest, may_be_cut) &&
        (has_tab || stream->is_benchmarking || slice_contains(rest, "/op") ||
         !slice_is(name, "Benchmark"))) {
        set_running(stream, name);
        return add_measurement(scan, stream, name, rest);
    }
    if (may_be_cut && stream->is_benchmarking)
        return scan_reject(scan, "a benchmark's result");
    if (!has_tab && (rest.length > 0 || !stream->is_benchmarking))
        return stream->is_benchmarking && slice_contains(rest, " ns/op")
                   ? scan_reject(scan, "a benchmark's result")
                   : STATUS_OK;
    set_running(stream, name);
    return read_numbers(scan, stream, rest, may_be_cut);
}

/* "ok" or "FAIL", and the package: its run is over. A benchmark that is still running was killed,
 * or ended the process. */
static enum status end_package(struct harness_scan *scan, struct go_stream *stream, bool has_failed,
                               struct slice rest)
{
    struct slice package = slice_take_word(&rest);
    if (has_failed && stream->running.length > 0)
        TRY(add_failure(scan, stream, running_name(stream), SLICE("it never finished")));
    if (has_failed && !stream->has_failure && package.length > 0)
        TRY(benchmarks_add_failure(scan->scratch, &scan->go->failed_packages, package, package,
                                   SLICE("go test failed outside a benchmark")));
    stream->has_failure = stream->is_package_named = false;
    stream->running.length = 0;
    return release_failures(scan, stream, package);
}

/* A benchmark's trial run comes before its name, and may leave a line unfinished. Go follows the
 * name with a tab. What b.Log() prints starts with a place in a source file. */
static struct slice skip_to_name(struct slice text)
{
    struct slice named = from_mark(text, "Benchmark"), name, rest;
    struct slice before = slice_between(text.data, named.data);
    bool is_result = slice_cut(named, '\t', &name, &rest) && is_name(name) &&
                     !slice_contains(slice_trim(name), " ") && !slice_contains(before, ".go:") &&
                     !slice_contains(before, "\t");
    return is_result ? named : text;
}

/* "Unit UNIT KEY=VALUE...", which holds for the whole output, wherever it stands. */
static enum status read_unit(struct harness_scan *scan, struct slice rest)
{
    struct benchmark like = {.name = SLICE("unit"), .metric = slice_take_word(&rest)};
    for (struct slice fact; (fact = slice_take_word(&rest)).length > 0;)
        if ((like.is_higher_better = slice_is(fact, "better=higher")) ||
            slice_is(fact, "better=lower"))
            return benchmarks_add_sample(scan->scratch, &scan->go->directions, &like, 0);
    return STATUS_OK;
}

static void apply_directions(struct harness_scan *scan)
{
    ARRAY_EACH (series, scan->source->benchmarks.series) {
        struct benchmark key = {.name = SLICE("unit"), .metric = series->metric};
        const struct benchmark *direction = benchmarks_find(&scan->go->directions, &key);
        if (direction)
            series->is_higher_better = direction->is_higher_better;
    }
}

static enum status read_text(struct harness_scan *scan, struct go_stream *stream, struct slice text,
                             bool may_be_cut)
{
    text = skip_to_name(text);
    struct slice rest = text;
    struct slice word = slice_take_word(&rest);
    if (is_name(word))
        TRY(read_named(scan, stream, text, may_be_cut));
    else if (stream->running.length > 0)
        TRY(read_numbers(scan, stream, text, may_be_cut));
    if (scan->is_claimed)
        return STATUS_OK;
    if (slice_is(word, "goos:"))
        claim(scan, stream);
    if (slice_is(word, "Unit"))
        return read_unit(scan, rest);
    if (slice_is(word, "cpu:") && stream->is_benchmarking && !scan->source->processor)
        return arena_format(&scan->reading->run->arena, &scan->source->processor, "%.*s",
                            SLICE_FORMAT(slice_trim(rest)));
    /* A package without benchmarks prints nothing else. */
    if (slice_starts_with(text, "ok  \t"))
        scan_claim(scan, stream->format);
    if (slice_is(word, "pkg:") && stream == &scan->go->plain) {
        TRY(arena_copy(scan->scratch, slice_trim(rest), &rest));
        return name_package(scan, stream, rest);
    }
    struct slice failed = from_mark(text, "--- FAIL: "), panic = from_mark(text, "panic: ");
    if (slice_take(&failed, "--- FAIL: ") && is_name(failed = slice_take_word(&failed)))
        return add_failure(scan, stream, failed, SLICE("go test reported it as failed"));
    if (stream->running.length > 0 && panic.length > 0)
        return add_failure(scan, stream, running_name(stream), panic);
    if (slice_contains(text, "--- SKIP: ") || slice_contains(text, "--- BENCH: ") ||
        slice_is(text, "PASS"))
        stream->running.length = 0;
    bool has_failed = slice_is(word, "FAIL");
    bool ends_package = (has_failed || slice_is(word, "ok")) && rest.length > 0 &&
                        (stream->is_benchmarking || slice_starts_with(text, "FAIL\t"));
    return ends_package ? end_package(scan, stream, has_failed, rest) : STATUS_OK;
}

enum status go_line(struct harness_scan *scan)
{
    struct slice text = scan->line.text;
    if (scan->go && scan->go->streams.count > 0 && slice_starts_with(text, "{\""))
        return scan->rejects_strays ? STATUS_OK : scan_reject(scan, "the event");
    if (!scan->go && !slice_starts_with(text, "Benchmark") && !slice_starts_with(text, "goos: ") &&
        !slice_starts_with(text, "pkg: ") && !slice_starts_with(text, "--- FAIL: Benchmark") &&
        !slice_starts_with(text, "FAIL\t") && !slice_starts_with(text, "ok  \t") &&
        !slice_starts_with(text, "Unit "))
        return STATUS_OK;
    TRY(need_state(scan));
    return read_text(scan, &scan->go->plain, text, scan->line.is_unfinished);
}

static enum status find_stream(struct harness_scan *scan, struct slice package,
                               struct go_stream **stream)
{
    TRY(need_state(scan));
    struct go_streams *go = scan->go;
    uint32_t id;
    TRY(strings_intern(scan->scratch, &go->packages, package, &id));
    while (go->streams.count <= id)
        TRY(ARRAY_PUSH(scan->scratch, go->streams, new_stream(scan, "go-test-json")));
    *stream = &go->streams.items[id];
    return name_package(scan, *stream, strings_text(&go->packages, id));
}

enum status go_event(struct harness_scan *scan)
{
    struct json event = {scan->line.text, JSON_OBJECT};
    if (!json_equals(json_member(event, "Action"), "output"))
        return STATUS_OK;
    struct slice package, text, piece;
    struct go_stream *stream;
    TRY(json_text(&scan->line_arena, json_member(event, "Package"), &package));
    TRY(json_text(&scan->line_arena, json_member(event, "Output"), &text));
    TRY(find_stream(scan, package, &stream));
    while (slice_cut(text, '\n', &piece, &text)) {
        output_slice(&stream->unfinished, piece);
        TRY(output_contents(&stream->unfinished, &piece));
        scan->is_claimed = false;
        TRY(read_text(scan, stream, slice_trim(piece), false));
        stream->unfinished.length = 0;
    }
    output_slice(&stream->unfinished, piece);
    return STATUS_OK;
}

static enum status end_stream(struct harness_scan *scan, struct go_stream *stream)
{
    struct slice rest;
    TRY(output_contents(&stream->unfinished, &rest));
    scan->is_claimed = false;
    if (rest.length > 0)
        TRY(read_text(scan, stream, slice_trim(rest), true));
    TRY(output_contents(&stream->running, &rest));
    if (rest.length > 0 && stream->is_benchmarking)
        TRY(add_failure(scan, stream, rest, SLICE("the output ends before its result")));
    return release_failures(scan, stream, stream->package);
}

enum status go_end(struct harness_scan *scan)
{
    if (!scan->go)
        return STATUS_OK;
    ARRAY_EACH (stream, scan->go->streams)
        TRY(end_stream(scan, stream));
    TRY(end_stream(scan, &scan->go->plain));
    apply_directions(scan);
    ARRAY_EACH (failure, scan->go->failed_packages.series)
        if (scan->go->has_benchmarks)
            TRY(benchmarks_add_failure(&scan->reading->run->arena, &scan->source->benchmarks,
                                       failure->package, failure->name, failure->error));
    return STATUS_OK;
}
