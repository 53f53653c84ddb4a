#include "io/lines.h"

#include <inttypes.h>

enum {
    ESCAPE = '\033'
};

void lines_init_fixed(struct lines *lines, struct input *input, char *buffer, size_t buffer_bytes)
{
    *lines = (struct lines){.input = input, .capacity_bytes = buffer_bytes};
    lines->buffer = lines->at = lines->end = buffer;
    hasher_init(&lines->hasher);
}

void lines_init(struct lines *lines, struct input *input, struct arena *arena,
                struct damage *damage)
{
    lines_init_fixed(lines, input, NULL, 0);
    lines->arena = arena;
    lines->damage = damage;
}

static enum status grow(struct lines *lines)
{
    const struct input *input = lines->input;
    if (!lines->arena)
        return fail_changed(input->path);
    if (lines->capacity_bytes >= LINE_MAX_BYTES)
        return FAIL(STATUS_LIMIT,
                    "%s:%" PRIu64
                    ": the line is longer than the limit of %d MiB; is this a text file?",
                    input->path, lines->number + 1, LINE_MAX_BYTES >> 20);
    size_t grown = MIN(MAX(lines->capacity_bytes * 2, LINES_BLOCK_BYTES), input->size_bytes);
    char *buffer = arena_resize(lines->arena, lines->buffer, lines->capacity_bytes, grown);
    if (!buffer)
        return FAIL(STATUS_LIMIT, "%s:%" PRIu64 ": %s", input->path, lines->number + 1,
                    failure_message());
    lines->buffer = buffer;
    lines->capacity_bytes = grown;
    return STATUS_OK;
}

static enum status read_behind(struct lines *lines, size_t kept)
{
    struct input *input = lines->input;
    if (kept == lines->capacity_bytes)
        TRY(grow(lines));
    else if (kept > 0)
        memmove(lines->buffer, lines->at, kept);
    size_t length = MIN(lines->capacity_bytes - kept, input->size_bytes - lines->offset);
    lines->at = lines->buffer;
    lines->end = lines->buffer + kept;
    TRY(input_read(input, lines->offset, lines->end, length));
    hasher_add(&lines->hasher, lines->end, length);
    lines->offset += length;
    lines->end += length;
    lines->marks =
        examine_block((struct slice){lines->at, kept + length}, lines->digester, &lines->digest);
    return STATUS_OK;
}

/* The unfinished line goes before the next block. One that is too long for the room there is
 * gathered in the buffer. */
static enum status take_block(struct lines *lines, size_t kept)
{
    const struct ahead_block *block;
    TRY(read_ahead_take(lines->ahead, &block));
    struct text_marks marks =
        kept > 0 && kept <= AHEAD_ROOM_BYTES ? text_marks_of(lines->at, kept) : lines->marks;
    lines->marks =
        (struct text_marks){block->marks.has_specials || (kept > 0 && marks.has_specials),
                            block->marks.has_returns || (kept > 0 && marks.has_returns)};
    char *start = block->data - MIN(kept, AHEAD_ROOM_BYTES);
    if (kept > AHEAD_ROOM_BYTES) {
        bool is_gathered = (uintptr_t)lines->at - (uintptr_t)lines->buffer < lines->capacity_bytes;
        size_t position = is_gathered ? (size_t)(lines->at - lines->buffer) : 0;
        while (lines->capacity_bytes < kept + block->length)
            TRY(grow(lines));
        lines->at = is_gathered ? lines->buffer + position : lines->at;
        start = lines->buffer;
    }
    if (kept > 0 && start != lines->at)
        memmove(start, lines->at, kept);
    lines->digest = block->digest;
    if (start + kept != block->data) {
        memcpy(start + kept, block->data, block->length);
        lines->digest.start = NULL;
    }
    hasher_add(&lines->hasher, block->data, block->length);
    lines->at = start;
    lines->end = start + kept + block->length;
    lines->offset += block->length;
    read_ahead_advance(lines->ahead);
    return STATUS_OK;
}

/* Keeps the unfinished line and reads on behind it. */
static enum status refill(struct lines *lines)
{
    struct input *input = lines->input;
    TRY((lines->ahead ? take_block : read_behind)(lines, (size_t)(lines->end - lines->at)));
    progress(input->diagnostics, input->path, lines->offset, input->size_bytes);
    if (lines->offset < input->size_bytes)
        return STATUS_OK;
    return input_confirm_hash(input, hasher_value(&lines->hasher));
}

/* Where the escape sequence at `at` ends: a CSI (colours), an OSC (titles, links) or a short one.
 */
static const char *skip_escape(const char *at, const char *end)
{
    if (++at == end)
        return end;
    if (*at == ']') {
        while (at < end && *at != '\a' && *at != ESCAPE)
            at++;
        return at < end && *at == '\a' ? at + 1 : at;
    }
    char last_parameter = *at == '[' ? '?' : '/';
    for (at += *at == '['; at < end && *at >= ' ' && *at <= last_parameter;)
        at++;
    return at < end ? at + 1 : end;
}

static char *remove_escapes(char *start, const char *end)
{
    char *to = start;
    for (const char *from = start; from < end;) {
        if (*from == ESCAPE)
            from = skip_escape(from, end);
        else
            *to++ = *from++;
    }
    return to;
}

