/* tracy-csvexport's tables, as `tracy_summary` rows: zones; single events (-u, -g), which are
 * summed into zones; plot points (-p); and messages (-m). The tool never quotes, so extra fields
 * belong to the name. */
#include <ctype.h>
#include <inttypes.h>
#include <math.h>

#include "codec/json_write.h"
#include "read/harness/scan.h"

#define KIND "tracy_summary"

struct zone {
    struct slice name, file;
    uint64_t line, count, total_ns, min_ns, max_ns;
    bool is_on_gpu;
};

enum layout {
    LAYOUT_ZONES,
    LAYOUT_EVENTS,
    LAYOUT_GPU,
    LAYOUT_MESSAGES,
    LAYOUT_COUNT,
};

/* The columns that tell each. The first holds its times. */
static const char *const layouts[LAYOUT_COUNT][5] = {
    [LAYOUT_ZONES] = {"mean_ns", "name", "src_file", "src_line"},
    [LAYOUT_EVENTS] = {"exec_time_ns", "name", "src_file", "src_line"},
    [LAYOUT_GPU] = {"GPU execution time", "name", "src_file"},
    [LAYOUT_MESSAGES] = {"total_ns", "MessageName"},
};

struct tracy {
    struct csv_table table;
    enum layout layout;
    bool has_noted_pieces;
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
    if (zone->is_on_gpu)
        json_put_bool(&json, "gpu", true);
    else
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

static enum status column_key(struct arena *arena, struct slice text, struct slice *lower)
{
    char *copy;
    TRY(ARENA_NEW(arena, copy, text.length + 1));
    for (size_t i = 0; i < text.length; i++)
        copy[i] = (char)(text.data[i] == ' ' ? '_' : tolower((unsigned char)text.data[i]));
    *lower = (struct slice){copy, text.length};
    return STATUS_OK;
}

static enum status read_zone(struct harness_scan *scan, const struct zone *zone,
                             const struct csv_record *record, double mean_ns)
{
    const struct csv_record *header = scan->tracy->table.header;
    struct output row;
    struct json_writer json = begin_zone(scan, &row, zone);
    for (size_t at = 0; at < header->count; at++) {
        struct slice column, cell = slice_trim(csv_bare(record->fields[at]));
        TRY(column_key(&scan->line_arena, csv_bare(header->fields[at]), &column));
        if (column.length == 0 || slice_is(column, "name") || slice_starts_with(column, "src_"))
            continue;
        uint64_t whole;
        double real;
        json_put_key(&json, slice_is(column, "counts") ? SLICE("count") : column);
        if (slice_to_decimal(cell, &whole))
            json_put_unsigned(&json, NULL, whole);
        else if (slice_to_double(cell, &real))
            json_put_double(&json, NULL, real);
        else if (slice_contains(cell, "nan") || slice_contains(cell, "inf") || cell.length == 0)
            json_put_null(&json, NULL);
        else if (!slice_ends_with(column, "_ns") && !slice_ends_with(column, "_perc") &&
                 !slice_is(column, "counts"))
            json_put_string(&json, NULL, cell); /* a column that someone added */
        else
            return table_damage(scan, &scan->tracy->table, record);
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

/* A spreadsheet may write 1500000 as 1.5E+06. */
static bool to_whole(struct slice cell, uint64_t *number)
{
    double real;
    return slice_to_decimal(cell, number) ||
           (slice_to_double(cell, &real) &&
            json_unsigned((struct json){cell, JSON_NUMBER}, number));
}

/* A plot's point has a name, and then ",,,TIME,,,VALUE". */
static bool is_plot_point(const struct csv_record *record)
{
    if (record->count < 7)
        return false;
    const struct slice *last = record->fields + record->count - 6;
    return csv_is(last[0], "") && csv_is(last[1], "") && csv_is(last[3], "") && csv_is(last[4], "");
}

/* The name ends two fields before the first run of numbers; a last `value` column is free text. */
static void align(const struct csv_record *header, struct csv_record *record)
{
    size_t extra = record->count - header->count;
    if (csv_column(header, "value") == header->count || is_plot_point(record)) {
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

static int open_brackets(struct slice text)
{
    int count = 0;
    for (const char *at = text.data; at < text.data + text.length; at++)
        count += (*at == '<' || *at == '(') - (*at == '>' || *at == ')');
    return count;
}

/* A spreadsheet splits a name at its commas, may quote each piece, and may save them with another
 * separator. The tool's own -s leaves commas whole. So where there are none, a separator within a
 * list of arguments was one. */
static enum status read_text(struct harness_scan *scan, struct slice field, struct slice *text)
{
    struct csv_record pieces;
    struct output joined;
    struct tracy *tracy = scan->tracy;
    char separator = tracy->table.separator;
    if ((separator == ',' && !slice_starts_with(field, "\"")) ||
        !csv_split(field, separator, &pieces) || pieces.count == 1)
        return csv_text(&scan->line_arena, field, text);
    bool may_be_resaved = !slice_contains(field, ",") && separator != ',';
    int depth = 0;
    output_init_memory(&joined, &scan->line_arena);
    for (size_t i = 0; i < pieces.count; i++) {
        *text = pieces.fields[i];
        if (slice_starts_with(slice_trim(*text), "\""))
            TRY(csv_text(&scan->line_arena, pieces.fields[i], text));
        if (i > 0)
            output_char(&joined, (char)(may_be_resaved && depth > 0 ? ',' : separator));
        output_slice(&joined, *text);
        depth += open_brackets(*text);
    }
    TRY(output_contents(&joined, text));
    *text = slice_starts_with(field, "\"") ? *text : slice_trim(*text);
    if (may_be_resaved && !tracy->has_noted_pieces)
        note(scan->source->damage.diagnostics,
             "%s:%" PRIu64 ": a name spans several fields, as when a spreadsheet has split it at "
             "its commas; read as '%.*s'",
             scan->source->path, scan->line.number, SLICE_FORMAT(*text));
    tracy->has_noted_pieces |= may_be_resaved;
    return STATUS_OK;
}

static enum status read_message(struct harness_scan *scan, struct slice field, uint64_t time_ns)
{
    struct output row;
    struct json_writer json = begin_row(scan, &row, "message");
    TRY(read_text(scan, field, &field));
    json_put_string(&json, "text", field);
    json_put_unsigned(&json, "time_ns", time_ns);
    json_close(&json, '}');
    return scan_add_row(scan, KIND, &row);
}

static enum status read_plot_point(struct harness_scan *scan, struct slice name,
                                   struct csv_record *record)
{
    const struct csv_table *table = &scan->tracy->table;
    struct slice cell = csv_cell(table->header, record, "value");
    uint64_t time_ns;
    double value = NAN;
    TRY(csv_plain_number(&scan->line_arena,
                         csv_decimal_mark(cell) == ',' || table->has_decimal_commas ? ',' : '.',
                         &cell));
    if (!to_whole(csv_cell(table->header, record, "ns_since_start"), &time_ns) ||
        (!slice_to_double(cell, &value) && !slice_contains(cell, "nan") &&
         !slice_contains(cell, "inf")))
        return table_damage(scan, table, record);
    struct output row;
    struct json_writer json = begin_row(scan, &row, "plot");
    json_put_string(&json, "name", name);
    json_put_unsigned(&json, "time_ns", time_ns);
    json_put_double(&json, "value", value);
    json_close(&json, '}');
    scan->is_claimed = true;
    return scan_add_row(scan, KIND, &row);
}

static enum status read_row(struct harness_scan *scan, struct csv_table *table, enum layout layout)
{
    const struct csv_record *header = table->header;
    struct csv_record record;
    if (!table_split(scan, table, &record))
        return STATUS_OK;
    if (record.count == 1 && table->fills_file && scan->line.text.data[0] == '"' &&
        !slice_ends_with(scan->line.text, "\""))
        return scan_reject(scan, "a row whose name spans lines");
    if (record.count < header->count)
        return table_reject(scan, table, &record);
    /* After a name with separators, an empty `value` looked like a field too many. */
    bool ends_empty = scan->untrimmed.data[scan->untrimmed.length - 1] == table->separator;
    if (ends_empty && csv_column(header, "value") < header->count &&
        record.count < CSV_FIELDS_MAX && !csv_is(record.fields[record.count - 1], ""))
        record.fields[record.count++] = SLICE("");
    align(header, &record);
    TRY(table_settle_numbers(scan, table, &record));
    if (scan->is_claimed)
        return STATUS_OK;
    struct zone zone = {.is_on_gpu = layout == LAYOUT_GPU};
    TRY(read_text(scan, csv_field(header, &record, "name"), &zone.name));
    TRY(csv_text(&scan->line_arena, csv_field(header, &record, "src_file"), &zone.file));
    if (layout == LAYOUT_EVENTS && is_plot_point(&record))
        return read_plot_point(scan, zone.name, &record);
    uint64_t ns = 0;
    double mean_ns = 0;
    struct slice time = csv_cell(header, &record, layouts[layout][0]);
    bool has_line = layout == LAYOUT_ZONES || layout == LAYOUT_EVENTS;
    if (!(layout == LAYOUT_ZONES ? slice_to_double(time, &mean_ns) : to_whole(time, &ns)) ||
        (has_line && !to_whole(csv_cell(header, &record, "src_line"), &zone.line)))
        return table_reject(scan, table, &record);
    scan->is_claimed = true;
    if (layout == LAYOUT_MESSAGES)
        return read_message(scan, csv_field(header, &record, "MessageName"), ns);
    return layout == LAYOUT_ZONES ? read_zone(scan, &zone, &record, mean_ns)
                                  : read_event(scan, zone, ns);
}

enum status tracy_line(struct harness_scan *scan)
{
    enum layout layout = scan->may_be_header ? LAYOUT_ZONES : LAYOUT_COUNT;
    while (layout < LAYOUT_COUNT && !csv_header_separator(scan->line.text, layouts[layout]))
        layout++;
    struct tracy *tracy = scan->tracy;
    if (layout == LAYOUT_COUNT)
        return tracy && tracy->table.separator ? read_row(scan, &tracy->table, tracy->layout)
                                               : STATUS_OK;
    if (!tracy)
        TRY(ARENA_NEW(scan->scratch, scan->tracy, 1));
    scan_claim(scan, "tracy-csv");
    scan->tracy->layout = layout;
    bool is_opened;
    return table_open(scan, &scan->tracy->table, layouts[layout], &is_opened);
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
