/* Google Benchmark's console and CSV reports. Neither marks its aggregates, so rows are held until
 * the end, when their names and counts tell. */
#include <math.h>

#include "read/harness/scan.h"

#define ITERATIONS SLICE("\niterations") /* no counter has this name */

struct gbench_text {
    struct benchmarks rows;
    struct csv_table table;
    bool is_in_console;
    struct slice columns; /* the names of tabular counters */
};

static enum status need_state(struct harness_scan *scan)
{
    return scan->gbench ? STATUS_OK : ARENA_NEW(scan->scratch, scan->gbench, 1);
}

enum status gbench_hold_value(struct harness_scan *scan, struct benchmark like, double value)
{
    TRY(need_state(scan));
    if (isfinite(value))
        return benchmarks_add_sample(scan->scratch, &scan->gbench->rows, &like, value);
    scan_note_dropped(scan, like.name, like.metric);
    return STATUS_OK;
}

enum status gbench_hold_row(struct harness_scan *scan, struct slice name, double iterations)
{
    return gbench_hold_value(scan, benchmark_like(name, ITERATIONS), iterations);
}

static enum status hold_times(struct harness_scan *scan, struct slice name, double iterations,
                              struct shown_time real, struct shown_time cpu)
{
    struct benchmark timed = benchmark_like(name, SLICE("time"));
    timed.slack = real.rounding_ns;
    TRY(gbench_hold_row(scan, name, iterations));
    TRY(gbench_hold_value(scan, timed, real.ns));
    timed.metric = SLICE("cpu_time");
    timed.slack = cpu.rounding_ns;
    return gbench_hold_value(scan, timed, cpu.ns);
}

/* Rows of a complexity fit, and percentages: they hold no time. */
static bool is_timeless(struct slice name)
{
    return slice_ends_with(name, "_BigO") || slice_ends_with(name, "_RMS") ||
           slice_ends_with(name, "_cv");
}

/* "24.4083M/s". Before 1.8 a binary prefix had no "i", and bytes_per_second has always used one. */
static enum status hold_counter(struct harness_scan *scan, struct slice name, struct slice metric,
                                struct slice text)
{
    static const char large[] = "kMGTPE", small[] = "munpfa";
    struct benchmark like = benchmark_like(name, metric);
    double value;
    if (!slice_take_double(&text, &value)) {
        if (slice_contains(text, "nan") || slice_contains(text, "inf"))
            scan_note_dropped(scan, name, metric);
        return STATUS_OK;
    }
    int prefix = text.length == 0 ? '?' : text.data[0] == 'K' ? 'k' : text.data[0];
    const char *up = strchr(large, prefix), *down = strchr(small, prefix);
    text = slice_skip(text, up || down);
    bool is_binary = slice_take(&text, "i") || slice_is(metric, "bytes_per_second");
    value *= up     ? pow(is_binary ? 1024 : 1000, (double)(up - large + 1))
             : down ? pow(1000, -(double)(down - small + 1))
                    : 1;
    bool is_rate = slice_take(&text, "/s");
    if (scan->line.is_unfinished && like.is_higher_better && !is_rate)
        return scan_reject(scan, "the last counter");
    like.is_higher_better |= is_rate;
    return text.length == 0 || slice_is(text, "s") ? gbench_hold_value(scan, like, value)
                                                   : STATUS_OK;
}

static enum status hold_counters(struct harness_scan *scan, struct slice name, struct slice rest)
{
    struct slice columns = scan->gbench->columns;
    for (struct slice word; (word = slice_take_word(&rest)).length > 0;) {
        struct slice metric = slice_take_word(&columns), value = word;
        if ((metric.length > 0 || slice_cut_last(word, '=', &metric, &value)) && metric.length > 0)
            TRY(hold_counter(scan, name, metric, value));
    }
    return STATUS_OK;
}

