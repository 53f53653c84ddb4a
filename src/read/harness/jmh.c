/* One entry of JMH's `-rf json`. Each measured iteration of each fork is a sample. */
#include <math.h>

#include "read/harness/scan.h"

/* Where a metric's values go. */
struct target {
    struct slice name;
    struct slice metric;
    double scale;
    bool is_time;
    bool is_throughput; /* operations in `scale` nanoseconds: also kept as a time, to be gated */
};

static enum status add_value(struct harness_scan *scan, const struct target *target, double value)
{
    if (target->is_throughput) {
        TRY(scan_add(scan, target->name, SLICE("time"), target->scale / value));
        return scan_add(scan, target->name, SLICE("ops_per_second"), value * (1e9 / target->scale));
    }
    /* The profiler's own allocations leave a fraction of a byte. */
    if (slice_is(target->metric, "allocated_bytes"))
        value = round(value);
    struct benchmark like = benchmark_like(target->name, target->metric);
    like.unit = target->is_time ? SLICE("ns") : like.unit;
    return scan_add_like(scan, like, value * target->scale);
}

/* A number, or in sample mode a list of [value, count] pairs, which yields their mean. */
static double iteration_value(struct json iteration)
{
    double sum = 0, total = 0, value, count;
    if (json_double(iteration, &value))
        return value;
    struct json_iterator pairs = json_iterate(iteration.text);
    for (struct json pair, item; json_next(&pairs, NULL, &pair);) {
        struct json_iterator items = json_iterate(pair.text);
        if (json_next(&items, NULL, &item) && json_double(item, &value) &&
            json_next(&items, NULL, &item) && json_double(item, &count))
            sum += value * count, total += count;
    }
    return total > 0 ? sum / total : NAN;
}

static enum status add_metric(struct harness_scan *scan, const struct target *target,
                              struct json metric)
{
    struct json raw = json_member(metric, "rawData");
    struct json_iterator forks =
        json_iterate(raw.type ? raw.text : json_member(metric, "rawDataHistogram").text);
    bool has_values = false;
    for (struct json fork; json_next(&forks, NULL, &fork);) {
        struct json_iterator iterations = json_iterate(fork.text);
        for (struct json iteration; json_next(&iterations, NULL, &iteration); has_values = true)
            TRY(add_value(scan, target, iteration_value(iteration)));
    }
    return has_values ? STATUS_OK
                      : add_value(scan, target, iteration_value(json_member(metric, "score")));
}

/* "pkg.Class.method/size=10". A second mode of one benchmark is another benchmark. */
static enum status name_entry(struct harness_scan *scan, struct json item, struct slice *name)
{
    struct arena *arena = &scan->line_arena;
    struct output text;
    struct slice part, mode;
    output_init_memory(&text, arena);
    TRY(json_text(arena, json_member(item, "benchmark"), &part));
    output_slice(&text, part);
    parameter_array parameters;
    TRY(scan_parameters(scan, json_member(item, "params"), &parameters));
    ARRAY_EACH (parameter, parameters) {
        output_char(&text, '/');
        output_slice(&text, parameter->name);
        output_char(&text, '=');
        output_slice(&text, parameter->value);
    }
    bool is_first_mode;
    TRY(json_text(arena, json_member(item, "mode"), &mode));
    TRY(output_contents(&text, name));
    TRY(scan_own_name(scan, *name, mode, &is_first_mode));
    if (!is_first_mode) {
        output_text(&text, "/mode=");
        output_slice(&text, mode);
    }
    return output_contents(&text, name);
}

/* "us/op", "ms", or "ops/ms". */
static enum status read_unit(struct harness_scan *scan, struct json metric, struct target *target)
{
    struct slice unit, above, below;
    TRY(json_text(&scan->line_arena, json_member(metric, "scoreUnit"), &unit));
    slice_cut(slice_trim(unit), '/', &above, &below);
    target->is_throughput = slice_is(above, "ops");
    unit = target->is_throughput ? below : above;
    target->is_time = time_unit_ns(slice_is(unit, "hr") ? SLICE("h") : unit, &target->scale);
    return STATUS_OK;
}

/* A profiler may count in any unit, but these are times. */
static bool is_timed_metric(struct slice metric)
{
    return slice_is(metric, "gc.time") || slice_starts_with(metric, "compiler.time.") ||
           slice_starts_with(metric, "p0.") || slice_is(metric, "p1.00");
}

static enum status add_secondary(struct harness_scan *scan, struct slice name, struct json metrics)
{
    JSON_EACH_MEMBER (key, metric, metrics) {
        struct target target = {.name = name};
        TRY(read_unit(scan, metric, &target));
        if (!target.is_time || target.is_throughput)
            target = (struct target){.name = name, .scale = 1};
        TRY(json_text(&scan->line_arena, key, &target.metric));
        slice_take(&target.metric, "\xc2\xb7"); /* the middle dot of older releases */
        struct slice unit;
        TRY(json_text(&scan->line_arena, json_member(metric, "scoreUnit"), &unit));
        bool is_allocation = slice_is(target.metric, "gc.alloc.rate.norm");
        /* What has no score, such as a profiler's listing of stacks, says "NaN". */
        if (target.metric.length == 0 || slice_is(json_member(metric, "score").text, "\"NaN\""))
            continue;
        if (is_allocation ? !csv_is(unit, "B/op")
                          : is_timed_metric(target.metric) && !target.is_time) {
            TRY(scan_reject(scan, "the unit of a secondary metric"));
            continue;
        }
        target.metric = is_allocation ? SLICE("allocated_bytes") : target.metric;
        TRY(add_metric(scan, &target, metric));
    }
    return STATUS_OK;
}

enum status jmh_item(struct harness_scan *scan, struct json item)
{
    struct json primary = json_member(item, "primaryMetric");
    if (primary.type != JSON_OBJECT)
        return STATUS_OK;
    scan_claim(scan, "jmh");
    struct target target = {.metric = SLICE("time")};
    TRY(name_entry(scan, item, &target.name));
    TRY(read_unit(scan, primary, &target));
    if (!target.is_time)
        return scan_reject(scan, "the unit of a result");
    TRY(add_metric(scan, &target, primary));
    return add_secondary(scan, target.name, json_member(item, "secondaryMetrics"));
}
