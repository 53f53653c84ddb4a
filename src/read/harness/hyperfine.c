/* hyperfine's JSON, CSV and console output. Only the JSON has each run's time; CPU time is always
 * the mean of all runs. */
#include "read/harness/scan.h"

static const double second_ns = 1e9;

static enum status check_exit_codes(struct harness_scan *scan, struct slice name, struct json codes)
{
    struct json_iterator items = json_iterate(codes.text);
    for (struct json code; codes.type == JSON_ARRAY && json_next(&items, NULL, &code);) {
        const char *error = "it was ended by a signal";
        double value;
        if (json_double(code, &value) && value == 0)
            continue;
        if (code.type == JSON_NUMBER)
            TRY(arena_format(&scan->line_arena, &error, "it exited with status %.*s",
                             SLICE_FORMAT(code.text)));
        return scan_add_failure(scan, name, slice_of(error));
    }
    return STATUS_OK;
}

/* The results of a scan may share a name. The first keeps it, and the others add their parameters,
 * as "sort (size = 200)". */
static enum status name_result(struct harness_scan *scan, struct json item, struct slice *name)
{
    struct json parameters = json_member(item, "parameters");
    struct json_iterator members = json_iterate(parameters.text);
    struct output full;
    struct slice label, text;
    const char *separator = " (";
    bool is_owner;
    TRY(json_text(&scan->line_arena, json_member(item, "command"), name));
    output_init_memory(&full, &scan->line_arena);
    output_slice(&full, *name);
    for (struct json key, value;
         parameters.type == JSON_OBJECT && json_next(&members, &key, &value); separator = ", ") {
        TRY(json_text(&scan->line_arena, key, &label));
        TRY(json_text(&scan->line_arena, value, &text));
        output_text(&full, separator);
        output_slice(&full, label);
        output_text(&full, " = ");
        output_slice(&full, value.type == JSON_STRING ? text : value.text);
    }
    if (full.length == name->length)
        return STATUS_OK;
    output_char(&full, ')');
    TRY(output_contents(&full, &text));
    TRY(scan_own_name(scan, *name, text, &is_owner));
    *name = is_owner ? *name : text;
    return STATUS_OK;
}

enum status hyperfine_item(struct harness_scan *scan, struct json item)
{
    struct json command = json_member(item, "command"), times = json_member(item, "times");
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
    return check_exit_codes(scan, name, json_member(item, "exit_codes"));
}

static bool has_open_quote(struct slice text)
{
    bool is_open = false;
    for (size_t at = 0; at < text.length; at++)
        is_open ^= text.data[at] == '"';
    return is_open;
}

static enum status read_csv_row(struct harness_scan *scan, struct csv_table *table)
{
    struct csv_record row;
    double median, user, system;
    /* A command of several lines, whose start is lost to a reader of lines. */
    if (has_open_quote(scan->line.text) && (table->fills_file || scan->line.text.data[0] == '"'))
        return scan_reject(scan, "a row whose command spans lines (name it with -n)");
    if (!csv_split(scan->line.text, table->separator, &row) || row.count != table->header->count ||
        csv_bare(row.fields[0]).length == 0 ||
        !slice_to_double(csv_cell(table->header, &row, "median"), &median) ||
        !slice_to_double(csv_cell(table->header, &row, "user"), &user) ||
        !slice_to_double(csv_cell(table->header, &row, "system"), &system))
        return table_reject(scan, table, "the row");
    scan->is_claimed = true;
    struct slice name;
    TRY(csv_text(&scan->line_arena, row.fields[0], &name));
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
    bool is_opened;
    TRY(table_open(scan, &scan->hyperfine_table, "command", "mean", &is_opened));
    if (is_opened)
        scan_claim(scan, "hyperfine-csv");
    else if (scan->hyperfine_table.separator)
        TRY(read_csv_row(scan, &scan->hyperfine_table));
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
