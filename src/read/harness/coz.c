/* Coz's profile: "TYPE<tab>KEY=VALUE..." lines, or in newer releases JSON lines. Each becomes a
 * `coz` row. */
#include "codec/json_write.h"
#include "read/harness/scan.h"

static const struct record_type {
    const char *name;
    unsigned field_count; /* at least */
} record_types[] = {{"startup", 1},        {"runtime", 1},       {"experiment", 4},
                    {"samples", 2},        {"latency-point", 3}, {"throughput-point", 2},
                    {"progress-point", 2}, {"shutdown", 1}};

static bool put_field(struct json_writer *json, struct slice field)
{
    struct slice key, value;
    uint64_t whole;
    double real;
    if (!slice_cut(field, '=', &key, &value))
        return false;
    if (slice_is(key, "type"))
        key = SLICE("point_type");
    json_put_key(json, slice_is(key, "selected-samples") ? SLICE("selected_samples") : key);
    if (slice_is(key, "selected") || slice_is(key, "name") || slice_is(key, "location") ||
        slice_is(key, "point_type"))
        json_put_string(json, NULL, value);
    else if (slice_to_decimal(value, &whole))
        json_put_unsigned(json, NULL, whole);
    else if (slice_to_double(value, &real))
        json_put_double(json, NULL, real);
    else
        return false;
    return true;
}

enum status coz_line(struct harness_scan *scan)
{
    struct slice text = scan->line.text, name, field;
    scan->is_in_coz |= slice_starts_with(text, "startup\ttime=") ||
                       slice_starts_with(text, "experiment\tselected=");
    if (scan->is_in_coz && slice_starts_with(text, "{") && !scan->rejects_strays)
        return scan_reject(scan, "the record");
    if (!scan->is_in_coz || !slice_take_until(&text, '\t', &name))
        return STATUS_OK;
    const struct record_type *type = record_types;
    while (!slice_is(name, type->name))
        if (++type == record_types + COUNT_OF(record_types))
            return STATUS_OK;
    scan_claim(scan, "coz");
    struct output row;
    output_init_memory(&row, &scan->line_arena);
    struct json_writer json = json_begin(&row);
    json_put_text(&json, "type", type->name);
    unsigned count = 0;
    for (; slice_take_until(&text, '\t', &field); count++)
        if (!put_field(&json, field))
            return scan_reject(scan, "the record");
    json_close(&json, '}');
    /* Such a line ends in a number that nothing else shows to be whole. */
    bool may_be_cut = scan->line.is_unfinished && slice_is(name, "throughput-point");
    if (count < type->field_count || may_be_cut)
        return scan_reject(scan, "the record");
    return scan_add_row(scan, "coz", &row);
}

static enum status add_json_row(struct harness_scan *scan, struct slice text)
{
    struct output row;
    output_init_memory(&row, &scan->line_arena);
    output_slice(&row, text);
    return text.length > 0 ? scan_add_row(scan, "coz", &row) : STATUS_OK;
}

/* Any log may have a "startup", so it takes an experiment, or the end of such a run. */
enum status coz_event(struct harness_scan *scan, struct json type)
{
    struct json event = {scan->line.text, JSON_OBJECT};
    const struct record_type *known = record_types;
    while (!json_equals(type, known->name))
        if (++known == record_types + COUNT_OF(record_types))
            return STATUS_OK;
    /* The reader of JSONL copies the line itself, and under coz.jsonl as a `coz` row. */
    if (scan->rejects_strays)
        return STATUS_OK;
    if (!scan->is_in_coz && json_equals(type, "startup") &&
        json_member(event, "time").type == JSON_NUMBER)
        return arena_copy(scan->scratch, event.text, &scan->coz_startup);
    bool is_experiment = json_equals(type, "experiment") && json_member(event, "selected").type &&
                         json_member(event, "speedup").type;
    scan->is_in_coz |=
        is_experiment || (json_equals(type, "runtime") && scan->coz_startup.length > 0);
    if (!scan->is_in_coz)
        return STATUS_OK;
    scan_claim(scan, "coz");
    TRY(add_json_row(scan, scan->coz_startup));
    scan->coz_startup.length = 0;
    return add_json_row(scan, event.text);
}