/* A name may hold spaces, so it is all before the first "TIME UNIT TIME UNIT COUNT". */
static enum status read_console_row(struct harness_scan *scan)
{
    struct slice text = scan->line.text;
    for (slice_take_word(&text); text.length > 0; slice_take_word(&text)) {
        struct slice name = slice_trim(slice_between(scan->line.text.data, text.data));
        struct slice rest = slice_trim_start(text);
        struct shown_time real, cpu;
        uint64_t iterations;
        if (rest.length == 0 || !is_digit(rest.data[0]) || !take_shown_time(&rest, &real))
            continue;
        if (!take_shown_time(&rest, &cpu) || !slice_to_decimal(slice_take_word(&rest), &iterations))
            break;
        scan_claim(scan, "gbench-console");
        TRY(hold_times(scan, name, (double)iterations, real, cpu));
        return hold_counters(scan, name, rest);
    }
    if (scan->gbench && scan->gbench->is_in_console && scan->line.is_unfinished &&
        slice_contains(scan->line.text, "  ") && !slice_ends_with(scan->line.text, "%"))
        return scan_reject(scan, "the last row");
    return STATUS_OK;
}

static bool take_console_header(struct slice *text)
{
    return slice_take(text, "Benchmark ") && slice_is(slice_take_word(text), "Time") &&
           slice_is(slice_take_word(text), "CPU") && slice_is(slice_take_word(text), "Iterations");
}

enum status gbench_console_line(struct harness_scan *scan)
{
    static const char mark[] = " ERROR OCCURRED: '";
    struct slice text = scan->line.text, columns = text;
    if (take_console_header(&columns)) {
        TRY(need_state(scan));
        scan_claim(scan, "gbench-console");
        scan->gbench->is_in_console = true;
        return arena_copy(scan->scratch,
                          slice_contains(columns, "UserCounters...") ? SLICE("") : columns,
                          &scan->gbench->columns);
    }
    if (!scan->gbench || !scan->gbench->is_in_console)
        return slice_contains(text, "s   ") ? read_console_row(scan) : STATUS_OK;
    const char *error = memmem(text.data, text.length, mark, strlen(mark));
    if (!error)
        return read_console_row(scan);
    scan->is_claimed = true;
    struct slice message = slice_between(error + strlen(mark), text.data + text.length);
    message.length -= slice_ends_with(message, "'");
    return scan_add_failure(scan, slice_trim(slice_between(text.data, error)), message);
}

static const char *const fixed_columns[] = {"real_time", "name",      "iterations",
                                            "cpu_time",  "time_unit", NULL};

static bool is_counter(struct slice column)
{
    for (const char *const *fixed = fixed_columns; *fixed; fixed++)
        if (csv_is(column, *fixed))
            return false;
    return !csv_is(column, "label") && !csv_is(column, "error_occurred") &&
           !csv_is(column, "error_message");
}

static enum status hold_csv_counters(struct harness_scan *scan, struct slice name,
                                     const struct csv_record *row)
{
    static const char *const rates[] = {"bytes_per_second", "items_per_second"};
    const struct csv_record *header = scan->gbench->table.header;
    for (size_t at = 0; at < header->count; at++) {
        struct slice metric, cell = slice_trim(csv_bare(row->fields[at]));
        double value;
        if (cell.length == 0 || !is_counter(header->fields[at]))
            continue;
        TRY(csv_text(&scan->line_arena, header->fields[at], &metric));
        for (size_t i = 0; i < COUNT_OF(rates); i++)
            metric = csv_is(metric, rates[i]) ? slice_of(rates[i]) : metric;
        if (metric.length > 0)
            TRY(gbench_hold_value(scan, benchmark_like(name, metric),
                                  slice_to_double(cell, &value) ? value : NAN));
    }
    return STATUS_OK;
}

static enum status read_csv_row(struct harness_scan *scan, const struct csv_record *row)
{
    const struct csv_record *header = scan->gbench->table.header;
    struct slice name, error;
    TRY(csv_text(&scan->line_arena, csv_field(header, row, "name"), &name));
    scan->is_claimed = true;
    struct slice outcome = csv_cell(header, row, "error_occurred");
    size_t message = csv_column(header, "error_message");
    if (csv_is(outcome, "true") && message < row->count) {
        TRY(csv_text(&scan->line_arena, row->fields[message], &error));
        return scan_add_failure(scan, name, error);
    }
    double iterations, real, cpu, scale;
    bool is_whole = row->count == header->count && name.length > 0 &&
                    slice_to_double(csv_cell(header, row, "iterations"), &iterations) &&
                    slice_to_double(csv_cell(header, row, "real_time"), &real) &&
                    slice_to_double(csv_cell(header, row, "cpu_time"), &cpu) &&
                    time_unit_ns(csv_cell(header, row, "time_unit"), &scale);
    bool is_skipped = csv_is(outcome, "false") && csv_cell(header, row, "real_time").length == 0;
    bool is_cut = scan->line.is_unfinished && row->count < header->count;
    if (!is_whole)
        return !is_cut && (is_timeless(name) || is_skipped)
                   ? STATUS_OK
                   : table_damage(scan, &scan->gbench->table, row);
    TRY(hold_times(scan, name, iterations, (struct shown_time){.ns = real * scale},
                   (struct shown_time){cpu * scale}));
    return hold_csv_counters(scan, name, row);
}

