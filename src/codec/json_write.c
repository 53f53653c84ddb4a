#include "codec/json_write.h"

#include <math.h>

#include "base/utf8.h"

static void begin_value(struct json_writer *writer, const char *key)
{
    if (writer->needs_comma)
        output_char(writer->output, ',');
    writer->needs_comma = true;
    if (key) {
        output_char(writer->output, '"');
        output_text(writer->output, key);
        output_text(writer->output, "\":");
    }
}

void json_open(struct json_writer *writer, const char *key, char bracket)
{
    begin_value(writer, key);
    output_char(writer->output, bracket);
    writer->needs_comma = false;
}

void json_close(struct json_writer *writer, char bracket)
{
    output_char(writer->output, bracket);
    writer->needs_comma = true;
}

static bool is_plain(char c)
{
    return c >= ' ' && c < 0x7f && c != '"' && c != '\\';
}

/* Writes the first character of `text`. DEL and the C1 controls are escaped for terminals. */
static size_t put_special(struct output *output, struct slice text)
{
    size_t length = utf8_character_length(text);
    uint8_t lead = (uint8_t)text.data[0];
    if (length == 0)
        output_text(output, "\\ufffd");
    else if (lead == '"' || lead == '\\')
        output_format(output, "\\%c", lead);
    else if (lead == '\n' || lead == '\t')
        output_text(output, lead == '\n' ? "\\n" : "\\t");
    else if (length == 1 || (lead == 0xc2 && (uint8_t)text.data[1] < 0xa0))
        output_format(output, "\\u%04x", (uint8_t)text.data[length - 1]);
    else
        output_bytes(output, text.data, length);
    return MAX(length, 1);
}

void json_put_string(struct json_writer *writer, const char *key, struct slice text)
{
    begin_value(writer, key);
    output_char(writer->output, '"');
    while (text.length > 0) {
        size_t run = 0;
        while (run < text.length && is_plain(text.data[run]))
            run++;
        output_bytes(writer->output, text.data, run);
        if (run < text.length)
            run += put_special(writer->output, slice_skip(text, run));
        text = slice_skip(text, run);
    }
    output_char(writer->output, '"');
}

struct json_writer json_begin(struct output *output)
{
    struct json_writer writer = {.output = output};
    json_open(&writer, NULL, '{');
    return writer;
}

void json_end(struct json_writer *writer)
{
    output_text(writer->output, "}\n");
}

void json_put_key(struct json_writer *writer, struct slice key)
{
    json_put_string(writer, NULL, key);
    output_char(writer->output, ':');
    writer->needs_comma = false;
}

void json_put_text(struct json_writer *writer, const char *key, const char *text)
{
    json_put_string(writer, key, slice_of(text));
}

void json_put_nonempty(struct json_writer *writer, const char *key, struct slice text)
{
    if (text.length > 0)
        json_put_string(writer, key, text);
}

void json_put_unsigned(struct json_writer *writer, const char *key, uint64_t value)
{
    begin_value(writer, key);
    output_unsigned(writer->output, value);
}

void json_put_signed(struct json_writer *writer, const char *key, int64_t value)
{
    begin_value(writer, key);
    output_signed(writer->output, value);
}

void json_put_number(struct json_writer *writer, const char *key, struct number value)
{
    begin_value(writer, key);
    output_text(writer->output, isfinite(value.real) ? format_number(value).text : "null");
}

void json_put_double(struct json_writer *writer, const char *key, double value)
{
    json_put_number(writer, key, number_from_real(value));
}

void json_put_address(struct json_writer *writer, const char *key, uint64_t value)
{
    begin_value(writer, key);
    output_char(writer->output, '"');
    output_hex(writer->output, value);
    output_char(writer->output, '"');
}

/* `text` is JSON already. */
static void json_put_raw(struct json_writer *writer, const char *key, struct slice text)
{
    begin_value(writer, key);
    output_slice(writer->output, text);
}

void json_put_bool(struct json_writer *writer, const char *key, bool value)
{
    json_put_raw(writer, key, slice_of(value ? "true" : "false"));
}

void json_put_null(struct json_writer *writer, const char *key)
{
    json_put_raw(writer, key, SLICE("null"));
}
