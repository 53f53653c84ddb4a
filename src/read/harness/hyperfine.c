/* hyperfine's JSON, CSV and console output. Only the JSON has each run's time; before 2.0, CPU time
 * is always the mean of all runs. */
#include <inttypes.h>
#include <math.h>

#include "read/harness/scan.h"

static const double second_ns = 1e9;

static enum status check_exit_code(struct harness_scan *scan, struct slice name, struct json code)
{
    const char *error = "it was ended by a signal";
    double value;
    if (json_double(code, &value) && value == 0)
        return STATUS_OK;
    if (code.type == JSON_NUMBER)
        TRY(arena_format(&scan->line_arena, &error, "it exited with status %.*s",
                         SLICE_FORMAT(code.text)));
    return scan_add_failure(scan, name, slice_of(error));
}

/* The results of a scan may share a name. The first keeps it, and the others add their parameters,
 * as "sort (size = 200)". */
static enum status name_result(struct harness_scan *scan, struct json item, struct slice *name)
{
    parameter_array parameters;
    struct output full;
    struct slice text;
    bool is_owner;
    struct json given =
        json_member(item, "name"); /* from 2.0 on; before, -n replaced the command */
    TRY(json_text(&scan->line_arena,
                  given.type == JSON_STRING ? given : json_member(item, "command"), name));
    output_init_memory(&full, &scan->line_arena);
    output_slice(&full, *name);
    TRY(scan_parameters(scan, json_member(item, "parameters"), &parameters));
    ARRAY_EACH (parameter, parameters) {
        output_text(&full, parameter == parameters.items ? " (" : ", ");
        output_slice(&full, parameter->name);
        output_text(&full, " = ");
        output_slice(&full, parameter->value);
    }
    if (full.length == name->length)
        return STATUS_OK;
    output_char(&full, ')');
    TRY(output_contents(&full, &text));
    TRY(scan_own_name(scan, *name, text, &is_owner));
    *name = is_owner ? *name : text;
    return STATUS_OK;
}

/* {"value": 0.012, "unit": "second"}, under the names that 1.x's results get. */
static enum status add_quantity(struct harness_scan *scan, struct slice name, struct slice key,
                                struct json quantity)
{
    struct slice unit;
    double value = NAN, scale;
    json_double(json_member(quantity, "value"), &value);
    TRY(json_text(&scan->line_arena, json_member(quantity, "unit"), &unit));
    bool is_time = time_unit_ns(unit, &scale);
    if (slice_starts_with(key, "time_") && !is_time)
        return scan_reject(scan, "the unit of a time");
    key = slice_is(key, "time_wall_clock")        ? SLICE("time")
          : slice_is(key, "time_cpu")             ? SLICE("cpu_time")
          : slice_is(key, "memory_peak_resident") ? SLICE("memory_usage_byte")
                                                  : key;
    struct benchmark like = benchmark_like(name, key);
    like.unit = is_time ? SLICE("ns") : like.unit;
    return scan_add_like(scan, like, is_time ? value * scale : value);
}

/* From 2.0 on, each run is an object. */
static enum status read_measurements(struct harness_scan *scan, struct json item, struct json list)
{
    struct slice name, metric;
    size_t count = 0;
    scan_claim(scan, "hyperfine-json");
    TRY(name_result(scan, item, &name));
    struct json_iterator runs = json_iterate(list.text);
    for (struct json run; json_next(&runs, NULL, &run); count++) {
        if (json_member(run, "time_wall_clock").type != JSON_OBJECT)
            return scan_reject(scan, "the time of a run");
        JSON_EACH_MEMBER (key, value, run) {
            TRY(json_text(&scan->line_arena, key, &metric));
            if (slice_is(metric, "exit_code"))
                TRY(check_exit_code(scan, name, value));
            else if (value.type == JSON_OBJECT && metric.length > 0)
                TRY(add_quantity(scan, name, metric, value));
        }
    }
    return count > 0 ? STATUS_OK : scan_reject(scan, "the time of a result");
}

