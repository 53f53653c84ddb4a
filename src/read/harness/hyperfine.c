/* hyperfine's JSON, CSV and console output. Only the JSON has each run's time; CPU time is always
 * the mean of all runs. */
#include "read/harness/scan.h"

static const double second_ns = 1e9;

static enum status check_exit_codes(struct harness_scan *scan, struct slice name, struct json codes)
{
    struct json_iterator items = json_iterate(codes.text);
    for (struct json code; codes.type == JSON_ARRAY && json_next(&items, NULL, &code);) {
        const char *error = "it was ended by a signal";
        if (slice_is(code.text, "0"))
            continue;
        if (code.type == JSON_NUMBER)
            TRY(arena_format(&scan->line_arena, &error, "it exited with status %.*s",
                             SLICE_FORMAT(code.text)));
        return scan_add_failure(scan, name, slice_of(error));
    }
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
    TRY(json_text(&scan->line_arena, command, &name));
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

static enum status read_csv_row(struct harness_scan *scan, struct csv_table *table)
{
    struct csv_record row;
    double median, user, system;
    if (!csv_split(scan->line.text, table->separator, &row) || row.count != table->header->count ||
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

/* The "6.0 ms" that follows `label` in `text`. */
static bool find_time(struct slice text, const char *label, double *ns)
{
    const char *found = memmem(text.data, text.length, label, strlen(label));
    if (!found)
        return false;
    double scale;
    text = slice_between(found + strlen(label), text.data + text.length);
    if (!slice_to_double(slice_take_word(&text), ns))
        return false;
    struct slice unit = slice_take_word(&text);
    unit.length -= slice_ends_with(unit, ",") || slice_ends_with(unit, "]");
    bool is_time = time_unit_ns(unit, &scale);
    *ns *= scale;
    return is_time;
}

static enum status read_console_line(struct harness_scan *scan)
{
    struct slice text = scan->line.text, name = scan->hyperfine_command;
    uint64_t position;
    if (slice_take(&text, "Benchmark ") && slice_take_decimal(&text, &position) &&
        slice_take(&text, ": "))
        return arena_copy(scan->scratch, text, &scan->hyperfine_command);
    if (name.length > 0 && slice_starts_with(text, "Warning: Ignoring non-zero exit code"))
        return scan_add_failure(scan, name, SLICE("it exited with a status other than 0"));
    if (name.length > 0 && slice_starts_with(text, "Error: Command terminated with non-zero")) {
        scan_claim(scan, "hyperfine-console");
        return scan_add_failure(scan, name, SLICE("it exited with a status other than 0"));
    }
    double mean, user, system;
    if (name.length == 0 || !slice_starts_with(text, "Time (") || !find_time(text, "):", &mean) ||
        !find_time(text, "[User:", &user) || !find_time(text, "System:", &system))
        return STATUS_OK;
    scan_claim(scan, "hyperfine-console");
    TRY(scan_add_summary(scan, name, SLICE("time"), mean));
    return scan_add_summary(scan, name, SLICE("cpu_time"), user + system);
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