enum status gbench_csv_line(struct harness_scan *scan)
{
    bool is_opened;
    if (scan->may_be_header && csv_header_separator(scan->line.text, fixed_columns)) {
        TRY(need_state(scan));
        scan_claim(scan, "gbench-csv");
        return table_open(scan, &scan->gbench->table, fixed_columns, &is_opened);
    }
    struct csv_record row;
    struct csv_table *table = scan->gbench ? &scan->gbench->table : NULL;
    if (!table || !table->separator || !table_split(scan, table, &row))
        return STATUS_OK;
    /* Names are quoted, unless a spreadsheet saved the file; the program may print between rows. */
    double iterations;
    bool is_named = scan->line.text.data[0] == '"' && (row.count > 1 || scan->line.is_unfinished);
    bool is_counted =
        row.count > 4 && slice_to_double(csv_cell(table->header, &row, "iterations"), &iterations);
    if (!is_named && !is_counted &&
        (row.count != table->header->count || csv_cell(table->header, &row, "name").length == 0))
        return STATUS_OK;
    TRY(table_settle_numbers(scan, table, &row));
    return scan->is_claimed ? STATUS_OK : read_csv_row(scan, &row);
}

static enum status find_row(struct harness_scan *scan, struct slice stem, const char *suffix,
                            const struct benchmark **row)
{
    const char *name;
    TRY(arena_format(&scan->line_arena, &name, "%.*s%s", SLICE_FORMAT(stem), suffix));
    struct benchmark like = benchmark_like(slice_of(name), ITERATIONS);
    *row = benchmarks_find(&scan->gbench->rows, &like);
    return STATUS_OK;
}

/* An aggregate shows the number of repetitions as its iterations, like its siblings. That tells it
 * from a benchmark that is itself called BM_Compute_mean. `*name` becomes empty to drop the row. */
static enum status settle_name(struct harness_scan *scan, struct slice *name)
{
    struct slice stem, suffix;
    if (!slice_cut_last(*name, '_', &stem, &suffix))
        return STATUS_OK;
    const struct benchmark *own, *repeated, *mean, *median;
    TRY(find_row(scan, *name, "", &own));
    TRY(find_row(scan, stem, "", &repeated));
    TRY(find_row(scan, stem, "_mean", &mean));
    TRY(find_row(scan, stem, "_median", &median));
    if (!own || !mean)
        return STATUS_OK;
    double count = own->samples.items[0];
    bool is_aggregate =
        count == mean->samples.items[0] &&
        (median ? count == median->samples.items[0] : repeated && count == repeated->samples.count);
    if (is_aggregate)
        *name = slice_head(stem, own == median && !repeated ? stem.length : 0);
    return STATUS_OK;
}

enum status gbench_text_end(struct harness_scan *scan)
{
    if (!scan->gbench)
        return STATUS_OK;
    uint32_t earlier_count = scan->summaries.series.count;
    ARRAY_EACH (row, scan->gbench->rows.series) {
        struct benchmark like = *row;
        TRY(settle_name(scan, &like.name));
        const struct benchmark *known = benchmarks_find(&scan->summaries, &like);
        if (like.name.length == 0 || slice_equal(like.metric, ITERATIONS) ||
            (known && known < scan->summaries.series.items + earlier_count))
            continue;
        ARRAY_EACH (sample, row->samples)
            TRY(benchmarks_add_sample(scan->scratch, &scan->summaries, &like, *sample));
    }
    return STATUS_OK;
}