/* In a shape, 0 stands for any digit. */
static bool take_shape(struct slice *text, const char *shape)
{
    size_t length = strlen(shape);
    if (text->length < length)
        return false;
    for (size_t i = 0; i < length; i++)
        if (shape[i] == '0' ? !is_digit(text->data[i]) : text->data[i] != shape[i])
            return false;
    *text = slice_skip(*text, length);
    return true;
}

/* GitHub Actions and Azure write "TIME ", Jenkins "[TIME] ", GitLab "TIME 01O ". */
static struct slice without_timestamp(struct slice text)
{
    struct slice rest = text;
    bool is_bracketed = slice_take(&rest, "[");
    if (!take_shape(&rest, "0000-00-00T00:00:00"))
        return text;
    if (slice_take(&rest, "."))
        while (take_shape(&rest, "0"))
            continue;
    if (!slice_take(&rest, "Z") && !take_shape(&rest, "+00:00") && !take_shape(&rest, "-00:00"))
        return text;
    if ((is_bracketed && !slice_take(&rest, "]")) || (rest.length > 0 && !slice_take(&rest, " ")))
        return text;
    if (!take_shape(&rest, "00O "))
        take_shape(&rest, "00E ");
    return rest;
}

static struct slice clean(char *start, char *end, bool may_have_escapes)
{
    if (may_have_escapes)
        end = remove_escapes(start, end);
    while (end > start && end[-1] == '\r')
        end--;
    struct slice text = slice_between(start, end);
    slice_take(&text, "\xef\xbb\xbf");
    text = without_timestamp(text);
    slice_take(&text, "\xef\xbb\xbf");
    return text;
}

struct slice line_clean(char *text, size_t length)
{
    return clean(text, text + length, true);
}

/* Lines are numbered by line feeds, as grep numbers them, unless the whole input has none. */
static enum status count_returns(struct lines *lines, size_t count)
{
    char block[4096];
    const uint64_t size_bytes = lines->input->size_bytes;
    while (!lines->has_line_feed && lines->searched_bytes < size_bytes) {
        size_t length = MIN(sizeof block, size_bytes - lines->searched_bytes);
        TRY(input_read(lines->input, lines->searched_bytes, block, length));
        lines->has_line_feed = memchr(block, '\n', length);
        lines->searched_bytes += length;
    }
    lines->number += lines->has_line_feed ? 0 : count;
    return STATUS_OK;
}

bool lines_next_general(struct lines *lines, struct line *line)
{
    while (lines->status == STATUS_OK) {
        char *start = lines->at;
        size_t left = (size_t)(lines->end - start);
        char *end = left && lines->marks.has_returns ? memchr(start, '\r', left) : NULL;
        end = end ? end : lines->end;
        char *newline = left ? memchr(start, '\n', (size_t)(end - start)) : NULL;
        char *after = end = newline ? newline : end;
        while (after < lines->end && *after == '\r')
            after++;
        if (after == lines->end && lines->offset < lines->input->size_bytes) {
            /* At least twice as much, or a long line would be searched over and over. */
            do
                lines->status = refill(lines);
            while (lines->ahead && lines->status == STATUS_OK &&
                   lines->offset < lines->input->size_bytes &&
                   (size_t)(lines->end - lines->at) <
                       MIN(2 * left, LINE_MAX_BYTES - AHEAD_BLOCK_BYTES));
            continue;
        }
        if (left == 0)
            return false;
        uint64_t number = lines->number + 1;
        bool has_line_feed = after < lines->end && *after == '\n';
        lines->at = after + has_line_feed;
        lines->number += has_line_feed;
        if (!has_line_feed && after > end)
            lines->status = count_returns(lines, (size_t)(after - end));
        if (lines->marks.has_specials && memchr(start, '\0', (size_t)(end - start))) {
            damage_at_line(lines->damage, number,
                           "the line holds zero bytes, as after a crash or a full disk, or in "
                           "UTF-16 without a byte order mark; skipped");
            continue;
        }
        *line =
            (struct line){clean(start, end, lines->marks.has_specials), number, end == lines->end};
        return true;
    }
    lines->at = lines->end;
    return false;
}

enum status text_load(struct arena *arena, struct input *input, struct damage *damage,
                      struct slice *text)
{
    char *data;
    TRY(ARENA_NEW(arena, data, input->size_bytes + 1));
    struct lines lines;
    lines_init(&lines, input, arena, damage);
    size_t length = 0;
    uint64_t number = 1;
    for (struct line line; lines_next(&lines, &line); number++) {
        for (; number < line.number; number++)
            data[length++] = '\n';
        memcpy(data + length, line.text.data, line.text.length);
        length += line.text.length;
        if (!line.is_unfinished)
            data[length++] = '\n';
    }
    arena_release(arena, lines.buffer, lines.capacity_bytes);
    *text = (struct slice){data, length};
    return lines_finish(&lines);
}

enum status text_load_file(struct arena *arena, const char *path, struct slice *text)
{
    SCRATCH_INPUT(input);
    TRY(input_open(&input, path, NULL));
    struct damage damage = {.path = path};
    TRY(text_load(arena, &input, &damage, text));
    const char *cause = input.stream_damage ? input.stream_damage : damage.first;
    return *cause ? FAIL(STATUS_INPUT, "%s: %s", path, cause) : STATUS_OK;
}

uint64_t text_line_number(struct slice text, const char *position)
{
    uint64_t number = 1;
    for (const char *at = text.data; at < position; at++)
        number += *at == '\n';
    return number;
}
