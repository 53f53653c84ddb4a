/* The two plain JSON forms that any tool can write: Bencher's {"NAME": {"MEASURE": {"value": N}}},
 * and github-action-benchmark's [{"name": NAME, "unit": UNIT, "value": N}]. */
#include "read/harness/scan.h"

bool bencher_fits(struct json measures)
{
    size_t count = 0;
    struct json_iterator members = json_iterate(measures.text);
    for (struct json measure; measures.type == JSON_OBJECT && json_next(&members, NULL, &measure);
         count++) {
        if (measure.type != JSON_OBJECT || !json_member(measure, "value").type)
            return false;
        JSON_EACH_MEMBER (key, value, measure)
            if (!json_equals(key, "value") && !json_equals(key, "lower_value") &&
                !json_equals(key, "upper_value"))
                return false;
    }
    return count > 0;
}

/* github-action-benchmark takes a number in a string too. */
static bool read_value(struct json holder, double *number)
{
    struct json value = json_member(holder, "value");
    return value.type == JSON_STRING
               ? slice_to_double((struct slice){value.text.data + 1, value.text.length - 2}, number)
               : json_double(value, number);
}

enum status bencher_member(struct harness_scan *scan, struct json key, struct json measures)
{
    struct slice name, metric;
    scan_claim(scan, "bencher");
    TRY(json_text(&scan->line_arena, key, &name));
    struct json_iterator members = json_iterate(measures.text);
    for (struct json measure; json_next(&members, &key, &measure);) {
        double value;
        TRY(json_text(&scan->line_arena, key, &metric));
        /* Bencher defines the first in nanoseconds, and the second in operations a second. */
        if (slice_is(metric, "latency") || slice_is(metric, "Latency"))
            metric = SLICE("time");
        if (slice_is(metric, "throughput") || slice_is(metric, "Throughput"))
            metric = SLICE("ops_per_second");
        TRY(name.length > 0 && metric.length > 0 && read_value(measure, &value)
                ? scan_add(scan, name, metric, value)
                : scan_reject(scan, "the name or value of a result"));
    }
    return STATUS_OK;
}

bool custom_fits(struct json item)
{
    return json_member(item, "name").type == JSON_STRING &&
           json_member(item, "unit").type == JSON_STRING && json_member(item, "value").type;
}

/* "ms", "Seconds", "ns/iter". A lone "m", "h" or "W" could be anything, and "MS" is no time. */
static bool is_time_unit(struct slice unit, double *scale)
{
    struct slice above, below;
    if (slice_cut(unit, '/', &above, &below) && !slice_is(below, "op") && !slice_is(below, "iter"))
        return false;
    return (above.length > 2 || slice_ends_with(above, "s")) && !slice_is(above, "Ms") &&
           time_unit_ns(above, scale);
}

enum status custom_member(struct harness_scan *scan, struct json key, struct json item)
{
    (void)key;
    struct slice name, unit;
    double value, scale;
    scan_claim(scan, "custom-json");
    TRY(json_text(&scan->line_arena, json_member(item, "name"), &name));
    TRY(json_text(&scan->line_arena, json_member(item, "unit"), &unit));
    if (name.length == 0 || !read_value(item, &value))
        return scan_reject(scan, "the name or value of a result");
    bool is_time = is_time_unit(unit, &scale);
    struct benchmark like = benchmark_like(name, is_time           ? SLICE("time")
                                                 : unit.length > 0 ? unit
                                                                   : SLICE("value"));
    like.unit = is_time ? like.unit : unit;
    struct json direction = json_member(item, "biggerIsBetter");
    if (direction.type == JSON_TRUE || direction.type == JSON_FALSE)
        like.is_higher_better = direction.type == JSON_TRUE;
    return scan_add_like(scan, like, is_time ? value * scale : value);
}
