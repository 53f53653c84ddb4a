/* The half of frames.h that turns a frame into a name, a file and a line. */
#include "base/status.h"
#include "base/utf8.h"
#include "symbolize/python/frames.h"

enum {
    TABLE_BYTES_MAX = 1 << 24,
    /* The forms of an entry in a line table that move the line. */
    FORM_ONE_LINE = 10,
    FORM_NO_COLUMNS = 13,
    FORM_LONG = 14,
};

static bool read_text(const struct python_reader *reader, uint64_t code, enum python_field field,
                      char *text, size_t capacity)
{
    struct python_string string;
    uint64_t object;
    size_t length = 0;
    if (!python_read_field(reader, code, field, &object) ||
        !python_find_string(reader, object, &string))
        return false;
    for (uint64_t i = 0; i < string.length && length + 4 < capacity; i++) {
        uint32_t point = 0;
        if (!reader->read(reader->context, string.data + i * string.character_bytes, &point,
                          string.character_bytes))
            return false;
        /* Python keeps the bytes of a path that are not UTF-8 as surrogates. */
        if (point >= 0xdc80 && point <= 0xdcff)
            text[length++] = (char)(point - 0xdc00);
        else if (point == 0 || point > 0x10ffff || is_high_surrogate(point) ||
                 is_low_surrogate(point))
            length += utf8_encode(REPLACEMENT_CHARACTER, text + length);
        else
            length += utf8_encode(point, text + length);
    }
    text[length] = '\0';
    return true;
}

/* A line table, as CPython's Objects/locations.md describes it. */
struct table {
    const struct python_reader *reader;
    uint64_t at, limit;
    bool has_failed;
};

static bool take_byte(struct table *table, uint8_t *byte)
{
    if (table->at == table->limit)
        return false;
    table->has_failed |= !table->reader->read(table->reader->context, table->at++, byte, 1);
    return !table->has_failed;
}

static int64_t take_signed(struct table *table)
{
    uint64_t value = 0;
    uint8_t byte = 64;
    for (unsigned shift = 0; shift < 32 && (byte & 64) && take_byte(table, &byte); shift += 6)
        value |= (uint64_t)(byte & 63) << shift;
    return value & 1 ? -(int64_t)(value >> 1) : (int64_t)(value >> 1);
}

/* An instruction without a line of its own has that of the one before. */
static int64_t find_line(struct table *table, int64_t line, int64_t offset_bytes)
{
    for (uint8_t byte; offset_bytes >= 0 && take_byte(table, &byte);) {
        if (byte < 128) /* only an entry's first byte has the top bit */
            continue;
        int form = byte >> 3 & 15;
        if (form == FORM_NO_COLUMNS || form == FORM_LONG)
            line += take_signed(table);
        else if (form >= FORM_ONE_LINE && form < FORM_NO_COLUMNS)
            line += form - FORM_ONE_LINE;
        offset_bytes -= 2L * ((byte & 7) + 1);
    }
    return line;
}

bool python_read_place(const struct python_reader *reader, const struct python_frame *frame,
                       struct python_place *place)
{
    uint64_t first_line, object, size_bytes;
    if (!read_text(reader, frame->code, PYTHON_CODE_NAME, place->name, sizeof place->name) ||
        !read_text(reader, frame->code, PYTHON_CODE_FILE, place->file, sizeof place->file) ||
        !python_read_field(reader, frame->code, PYTHON_CODE_FIRST_LINE, &first_line) ||
        !python_read_field(reader, frame->code, PYTHON_CODE_LINE_TABLE, &object) ||
        !python_read_field(reader, object, PYTHON_OBJECT_SIZE, &size_bytes) ||
        size_bytes > TABLE_BYTES_MAX)
        return false;
    uint64_t start = object + reader->layout.fields[PYTHON_BYTES_DATA];
    struct table table = {reader, start, start + size_bytes};
    place->first_line = (int32_t)first_line;
    int64_t line = find_line(&table, place->first_line, frame->offset_bytes);
    place->line = line > 0 && line <= INT32_MAX ? (int32_t)line : place->first_line;
    return !table.has_failed;
}
