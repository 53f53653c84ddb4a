/* JavaScript's harnesses: the lines that Benchmark.js prints, and `vitest bench --outputJson`. */
#include "read/harness/scan.h"

static const double millisecond_ns = 1e6;

/* "NAME x 1,431,759 ops/sec +-0.74% (93 runs sampled)". The name may hold " x " too. */
enum status benchmark_js_line(struct harness_scan *scan)
{
    struct slice text = scan->line.text, unit = from_mark(text, " ops/sec "), name, number;
    bool is_cut = scan->line.is_unfinished && !slice_ends_with(text, ")");
    if (is_cut && scan->has_benchmark_js && slice_contains(text, " x "))
        return scan_reject(scan, "the last result");
    if (!slice_ends_with(unit, " sampled)") ||
        !slice_cut_last(slice_between(text.data, unit.data), ' ', &name, &number) ||
        !slice_ends_with(name, " x"))
        return STATUS_OK;
    scan_claim(scan, "benchmark-js");
    scan->has_benchmark_js = true;
    name = slice_trim(slice_head(name, name.length - strlen(" x")));
    double rate;
    if (!parse_grouped(number, &rate))
        return scan_reject(scan, "the rate of a result");
    if (rate <= 0)
        return scan_add_failure(scan, name,
                                SLICE("its rate is shown as 0, so its time is unknown"));
    TRY(scan_add(scan, name, SLICE("time"), 1e9 / rate));
    return scan_add(scan, name, SLICE("ops_per_second"), rate);
}

static enum status read_vitest_result(struct harness_scan *scan, struct slice group,
                                      struct json result)
{
    struct slice name;
    const char *full;
    size_t count = 0;
    double ms;
    TRY(json_text(&scan->line_arena, json_member(result, "name"), &name));
    if (name.length == 0)
        return scan_reject(scan, "the name of a result");
    TRY(arena_format(&scan->line_arena, &full, "%.*s > %.*s", SLICE_FORMAT(group),
                     SLICE_FORMAT(name)));
    name = group.length > 0 ? slice_of(full) : name;
    TRY(scan_add_list(scan, name, SLICE("time"), json_member(result, "samples"), millisecond_ns,
                      &count));
    if (count > 0)
        return STATUS_OK;
    if (json_double(json_member(result, "median"), &ms) ||
        json_double(json_member(result, "mean"), &ms))
        return scan_add(scan, name, SLICE("time"), ms * millisecond_ns);
    return scan_add_failure(scan, name, SLICE("Vitest gives no time for it"));
}

/* One test file. */
enum status vitest_item(struct harness_scan *scan, struct json item)
{
    struct json list = json_member(item, "groups");
    if (list.type != JSON_ARRAY || json_member(item, "filepath").type != JSON_STRING)
        return STATUS_OK;
    scan_claim(scan, "vitest");
    JSON_EACH (group, list) {
        struct slice name;
        TRY(json_text(&scan->line_arena, json_member(group, "fullName"), &name));
        struct json_iterator results = json_iterate(json_member(group, "benchmarks").text);
        for (struct json result; json_next(&results, NULL, &result);)
            TRY(read_vitest_result(scan, name, result));
        if (results.error.cause)
            TRY(scan_reject(scan, "a group of results"));
    }
    return STATUS_OK;
}
