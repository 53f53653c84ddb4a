/* tracy-csvexport's tables, as `tracy_summary` rows: zones, single events (-u), which are summed
 * into zones, and messages (-m). The tool never quotes, so extra fields belong to the name. */
#include <inttypes.h>

#include "codec/json_write.h"
#include "read/harness/scan.h"

#define KIND "tracy_summary"

struct zone {
    struct slice name, file;
    uint64_t line, count, total_ns, min_ns, max_ns;
};

struct tracy {
    struct csv_table table;
    bool has_messages;
    struct strings keys;
    ARRAY(struct zone) zones; /* by id in `keys`, less 1 */
};

static struct json_writer begin_row(struct harness_scan *scan, struct output *row, const char *kind)
{
    output_init_memory(row, &scan->line_arena);
    struct json_writer json = json_begin(row);
    json_put_text(&json, "kind", kind);
    return json;
}

static struct json_writer begin_zone(struct harness_scan *scan, struct output *row,
                                     const struct zone *zone)
{
    struct json_writer json = begin_row(scan, row, "zone");
    json_put_string(&json, "name", zone->name);
    json_put_string(&json, "src_file", zone->file);
    json_put_unsigned(&json, "src_line", zone->line);
    return json;
}

static enum status end_zone(struct harness_scan *scan, struct json_writer *json, struct slice name,
                            double mean_ns)
{
    json_close(json, '}');
    struct benchmark like = benchmark_like(name, SLICE("time"));
    TRY(benchmarks_add_sample(&scan->reading->run->arena, &scan->source->row_benchmarks, &like,
                              mean_ns));
    return scan_add_row(scan, KIND, json->output);
}

static enum status read_zone(struct harness_scan *scan, const struct zone *zone,
                             const struct csv_record *record, double mean_ns)
{
    const struct csv_record *header = scan->tracy->table.header;
    struct output row;
    struct json_writer json = begin_zone(scan, &row, zone);
    for (size_t at = 3; at < header->count; at++) {
        struct slice column = csv_bare(header->fields[at]), cell = csv_bare(record->fields[at]);
        uint64_t whole;
        double real;
        json_put_key(&json, slice_is(column, "counts") ? SLICE("count") : column);
        if (slice_to_decimal(cell, &whole))
            json_put_unsigned(&json, NULL, whole);
        else if (slice_to_double(cell, &real))
            json_put_double(&json, NULL, real);
        else if (slice_contains(cell, "nan") || slice_contains(cell, "inf") || cell.length == 0)
            json_put_null(&json, NULL);
        else
            return scan_reject(scan, "a number in the row");
    }
    return end_zone(scan, &json, zone->name, mean_ns);
}

static enum status read_event(struct harness_scan *scan, struct zone zone, uint64_t ns)
{
    struct tracy *tracy = scan->tracy;
    const char *key;
    uint32_t id;
    TRY(arena_format(&scan->line_arena, &key, "%.*s\n%.*s\n%" PRIu64, SLICE_FORMAT(zone.name),
                     SLICE_FORMAT(zone.file), zone.line));
    TRY(strings_intern(scan->scratch, &tracy->keys, slice_of(key), &id));
    if (id > tracy->zones.count) {
        zone.min_ns = UINT64_MAX;
        TRY(arena_copy(scan->scratch, zone.name, &zone.name));
        TRY(arena_copy(scan->scratch, zone.file, &zone.file));
        TRY(ARRAY_PUSH(scan->scratch, tracy->zones, zone));
    }
    struct zone *sum = &tracy->zones.items[id - 1];
    sum->count++;
    sum->min_ns = MIN(sum->min_ns, ns);
    sum->max_ns = MAX(sum->max_ns, ns);
    if (__builtin_add_overflow(sum->total_ns, ns, &sum->total_ns))
        return reading_locate(scan->reading, scan->line.number,
                              FAIL(STATUS_INPUT, "the zone's total time overflows 64 bits"));
    return STATUS_OK;
}

/* The name ends two fields before the first run of numbers; a last `value` column is free text. */
static void align(const struct csv_record *header, struct csv_record *record)
{
    size_t extra = record->count - header->count;
    if (csv_column(header, "value") == header->count) {
        csv_join(record, 0, extra);
        return;
    }
    for (size_t joined = 0; joined <= extra; joined++) {
        uint64_t number;
        size_t at = joined + 2;
        while (at < record->count && slice_to_decimal(record->fields[at], &number))
            at++;
        if (at >= joined + 5) {
            csv_join(record, 0, joined);
            return;
        }
    }
}

static enum status read_row(struct harness_scan *scan, struct csv_table *table)
{
    const struct csv_record *header = table->header;
    struct csv_record record;
    struct zone zone = {0};
    uint64_t ns;
    double mean_ns;
    if (!csv_split(scan->line.text, table->separator, &record) || header->count < 2 ||
        record.count < header->count)
        return table_reject(scan, table, "the row");
    align(header, &record);
    TRY(csv_text(&scan->line_arena, record.fields[0], &zone.name));
    if (scan->tracy->has_messages) {
        if (!slice_to_decimal(csv_bare(record.fields[1]), &ns))
            return table_reject(scan, table, "the row");
        struct output row;
        struct json_writer json = begin_row(scan, &row, "message");
        json_put_string(&json, "text", zone.name);
        json_put_unsigned(&json, "time_ns", ns);
        json_close(&json, '}');
        scan->is_claimed = true;
        return scan_add_row(scan, KIND, &row);
    }
    TRY(csv_text(&scan->line_arena, record.fields[1], &zone.file));
    bool is_event = slice_to_decimal(csv_cell(header, &record, "exec_time_ns"), &ns);
    if (!slice_to_decimal(csv_cell(header, &record, "src_line"), &zone.line) ||
        (!is_event && !slice_to_double(csv_cell(header, &record, "mean_ns"), &mean_ns)))
        return table_reject(scan, table, "the row");
    scan->is_claimed = true;
    return is_event ? read_event(scan, zone, ns) : read_zone(scan, &zone, &record, mean_ns);
}

enum status tracy_line(struct harness_scan *scan)
{
    bool has_messages = csv_header_separator(scan->line.text, "MessageName", "total_ns");
    if (!has_messages && !csv_header_separator(scan->line.text, "name", "src_file"))
        return scan->tracy && scan->tracy->table.separator ? read_row(scan, &scan->tracy->table)
                                                           : STATUS_OK;
    if (!scan->tracy)
        TRY(ARENA_NEW(scan->scratch, scan->tracy, 1));
    scan_claim(scan, "tracy-csv");
    scan->tracy->has_messages = has_messages;
    bool is_opened;
    return table_open(scan, &scan->tracy->table, has_messages ? "MessageName" : "name", "",
                      &is_opened);
}

enum status tracy_end(struct harness_scan *scan)
{
    for (uint32_t i = 0; scan->tracy && i < scan->tracy->zones.count; i++) {
        const struct zone *zone = &scan->tracy->zones.items[i];
        uint64_t mean_ns = zone->total_ns / zone->count; /* rounded down, as Tracy does */
        struct output row;
        struct json_writer json = begin_zone(scan, &row, zone);
        json_put_unsigned(&json, "total_ns", zone->total_ns);
        json_put_unsigned(&json, "count", zone->count);
        json_put_unsigned(&json, "mean_ns", mean_ns);
        json_put_unsigned(&json, "min_ns", zone->min_ns);
        json_put_unsigned(&json, "max_ns", zone->max_ns);
        TRY(end_zone(scan, &json, zone->name, (double)mean_ns));
    }
    return STATUS_OK;
}
