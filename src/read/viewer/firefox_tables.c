#include "read/viewer/firefox_tables.h"

enum {
    MILLIONTH_DECIMALS = 6,
    ROW_CELLS_MAX = 32,
};

static const struct {
    const char *table, *name;
} names[FIREFOX_COLUMN_COUNT] = {
    [STACK_PREFIX] = {"stackTable", "prefix"},
    [STACK_PREFIX_OFFSET] = {"stackTable", "prefixOffset"},
    [STACK_FRAME] = {"stackTable", "frame"},
    [FRAME_FUNCTION] = {"frameTable", "func"},
    [FRAME_TEXT] = {"frameTable", "location"},
    [FRAME_LINE] = {"frameTable", "line"},
    [FRAME_ADDRESS] = {"frameTable", "address"},
    [FRAME_LIBRARY] = {"frameTable", "lib"},
    [FUNCTION_NAME] = {"funcTable", "name"},
    [FUNCTION_FILE] = {"funcTable", "fileName"},
    [FUNCTION_SOURCE] = {"funcTable", "source"},
    [FUNCTION_LINE] = {"funcTable", "lineNumber"},
    [FUNCTION_RESOURCE] = {"funcTable", "resource"},
    [RESOURCE_LIBRARY] = {"resourceTable", "lib"},
    [SOURCE_FILE] = {"sources", "filename"},
    [SAMPLE_STACK] = {"samples", "stack"},
    [SAMPLE_TIME] = {"samples", "time"},
    [SAMPLE_TIME_DELTA] = {"samples", "timeDeltas"},
    [SAMPLE_WEIGHT] = {"samples", "weight"},
    [SAMPLE_CPU] = {"samples", "threadCPUDelta"},
};

/* FIREFOX_COLUMN_COUNT for a column that is not read. Any name matches when there is none. */
static enum firefox_column find_column(struct json table, const struct json *name)
{
    enum firefox_column column = 0;
    while (column < FIREFOX_COLUMN_COUNT && !(json_equals(table, names[column].table) &&
                                              (!name || json_equals(*name, names[column].name))))
        column++;
    return column;
}

static int64_t empty_cell(enum firefox_column column)
{
    return column < SAMPLE_TIME ? -1 : 0;
}

static enum status read_cell(struct json_file *file, const struct firefox_tables *tables,
                             struct json_reader *reader, enum firefox_column column, int64_t *cell)
{
    *cell = empty_cell(column);
    if (column < SAMPLE_TIME) {
        *cell = json_read_index(reader);
        return STATUS_OK;
    }
    struct json value = json_read(reader);
    return json_scaled(value, MILLIONTH_DECIMALS, cell) || value.type == JSON_NULL
               ? STATUS_OK
               : json_file_reject(file, tables->position,
                                  "a sample's time or weight is no number, or out of range");
}

static enum status read_column(struct json_file *file, struct firefox_tables *tables,
                               struct json_reader *reader, enum firefox_column column)
{
    for (bool is_list = json_enter(reader, '['); is_list && json_more_items(reader);) {
        int64_t cell;
        TRY(read_cell(file, tables, reader, column, &cell));
        TRY(ARRAY_PUSH(file->scratch, tables->columns[column], cell));
    }
    return STATUS_OK;
}

/* A row may end before its last cells. */
static enum status read_rows(struct json_file *file, struct firefox_tables *tables,
                             struct json_reader *reader, struct json table, struct json schema)
{
    enum firefox_column columns[ROW_CELLS_MAX];
    size_t width = 0;
    for (size_t i = 0; i < ROW_CELLS_MAX; i++)
        columns[i] = FIREFOX_COLUMN_COUNT;
    JSON_EACH_MEMBER (name, place, schema) {
        size_t at = (size_t)json_position(place);
        if (at < ROW_CELLS_MAX && (columns[at] = find_column(table, &name)) < FIREFOX_COLUMN_COUNT)
            width = MAX(width, at + 1);
    }
    for (bool is_list = json_enter(reader, '['); is_list && json_more_items(reader);) {
        bool has_cell = json_enter(reader, '[');
        for (size_t at = 0; (has_cell = has_cell && json_more_items(reader)) || at < width; at++) {
            enum firefox_column column = at < width ? columns[at] : FIREFOX_COLUMN_COUNT;
            int64_t cell = empty_cell(column);
            if (has_cell && column == FIREFOX_COLUMN_COUNT)
                json_read(reader);
            else if (has_cell)
                TRY(read_cell(file, tables, reader, column, &cell));
            if (column < FIREFOX_COLUMN_COUNT)
                TRY(ARRAY_PUSH(file->scratch, tables->columns[column], cell));
        }
    }
    return STATUS_OK;
}

static enum status read_table(struct json_file *file, struct firefox_tables *tables,
                              struct json_reader *reader, struct json table)
{
    struct json key, schema = {0}, rows = {0};
    for (bool is_object = json_enter(reader, '{'); is_object && json_more_members(reader, &key);) {
        enum firefox_column column = find_column(table, &key);
        if (column < FIREFOX_COLUMN_COUNT)
            TRY(read_column(file, tables, reader, column));
        else if (json_equals(key, "data") && schema.type)
            TRY(read_rows(file, tables, reader, table, schema));
        else if (json_equals(key, "data"))
            rows = json_read(reader);
        else if (json_equals(key, "schema"))
            schema = json_read(reader);
        else if (json_equals(key, "weightType"))
            tables->weight_type = json_read(reader);
        else
            json_read(reader);
    }
    struct json_reader waiting = json_reader_over(rows.text);
    return read_rows(file, tables, &waiting, table, schema);
}

enum status firefox_read_tables(struct json_file *file, struct json_reader *reader,
                                struct firefox_tables *tables)
{
    struct json key;
    for (bool is_object = json_enter(reader, '{'); is_object && json_more_members(reader, &key);) {
        if (find_column(key, NULL) < FIREFOX_COLUMN_COUNT) {
            TRY(read_table(file, tables, reader, key));
        } else if (json_equals(key, "stringArray") || json_equals(key, "stringTable")) {
            for (bool is_list = json_enter(reader, '['); is_list && json_more_items(reader);)
                TRY(ARRAY_PUSH(file->scratch, tables->strings, json_read(reader)));
        } else {
            struct json value = json_read(reader);
            tables->libraries = json_equals(key, "libs") ? value : tables->libraries;
            tables->name = json_equals(key, "name") ? value : tables->name;
            tables->process_id = json_equals(key, "pid") ? value : tables->process_id;
            tables->thread_id = json_equals(key, "tid") ? value : tables->thread_id;
            tables->has_allocations |=
                json_equals(key, "jsAllocations") || json_equals(key, "nativeAllocations");
        }
    }
    return STATUS_OK;
}
