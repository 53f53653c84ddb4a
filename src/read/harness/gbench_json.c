/* One entry of Google Benchmark's JSON. */
#include <math.h>

#include "read/harness/scan.h"

/* How an entry's values are kept. */
enum entry_kind {
    ENTRY_REPETITION,
    ENTRY_MEDIAN,
    ENTRY_UNMARKED, /* from before 1.5, which had no run_type */
};

static bool is_description(struct slice key)
{
    static const char *const keys[] = {"family_index", "per_family_instance_index",
                                       "repetitions",  "repetition_index",
                                       "threads",      "iterations",
                                       "complexity_n"};
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (slice_is(key, keys[i]))
            return true;
    return false;
}

static enum status add_member(struct harness_scan *scan, struct slice name, enum entry_kind kind,
                              struct slice key, double value, double scale)
{
    if (slice_is(key, "real_time") || slice_is(key, "cpu_time")) {
        key = key.data[0] == 'r' ? SLICE("time") : key;
        value *= scale;
    } else if (slice_is(key, "allocs_per_iter")) {
        /* The library's own few allocations are spread over the iterations. */
        key = SLICE("allocations");
        value = floor(value);
    }
    struct benchmark like = benchmark_like(name, key);
    if (kind == ENTRY_UNMARKED)
        return gbench_hold_value(scan, like, value);
    return (kind == ENTRY_MEDIAN ? scan_add_summary : scan_add_like)(scan, like, value);
}

static enum status add_members(struct harness_scan *scan, struct json item, struct slice name,
                               enum entry_kind kind)
{
    struct slice unit;
    double scale, value;
    TRY(json_text(&scan->line_arena, json_member(item, "time_unit"), &unit));
    if (!time_unit_ns(unit.length ? unit : SLICE("ns"), &scale) || name.length == 0 ||
        !json_double(json_member(item, "real_time"), &value))
        return scan_reject(scan, "the name, time or unit of a result");
    if (kind == ENTRY_UNMARKED && json_double(json_member(item, "iterations"), &value))
        TRY(gbench_hold_row(scan, name, value));
    JSON_EACH_MEMBER (key, member, item) {
        struct slice metric;
        TRY(json_text(&scan->line_arena, key, &metric));
        if (json_equals(member, "NaN"))
            scan_note_dropped(scan, name, metric);
        else if (json_double(member, &value) && metric.length > 0 && !is_description(metric))
            TRY(add_member(scan, name, kind, metric, value, scale));
    }
    return STATUS_OK;
}

enum status gbench_item(struct harness_scan *scan, struct json item)
{
    struct json type = json_member(item, "run_type");
    bool has_failed = json_member(item, "error_occurred").type == JSON_TRUE;
    if (!type.type && !has_failed && !json_member(item, "real_time").type &&
        !json_member(item, "big_o").type && !json_member(item, "rms").type)
        return STATUS_OK;
    scan_claim(scan, "gbench-json");
    struct slice name, error;
    TRY(json_text(&scan->line_arena, json_member(item, "name"), &name));
    if (has_failed) {
        TRY(json_text(&scan->line_arena, json_member(item, "error_message"), &error));
        return scan_add_failure(scan, name, error);
    }
    if (json_member(item, "skipped").type == JSON_TRUE || json_member(item, "big_o").type ||
        json_member(item, "rms").type)
        return STATUS_OK;
    if (!type.type || json_equals(type, "iteration"))
        return add_members(scan, item, name, type.type ? ENTRY_REPETITION : ENTRY_UNMARKED);
    if (!json_equals(type, "aggregate"))
        return scan_reject(scan, "the run_type of a result");
    if (!slice_ends_with(name, "_median"))
        return STATUS_OK;
    return add_members(scan, item, slice_head(name, name.length - strlen("_median")), ENTRY_MEDIAN);
}
