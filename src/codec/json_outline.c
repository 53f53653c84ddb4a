#include "codec/json_outline.h"

enum {
    PATHS_MAX = 4096 /* an object may be keyed by ids; the top level gets as many again */
};

static void append(struct json_outline *outline, char c)
{
    if (outline->length < OUTLINE_PATH_BYTES)
        outline->path[outline->length++] = c;
}

static enum status add_string_byte(struct arena *arena, struct json_outline *outline, char c)
{
    outline->is_in_string = c != '"' || outline->is_escaped;
    outline->is_escaped = c == '\\' && !outline->is_escaped;
    if (!outline->is_in_key)
        return STATUS_OK;
    if (outline->is_in_string) {
        append(outline, c);
        return STATUS_OK;
    }
    uint32_t id;
    if (outline->paths.texts.count >= (outline->depth == 1 ? 2U : 1U) * PATHS_MAX)
        return STATUS_OK;
    return strings_intern(arena, &outline->paths, (struct slice){outline->path, outline->length},
                          &id);
}

static void open_container(struct json_outline *outline, char opener)
{
    if (++outline->depth > OUTLINE_DEPTH_MAX)
        return;
    if (outline->depth > 1 && outline->openers[outline->depth - 1] == '[')
        outline->length = outline->starts[outline->depth - 1];
    if (opener == '[') {
        append(outline, '[');
        append(outline, ']');
    } else if (outline->depth > 1) {
        append(outline, '.');
    }
    outline->openers[outline->depth] = opener;
    outline->starts[outline->depth] = outline->length;
}

static void add_mark(struct json_outline *outline, char c)
{
    if (c == '{' || c == '[') {
        open_container(outline, c);
        outline->expects_key = c == '{';
    } else if (outline->depth == 0) {
        outline->is_done = !is_space(c);
    } else if (c == '}' || c == ']') {
        outline->is_done = --outline->depth == 0;
    } else if (c == ',' || c == ':') {
        outline->expects_key = c == ',';
    } else if (c == '"') {
        outline->is_in_string = true;
        outline->is_in_key = outline->expects_key && outline->depth <= OUTLINE_DEPTH_MAX &&
                             outline->openers[outline->depth] == '{';
        outline->length = outline->is_in_key ? outline->starts[outline->depth] : outline->length;
    }
}

enum status json_outline_add(struct arena *arena, struct json_outline *outline, struct slice text)
{
    for (size_t at = 0; at < text.length && !outline->is_done; at++) {
        if (outline->is_in_string)
            TRY(add_string_byte(arena, outline, text.data[at]));
        else
            add_mark(outline, text.data[at]);
    }
    return STATUS_OK;
}

bool json_outline_has(const struct json_outline *outline, const char *path)
{
    uint32_t id;
    return strings_find(&outline->paths, slice_of(path), &id);
}