enum status hyperfine_item(struct harness_scan *scan, struct json item)
{
    struct json command = json_member(item, "command"), times = json_member(item, "times");
    struct json measurements = json_member(item, "measurements");
    if (command.type == JSON_STRING && measurements.type == JSON_ARRAY)
        return read_measurements(scan, item, measurements);
    if (command.type != JSON_STRING || (!times.type && !json_member(item, "median").type))
        return STATUS_OK;
    scan_claim(scan, "hyperfine-json");
    struct slice name;
    size_t count = 0;
    double median, user, system;
    TRY(name_result(scan, item, &name));
    TRY(scan_add_list(scan, name, SLICE("time"), times, second_ns, &count));
    if (count == 0 && !json_double(json_member(item, "median"), &median))
        return scan_reject(scan, "the time of a result");
    if (count == 0)
        TRY(scan_add(scan, name, SLICE("time"), median * second_ns));
    if (json_double(json_member(item, "user"), &user) &&
        json_double(json_member(item, "system"), &system))
        TRY(scan_add(scan, name, SLICE("cpu_time"), (user + system) * second_ns));
    TRY(scan_add_list(scan, name, SLICE("memory_usage_byte"),
                      json_member(item, "memory_usage_byte"), 1, &count));
    JSON_EACH (code, json_member(item, "exit_codes"))
        TRY(check_exit_code(scan, name, code));
    return STATUS_OK;
}

static bool has_open_quote(struct slice text)
{
    bool is_open = false;
    for (size_t at = 0; at < text.length; at++)
        is_open ^= text.data[at] == '"';
    return is_open;
}

static bool is_near(double value, double sum, double fraction)
{
    return fabs(value - sum) <= fraction * sum;
}

/* A spreadsheet's last row may hold the sums of those above, under a word of any language. Times
 * that were measured never add up to the last digit; a row called Total may have been rounded. */
static bool is_total(struct harness_scan *scan, struct slice name, double mean, double median,
                     double cpu)
{
    __typeof__(scan->hyperfine_sums) *sums = &scan->hyperfine_sums;
    bool is_named = csv_is(name, "total") || csv_is(name, "totals") || csv_is(name, "sum") ||
                    csv_is(name, "grand total");
    double fraction = is_named ? 1e-3 : 1e-7;
    if ((is_named ? sums->count >= 1 : sums->count >= 2 && cpu > 0) &&
        is_near(mean, sums->mean, fraction) && is_near(median, sums->median, fraction) &&
        is_near(cpu, sums->cpu, fraction))
        return true;
    sums->count++;
    sums->mean += mean;
    sums->median += median;
    sums->cpu += cpu;
    return false;
}

static enum status read_csv_row(struct harness_scan *scan, struct csv_table *table)
{
    struct csv_record row;
    double median, user, system;
    /* A command of several lines, whose start is lost to a reader of lines. */
    if (has_open_quote(scan->line.text) && (table->fills_file || scan->line.text.data[0] == '"'))
        return scan_reject(scan, "a row whose command spans lines (name it with -n)");
    if (table_split(scan, table, &row))
        TRY(table_settle_numbers(scan, table, &row));
    if (scan->is_claimed)
        return STATUS_OK;
    if (row.count != table->header->count || csv_cell(table->header, &row, "command").length == 0 ||
        !slice_to_double(csv_cell(table->header, &row, "median"), &median) ||
        !slice_to_double(csv_cell(table->header, &row, "user"), &user) ||
        !slice_to_double(csv_cell(table->header, &row, "system"), &system))
        return table_reject(scan, table, &row);
    scan->is_claimed = true;
    struct slice name;
    TRY(csv_text(&scan->line_arena, csv_field(table->header, &row, "command"), &name));
    double mean = 0;
    slice_to_double(csv_cell(table->header, &row, "mean"), &mean);
    if (is_total(scan, name, mean, median, user + system)) {
        note(scan->source->damage.diagnostics,
             "%s:%" PRIu64 ": '%.*s' is the sum of the rows above, not a benchmark; left out",
             scan->source->path, scan->line.number, SLICE_FORMAT(name));
        return STATUS_OK;
    }
    TRY(scan_add(scan, name, SLICE("time"), median * second_ns));
    return scan_add(scan, name, SLICE("cpu_time"), (user + system) * second_ns);
}

