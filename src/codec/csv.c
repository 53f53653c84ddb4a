#include "codec/csv.h"

/* The length of the quoted field at the front of `text`, or 0. */
static size_t quoted_length(struct slice text, char separator)
{
    if (!slice_starts_with(text, "\""))
        return 0;
    for (size_t at = 1; at < text.length; at++) {
        if (text.data[at] != '"')
            continue;
        if (++at == text.length || text.data[at] == separator)
            return at;
        if (text.data[at] != '"')
            break;
    }
    return 0;
}

bool csv_split(struct slice line, char separator, struct csv_record *record)
{
    for (record->count = 0; record->count < CSV_FIELDS_MAX;) {
        size_t length = quoted_length(line, separator);
        while (length < line.length && line.data[length] != separator)
            length++;
        record->fields[record->count++] = slice_head(line, length);
        if (length == line.length)
            return true;
        line = slice_skip(line, length + 1);
    }
    record->count = 0;
    return false;
}

void csv_join(struct csv_record *record, size_t at, size_t extra)
{
    struct slice *fields = record->fields;
    fields[at] =
        slice_between(fields[at].data, fields[at + extra].data + fields[at + extra].length);
    record->count -= extra;
    memmove(fields + at + 1, fields + at + 1 + extra, (record->count - at - 1) * sizeof *fields);
}

struct slice csv_bare(struct slice field)
{
    bool is_quoted = field.length > 0 && quoted_length(field, '\0') == field.length;
    return is_quoted ? (struct slice){field.data + 1, field.length - 2} : field;
}

enum status csv_text(struct arena *arena, struct slice field, struct slice *text)
{
    struct slice bare = *text = csv_bare(field);
    if (bare.length == field.length || !slice_contains(bare, "\""))
        return STATUS_OK;
    char *copy;
    TRY(ARENA_NEW(arena, copy, bare.length));
    *text = (struct slice){copy, 0};
    for (size_t at = 0; at < bare.length; at += bare.data[at] == '"' ? 2 : 1)
        copy[text->length++] = bare.data[at];
    return STATUS_OK;
}

char csv_header_separator(struct slice line, const char *first, const char *second)
{
    bool is_quoted = slice_take(&line, "\"");
    if (!slice_take(&line, first) || (is_quoted && !slice_take(&line, "\"")) || line.length == 0)
        return 0;
    char separator = line.data[0];
    line = slice_skip(line, 1);
    slice_take(&line, "\"");
    return separator != ' ' && slice_starts_with(line, second) ? separator : (char)0;
}

size_t csv_column(const struct csv_record *header, const char *name)
{
    size_t at = 0;
    while (at < header->count && !slice_is(csv_bare(header->fields[at]), name))
        at++;
    return at;
}

struct slice csv_cell(const struct csv_record *header, const struct csv_record *record,
                      const char *name)
{
    size_t at = csv_column(header, name);
    return at < header->count && at < record->count ? csv_bare(record->fields[at]) : SLICE("");
}

enum status csv_keep_header(struct arena *arena, struct slice line, char separator,
                            struct csv_record **header)
{
    if (!*header)
        TRY(ARENA_NEW(arena, *header, 1));
    TRY(arena_copy(arena, line, &line));
    csv_split(line, separator, *header);
    return STATUS_OK;
}
