/* Rust's libtest: `cargo bench` as text, and with `--format json`. It gives one median for each
 * benchmark. Its "MB/s" and "mib_per_second" are both in millions of bytes. */
#include "read/harness/scan.h"

/* A failure looks the same for a test and a benchmark, so failures count only in an output that
 * has benchmarks. */
struct libtest {
    struct output running; /* the test whose name was printed, but not yet its outcome */
    struct benchmarks failures;
    bool has_benchmarks, has_events;
};

static enum status need_state(struct harness_scan *scan)
{
    if (scan->libtest)
        return STATUS_OK;
    TRY(ARENA_NEW(scan->scratch, scan->libtest, 1));
    output_init_memory(&scan->libtest->running, scan->scratch);
    return STATUS_OK;
}

static enum status hold_failure(struct harness_scan *scan, struct slice name)
{
    return benchmarks_add_failure(scan->scratch, &scan->libtest->failures, SLICE(""), name,
                                  SLICE("libtest reported it as failed"));
}

static enum status add_result(struct harness_scan *scan, struct slice name, double ns,
                              double megabytes_per_second)
{
    scan->libtest->has_benchmarks = true;
    TRY(scan_add(scan, name, SLICE("time"), ns));
    if (megabytes_per_second <= 0)
        return STATUS_OK;
    return scan_add(scan, name, SLICE("bytes_per_second"), megabytes_per_second * 1e6);
}

static enum status read_outcome(struct harness_scan *scan, struct slice text)
{
    struct output *running = &scan->libtest->running;
    struct slice name, before, rate;
    TRY(output_contents(running, &name));
    /* With --nocapture, the program's own text comes first. */
    if (slice_contains(from_mark(text, "bench:"), " ns/iter"))
        text = from_mark(text, "bench:");
    if (slice_take(&text, "bench:")) {
        running->length = 0;
        scan_claim(scan, "libtest");
        double ns, scale, megabytes = 0;
        bool is_number = parse_grouped(slice_take_word(&text), &ns);
        struct slice unit = slice_take_word(&text), above, below;
        bool is_time = slice_cut(unit, '/', &above, &below) && slice_is(below, "iter") &&
                       slice_ends_with(above, "s") && time_unit_ns(above, &scale);
        /* Criterion prints its custom measurements in this form. */
        if (is_number && !is_time && below.length > 0 && slice_contains(text, "(+/-"))
            return scan_add(scan, name, unit, ns);
        if (!is_number || !is_time)
            return scan_reject(scan, "a benchmark's result");
        if (slice_cut(text, '=', &before, &rate) && slice_ends_with(rate, " MB/s"))
            parse_grouped(slice_take_word(&rate), &megabytes);
        return add_result(scan, name, ns * scale, megabytes);
    }
    if (slice_starts_with(text, "FAILED"))
        TRY(hold_failure(scan, name));
    if (slice_starts_with(text, "FAILED") || slice_is(text, "ok") ||
        slice_starts_with(text, "ignored"))
        running->length = 0;
    return STATUS_OK;
}

enum status libtest_line(struct harness_scan *scan)
{
    struct slice text = scan->line.text;
    if (scan->libtest && scan->libtest->has_events && !scan->rejects_strays &&
        match_compact(text, "{\"") == PREFIX_MATCHES)
        return scan_reject(scan, "the event");
    const char *dots =
        slice_take(&text, "test ") ? memmem(text.data, text.length, " ...", 4) : NULL;
    if (dots) {
        TRY(need_state(scan));
        scan->libtest->running.length = 0;
        output_slice(&scan->libtest->running, slice_trim(slice_between(text.data, dots)));
        text = slice_trim(slice_between(dots + 4, text.data + text.length));
    }
    return scan->libtest && scan->libtest->running.length > 0 ? read_outcome(scan, text)
                                                              : STATUS_OK;
}

enum status libtest_event(struct harness_scan *scan, struct json type)
{
    struct json event = {scan->line.text, JSON_OBJECT};
    bool is_result = json_equals(type, "bench");
    if (!is_result && !json_equals(type, "test"))
        return STATUS_OK;
    struct slice name;
    TRY(need_state(scan));
    scan->libtest->has_events = true;
    TRY(json_text(&scan->line_arena, json_member(event, "name"), &name));
    if (!is_result)
        return json_equals(json_member(event, "event"), "failed") ? hold_failure(scan, name)
                                                                  : STATUS_OK;
    double ns = 0, megabytes = 0;
    bool is_whole = name.length > 0 && json_double(json_member(event, "median"), &ns);
    if (!is_whole && !json_member(event, "deviation").type)
        return STATUS_OK;
    scan_claim(scan, "libtest-json");
    if (!is_whole)
        return scan_reject(scan, "the name or median of a result");
    json_double(json_member(event, "mib_per_second"), &megabytes);
    return add_result(scan, name, ns, megabytes);
}

enum status libtest_end(struct harness_scan *scan)
{
    if (!scan->libtest || !scan->libtest->has_benchmarks)
        return STATUS_OK;
    ARRAY_EACH (failure, scan->libtest->failures.series)
        TRY(scan_add_failure(scan, failure->name, failure->error));
    struct slice name;
    TRY(output_contents(&scan->libtest->running, &name));
    return name.length > 0
               ? scan_add_failure(scan, name, SLICE("the output ends before its result"))
               : STATUS_OK;
}
