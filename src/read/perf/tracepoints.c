#include "read/perf/tracepoints.h"

#include "base/cursor.h"

static bool take_attribute(struct slice *line, const char *key, uint32_t *value)
{
    uint64_t number;
    *line = slice_trim_start(*line);
    if (!slice_take(line, key) || !slice_take_decimal(line, &number) || number > UINT16_MAX)
        return false;
    *value = (uint32_t)number;
    return slice_take(line, ";");
}

/* "char prev_comm[16]; offset:8; size:16; signed:0;" */
static bool parse_field(struct slice line, struct tracepoint_field *field)
{
    struct slice declaration, ignored;
    if (!slice_cut(line, ';', &declaration, &line) ||
        !slice_cut_last(declaration, ' ', &ignored, &field->name))
        return false;
    slice_cut(field->name, '[', &field->name, &ignored);
    return take_attribute(&line, "offset:", &field->offset) &&
           take_attribute(&line, "size:", &field->size_bytes);
}

enum status tracepoint_parse_format(struct arena *arena, struct slice system, struct slice text,
                                    struct tracepoint **parsed)
{
    TRY(ARENA_NEW(arena, *parsed, 1));
    struct tracepoint *tracepoint = *parsed;
    for (struct slice line; slice_take_until(&text, '\n', &line);) {
        struct tracepoint_field field;
        const char *name;
        line = slice_trim(line);
        if (slice_take(&line, "name: ")) {
            TRY(arena_format(arena, &name, "%.*s:%.*s", SLICE_FORMAT(slice_head(system, 128)),
                             SLICE_FORMAT(line)));
            tracepoint->name = slice_of(name);
        } else if (slice_take(&line, "ID: ")) {
            slice_take_decimal(&line, &tracepoint->id);
        } else if (slice_take(&line, "field:") && parse_field(line, &field) &&
                   !slice_starts_with(field.name, "common_")) {
            TRY(arena_copy(arena, field.name, &field.name));
            TRY(ARRAY_PUSH(arena, tracepoint->fields, field));
        }
    }
    return STATUS_OK;
}

static enum status parse_system(struct arena *arena, struct slice system, struct cursor *cursor,
                                tracepoint_array *tracepoints)
{
    for (uint32_t count = cursor_u32(cursor); count > 0 && !cursor->failed; count--) {
        struct slice text = cursor_bytes(cursor, cursor_u64(cursor));
        struct tracepoint *tracepoint;
        TRY(tracepoint_parse_format(arena, system, text, &tracepoint));
        TRY(ARRAY_PUSH(arena, *tracepoints, tracepoint));
    }
    return STATUS_OK;
}

enum status tracepoints_parse(struct arena *arena, struct slice data, tracepoint_array *tracepoints,
                              bool *is_whole)
{
    struct cursor cursor = cursor_over(data);
    if (!slice_is(cursor_bytes(&cursor, 10), "\027\010Dtracing"))
        cursor_fail(&cursor);
    cursor_string(&cursor);  /* the version */
    cursor_skip(&cursor, 6); /* byte order, size of a long, size of a page */
    for (int header = 0; header < 2; header++) {
        cursor_string(&cursor);
        cursor_skip(&cursor, cursor_u64(&cursor));
    }
    TRY(parse_system(arena, SLICE("ftrace"), &cursor, tracepoints));
    for (uint32_t count = cursor_u32(&cursor); count > 0 && !cursor.failed; count--)
        TRY(parse_system(arena, cursor_string(&cursor), &cursor, tracepoints));
    *is_whole = !cursor.failed;
    return STATUS_OK;
}

const struct tracepoint_field *tracepoint_find_field(const struct tracepoint *tracepoint,
                                                     const char *name)
{
    ARRAY_EACH (field, tracepoint->fields)
        if (slice_is(field->name, name))
            return field;
    return NULL;
}

bool tracepoint_read(const struct tracepoint *tracepoint, struct slice raw, const char *name,
                     uint64_t *value)
{
    const struct tracepoint_field *field = tracepoint_find_field(tracepoint, name);
    if (!field)
        return false;
    struct cursor cursor = cursor_over(raw);
    cursor_seek(&cursor, field->offset);
    *value = cursor_uint(&cursor, field->size_bytes);
    return !cursor.failed;
}