/* The "6.0 ms" that follows `label`, which is taken from `text` with all before it. */
static bool take_time_after(struct slice *text, const char *label, struct shown_time *time)
{
    struct slice rest = from_mark(*text, label);
    if (!slice_take(&rest, label))
        return false;
    *text = rest;
    return take_shown_time(text, time);
}

/* "Time (mean +- sigma): 6.0 ms +- 2.2 ms [User: 3.0 ms, System: 0.4 ms]" */
static enum status read_time_line(struct harness_scan *scan)
{
    struct slice text = scan->line.text, name = scan->hyperfine_command;
    struct shown_time mean, deviation = {0}, user, system;
    scan_claim(scan, "hyperfine-console");
    if (!scan->awaits_hyperfine_time)
        return scan_reject(scan, "the line that names this result");
    scan->has_hyperfine_console = true;
    scan->awaits_hyperfine_time = false;
    bool has_mean = take_time_after(&text, "):", &mean);
    take_time_after(&text, "\xc2\xb1", &deviation);
    if (!has_mean || !take_time_after(&text, "[User:", &user) ||
        !take_time_after(&text, "System:", &system))
        return scan_reject(scan, "the time of a result");
    /* A median lies within one standard deviation of the mean. */
    struct benchmark timed = benchmark_like(name, SLICE("time"));
    timed.slack = mean.rounding_ns + deviation.ns + deviation.rounding_ns;
    TRY(scan_add_summary(scan, timed, mean.ns));
    timed.metric = SLICE("cpu_time");
    timed.slack = user.rounding_ns + system.rounding_ns;
    return scan_add_summary(scan, timed, user.ns + system.ns);
}

static enum status read_console_line(struct harness_scan *scan)
{
    struct slice text = scan->line.text, name = scan->hyperfine_command;
    uint64_t position;
    if (slice_take(&text, "Benchmark ") && slice_take_decimal(&text, &position) &&
        slice_take(&text, ": ")) {
        TRY(hyperfine_end(scan));
        scan->awaits_hyperfine_time = true;
        return arena_copy(scan->scratch, text, &scan->hyperfine_command);
    }
    if (name.length == 0)
        return STATUS_OK;
    if (slice_starts_with(text, "Time (mean ") || slice_starts_with(text, "Time (abs "))
        return read_time_line(scan);
    if (!slice_starts_with(text, "Warning: Ignoring non-zero exit code") &&
        !slice_starts_with(text, "Error: Command terminated with non-zero"))
        return STATUS_OK;
    scan_claim(scan, "hyperfine-console");
    return scan_add_failure(scan, name, SLICE("it exited with a status other than 0"));
}

enum status hyperfine_line(struct harness_scan *scan)
{
    static const char *const columns[] = {"median", "command", "mean", "user", "system", NULL};
    bool is_opened;
    TRY(table_open(scan, &scan->hyperfine_table, columns, &is_opened));
    if (is_opened) {
        scan_claim(scan, "hyperfine-csv");
        memset(&scan->hyperfine_sums, 0, sizeof scan->hyperfine_sums);
    } else if (scan->hyperfine_table.separator) {
        TRY(read_csv_row(scan, &scan->hyperfine_table));
    }
    return scan->is_claimed ? STATUS_OK : read_console_line(scan);
}

/* Its error goes to standard error, which may be another file. */
enum status hyperfine_end(struct harness_scan *scan)
{
    if (!scan->has_hyperfine_console || !scan->awaits_hyperfine_time)
        return STATUS_OK;
    return scan_add_failure(scan, scan->hyperfine_command,
                            SLICE("the output ends before its result"));
}
