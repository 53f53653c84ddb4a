#include "analyze/listing.h"

#include <sys/stat.h>

#include "base/map.h"
#include "base/path.h"
#include "base/sort.h"
#include "io/lines.h"

enum {
    CONTEXT_LINES = 2,
    /* A longer run of lines without values is left out. */
    GAP_LINES_MAX = 40,
};

static const struct function *function_of_row(const struct profile *profile,
                                              const struct table_row *row)
{
    return &profile->functions.items[profile->frames.items[row->entity.frame].function];
}

static uint64_t key_of(const struct function *function)
{
    return (uint64_t)function->name << 32 | function->file;
}

/* `positions` gains each function's place in `functions`. */
static enum status choose_functions(listing *functions, struct arena *arena,
                                    const struct profile *profile, const struct table *table,
                                    const struct listing_options *options, struct map *positions)
{
    ARRAY_EACH (row, table->rows) {
        const struct function *function = function_of_row(profile, row);
        uint64_t position = functions->count;
        if (!map_get(positions, key_of(function), &position)) {
            struct listed_function added = {.name = profile_text(profile, function->name),
                                            .file = profile_text(profile, function->file),
                                            .object = row->entity.object,
                                            .start_line = (uint64_t)MAX(function->start_line, 0)};
            bool is_found;
            TRY(regex_search(options->regex, added.name, &is_found));
            if (!is_found || function->name == 0 ||
                (options->limit > 0 && functions->count == options->limit))
                continue;
            position = functions->count;
            TRY(map_put(arena, positions, key_of(function), position));
            TRY(ARRAY_PUSH(arena, *functions, added));
        }
        functions->items[position].flat += row->flat;
        functions->items[position].cum += row->cum;
    }
    return STATUS_OK;
}

/* One source line can be two rows, when two objects hold the function. */
static enum status order_lines(struct listed_function *function, struct arena *arena)
{
    TRY(ARRAY_SORT_BY_KEY(arena, function->lines));
    struct listed_line *lines = function->lines.items;
    uint32_t count = 0;
    ARRAY_EACH (line, function->lines) {
        if (count > 0 && lines[count - 1].number == line->number) {
            lines[count - 1].flat += line->flat;
            lines[count - 1].cum += line->cum;
        } else {
            lines[count++] = *line;
        }
    }
    function->lines.count = count;
    return STATUS_OK;
}

static bool is_regular_file(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) && status.st_size > 0;
}

/* `*path` is null when the file is nowhere. */
static enum status find_source(struct arena *arena, struct slice file,
                               const struct listing_options *options, const char **path)
{
    ARRAY_EACH (directory, options->source_directories) {
        struct slice tail = file, component;
        slice_take(&tail, "/");
        do {
            TRY(path_join(arena, slice_of(*directory), tail, path));
            if (is_regular_file(*path))
                return STATUS_OK;
        } while (slice_cut(tail, '/', &component, &tail));
    }
    *path = is_regular_file(file.data) ? file.data : NULL;
    return STATUS_OK;
}

/* Whether a line without values is shown, between `before` and `after`, which have some. */
static bool is_context(const struct listed_function *function, const struct listed_line *before,
                       const struct listed_line *after, uint64_t number)
{
    uint64_t from = before ? before->number : function->start_line;
    if (before && number <= from + CONTEXT_LINES)
        return true;
    if (!after)
        return false;
    if (from > 0 && from <= after->number && after->number - from <= GAP_LINES_MAX)
        return number >= from;
    return number + CONTEXT_LINES >= after->number || number == function->start_line;
}

/* `*is_short` tells that a line with values lies past the end of `text`. */
static enum status add_source(struct listed_function *function, struct arena *arena,
                              struct slice text, bool *is_short)
{
    const struct listed_line *next = function->lines.items, *end = next + function->lines.count;
    const struct listed_line *before = NULL;
    memset(&function->lines, 0, sizeof function->lines);
    if (next < end && next->number == 0)
        TRY(ARRAY_PUSH(arena, function->lines, *next++));
    for (struct listed_line line = {.number = 1}; slice_take_until(&text, '\n', &line.text);
         line.number++) {
        bool has_values = next < end && next->number == line.number;
        line.flat = has_values ? next->flat : 0;
        line.cum = has_values ? next->cum : 0;
        if (has_values || is_context(function, before, next < end ? next : NULL, line.number))
            TRY(ARRAY_PUSH(arena, function->lines, line));
        before = has_values ? next++ : before;
    }
    *is_short = next < end;
    while (next < end)
        TRY(ARRAY_PUSH(arena, function->lines, *next++));
    function->has_source = true;
    return STATUS_OK;
}

struct source_file {
    const char *path; /* null when it cannot be read */
    struct slice text;
};

static enum status load_source(struct arena *arena, struct slice file,
                               const struct listing_options *options, struct source_file *source)
{
    TRY(find_source(arena, file, options, &source->path));
    if (!source->path) {
        note(options->diagnostics, "%s: no such source file; --source-dir DIR can find it",
             file.data);
        return STATUS_OK;
    }
    enum status status = text_load_file(arena, source->path, &source->text);
    if (status != STATUS_INPUT)
        return status;
    note(options->diagnostics, "%s", failure_message());
    source->path = NULL;
    return STATUS_OK;
}

static enum status add_sources(listing *functions, struct arena *arena,
                               const struct listing_options *options)
{
    struct strings names = {0};
    struct source_file *files; /* by name */
    TRY(ARENA_NEW(arena, files, functions->count + 1UL));
    ARRAY_EACH (function, *functions) {
        TRY(order_lines(function, arena));
        uint32_t id;
        if (function->file.length == 0)
            continue;
        if (!strings_find(&names, function->file, &id)) {
            TRY(strings_intern(arena, &names, function->file, &id));
            TRY(load_source(arena, function->file, options, &files[id]));
        }
        bool is_short = false;
        if (files[id].path)
            TRY(add_source(function, arena, files[id].text, &is_short));
        if (is_short)
            warning(options->diagnostics,
                    "%s: ends before the profile's lines in %s; it has changed since",
                    files[id].path, function->name.data);
    }
    return STATUS_OK;
}

enum status listing_build(listing *functions, struct arena *arena, const struct profile *profile,
                          const struct table_options *view, const struct listing_options *options)
{
    struct table_options by = *view;
    struct table table;
    struct map positions = {0};
    by.naming = (struct naming_options){.grouping = BY_DEFINITION};
    TRY(table_build(&table, arena, profile, &by));
    TRY(choose_functions(functions, arena, profile, &table, options, &positions));
    by.naming.grouping = BY_LINE;
    TRY(table_build(&table, arena, profile, &by));
    ARRAY_EACH (row, table.rows) {
        int32_t number = profile->frames.items[row->entity.frame].line;
        struct listed_line line = {
            .number = (uint64_t)MAX(number, 0), .flat = row->flat, .cum = row->cum};
        uint64_t position;
        if (map_get(&positions, key_of(function_of_row(profile, row)), &position))
            TRY(ARRAY_PUSH(arena, functions->items[position].lines, line));
    }
    return add_sources(functions, arena, options);
}
