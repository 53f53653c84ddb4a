#include "read/json_file.h"

#include <inttypes.h>

/* A clean document is used where it lies, which spares a copy of what is often one huge line. */
static enum status load_text(struct reading *reading, struct slice *text)
{
    TRY(input_load(reading->input, text));
    slice_take(text, "\xef\xbb\xbf");
    struct slice start = slice_trim_start(*text);
    bool is_bare = slice_starts_with(start, "{") ||
                   (slice_take(&start, "[") && (start.length == 0 || !is_digit(start.data[0])));
    if (is_bare && !memchr(text->data, '\033', text->length))
        return STATUS_OK;
    return text_load(reading->scratch, reading->input, &reading->source->damage, text);
}

enum status json_file_open(struct reading *reading, struct json_file *file)
{
    *file = (struct json_file){reading, reading->scratch};
    TRY(load_text(reading, &file->text));
    file->reader = json_reader_over(file->text);
    return reading_new_profile(reading, &file->profile);
}

enum status json_file_reject(const struct json_file *file, const char *position, const char *cause)
{
    const struct json_error *error = &file->reader.error;
    if (error->cause) {
        position = error->position;
        cause = error->is_cut ? "the document is cut short" : error->cause;
    }
    return FAIL(STATUS_INPUT, "%s:%" PRIu64 ": byte %td: %s; the file is damaged",
                file->reading->source->path, text_line_number(file->text, position),
                position - file->text.data, cause);
}

enum status json_file_finish(struct json_file *file)
{
    json_peek(&file->reader);
    if (file->reader.error.cause || file->reader.at < file->reader.end)
        return json_file_reject(file, file->reader.at, "text after the document");
    return STATUS_OK;
}

enum status json_file_intern(struct json_file *file, struct json string, uint32_t *id)
{
    struct slice text;
    TRY(json_text(file->scratch, string, &text));
    return profile_intern(file->profile, text, id);
}
