/* The tables of separated values that harnesses write, also after a spreadsheet has saved them. */
#include "read/harness/scan.h"

/* Trimming would take the tabs around empty fields. */
static struct slice table_line(const struct harness_scan *scan, char separator)
{
    return separator == '\t' ? scan->untrimmed : scan->line.text;
}

bool table_may_start(struct slice line)
{
    uint32_t name, command;
    memcpy(&name, "name", sizeof name);
    memcpy(&command, "mman", sizeof command);
    for (size_t at = 0; at + 4 <= line.length; at++) {
        uint32_t letters;
        memcpy(&letters, line.data + at, sizeof letters);
        letters |= 0x20202020; /* lower case */
        if (letters == name || letters == command)
            return true;
    }
    return false;
}

enum status table_open(struct harness_scan *scan, struct csv_table *table,
                       const char *const *columns, bool *is_opened)
{
    char separator =
        (char)(scan->may_be_header ? csv_header_separator(scan->line.text, columns) : 0);
    if (!(*is_opened = separator != 0))
        return STATUS_OK;
    table->separator = separator;
    table->fills_file |= scan->line.number == 1 && !scan->source->is_console;
    return csv_keep_header(scan->scratch, table_line(scan, separator), separator, &table->header);
}

bool table_split(struct harness_scan *scan, const struct csv_table *table, struct csv_record *row)
{
    bool is_split = csv_split(table_line(scan, table->separator), table->separator, row);
    size_t filled_count = row->count;
    while (filled_count > 0 && csv_is(row->fields[filled_count - 1], ""))
        filled_count--;
    row->count = MAX(filled_count, MIN(row->count, table->header->count));
    scan->is_claimed = is_split && filled_count == 0;
    return !scan->is_claimed;
}

static bool holds_text(struct slice column)
{
    static const char *const names[] = {"name",          "command", "src_file",   "label",
                                        "error_message", "value",   "MessageName"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (csv_is(column, names[i]))
            return true;
    return csv_is(slice_head(csv_bare(column), strlen("parameter_")), "parameter_");
}

enum status table_settle_numbers(struct harness_scan *scan, struct csv_table *table,
                                 struct csv_record *row)
{
    char marks[CSV_FIELDS_MAX];
    size_t count = MIN(row->count, table->header->count);
    for (size_t at = 0; at < count; at++) {
        marks[at] = csv_decimal_mark(row->fields[at]);
        if (marks[at] && holds_text(table->header->fields[at]))
            marks[at] = 0;
        table->has_decimal_points |= marks[at] == '.';
        table->has_decimal_commas |= marks[at] == ',';
    }
    for (size_t at = 0; at < count; at++) {
        bool is_in_doubt = table->has_decimal_commas
                               ? table->has_decimal_points
                               : !table->has_decimal_points && slice_contains(row->fields[at], ",");
        if (marks[at] == '?' && is_in_doubt) {
            scan->is_claimed = true;
            damage_at_line(&scan->source->damage, scan->line.number,
                           "%.*s may have a decimal mark or grouped digits; save numbers without "
                           "grouping; skipped",
                           SLICE_FORMAT(csv_bare(row->fields[at])));
            return STATUS_OK;
        }
        if (marks[at] == '?')
            marks[at] = table->has_decimal_commas ? ',' : '.';
        struct slice plain = row->fields[at];
        TRY(csv_plain_number(&scan->line_arena, marks[at] == ',' ? ',' : '.', &plain));
        if (plain.data != row->fields[at].data && !holds_text(table->header->fields[at]))
            row->fields[at] = plain;
    }
    return STATUS_OK;
}

enum status table_damage(struct harness_scan *scan, const struct csv_table *table,
                         const struct csv_record *row)
{
    if (scan->line.is_unfinished)
        return scan_reject(scan, "the row");
    scan->is_claimed = true;
    if (row->count != table->header->count)
        damage_at_line(&scan->source->damage, scan->line.number,
                       "the row is damaged: it has %zu fields and the header %zu; skipped",
                       row->count, table->header->count);
    else
        damage_at_line(&scan->source->damage, scan->line.number,
                       "the row is damaged: its name is empty, its unit unknown, or a number holds "
                       "more than digits and a decimal mark; skipped");
    return STATUS_OK;
}

enum status table_reject(struct harness_scan *scan, struct csv_table *table,
                         const struct csv_record *row)
{
    bool has_separator = row->count != 1;
    if (table->fills_file
            ? has_separator || scan->line.is_unfinished
            : row->count >= table->header->count || (has_separator && scan->line.is_unfinished))
        return table_damage(scan, table, row);
    table->separator = table->fills_file ? table->separator : (char)0;
    return STATUS_OK;
}
