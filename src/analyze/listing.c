#include "analyze/listing.h"

#include "analyze/sources.h"
#include "base/map.h"
#include "base/sort.h"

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

/* Each listed function's place, by its name and file. */
struct positions {
    struct strings names;
    struct map by_key;
};

static enum status key_of(struct arena *arena, const struct profile *profile,
                          const struct table_row *row, struct positions *positions, uint64_t *key)
{
    uint32_t name;
    TRY(strings_intern(arena, &positions->names, row->entity.function, &name));
    *key = (uint64_t)name << 32 | function_of_row(profile, row)->file;
    return STATUS_OK;
}

static enum status choose_functions(listing *functions, struct arena *arena,
                                    const struct profile *profile, const struct table *table,
                                    const struct listing_options *options,
                                    struct positions *positions)
{
    ARRAY_EACH (row, table->rows) {
        const struct function *function = function_of_row(profile, row);
        uint64_t position = functions->count, key;
        TRY(key_of(arena, profile, row, positions, &key));
        if (!map_get(&positions->by_key, key, &position)) {
            struct listed_function added = {.name = row->entity.function,
                                            .file = profile_text(profile, function->file),
                                            .object = row->entity.object,
                                            .start_line = (uint64_t)MAX(function->start_line, 0)};
            bool is_found;
            TRY(regex_search(options->regex, added.name, &is_found));
            if (!is_found || function->name == 0 ||
                (options->limit > 0 && functions->count == options->limit))
                continue;
            position = functions->count;
            TRY(map_put(arena, &positions->by_key, key, position));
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

/* `*is_short` tells that a line with values lies past the end of the file. */
static enum status add_source(struct listed_function *function, struct arena *arena,
                              const struct source_file *file, bool *is_short)
{
    const struct listed_line *next = function->lines.items, *end = next + function->lines.count;
    const struct listed_line *before = NULL;
    memset(&function->lines, 0, sizeof function->lines);
    if (next < end && next->number == 0)
        TRY(ARRAY_PUSH(arena, function->lines, *next++));
    for (struct listed_line line = {.number = 1}; line.number <= file->lines.count; line.number++) {
        line.text = file->lines.items[line.number - 1];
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
    function->doubt = file->doubt;
    return STATUS_OK;
}

/* Yields, by string, a location that has a frame in the file of that name. */
static enum status find_witnesses(struct arena *arena, const struct profile *profile,
                                  uint32_t **witnesses)
{
    TRY(ARENA_NEW(arena, *witnesses, profile->strings.texts.count));
    for (uint32_t id = profile->locations.count; id-- > 1;)
        for (uint32_t at = profile->locations.items[id].frame; at != 0;
             at = profile->frames.items[at].caller)
            (*witnesses)[profile->functions.items[profile->frames.items[at].function].file] = id;
    return STATUS_OK;
}

static enum status add_sources(listing *functions, struct arena *arena,
                               const struct profile *profile, const struct listing_options *options)
{
    SCOPED(images_deinit) struct images images = {arena, options->symbolize};
    struct sources sources = {profile, &images, options->source_directories, options->diagnostics};
    uint32_t *witnesses;
    TRY(find_witnesses(arena, profile, &witnesses));
    ARRAY_EACH (function, *functions) {
        struct source_file *file;
        uint32_t name = 0;
        bool is_short = false;
        TRY(order_lines(function, arena));
        strings_find(&profile->strings, function->file, &name);
        TRY(sources_find(&sources, function->file, &profile->locations.items[witnesses[name]],
                         &file));
        if (file->path)
            TRY(add_source(function, arena, file, &is_short));
        if (is_short)
            sources_warn_of_end(&sources, file, function->name);
    }
    return STATUS_OK;
}

enum status listing_build(listing *functions, struct arena *arena, const struct profile *profile,
                          const struct table_options *view, const struct listing_options *options)
{
    struct table_options by = *view;
    struct table table;
    struct positions positions = {0};
    by.naming =
        (struct naming_options){.grouping = BY_DEFINITION, .shortens = view->naming.shortens};
    TRY(table_build(&table, arena, profile, &by));
    TRY(choose_functions(functions, arena, profile, &table, options, &positions));
    by.naming.grouping = BY_LINE;
    TRY(table_build(&table, arena, profile, &by));
    ARRAY_EACH (row, table.rows) {
        int32_t number = profile->frames.items[row->entity.frame].line;
        struct listed_line line = {
            .number = (uint64_t)MAX(number, 0), .flat = row->flat, .cum = row->cum};
        uint64_t position, key;
        TRY(key_of(arena, profile, row, &positions, &key));
        if (map_get(&positions.by_key, key, &position))
            TRY(ARRAY_PUSH(arena, functions->items[position].lines, line));
    }
    return add_sources(functions, arena, profile, options);
}
